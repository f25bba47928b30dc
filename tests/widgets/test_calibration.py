"""Axes and pixel sizes, from a file to the layers, to the jobs and back to a file."""

import numpy as np
import pytest
import tifffile
from gui import dock, drag, settle
from napari.components import ViewerModel
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

import napari_nearsets as ns
from napari_nearsets._viewer.images import ImageView
from napari_nearsets._viewer.opening import add_picture
from napari_nearsets.cli import main
from napari_nearsets.core.geometry import Geometry

STACK = np.random.default_rng(0).poisson(100, (2, 3, 16, 20)).astype(np.uint16)


def picture_of(data, order=None, level=0, all_planes=True, **options):
    viewer = ViewerModel()
    layer = viewer.add_image(data, **options)
    viewer.dims.order = order or viewer.dims.order
    return ImageView.of([layer], viewer, all_planes=all_planes, level=level).picture()


def run_gui(viewer, monkeypatch, *arguments):
    monkeypatch.setattr("napari.Viewer", lambda: viewer)
    monkeypatch.setattr("napari.run", lambda: QTest.qWait(400))
    assert main(["gui", *map(str, arguments)]) == 0
    return settle(*viewer.window.dock_widgets.values())


def save_selected(viewer, monkeypatch, path):
    """File ▸ Save Selected Layers, with our file type chosen in the dialog."""
    monkeypatch.setattr("napari._qt.qt_viewer.update_save_history", lambda _: None)

    def choose(*_, filter, **__):
        return str(path), next(kind for kind in filter.split(";;") if "pixel size" in kind)

    monkeypatch.setattr(QFileDialog, "getSaveFileName", choose)
    viewer.window._qt_viewer._save_layers_dialog(selected=True)


def test_a_layer_s_geometry_reaches_the_picture():
    place = {"scale": (5, 2, 500, 250), "units": ("min", "um", "nm", "nm")}
    assert picture_of(STACK, **place).geometry == Geometry("tzyx", (2000, 500, 250), "nm", 300)
    assert picture_of(STACK, all_planes=False, **place).geometry == Geometry("yx", (500, 250), "nm")
    rolled = picture_of(STACK, order=(0, 2, 1, 3), **place)
    assert (rolled.shape, rolled.spacing) == ((2, 16, 3, 20), (500, 2000, 250))
    coarse = picture_of([STACK, STACK[..., ::2, ::2]], level=1, **place)
    assert coarse.spacing == (2000, 1000, 500)
    kymograph = picture_of(STACK, order=(1, 2, 0, 3), **place)
    assert (kymograph.axes, kymograph.unit) == ("qqyx", None)


def test_axis_labels_say_what_is_depth():
    depth_first = picture_of(STACK, axis_labels=tuple("ZTYX"), scale=(4, 9, 1, 1))
    assert (depth_first.shape[:2], depth_first.geometry) == ((3, 2), Geometry("tzyx", (4, 1, 1)))
    np.testing.assert_array_equal(depth_first.bands[0], STACK.swapaxes(0, 1))
    for label, axes in (("time", "tyx"), ("well", "qyx"), ("z", "zyx")):
        assert picture_of(STACK[0], axis_labels=(label, "y", "x")).axes == axes


def test_an_opened_picture_comes_back_with_its_geometry_and_channel_names():
    picture = ns.as_picture(STACK, channel_axis=0, axes="zyx", spacing=(2, 0.5, 0.25), unit="µm")
    viewer, picture = ViewerModel(), picture.with_channel_names(["DAPI", "GFP"])
    found = ImageView.of(add_picture(viewer, picture, "cells"), viewer, all_planes=True).picture()
    assert (found.geometry, found.channel_names) == (picture.geometry, ("DAPI", "GFP"))


def test_an_unlabelled_stack_shows_the_choice_and_it_can_be_changed(viewer, tmp_path, monkeypatch):
    viewer.add_image(STACK[0], scale=(3, 0.5, 0.5), units="um")
    viewer.add_labels((STACK[0] > 100).astype(np.uint8), scale=(3, 0.5, 0.5), units="um")
    picker = dock(viewer, "Annotate").image
    picker.all_planes.value = True
    assert (picker.stack.current_choice, picker.value.picture().axes) == (
        "depth (z), assumed",
        "zyx",
    )
    picker.stack.value = "t"
    assert (picker.stack.current_choice, picker.value.picture().axes) == ("time (t)", "tyx")
    save_selected(viewer, monkeypatch, tmp_path / "a.tif")
    assert ns.read_image(tmp_path / "a.tif").geometry == Geometry("tyx", (0.5, 0.5), "µm")


def test_the_command_lays_labels_over_a_calibrated_image(viewer, tmp_path, monkeypatch):
    metadata = {"axes": "ZYX", "spacing": 2.0, "unit": "um"}
    tifffile.imwrite(
        tmp_path / "a.tif", STACK[0], imagej=True, resolution=(4, 4), metadata=metadata
    )
    tifffile.imwrite(tmp_path / "b.tif", (STACK[0] > 100).astype("u1"), photometric="minisblack")
    widget = run_gui(viewer, monkeypatch, tmp_path / "a.tif", "--labels", tmp_path / "b.tif")
    image, labels, *_ = viewer.layers
    assert tuple(labels.scale) == tuple(image.scale) == (2, 0.25, 0.25)
    assert (labels.units, labels.axis_labels) == (image.units, ("z", "y", "x"))

    (plain,) = viewer.open(tmp_path / "b.tif", layer_type="labels", plugin="napari")
    widget.labels.choose(plain)
    assert "not its pixel size" in settle(widget).status.text()
    widget.status.action.click()
    assert (tuple(plain.scale), plain.units) == ((2, 0.25, 0.25), image.units)
    np.testing.assert_array_equal(widget.state.inputs().labels.read(), plain.data[1])

    viewer.layers.selection.active, plain.data = plain, -plain.data.astype(int)
    save_selected(viewer, monkeypatch, tmp_path / "negative.tif")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "negative.tif"), plain.data)


def test_strokes_fill_a_real_stack_and_the_saved_labels_have_its_pixel_size(
    viewer, public_data, tmp_path, monkeypatch
):
    path = public_data / "formats" / "imagej_tiff" / "multi_m.tiff"
    widget = run_gui(viewer, monkeypatch, path)
    widget.kind.value = 1
    settle(widget).status.action.click()
    widget.image.all_planes.native.click()
    layer = settle(widget).labels.layer
    for label, y in ((1, 10), (2, 85)):
        layer.selected_label = label
        drag(viewer, *(layer.data_to_world((0, 0, y, x)) for x in (60, 80, 100)))
    settle(widget).scribbles.accept_all.click()
    filled = settle(widget).labels.layer.data[viewer.dims.current_step[0]]
    assert set(np.unique(filled)) == {1, 2}
    save_selected(viewer, monkeypatch, tmp_path / "labels.tif")
    with tifffile.TiffFile(path) as image, tifffile.TiffFile(tmp_path / "labels.tif") as saved:
        np.testing.assert_array_equal(saved.asarray(), layer.data)
        assert saved.pages[0].resolution == pytest.approx(image.pages[0].resolution)
        for key in ("spacing", "finterval", "slices", "frames"):
            assert saved.imagej_metadata[key] == pytest.approx(image.imagej_metadata[key])
    assert ns.read_image(tmp_path / "labels.tif").unit == "µm"
