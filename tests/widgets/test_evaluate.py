import numpy as np
import pandas as pd
import pytest
import skimage.data
from gui import dock, drag, settle
from qtpy.QtCore import Qt
from scipy.io import savemat

import napari_nearsets as ns
from napari_nearsets.evaluation.evaluator import Evaluator

IMAGE = np.random.default_rng(0).normal(0.2, 0.02, (90, 120))
TRUTH = np.zeros(IMAGE.shape, np.int32)
TRUTH[10:40, 10:50], TRUTH[50:80, 60:110] = 1, 3_000_000
IMAGE += 0.5 * (TRUTH > 0)


@pytest.fixture
def opened(viewer):
    viewer.add_image(IMAGE, name="image", scale=(2, 2))
    layer = viewer.add_labels(TRUTH.copy(), name="labels", scale=(2, 2))
    return dock(viewer, "Evaluate segmentation"), layer


def segments_of(widget):
    settle(widget).tabs.setCurrentWidget(widget.segments)
    return settle(widget).segments.table


def assert_fresh(widget, labels, image=IMAGE, **options):
    segments_of(widget)
    fresh = ns.evaluate(image, labels, **{"pixel_area": 4} | options)
    scores = fresh.summary()
    if fresh.surfaces:  # The layers have a scale of 2.
        scores["hausdorff95"] *= 2
    assert widget.evaluation.summary() == pytest.approx(scores, abs=1e-5)
    pd.testing.assert_frame_equal(
        widget.segments.table.rows.table.sort_index(), fresh.segments, atol=1e-5
    )
    if fresh.headline:
        shown = float(widget.scores.headline.text().split()[-1])
        assert shown == pytest.approx(getattr(fresh, fresh.headline), abs=0.006)


def test_a_brush_stroke_is_scored_from_its_box_and_judged(viewer, opened, monkeypatch):
    widget, layer = opened
    regions, update = [], Evaluator.update
    monkeypatch.setattr(
        Evaluator, "update", lambda *a, **k: regions.append(a[2]) or update(*a, **k)
    )
    layer.mode, layer.selected_label, layer.brush_size = "paint", 1, 8
    settle(widget)
    widget.references.choose([viewer.add_labels(TRUTH.copy(), scale=(2, 2))])
    widget.controls.kind.value, viewer.layers.selection.active = "regions", layer
    options = {"references": [TRUTH], "kind": "regions"}
    settle(widget)
    drag(viewer, (50, 90), (50, 130), (60, 170))
    assert_fresh(widget, layer.data, **options)
    assert IMAGE[[*filter(None, regions)][-1]].size < IMAGE.size / 5
    assert "Worse" in widget.scores.trend.text()
    layer.undo()
    assert_fresh(widget, TRUTH, **options)
    assert "Better" in widget.scores.trend.text()
    assert len(widget.scores.history) == 3


def test_random_edits_always_equal_a_fresh_evaluation(opened):
    widget, layer = opened
    widget.controls.kind.native.setCurrentText("regions")  # an estimate depends on the first labels
    rng = np.random.default_rng(0)
    moves = [
        lambda at, label: layer.paint(at, label),
        lambda at, label: layer.paint(at, 0),
        lambda at, label: layer.fill(at, label),
        lambda at, label: layer.undo(),
        lambda at, label: layer.redo(),
        lambda at, label: setattr(layer, "data", np.roll(layer.data, label, axis=1)),
    ]
    for _ in range(15):
        for move in rng.choice(moves, rng.integers(1, 4)):
            move(tuple(rng.integers(0, 90, 2)), int(rng.integers(1, 6)))
        assert_fresh(widget, layer.data, kind="regions")


def test_rows_lead_to_their_segments_and_are_exported(viewer, opened, qtbot, tmp_path):
    widget, layer = opened
    widget.controls.kind.native.setCurrentText("regions")
    table = segments_of(widget)
    table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    middle = table.visualRect(table.rows.index(0, 1)).center()
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    settle(widget)
    assert layer.selected_label == 3_000_000
    assert viewer.scene.camera.center[-2:] == pytest.approx((130, 170), abs=2)
    widget.segments.next_button.click()
    assert layer.selected_label == 1
    widget.segments.save(tmp_path / "rows.csv")
    assert pd.read_csv(tmp_path / "rows.csv").area.tolist() == [6000, 4800, 32400]


def test_ten_thousand_segments_fill_the_table(viewer):
    viewer.add_image(skimage.data.camera()[:300, :300])
    viewer.add_labels(np.arange(1, 10_001).reshape(100, 100) * 500, scale=(3, 3), translate=(1, 1))
    table = dock(viewer, "Evaluate segmentation").segments.table.rows.table
    assert (len(table), set(table.area)) == (10_000, {9})
    assert table.nsi.is_monotonic_decreasing


def test_references_and_overlays(viewer, opened, tmp_path):
    widget, layer = opened
    savemat(tmp_path / "t.mat", {"groundTruth": np.array([[{"Segmentation": TRUTH}] * 2], object)})
    edited = np.where(TRUTH == 1, 0, TRUTH)
    edited[82:88, 5:30] = 7
    layer.data = edited
    widget.act(widget.open_reference, tmp_path / "t.mat")
    assert_fresh(widget, edited, references=[TRUTH, TRUTH])
    assert viewer.layers.selection.active is layer
    widget.controls.baseline.value = tmp_path
    assert "NPR" in settle(widget).scores.readouts["regions"]

    def overlay(index):
        widget.controls.overlay.native.setCurrentIndex(index)
        return settle(widget).viewer.layers[-1].data

    assert overlay(1)[TRUTH == 1].all()
    assert overlay(2)[85, 10] == pytest.approx(widget.evaluation.segments.nsi[1])
    np.testing.assert_array_equal(overlay(3), (TRUTH == 1) + 2 * (edited == 7))
    assert len(viewer.layers) == 5
    reference = widget.references.layers[0]
    viewer.layers.remove(widget.references.layers[1])
    widget.controls.baseline.value = ""
    reference.fill((20, 20), 0)
    assert_fresh(widget, edited, references=reference.data)


def test_a_stack_is_scored_by_plane_or_whole(viewer):
    stack, labels = np.stack([IMAGE, IMAGE[::-1]]), np.stack([TRUTH, TRUTH[::-1] * 2])
    viewer.add_image(stack)
    viewer.add_labels(labels)
    viewer.dims.set_point(0, 1)
    widget = dock(viewer, "Evaluate segmentation")
    assert_fresh(widget, labels[1], stack[1], pixel_area=1)
    assert "plane 1 only" in widget.scores.words.text()
    widget.image.all_planes.native.setChecked(True)
    assert_fresh(widget, labels, stack, pixel_area=1)
    widget.segments.table.choose_row(list(widget.segments.table.labels).index(1))
    assert settle(widget).viewer.dims.point[0] == 0
    viewer.dims.ndisplay = 3
    assert "2-D" in settle(widget).status.text()
    assert widget.evaluation is None


def test_a_sweep_is_ranked_browsed_and_kept(viewer):
    viewer.add_image(IMAGE, name="image", scale=(2, 2))
    widget = dock(viewer, "Evaluate segmentation")
    assert widget.status.action.text() == "Add a Labels layer"
    chooser = widget.chooser
    chooser.values.native.setText("99, 15")
    chooser.run_button.click()
    settle(widget)
    assert "15  ★" in chooser.list.currentItem().text()
    chooser.list.setCurrentRow(1)
    assert viewer.layers["image candidate"].data.max() == 1
    chooser.list.setCurrentRow(0)
    chooser.keep_button.click()
    assert_fresh(widget, ns.mean_shift(IMAGE))
    assert len(viewer.layers) == 2


def test_open_layers_are_ranked_and_ranked_again_after_an_edit(viewer, opened, qtbot):
    widget, layer = opened
    viewer.add_labels(TRUTH * (TRUTH == 1), name="half", scale=(2, 2))
    widget.controls.kind.native.setCurrentText("regions")
    chooser = widget.chooser
    chooser.method.native.setCurrentText("The open Labels layers")
    chooser.run_button.click()
    assert "labels  ★" in settle(widget).chooser.list.currentItem().text()
    layer.data = 0 * TRUTH
    qtbot.waitUntil(chooser.keep_button.isEnabled, timeout=60_000)
    assert "half  ★" in chooser.list.currentItem().text()


def test_edits_while_closed_and_deleted_layers(viewer, opened):
    widget, layer = opened
    widget.controls.overlay.native.setCurrentIndex(1)
    settle(widget).hide()
    layer.paint((5, 100), 9)
    widget.show()
    assert_fresh(widget, layer.data)
    viewer.layers.remove(layer)
    assert settle(widget).evaluation is None
    assert [one.name for one in viewer.layers] == ["image"]
