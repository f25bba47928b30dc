import numpy as np
import pandas as pd
import pytest
import tifffile
from gui import dock, press, settle
from qtpy.QtCore import Qt
from skimage import draw

from napari_nearsets._viewer.docks import open_widget

TRUTH = np.zeros((120, 120), np.int32)
for k in range(25):
    TRUTH[draw.disk((12 + 24 * (k // 5), 12 + 24 * (k % 5)), 7)] = k + 1
IMAGE = (np.random.default_rng(0).normal(40, 4, TRUTH.shape) + 120 * (TRUTH > 0)).astype(np.uint8)
POOR = np.where(TRUTH == 7, 0, TRUTH)
POOR[draw.disk((72, 96), 5)] = 30
NEXT, CORRECT, RIGHT = Qt.Key.Key_G, Qt.Key.Key_Y, Qt.Key.Key_K


def kinds(widget):
    return settle(widget).proofreader.table.rows.table["kind"].tolist()


def test_problems_are_corrected_and_confirmed_by_key(viewer):
    viewer.add_image(IMAGE, scale=(2, 2))
    layer = viewer.add_labels(POOR.copy(), name="poor", scale=(2, 2))
    dock(viewer, "Objects").proof_read_button.click()
    widget = open_widget(viewer, "evaluate")
    assert kinds(widget) == ["missed", "not an object"]
    assert widget.controls.kind.native.currentText() == "automatic: objects"
    assert widget.scores.headline.text().startswith("Estimated F1 ≈")
    assert "24 right, 1 doubtful and 1 missed" in widget.scores.words.text()
    assert viewer.scene.camera.center[-2:] == pytest.approx((72, 72), abs=2)
    assert min(viewer.canvas.size) / viewer.scene.camera.zoom < 140
    assert viewer.layers["poor correction outline"].get_value((72, 72), world=True) > 1
    assert not len(widget.segments.table.labels)  # it is not in view

    press(viewer, CORRECT)
    assert kinds(widget) == ["not an object"]
    assert np.sum((layer.data == 31) != (TRUTH == 7)) < np.sum(TRUTH == 7) / 3
    assert layer.selected_label == 30
    press(viewer, RIGHT)
    assert kinds(widget) == []
    layer.undo()
    np.testing.assert_array_equal(layer.data, POOR)

    viewer.window.remove_dock_widget(settle(widget))
    widget = dock(viewer, "Evaluate segmentation")
    assert kinds(widget) == ["missed"]
    widget.proofreader.back_button.click()
    widget.controls.overlay.native.setCurrentText("estimated confidence")
    assert kinds(widget) == ["missed", "not an object"]
    shown = viewer.layers["poor confidence"].data
    assert shown[0, 0] < 0 <= shown[72, 96] < 0.5 < shown[12, 12]


def test_a_mask_is_compared_with_a_reference_object_by_object(viewer):
    viewer.add_image(IMAGE)
    truth = viewer.add_labels((TRUTH > 0).astype(np.uint8))
    layer = viewer.add_labels((POOR > 0).astype(np.uint8), name="mask")
    widget = dock(viewer, "Evaluate segmentation")
    widget.references.choose([truth])
    widget.controls.overlay.native.setCurrentIndex(3)
    widget.tabs.setCurrentWidget(widget.details)
    shown = settle(widget).viewer.layers["mask missed and spurious"].data
    np.testing.assert_array_equal(shown, (TRUTH == 7) + 2 * (POOR == 30))
    assert "probabilistic Rand index" in widget.scores.readouts["regions"]
    assert widget.agreement.plot.lines["F1"].yData == pytest.approx(24 / 25)
    assert widget.agreement.confusion.rows.table["0"].iloc[1] == np.sum(TRUTH == 7)
    press(viewer, NEXT)
    for _ in range(2):
        assert not settle(widget).proofreader.right_button.isEnabled()
        press(viewer, CORRECT)
    assert kinds(widget) == []
    np.testing.assert_array_equal(layer.data, truth.data)


def test_a_correction_in_one_plane_takes_no_label_of_another(viewer):
    viewer.add_image(np.stack([IMAGE] * 2))
    layer = viewer.add_labels(np.stack([POOR, (TRUTH + 30) * (TRUTH > 0)]))
    viewer.dims.set_point(0, 0)
    widget = dock(viewer, "Evaluate segmentation")
    for key in (NEXT, CORRECT):
        press(viewer, key)
        settle(widget)
    assert layer.data[0, 36, 36] == 56


def test_a_folder_s_rows_open_their_images_and_edits_are_kept(
    viewer, tmp_path, tmp_path_factory, qtbot
):
    for name, labels in (("a", TRUTH), ("b", POOR)):
        tifffile.imwrite(tmp_path / f"{name}.tif", IMAGE)
        tifffile.imwrite(tmp_path / f"{name}_cp_masks.tif", labels)
    widget = dock(viewer, "Evaluate segmentation")
    folder = widget.folder
    folder.images.value = tmp_path
    folder.run_button.click()
    table = settle(widget).folder.table
    assert table.rows.table["name"].tolist() == ["b_cp_masks.tif", "a_cp_masks.tif"]
    assert "Estimated F1 ≈" in folder.summary.text()
    assert (widget.labels.layer.name, widget.status.text()) == ("b labels", "")
    before = table.rows.table["score"].min()

    def opened(row):
        table.choose_row(row)
        return settle(widget).labels.layer

    np.testing.assert_array_equal(opened(1).data, TRUTH)
    poor = opened(0)
    assert [layer.name for layer in viewer.layers] == ["b", "b labels"]
    assert widget.evaluation.expected_f1 == pytest.approx(table.rows.table["score"].iloc[0])
    poor.fill((72, 96), 0)
    assert opened(1) is not poor
    assert opened(0) is poor
    assert kinds(widget) == ["missed"]

    folder.output.value = tmp_path / "corrected"
    assert "apart from" in settle(widget).status.text()
    folder.output.value = corrected = tmp_path_factory.mktemp("corrected")
    for key in (NEXT, CORRECT, Qt.Key.Key_PageDown):
        press(settle(widget).viewer, key)
    assert [layer.name for layer in settle(widget).viewer.layers] == ["a", "a labels"]
    qtbot.waitUntil((corrected / "review.csv").exists, timeout=20_000)
    np.testing.assert_array_equal(tifffile.imread(corrected / "a_cp_masks.tif"), TRUTH)
    for reviewed in ([True, False], [True, True]):
        press(settle(widget).viewer, Qt.Key.Key_R)
        settle(widget)
        review = pd.read_csv(corrected / "review.csv")
        assert (review.reviewed.tolist(), review.corrected.tolist()) == (reviewed, [False, True])
        assert widget.labels.layer.name == "b labels"
    assert review.expected_f1.min() > before + 0.02
    assert table.rows.table["score"].tolist() == pytest.approx(review.expected_f1[::-1].tolist())
    assert "Reviewed: 2 of 2" in folder.summary.text()
    assert opened(0).data[[36, 72], [36, 96]].astype(bool).tolist() == [True, False]
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "b_cp_masks.tif"), POOR)
    folder.run_button.click()
    assert settle(widget).folder.table.rows.table["score"].min() == review.expected_f1.min()


def test_two_segmenters_are_scored_together_and_their_disagreement_is_shown(viewer, tmp_path):
    for folder, array in (("images", IMAGE), ("truth", TRUTH), ("good", TRUTH), ("poor", POOR)):
        (tmp_path / folder).mkdir()
        for name in "ab":
            tifffile.imwrite(tmp_path / folder / f"{name}.tif", array)
    widget = dock(viewer, "Evaluate segmentation")
    folder = widget.folder
    folder.images.value, folder.labels.value = tmp_path / "images", tmp_path / "good"
    folder.others[0].value, folder.references.value = tmp_path / "poor", tmp_path / "truth"
    folder.run_button.click()
    assert settle(widget).folder.table.rows.table["other 0"].tolist() == [0.96, 0.96]
    assert "good less poor: Object F1 0.040" in folder.summary.text()
    assert [layer.name for layer in widget.references.layers] == ["a reference"]
    shown = viewer.layers["a labels disagreement"].data
    np.testing.assert_array_equal(shown, 2 * (TRUTH == 7) + (POOR == 30))


def test_annotate_hands_over_the_objects_that_it_found(viewer):
    viewer.add_image(IMAGE, name="image")
    annotate = dock(viewer, "Annotate")
    annotate.objects.proof_read.click()
    assert "Find objects" in annotate.status.text()
    annotate.objects.find_objects.click()
    settle(annotate).objects.proof_read.click()
    widget = settle(open_widget(viewer, "evaluate"))
    assert widget.labels.layer.name == "image objects"
    assert "25 right" in widget.scores.words.text()


def test_segmenters_are_compared_without_the_user_s_corrections(viewer, tmp_path):
    for folder, array in (("images", IMAGE), ("truth", TRUTH), ("good", TRUTH), ("poor", POOR)):
        (tmp_path / folder).mkdir()
        tifffile.imwrite(tmp_path / folder / "a.tif", array)
    widget = dock(viewer, "Evaluate segmentation")
    folder = widget.folder
    folder.images.value, folder.labels.value = tmp_path / "images", tmp_path / "poor"
    folder.output.value = tmp_path / "out"
    folder.run_button.click()
    layer = settle(widget).labels.layer
    layer.data_setitem(np.nonzero(TRUTH != POOR), TRUTH[TRUTH != POOR])
    folder.others[0].value, folder.references.value = tmp_path / "good", tmp_path / "truth"
    folder.run_button.click()
    assert settle(widget).folder.scores.images["f1"].tolist() == [0.96, 1]
    assert [layer.name for layer in widget.references.layers] == ["a reference"]
    assert pd.read_csv(tmp_path / "out" / "review.csv")["f1"].tolist() == [1]
