"""The loop in the viewer: find objects, correct a few, and the rest improve."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from gui import LEFT, click, dock, drag, settle
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QLineEdit, QPushButton, QTabBar
from scenes import blurred, discs, f1
from scipy import ndimage

import napari_nearsets as ns
from napari_nearsets._widgets.annotate import finding


def two_kinds(seed=0):
    """(image, all discs, the green ones), where every third disc is red."""
    truth, rng = discs(side=4, seed=seed, pairs=False)[1], np.random.default_rng(seed)
    green = truth * (truth % 3 > 0)
    bands = [blurred(labels, 0.8, 0.05, rng) for labels in (truth - green, green, 0 * truth)]
    return np.dstack(bands), truth, green


IMAGE, TRUTH, GREEN = two_kinds()
CENTRES = dict(enumerate(ndimage.center_of_mass(TRUTH > 0, TRUTH, range(1, 17)), 1))


@pytest.fixture(autouse=True)
def _short_pause(monkeypatch):
    monkeypatch.setattr(finding, "_PAUSE_SECONDS", 0.3)


def push(widget, text):
    (button,) = [each for each in widget.findChildren(QPushButton) if each.text() == text]
    assert button.isVisible()
    QTest.mouseClick(button, LEFT)
    return settle(widget)


def opened(viewer):
    viewer.add_image(IMAGE, name="a", rgb=True)
    widget = dock(viewer, "Annotate")
    viewer.reset_view()
    return widget


def correct(viewer, widget):
    """Keep three green discs and delete three red ones, with no pause."""
    for tool, labels in (("Keep", (1, 2, 4)), ("Delete", (3, 6, 9))):
        widget.objects.tools.buttons[tool].click()
        for label in labels:
            click(viewer, CENTRES[label])
    return settle(widget)


def test_a_newcomer_sees_ten_controls_at_most(viewer):
    viewer.add_image(IMAGE[..., 1])
    widget, kinds = dock(viewer, "Annotate"), (QPushButton, QComboBox, QAbstractSpinBox, QLineEdit)
    for page in (0, 1):
        widget.kind.value = page
        shown = [
            c
            for kind in (*kinds, QTabBar)
            for c in settle(widget).page.findChildren(kind)
            if c.isVisible()
        ]
        controls = [c for c in shown if not (isinstance(c, QPushButton) and c.text()[0] in "▸▾")]
        assert 4 < len(controls) <= 10


def test_corrections_improve_the_rest_and_one_undo_takes_back_both(viewer):
    widget = push(opened(viewer), "Find objects")
    layer = viewer.layers["a objects"]
    first = layer.data.copy()
    assert f1(first, TRUTH) == 1
    assert widget.objects.count.text() == "16 objects"
    assert "px wide" in widget.objects.about.text()

    correct(viewer, widget)
    assert f1(layer.data, GREEN) == 1
    assert widget.objects.count.text() == "11 objects"
    kept = np.isin(TRUTH, (1, 2, 4))
    np.testing.assert_array_equal(layer.data[kept], first[kept])
    centres = tuple(np.rint([CENTRES[label] for label in (5, 7, 8)]).astype(int).T)
    np.testing.assert_array_equal(layer.data[centres], first[centres])

    layer.undo()
    assert f1(settle(widget).viewer.layers["a objects"].data, TRUTH * ~np.isin(TRUTH, (3, 6))) == 1
    assert widget.objects.about.text().endswith("3 are yours.")


def test_learning_can_be_cancelled_and_then_changes_nothing(viewer, qtbot):
    widget = push(push(opened(viewer), "Find objects"), "Delete")
    layer = viewer.layers["a objects"]
    click(viewer, CENTRES[3])
    qtbot.waitUntil(widget.status.cancel.isVisible, timeout=20_000)
    corrected = layer.data.copy()
    push(widget, "Cancel")
    np.testing.assert_array_equal(layer.data, corrected)
    assert widget.state.finder.key == ""


def test_strokes_are_one_click_away_and_say_which_objects(viewer):
    widget = opened(viewer)
    for tool, labels in (("Stroke on an object", (1, 2, 4)), ("Stroke on background", (3, 6, 9))):
        push(widget, tool).labels.layer.brush_size = 7
        for label in labels:
            drag(viewer, np.add(CENTRES[label], (0, -3)), np.add(CENTRES[label], (0, 3)))
    push(widget, "Find objects")
    assert f1(viewer.layers["a objects"].data, GREEN) == 1
    assert "class" not in viewer.layers["a objects"].features


def test_corrections_on_one_image_count_for_the_folder_and_for_a_saved_file(viewer, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for seed in range(2):
        tifffile.imwrite(folder / f"{seed}.tif", two_kinds(seed)[0], photometric="rgb")
    widget = dock(viewer, "Annotate")
    widget.work_through(sorted(folder.iterdir()), tmp_path / "out")
    correct(viewer, push(settle(widget), "Find objects"))
    other, _, green = two_kinds(1)
    push(push(widget, "▶"), "Find objects")
    assert f1(viewer.layers["1.tif objects"].data, green) == 1
    push(widget, "Label all")
    assert pd.read_csv(tmp_path / "out/images.csv")["count"].tolist() == [11, 11]

    widget.act(widget.classifier.save_to, tmp_path / "c.nearsets")
    settle(widget)
    found = ns.load_classifier(tmp_path / "c.nearsets").objects(other)
    np.testing.assert_array_equal(found > 0, viewer.layers["1.tif objects"].data > 0)
