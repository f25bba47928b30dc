"""Objects, kept classifiers and folders in the Annotate widget."""

import subprocess
import sys

import numpy as np
import pandas as pd
import tifffile
from gui import areas, click, dock, drag, hover, press, settle
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from skimage import draw

import napari_nearsets as ns
from napari_nearsets.folders.work import wait_for_saving

NUMBERS = np.zeros((80, 150), np.uint8)
for number, x in enumerate((27, 75, 123), 1):
    NUMBERS[draw.disk((45, x), 13.5)] = number
DISCS = np.where(NUMBERS, 200, 50).astype(np.uint8)
CENTRES = np.s_[45, [27, 75, 123]]


def paint(viewer, widget):
    for label, path in ((1, [(10, 10), (10, 70), (10, 140)]), (2, [(45, 20), (45, 27), (45, 34)])):
        widget.labels.layer.selected_label = label
        drag(viewer, *path)
    return settle(widget)


def push(button, widget):
    button.click()
    settle(widget)


def test_objects_by_click_and_by_search_keep_edits_and_other_planes(viewer):
    viewer.add_image(np.stack([DISCS] * 2), name="discs")
    widget = dock(viewer, "Annotate")
    viewer.reset_view()
    viewer.dims.set_point(0, 0)
    widget.controls.live.value, add = False, widget.objects.tools.buttons["Add"]
    push(add, widget)
    hover(viewer, (45, 75))
    outline = settle(widget).viewer.layers["discs object under the pointer"]
    shown = outline.data.sum()
    click(viewer, (45, 77))
    click(viewer, (45, 27))
    layer = settle(widget).viewer.layers["discs objects"]
    assert layer.data[0][CENTRES].tolist() == [2, 1, 0]
    assert (layer.data == 1).sum() == shown
    assert outline in viewer.layers  # Removing it after each click would stall the viewer.
    assert not outline.visible
    centres = layer.features[["centroid_y", "centroid_x"]]
    np.testing.assert_allclose(centres, [(45, 75), (45, 27)], atol=0.5)
    layer.undo()
    assert layer.data[0][CENTRES].tolist() == [0, 1, 0]

    clicked = layer.data.copy()
    push(widget.objects.find_objects, widget)
    layer.undo()
    np.testing.assert_array_equal(layer.data, clicked)
    push(widget.objects.find_objects, widget)
    assert layer.data[0][CENTRES].all()
    np.testing.assert_array_equal(layer.data == 1, clicked == 1)
    click(viewer, (45, 123))
    assert "has a label already" in settle(widget).status.text()
    push(add, widget)
    layer.n_edit_dimensions, layer.brush_size = 2, 7
    layer.fill((0, 45, 123), 0)
    layer.paint((0, 31, 27), layer.data[0, 45, 27])
    edited = layer.data[0].copy()
    for plane in (0, 1):
        viewer.dims.set_point(0, plane)
        push(widget.objects.find_objects, widget)
        np.testing.assert_array_equal(layer.data[0], edited)
    assert layer.visible
    assert set(layer.features["index"]) == set(np.unique(layer.data)[1:])
    assert layer.features.confidence_estimate.notna().sum() == 5


def test_a_folder_is_saved_as_it_goes_and_labelled(viewer, tmp_path):
    (folder := tmp_path / "in").mkdir()
    faint = np.where(NUMBERS == 3, 200, np.where(NUMBERS, 125, 50)).astype(np.uint8)
    for name, image in {"a": DISCS, "b": DISCS[::-1], "c": faint}.items():
        tifffile.imwrite(folder / f"{name}.tif", image)
    widget, output = areas(viewer), tmp_path / "out"
    widget.work_through(sorted(folder.iterdir()), output)
    strokes = paint(viewer, settle(widget)).labels.layer.data.copy()
    QTest.keyClicks(widget.names.line, "cell\r")
    QTest.qWait(400)
    saved = output / "annotations/a.tif.strokes.tif"
    wait_for_saving()
    np.testing.assert_array_equal(ns.read_labels(saved), strokes)

    press(viewer, Qt.Key.Key_PageDown)
    assert settle(widget).viewer.layers["b.tif preview"].data[34, 75] == 2
    assert list(viewer.layers["b.tif preview"].features["name"]) == ["cell"]
    push(widget.scribbles.accept_all, widget)
    assert not widget.labels.layer.data.any()
    viewer.layers["b.tif accepted"].paint((70, 140), 2)
    press(viewer, Qt.Key.Key_U)
    assert settle(widget).image.picker.layer.name == "c.tif"
    push(widget.folder.label_all, widget)
    assert widget.folder.summary.text() == "Images: 3 labelled."
    assert ns.read_labels(output / "b.tif.labels.tif")[70, [100, 140]].tolist() == [1, 2]
    widget.kind.value = 0
    push(widget.folder.label_all, widget)
    assert pd.read_csv(output / "images.csv")["count"].tolist()[:2] == [3, 3]

    widget.act(widget.classifier.save_to, tmp_path / "c.nearsets")
    settle(widget)
    assert list(ns.load_classifier(tmp_path / "c.nearsets").examples) == ["a.tif"]
    viewer.window.remove_dock_widget(widget)
    widget = dock(viewer, "Annotate")
    push(widget.folder.next, widget)
    np.testing.assert_array_equal(widget.labels.layer.data, strokes)
    assert widget.names.value == widget.folder.place.workspace.names() == {2: "cell"}
    assert [at.name for at in viewer.layers] == [
        f"a.tif{role}" for role in ("", " objects", " strokes")
    ]
    assert all(layer.visible for layer in viewer.layers)


DYING = """
import os, pathlib, sys
import napari_nearsets as ns
from napari.components import ViewerModel
from qtpy.QtCore import QCoreApplication, QTimer
from napari_nearsets._viewer.open_image import OpenImage
from napari_nearsets.folders.work import Saver
from napari_nearsets.folders.workspace import Workspace

def die(draft, target):
    os.truncate(draft, 100)
    os._exit(9)

application, workspace = QCoreApplication([]), Workspace(*map(pathlib.Path, sys.argv[1:]))
levels = ns.read_levels(workspace.files["a.tif"])
stored = workspace.stored("a.tif", levels[0])
work = workspace.to_show("a.tif", levels[0], ns.Settings(), stored)
saver = Saver(levels[0].geometry, work)
saver.attach(workspace, "a.tif", workspace.paths("a.tif"), stored)
shown = OpenImage(ViewerModel(), "a.tif", levels, work, saver)
pathlib.Path.replace = die
shown.layers["strokes"].fill((0, 0), 7)
QTimer.singleShot(60_000, application.quit)
application.exec()
"""


def test_a_process_that_dies_during_autosave_leaves_the_last_strokes_whole(viewer, tmp_path):
    (folder := tmp_path / "in").mkdir()
    tifffile.imwrite(folder / "a.tif", DISCS)
    widget, output = areas(viewer), tmp_path / "out"
    widget.work_through([folder / "a.tif"], output)
    strokes = paint(viewer, settle(widget)).labels.layer
    widget.folder.shown.save().result()
    assert subprocess.run([sys.executable, "-c", DYING, folder, output]).returncode == 9
    push(widget.folder.next, widget)
    assert widget.labels.layer is not strokes
    assert widget.labels.layer.data.max() == 2
    np.testing.assert_array_equal(widget.labels.layer.data, strokes.data)


def test_a_loaded_classifier_labels_learns_on_and_points_to_a_slip(viewer, tmp_path):
    strokes = np.zeros_like(NUMBERS)
    strokes[9:12, 10:140], strokes[43:48, 18:36], strokes[43:48, 114:132] = 1, 2, 2
    ns.learn(DISCS, strokes, names={2: "cell"}).save(tmp_path / "c.nearsets")
    viewer.add_image(DISCS, name="image 1")  # as the image that it learned from is named
    widget = areas(viewer)
    widget.act(widget.classifier.load_from, tmp_path / "c.nearsets")
    assert settle(widget).viewer.layers["image 1 preview"].data[CENTRES].tolist() == [2, 2, 2]
    push(widget.classifier.probabilities, widget)
    maps = viewer.layers["image 1 cell probability (estimate)"].data
    assert maps[45, 75] > 0.5 > maps[70, 50]
    viewer.reset_view()
    widget.labels.layer.selected_label = 1
    drag(viewer, (5, 75), (30, 75), (50, 75), (75, 75))
    assert "2 images" in settle(widget).scribbles.about.text()
    assert "crosses" in widget.status.text()
    push(widget.status.action, widget)
    assert NUMBERS[*np.round(viewer.scene.camera.center[-2:]).astype(int)] == 2
