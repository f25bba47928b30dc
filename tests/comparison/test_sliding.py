"""The compiled filters against SciPy's."""

import math

import numpy as np
import pytest
from scipy import ndimage

from napari_nearsets.comparison.sliding import (
    GREATEST,
    LEAST,
    dilated,
    interpolated,
    nearby,
    smoothed,
)
from napari_nearsets.core.filters import gaussian

SHAPES = [
    ((9, 13), (1, 1)),
    ((1, 7), (1, 2)),
    ((2, 3, 6, 1), (1, 1)),
    ((2, 4, 8, 5), (3, 1, 1)),
    ((3, 8, 5), (0.5, 1, 1)),
    ((3, 8, 5), (math.inf, 1, 1)),
]


def noise(shape, order="C"):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32, order=order)


def sides_of(shape, steps, reach):
    return [1] * (len(shape) - len(steps)) + [2 * round(reach / step) + 1 for step in steps]


@pytest.mark.parametrize("reach", [1, 4, 5])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("shape", "steps"), SHAPES)
def test_the_nearby_extremes_are_scipy_s(shape, steps, order, reach):
    values, sides = noise(shape, order), sides_of(shape, steps, reach)
    for which, plain in ((GREATEST, ndimage.maximum_filter), (LEAST, ndimage.minimum_filter)):
        np.testing.assert_array_equal(nearby(values, steps, reach, which), plain(values, sides))


@pytest.mark.parametrize("sigma", [0.2, 0.7, 4])
@pytest.mark.parametrize(("shape", "steps"), SHAPES)
def test_smoothing_is_scipy_s(shape, steps, sigma):
    values = noise(shape)
    expected = gaussian(values, sigma, steps)
    np.testing.assert_allclose(smoothed(values, sigma, steps), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "steps"),
    [((600, 530), (1, 1)), ((40, 9, 520), (2, 1, 1)), ((2, 34, 9, 9), (math.inf, 1, 1, 1))],
)
def test_dilating_in_blocks_is_scipy_s(shape, steps):
    mask = noise(shape) > 3
    expected = ndimage.maximum_filter(mask, sides_of(shape, steps, 3))
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(dilated(mask, steps, 3), expected)


@pytest.mark.parametrize("shape", [(9, 13), (1, 7), (4, 8, 5), (1, 3, 3)])
def test_interpolating_is_scipy_s_also_beyond_the_border(shape):
    bands, places = noise((3, *shape)), 4 * noise((len(shape), 6, 20)) + 3
    places[:, 0] = places[:, 0].round()
    expected = [ndimage.map_coordinates(band, places, order=1, mode="nearest") for band in bands]
    np.testing.assert_allclose(interpolated(bands, places), expected, atol=1e-5)
