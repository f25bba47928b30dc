import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_nearsets as ns
from napari_nearsets.core.boxes import blocks
from napari_nearsets.core.filters import depth_of, edge_strength, gaussian
from napari_nearsets.core.grid import tile_sums

Z, Y, X = np.indices((5, 40, 40))
DISC = np.hypot(Y - 20, X - 20) < 9
STACK = np.random.default_rng(0).normal(np.where(DISC, 200, 50), 4)


def test_a_picture_keeps_its_axes_and_spacing_through_slices():
    picture = ns.as_picture(
        np.zeros((2, 4, 3, 8, 8)),
        axes="TZCYX",
        spacing=(2, 0.5, 0.25),
        unit="µm",
        channel_names="abc",
    )
    assert (picture.shape, picture.axes, picture.channel_names) == ((2, 4, 8, 8), "tzyx", (*"abc",))
    for index, axes, spacing in [
        (np.s_[0], "zyx", (2, 0.5, 0.25)),
        (np.s_[:, 1], "tyx", (0.5, 0.25)),
        (np.s_[..., ::2, ::4], "tzyx", (2, 1, 1)),
        (np.s_[0, :, 3], "yx", (2, 0.25)),
    ]:
        assert (picture[index].axes, picture[index].spacing, picture[index].unit) == (
            axes,
            spacing,
            "µm",
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": "yx"}, "do not fit"),
        ({"axes": "xyz"}, "do not fit"),
        ({"spacing": (1, 1)}, "each of z, y, x"),
        ({"spacing": (1, 0, 1)}, "above 0"),
        ({"channel_axis": 0, "channel_names": ["one"]}, "5 channels"),
    ],
)
def test_axes_that_do_not_fit_are_refused(options, message):
    with pytest.raises(ns.InputError, match=message):
        ns.as_picture(STACK, **options)


def test_the_wand_goes_through_depth_but_not_through_time():
    volume, movie = (
        ns.Wand(ns.as_picture(STACK, axes=at)).select(2, 20, 20) for at in ("zyx", "tyx")
    )
    assert volume.any(axis=(1, 2)).all()
    assert movie.any(axis=(1, 2)).tolist() == [False, False, True, False, False]


def test_regions_spread_by_distance_in_the_pictures_unit():
    strokes = np.zeros(STACK.shape, np.uint8)
    strokes[0, :, :3], strokes[-1, :, -3:] = 1, 2
    thin, thick = (
        ns.propagate(ns.as_picture(np.zeros(STACK.shape), spacing=(depth, 1, 1)), strokes)
        for depth in (0.5, 100)
    )
    assert (thin[0, 20, 30], thick[0, 20, 30]) == (2, 1)


def test_a_border_between_planes_costs_in_depth_but_not_in_time():
    def length(axes, labels):
        return ns.evaluate(ns.as_picture(STACK, axes=axes), labels, window=2).length.borders

    assert length("zyx", DISC * (Z + 1)) > 2 * length("zyx", DISC)
    assert length("tyx", DISC * (Z + 1)) == pytest.approx(length("tyx", DISC))


def test_areas_are_in_the_pictures_unit():
    found = ns.evaluate(ns.as_picture(STACK, spacing=(2, 0.5, 0.5)), DISC)
    assert found.segments.area[1] == DISC.sum() / 2


def test_filters_follow_the_steps():
    expected = ndimage.gaussian_filter(STACK, (0.5, 2, 2), truncate=3)
    np.testing.assert_allclose(gaussian(STACK, 2, (4, 1, 1)), expected, rtol=1e-5)
    ramp = (12.0 * Z + 4 * X)[None].astype(np.float32)
    assert edge_strength(ramp, (4, 1, 1))[2, 20, 20] == pytest.approx(5)
    assert edge_strength(ramp, (np.inf, 1, 1))[2, 20, 20] == pytest.approx(4)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 35))
def test_tile_sums_are_those_of_each_block(height, width, window):
    values = np.random.default_rng(0).integers(99, size=(2, height, width))
    expected = [values[box].sum() for box in blocks(values.shape, window)]
    assert tile_sums(values, window).ravel().tolist() == expected


@pytest.mark.parametrize("steps", [(1, 1, 1), (3.5, 1, 1), (1, 2, 1.5)])
@pytest.mark.parametrize("background", [0.002, 0.05, 0.6])
def test_the_depth_in_a_volume_is_scipys(steps, background):
    mask = np.random.default_rng(0).random((12, 17, 20)) > background
    mask[:2] = mask[7] = True
    expected = ndimage.distance_transform_edt(mask, steps)
    np.testing.assert_allclose(depth_of(mask, steps), expected, rtol=1e-6)
