import threading
import time

import numba
import pytest

import napari_nearsets as ns
from napari_nearsets.core.kernels import watch_compiling
from napari_nearsets.core.threads import run_each, side_by_side, thread_count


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


def test_small_items_go_side_by_side_and_a_large_one_alone():
    meeting, running, seen = threading.Barrier(2, timeout=20), set(), []

    def work(item, progress):
        running.add(item)
        if item != "large":
            meeting.wait()
        seen.append(set(running))
        if item != "large":
            meeting.wait()
        running.remove(item)
        return item, thread_count()

    done = side_by_side(work, ["a", "b", "large", "c", "d"], len, 2)
    assert [*done] == [("a", 1), ("b", 1), ("large", 2), ("c", 1), ("d", 1)]
    assert seen == [{"a", "b"}] * 2 + [{"large"}] + [{"c", "d"}] * 2


def test_cancelling_stops_the_items_in_hand_and_starts_no_more():
    started, ended = [], []

    def work(item, progress):
        started.append(item)
        try:
            while True:
                progress(0.5)
                time.sleep(0.001)
        finally:
            ended.append(item)

    def cancel(done):
        if len(started) == 2:
            raise ns.Cancelled

    with pytest.raises(ns.Cancelled):
        list(side_by_side(work, "abcd", len, 2, cancel))
    assert sorted(ended) == ["a", "b"]
