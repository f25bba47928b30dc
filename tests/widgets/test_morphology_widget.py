import json

import numpy as np
import pytest
import skimage.data
import xarray
from gui import dock, drag, settle
from PIL import Image

import napari_nearsets as ns
from napari_nearsets.cli import main

PHOTO = skimage.data.coffee()[::4, ::4]
QUOTIENT = ns.quotient_set(ns.describe(ns.as_picture(PHOTO).stretched(), window=1))
LABELS = np.zeros((100, 150), np.int32)
LABELS[26:46, 56:90], LABELS[80:90, 10:30] = 1, 2
PLACE = {"scale": (2, 3), "translate": (40, -25)}


@pytest.fixture(autouse=True)
def photo(viewer):
    return viewer.add_image(PHOTO, name="photo", **PLACE)


def test_dilating_and_eroding(viewer):
    viewer.add_labels(LABELS.copy(), name="cup", **PLACE).selected_label = 9
    widget = dock(viewer, "Perceptual morphology")
    result = viewer.layers["cup dilation"]
    assert np.array_equal(result.data, ns.dilate(QUOTIENT, LABELS, enrichment=1))
    widget.controls.reach.value = 100
    viewer.layers["cup"].selected_label = 1
    settle(widget)
    assert np.array_equal(result.data, ns.dilate(QUOTIENT, LABELS == 1))
    widget.controls.operation.native.setCurrentText("Erode")
    settle(widget)
    assert np.array_equal(viewer.layers["cup erosion"].data, ns.erode(QUOTIENT, LABELS == 1))
    assert widget.segment.nsi.text() == f"{ns.nsi(QUOTIENT, LABELS == 1):.3f} bits"
    counts = np.bincount(result.data.ravel(), minlength=QUOTIENT.count + 1)
    assert result.features["pixels"][1:].tolist() == counts[1:].tolist()


def test_it_follows_the_brush_and_undo_and_leaves_the_brush_in_hand(viewer, photo):
    labels = viewer.add_labels(LABELS.copy(), name="cup", **PLACE)
    labels.mode = "paint"
    widget = dock(viewer, "Perceptual morphology")
    before = widget.segment.nsi.text()
    drag(viewer, photo.data_to_world((60, 20)), photo.data_to_world((60, 120)))
    settle(widget)
    assert before != widget.segment.nsi.text() == f"{ns.nsi(QUOTIENT, labels.data == 1):.3f} bits"
    labels.undo()
    assert settle(widget).segment.nsi.text() == before


@pytest.mark.parametrize(
    "add",
    [
        lambda at: at.add_labels(LABELS[::2, ::2], scale=(4, 6), translate=(40, -25)),
        lambda at: at.add_labels(LABELS[20:, 6:], scale=(2, 3), translate=(80, -7)),
        lambda at: at.add_labels(
            np.rot90(LABELS, -1), scale=(3, 2), translate=(238, -25), rotate=90
        ),
        lambda at: at.add_labels(xarray.DataArray(LABELS), **PLACE),
        lambda at: at.add_image((LABELS > 0) * np.uint8(255), **PLACE),
    ],
    ids=["half size", "cropped", "rotated", "xarray", "mask image"],
)
def test_the_segment_is_matched_in_the_world(viewer, photo, add):
    segment = add(viewer)
    widget = dock(viewer, "Perceptual morphology")
    widget.image.picker.choose(photo)
    widget.segment.picker.choose(segment)
    widget.controls.operation.native.setCurrentText("Erode")
    settle(widget)
    chosen = LABELS == 1 if hasattr(segment, "selected_label") else LABELS
    assert np.array_equal(viewer.layers[-1].data, ns.erode(QUOTIENT, chosen))
    assert np.array_equal(viewer.layers[-1].extent.world, photo.extent.world)


@pytest.mark.parametrize(
    ("labels", "place", "message"),
    [
        (LABELS * 0, PLACE, "segment is empty"),
        (LABELS[:50, :70], PLACE, "does not fit “photo”"),
        (np.ones((120, 200), int), PLACE, "does not fit “photo”"),
        (LABELS, {"translate": (5000, 0)}, "does not fit “photo”"),
    ],
)
def test_a_bad_segment_gets_a_message_and_changes_nothing(viewer, labels, place, message):
    viewer.add_labels(labels, **place)
    widget = dock(viewer, "Perceptual morphology")
    assert message in widget.status.text()
    assert (len(viewer.layers), widget.segment.nsi.text()) == (2, "–")


def test_a_photograph_is_not_taken_for_the_segment(viewer):
    widget = dock(viewer, "Perceptual morphology")
    assert widget.segment.picker.box.count() == 0
    viewer.add_image(PHOTO[::-1], **PLACE)
    assert settle(widget).segment.picker.layer is None
    assert widget.status.action.text() == "Add a Labels layer"
    mask = viewer.add_image((LABELS > 0) * np.uint8(255), **PLACE)
    assert settle(widget).segment.picker.layer is mask


def test_a_segment_has_one_nsi_everywhere(viewer, tmp_path, capsys):
    dim = PHOTO // 3
    viewer.layers.clear()
    viewer.add_image(dim)
    viewer.add_labels(LABELS.copy())
    Image.fromarray(dim).save(tmp_path / "image.png")
    ns.write_labels(tmp_path / "cup.tif", LABELS == 1)
    main(["erode", str(tmp_path / "image.png"), str(tmp_path / "cup.tif"), "--json"])
    nsi = ns.nsi(dim, LABELS == 1)
    assert json.loads(capsys.readouterr().out)["nsi"] == pytest.approx(nsi)
    assert ns.evaluate(dim, LABELS, kind="regions").segments.nsi[1] == pytest.approx(nsi)
    for entry in ("Quotient set", "Perceptual morphology"):
        assert dock(viewer, entry).segment.nsi.text() == f"{nsi:.3f} bits"


def test_a_dilation_or_an_erosion_becomes_the_users_labels(viewer):
    labels = viewer.add_labels(LABELS.copy(), name="cup", **PLACE)
    widget = dock(viewer, "Perceptual morphology")
    widget.take.click()
    settle(widget)
    dilated = ns.dilate(QUOTIENT, LABELS == 1, enrichment=1) > 0
    assert np.array_equal(labels.data, np.where(LABELS, LABELS, dilated))
    labels.undo()
    widget.controls.operation.native.setCurrentText("Erode")
    settle(widget).take.click()
    eroded = settle(widget).viewer.layers["cup erosion labels"].data
    assert np.array_equal(eroded, ns.erode(QUOTIENT, LABELS == 1))


def test_a_result_that_is_taken_as_labels_stays_on_a_turned_image(viewer):
    image = viewer.layers[0]
    image.rotate, image.shear, image.axis_labels = 30, [0.2], ("down", "across")
    widget = dock(viewer, "Quotient set")
    settle(widget).take.click()
    result, own = settle(widget).viewer.layers[-2:]
    assert own.name == f"{result.name} labels"
    assert own.data_to_world((7, 9)) == pytest.approx(result.data_to_world((7, 9)))
    assert own.axis_labels == image.axis_labels
