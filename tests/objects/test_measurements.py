import dask.array
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from skimage.measure import regionprops_table

import napari_nearsets as ns
from napari_nearsets.objects import sums

SHARED = ["axis_major_length", "axis_minor_length"]
SHARED += [f"intensity_{name}" for name in ("mean", "std", "min", "max")]


def blobs(*shape):
    noise = np.random.default_rng(0).normal(size=shape)
    return 1000 + 50 * noise, ndimage.label(ndimage.gaussian_filter(noise, 1.5) > 0.04)[0]


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (0.3, 0.7), (2, 0.5, 0.5)])
@pytest.mark.parametrize("lazy", [False, True])
def test_it_agrees_with_regionprops_across_blocks(spacing, lazy, monkeypatch):
    monkeypatch.setattr(sums, "_BLOCK", (4, 17, 23))
    image, labels = blobs(*(9, 40, 50)[-len(spacing) :])
    given = map(dask.array.from_array if lazy else np.asarray, (image, labels))
    table = ns.measure(*given, spacing=spacing, unit="µm", properties=["extent"])
    pairs = {name: name for name in ["label", "extent", *SHARED]}
    pairs |= {"equivalent_diameter": "equivalent_diameter_area"}
    pairs |= {"volume": "area"} if spacing[2:] else {"area": "area", "eccentricity": "eccentricity"}
    pairs |= {"perimeter": "perimeter_crofton"} if spacing == (0.5, 0.5) else {}
    known = regionprops_table(labels, image, [*pairs.values(), "centroid"], spacing=spacing)
    for ours, theirs in (pairs | {"centroid_x": f"centroid-{len(spacing) - 1}"}).items():
        np.testing.assert_allclose(table[ours], known[theirs], atol=1e-5, err_msg=ours)
    rim = np.pad(np.zeros(np.subtract(labels.shape, 2), bool), 1, constant_values=True)
    assert set(table.label[table.touches_rim]) == set(labels[rim]) - {0}
    assert set(table.unit) == {"µm"}


def test_a_ball_has_its_surface_and_a_disc_its_perimeter_in_oblong_pixels():
    z, y, x = np.ogrid[-22:23:2, -22:23, -22:23:0.5]
    ball = z**2 + y**2 + x**2 < 400
    assert ns.measure(ball, ball, spacing=(2, 1, 0.5)).surface_area[0] == pytest.approx(5027, 0.03)
    disc = ball[11]
    assert ns.measure(disc, disc, spacing=(1, 0.5)).perimeter[0] == pytest.approx(125.7, 0.02)


def test_time_points_huge_labels_channels_and_missing_pixels():
    labels = np.zeros((2, 5, 6), ">u8")
    labels[:, 1:3, 1:3], labels[1, 4, 5] = 2**63 + 1, 9
    image = np.stack([np.full(labels.shape, 3.0), np.full(labels.shape, 5.0)])
    image[0, 0, 1, 1] = image[0, 1, 4, 5] = np.nan
    table = ns.measure(image, labels, axes="ctyx", channel_names=["GFP", "GFP"])
    assert table.label.tolist() == [2**63 + 1, 9, 2**63 + 1]
    assert table.t.tolist() == [0, 1, 1]
    assert table.touches_rim.tolist() == [False, True, False]
    np.testing.assert_array_equal(table["intensity_sum_GFP"], [9, np.nan, 12])
    np.testing.assert_array_equal(table["intensity_max_GFP 2"], [5, np.nan, 5])


def test_classes_and_confidence():
    labels, fill = [[1, 1, 1, 0, 3, 4]], [[2, 5, 5, 1, 2, 0]]
    table = ns.measure(labels, labels, classes=fill, names={5: "dead"}, confidence=[0.9, 0, 0.4])
    assert table["class"].tolist() == ["dead", "2", "0"]
    np.testing.assert_array_equal(table.confidence_estimate, [0.9, 0.4, np.nan])


def test_no_objects_give_an_empty_table_with_the_same_columns():
    image, labels = blobs(20, 20)
    empty = ns.measure(image, 0 * labels, classes=labels, confidence=[])
    full = ns.measure(image, labels, classes=labels, confidence=[])
    pd.testing.assert_frame_equal(empty, full[:0])


def test_the_objects_of_a_mask_are_its_parts():
    assert ns.measure([[1, 2, 3, 4]], [[255, 0, 255, 255]]).area.tolist() == [1, 2]


def test_repeated_channel_names_are_numbered():
    picture = ns.as_picture(np.ones((3, 5, 5)), channel_axis=0, channel_names=["a", "a", "a 2"])
    assert picture.channel_names == ("a", "a 3", "a 2")


def test_an_object_in_one_plane_of_a_volume_has_its_planes_hull():
    labels = np.zeros((4, 20, 20), np.uint8)
    labels[1, 2:14, 2:18] = 1
    table = ns.measure(labels, labels, properties=["feret_diameter_max", "solidity"])
    assert table.loc[0, ["feret_diameter_max", "solidity"]].tolist() == pytest.approx(
        [20, 1], rel=0.05
    )
