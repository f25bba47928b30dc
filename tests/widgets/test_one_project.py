"""What is on screen, what is saved and what the command gives are one and the same."""

import shutil

import napari
import numpy as np
import pandas as pd
import pytest
import scenes
import tifffile
from gui import LEFT, click, dock, press, settle
from napari.utils.notifications import notification_manager
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

import napari_nearsets as ns
from napari_nearsets._viewer.docks import open_widget
from napari_nearsets.cli import main
from napari_nearsets.folders.work import wait_for_saving

CHANNELS = ["DAPI", "spots", "actin"]
IMAGE, TRUTH = scenes.discs(side=4, pairs=False)


def push(button, widget):
    QTest.mouseClick(button, LEFT)
    return settle(widget)


def centre_of(labels, label):
    return np.mean(np.nonzero(labels == label), axis=1)


@pytest.fixture
def images(tmp_path):
    (folder := tmp_path / "images").mkdir()
    for seed in range(3):
        nuclei = scenes.discs(radius=14, side=2, seed=seed, pairs=False)[0][:152, :152]
        spots = scenes.discs(side=4, seed=seed, pairs=False)[0]
        stack = np.array([nuclei, spots, nuclei[::-1]])
        metadata = {"axes": "CYX", "Channel": {"Name": CHANNELS}}
        tifffile.imwrite(folder / f"{seed}.ome.tif", stack, metadata=metadata)
    return folder


def test_the_table_has_the_objects_on_screen_after_a_rename(viewer, images, tmp_path):
    widget = dock(viewer, "Annotate")
    widget.folder.images.value, widget.folder.output.value = images, tmp_path / "work"
    settle(widget).image.choose([widget.folder.shown.images[1]])
    widget.image.pixel_size.clear()
    QTest.keyClicks(widget.image.pixel_size, "0.5 um\r")
    push(settle(widget).objects.find_objects, widget)
    layer = viewer.layers["0.ome.tif objects"]
    assert layer.data.max() == 16
    objects = push(widget.status.action, widget) and settle(open_widget(viewer, "objects"))
    viewer.reset_view()
    objects.tools.buttons["Delete"].click()
    click(viewer, layer.data_to_world(centre_of(layer.data, 6)))
    on_screen, first = settle(objects).measurements, layer.data.copy()
    assert len(on_screen) == 15

    press(viewer, Qt.Key.Key_PageDown)  # The Objects dock is in front.
    assert [at.metadata["channel_name"] for at in settle(widget).image.layers] == ["spots"]
    for each in (objects, widget):
        viewer.window.remove_dock_widget(settle(each))
    viewer.layers.clear()
    wait_for_saving()
    renamed = shutil.move(tmp_path / "work", tmp_path / "renamed")
    shutil.copytree(renamed, tmp_path / "copy")

    widget = dock(viewer, "Annotate")
    widget.folder.output.value = renamed
    np.testing.assert_array_equal(settle(widget).viewer.layers["0.ome.tif objects"].data, first)
    push(widget.folder.label_all, widget)
    table = pd.read_csv(renamed / "objects.csv")
    assert table.image.value_counts(sort=False).tolist() == [15, 16, 16]
    columns = ["label", "area", "unit", *(f"intensity_mean_{name}" for name in CHANNELS)]
    pd.testing.assert_frame_equal(table[columns][:15], on_screen[columns], check_dtype=False)
    assert (table.area == table.pixels / 4).all()
    push(widget.folder.next, widget)
    np.testing.assert_array_equal(
        viewer.layers["1.ome.tif objects"].data, ns.read_labels(renamed / "1.ome.tif.objects.tif")
    )

    evaluate = settle(open_widget(viewer, "evaluate"))
    press(viewer, Qt.Key.Key_PageDown)
    settle(widget, evaluate)
    assert evaluate.labels.layer.name == "2.ome.tif objects"
    assert [layer.name for layer in evaluate.image.layers] == ["2.ome.tif spots"]

    assert main(["objects", str(images), "-o", str(tmp_path / "copy")]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "copy/objects.csv"), table)
    options = ["--channels", "spots", "--spacing", "0.5", "--unit", "um"]
    assert main(["objects", str(images), "-o", str(tmp_path / "fresh"), *options]) == 0
    fresh = pd.read_csv(tmp_path / "fresh/objects.csv")
    # The other images have learned from the deletion, so their outlines differ a little.
    fresh = fresh.drop(index=5).reset_index(drop=True)
    pd.testing.assert_frame_equal(fresh[columns][:15], table[columns][:15])
    assert fresh.area.tolist() == pytest.approx(table.area.tolist(), rel=0.15)


def test_a_filter_that_cannot_hold_for_a_folder_says_so(viewer, images, tmp_path):
    widget = dock(viewer, "Annotate")
    widget.work_through(sorted(images.iterdir()), tmp_path / "work")
    push(settle(widget).objects.find_objects, widget)
    objects = settle(open_widget(viewer, "objects"))
    objects.controls.ring.value = 3
    ring = settle(objects).measurements.filter(regex="^ring_").columns[0]
    objects.filter.column.setCurrentIndex(objects.filter.column.findData(ring))
    QTest.keyClicks(objects.filter.ends[1], f"{objects.measurements[ring].median():.3f}\r")
    push(settle(objects).remove_button, objects)
    assert f"by {ring} holds for this image alone" in notification_manager.records[-1].message


def test_one_filter_holds_for_a_folder_and_the_last_project_is_offered(viewer, images, tmp_path):
    widget = dock(viewer, "Annotate")
    widget.work_through(sorted(images.iterdir()), tmp_path / "work")
    settle(widget).image.choose([widget.folder.shown.images[1]])
    push(settle(widget).objects.find_objects, widget)
    objects = push(widget.status.action, widget) and settle(open_widget(viewer, "objects"))
    objects.filter.column.setCurrentIndex(objects.filter.column.findData("centroid_y"))
    QTest.keyClicks(objects.filter.ends[1], "76\r")
    push(settle(objects).remove_button, objects)
    open_widget(viewer, "annotate").image.pixel_size.clear()
    QTest.keyClicks(widget.image.pixel_size, "0.5 um\r")  # The filter must keep its meaning.
    push(settle(widget).folder.label_all, widget)
    assert pd.read_csv(tmp_path / "work/images.csv")["count"].tolist() == [8, 8, 8]

    push(widget.folder.next, widget)
    other = napari.Viewer()
    try:
        again = dock(other, "Annotate")
        assert push(again.status.action, again).folder.shown.name == "1.ome.tif"
        assert "centroid_y" in again.folder.filters.text()
    finally:
        other.close()


def test_a_verdict_in_one_dock_holds_in_the_others_and_is_saved(viewer, tmp_path):
    (folder := tmp_path / "images").mkdir()
    for name in "ab":
        tifffile.imwrite(folder / f"{name}.tif", IMAGE)
    widget = dock(viewer, "Annotate")
    widget.work_through(sorted(folder.iterdir()), tmp_path / "work")
    widget.controls.live.value = False
    for button in ("find_objects", "accept_objects"):
        push(getattr(settle(widget).objects, button), widget)
    for button in (widget.folder.next, widget.folder.previous, widget.objects.proof_read):
        push(button, widget)
    evaluate = settle(open_widget(viewer, "evaluate"))
    assert evaluate.evaluation.segments.query("label > 0").confidence.tolist() == [1] * 16
    assert set(settle(open_widget(viewer, "objects")).measurements.status) == {"accepted"}


def test_a_calibrated_stack_is_searched_as_a_volume(viewer):
    volume, truth = scenes.balls()
    viewer.add_image(volume, name="stack", scale=(2.5, 1, 1))
    widget = dock(viewer, "Annotate")
    push(widget.objects.find_objects, widget)
    assert scenes.f1(viewer.layers["stack objects"].data, truth) == 1
    widget.objects.tools.buttons["Stroke on an object"].click()
    assert settle(widget).labels.layer.mode == "paint"
    assert widget.labels.layer.name == "stack labels"


def test_choosing_a_stack_s_axis_leaves_other_images_alone(viewer):
    other = viewer.add_image(np.zeros((4, 30, 30)), axis_labels=tuple("zyx"))
    image = viewer.add_image(np.array([IMAGE] * 3))
    labels = viewer.add_labels(np.array([TRUTH] * 3))
    widget = dock(viewer, "Evaluate segmentation")
    widget.image.choose([image])
    widget.image.stack.value = "t"
    settle(widget)
    assert [layer.axis_labels[0] for layer in (other, image, labels)] == ["z", "t", "t"]


def test_the_user_s_own_features_stay(viewer):
    viewer.add_image(IMAGE)
    layer = viewer.add_labels(TRUTH, features={"index": [1, 2], "area": ["north", "south"]})
    widget = dock(viewer, "Objects")
    widget.schedule()
    assert settle(widget).measurements.area[0] == (TRUTH == 1).sum()
    assert layer.features["area"].dropna().tolist() == ["north", "south"]


@pytest.mark.parametrize("axes", ["ZCYX", "TCYX", "YXS"])
def test_stacks_and_colours_are_counted_as_on_screen(viewer, tmp_path, axes):
    image, truth = scenes.balls() if "Z" in axes else (IMAGE, TRUTH)
    pixels = {
        "ZCYX": lambda: np.stack([image // 9, image], axis=1),
        "TCYX": lambda: np.array([[image.T, image], [image, image.T]]),
        "YXS": lambda: (np.dstack([image.T, image, 0 * image]) // 6).astype(np.uint8),
    }[axes]()
    (folder := tmp_path / "images").mkdir()
    tifffile.imwrite(folder / "a.TIF", pixels, imagej=True, metadata={"axes": axes, "spacing": 2.5})
    widget = dock(viewer, "Annotate")
    widget.work_through([folder / "a.TIF"], tmp_path / "work")
    shown = settle(widget).folder.shown
    widget.image.choose(shown.images[-1:])
    widget.image.colour.value = "green" if axes == "YXS" else ""
    strokes = np.zeros_like(shown.layers["strokes"].data)
    painted = strokes[0] if "T" in axes else strokes
    painted[truth == 5], painted[..., :2, :] = 2, 1
    shown.layers["strokes"].data = strokes
    push(settle(widget).objects.find_objects, widget)
    push(widget.status.action, widget)
    on_screen = settle(open_widget(viewer, "objects")).measurements
    assert len(on_screen) == truth.max() * (1 + ("T" in axes))
    assert main(["objects", str(folder), "-o", str(tmp_path / "work")]) == 0
    table = pd.read_csv(tmp_path / "work/objects.csv")
    pd.testing.assert_frame_equal(table[on_screen.columns], on_screen, check_dtype=False)


def test_a_replaced_image_and_removed_strokes_each_get_an_offer(viewer, tmp_path):
    (folder := tmp_path / "images").mkdir()
    for name in "ab":
        tifffile.imwrite(folder / f"{name}.tif", IMAGE)
    widget = dock(viewer, "Annotate")
    widget.kind.value = 1
    widget.work_through(sorted(folder.iterdir()), tmp_path / "work")
    strokes = settle(widget).labels.layer
    strokes.paint((5, 5), 1)
    viewer.layers.remove(strokes)
    assert push(settle(widget).status.action, widget).labels.layer is strokes
    push(widget.folder.next, widget)
    tifffile.imwrite(folder / "a.tif", IMAGE + 1)
    push(widget.folder.previous, widget).schedule()
    assert settle(widget).status.action.text() == "The annotations still fit"
    assert push(widget.status.action, widget).labels.layer.data[5, 5] == 1


def test_a_project_that_was_moved_under_unsaved_work_opens_in_its_new_place(
    viewer, images, tmp_path
):
    widget = dock(viewer, "Annotate")
    widget.work_through(sorted(images.iterdir()), tmp_path / "work")
    strokes = settle(widget).labels.layer
    strokes.paint((5, 5), 1)
    widget.folder.shown.save().result()
    moved = (tmp_path / "work").rename(tmp_path / "moved")
    strokes.paint((50, 5), 2)
    widget.folder.output.value = moved
    assert settle(widget).folder.place.workspace.output == moved
    assert ns.read_labels(tmp_path / "work/annotations/0.ome.tif.strokes.tif")[50, 5] == 2
