"""The dock for near sets on tiles, on a layer that is scaled and moved."""

import numpy as np
import pytest
import skimage.data
from gui import click, dock, drag, press, settle
from napari._app_model import get_app_model
from qtpy.QtCore import Qt

import napari_nearsets as ns
from napari_nearsets.probes import registry

PHOTO = skimage.data.coffee()[::4, ::4]
STRETCHED = ns.as_picture(PHOTO).stretched()
PLACE = {"scale": (2, 3), "translate": (40, -25), "units": "µm"}
ENTRIES = "Probe maps", "Quotient set", "Tolerance classes", "Perceptual morphology"


@pytest.fixture
def photo(viewer):
    return viewer.add_image(PHOTO, name="photo", **PLACE)


def opened(viewer, name):
    widget = dock(viewer, name)
    widget.controls.window.value = 10
    return settle(widget)


def visible(viewer):
    return [layer.name for layer in viewer.layers if layer.visible]


def test_the_entries_open_tabs_of_one_dock_with_one_result_at_a_time(viewer, photo):
    viewer.add_labels(np.eye(100, 150, dtype=int), name="cup", **PLACE)
    widget = dock(viewer, "Quotient set")
    widget.probes.value = "paper"
    results = ["photo shannon", "photo classes"], [], ["cup dilation"]
    for entry, result in zip(ENTRIES, [*([it] for it in results[0]), *results[1:]], strict=True):
        assert dock(viewer, entry) is widget
        assert list(viewer.window.dock_widgets) == [f"{entry} (napari-nearsets)"]
        assert (visible(viewer)[2:], widget.probes.value) == (result, "paper")
    widget.tabs.value = 0  # The entry of the tab that was left must open that tab again.
    assert dock(viewer, "Perceptual morphology").tab is widget.morphology


def test_the_menu_opens_the_same_dock(viewer, photo):
    for command in ("quotient", "tolerance", "probes"):
        get_app_model().commands.execute_command(f"napari-nearsets.{command}").result()
    (widget,) = viewer.window.dock_widgets.values()
    assert settle(widget).tab is widget.maps


def test_a_click_shows_its_class_in_every_tab_and_one_key_takes_it(viewer, photo):
    widget = opened(viewer, "Quotient set")
    widget.controls.levels.value = 4
    click(viewer, photo.data_to_world((35, 75)))
    known = ns.quotient_set(ns.describe(STRETCHED), levels=4).labels
    for tab in (0, 3, 1):
        widget.tabs.value = tab
        settle(widget)
        assert np.array_equal(viewer.layers["photo equivalence class"].data, known == known[35, 75])
        assert visible(viewer)[-2:] == ["photo equivalence class", "photo clicked spot"]
    press(viewer, Qt.Key.Key_F, Qt.KeyboardModifier.ShiftModifier)
    labels = settle(widget).segment.picker.layer
    assert np.array_equal(labels.data, known == known[35, 75])
    assert widget.segment.nsi.text() == "0.000 bits"
    labels.undo()
    assert not labels.data.any()


def test_probe_maps_follow_the_probes_and_the_window(viewer, photo):
    widget = dock(viewer, "Probe maps")
    widget.probes.value, widget.controls.window.value = {"shannon": 1, "luv_u": 1}, 7
    settle(widget).maps.probe.value = "luv_u"
    assert visible(settle(widget).viewer) == ["photo", "photo luv_u"]
    found = viewer.layers[1]
    known = ns.describe(STRETCHED, window=7, probes="luv_u").values[..., 0]
    np.testing.assert_allclose(found.data[::7, ::7], known, atol=1e-6)
    assert np.array_equal(found.extent.world, photo.extent.world)
    assert (found.units, found.colormap.name) == (photo.units, "viridis")


def test_a_registered_probe_shows_in_an_open_widget(viewer, photo, monkeypatch):
    monkeypatch.setattr(registry, "_probes", dict(registry._probes))
    widget = opened(viewer, "Probe maps")
    ns.register_probe("brightest", np.max)
    (item,) = widget.probes.tree.findItems("brightest –", Qt.MatchFlag.MatchStartsWith)
    item.setCheckState(0, Qt.CheckState.Checked)
    settle(widget).maps.probe.value = "brightest"
    shown = settle(widget).viewer.layers["photo brightest"].data
    assert shown[0, 0] == pytest.approx(STRETCHED[:10, :10].scaled().max())


def test_the_default_quotient_set_has_few_classes_and_a_row_for_each(viewer, photo):
    widget = opened(viewer, "Quotient set")
    classes = viewer.layers["photo classes"]
    levels = classes.metadata["nearsets"]["levels"]
    known = ns.quotient_set(ns.describe(STRETCHED), levels=levels)
    assert widget.controls.levels.native.text() == f"automatic: {levels}"
    assert 4 <= known.count <= 16
    assert np.array_equal(classes.data, known.labels)
    assert classes.features["pixels"].tolist() == np.bincount(known.labels.ravel()).tolist()
    assert classes.features["area"].tolist() == (6 * classes.features["pixels"]).tolist()
    drag(viewer, photo.data_to_world((35, 75)), photo.data_to_world((45, 95)))
    assert settle(widget).spotlight.lit is None


def test_in_grid_mode_only_the_image_and_its_result_take_clicks(viewer, photo):
    viewer.add_labels(np.zeros((100, 150), int), scale=photo.scale, translate=photo.translate)
    widget = dock(viewer, "Quotient set")
    viewer.canvas.grid.enabled, viewer.canvas.grid.shape = True, (1, 3)
    viewer.reset_view()
    click(viewer, photo.data_to_world((35, 75)), viewbox=(0, 1))
    assert "outside" in widget.status.text()
    click(viewer, photo.data_to_world((35, 75)), viewbox=(0, 2))
    assert settle(widget).spotlight.lit


def test_tolerance_classes_under_a_click(viewer, photo):
    widget = opened(viewer, "Tolerance classes")
    click(viewer, photo.data_to_world((32, 77)))
    settle(widget)
    description = ns.describe(STRETCHED)
    tile = description.tile_at(32, 77)
    known = [at.tolist() for at in ns.tolerance_classes(description, containing=tile)]
    result, cross = viewer.layers[1:]

    def lit():
        settle(widget)
        return np.flatnonzero(result.data[::10, ::10]).tolist()

    assert cross.data.tolist() == [[34.5, 74.5]]
    assert cross.data_to_world(cross.data[0]) == photo.data_to_world((34.5, 74.5))
    assert (lit(), widget.tolerance.stepper.position.text()) == (known[0], f"1 of {len(known)}")
    widget.tolerance.stepper.next.click()
    assert (lit(), widget.tolerance.stepper.position.text()) == (known[1], f"2 of {len(known)}")
    widget.tolerance.stepper.previous.click()
    assert lit() == known[0]
    widget.tolerance.stepper.union.native.click()
    for position in (0.25, 0.75):
        widget.epsilon.slider.setValue(position)
        assert lit() == ns.neighbourhood(description, tile, epsilon=widget.epsilon.value).tolist()
    assert result.name == "photo neighbourhood"


@pytest.mark.parametrize(("look", "veil"), [("whitened", 255), ("blackened", 0)])
def test_the_rest_can_be_veiled(viewer, look, veil):
    viewer.add_image(np.repeat([[[200, 40, 40], [40, 40, 200]]], 40, 1).repeat(80, 0).astype("u1"))
    widget = opened(viewer, "Tolerance classes")
    widget.controls.rest.native.setCurrentText(look)
    viewer.reset_view()
    click(viewer, (5, 5))
    settle(widget)
    shot = viewer.screenshot(flash=False)[..., :3]
    assert shot[len(shot) // 2, shot.shape[1] // 3].tolist() == [200, 40, 40]
    assert shot[len(shot) // 2, 2 * shot.shape[1] // 3].tolist() == [veil] * 3


@pytest.mark.parametrize("name", ["Quotient set", "Tolerance classes"])
def test_a_click_outside_the_image_gets_a_message_and_changes_nothing(viewer, photo, name):
    widget = dock(viewer, name)
    viewer.scene.camera.zoom /= 2
    before = list(viewer.layers)
    click(viewer, photo.data_to_world((-8, 20)))
    settle(widget)
    assert "outside “photo”" in widget.status.text()
    assert list(viewer.layers) == before


def test_deleting_the_helper_layers_breaks_nothing(viewer, photo):
    widget = opened(viewer, "Tolerance classes")
    for _ in range(2):
        click(viewer, photo.data_to_world((32, 77)))
        settle(widget)
        assert len(viewer.layers) == 3
        del viewer.layers[1:]
        assert len(settle(widget).viewer.layers) == 1


def test_edits_by_hand_are_never_overwritten(viewer, photo):
    widget = opened(viewer, "Quotient set")
    first = viewer.layers[1]
    widget.controls.levels.value = 4
    settle(widget)
    assert list(viewer.layers) == [photo, first]
    viewer.window.remove_dock_widget(widget)
    first.paint((20, 20), 99)
    edited = first.data.copy()
    widget = dock(viewer, "Quotient set")
    viewer.layers[2].data[0, 0] = 77  # from the console, with no event
    widget.controls.levels.value = 5
    settle(widget)
    assert np.array_equal(first.data, edited)
    assert viewer.layers[2].data[0, 0] == 77
    assert np.array_equal(
        viewer.layers[3].data, ns.quotient_set(ns.describe(STRETCHED), levels=5).labels
    )


def test_the_dimming_goes_behind_another_tab(viewer, photo):
    widget = opened(viewer, "Tolerance classes")
    click(viewer, photo.data_to_world((32, 77)))
    _, *results = settle(widget).viewer.layers
    other = dock(viewer, "Objects")
    assert [layer.visible for layer in results] == [False, False]
    widget.parent().raise_()
    settle(widget, other)
    assert [layer.visible for layer in results] == [True, True]
