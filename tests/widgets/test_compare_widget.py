import json

import numpy as np
import pandas as pd
import pytest
import skimage.data
from gui import click, dock, press, settle
from PIL import ExifTags, Image
from qtpy.QtCore import QPointF, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QPushButton

import napari_nearsets as ns

CUP, CAT = skimage.data.coffee()[::4, ::4], skimage.data.chelsea()[::3, ::3]
PLACE = {"scale": (2, 2), "translate": (40, -25)}


def value_at(layer, world):
    return layer.data[tuple(np.round(layer.world_to_data(world)).astype(int))]


def kinds(viewer):
    widget = dock(viewer, "Compare images")
    widget.controls.show.value = "kinds"
    return settle(widget)


def test_a_pasted_patch_lights_up_and_a_click_shows_a_class_in_both(viewer):
    forged = CUP.copy()
    forged[60:90, 15:45] = (20, 90, 230)
    first = viewer.add_image(CUP, name="cup", **PLACE)
    second = viewer.add_image(forged, name="forged", **PLACE)
    widget = kinds(viewer)
    known = ns.compare(CUP, forged).texts()
    assert {name: widget.answers.figures[name] for name in known} == known
    patch, coffee = second.data_to_world((75, 30)), second.data_to_world((36, 72))
    heat = viewer.layers["forged heat map"]
    assert value_at(heat, patch) < 0.1 < 0.8 < value_at(heat, coffee)
    assert value_at(viewer.layers["cup heat map"], patch) > 0.7

    def click_on(layer, world):
        cell = viewer.canvas.grid.position(viewer.layers.index(layer), viewer.layers)
        click(viewer, world, viewbox=cell)
        settle(widget)
        return [viewer.layers[f"{name} shared class"] for name in ("cup", "forged")]

    assert [value_at(layer, coffee) for layer in click_on(first, coffee)] == [1, 1]
    assert [layer.data.any() for layer in click_on(second, patch)] == [False, True]
    cells = {
        at.name: viewer.canvas.grid.position(k, viewer.layers)
        for k, at in enumerate(viewer.layers)
        if at.visible
    }
    assert cells["cup"] == cells["cup shared class"] != cells["forged"]
    assert cells["forged"] == cells["forged shared class"] == cells["forged compared spot"]
    assert not heat.visible
    viewer.window.remove_dock_widget(widget)
    assert (viewer.canvas.grid.enabled, viewer.canvas.grid.stride) == (False, 1)


def test_estimates_are_marked_until_made_exact_and_can_be_copied(viewer, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_nearsets.comparison.images.QUICK_BUDGET", 100_000)
    viewer.add_image(CUP, name="<b>cup")
    viewer.add_image(CAT, name="cat")
    widget = dock(viewer, "Compare images")
    widget.controls.window.value = 10
    assert settle(widget).answers.figures["tnm"].startswith("≈")
    widget.answers.copy()
    assert "tnm" in json.loads(QApplication.clipboard().text())["estimates"]
    widget.answers.exact.click()
    known = ns.compare(CUP, CAT, window=10, exact=True)
    assert settle(widget).answers.figures["tnm"] == f"{known.tnm:.3f}"
    widget.answers.save(tmp_path / "a.json")
    saved = json.loads((tmp_path / "a.json").read_text())
    assert (saved["exact"], saved["settings"]["window"]) == (True, 10)
    assert saved["inputs"][0]["image"] == ["<b>cup"]
    widget.answers.details.toggle.click()
    epsilons, scores = settle(widget).answers.details.plot.lines["nNM"].getData()
    assert scores[5] == ns.compare(CUP, CAT, window=10, epsilon=epsilons[5], measures="nnm").score


def test_a_long_job_shows_progress_and_cancels(viewer, qtbot):
    viewer.add_image(skimage.data.grass())
    viewer.add_image(skimage.data.gravel())
    widget = dock(viewer, "Compare images")
    widget.controls.probes.value = "all"
    widget.controls.window.value = 4
    widget.epsilon.value = 0.3
    settle(widget).answers.exact.click()
    qtbot.waitUntil(widget.status.cancel.isVisible, timeout=20_000)
    widget.status.cancel.click()
    assert (widget.busy, widget.status.text()) == (False, "Cancelled.")
    assert widget.answers.figures["tnm"].startswith("≈")


def test_two_regions_of_one_image(viewer):
    image = viewer.add_image(CUP, name="cup", **PLACE)
    labels = np.zeros(CUP.shape[:2], np.uint8)
    labels[26:46, 56:90], labels[60:90, 5:45] = 1, 2
    layer = viewer.add_labels(labels, **PLACE)
    widget = dock(viewer, "Compare images")
    assert "second image" in widget.status.text()
    for label, side in enumerate(("first", "second"), 1):
        getattr(widget.controls, f"of_{side}").choose(layer)
        getattr(widget.controls, f"{side}_label").value = label
    known = ns.compare(CUP, CUP, regions=(labels == 1, labels == 2), measures="nnm")
    assert settle(widget).state.record["score"] == known.score
    click(viewer, image.data_to_world((36, 72)))
    settle(widget)
    assert value_at(viewer.layers["cup shared class 1"], image.data_to_world((36, 72))) == 1
    corners = [image.data_to_world(at) for at in [(60, 5), (89, 44)]]
    assert viewer.layers["cup heat map 2"].extent.world == pytest.approx(np.array(corners), abs=0.5)


def test_a_photograph_matches_its_twin_that_only_a_tag_turns_upright(viewer, tmp_path):
    twin = Image.fromarray(np.rot90(CUP))
    twin.getexif()[ExifTags.Base.Orientation] = 6
    twin.save(tmp_path / "twin.png", exif=twin.getexif())
    viewer.add_image(CUP, name="cup")
    (layer,) = viewer.open(tmp_path / "twin.png", plugin="napari")
    assert layer.data.shape[:2] == (150, 100)
    assert kinds(viewer).state.record["score"] == 1
    assert viewer.layers["twin heat map"].data.shape == (150, 100)
    Image.fromarray(CUP).save(tmp_path / "twin.png")
    (replaced,) = viewer.open(tmp_path / "twin.png", plugin="napari")
    widget = dock(viewer, "Compare images")
    for each in (replaced, layer):  # the first layer still holds the pixels of the old file
        widget.second.picker.choose(each)
        assert widget.second.value.picture().shape == (100, 150)


def test_two_selected_grey_images_are_two_images_and_not_channels(viewer):
    pair = skimage.data.coins()[:90, :120], skimage.data.moon()[:90, :120]
    viewer.layers.selection = [viewer.add_image(image) for image in pair]
    widget = dock(viewer, "Compare images")
    assert widget.state.record["score"] == pytest.approx(ns.compare(*pair).score)


def test_two_images_of_several_channels_are_compared_channel_by_channel(viewer):
    first = np.stack([skimage.data.coins()[:90, :120], skimage.data.moon()[:90, :120]])
    second = np.stack([skimage.data.coins()[60:150, :120], skimage.data.camera()[:90, :120]])
    for name, image in (("a", first), ("b", second)):
        viewer.add_image(image, channel_axis=0, name=[f"{name}0", f"{name}1"])
    record = kinds(viewer).state.record
    assert [side["image"] for side in record["inputs"]] == [["a0", "a1"], ["b0", "b1"]]
    assert record["score"] == pytest.approx(ns.compare(first, second, channel_axis=0).score)
    assert [layer.name for layer in viewer.layers][:3] == ["a0", "a1", "a0 heat map"]


def test_all_planes_of_two_stacks(viewer):
    first = np.stack([skimage.data.coins()[k : k + 90, :120] for k in (0, 60, 120)])
    second = np.stack([*first[:2], skimage.data.text()[:90, :120] // 8])
    viewer.add_image(first, name="first")
    viewer.add_image(second, name="second")
    widget = kinds(viewer)
    assert widget.state.record["score"] == 1
    widget.first.all_planes.native.click()
    assert settle(widget).state.record["score"] == pytest.approx(ns.compare(first, second).score)
    assert viewer.layers["second heat map"].data.mean(axis=(1, 2)).argmin() == 2
    click(viewer, (40, 50), viewbox=(0, 0))
    assert settle(widget).viewer.layers["second shared class"].data.shape[0] == 3


def test_a_heat_map_that_the_user_hid_stays_hidden_until_the_widget_reopens(viewer):
    viewer.add_image(CUP, name="cup")
    viewer.add_image(CAT, name="cat")
    widget = dock(viewer, "Compare images")
    viewer.layers["cup heat map"].visible = False
    widget.epsilon.value = 0.3
    assert not settle(widget).viewer.layers["cup heat map"].visible
    viewer.window.remove_dock_widget(widget)
    assert not viewer.layers["cat heat map"].visible
    dock(viewer, "Compare images")
    assert all(layer.visible for layer in viewer.layers)


def test_two_images_of_one_scene_show_what_changed_and_leave_the_layers_as_they_were(
    viewer, tmp_path, monkeypatch
):
    before = skimage.data.camera()[::3, ::3]
    after = before[4:, 6:] // 2
    after[20:30, 120:130], after[110:120, 15:23] = 0, 100
    viewer.add_points(name="notes")
    for name, image in (("before", before), ("after", after)):
        viewer.add_image(image, name=name, units="µm", **PLACE)
    own = list(viewer.layers)
    widget = dock(viewer, "Compare images")
    changes = widget.changes
    assert "one scene" in widget.verdict.text()
    assert changes.headline.text() == "2 regions and the second has 0.5 times the first's gain"
    assert viewer.canvas.grid.enabled
    spot, regions = own[1].data_to_world((29, 131)), viewer.layers["before changes"]
    row = regions.features.set_index("index").loc[value_at(regions, spot)]
    assert (row["change"], row["area"]) == ("darker", pytest.approx(400, rel=0.7))
    for _ in range(value_at(regions, spot)):
        changes.next.click()
    assert settle(widget).viewer.scene.camera.center[-2:] == pytest.approx(spot, abs=4)
    assert value_at(viewer.layers["before change outline"], spot) == 1

    top, seen = viewer.layers["before second, aligned"], []
    for _ in range(3):
        press(viewer, Qt.Key.Key_B)
        settle(widget)
        seen.append(top.visible)
    assert (seen, viewer.canvas.grid.enabled) == ([True, False, True], False)
    changes.look.value = "wipe"
    for share, is_dark in ((50, True), (95, False)):
        changes.wipe.value = share
        settle(widget)
        assert (value_at(top, spot).max() < 50) == is_dark
    changes.look.value = "overlay"
    settle(widget)
    red, green, blue = value_at(top, spot)
    assert green < 50 < red == blue

    path = tmp_path / "figure.png"
    monkeypatch.setattr("napari_nearsets._widgets.base.ask_where_to_save", lambda *_: path)
    save_buttons = {button.text(): button for button in widget.findChildren(QPushButton)}
    save_buttons["Save figure…"].click()
    settle(widget)
    assert "2 regions" in Image.open(path).text["Description"]
    path = tmp_path / "regions.csv"
    save_buttons["Save CSV…"].click()
    settle(widget)
    assert pd.read_csv(path)["label"].tolist() == [1, 2]
    changes.threshold.value = 50
    assert settle(widget).state.changes.threshold == 50
    changes.look.value = "sides"
    viewer.window.remove_dock_widget(settle(widget))
    assert list(viewer.layers)[:3] == own
    assert all(layer.visible for layer in own)
    assert (top.visible, viewer.canvas.grid.enabled) == (False, False)


def test_the_planes_of_one_stack(viewer):
    stack = np.stack([skimage.data.coins()[::3, ::3]] * 6)
    stack[3:, 30:70, 40:90] = 255
    viewer.add_image(stack, name="film", scale=(3, 1, 1))
    viewer.dims.set_current_step(0, 1)
    widget = dock(viewer, "Compare images")
    assert widget.changes.headline.text() == "No change"
    widget.stack.toggle.click()
    plot = settle(widget).stack.plot
    planes, scores = plot.lines["score"].getData()
    assert planes[scores.argmin()] == 3
    QTest.qWait(50)
    dip = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(3, scores.mean())))
    QTest.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=dip)
    assert settle(widget).viewer.dims.current_step[0] == 3
    assert viewer.layers["film changes"].data[3, 50, 65] == 1
    widget.controls.first_plane.native.setValue(5)
    assert settle(widget).changes.headline.text() == "No change"
    assert (plot.lines["score"].getData()[1] == 1).tolist() == [False] * 3 + [True] * 3


def test_folders_of_pairs_open_one_by_one_and_an_area_is_left_out(viewer, tmp_path):
    changed = CUP.copy()
    changed[10:30, 10:30] = changed[60:80, 110:130] = (0, 0, 255)
    for folder, image in (("a", CUP), ("b", changed)):
        (tmp_path / folder).mkdir()
        for name, pixels in (("changed", image), ("agreeing", CUP)):
            Image.fromarray(pixels).save(tmp_path / folder / f"{name}.png")
    widget = dock(viewer, "Compare images")
    widget.pairs.first.value, widget.pairs.second.value = tmp_path / "a", tmp_path / "b"
    widget.pairs.run.click()
    assert settle(widget).pairs.summary.text() == "1 of 2 pairs differ."
    widget.pairs.table.choose_row(0)
    assert settle(widget).changes.headline.text() == "2 regions"
    assert set(np.unique(viewer.layers["before: changed.png outlines on the second"].data)) == {
        0,
        1,
        2,
    }
    widget._paint_out()
    widget.left_out.layer.brush_size = 60
    widget.left_out.layer.paint((20, 20), 1)
    assert settle(widget).changes.headline.text() == "1 region"
    widget.controls.by_probes.value = True
    assert settle(widget).state.changes.epsilon == pytest.approx(
        widget.epsilon.number.value(), abs=1e-3
    )
    assert widget.state.changes.labels[70, 120]


def test_behind_another_tab_it_adds_no_layers_and_catches_up_afterwards(viewer):
    widget = dock(viewer, "Compare images")
    widget.parent().visibilityChanged.emit(False)
    for name in "ab":
        viewer.add_image(np.eye(64), name=name)
    assert len(settle(widget).viewer.layers) == 2
    widget.parent().visibilityChanged.emit(True)
    assert settle(widget).changes.headline.text() == "No change"
