import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import stats
from skimage import draw

import napari_nearsets as ns
from napari_nearsets.cli import main
from napari_nearsets.core.progress import Cancelled
from napari_nearsets.evaluation.candidates import best, ranking
from napari_nearsets.folders import scoring
from napari_nearsets.folders.pairing import pair_files

TRUTH = np.zeros((72, 72), np.uint16)
for k in range(9):
    TRUTH[draw.disk((12 + 24 * (k // 3), 12 + 24 * (k % 3)), 7)] = k + 1
IMAGE = (np.random.default_rng(0).normal(40, 4, TRUTH.shape) + 120 * (TRUTH > 0)).astype(np.uint8)
FEW = TRUTH * (TRUTH < 4)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NEARSETS_CACHE", str(tmp_path / ".cache"))


def save(names, array=IMAGE):
    for name in names.split():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(name, array)


def matched(*folders):
    matches, left = pair_files(Path(folders[0]), Path(folders[1]), list(map(Path, folders[2:])))
    names = [[at.name for at in (one.image, one.labels, *one.references)] for one in matches]
    return list(map(" ".join, names)), {path.name: why for path, why in left.items()}


@pytest.mark.parametrize(
    "name", ["a_masks", "a_cp_masks", "A_Mask", "a_LABELS", "a_gt", "a.tif.objects", "a.tif.labels"]
)
@pytest.mark.parametrize("folder", ["in", "out"])
def test_labels_are_found_under_the_names_that_tools_give(name, folder):
    save(f"in/a.tif {folder}/{name}.tif {folder}/a_flows.tif")
    assert matched("in", folder) == ([f"a.tif {name}.tif"], {})


def test_one_folder_may_hold_images_labels_and_references():
    save("in/a.tif in/a_cp_masks.tif in/a_GT.tif in/face_mask.tif in/face_mask_masks.tif")
    found, left = matched("in", "in", "in")
    assert found == ["a.tif a_cp_masks.tif a_GT.tif", "face_mask.tif face_mask_masks.tif"]
    assert list(left) == ["face_mask.tif"]


def test_an_ambiguous_match_is_named():
    save("in/a.tif in/b.tif in/b.tiff out/a_masks.tif out/a_labels.tif out/b_masks.tif")
    found, left = matched("in", "out")
    assert found == ["a.tif a_labels.tif", "a.tif a_masks.tif"]
    assert "a_labels.tif, a_masks.tif" in left["a.tif"]
    assert "b.tif, b.tiff" in left["b_masks.tif"]


def test_pooled_scores_are_those_of_the_images_side_by_side():
    shifted = np.roll(FEW, 2, axis=0) * (np.roll(FEW, 2, axis=0) != 2)
    save("in/a.tif in/b.tif")
    save("out/a.tif truth/a.tif", TRUTH)
    save("out/b.tif", shifted)
    save("truth/b.tif", FEW)
    found = ns.evaluate_folder("in", "out", references="truth")
    labels, truth = (np.hstack([TRUTH, (at + 9) * (at > 0)]) for at in (shifted, FEW))
    whole = ns.evaluate(np.hstack([IMAGE] * 2), labels, references=truth)
    summary = found.summary.set_index("score")
    for name in ("f1", "precision", "recall", "ap", "pq", "dice", "mean_iou"):
        assert summary.pooled[name] == pytest.approx(getattr(whole, name))
    assert summary["mean"]["f1"] == pytest.approx((1 + 0.8) / 2)
    assert [Path(at).name for at in found.worst_first.image] == ["b.tif", "a.tif"]
    assert not summary.is_estimate.any()


def test_a_stopped_run_keeps_its_rows_and_resumes(monkeypatch):
    save("in/a.tif in/b.tif")
    save("in/a_masks.tif in/b_masks.tif", TRUTH)
    scored, evaluate = [], scoring.Evaluator

    def counted(image, *rest, **options):
        scored.append(image.name)
        if len(scored) == 2:
            assert len(pd.read_csv("rows.csv")) == 1
            raise Cancelled
        return evaluate(image, *rest, **options)

    monkeypatch.setattr(scoring, "Evaluator", counted)
    monkeypatch.setattr("napari_nearsets.folders.run.thread_count", lambda: 1)
    with pytest.raises(Cancelled):
        ns.evaluate_folder("in", "in", output="rows.csv")
    assert ns.evaluate_folder("in", "in", output="rows.csv").resumed == 1
    assert pd.read_csv("rows.csv").is_estimate.tolist() == [True, True]
    save("in/a_masks.tif", FEW)
    assert ns.evaluate_folder("in", "in").summary.is_estimate.all()
    assert scored == ["a.tif", "b.tif", "b.tif", "a.tif"]
    assert ns.evaluate_folder("in", "in", kind="regions").resumed == 0


def test_candidates_of_different_kinds_are_ranked_by_one_score():
    halves = 1 + np.indices(TRUTH.shape)[0] // 36
    found = list(map(ns.Evaluator(IMAGE).score, (FEW, TRUTH, halves)))
    assert found[2].kind == "regions"
    name, scores = ranking(found)
    assert (name, best(found)) == ("expected_f1", 1)
    assert np.isnan(scores[2])


def test_segmenters_are_compared_image_by_image(capsys):
    kept = {"a": (9, 6), "b": (8, 7), "c": (9, 3)}
    for name, counts in kept.items():
        save(f"in/{name}.tif")
        save(f"truth/{name}.tif", TRUTH)
        for folder, count in zip(("one", "two"), counts, strict=True):
            save(f"in/{folder}/masks/{name}.tif", TRUTH * (count >= TRUTH))
    found = ns.evaluate_folder("in", ["in/one/masks", "in/two/masks"], references="truth")
    assert not found.unmatched
    table = found.images
    assert table.segmenter.tolist() == ["one/masks", "two/masks"] * 3
    assert table.true_positives.tolist() == [9, 6, 8, 7, 9, 3]
    assert (table.true_positives + table.false_negatives == 9).all()
    assert not table.false_positives.any()

    one, two = (2 * counts / (9 + counts) for counts in np.transpose([*kept.values()]))
    mean = found.summary.set_index(["segmenter", "score"]).loc["two/masks", "f1"]
    low, high = stats.ttest_1samp(two, 0).confidence_interval()
    assert (mean.low, mean.high) == pytest.approx((low, min(high, 1)))
    gap = found.differences.set_index("score").loc["f1"]
    assert gap.difference == pytest.approx((one - two).mean())
    assert (gap.low, gap.high) == pytest.approx(stats.ttest_rel(one, two).confidence_interval())

    command = "evaluate in in/one/masks in/two/masks -r truth --differences gaps.csv --json"
    assert main(command.split()) == 0
    pd.testing.assert_frame_equal(pd.read_csv("gaps.csv"), found.differences)
    assert len(json.loads(capsys.readouterr().out)["differences"]) == len(found.differences)


def test_an_image_of_which_we_cannot_tell_comes_first_and_counts():
    save("in/a.tif in/b.tif")
    save("in/c.tif", np.random.default_rng(0).normal(40, 4, TRUTH.shape).astype(np.uint8))
    save("out/a.tif out/c.tif", TRUTH)
    save("out/b.tif", FEW)
    found = ns.evaluate_folder("in", "out")
    assert [Path(path).stem for path in found.worst_first.image] == ["c", "b", "a"]
    summary = found.summary.set_index("score")
    assert (summary.images["expected_f1"], summary.pooled["cannot_tell"]) == (3, 1)
    assert summary["mean"]["expected_f1"] < found.images.expected_f1.mean() - 0.1


def test_an_interval_stays_within_what_its_score_can_be():
    save("in/a.tif in/b.tif")
    save("truth/a.tif truth/b.tif masks/a.tif", TRUTH)
    save("masks/b.tif", FEW)
    summary = ns.evaluate_folder("in", "masks", references="truth").summary.set_index("score")
    assert summary.loc["f1", ["low", "high"]].tolist() == [0, 1]
    assert summary.loc["false_negatives", "low"] == 0
