import numpy as np
import pytest
from scenes import discs
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage.segmentation import expand_labels
from sklearn import metrics

import napari_nearsets as ns

IMAGE, TRUTH = discs(side=4)


def cells(seed, count):
    rng = np.random.default_rng(seed)
    seeds = np.zeros((60, 60), int)
    places = np.random.default_rng(0).integers(3, 57, (40, 2))[:count]
    seeds[*(places + rng.integers(-2, 3, places.shape)).T] = rng.permutation(count) * 7 + 1
    return expand_labels(seeds, rng.uniform(3, 6))


def plain_iou(labels, truth):
    masks = [[at == label for label in np.unique(at)[1:]] for at in (labels, truth)]
    return np.array([[(a & b).sum() / (a | b).sum() for b in masks[1]] for a in masks[0]])


@pytest.mark.parametrize("seed", range(4))
def test_scores_equal_those_of_the_hungarian_method(seed):
    labels, truth = cells(seed, 33), cells(seed + 9, 40)
    found = ns.evaluate(np.zeros((60, 60)), labels, references=[truth], kind="objects")
    iou = plain_iou(labels, truth)

    def matches(least):
        return (iou > least)[linear_sum_assignment(iou > least, maximize=True)].sum()

    for row in found.at_iou([0.05, 0.2, 0.5, 0.75]).itertuples():
        expected = matches(row.iou) / np.array([*iou.shape, np.mean(iou.shape)])
        assert (row.precision, row.recall, row.f1) == pytest.approx(expected)
    counts = np.array([matches(percent / 100) for percent in range(50, 100, 5)])
    assert found.ap == pytest.approx(np.mean(counts / (sum(iou.shape) - counts)))
    assert found.pq == pytest.approx(iou[iou > 0.5].sum() / np.mean(iou.shape))


def classes(seed):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(3, 90, 90)), (0, 2, 2))
    field += np.random.default_rng(seed).normal(0, 0.02, field.shape)
    return (1 + field.argmax(axis=0)) * (field.max(axis=0) > 0.15)


def test_classes_are_scored_as_by_scikit_learn():
    labels, truth = classes(1), classes(2)
    found, flat = (
        ns.evaluate(np.zeros(truth.shape), labels, references=[truth]),
        (truth.ravel(), labels.ravel()),
    )
    assert (found.kind, found.headline) == ("classes", "mean_iou")
    np.testing.assert_array_equal(found.confusion, metrics.confusion_matrix(*flat))
    for name, score in (("iou", metrics.jaccard_score), ("dice", metrics.f1_score)):
        np.testing.assert_allclose(found.classes[name], score(*flat, average=None)[1:])


def test_swapped_classes_score_poorly():
    truth = classes(1)
    swapped = np.array([0, 2, 1, 3])[truth]
    found = ns.evaluate(np.zeros(truth.shape), swapped, references=[truth])
    assert found.mean_iou == pytest.approx(1 / 3)


def test_a_mask_stands_for_its_connected_parts_and_a_fill_has_a_background():
    image, truth = discs(side=3, pairs=False)
    mask = np.where(truth > 0, 255, 0)
    assert ns.evaluate(image, truth, references=[mask]).headline == "dice"
    for labels, reference in ((truth, mask), (mask, truth), (1 + (truth > 0), truth)):
        found = ns.evaluate(image, labels, references=[reference])
        assert (found.f1, found.dice) == (1, 1)
    assert ns.evaluate(image, mask * (truth <= 6), references=[mask]).f1 == pytest.approx(0.8)


def test_finding_nothing_is_right_only_where_there_is_nothing():
    for reference, score in ((TRUTH, 0), (0 * TRUTH, 1)):
        found = ns.evaluate(IMAGE, 0 * TRUTH, references=[reference])
        assert {found.f1, found.precision, found.recall, found.ap, found.pq} == {score}


def test_an_object_is_counted_at_each_time_point():
    frames = ns.as_picture(np.stack([IMAGE] * 2), axes="tyx")
    found = ns.evaluate(frames, np.stack([TRUTH, 0 * TRUTH]), references=[np.stack([TRUTH] * 2)])
    assert (found.precision, found.recall) == (1, 0.5)
