"""The three walk-throughs of the manual from end to end, with the mouse and the keyboard."""

import numpy as np
import skimage.data
from gui import LEFT, dock, drag, press, settle
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from skimage import draw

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
    widget = dock(viewer, "Annotate")
    viewer.reset_view()
    push(widget.status.action, widget)
    stroke(viewer, widget, 1, (72, 120), (72, 145), (72, 170))
    stroke(viewer, widget, 2, (10, 20), (90, 12), (180, 20))
    stroke(viewer, widget, 3, (28, 110), (20, 145), (28, 180))
    press(viewer, *ACCEPT)
    saved = settle(widget).labels.layer
    assert saved.data[[82, 150, 35], [145, 6, 145]].tolist() == [1, 2, 3]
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
    widget = dock(viewer, "Annotate")
    viewer.reset_view()
    push(widget.status.action, widget)
    widget.image.all_planes.click()
    stroke(viewer, widget, 1, (45, 42), (45, 55), (45, 66))
    stroke(viewer, widget, 2, (10, 10), (10, 60), (10, 110))
    press(viewer, *ACCEPT)
    settle(widget).labels.layer.save(str(tmp_path / "stack.tif"))
    (reopened,) = viewer.open(tmp_path / "stack.tif", layer_type="labels", plugin="napari")
    assert np.mean((reopened.data == 1) == ball) > 0.98


def test_find_the_worst_segment_and_mend_it(viewer):
    truth = np.zeros((120, 200), np.int32)
    for label, x in enumerate((35, 100, 165), 1):
        truth[draw.disk((40, x), 22)] = label
    image = np.random.default_rng(0).normal(0.2 + 0.5 * (truth > 0), 0.02)
    poor = truth.copy()
    poor[64:100, 85:115] = 2
    viewer.add_image(image)
    labels = viewer.add_labels(poor)
    widget = dock(viewer, "Evaluate segmentation")
    before = widget.evaluation.description_length
    push(widget.next_button, widget)
    assert labels.selected_label == 2
    labels.mode, labels.brush_size = "erase", 44
    drag(viewer, (85, 80), (85, 100), (85, 120))
    assert settle(widget).evaluation.description_length < before
    assert "Better" in widget.scores.trend.text()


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
    heat = viewer.layers["changed match"]
    worst = np.mean(np.nonzero(heat.data < 0.05), axis=1)
    assert np.allclose(heat.data_to_world(worst), (155, 45), atol=12)

    viewer.window.remove_dock_widget(compare)
    viewer.layers.selection = [viewer.layers["cup"]]
    query = dock(viewer, "Folder query")
    QTest.keyClicks(query.folder.line, str(tmp_path))
    QTest.keyClick(query.folder.line, Qt.Key.Key_Return)
    assert all("coffee" in path.rpartition("/")[2] for path in settle(query).gallery.rows.paths[:3])
