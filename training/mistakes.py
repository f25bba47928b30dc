"""Segmentations with the mistakes that other programs make, for training the confidence."""

import numpy as np
from scipy import ndimage
from skimage import feature, filters, measure, segmentation

from .shapes import log_uniform, pick, smooth_noise


def noise_like(rng, labels, sigma):
    if labels.ndim == 2:
        return smooth_noise(rng, max(labels.shape), sigma)[: len(labels), : labels.shape[1]]
    noise = ndimage.gaussian_filter(rng.standard_normal(labels.shape, np.float32), sigma)
    return noise / noise.std()


def redrawn(rng, labels, radius):
    """Draw the same objects with another hand: a little displaced, and wider or narrower."""
    amount = log_uniform(rng, 0.04, 0.25) * radius + 0.3
    shifts = [
        amount * noise_like(rng, labels, rng.uniform(0.6, 1.5) * radius) for _ in labels.shape
    ]
    labels = ndimage.map_coordinates(
        labels, np.indices(labels.shape) + shifts, order=0, mode="nearest"
    )
    if (growth := rng.normal(0, 0.12) * radius) > 0:
        return segmentation.expand_labels(labels, growth)
    inner = ~segmentation.find_boundaries(labels)
    return labels * (ndimage.distance_transform_edt(inner) + 1 > -growth)


def spoiled(rng, truth, radius, is_hard):
    """Drop, merge, split and invent objects. Those that are hard for us are hard for others too."""
    areas = np.bincount(truth.ravel(), minlength=len(is_hard)).clip(1)
    smallness = np.log(np.median(areas[np.unique(truth)]) / areas).clip(-2, 2)
    badness, difficulty = rng.normal(-2.2, 1.3), rng.uniform(1, 3) * (is_hard - is_hard.mean())

    def chosen(offset):
        odds = badness + rng.normal(0, 0.9) + difficulty + offset
        return rng.logistic(size=len(areas)) < odds

    labels = truth * ~chosen(rng.uniform(0, 1.5) * smallness)[truth]
    nearby = segmentation.expand_labels(labels, 2)
    neighbours = np.arange(len(areas))
    for shifted in (np.roll(nearby, 1, axis) for axis in (0, 1)):
        touch = (nearby > shifted) & (shifted > 0)
        neighbours[nearby[touch]] = shifted[touch]
    labels = np.where(chosen(-0.3), neighbours, np.arange(len(areas)))[labels]
    halves = (noise_like(rng, truth, 1.5 * radius) > 0) & chosen(-0.8)[truth] & (labels > 0)
    labels = np.where(halves, (labels + len(areas)) * (rng.random(len(areas)) < 0.6)[truth], labels)
    blots = noise_like(rng, truth, radius * rng.uniform(0.4, 1)) > rng.uniform(1.9, 4.5)
    return np.where(labels > 0, labels, blots * (2 * len(areas) + measure.label(blots)))


def shattered(rng, truth, radius):
    """Cut the objects into slices or squares, as superpixels and plane-by-plane programs do."""
    sides = np.full(truth.ndim, 9999.0)
    sides[: rng.choice([1, truth.ndim])] = max(1, radius * log_uniform(rng, 0.15, 1.5))
    cells = sum(
        999**k * (places // side)
        for k, (places, side) in enumerate(zip(np.indices(truth.shape), sides, strict=True))
    )
    return measure.label(((cells * 9999 + truth) * (truth > 0)).astype(np.int64))


def thresholded(rng, image, truth, radius):
    """Threshold the image, and perhaps part the mask by a watershed."""
    image = image.reshape(*truth.shape, -1).astype(float)
    contrast = image[truth > 0].mean(0) - image[truth >= 0].mean(0)
    signal = ndimage.gaussian_filter(image @ contrast, rng.uniform(0.7, 2))
    level = pick(rng, {filters.threshold_otsu: 2, filters.threshold_triangle: 1, np.mean: 0.3})
    mask = ndimage.binary_fill_holes(signal > level(signal))
    if rng.random() < 0.25:
        return measure.label(mask)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
    gap = max(2, round(radius * log_uniform(rng, 0.4, 2)))
    peaks = feature.peak_local_max(depth, gap, 0.5, exclude_border=False)
    markers = np.zeros(mask.shape, np.int32)
    markers[*peaks.T] = 1 + np.arange(len(peaks))
    return segmentation.watershed(-depth, markers, mask=mask)


def mixed(rng, one, other, share):
    """Put a share of the other's objects in place of those that they overlap."""
    other = other * (rng.random(other.max() + 1) < share)[other]
    areas = np.bincount(one.ravel())
    is_kept = np.bincount(one[other > 0], minlength=len(areas)) < 0.3 * areas
    return np.where(other > 0, other + len(areas), one * is_kept[one])


def without_specks(labels, share=0):
    """Drop the objects of a few pixels, and those below a share of the median area."""
    areas = np.bincount(labels.ravel())
    return labels * (areas >= max(10, share * np.median([*areas[1:][areas[1:] > 0]] or 0)))[labels]
