import threading

import numpy as np
import pytest
import xarray
import zarr
from gui import areas, click, dock, drag, press, settle
from napari.settings import get_settings
from napari.utils.key_bindings import coerce_keybinding
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from skimage import draw

from napari_nearsets._widgets.annotate.scribbles import ACCEPT_KEY
from napari_nearsets._widgets.annotate.widget import WAND_KEY
from napari_nearsets.annotation.fill import Fill

KEYS = Qt.KeyboardModifier
NUMBERS = np.zeros((150, 250), np.uint8)
for number, x in enumerate((45, 125, 205), 1):
    NUMBERS[draw.disk((80, x), 27.5)] = number
DISCS = np.array([50, 200, 200, 200], np.uint8)[NUMBERS]
STROKES = np.zeros_like(NUMBERS)
STROKES[14:17, 20:200], STROKES[79:82, 30:60] = 1, 2


def by_regions(viewer):
    widget = areas(viewer)
    widget.controls.mode.value = "regions"
    return settle(widget)


def annotate(viewer, labels=STROKES, image=DISCS, **transform):
    viewer.add_image(image, name="discs", **transform)
    layer = viewer.add_labels(labels.copy(), name="mine", **transform)
    return by_regions(viewer), layer


def with_wand(viewer, image=DISCS, **transform):
    widget, layer = annotate(viewer, np.zeros(image.shape, np.uint8), image, **transform)
    press(viewer, Qt.Key.Key_W)
    return settle(widget), layer


def preview(viewer):
    return viewer.layers["discs preview"].data


def test_from_an_image_to_accepted_labels_with_the_brush(viewer):
    viewer.add_image(DISCS, name="discs")
    widget = by_regions(viewer)
    widget.status.action.click()
    layer = settle(widget).labels.layer
    drag(viewer, (80, 30), (80, 45), (80, 60))
    assert "background too" in settle(widget).status.text()
    layer.selected_label = 2
    drag(viewer, (15, 20), (15, 100), (15, 200))
    settle(widget)
    expected, strokes = np.where(NUMBERS == 1, 1, 2), layer.data.copy()
    np.testing.assert_array_equal(preview(viewer), expected)
    assert (viewer.layers.selection.active, layer.mode) == (layer, "paint")

    press(viewer, Qt.Key.Key_F, KEYS.ShiftModifier)
    settle(widget)
    np.testing.assert_array_equal(layer.data, expected)
    layer.undo()
    np.testing.assert_array_equal(layer.data, strokes)
    layer.undo()
    settle(widget)
    assert "discs preview" not in viewer.layers


def test_the_preview_follows_erasing_and_outlives_its_deletion(viewer):
    widget, layer = annotate(viewer)
    viewer.layers.remove("discs preview")
    layer.brush_size = 5
    layer.paint((80, 125), 3)
    settle(widget)
    np.testing.assert_array_equal(preview(viewer) == 3, NUMBERS == 2)
    layer.paint((80, 125), 0)
    settle(widget)
    assert preview(viewer).max() == 2
    np.testing.assert_array_equal(layer.data, STROKES)


def test_accepting_the_selected_label_only(viewer):
    widget, layer = annotate(viewer)
    layer.selected_label, layer.show_selected_label = 2, True
    settle(widget).scribbles.accept_all.click()
    settle(widget)
    np.testing.assert_array_equal(layer.data, np.where(NUMBERS == 1, 2, STROKES))
    assert not layer.preserve_labels


def test_everywhere_objects_uncertainty_and_another_image(viewer):
    widget, layer = annotate(viewer, scale=(2, 3))
    tool = widget.scribbles
    controls = widget.kind, widget.tool, tool.accept_all
    places = [at.mapTo(widget.page, at.pos()) for at in controls]
    widget.controls.uncertainty.native.setChecked(True)
    settle(widget)
    uncertainty = viewer.layers["discs uncertainty"]
    assert uncertainty.get_value((160, 375), world=True) > 10 * uncertainty.get_value(
        (160, 135), world=True
    )
    widget.controls.mode.native.setCurrentIndex(0)
    settle(widget)
    assert np.mean(preview(viewer) == (NUMBERS > 0) + 1) > 0.98
    assert viewer.layers["discs preview"].colormap.map(1)[3] == 0  # The background is not tinted.
    widget.objects.find_objects.click()
    settle(widget)
    objects = viewer.layers["discs objects"]
    assert np.mean(objects.data == NUMBERS) > 0.98
    assert objects.features.area[0] == pytest.approx(6 * (objects.data == 1).sum())
    assert "discs preview" not in viewer.layers
    widget.kind.value = 1
    viewer.add_image(DISCS[30:, :170], name="other")
    settle(widget)
    layer.paint((80, 45), 2)
    layer.undo()
    assert settle(widget).viewer.layers["discs preview"].visible
    widget.classifier.apply.click()
    settle(widget)
    assert np.mean(viewer.layers["other fill"].data == (NUMBERS[30:, :170] > 0) + 1) > 0.98
    np.testing.assert_array_equal(layer.data, STROKES)
    assert [viewer.layers[at].visible for at in ("other fill", "discs preview")] == [True, False]
    layer.paint((80, 45), 2)
    settle(widget)
    assert [viewer.layers[at].visible for at in ("other fill", "discs preview")] == [False, True]
    assert places == [at.mapTo(widget.page, at.pos()) for at in controls]


def test_strokes_on_one_plane_fill_the_stack(viewer):
    strokes = np.zeros((5, *DISCS.shape), np.uint8)
    strokes[0] = STROKES
    widget, layer = annotate(viewer, strokes, np.stack([DISCS] * 5))
    assert "all planes" in widget.status.action.text()
    widget.status.action.click()
    settle(widget).scribbles.accept_all.click()
    settle(widget)
    np.testing.assert_array_equal(layer.data, np.stack([(NUMBERS == 1) + 1] * 5))
    viewer.dims.ndisplay = 3
    layer.undo()
    widget.image.all_planes.value = False  # in 3-D, the whole volume is in view
    settle(widget)
    assert viewer.layers["discs preview"].visible
    np.testing.assert_array_equal(preview(viewer), np.stack([(NUMBERS == 1) + 1] * 5))


def test_a_large_image_is_previewed_where_the_view_is(viewer):
    large = np.ones((12, 12), np.uint8)
    widget, _ = annotate(viewer, np.kron(STROKES, large), np.kron(DISCS, large), translate=(7, 90))
    assert preview(viewer).size < 1_500_000
    viewer.scene.camera.center, viewer.scene.camera.zoom = (970, 310), 4
    QTest.qWait(300)
    settle(widget)
    shown = viewer.layers["discs preview"]
    assert tuple(shown.scale) == (1, 1)
    top, left = (shown.translate - (7, 90)).round().astype(int)
    truth = np.kron((NUMBERS == 1) + 1, large)[top:, left:][*map(slice, shown.data.shape)]
    assert set(truth.ravel()) == {1, 2}
    np.testing.assert_array_equal(shown.data, truth)


def test_wand_clicks_add_and_subtract_one_undo_step_each(viewer):
    widget, layer = with_wand(viewer, scale=(2, 2), translate=(50, -30))
    layer.selected_label = 7
    click(viewer, (210, 60))
    click(viewer, (210, 220), keys=KEYS.ShiftModifier)
    settle(widget)
    np.testing.assert_array_equal(layer.data, 7 * np.isin(NUMBERS, (1, 2)))
    click(viewer, (210, 60), keys=KEYS.ControlModifier)
    settle(widget)
    np.testing.assert_array_equal(layer.data, 7 * (NUMBERS == 2))
    layer.undo()
    layer.undo()
    np.testing.assert_array_equal(layer.data, 7 * (NUMBERS == 1))

    layer.selected_label, layer.preserve_labels = 9, True
    widget.controls.connected.native.setCurrentIndex(1)
    click(viewer, (210, 220))
    settle(widget)
    np.testing.assert_array_equal(layer.data, np.array([0, 7, 9, 9])[NUMBERS])


def test_a_label_too_large_for_the_layer_is_refused(viewer):
    widget, layer = annotate(viewer, np.zeros(DISCS.shape, np.uint16))
    layer.selected_label, layer.visible = 300, False  # napari cannot draw what follows
    layer.data = layer.data.astype(np.uint8)
    widget.tool.setCurrentIndex(1)
    settle(widget)
    click(viewer, (80, 45))
    assert "too large" in settle(widget).status.text()
    assert not layer.data.any()


def test_dragging_sets_the_tolerance_and_space_pans(viewer):
    widget, layer = with_wand(viewer, np.tile(np.arange(250, dtype=np.uint8), (150, 1)))
    camera, areas, added = viewer.scene.camera, [], []
    centre = camera.center
    viewer.layers.events.inserted.connect(lambda event: added.append(event.value.name))
    for end in (125, 155, 95):
        widget.wand.epsilon.reset()
        drag(viewer, *[(75, x) for x in np.linspace(125, end, 12)])
        settle(widget)
        areas.append(layer.data.sum())
        layer.undo()
    assert areas[1] > 1.5 * areas[0] > 2.25 * areas[2] > 0
    assert "discs wand" in added
    assert sum(at.visible for at in viewer.layers) == 2
    assert camera.center == centre

    press(viewer, Qt.Key.Key_Space, how=QTest.keyPress)
    drag(viewer, (75, 125), (75, 135), (75, 150))
    press(viewer, Qt.Key.Key_Space, how=QTest.keyRelease)
    settle(widget)
    assert camera.center != centre
    assert not layer.data.any()


def test_grow_and_shrink_change_the_selected_label(viewer):
    widget, layer = with_wand(viewer)
    layer.data[74:86, 40:50] = 1
    widget.wand.grow.click()
    settle(widget)
    assert 120 < layer.data.sum() == layer.data[NUMBERS == 1].sum()
    layer.data[NUMBERS == 1] = layer.data[76:84, 70:75] = 1
    for _ in range(3):
        widget.wand.shrink.click()
    settle(widget)
    np.testing.assert_array_equal(layer.data, NUMBERS == 1)


def test_closing_unhooks_everything_and_loses_no_stroke(viewer):
    hooks = len(viewer.mouse_drag_callbacks), set(viewer.keymap)
    widget, layer = annotate(viewer)
    widget.tool.setCurrentIndex(1)
    viewer.window.remove_dock_widget(widget)
    assert (len(viewer.mouse_drag_callbacks), set(viewer.keymap)) == hooks
    np.testing.assert_array_equal(layer.data, STROKES)


def test_the_shortcuts_are_free_in_napari():
    taken = {str(key) for keys in get_settings().shortcuts.shortcuts.values() for key in keys}
    assert str(coerce_keybinding("Space")) in taken
    assert not {str(coerce_keybinding(key)) for key in (WAND_KEY, ACCEPT_KEY)} & taken


def test_the_wand_paints_through_all_planes(viewer):
    widget, layer = with_wand(viewer, np.stack([DISCS] * 5))
    widget.image.all_planes.native.click()
    settle(widget)
    click(viewer, (80, 125))
    np.testing.assert_array_equal(settle(widget).labels.layer.data, np.stack([NUMBERS == 2] * 5))
    layer.undo()
    assert not layer.data.any()


def test_keys_still_reach_the_viewer_after_the_widget_is_clicked(viewer):
    widget, layer = annotate(viewer)
    viewer.window._qt_window.activateWindow()
    tabs = widget.tool.tabBar()
    QTest.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(1).center())
    settle(widget).wand.epsilon.slider.setFocus()
    for key, modifiers in ((Qt.Key.Key_W, KEYS.NoModifier), (Qt.Key.Key_F, KEYS.ShiftModifier)):
        QTest.keyClick(viewer.window._qt_window.focusWidget(), key, modifiers)
        settle(widget)
    assert layer.data.all()


def test_accepting_into_xarray_labels_is_one_undo_step(viewer):
    widget, layer = annotate(viewer, xarray.DataArray(STROKES))
    widget.scribbles.accept_all.click()
    np.testing.assert_array_equal(settle(widget).labels.layer.data, (NUMBERS == 1) + 1)
    layer.undo()
    np.testing.assert_array_equal(layer.data, STROKES)


def test_a_refused_action_leaves_the_preview_and_its_buttons(viewer):
    widget, _ = annotate(viewer)
    viewer.add_image(np.dstack([DISCS, DISCS // 2, DISCS // 3]))
    widget.controls.mode.value = "everywhere"
    settle(widget).classifier.apply.click()
    assert "in colour" in settle(widget).status.text()
    assert widget.scribbles.accept_all.isEnabled()
    assert preview(viewer).all()


def test_hidden_big_endian_and_64_bit_labels_get_their_true_value(viewer):
    widget, _ = with_wand(viewer)
    for dtype, label in (("u2", 300), (">u2", 300), ("u8", 2**63 + 5)):
        layer = viewer.add_labels(np.zeros(DISCS.shape, dtype), visible=dtype != "u2")
        widget.state.paint_in(layer)
        layer.selected_label = label
        settle(widget)
        click(viewer, (80, 45))
        settle(widget)
        assert set(layer.data[NUMBERS == 1].tolist()) == {label}
        assert not layer.data[NUMBERS != 1].any()
    widget.state.paint_in(layer := viewer.add_labels(STROKES.astype(">u2") * 300, visible=False))
    widget.tool.setCurrentIndex(0)
    settle(widget).scribbles.accept_all.click()
    np.testing.assert_array_equal(settle(widget).labels.layer.data, 300 + 300 * (NUMBERS == 1))


def test_zarr_labels_are_written_or_else_a_copy_is_offered(viewer, tmp_path):
    zarr.save_array(tmp_path / "a.zarr", STROKES)
    viewer.add_image(DISCS)
    stored = viewer.add_labels(zarr.open_array(tmp_path / "a.zarr", mode="r"), name="stored")
    widget, expected = by_regions(viewer), (NUMBERS == 1) + 1
    widget.scribbles.accept_all.click()
    assert "read-only" in settle(widget).status.text()
    widget.status.action.click()
    settle(widget).scribbles.accept_all.click()
    np.testing.assert_array_equal(settle(widget).viewer.layers["stored copy"].data, expected)
    np.testing.assert_array_equal(stored.data, STROKES)
    widget.state.paint_in(
        layer := viewer.add_labels(zarr.open_array(tmp_path / "a.zarr", mode="r+"))
    )
    settle(widget).scribbles.accept_all.click()
    np.testing.assert_array_equal(settle(widget).labels.layer.data, expected)
    layer.undo()
    np.testing.assert_array_equal(layer.data, STROKES)


def test_accept_finishes_despite_the_slider_and_a_stroke(viewer, monkeypatch, qtbot):
    monkeypatch.setattr("napari_nearsets._viewer.labels.edit_side", lambda labels: 64)
    widget, layer = annotate(viewer, np.stack([STROKES] * 3), np.stack([DISCS] * 3))
    reached, go_on, to_array = threading.Event(), threading.Event(), Fill.to_array

    def held(*given):
        labels = to_array(*given)
        reached.set()
        go_on.wait(60)
        return labels

    monkeypatch.setattr(Fill, "to_array", held)
    widget.scribbles.accept_all.click()
    qtbot.waitUntil(reached.is_set, timeout=60_000)
    layer.paint((1, 130, 200), 5)
    viewer.dims.set_point(0, 2)
    painted = layer.data.copy()
    go_on.set()
    settle(widget)
    np.testing.assert_array_equal(
        layer.data[1], np.where(painted[1], painted[1], (NUMBERS == 1) + 1)
    )
    np.testing.assert_array_equal(layer.data[::2], painted[::2])
    accepted = layer.data.copy()
    layer.undo()
    np.testing.assert_array_equal(layer.data, painted)
    layer.redo()
    np.testing.assert_array_equal(layer.data, accepted)


def test_settings_outlive_the_dock(viewer):
    widget, _ = annotate(viewer)
    wanted = {"window": 3, "probes": "brightness", "mode": "regions", "epsilon": 0.2, "tool": 1}
    wanted |= {"kind": 1, "diameter": 30, "live": False}
    for name, value in wanted.items():
        getattr(widget.controls, name).value = value
    viewer.window.remove_dock_widget(widget)
    controls = dock(viewer, "Annotate").controls
    assert {name: getattr(controls, name).value for name in wanted} == wanted
