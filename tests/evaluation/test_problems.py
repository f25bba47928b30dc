import numpy as np
import pytest
import scipy.io
from scenes import balls, discs, f1
from scipy import ndimage

import napari_nearsets as ns

IMAGE, TRUTH = discs()


def spoiled():
    """With one mistake of each kind."""
    labels, (y, x) = TRUTH.copy(), np.indices(TRUTH.shape)
    labels[TRUTH == 2] = 1
    labels[(TRUTH == 4) & (x > x[TRUTH == 4].mean() + 1)] = 100
    labels[TRUTH == 9] = 0
    labels[(TRUTH == 13) & (y > y[TRUTH == 13].mean() - 2)] = 0
    depth = ndimage.distance_transform_edt(np.pad(TRUTH == 0, 1))[1:-1, 1:-1]
    far = np.unravel_index(depth.argmax(), depth.shape)
    labels[np.hypot(y - far[0], x - far[1]) < 7] = 101
    return labels


MISTAKES = {
    ("two merged", 1),
    ("one split", 4),
    ("missed", 0),
    ("poor outline", 13),
    ("not an object", 101),
}


@pytest.mark.parametrize("references", [None, [TRUTH]], ids=["estimated", "certain"])
def test_each_mistake_is_named_and_its_correction_puts_it_right(references):
    labels, evaluator = spoiled(), ns.Evaluator(IMAGE, references=references)
    found = evaluator.update(labels)
    assert set(zip(found.problems.kind, found.problems.label, strict=True)) == MISTAKES
    assert found.problems.gain.diff().max() < 0.002
    for _ in MISTAKES:
        edit, before = evaluator.correction(0), getattr(found, found.headline)
        edit.apply(labels)
        found = evaluator.update(labels, edit.box)
        assert getattr(found, found.headline) > before
    assert f1(labels, TRUTH) == 1
    assert found.problems.empty


def test_merges_and_splits_are_counted():
    found = ns.evaluate(IMAGE, spoiled(), references=[TRUTH])
    assert (found.merges, found.splits) == (1, 1)


def test_a_mask_is_corrected_as_a_mask():
    mask = np.where(TRUTH * (TRUTH != 9) > 0, 255, 0)
    evaluator = ns.Evaluator(IMAGE)
    while len(evaluator.update(mask).problems):
        edit = evaluator.correction(0)
        assert (mask[edit.box] != edit.after).any()
        edit.apply(mask)
    assert set(np.unique(mask)) == {0, 255}
    assert f1(ndimage.label(mask)[0], TRUTH) == 1


def test_the_estimate_is_near_the_true_f1():
    evaluator = ns.Evaluator(IMAGE)
    for labels in (TRUTH, spoiled(), TRUTH * (TRUTH % 2), 0 * TRUTH):
        found = evaluator.score(labels)
        assert found.headline == "expected_f1"
        assert found.expected_f1 == pytest.approx(f1(labels, TRUTH), abs=0.07)
        assert found.expected_interval[0] <= f1(labels, TRUTH) <= found.expected_interval[1]


def test_tables_that_follow_edits_are_those_of_a_fresh_count():
    evaluator, labels = ns.Evaluator(IMAGE), TRUTH.copy()
    evaluator.update(labels)
    rng = np.random.default_rng(0)
    for _ in range(8):
        box = tuple(slice(at, at + 25) for at in rng.integers(0, len(TRUTH) - 25, 2))
        labels[box] = rng.choice([0, labels[box].max(), 200])
        evaluator.update(labels, box)
    (fresh := ns.Evaluator(IMAGE)).update(labels)
    np.testing.assert_array_equal(evaluator._live.estimate.probes, fresh._live.estimate.probes)
    assert evaluator.rulings
    assert evaluator.update(TRUTH).expected == evaluator.score(TRUTH).expected
    assert not evaluator.rulings


def test_found_objects_have_one_confidence_wherever_it_is_read():
    picture, settings = ns.as_picture(IMAGE), ns.Settings()
    found = settings.find_objects(picture, settings.finder([]), None)
    evaluated = ns.evaluate(IMAGE, found.labels).segments.confidence[1:]
    np.testing.assert_allclose(found.features.confidence_estimate, evaluated, atol=1e-5)


def test_accepting_proposals_is_no_proof_of_them():
    """They give no more than a fresh look at the same labels does."""
    labels, evaluator = TRUTH * (TRUTH % 3 > 0), ns.Evaluator(IMAGE)
    while len(evaluator.update(labels).problems):
        evaluator.correction(0).apply(labels)
    live, fresh = evaluator.update(labels), evaluator.score(labels)
    assert live.expected_f1 <= fresh.expected_f1 < 1
    assert live.expected_interval[0] < live.expected_f1 < live.expected_interval[1]


def test_an_accepted_outline_is_no_surer_than_it_was_as_a_proposal():
    labels, evaluator = spoiled(), ns.Evaluator(IMAGE)
    first = evaluator.update(labels).evidence
    while len(evaluator.update(labels).problems):
        evaluator.correction(0).apply(labels)
    last = evaluator.update(labels).evidence
    taken, proposals = ~first.matching.swapped.is_matched, last.matching.swapped
    accepted = last.confidence[proposals.at_best(proposals.columns).astype(int)[taken]]
    assert len(accepted) == 3
    assert (accepted <= first.target_confidence[taken] + 1e-6).all()
    # The same outlines from the user's own hand are an independent opinion, and do count.
    evaluator.restart()
    evaluator.update(spoiled())
    assert evaluator.update(labels).evidence.confidence.sum() > last.confidence.sum()


def test_verdicts_teach_this_image_and_others():
    def halved(truth):
        """This user's objects are the upper halves of the discs, in every third case."""
        middles = np.array(
            [[0, 0], *ndimage.center_of_mass(truth > 0, truth, range(1, truth.max() + 1))]
        )
        is_lower = np.indices(truth.shape)[0] > middles[truth, 0] - 2
        return truth * ~(is_lower & (truth % 3 == 0))

    def doubt(evaluation):
        return 1 - evaluation.segments.set_index("label").confidence[42]

    evaluator, labels = ns.Evaluator(IMAGE), halved(TRUTH)
    before = doubt(evaluator.update(labels))
    for _ in range(2):
        problems = evaluator.update(labels).problems
        evaluator.confirm(problems.index[problems.label != 42][0])
    assert doubt(evaluator.update(labels)) < before - 0.2
    image, truth = discs(seed=1)
    other = ns.Evaluator(image)
    before, other.taught = doubt(other.score(halved(truth))), evaluator.rulings
    assert doubt(other.score(halved(truth))) < before - 0.2


def test_a_verdict_outlives_its_evaluator_but_not_an_edit_of_its_object():
    labels, first, second = spoiled(), ns.Evaluator(IMAGE), ns.Evaluator(IMAGE)
    for kind in ("two merged", "missed"):
        first.confirm(first.update(labels).problems.kind.tolist().index(kind))
    second.verdicts = first.verdicts
    assert not {"two merged", "missed"} & set(second.update(labels).problems.kind)
    assert second.update(labels).segments.set_index("label").confidence[1] == 1
    labels[*np.argwhere(labels == 1)[0]] = 0
    assert "two merged" in set(second.update(labels).problems.kind)


def test_an_object_cut_into_its_planes_loses():
    image, truth = balls()
    evaluator = ns.Evaluator(ns.as_picture(image, spacing=(2.5, 1, 1)))
    slices = np.where(truth > 0, truth + 10 * np.arange(len(truth))[:, None, None], 0)
    assert evaluator.score(truth).expected_f1 > 0.8
    assert evaluator.score(slices).expected_f1 < 0.4


def test_a_bent_object_is_not_better_for_being_cut():
    image, truth = discs(radius=9, side=4, pairs=False)
    y, x = np.indices(truth.shape) - np.array(ndimage.center_of_mass(truth == 6))[:, None, None]
    bent = (np.hypot(y, x) < 13) & (np.hypot(y, x - 9) > 8)
    image[truth == 6], truth[truth == 6] = 600, 0
    image[bent], truth[bent] = 1100, 6
    evaluator, cut = ns.Evaluator(image), np.where(bent & (y > 0), 99, truth)
    assert evaluator.score(truth).expected_f1 > evaluator.score(cut).expected_f1


def test_objects_that_the_image_does_not_show_score_low():
    assert ns.evaluate(discs(seed=1)[0].T, TRUTH).expected_f1 < 0.2


def test_of_labels_on_noise_we_cannot_tell():
    found = ns.evaluate(np.random.default_rng(0).normal(100, 3, TRUTH.shape), TRUTH)
    assert (found.kind, found.headline, found.expected_f1) == ("objects", None, None)
    assert found.expected_interval == (0, 1)
    assert "No objects can be seen" in found.caveat


def test_labels_of_another_size_are_judged_at_that_size():
    cells, of_cells = discs(35, side=2, pairs=False)
    spots = discs(3, side=24, pairs=False)[1][: len(cells), : len(cells)]
    spots = spots * ndimage.binary_erosion(of_cells > 0, iterations=2)
    image = cells + 250 * ndimage.gaussian_filter(1.0 * (spots > 0), 0.7)
    assert ns.evaluate(image, of_cells, kind="objects").expected_f1 > 0.5
    assert ns.evaluate(image, spots).expected_f1 > 0.5


def test_an_area_gets_its_nsi():
    mask = np.zeros(IMAGE.shape, np.uint8)
    mask[30:130, 40:160] = 1
    found = ns.evaluate(IMAGE, mask)
    assert (found.headline, found.expected_f1) == ("nsi", None)
    assert found.problems.empty
    assert ns.evaluate(IMAGE, mask, kind="objects").expected_f1 < 0.1


def test_the_foal_the_mare_and_their_grass_get_their_nsi(public_data):
    truth = scipy.io.loadmat(public_data / "horses" / "113044.mat")["groundTruth"]
    segments = truth[0, 0]["Segmentation"][0, 0]
    evaluator = ns.Evaluator(public_data / "horses" / "113044.jpg")
    assert [evaluator.score(segments == k).headline for k in (3, 2, 1, 6)] == ["nsi"] * 4


Y, X = np.indices((150, 150)) % 50 - 25
CELLS = np.arange(1, 10).reshape(3, 3).repeat(50, 0).repeat(50, 1)


@pytest.mark.parametrize("noise", [0, 0.04])
@pytest.mark.parametrize("half_sides", [(2, 2), (12, 12), (3, 20)], ids=["dot", "square", "rod"])
def test_sharp_shapes_are_found_and_judged_right(half_sides, noise):
    truth = CELLS * ((abs(Y) < half_sides[0]) & (abs(X) < half_sides[1]))
    image = np.random.default_rng(0).normal(1.0 * (truth > 0), noise)
    assert f1(ns.segment_objects(image), truth) == 1
    assert ns.evaluate(image, truth).expected_f1 > 0.7


def test_the_kind_can_be_set():
    assert ns.evaluate(IMAGE, TRUTH, kind="regions").headline == "description_length"
    with pytest.raises(ns.InputError, match="kind"):
        ns.evaluate(IMAGE, TRUTH, kind="cells")
