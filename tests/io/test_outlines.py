import json
import zipfile

import numpy as np
import pytest
import roifile
from skimage import draw

import napari_nearsets as ns
from napari_nearsets.io.polygons import trace

NAMES = ["RoiSet.zip", "a.geojson"]
RING = np.zeros((7, 9), np.uint8)
RING[1:6, 2:8], RING[3, 4] = 5, 0


def area(ring):
    x, y = np.transpose(ring)
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("axes", ["yx", "zyx", "tyx", "tzyx"])
def test_the_round_trip_is_exact_even_for_noise(name, axes, tmp_path):
    values = np.array([0, 3, 3, 3, 3, 70_000, 2**63 + 1], np.uint64)
    labels = np.random.default_rng(0).choice(values, (2, 3, 19, 23)[-len(axes) :])
    geometry = ns.as_picture(labels, axes=axes).geometry
    ns.write_labels(tmp_path / name, labels, geometry=geometry)
    np.testing.assert_array_equal(ns.read_labels(tmp_path / name, shape=labels.shape), labels)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "labels", [0 * RING, np.pad(RING, [(0, 0), (70_000, 0)])], ids=["0", "far"]
)
def test_no_objects_and_far_ones(name, labels, tmp_path):
    ns.write_labels(tmp_path / name, labels)
    np.testing.assert_array_equal(ns.read_labels(tmp_path / name, shape=labels.shape), labels)


def test_rings_are_simple_with_the_outer_one_first():
    plane = (np.random.default_rng(1).random((40, 40)) < 0.7).astype(int)
    (polygons,) = trace(plane).values()
    for outer, *holes in polygons:
        assert area(outer) > 0
        assert all(area(hole) < 0 for hole in holes)
    rings = [ring for polygon in polygons for ring in polygon]
    assert all(len(set(ring)) == len(ring) for ring in rings)
    assert sum(map(area, rings)) == plane.sum()


def test_other_programs_find_the_pixels_corners_and_the_hole(tmp_path):
    for name in NAMES:
        ns.write_labels(tmp_path / name, RING)
    (roi,) = roifile.roiread(tmp_path / NAMES[0])
    (feature,) = json.loads((tmp_path / NAMES[1]).read_text())["features"]
    for rings in (roi.coordinates(multi=True), feature["geometry"]["coordinates"]):
        outer, hole = (set(map(tuple, ring)) for ring in rings)
        assert outer == {(2, 1), (8, 1), (8, 6), (2, 6)}
        assert hole == {(4, 3), (5, 3), (5, 4), (4, 4)}


def test_an_oval_of_imagej_holds_the_pixels_whose_centres_it_does(tmp_path):
    oval = {"roitype": roifile.ROI_TYPE.OVAL, "left": 3, "top": 2, "right": 44, "bottom": 23}
    roifile.ImagejRoi(**oval, position=2).tofile(tmp_path / "a.roi")
    expected = np.zeros((3, 30, 50), int)
    expected[1][draw.ellipse(12, 23, 10.5, 20.5)] = 1
    np.testing.assert_array_equal(ns.read_labels(tmp_path / "a.roi", shape=(3, 30, 50)), expected)


@pytest.mark.parametrize("name", NAMES)
def test_they_are_taken_wherever_labels_are(name, tmp_path):
    ns.write_labels(tmp_path / name, RING)
    assert ns.measure(RING, tmp_path / name).area.tolist() == [29]
    assert ns.evaluate(RING, RING, references=[tmp_path / name]).f1 == 1


def test_what_cannot_be_drawn_is_refused(tmp_path):
    ns.write_labels(tmp_path / "a.zip", [RING, RING])
    (tmp_path / "b.geojson").write_text('{"type": "Point", "coordinates": [1, 2]}')
    (tmp_path / "c.geojson").write_text("[1")
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        archive.writestr("a.txt", "")
    for name, shape, message in [
        ("a.zip", None, "give its shape"),
        ("a.zip", (7, 9), "several planes"),
        ("a.zip", (1, 7, 9), "lacks"),
        ("a.zip", (2, 7, 2), "outside"),
        ("b.geojson", (7, 9), "only points"),
        ("c.geojson", (7, 9), "damaged"),
        ("d.zip", (7, 9), "no ImageJ"),
    ]:
        with pytest.raises(ns.InputError, match=message):
            ns.read_labels(tmp_path / name, shape=shape)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("imagej_roi/polygon.roi", 1),
        ("imagej_roi/freehand.roi", 1),
        ("imagej_roi/ijzip.zip", 2),
        ("qupath_geojson/annotated_regions_Qupath.geojson", 2),
        ("qupath_geojson/TD_01_verysmall_mIF.geojson", 6),
        ("qupath_geojson/Single_cells.geojson", 128),
    ],
)
def test_real_files(public_data, name, count):
    labels = ns.read_labels(public_data / "formats" / name, shape=(4000, 4000))
    assert len(np.unique(labels[labels > 0])) == count


def test_a_real_composite_has_its_hole(public_data):
    path = public_data / "formats/imagej_roi/composite-oval-in-rect.roi"
    labels = ns.read_labels(path, shape=(99, 99))
    assert labels.sum() == 47 * 26 - abs(area(roifile.roiread(path).coordinates(multi=True)[0]))


def test_the_outer_ring_comes_first_where_a_hole_touches_it():
    ((outer, hole),) = trace(np.array([[0, 1, 1], [1, 0, 1], [1, 1, 1]]))[1]
    assert (np.ptp(outer, axis=0).tolist(), np.ptp(hole, axis=0).tolist()) == ([3, 3], [1, 1])
