import numba
import pytest

import napari_nearsets as ns
from napari_nearsets.core.kernels import watch_compiling
from napari_nearsets.core.threads import run_each


@pytest.mark.parametrize(("module", "heard"), [("napari_nearsets.x", [True, False]), ("other", [])])
def test_only_our_own_first_compilation_is_announced(module, heard):
    def double(number):
        return 2 * number

    double.__module__, news = module, []
    compiled = numba.njit(double)
    with watch_compiling(news.append):
        assert (compiled(2), compiled(3)) == (4, 6)
    assert news == heard


def test_results_keep_their_order_and_a_failure_reaches_the_caller():
    assert run_each(lambda number: -number, range(50)) == [-number for number in range(50)]
    with pytest.raises(ZeroDivisionError):
        run_each(lambda number: 1 / number, range(-25, 25))


def test_no_threads_is_refused():
    with pytest.raises(ValueError, match="1 or more"):
        ns.set_threads(0)
