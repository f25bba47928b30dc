"""Generated micrographs with known objects, which widen what the confidence model has seen."""

import numpy as np
from scipy import ndimage
from scipy.special import expit


def _noise(random, shape, sigma):
    field = ndimage.gaussian_filter(random.normal(size=shape), sigma)
    return (field - field.mean()) / field.std()


def _place(random, shape, steps, radius, cover, wobble):
    """Objects that touch and press on each other, in clusters; and the depth within each, to 1."""
    labels, depth = np.zeros(shape, np.int32), np.zeros(shape)
    ndim, spread, stretch = len(shape), random.uniform(0.08, 0.35), random.uniform(0.1, 0.65)
    rough, centres, packing = (
        _noise(random, shape, 0.7 * radius / steps),
        [],
        random.uniform(0.05, 0.3),
    )
    for _ in range(3000):
        size = radius * np.exp(random.normal(0, spread))
        centre = random.uniform(0, shape) * steps
        if centres and random.random() < 0.55:
            away = random.normal(size=ndim)
            centre = (
                centres[random.integers(len(centres))] + away / np.linalg.norm(away) * 1.9 * size
            )
        axes = size * np.exp(random.normal(0, stretch / 2, ndim))
        box = tuple(
            slice(
                max(0, int((at - 1.5 * axes.max()) / step)),
                max(0, min(n, int((at + 1.5 * axes.max()) / step) + 1)),
            )
            for at, step, n in zip(centre, steps, shape, strict=True)
        )
        if not labels[box].size:
            continue
        turn = np.linalg.qr(random.normal(size=(ndim, ndim)))[0]
        own = 1 - np.linalg.norm(
            (np.moveaxis(np.mgrid[box], 0, -1) * steps - centre) @ turn / axes, axis=-1
        )
        own += wobble * rough[box]
        if (own > 0).sum() < 6 or (labels[box][own > 0] > 0).mean() > packing:
            continue
        centres.append(centre)
        wins = own > depth[box]
        labels[box][wins], depth[box][wins] = len(centres), own[wins]
        if len(centres) % 8 == 0 and (labels > 0).mean() > cover:
            break
    return labels, depth


def tissue(random, shape, radius):
    """What lies between the nuclei of a section, where 1 is a nucleus's contrast."""

    def patches(size, level, softness):
        field = _noise(random, shape, size * radius) + 0.3 * _noise(random, shape, 0.2 * radius)
        return expit((field - level) / softness)

    cytoplasm = patches(random.uniform(0.3, 1.2), random.uniform(0, 1.2), random.uniform(0.15, 0.6))
    gaps = patches(random.uniform(0.3, 1.5), random.uniform(0.3, 2.5), 0.15)
    debris = patches(random.uniform(0.15, 0.45), random.uniform(1.8, 3), 0.25)
    bands = _noise(random, shape, random.uniform(0.4, 2, 2) * radius)
    fibres = np.exp(-((bands / random.uniform(0.08, 0.3)) ** 2)) * patches(1.5, 0.3, 0.4)
    grain = _noise(random, shape, random.uniform(0.08, 0.25) * radius)
    weights = random.uniform([0.15, 0.3, 0, 0.02], [0.6, 0.9, 0.6, 0.09])
    solid = np.tensordot(weights, [cytoplasm, debris, fibres, grain], 1)
    return solid * (1 - gaps) - random.uniform(0, 0.7) * gaps


def micrograph(seed: int, *, volume: bool = False):
    """(image, objects, spacing): fluorescent, stained and cluttered, or among dark membranes."""
    random = np.random.default_rng(seed)
    style = (
        "fluorescent"
        if volume
        else random.choice(["fluorescent", "stained", "membranes"], p=[0.2, 0.65, 0.15])
    )
    radius = np.exp(random.uniform(np.log(2), np.log(22)))
    radius = {"stained": random.uniform(5, 15), "membranes": random.uniform(14, 36)}.get(
        style, radius
    )
    steps, shape = np.ones(2), (320, 320) if radius > 12 else (200, 200)
    if volume:
        radius, steps = random.uniform(5, 9), np.array([random.choice([1, 1, 2, 3.5]), 1, 1])
        shape = (int(44 / steps[0]), 80, 80)
    cover = random.uniform(0.03, 0.15 if style == "membranes" or volume else 0.42)
    labels, depth = _place(random, shape, steps, radius, cover, random.uniform(0.02, 0.13))
    inside = labels > 0
    tone = np.exp(random.normal(0, random.uniform(0.05, 0.35), labels.max() + 1))[labels]
    hollow = (
        random.uniform(0, 0.7, labels.max() + 1)[labels]
        * (style != "fluorescent")
        * (random.random() < 0.7)
    )
    seam = 1 - random.uniform(0, 0.6) * np.exp(-depth * radius / 1.2) * (style != "membranes")
    grain = random.uniform(0.03, 0.55 if style == "stained" else 0.3) * _noise(
        random, shape, random.uniform(0.06, 0.25) * radius / steps
    )
    image = inside * tone * seam * (1 + grain) * (1 - hollow * np.clip(depth * 3 - 0.6, 0, 1))
    if style == "stained":
        image = np.where(inside, image.clip(0) + 0.1, tissue(random, shape, radius))
    if style == "membranes":
        seeds = random.random(shape) > 1 / (6 * radius**2)
        rows, columns = ndimage.distance_transform_edt(seeds, return_indices=True)[1]
        cells = rows * shape[1] + columns
        walls = ndimage.maximum_filter(cells, 4) != ndimage.minimum_filter(cells, 4)
        image = image * 0.8 + ~inside * (walls + 0.25 * _noise(random, shape, 1.5).clip(0))
    image = ndimage.gaussian_filter(image, random.uniform(0.4, 0.6 + radius / 12) / steps)
    image += random.normal(0, random.uniform(0.01, 0.14), shape)
    return (image if style == "fluorescent" else -image).astype(np.float32), labels, tuple(steps)


def clean_field(seed: int):
    """(image, objects, spacing): sharp dots, rods, crescents or crystals, seldom touching."""
    random = np.random.default_rng(seed)
    radius = np.exp(random.uniform(np.log(1.3), np.log(16)))
    length = np.exp(random.uniform(0, 2.2)) if random.random() < 0.45 else 1
    power, spread = random.choice([2, 2, 4, 30]), random.choice([0, 0.1, 0.25])
    side = int(np.clip(14 * radius * length**0.5 * random.uniform(0.5, 1.3), 60, 260))
    labels, places = np.zeros((side, side), np.int32), np.indices((side, side))
    is_upright, gap = random.random() < 0.3, random.choice([1, 2, 4])
    bent, mixed = random.choice([0, 0, 0.3, 1]) * (length > 2), random.choice([0, 0, 0.7])
    for _ in range(random.choice([4, 30, 150])):
        centre = random.uniform(0, side, 2) if spread else random.integers(0, side, 2)
        angle = 0 if is_upright else random.uniform(0, np.pi)
        y, x = (places - centre[:, None, None]) / (radius * np.exp(random.normal(0, spread)))
        along, across = y * np.sin(angle) + x * np.cos(angle), y * np.cos(angle) - x * np.sin(angle)
        if random.random() < bent:  # a kidney or a horseshoe, round a middle line of this radius
            curve = max(1.5, length / random.uniform(0.8, 2.3))
            along, across = curve * np.arctan2(along, across), np.hypot(along, across) - curve
        along = (np.abs(along) - (length - 1) * np.exp(random.normal(0, spread))).clip(0)
        own = along**power + np.abs(across) ** power <= 1
        if random.random() < mixed:
            own = y**2 + x**2 <= length**0.7
        near = (
            own
            if length == 1 and random.random() < 0.2
            else ndimage.maximum_filter(own, 1 + 2 * gap)
        )
        if own.sum() > 3 and (labels[near] > 0).mean() <= 0.08 * (near is own):
            labels[own] = labels.max() + 1
    tone = np.exp(random.normal(0, spread, labels.max() + 1))[labels] * (labels > 0)
    image = ndimage.gaussian_filter(tone, random.choice([0, 0, 0.5, 1]))
    image += random.normal(0, random.choice([0, 0.02, 0.05, 0.12]), image.shape)
    return image.astype(np.float32), labels, (1, 1)
