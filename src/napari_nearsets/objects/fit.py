"""How well an outline fits the network's maps, from 0 to 1. Rival outlines are chosen by it.

`training/fit.py` trains the small perceptron that weighs the evidence. It sees one view of the
image alone, so it is too sure on unfamiliar kinds, and users are shown the confidence in its place.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ..core.arrays import Floats, Integers, Singles, shipped_arrays
from ..core.filters import neighbourhood
from ..probes.unet.targets import RADIUS, depths

FIT = "fit"


def evidence(labels: Integers, maps: Singles, steps: Sequence[float]) -> tuple[Floats, Floats]:
    """Describe how each label from 0 agrees with the maps, and give its inscribed radius."""
    depth, radii = depths(labels, steps)
    count, places = len(radii), np.flatnonzero(labels)
    owners, depth = labels.take(places), depth.take(places)
    foreground, predicted, border, size = maps.reshape(len(maps), -1).take(places, 1)
    areas, is_outline = np.bincount(owners, minlength=count).clip(1), depth < 1
    outlines = np.bincount(owners, is_outline, count).clip(1)

    def total(values: Singles) -> Floats:
        return np.asarray(np.bincount(owners, values, count), float)

    error, scale = predicted - depth / radii[owners], np.log2(radii / RADIUS)
    peaks, at_edge = np.zeros(count, np.float32), np.zeros(count)
    np.maximum.at(peaks, owners, predicted)
    for edge in (labels[..., 0, :], labels[..., -1, :], labels[..., 0], labels[..., -1]):
        at_edge[edge] += 1
    around = ndimage.maximum_filter(labels, neighbourhood(steps)) * (labels == 0)
    ring = np.flatnonzero(around)
    rings = np.bincount(around.take(ring), minlength=count)
    columns = [
        total(foreground) / areas,
        np.sqrt(total((1 - foreground) ** 2 * ~is_outline) / areas),
        np.sqrt(total(error**2) / areas),
        total(error) / areas,
        peaks,
        total(border * is_outline) / outlines,
        np.sqrt(total(border**2 * (depth > 2)) / areas),
        total(size) / areas - scale,
        scale,
        np.log(areas * steps[0] / (2 * radii) ** labels.ndim),
        np.log(outlines * radii / areas),
        np.bincount(around.take(ring), maps[0].take(ring), count) / rings.clip(1),
        np.minimum(rings / outlines, 1.5),
        at_edge,
        np.full(count, labels.ndim - 2),
    ]
    return np.column_stack(columns), radii.astype(float)


def fit_of(rows: Floats) -> Floats:
    """Score rows of `evidence`."""
    weights = shipped_arrays(__name__, "fit.npz")
    hidden = np.maximum(np.einsum("nf,fh->nh", rows, weights["first"]) + weights["first_bias"], 0)
    return np.asarray(expit(np.einsum("nh,h->n", hidden, weights["last"]) + weights["last_bias"]))
