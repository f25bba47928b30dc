import numpy as np
import pytest
import zarr

import napari_nearsets as ns
from napari_nearsets.core.geometry import Geometry
from napari_nearsets.objects import editing

Y, X = np.indices((60, 120))


def discs(*columns, radius=11):
    return np.any([np.hypot(Y - 30, X - at) < radius for at in columns], axis=0)


def edited(labels, edit):
    after = labels.copy()
    edit.apply(after)
    undone = after.copy()
    edit.undo(undone)
    np.testing.assert_array_equal(undone, labels)
    return after


@pytest.mark.parametrize(
    "line", [[(10, 40), (50, 40)], [(27, 40), (33, 40)]], ids=["long", "short"]
)
def test_a_line_parts_an_object_and_loses_no_pixel(line):
    labels = 7 * discs(30, 50) + 3 * discs(90)
    edit = editing.cut_along(labels, line)
    after = edited(labels, edit)
    assert edit.before.shape == (23, 43)
    assert {*after[:, :40].flat, *after[:, 41:70].flat} == {0, 7, 8}
    assert after[30, 30] != after[30, 50]
    np.testing.assert_array_equal(after > 0, labels > 0)


def test_a_line_spares_the_neighbour_that_it_ends_in():
    labels = 1 * discs(30) + 2 * discs(55)
    after = edited(labels, editing.cut_along(labels, [(30, 10), (30, 56)]))
    assert after[25, 30] != after[35, 30]
    np.testing.assert_array_equal(after == 2, labels == 2)


@pytest.mark.parametrize("through", [None, (1, 0.5, 0)])
def test_a_line_cuts_through_depth_and_not_through_time(through):
    stack = np.array([discs(40, radius=r) for r in (4, 8, 11, 8, 4)], np.uint8)
    line = [(0, 24, 40), (0, 36, 40)]
    after = edited(stack, editing.cut_along(stack, line, through=through))
    assert (after[:, 30, 38] != after[:, 30, 42]).all()
    after = edited(stack, editing.cut_along(stack, line, geometry=Geometry.of(3, "tyx")))
    assert after.max(axis=(1, 2)).tolist() == [2, 1, 1, 1, 1]


@pytest.mark.parametrize(("click", "neck"), [((27, 36), 39), ((33, 60), 57)])
def test_a_click_cuts_at_the_nearest_neck(click, neck):
    labels = discs(30, 48, 66).astype(np.uint8)
    after = edited(labels, editing.cut_near(labels, click))
    assert len({*after[:, : neck - 1].flat}) == len({*after[:, neck + 2 :].flat}) == 2
    assert after[30, 30] != after[30, 66]


def test_a_click_cuts_across_where_there_is_no_neck_by_the_spacing():
    z, y, x = np.ogrid[-8:9, -12:13, -12:13]
    egg = ((z / 7.5) ** 2 + (y / 11) ** 2 + (x / 11) ** 2 < 1).astype(np.uint8)
    geometry = Geometry.of(3, spacing=(4, 1, 1))
    after = edited(egg, editing.cut_near(egg, (8, 12, 12), geometry=geometry))
    assert {*after[:8].flat} == {0, 1}
    assert {*after[9:].flat} == {0, 2}


def test_merging_closes_a_seam_and_deleting_takes_all_of_an_object():
    labels = np.array([[4, 4, 0, 9, 9, 0, 0, 2, 0, 0, 9]])
    merged = edited(labels, editing.merge(labels, editing.points_along([(0, 4), (0, 0)])))
    assert merged.tolist() == [[9, 9, 9, 9, 9, 0, 0, 2, 0, 0, 9]]
    assert edited(merged, editing.delete(merged, [(0, 0)])).sum() == 2


def test_only_the_surroundings_of_an_object_are_read():
    labels = zarr.zeros((10**6, 10**6), chunks=(64, 64), dtype=np.uint32)
    labels[5000:5060, 5000:5120] = discs(30, 50)
    editing.cut_near(labels, (5030, 5040), new_label=2).apply(labels)
    assert {labels[5030, 5030].item(), labels[5030, 5050].item()} == {1, 2}


def test_a_click_adds_an_object_beside_the_others():
    image = np.random.default_rng(0).normal(100 + 80 * discs(30, 80), 4)
    labels = 5 * (discs(30) | (X > 87))
    after = edited(labels, editing.add(labels, ns.as_picture(image), (30, 79)))
    truth = discs(80) & (labels == 0)
    assert ((after == 6) != truth).sum() < 0.15 * truth.sum()
    np.testing.assert_array_equal(after == 5, labels == 5)


def test_what_cannot_be_done_is_said():
    labels = 255 * discs(30, 50).astype(np.uint8)
    for message, action in {
        "too large": lambda: editing.cut_near(labels, (30, 40)),
        "no object there": lambda: editing.delete(labels, [(-5, 40)]),
        "one object": lambda: editing.merge(labels, [(30, 30), (30, 50)]),
        "parts no object": lambda: editing.cut_along(labels, [(0, 0), (0, 99)]),
        "too small": lambda: editing.cut_near(np.ones((1, 1), int), (0, 0)),
        "already": lambda: editing.add(labels, ns.as_picture(labels), (30, 30)),
    }.items():
        with pytest.raises(ns.InputError, match=message):
            action()
