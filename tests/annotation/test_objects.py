import dask.array
import numpy as np
import pytest
from skimage import draw

from napari_nearsets.objects.splitting import object_table, split_objects


def test_touching_discs_are_parted_and_a_long_shape_is_not():
    labels = np.ones((120, 160), np.uint8)
    labels[draw.disk((35, 40), 20)] = labels[draw.disk((35, 77), 20)] = 2
    labels[draw.ellipse(90, 80, 12, 60, rotation=0.1)] = 3
    labels[5, 150], labels[35, 40] = 2, 1
    objects = split_objects(labels)
    assert [objects[at] for at in [(35, 40), (35, 77), (90, 30), (90, 130)]] == [1, 2, 3, 3]
    assert objects[5, 150] == 0
    table = object_table(objects, labels)
    assert table.kind.tolist() == [0, 2, 2, 3]
    assert table.pixels[3] == (labels == 3).sum()
    assert table.pixels[1] == pytest.approx(np.pi * 400, rel=0.03)


def test_the_background_is_at_the_rim_unless_it_is_named():
    labels = np.pad(np.full((30, 30), 7), 2, constant_values=4)
    np.testing.assert_array_equal(split_objects(labels), labels == 7)
    np.testing.assert_array_equal(split_objects(labels, background=7) > 0, labels == 4)


@pytest.mark.parametrize("planes", [(3,), (2, 3)])
def test_an_object_runs_through_the_planes(discs, planes):
    numbers = np.broadcast_to(discs[1], (*planes, *discs[1].shape))
    np.testing.assert_array_equal(split_objects((numbers > 0) + 1), numbers)


def test_huge_lazy_labels_are_refused():
    with pytest.raises(ValueError, match="a part of the image"):
        split_objects(dask.array.ones((20_000, 20_000), dtype=np.uint8))
