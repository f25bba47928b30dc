"""The local ranges, which are taken along flattened bands, against SciPy's."""

import numpy as np
import pytest
from scipy import ndimage

from napari_nearsets.comparison.contrast import _nearby


@pytest.mark.parametrize("reach", [1, 4, 5])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("shape", "steps"),
    [((9, 13), (1, 1)), ((1, 7), (1, 2)), ((2, 3, 6, 1), (1, 1)), ((2, 4, 8, 5), (3, 1, 1))],
)
def test_the_nearby_extremes_are_scipy_s(shape, steps, order, reach):
    values = np.random.default_rng(0).random(shape).astype(np.float32, order=order)
    sides = [1] * (len(shape) - len(steps)) + [2 * round(reach / step) + 1 for step in steps]
    for pick, plain in ((np.maximum, ndimage.maximum_filter), (np.minimum, ndimage.minimum_filter)):
        expected = plain(values, sides, mode="nearest")
        np.testing.assert_array_equal(_nearby(values, steps, reach, pick), expected)
