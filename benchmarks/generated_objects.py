"""Generated micrographs with known objects, which widen what the confidence model has seen."""

import numpy as np
from scipy import ndimage


def _noise(random, shape, sigma):
    field = ndimage.gaussian_filter(random.normal(size=shape), sigma)
    return (field - field.mean()) / field.std()


def _place(random, shape, steps, radius, cover, wobble):
    """Objects that touch and press on each other, in clusters; and the depth within each, to 1."""
    labels, depth = np.zeros(shape, np.int32), np.zeros(shape)
    ndim, spread, stretch = len(shape), random.uniform(0.08, 0.35), random.uniform(0.1, 0.55)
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


def micrograph(seed: int, *, volume: bool = False):
    """(image, objects, spacing): fluorescent, stained and cluttered, or among dark membranes."""
    random = np.random.default_rng(seed)
    style = (
        "fluorescent"
        if volume
        else random.choice(["fluorescent", "stained", "stained", "membranes"])
    )
    radius = np.exp(random.uniform(np.log(2), np.log(22)))
    radius = {"stained": random.uniform(5, 13), "membranes": random.uniform(14, 36)}.get(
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
    grain = random.uniform(0.03, 0.3) * _noise(
        random, shape, random.uniform(0.08, 0.25) * radius / steps
    )
    image = inside * tone * seam * (1 + grain) * (1 - hollow * np.clip(depth * 3 - 0.6, 0, 1))
    if style == "stained":
        tissue = _noise(random, shape, random.uniform(1, 4, 2)) + _noise(random, shape, 2 * radius)
        image += ~inside * random.uniform(0.05, 0.2) * (1.5 + tissue).clip(0)
    if style == "membranes":
        seeds = random.random(shape) > 1 / (6 * radius**2)
        rows, columns = ndimage.distance_transform_edt(seeds, return_indices=True)[1]
        cells = rows * shape[1] + columns
        walls = ndimage.maximum_filter(cells, 4) != ndimage.minimum_filter(cells, 4)
        image = image * 0.8 + ~inside * (walls + 0.25 * _noise(random, shape, 1.5).clip(0))
    image = ndimage.gaussian_filter(image, random.uniform(0.4, 0.6 + radius / 12) / steps)
    image += random.normal(0, random.uniform(0.01, 0.14), shape)
    return (image if style == "fluorescent" else -image).astype(np.float32), labels, tuple(steps)
