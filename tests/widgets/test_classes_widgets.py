"""Probe maps, Quotient set and Tolerance classes, on a layer that is scaled and moved."""

import numpy as np
import pytest
import skimage.data
from gui import click, dock, drag, settle
from qtpy.QtCore import Qt

import napari_nearsets as ns
from napari_nearsets.probes import registry

PHOTO = skimage.data.coffee()[::4, ::4]


@pytest.fixture
def photo(viewer):
    return viewer.add_image(PHOTO, name="photo", scale=(2, 3), translate=(40, -25), units="µm")


def tick(widget, probe, ticked=True):
    (item,) = widget.controls.probes.tree.findItems(f"{probe} –", Qt.MatchFlag.MatchStartsWith)
    item.setCheckState(0, Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
    settle(widget)


def test_probe_maps_follow_the_ticks_and_the_window(viewer, photo):
    widget = dock(viewer, "Probe maps")
    tick(widget, "luv_u")
    tick(widget, "shannon", False)
    widget.controls.window.value = 7
    settle(widget)
    assert [layer.name for layer in viewer.layers] == ["photo", "photo luv_u"]
    found = viewer.layers[1]
    known = ns.describe(PHOTO, window=7, probes="luv_u").values[..., 0]
    np.testing.assert_allclose(found.data[::7, ::7], known, atol=1e-6)
    assert found.data.shape == PHOTO.shape[:2]
    assert np.array_equal(found.extent.world, photo.extent.world)
    assert (found.units, found.colormap.name) == (photo.units, "viridis")


def test_a_registered_probe_shows_in_an_open_widget(viewer, photo, monkeypatch):
    monkeypatch.setattr(registry, "_probes", dict(registry._probes))
    widget = dock(viewer, "Probe maps")
    ns.register_probe("brightest", np.max)
    tick(widget, "brightest")
    assert viewer.layers["photo brightest"].data[0, 0] == pytest.approx(PHOTO[:10, :10].max() / 255)


def test_quotient_set_has_a_row_for_each_class_and_a_click_isolates_one(viewer, photo):
    widget = dock(viewer, "Quotient set")
    classes, known = viewer.layers["photo classes"], ns.quotient_set(ns.describe(PHOTO))
    assert np.array_equal(classes.data, known.labels)
    assert classes.features["pixels"].tolist() == np.bincount(known.labels.ravel()).tolist()
    assert classes.features["area"].tolist() == (6 * classes.features["pixels"]).tolist()
    assert classes.features["red"][5] == pytest.approx(PHOTO[known.labels == 5, 0].mean() / 255)
    assert classes.metadata["nearsets"]["window"] == 10
    click(viewer, photo.data_to_world((35, 75)))
    assert (classes.show_selected_label, classes.selected_label) == (True, known.labels[35, 75])
    widget.show_all.click()
    drag(viewer, photo.data_to_world((35, 75)), photo.data_to_world((45, 95)))
    assert not classes.show_selected_label


def test_in_grid_mode_only_the_image_and_its_result_take_clicks(viewer, photo):
    viewer.add_labels(np.zeros((100, 150), int), scale=photo.scale, translate=photo.translate)
    widget = dock(viewer, "Quotient set")
    viewer.canvas.grid.enabled, viewer.canvas.grid.shape = True, (1, 3)
    viewer.reset_view()
    click(viewer, photo.data_to_world((35, 75)), viewbox=(0, 1))
    assert "outside" in widget.status.text()
    click(viewer, photo.data_to_world((35, 75)), viewbox=(0, 2))
    assert viewer.layers["photo classes"].show_selected_label


def test_tolerance_classes_under_a_click(viewer, photo):
    widget = dock(viewer, "Tolerance classes")
    click(viewer, photo.data_to_world((32, 77)))
    settle(widget)
    description = ns.describe(PHOTO)
    tile = description.tile_at(32, 77)
    known = [at.tolist() for at in ns.tolerance_classes(description, containing=tile)]
    result, cross = viewer.layers[1:]

    def lit():
        settle(widget)
        return np.flatnonzero(result.data[::10, ::10]).tolist()

    assert cross.data.tolist() == [[34.5, 74.5]]
    assert cross.data_to_world(cross.data[0]) == photo.data_to_world((34.5, 74.5))
    assert (lit(), widget.stepper.position.text()) == (known[0], f"1 of {len(known)}")
    widget.stepper.next.click()
    assert (lit(), widget.stepper.position.text()) == (known[1], f"2 of {len(known)}")
    widget.stepper.previous.click()
    assert lit() == known[0]
    widget.stepper.union.native.click()
    for position in (0.25, 0.75):
        widget.epsilon.slider.setValue(position)
        assert lit() == ns.neighbourhood(description, tile, epsilon=widget.epsilon.value).tolist()
    assert result.name == "photo neighbourhood"


@pytest.mark.parametrize(("look", "veil"), [("whitened", 255), ("blackened", 0)])
def test_the_rest_can_be_veiled(viewer, look, veil):
    viewer.add_image(np.repeat([[[200, 40, 40], [40, 40, 200]]], 40, 1).repeat(80, 0).astype("u1"))
    widget = dock(viewer, "Tolerance classes")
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
    assert not any(getattr(layer, "show_selected_label", False) for layer in before)


def test_deleting_the_helper_layers_breaks_nothing(viewer, photo):
    widget = dock(viewer, "Tolerance classes")
    for _ in range(2):
        click(viewer, photo.data_to_world((32, 77)))
        settle(widget)
        assert len(viewer.layers) == 3
        del viewer.layers[1:]
        assert len(settle(widget).viewer.layers) == 1


def test_edits_by_hand_are_never_overwritten(viewer, photo):
    widget = dock(viewer, "Quotient set")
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
        viewer.layers[3].data, ns.quotient_set(ns.describe(PHOTO), levels=5).labels
    )


def test_the_dimming_goes_behind_another_tab(viewer, photo):
    widget = dock(viewer, "Tolerance classes")
    click(viewer, photo.data_to_world((32, 77)))
    _, *results = settle(widget).viewer.layers
    other = dock(viewer, "Quotient set")
    assert [layer.visible for layer in results] == [False, False]
    widget.parent().raise_()
    settle(widget, other)
    assert [layer.visible for layer in results] == [True, True]
