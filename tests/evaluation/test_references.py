import numpy as np
import pytest
from evaluation import slow_scores as slow
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io import savemat
from skimage.metrics import variation_of_information
from sklearn.metrics import rand_score

import napari_nearsets as ns
from napari_nearsets.evaluation.reference_scores import pooled_covering
from napari_nearsets.evaluation.references import read_references

IMAGE = np.linspace(0, 1, 20).reshape(4, 5)
tiny = arrays(np.int64, IMAGE.shape, elements=st.sampled_from([0, 1, 2, 7_000_000, 2**40]))


@given(tiny, st.lists(tiny, min_size=1, max_size=3))
def test_scores_follow_their_definitions(labels, references):
    found = ns.evaluate(IMAGE, labels, references=references)
    assert found.rand == pytest.approx([slow.rand(labels, r) for r in references])
    assert found.pr == pytest.approx(np.mean(found.rand))
    assert found.vi == pytest.approx(np.mean([slow.vi(labels, r) for r in references]), abs=1e-12)
    assert found.covering == pytest.approx(slow.covering(labels, references))
    best = [
        np.mean([max(slow.iou(labels == k, r == j) for j in np.unique(r)) for r in references])
        for k in np.unique(labels)
    ]
    assert found.segments.iou.tolist() == pytest.approx(best)


def test_scores_agree_with_the_libraries_across_blocks():
    rng = np.random.default_rng(0)
    labels, reference = (rng.integers(0, 9, (6, 11)).repeat(100, 0).repeat(100, 1) for _ in "ab")
    reference = np.roll(reference, 37, axis=1)
    found = ns.evaluate(rng.random(labels.shape), labels, references=reference)
    assert found.pr == pytest.approx(rand_score(labels.ravel(), reference.ravel()))
    assert found.vi == pytest.approx(variation_of_information(labels, reference).sum())


def test_npr_equals_a_count_of_pixel_pairs():
    rng = np.random.default_rng(1)
    labels, a, b, c, d, e = rng.integers(0, 3, (6, 4, 5))
    references = [a, b]
    baseline = [[c, d.T], [e.repeat(3, 0).repeat(3, 1)]]  # another orientation, and another size

    def pr(segmentation):
        return np.mean([slow.rand(segmentation, reference) for reference in references])

    expected = ((pr(c) + pr(d)) / 2 + pr(e)) / 2
    found = ns.evaluate(IMAGE, labels, references=references, baseline=baseline)
    assert found.npr == pytest.approx((pr(labels) - expected) / (1 - expected))
    assert ns.evaluate(IMAGE, labels, references=references).npr is None


def test_a_baseline_folder_and_mat_files_are_read(tmp_path):
    labels, a, b, c = np.random.default_rng(2).integers(1, 4, (4, 4, 5)).astype(np.uint16)
    cells = np.array([[{"Segmentation": a}, {"Segmentation": b}]], object)
    savemat(tmp_path / "truth.mat", {"groundTruth": cells})
    ns.write_labels(tmp_path / "other.png", c)
    from_files = ns.evaluate(IMAGE, labels, references=tmp_path / "truth.mat", baseline=tmp_path)
    from_arrays = ns.evaluate(IMAGE, labels, references=[a, b], baseline=[[a, b], [c]])
    assert from_files.summary() == pytest.approx(from_arrays.summary())


def test_objects_are_matched_above_half_iou():
    reference = np.array([[1, 1, 1, 0, 2, 2, 0, 3, 3, 0, 0]])
    labels = np.array([[9, 9, 0, 0, 8, 0, 0, 0, 0, 0, 4]])  # IoU 2/3, exactly 1/2, and none
    found = ns.evaluate(np.zeros(labels.shape), labels, references=[reference])
    assert (found.precision, found.recall, found.f1) == pytest.approx((1 / 3,) * 3)
    assert found.dice == pytest.approx(2 * 3 / (4 + 7))
    assert (found.spurious.tolist(), found.missed[0].tolist()) == ([4, 8], [2, 3])
    assert found.headline == "f1"


def test_unlabelled_and_missing_pixels_are_left_out():
    labels, reference = np.random.default_rng(3).integers(0, 3, (2, 4, 5))
    kept = reference > 0
    expected = slow.rand(labels[kept], reference[kept])
    assert ns.evaluate(IMAGE, labels, references=reference, ignore_zero=True).pr == pytest.approx(
        expected
    )
    holed = np.where(kept, IMAGE, np.nan)
    assert ns.evaluate(holed, labels, references=reference).pr == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"references": [np.zeros((5, 4), int)]}, "references of the image's shape"),
        ({"references": np.zeros((4, 5), int), "ignore_zero": True}, "no labelled pixel"),
        ({"references": "nowhere.mat"}, "Cannot read nowhere.mat"),
        ({"baseline": [[np.zeros((4, 5), int)]]}, "needs references"),
        ({"references": np.ones((4, 5), int), "baseline": "nowhere"}, "no folder"),
    ],
)
def test_bad_references_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        ns.evaluate(IMAGE, np.ones((4, 5), int), **options)


def test_the_published_bsds_table_is_reproduced(public_data):
    folder, found = public_data / "bsds-bench", []
    for image in sorted(folder.glob("images/*.jpg")):
        evaluator = ns.Evaluator(image, references=folder / f"groundTruth/{image.stem}.mat")
        found.append([*map(evaluator.score, read_references(folder / f"segs/{image.stem}.mat"))])
    levels = list(zip(*found, strict=True))
    pr = [np.mean([one.pr for one in level]) for level in levels]
    vi = [np.mean([one.vi for one in level]) for level in levels]
    covering = [
        pooled_covering([r for one in level for r in one.per_reference]) for level in levels
    ]
    assert pr == pytest.approx([0.826926, 0.773675, 0.692759, 0.701272, 0.611295], abs=1e-5)
    assert vi == pytest.approx([1.54088, 1.36877, 1.53766, 1.49998, 1.76344], abs=1e-5)
    assert covering == pytest.approx([0.620023, 0.654023, 0.603416, 0.610002, 0.531197], abs=1e-5)
