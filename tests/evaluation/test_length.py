import numpy as np
import pytest
import skimage
from scipy import ndimage
from skimage.draw import disk
from skimage.segmentation import expand_labels, felzenszwalb

import napari_nearsets as ns
from napari_nearsets.evaluation.scale import detail_scale


def field(radius=6, side=18, noise=0.06, seed=0):
    """Equally bright discs on a jittered grid. Some have a partner, with no edge between them."""
    rng, pitch = np.random.default_rng(seed), 5 * radius
    truth = np.zeros((side * pitch,) * 2, int)
    for k, corner in enumerate(np.ndindex(side, side)):
        y, x = np.multiply(corner, pitch) + rng.uniform([1, 1], [4, 2.2]) * radius
        truth[disk((y, x), radius)] = 2 * k + 1
        if k % 4 == 0:
            truth[disk((y, x + 1.75 * radius), radius)] = 2 * k + 2
    image = ndimage.gaussian_filter(1.0 * (truth > 0), 0.8) + rng.normal(0, noise, truth.shape)
    return (0.2 + 0.5 * image).clip(0, 1), truth


def candidates(truth):
    return {
        "truth": truth,
        "empty": 0 * truth,
        "half erased": truth * ((truth + 1) // 2 % 2),
        "pairs merged": (truth + 1) // 2,
        "swollen": expand_labels(truth, 2),
        "shrunken": truth * ndimage.binary_erosion(truth, iterations=2),
    }


def ranking(image, options):
    evaluator = ns.Evaluator(image)
    return sorted(options, key=lambda name: evaluator.score(options[name]).description_length)


def enlarged(array, factor):
    return array.repeat(factor, 0).repeat(factor, 1)


KINDS = {
    "float": lambda image: image,
    "12 bits": lambda image: (image * 3000 + 300).astype(np.uint16),
    "dim 8 bits": lambda image: (image * 40 + 5).astype(np.uint8),
    "dark on light": lambda image: 1 - image,
    "uneven light": lambda image: image + np.linspace(0, 0.2, len(image)),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("radius", "noise"), [(4, 0.02), (7, 0.2)])
def test_the_truth_wins_among_small_objects(kind, radius, noise):
    image, truth = field(radius, noise=noise)
    assert ranking(KINDS[kind](image), candidates(truth))[0] == "truth"


@pytest.mark.parametrize("factor", [2, 3])
def test_enlarging_keeps_the_scale_and_the_ranking(factor):
    image, truth = field()
    photo = skimage.data.chelsea()
    cuts = {scale: felzenszwalb(photo, scale, min_size=100) for scale in (30, 200, 1000)}
    for small, options in ((image, candidates(truth)), (photo, cuts)):
        large = enlarged(small, factor)
        before, after = (detail_scale(ns.as_picture(one)).length for one in (small, large))
        assert after == pytest.approx(factor * before, rel=0.1)
        grown = {name: enlarged(labels, factor) for name, labels in options.items()}
        assert ranking(large, grown) == ranking(small, options)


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


def test_tiles_too_coarse_for_the_objects_cost_the_headline():
    image, truth = field()
    assert ns.evaluate(image, truth).headline == "description_length"
    coarse = ns.evaluate(image, truth, window=12)
    assert coarse.headline is None
    assert "too coarse" in coarse.caveat


def test_objects_that_the_image_hides_cost_the_headline_until_their_width_is_given():
    image, truth = field()
    blotches = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=image.shape), 12)
    image = 100 * (image + 0.2 * blotches / blotches.std())
    assert ns.evaluate(image, truth).headline is None
    told = ns.Evaluator(image, object_width=12)
    assert told.score(truth).headline == "description_length"
    assert told.score(truth).description_length < told.score(0 * truth).description_length


def test_a_thresholds_spill_is_the_dearest_segment_and_its_specks_raise_no_caveat():
    coins = skimage.data.coins()
    labels = skimage.measure.label(coins > skimage.filters.threshold_otsu(coins))
    found = ns.evaluate(coins, labels)
    assert found.headline == "description_length"
    assert found.segments.set_index("label")["cost"].idxmax() == labels[10, 50]
    assert found.segments["cost"].sum() == pytest.approx(found.length.borders + found.length.shapes)
    labels[:25, 120:300][labels[:25, 120:300] == labels[10, 50]] = 0
    assert ns.evaluate(coins, labels).description_length < found.description_length


def test_neighbours_share_the_cost_of_a_border_and_the_background_pays_none():
    flat, labels = np.zeros((20, 40)), np.repeat([[0, 1, 2, 3]], 10, axis=1).repeat(20, axis=0)
    found = ns.evaluate(flat, labels)
    assert found.segments["cost"].tolist() == pytest.approx(
        found.length.borders * np.array([0, 3, 2, 1]) / 6
    )


@pytest.mark.parametrize("side", [2, 12])
def test_cutting_blurred_rims_into_rings_does_not_pay(side):
    y, x = np.mgrid[: 40 * side, : 40 * side]
    depth = 11 - np.hypot(y % 40 - 20, x % 40 - 20)
    image = np.random.default_rng(0).normal(
        300 + 2500 * ndimage.gaussian_filter(1.0 * (depth > 0), 1), 60
    )
    whole, rings = (skimage.measure.label(np.digitize(depth, at)) for at in ([0], [-1.5, 0, 1.5]))
    assert (
        ns.evaluate(image, whole).description_length < ns.evaluate(image, rings).description_length
    )
