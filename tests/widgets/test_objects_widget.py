import dask.array
import numpy as np
import pandas as pd
import pytest
from gui import click, dock, drag, press, settle
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

import napari_nearsets as ns

Y, X = np.indices((80, 120))
CENTRES = {1: (20, 30), 2: (20, 48), 3: (55, 30), 4: (55, 80), 5: (4, 100)}
DISCS = {label: np.hypot(Y - y, X - x) < 10.5 for label, (y, x) in CENTRES.items()}
IMAGE = np.random.default_rng(0).normal(100 + 90 * np.any([*DISCS.values()], axis=0), 4)
LABELS = (1 * (DISCS[1] | DISCS[2]) + 3 * DISCS[3] + 5 * DISCS[5]).astype(np.uint8)


def use(widget, tool, *path):
    widget.tools.buttons[tool].click()
    drag(widget.viewer, *path)
    return settle(widget).measurements.label.tolist()


def test_each_tool_is_one_gesture_and_one_undo_step(viewer):
    place = {"scale": (0.5, 0.5), "units": "µm", "translate": (100, 0)}
    viewer.add_image(IMAGE, **place)
    layer = viewer.add_labels(LABELS.copy(), **place)
    layer.mode = "paint"
    widget = dock(viewer, "Objects")
    viewer.reset_view()
    fresh = ns.measure(IMAGE, LABELS, spacing=(0.5, 0.5), unit="µm")
    pd.testing.assert_frame_equal(widget.measurements, fresh)
    assert widget.count.text() == "3 objects"
    centre = viewer.scene.camera.center
    for tool, path, labels in [
        ("Cut", [(20, 38)], [1, 3, 5, 6]),
        ("Cut", [(40, 30), (55, 31), (70, 30)], [1, 3, 5, 6]),
        ("Merge", [(55, 30), (40, 30), (20, 30)], [3, 5]),
        ("Delete", [(4, 100)], [1, 3]),
        ("Add", [(55, 80)], [1, 3, 5, 6]),
    ]:
        assert use(widget, tool, *map(layer.data_to_world, path)) == labels, tool
        assert layer.features["index"].tolist() == labels
        layer.undo()
        np.testing.assert_array_equal(layer.data, LABELS)
        assert settle(widget).count.text() == "3 objects"
    assert viewer.scene.camera.center == centre

    widget.tools.buttons["Delete"].click()
    press(viewer, Qt.Key.Key_Space, how=QTest.keyPress)
    drag(viewer, *map(layer.data_to_world, [(55, 30), (55, 40), (55, 50)]))
    press(viewer, Qt.Key.Key_Space, how=QTest.keyRelease)
    assert viewer.scene.camera.center != centre
    np.testing.assert_array_equal(settle(widget).labels.layer.data, LABELS)


def test_the_table_the_filter_and_saving(viewer, qtbot, tmp_path):
    viewer.add_image(np.array([IMAGE] * 2), axis_labels=tuple("tyx"))
    given = {"index": [3, 9], "class": ["<b>dead", "unseen"], "confidence_estimate": [0.5, 0.6]}
    stack = np.array([LABELS, LABELS * (Y > 40)])
    layer = viewer.add_labels(stack.copy(), features=given)
    viewer.dims.set_current_step(0, 0)
    widget = dock(viewer, "Objects")
    viewer.reset_view()
    assert widget.count.text() == "4 objects, 3 of them here"
    assert layer.features.set_index("index")["class"].dropna().to_dict() == {
        3: "<b>dead",
        9: "unseen",
    }

    click(viewer, (55, 30))
    table = settle(widget).table
    assert [at.row() for at in table.selectionModel().selectedRows()] == [1]
    assert viewer.layers[-1].data.sum(axis=(1, 2)).tolist() == [DISCS[3].sum(), 0]
    middle = table.visualRect(table.rows.index(2, 0)).center()
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    settle(widget)
    assert (viewer.dims.current_step[0], viewer.scene.camera.center[-2:]) == (1, (55, 30))
    click(viewer, (70, 60))

    settle(widget).filter.border.click()
    qtbot.keyClicks(widget.filter.ends[1], "400\r")
    np.testing.assert_array_equal(settle(widget).viewer.layers[-1].data, np.isin(stack, (1, 5)))
    np.testing.assert_array_equal(layer.data, stack)
    widget.remove_button.click()
    assert settle(widget).measurements.label.tolist() == [3, 3]
    assert sum(at.visible for at in viewer.layers) == 2
    layer.undo()
    np.testing.assert_array_equal(settle(widget).labels.layer.data, stack)

    for name in ("a.csv", "a.zip"):
        widget.act(widget.save, tmp_path / name)
    settle(widget)
    assert pd.read_csv(tmp_path / "a.csv").confidence_estimate.count() == 2
    viewer.layers.save(str(tmp_path / "a.geojson"), selected=True)
    for name in ("a.zip", "a.geojson"):
        np.testing.assert_array_equal(
            viewer.open(tmp_path / name, plugin="napari-nearsets")[0].data, stack
        )


def test_volumes_are_edited_in_any_view(viewer):
    z, y, x = np.ogrid[-12:13:2, :40, :60]
    balls = (z**2 + (y - 20) ** 2 + (abs(x - 30) - 10) ** 2 < 121).astype(np.uint16)
    layer = viewer.add_labels(7 * balls, scale=(2, 1, 1))
    widget = dock(viewer, "Objects")
    assert widget.measurements.volume.tolist() == [2 * balls.sum()]
    viewer.dims.order = (1, 0, 2)
    viewer.dims.set_point(1, 20)
    viewer.reset_view()
    assert use(widget, "Cut", (2, 30), (12, 30), (22, 30)) == [7, 8]
    assert layer.data[6, 20, 20] != layer.data[6, 20, 40]
    layer.undo()
    viewer.dims.order, viewer.dims.ndisplay = (0, 1, 2), 3
    viewer.reset_view()
    settle(widget)
    canvas = widget.canvas()
    middle = canvas.rect().center()
    widget.tools.buttons["Cut"].click()
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=middle)
    assert settle(widget).measurements.label.tolist() == [7, 8]
    assert layer.data[6, 20, 20] != layer.data[6, 20, 40]


def test_masks_and_read_only_and_coarser_labels(viewer):
    viewer.add_image(IMAGE)
    viewer.add_labels(LABELS > 0, name="mask")
    widget = dock(viewer, "Objects")
    viewer.reset_view()
    widget.status.action.click()
    assert settle(widget).count.text() == "4 objects"

    widget.labels.choose(viewer.add_labels(dask.array.from_array(LABELS[::2, ::2]), scale=(2, 2)))
    assert settle(widget).measurements.area.tolist() == pytest.approx([680, 349, 260], rel=0.1)
    assert widget.measurements.intensity_mean.tolist() == pytest.approx([185] * 3, abs=6)
    assert use(widget, "Delete", (55, 30)) == [1, 3, 5]
    assert "is read-only" in widget.status.text()
    viewer.layers.clear()
    assert settle(widget).measurements is None

    viewer.add_image(np.array([IMAGE, 2 * IMAGE]), channel_axis=0, name=["DAPI", "GFP"])
    viewer.add_labels(LABELS)
    table = settle(widget).measurements
    np.testing.assert_allclose(table.intensity_mean_GFP, 2 * table.intensity_mean_DAPI)
    widget.labels.choose(viewer.add_labels(np.array([LABELS] * 2)))
    assert "no intensities" in settle(widget).status.text()


def test_all_layers_can_be_deleted_at_once_with_a_result_among_them(viewer):
    viewer.add_image(np.eye(40))
    viewer.add_labels(np.kron(np.arange(4).reshape(2, 2), np.ones((20, 20), int)))
    widget = dock(viewer, "Objects")
    widget.table.choose_row(0)
    assert len(settle(widget).viewer.layers) == 3
    viewer.layers.selection = viewer.layers[1:]
    viewer.layers.remove_selected()
    assert len(settle(widget).viewer.layers) == 1


def test_a_pyramid_is_measured_on_the_labels_own_pixels(viewer, monkeypatch):
    monkeypatch.setattr("napari_nearsets._widgets.controls.image.LARGEST_PLANE", 1000)
    image = np.arange(1600.0).reshape(40, 40)
    viewer.add_image([image, image[::2, ::2]])
    viewer.add_labels(labels := np.pad(np.ones((9, 9), int), (5, 26)))
    assert dock(viewer, "Objects").measurements["intensity_sum"][0] == image[labels > 0].sum()
