"""The three walk-throughs of the manual from end to end, with the mouse and the keyboard."""

import numpy as np
import skimage.data
from gui import LEFT, areas, dock, drag, press, settle
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

import napari_nearsets as ns
from napari_nearsets._viewer import samples
from napari_nearsets.cli import main

ACCEPT = Qt.Key.Key_F, Qt.KeyboardModifier.ShiftModifier


def push(button, widget):
    QTest.mouseClick(button, LEFT)
    return settle(widget)


def stroke(viewer, widget, label, *path):
    widget.labels.layer.selected_label = label
    drag(viewer, *path)
    settle(widget)


def test_annotate_a_photograph_save_reopen_and_go_on(viewer, tmp_path):
    viewer.add_image(skimage.data.coffee()[::2, ::2], name="cup")
    widget = areas(viewer)
    widget.controls.mode.value = "regions"
    viewer.reset_view()
    push(widget.status.action, widget)
    stroke(viewer, widget, 1, (72, 120), (72, 145), (72, 170))
    stroke(viewer, widget, 2, (10, 20), (90, 12), (180, 20))
    stroke(viewer, widget, 3, (28, 110), (20, 145), (28, 180))
    press(viewer, *ACCEPT)
    saved = settle(widget).labels.layer
    assert saved.data[[82, 150, 35], [145, 6, 145]].tolist() == [1, 2, 3]
    assert widget.status.text().startswith("Accepted, as one undo step. Everything is labelled")
    saved.save(str(tmp_path / "cup.tif"))

    viewer.layers.remove(saved)
    (reopened,) = viewer.open(tmp_path / "cup.tif", layer_type="labels", plugin="napari")
    assert settle(widget).labels.layer is reopened
    press(viewer, Qt.Key.Key_W)
    stroke(viewer, settle(widget), 4, (72, 145))
    assert reopened.data[72, 150] == 4
    reopened.undo()
    assert np.array_equal(reopened.data, saved.data)


def test_annotate_a_grey_stack_from_one_plane(viewer, tmp_path):
    z, y, x = np.ogrid[:6, :90, :120]
    ball = np.hypot(y - 45, x - 50 - 2 * z) < 22
    stack = np.random.default_rng(0).poisson(300 + 500 * ball).astype(np.uint16)
    viewer.add_image(stack, name="stack")
    widget = areas(viewer)
    viewer.reset_view()
    push(widget.status.action, widget)
    widget.image.all_planes.native.click()
    stroke(viewer, widget, 1, (45, 42), (45, 55), (45, 66))
    stroke(viewer, widget, 2, (10, 10), (10, 60), (10, 110))
    press(viewer, *ACCEPT)
    settle(widget).labels.layer.save(str(tmp_path / "stack.tif"))
    (reopened,) = viewer.open(tmp_path / "stack.tif", layer_type="labels", plugin="napari")
    assert np.mean((reopened.data == 1) == ball) > 0.98
    del viewer.layers["stack labels"]
    assert settle(widget).labels.layer is reopened
    press(viewer, Qt.Key.Key_W)
    stroke(viewer, settle(widget), 3, (45, 55))
    assert np.mean((reopened.data == 3) == ball) > 0.98


def test_find_the_worst_segment_and_correct_it(viewer, tmp_path):
    (coins, *_), (poor, *_) = samples.threshold()
    for name, array in (("coins.png", coins), ("poor.png", poor.astype(np.uint8))):
        Image.fromarray(array).save(tmp_path / name)
        viewer.open(tmp_path / name, plugin="napari")
    widget = dock(viewer, "Evaluate segmentation")
    assert widget.status.action.text() == "Use it as labels"
    labels = push(widget.status.action, widget).labels.layer
    before = widget.evaluation.expected_f1
    push(widget.proofreader.next_button, widget)
    assert viewer.layers["poor labels correction outline"].data.any()
    push(widget.proofreader.correct_button, widget)
    assert (labels.data != poor).any()
    assert widget.evaluation.expected_f1 > before
    assert widget.scores.trend.text().startswith("✓ Better")


def test_keys_reach_napari_after_a_click_in_the_dock(viewer):
    viewer.open_sample("napari-nearsets", "changed_nuclei")
    widget = dock(viewer, "Compare images")
    table = widget.changes.table
    for control in (table.viewport(), widget.changes.next):
        window = control.window()
        spot = control.mapTo(window, table.visualRect(table.rows.index(0, 0)).center())
        QTest.mouseClick(window.windowHandle(), LEFT, pos=spot)
        row = table.current_row()
        QTest.keyClick(settle(widget).focusWidget(), Qt.Key.Key_G)
        assert table.current_row() == (row + 1) % 3  # The sample has three regions.


def test_compare_two_images_then_find_more_like_one(viewer, tmp_path):
    for name in ("coffee", "chelsea", "rocket"):
        for k in range(3):
            crop = getattr(skimage.data, name)()[:300:2, 30 * k : 380 + 30 * k : 2]
            Image.fromarray(crop).save(tmp_path / f"{name}{k}.png")
    cup = skimage.data.coffee()[::2, ::2]
    changed = cup.copy()
    changed[130:180, 20:70] = skimage.data.rocket()[:50, :50]
    viewer.add_image(cup, name="cup")
    viewer.add_image(changed, name="changed")
    compare = dock(viewer, "Compare images")
    assert viewer.layers["cup changes"].data[155, 45]
    compare.controls.show.value = "kinds"
    heat = settle(compare).viewer.layers["changed heat map"]
    worst = np.mean(np.nonzero(heat.data < 0.05), axis=1)
    assert np.allclose(heat.data_to_world(worst), (155, 45), atol=12)

    viewer.layers.selection = [viewer.layers["cup"]]
    query = dock(viewer, "Folder query")
    assert not viewer.canvas.grid.enabled
    assert not heat.visible
    QTest.keyClicks(query.folder.line, str(tmp_path))
    QTest.keyClick(query.folder.line, Qt.Key.Key_Return)
    assert all("coffee" in path.rpartition("/")[2] for path in settle(query).gallery.rows.paths[:3])

    result = viewer.layers["result heat map"]
    query.browser.menu.actions()[1].trigger()  # Compare with the query
    settle(query, compare)
    assert len(viewer.window.dock_widgets) == 2
    assert compare.second.picker.layer.name.startswith("coffee")
    assert viewer.canvas.grid.enabled
    assert viewer.layers["cup heat map"].visible
    assert result not in viewer.layers


def test_the_command_opens_an_image_and_its_labels_ready_to_go_on(viewer, tmp_path, monkeypatch):
    (image, *_), (strokes, *_) = samples.strokes()
    Image.fromarray(image).save(tmp_path / "cup.png")
    ns.write_labels(tmp_path / "strokes.png", strokes)
    viewer.window.remove_dock_widget(dock(viewer, "Annotate"))  # so that all is imported already
    monkeypatch.setattr("napari.Viewer", lambda: viewer)
    monkeypatch.setattr("napari.run", lambda: QTest.qWait(400))
    assert main(["gui", f"{tmp_path}/cup.png", "--labels", f"{tmp_path}/strokes.png"]) == 0
    settle(*viewer.window.dock_widgets.values())
    assert np.array_equal(
        viewer.layers["cup preview"].data, ns.propagate(image, strokes, mode="everywhere")
    )
    assert viewer.layers.selection.active.mode == "paint"
