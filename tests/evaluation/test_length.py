import numpy as np
import pytest
import skimage
from scipy import ndimage
from skimage.segmentation import felzenszwalb

import napari_nearsets as ns


def ranking(image, options):
    evaluator = ns.Evaluator(image, kind="regions")
    return sorted(options, key=lambda name: evaluator.score(options[name]).description_length)


def enlarged(array, factor):
    return array.repeat(factor, 0).repeat(factor, 1)


@pytest.mark.parametrize("factor", [2, 3])
def test_enlarging_keeps_the_ranking(factor):
    photo = skimage.data.chelsea()
    cuts = {scale: felzenszwalb(photo, scale, min_size=100) for scale in (30, 200, 1000)}
    grown = {name: enlarged(labels, factor) for name, labels in cuts.items()}
    assert ranking(enlarged(photo, factor), grown) == ranking(photo, cuts)


def test_shrinking_a_true_segment_is_no_gain():
    horse = ~skimage.data.horse()
    image = np.random.default_rng(0).normal(0.3 + 0.3 * horse, 0.1).clip(0, 1)
    steps = {k: ndimage.distance_transform_edt(horse) > k for k in (0, 2, 5, 12)}
    assert ranking(image, steps) == [0, 2, 5, 12]


def test_the_parts_are_what_they_say():
    image, labels = skimage.data.coffee(), np.zeros((400, 600), int)
    labels[50:300, 170:410] = 1
    found = ns.evaluate(image, labels)
    table = found.segments
    assert found.length.contents == pytest.approx(np.average(table.nsi, weights=table.area))
    assert ns.evaluate(image, 7 - labels).description_length == found.description_length
    flat = ns.evaluate(np.zeros((400, 600)), labels).length
    assert flat.borders == pytest.approx(7 * 0.1 * np.sqrt(labels.size) * 980 / labels.size)


def test_tiles_too_coarse_for_the_image_cost_the_headline():
    image = skimage.data.coffee()
    labels = 1 + felzenszwalb(image, 500, min_size=300)
    assert ns.evaluate(image, labels).headline == "description_length"
    coarse = ns.evaluate(image, labels, window=100)
    assert coarse.headline == "nsi"
    assert "too coarse" in coarse.caveat


def test_neighbours_share_the_cost_of_a_border_and_the_background_pays_none():
    flat, labels = np.zeros((20, 40)), np.repeat([[0, 1, 2, 3]], 10, axis=1).repeat(20, axis=0)
    found = ns.evaluate(flat, labels)
    assert found.segments["cost"].tolist() == pytest.approx(
        found.length.borders * np.array([0, 3, 2, 1]) / 6
    )
