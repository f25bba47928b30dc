import numpy as np
import pytest
import skimage.data
from skimage.measure import label

import napari_nearsets as ns
from napari_nearsets.evaluation.candidates import SWEEPS, best, sweep
from napari_nearsets.evaluation.modes import find_modes

PHOTO = skimage.data.astronaut()[::6, ::5]


def slow_modes(colours, spatial, colour):
    places = np.indices(colours.shape[1:])
    points = np.concatenate([places / spatial, colours / colour]).reshape(len(colours) + 2, -1).T
    modes = points.copy()
    for mode in modes:
        for _ in range(100):
            squares = (points - mode) ** 2
            inside = (squares[:, :2].sum(axis=1) <= 1) & (squares[:, 2:].sum(axis=1) <= 1)
            step = points[inside].mean(axis=0) - mode
            mode += step
            if np.linalg.norm(step) < 0.01:
                break
    return modes.reshape(*colours.shape[1:], -1)


@pytest.mark.parametrize(("bands", "spatial"), [(1, 1.3), (3, 3.713), (5, 6.1), (3, 40.3)])
def test_modes_are_those_of_a_plain_search(bands, spatial):
    colours = np.random.default_rng(bands).integers(-15, 15, (bands, 13, 17)).astype(np.float32)
    found = find_modes(colours, spatial, 14.3)
    np.testing.assert_allclose(found, slow_modes(colours, spatial, 14.3), atol=1e-5)


def test_noisy_patches_are_found_and_a_speck_is_merged():
    truth = np.array([[1, 2], [3, 4]]).repeat(20, 0).repeat(25, 1)
    palette = np.array([[0.7, 0.2, 0.2], [0.2, 0.6, 0.2], [0.3, 0.3, 0.8], [0.8, 0.8, 0.7]])
    image = np.random.default_rng(0).normal(palette[truth - 1], 0.015)
    image[5:8, 5:8] = 0
    np.testing.assert_array_equal(ns.mean_shift(image), truth)
    assert ns.mean_shift(image, min_size=9).max() == 5


def test_regions_are_connected_large_enough_and_the_same_on_any_threads():
    labels = ns.mean_shift(PHOTO, colour=8, min_size=30)
    assert np.bincount(labels.ravel())[1:].min() >= 30
    assert label(labels, connectivity=1).max() == labels.max() > 10
    ns.set_threads(1)
    try:
        np.testing.assert_array_equal(ns.mean_shift(PHOTO, colour=8, min_size=30), labels)
    finally:
        ns.set_threads(None)


def test_stacks_gaps_and_single_pixels():
    stack = np.full((3, 6, 7), 0.5)
    stack[0, :, 3] = stack[1] = np.nan
    assert ns.mean_shift(stack)[:, 0].tolist() == [[1, 1, 1, 0, 2, 2, 2], [0] * 7, [3] * 7]
    assert ns.mean_shift(np.zeros((1, 1))).tolist() == [[1]]


@pytest.mark.parametrize("options", [{"spatial": 0}, {"spatial": 999}, {"colour": np.nan}])
def test_bad_bandwidths_are_explained(options):
    with pytest.raises(ValueError, match="bandwidth"):
        ns.mean_shift(PHOTO, **options)


def test_a_huge_image_is_refused_unread():
    with pytest.raises(ValueError, match="too large"):
        ns.mean_shift(np.broadcast_to(np.uint8(0), (20_000, 20_000)))


@pytest.mark.parametrize("name", SWEEPS)
@pytest.mark.parametrize("image", [PHOTO, PHOTO[..., 1]], ids=["colour", "grey"])
def test_a_sweep_gives_different_segmentations_numbered_from_one(name, image):
    values = SWEEPS[name].values
    (_, first), (_, last) = sweep(image, name, [values[0], values[-1]])
    assert first.min() == last.min() == 1
    assert (first != last).any()


def test_the_best_is_chosen_by_the_headline():
    image = np.repeat([[0.2] * 20 + [0.8] * 20], 30, axis=0)
    options = [np.ones(image.shape, int), 1 + (image > 0.5)]
    assert best([ns.evaluate(image, one) for one in options]) == 1
    assert best([ns.evaluate(image, one, references=options[0]) for one in options]) == 0


@pytest.mark.parametrize("name", ["felzenszwalb-scale", "slic-segments", "mean-shift-colour"])
def test_a_sweep_segments_a_stack_plane_by_plane(name):
    plane = skimage.data.coins()[:40, :60]
    ((_, alone),), ((_, both),) = (sweep(at, name, [9]) for at in (plane, np.stack([plane] * 2)))
    assert np.array_equal(both, [alone, alone + alone.max()])
