import dask.array
import numpy as np
import pytest
from skimage import draw

from napari_nearsets.objects.splitting import split_objects


def test_touching_discs_are_parted_and_a_long_shape_is_not():
    labels = np.ones((120, 160), np.uint8)
    labels[draw.disk((35, 40), 20)] = labels[draw.disk((35, 77), 20)] = 2
    labels[draw.ellipse(90, 80, 12, 60, rotation=0.1)] = 3
    labels[5, 150], labels[35, 40] = 2, 1
    objects = split_objects(labels)
    assert [objects[at] for at in [(35, 40), (35, 77), (90, 30), (90, 130)]] == [1, 2, 3, 3]
    assert objects[5, 150] == 0
    assert (objects == 3).sum() == (labels == 3).sum()
    assert (objects == 1).sum() == pytest.approx(np.pi * 400, rel=0.03)


def test_the_background_is_at_the_rim_unless_it_is_named():
    labels = np.pad(np.full((30, 30), 7), 2, constant_values=4)
    np.testing.assert_array_equal(split_objects(labels), labels == 7)
    np.testing.assert_array_equal(split_objects(labels, background=7) > 0, labels == 4)


Y, X = np.indices((96, 96))
FROM_CENTRE = np.hypot(Y % 32 - 16, X % 32 - 16)
NINE = np.where(FROM_CENTRE < 9, 1 + Y // 32 * 3 + X // 32, 0)


@pytest.mark.parametrize("given", [NINE, NINE > 0, 255 * (NINE > 0), 1 + (NINE > 0), NINE << 40])
@pytest.mark.parametrize("crop", [np.s_[:], np.s_[14:, 14:]], ids=["clear", "on the rim"])
def test_masks_fills_and_numbered_objects_give_the_same(given, crop):
    np.testing.assert_array_equal(split_objects(given[crop]), NINE[crop])


def test_a_fill_with_a_missing_margin_keeps_its_background():
    np.testing.assert_array_equal(split_objects(np.pad(1 + (NINE > 0), 3)), np.pad(NINE, 3))


def test_cells_that_fill_the_image_are_all_kept():
    cells = 1 + Y // 16 * 6 + X // 16
    np.testing.assert_array_equal(split_objects(cells), cells)


def test_small_dots_are_objects_where_all_are_small():
    assert split_objects(1 + (FROM_CENTRE <= 1)).max() == 9


def test_objects_run_through_depth_and_not_through_time():
    stack = np.broadcast_to(NINE, (3, *NINE.shape))
    np.testing.assert_array_equal(split_objects(stack > 0), stack)
    assert split_objects(stack > 0, axes="tyx").max() == 27
    assert split_objects([stack > 0] * 2).max() == 18


@pytest.mark.parametrize("planes", [np.s_[:], np.s_[14:15]], ids=["volume", "one plane"])
def test_touching_balls_are_parted(planes):
    z, y, x = np.indices((29, 40, 60))
    balls = np.sqrt((z - 14) ** 2 + (y - 20) ** 2 + (abs(x - 30) - 10) ** 2) < 11
    assert split_objects(1 + balls[planes]).max() == 2


def test_balls_above_each_other_are_parted_by_the_spacing():
    z, y, x = np.ogrid[-32:33:4, -16:17, -16:17]
    balls = (abs(z) - 12) ** 2 + y**2 + x**2 < 13.5**2
    assert split_objects(balls, spacing=(4, 1, 1)).max() == 2


def test_huge_lazy_labels_are_refused():
    with pytest.raises(ValueError, match="a part of the image"):
        split_objects(dask.array.ones((20_000, 20_000), dtype=np.uint8))
