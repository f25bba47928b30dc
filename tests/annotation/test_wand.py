import numpy as np
import pytest

from napari_nearsets.annotation.wand import Wand


def test_a_click_selects_its_disc_or_all_of_them_to_the_pixel(discs):
    image, numbers, _ = discs
    wand = Wand(image, window=6)
    assert (wand.select(80, 125) != (numbers == 2)).sum() < 10
    assert (wand.select(80, 125, connected=False) != (numbers > 0)).sum() < 30
    assert (wand.select(2, 2) != (numbers == 0)).sum() < 30


def test_epsilon_is_how_far_the_selection_reaches():
    ramp = np.tile(np.arange(200, dtype=np.uint8), (40, 1))
    wand = Wand(ramp, window=2, value_range=(0, 255))
    for levels in (10, 40):
        columns = np.flatnonzero(wand.select(20, 100, epsilon=levels / 255)[20])
        np.testing.assert_array_equal(columns, np.arange(100 - levels, 102 + levels))


def test_the_default_suits_a_dim_image(discs):
    image, numbers, _ = discs
    assert (Wand(image // 8).select(80, 45) != (numbers == 1)).sum() < 30


def test_growing_takes_steps_and_stops_at_the_border(discs):
    image, numbers, scribbles = discs
    wand, segment = Wand(image, window=4), scribbles == 2
    once = wand.grow(segment)
    assert once[segment].all()
    assert 2 * segment.sum() < once.sum() < (numbers == 1).sum() / 2
    for _ in range(12):
        segment = wand.grow(segment)
    assert (segment != (numbers == 1)).sum() < 10


def test_shrinking_drops_what_spilled_and_no_more(discs):
    image, numbers, _ = discs
    wand, segment = Wand(image, window=4), numbers == 1
    segment[72:88, 60:90] = True
    assert (numbers == 1).sum() < wand.shrink(segment).sum() < segment.sum()
    for _ in range(5):
        segment = wand.shrink(segment)
    assert (segment != (numbers == 1)).sum() < 10


def test_missing_pixels_are_never_selected():
    image = np.full((40, 40), 0.5)
    image[11:21, 11:21] = np.nan
    wand = Wand(image)
    np.testing.assert_array_equal(wand.select(0, 0), ~np.isnan(image))
    assert not wand.select(15, 15).any()


def test_one_pixel_is_an_image():
    assert Wand(np.zeros((1, 1))).select(0, 0).tolist() == [[True]]


def test_bad_input_says_what_to_do(discs):
    wand = Wand(discs[0])
    with pytest.raises(ValueError, match="outside"):
        wand.select(-1, 5)
    with pytest.raises(ValueError, match="ε"):
        wand.select(5, 5, epsilon=-1)
    with pytest.raises(ValueError, match="not painted"):
        wand.grow(np.zeros_like(discs[0]))


def test_a_click_in_a_stack_selects_through_the_planes():
    z, y, x = np.ogrid[:9, :60, :90]
    near, far = (np.hypot(y - 30, x - at) < 14 for at in (22 + z, 72))
    near, far = near & (z < 6), far & (z >= 0)
    wand = Wand(np.uint8(200) * (near | far))
    assert np.array_equal(wand.select(2, 30, 24), near)
    assert np.array_equal(wand.select(2, 30, 24, connected=False), near | far)
    assert wand.grow(near & (z == 2)).any(axis=(1, 2)).nonzero()[0].tolist() == [1, 2, 3]
