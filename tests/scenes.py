"""Generated fields of objects, for testing logic."""

import numpy as np
from scipy import ndimage
from skimage.draw import disk, ellipse


def discs(radius=7, side=6, noise=0.05, seed=0, pairs=True):
    """(image, objects) on a jittered grid. Every fourth disc touches a partner."""
    rng, pitch = np.random.default_rng(seed), round(5.5 * radius)
    truth, count = np.zeros((side * pitch,) * 2, np.int32), 0
    for k, corner in enumerate(np.ndindex(side, side)):
        y, x = np.multiply(corner, pitch) + rng.uniform([1.3, 1.3], [4.2, 2.3]) * radius
        for shift in (0, 1.8 * radius)[: 1 + (pairs and k % 4 == 0)]:
            truth[disk((y, x + shift), radius)] = count = count + 1
    return blurred(truth, radius / 9, noise, rng), truth


def balls(spacing=(2.5, 1, 1), radius=8, noise=0.05):
    """(volume, objects): eight balls, of which those above each other touch."""
    shape = np.ceil(np.array([5.6, 7, 7]) * radius / spacing).astype(int)
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    centres = np.array([1.9, 1.8, 1.8]) + np.array([*np.ndindex(2, 2, 2)]) * [1.8, 3.3, 3.3]
    distances = np.linalg.norm(places[..., None, :] - centres * radius, axis=-1)
    truth = (1 + distances.argmin(axis=-1)) * (distances.min(axis=-1) < radius)
    return blurred(truth, 0.8 / np.array(spacing), noise, np.random.default_rng(0)), truth


def blurred(truth, sigma, noise, rng):
    """As a 12-bit camera would give it."""
    image = ndimage.gaussian_filter(1.0 * (truth > 0), sigma) + rng.normal(0, noise, truth.shape)
    return (600 + 500 * image).clip(0).astype(np.uint16)


def f1(labels, truth):
    """At an IoU above 0.5, the plain slow way."""
    ours, theirs = (np.unique(at[at > 0]) for at in (np.asarray(labels), truth))
    matches = 0
    for label in ours:
        mask = np.asarray(labels) == label
        best = np.bincount(truth[mask]).argmax()
        matches += best > 0 and (mask & (truth == best)).sum() > (mask | (truth == best)).sum() / 2
    return 2 * matches / (len(ours) + len(theirs))


def rods_and_discs(seed=0, side=4):
    """(image, objects, which are rods): two kinds of one area and brightness, in turn."""
    rng, truth = np.random.default_rng(seed), np.zeros((side * 44,) * 2, np.int32)
    for k, corner in enumerate(np.ndindex(side, side)):
        radii, centre = (
            (5, 13) if k % 2 else (8, 8),
            np.multiply(corner, 44) + rng.uniform(19, 25, 2),
        )
        truth[ellipse(*centre, *radii, rotation=rng.uniform(0, 3))] = k + 1
    return blurred(truth, 0.8, 0.05, rng), truth, np.arange(side**2) % 2


def cells(seed=0, side=3):
    """(channels, nuclei, cells, spots): cell k holds k % 4 spots, and cells touch in their rows."""
    rng = np.random.default_rng(seed)
    nuclei, whole, spots = np.zeros((3, side * 60, side * 44 + 30), np.int32)
    for k, (row, column) in enumerate(np.ndindex(side, side), 1):
        centre = np.array([30 + 60 * row, 37 + 44 * column])
        whole[disk(centre, 22)], nuclei[disk(centre + rng.uniform(-2, 2, 2), 9)] = k, k
        for turn in range(k % 4):
            spots[disk(centre + 15 * np.array([np.sin(2 * turn), np.cos(2 * turn)]), 3)] = (
                spots.max() + 1
            )
    channels = np.array([blurred(it, 0.8, 0.04, rng) for it in (nuclei, whole, spots)])
    return channels, nuclei, whole, spots
