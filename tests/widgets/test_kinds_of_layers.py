"""What all widgets get from the one path between layers and pixels."""

from typing import get_args

import dask.array
import numpy as np
import pytest
import skimage.data
from gui import areas, click, dock, settle
from npe2 import PluginManifest
from PIL import Image
from qtpy.QtGui import QOpenGLContext
from qtpy.QtWidgets import QAbstractSpinBox, QCheckBox, QComboBox, QPushButton, QWidget

import napari_nearsets as ns
from napari_nearsets._viewer import opening
from napari_nearsets._viewer.docks import open_widget
from napari_nearsets.cli.gui import Widget
from napari_nearsets.core import cache

CONTRIBUTIONS = PluginManifest.from_distribution("napari-nearsets").contributions
GREY = skimage.data.coins()[:120, :150]
STACK = np.stack([np.roll(GREY, 9 * k, 1) // (1 + k % 3) for k in range(12)]).astype(np.int16)


def classes_of(image, value_range=None, **options):
    picture = ns.as_picture(image, value_range=value_range, **options).stretched()
    return ns.quotient_set(ns.describe(picture)).labels


def quotient(viewer):
    widget = dock(viewer, "Quotient set")
    widget.controls.window.value = widget.controls.levels.value = 10
    return settle(widget)


def callbacks(viewer):
    groups = [viewer.layers.events, viewer.dims.events, *(at.events for at in viewer.layers)]
    hooks = sum(len(at.callbacks) for group in groups for at in group.emitters.values())
    return hooks + len(viewer.mouse_drag_callbacks) + len(viewer.keymap)


@pytest.mark.parametrize("name", [widget.display_name for widget in CONTRIBUTIONS.widgets])
def test_every_widget_behaves_alike(viewer, name):
    widget = dock(viewer, name)
    assert widget.status.text()
    assert not viewer.layers
    viewer.open_sample("napari-nearsets", "five_discs")
    settle(widget).more.toggle.click()
    assert settle(widget).page.minimumSizeHint().width() <= 380
    for control in widget.findChildren(QWidget):
        is_control = isinstance(control, QPushButton | QCheckBox | QComboBox | QAbstractSpinBox)
        if is_control and control.isVisible():
            tips = {control.toolTip(), control.parent().toolTip()}
            assert tips - {"", "<qt></qt>"}, control
    counts = []
    for _ in range(3):
        viewer.window.remove_dock_widget(widget)
        counts.append(callbacks(viewer))
        widget = dock(viewer, name)
    assert len(set(counts)) == 1


@pytest.mark.parametrize("key", [sample.key for sample in CONTRIBUTIONS.sample_data])
def test_samples_open(viewer, key):
    assert viewer.open_sample("napari-nearsets", key)[0].ndim == 2 + (key == "volume")


def test_a_stack_by_plane_by_swapped_axes_and_whole(viewer):
    image = viewer.add_image(STACK, scale=(5, 1, 2), translate=(10, 0, 7))
    widget, limits = quotient(viewer), ns.as_picture(STACK).stretched().ranges[0]
    result = viewer.layers[1]
    viewer.dims.set_current_step(0, 4)
    settle(widget)
    assert np.array_equal(result.data[4], classes_of(STACK[4], value_range=limits))
    assert np.flatnonzero(result.data.any(axis=(1, 2))).tolist() == [4]
    viewer.dims.order = (1, 0, 2)
    viewer.dims.set_current_step(1, 30)
    settle(widget)
    assert np.array_equal(result.data[:, 30], classes_of(STACK[:, 30], value_range=limits))
    viewer.dims.order = (0, 1, 2)
    viewer.dims.set_current_step(0, 7)
    viewer.reset_view()
    widget.image.all_planes.native.click()
    assert np.array_equal(settle(widget).viewer.layers[1].data, classes_of(STACK))
    click(viewer, image.data_to_world((7, 55, 95)))
    assert np.array_equal(
        settle(widget).viewer.layers[2].data, result.data == result.data[7, 55, 95]
    )
    viewer.dims.ndisplay = 3
    assert "needs the 2-D view" in settle(widget).status.text()


def test_selected_channels_are_described_together_without_colour_probes(viewer):
    viewer.layers.selection = viewer.add_image(STACK[:3], channel_axis=0, name=list("abc"))
    widget = quotient(viewer)
    result = viewer.layers[-1]
    assert result.metadata["nearsets"]["image"] == ["a", "b", "c"]
    assert np.array_equal(result.data, classes_of(STACK[:3], channel_axis=0))
    assert widget.controls.probes.sets.findText("colour") == -1


def test_the_range_is_shown_and_can_come_from_the_contrast_limits(viewer):
    viewer.add_image(GREY, contrast_limits=(50, 150))
    widget = quotient(viewer)
    assert widget.image.range.text() == "{:.5g} to {:.5g}".format(
        *ns.as_picture(GREY).stretched().ranges[0]
    )
    widget.image.range_button.click()
    assert settle(widget).image.range.text() == "50 to 150"
    assert np.array_equal(viewer.layers[1].data, classes_of(GREY, value_range=(50, 150)))


def test_results_follow_changed_data_and_an_affine(viewer):
    image = viewer.add_image(GREY.copy())
    widget = quotient(viewer)
    image.data = GREY[::-1].copy()
    assert np.array_equal(settle(widget).viewer.layers[1].data, classes_of(image.data))
    image.data[:40] = 0
    image.refresh()
    assert np.array_equal(settle(widget).viewer.layers[1].data, classes_of(image.data))
    image.affine, image.rotate = [[1, 0.3, 5], [0, 2, 9], [0, 0, 1]], 30
    settle(widget)
    assert viewer.layers[1].data_to_world((7, 9)) == pytest.approx(image.data_to_world((7, 9)))


def test_descriptions_are_shared_between_widgets_and_go_with_the_data(viewer):
    def kept():
        return [at for at, _ in cache._entries.values() if isinstance(at, ns.Description)]

    cache._entries.clear()
    image = viewer.add_image(GREY)
    widgets = dock(viewer, "Quotient set"), dock(viewer, "Tolerance classes")
    assert len(kept()) == 1
    image.data = GREY.T
    assert not kept()
    settle(*widgets)


def test_a_pyramid_says_its_level_and_the_result_lies_over_it(viewer):
    image = viewer.add_image([GREY, GREY[::2, ::2]], scale=(3, 3), rotate=20)
    widget = quotient(viewer)
    with pytest.raises(ValueError, match="pass the level"):
        ns.describe(image.data)
    widget.image.level.native.setCurrentText("1: 60 × 75")
    result = settle(widget).viewer.layers[1]
    assert np.array_equal(result.data, classes_of(GREY[::2, ::2]))
    assert result.data_to_world((59, 74)) == pytest.approx(image.data_to_world((118.5, 148.5)))


def test_a_huge_image_gets_a_result_at_tile_resolution(viewer, monkeypatch):
    monkeypatch.setattr("napari_nearsets._viewer.images.LARGEST_PLANE", 1000)
    viewer.add_image(dask.array.from_array(GREY, chunks=50))
    widget = quotient(viewer)
    result = viewer.layers[1]
    assert np.array_equal(result.data, classes_of(GREY)[::10, ::10])
    click(viewer, (58, 91))
    assert settle(widget).viewer.layers[2].get_value((58, 91), world=True) == 1


@pytest.mark.parametrize(("mode", "name"), [("CMYK", "a.jpg"), ("LA", "a.png")])
def test_a_file_that_napari_misreads_is_named_and_can_be_reopened(
    viewer, tmp_path, mode, name, monkeypatch
):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name)
    viewer.open(tmp_path / name, plugin="napari")
    widget = quotient(viewer)
    assert "Open image in true colour" in widget.status.text()
    monkeypatch.setattr(opening.QFileDialog, "getOpenFileNames", lambda *_: ([tmp_path / name], ""))
    menu = next(at for at in viewer.window.file_menu.actions() if "IO Utilities" in at.text())
    next(at for at in menu.menu().actions() if "true colour" in at.text()).trigger()
    del viewer.layers[0]
    assert np.array_equal(settle(widget).viewer.layers[1].data, classes_of(tmp_path / name))


def test_layers_in_other_units_are_matched_as_napari_draws_them(viewer):
    truth = (STACK > 60).astype(np.uint8)
    image = viewer.add_image(STACK, scale=(2, 0.5, 0.5), translate=(4, 0, 3), units=["um"] * 3)
    viewer.add_labels(truth, scale=(2000, 500, 500), translate=(4000, 0, 3000), units=["nm"] * 3)
    viewer.dims.set_current_step(0, 6)
    found = dock(viewer, "Evaluate segmentation").evaluation
    fresh = ns.evaluate(ns.as_picture(STACK)[6], truth[6], pixel_area=0.25)
    assert found.segments.equals(fresh.segments)
    widget = quotient(viewer)
    viewer.reset_view()
    click(viewer, 1000 * np.array(image.data_to_world((6, 55, 95))))
    assert settle(widget).viewer.layers[-2].data[6, 55, 95] == 1


def test_a_huge_lazy_file_opens_as_a_pyramid(viewer, monkeypatch):
    monkeypatch.setattr(opening, "LARGEST_PLANE", 2000)
    (layer,) = opening.add_picture(viewer, ns.as_picture(dask.array.from_array(GREY)), "huge")
    assert layer.level_shapes.tolist() == [[120, 150], [60, 75], [30, 38]]


def test_a_layer_is_removed_in_the_canvas_s_own_opengl_context(viewer, monkeypatch):
    """In another one napari can crash at its next drawing."""
    viewer.add_image(GREY)
    quotient(viewer)
    canvas, seen = viewer.window._qt_viewer.canvas.native, []
    context = viewer.window._qt_viewer.canvas._scene_canvas.context
    finish = context.finish  # which is where the layer's textures are freed

    def watched():
        seen.append(QOpenGLContext.currentContext() is canvas.context())
        finish()

    monkeypatch.setattr(context, "finish", watched)
    canvas.doneCurrent()
    viewer.layers.pop()
    assert seen == [True]


def test_the_command_docks_what_the_menu_would(viewer):
    widgets = [open_widget(viewer, name) for name in get_args(Widget)]
    titles = [f"{at.display_name} (Near sets)" for at in CONTRIBUTIONS.widgets]
    assert list(viewer.window.dock_widgets) == titles[:5] + titles[-1:]
    widgets = list(dict.fromkeys(widgets))  # The last four are tabs of one.
    assert open_widget(viewer, "annotate") is settle(*widgets)
    assert [widget.in_front for widget in widgets] == [True] + [False] * len(widgets[1:])


def test_the_range_shown_is_the_one_that_the_job_used(viewer):
    viewer.add_image(GREY // 4)
    viewer.add_labels((GREY > 140).astype(np.uint8))
    low, high = ns.as_picture(GREY // 4).stretched().ranges[0]
    assert high < 70
    for widget in (areas(viewer), dock(viewer, "Evaluate segmentation")):
        assert widget.image.range.text() == f"{low:.5g} to {high:.5g}"


def test_a_pyramid_of_labels_is_read_at_the_image_s_level(viewer):
    truth = (GREY > 140).astype(np.uint8)
    viewer.add_image([GREY, GREY[::2, ::2]])
    viewer.add_labels([truth, 2 * truth[::2, ::2], 3 * truth[::4, ::4]])
    widget = dock(viewer, "Evaluate segmentation")
    assert widget.evaluation.segments["label"].tolist() == [0, 1]
    widget.image.level.native.setCurrentIndex(1)
    fresh = ns.evaluate(GREY[::2, ::2], 2 * truth[::2, ::2], pixel_area=4)
    assert settle(widget).evaluation.segments.equals(fresh.segments)
