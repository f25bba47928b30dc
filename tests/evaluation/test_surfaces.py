import numpy as np
import pytest
import tifffile
from scipy import ndimage

import napari_nearsets as ns


def blobs(seed, shape):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 3)
    other = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 3)
    return (noise + 0.5 * other > 0.3 * noise.std()).astype(np.uint8)


def scored(labels, reference, spacing=None, **options):
    image = ns.as_picture(
        reference.clip(0, 9).astype(float), spacing=spacing, axes="zyx"[-labels.ndim :]
    )
    return ns.evaluate(image, labels, references=[reference], **options)


# From MONAI 1.6.2's compute_hausdorff_distance and compute_surface_dice.
MONAI = [
    ((90, 120), (1.0, 1.0), 1, 5.000000, 0.622428),
    ((90, 120), (0.5, 0.2), 0.7, 1.615549, 0.830323),
    ((20, 40, 50), (2.0, 0.5, 0.5), 1.2, 2.061553, 0.885331),
]


@pytest.mark.parametrize(("shape", "spacing", "tolerance", "hausdorff", "dice"), MONAI)
def test_the_values_are_monai_s(shape, spacing, tolerance, hausdorff, dice):
    found = scored(blobs(1, shape), blobs(2, shape), spacing, tolerance=tolerance)
    assert (found.hausdorff95, found.surface_dice) == pytest.approx((hausdorff, dice), abs=1e-5)


def test_they_follow_edits():
    labels, reference = blobs(1, (9, 40, 40)), blobs(2, (9, 40, 40))
    evaluator, rng = ns.Evaluator(reference * 1.0, references=[reference]), np.random.default_rng(0)
    for _ in range(10):
        box = tuple(slice(at, at + 7) for at in rng.integers(0, (9, 40, 40)))
        labels[box] = rng.integers(2)
        assert evaluator.update(labels, box).summary() == evaluator.score(labels).summary()


def test_an_outline_with_no_partner_is_as_far_off_as_can_be():
    blank, square = np.zeros((30, 40), int), np.pad(np.ones((10, 20), int), 10)
    for pair, expected in (((blank, square), (50, 0)), ((square, square), (0, 1))):
        found = scored(*pair)
        assert (found.hausdorff95, found.surface_dice) == expected


@pytest.mark.parametrize("ignore", [255, -1])
@pytest.mark.parametrize("kind", ["classes", "objects"])
def test_what_is_ignored_counts_for_nothing(tmp_path, ignore, kind):
    truth = blobs(1, (60, 70)).astype(np.int16)
    truth = ndimage.label(truth)[0] if kind == "objects" else truth * (1 + np.arange(70) // 35)
    reference, labels = truth.copy(), truth.copy()
    reference[20:40, 20:50], labels[25:30, 25:45] = ignore, 2
    tifffile.imwrite(tmp_path / "truth.tif", reference.astype(np.int16))
    for given in (reference, tmp_path / "truth.tif"):
        found = ns.evaluate(truth * 1.0, labels, references=[given], ignore=ignore, kind=kind)
        assert (found.mean_iou, found.dice, found.hausdorff95, found.surface_dice) == (1, 1, 0, 1)
    assert scored(labels, truth, kind=kind).mean_iou < 1


def test_a_negative_label_is_refused_with_advice():
    with pytest.raises(ns.InputError, match="label to ignore"):
        scored(np.ones((9, 9), int), np.full((9, 9), -1))
