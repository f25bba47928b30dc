"""Smoothing, edge strength and connectivity, in a plane or a volume.

`steps` is the distance between neighbours along each of an array's last axes, as in
`Geometry.steps`. Axes before those, and axes whose step is infinite, are left alone.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .arrays import Integers, Mask, Singles
from .threads import run_each

TRUNCATE = 3
"""How many σ a Gaussian reaches."""
LEAST_SIGMA = 0.25
"""A Gaussian that is narrower, in pixels, changes nothing."""


def gaussian(values: NDArray[Any], sigma: float, steps: Sequence[float]) -> Singles:
    """Smooth by `sigma`, which is in the unit of `steps`."""
    sigmas = np.divide(sigma, [math.inf] * (values.ndim - len(steps)) + [*steps])
    sigmas[sigmas < LEAST_SIGMA] = 0
    smooth: Singles = ndimage.gaussian_filter(values, sigmas, output=np.float32, truncate=TRUNCATE)
    return smooth


def spatial_axes(steps: Sequence[float]) -> Iterator[tuple[int, float]]:
    """Yield each axis of space, counted from the end, with its step."""
    return ((axis, step) for axis, step in enumerate(steps, -len(steps)) if step < math.inf)


def neighbour_pairs(offset: Sequence[int]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Index the places that have a neighbour at `offset`, and those neighbours."""
    spans = {0: slice(None), 1: slice(None, -1), -1: slice(1, None)}
    return (..., *(spans[move] for move in offset)), (..., *(spans[-move] for move in offset))


def squared_change(maps: Singles, offset: Sequence[int]) -> Singles:
    """Measure in (maps, ...) the squared distance from each place to its neighbour at `offset`."""
    here, there = neighbour_pairs(offset)
    change = maps[there] - maps[here]
    total: Singles = np.einsum("m...,m...->...", change, change)
    return total


def edge_strength(maps: Singles, steps: Sequence[float], sigma: float = 0) -> Singles:
    """Measure how fast (maps, ...) change together at each place, once smoothed by `sigma`."""
    maps = gaussian(maps, sigma, steps) if sigma else maps
    squares = np.zeros(maps.shape[1:], np.float32)
    for axis, step in spatial_axes(steps):
        offset = (1,) + (0,) * (-1 - axis)
        change = squared_change(maps, offset) / (2 * step**2)
        for side in neighbour_pairs(offset):
            squares[side] += change
    return np.sqrt(squares, out=squares)


def connectivity(steps: Sequence[float], *, diagonal: bool = False) -> Mask:
    """Tell which neighbours touch, as a structure for `scipy.ndimage`. Time points never do."""
    structure: Mask = ndimage.generate_binary_structure(len(steps), len(steps) if diagonal else 1)
    for axis, step in enumerate(steps):
        if step == math.inf:
            structure.swapaxes(0, axis)[::2] = False
    return structure


def neighbourhood(steps: Sequence[float]) -> list[int]:
    """Give the sides of the box of a pixel's neighbours. Planes that lie far apart have none."""
    return [3 if step < 2 else 1 for step in steps]


def inner_pixels(labels: NDArray[Any], steps: Sequence[float]) -> Mask:
    """Find the labelled pixels whose whole `neighbourhood` has their label."""
    is_inner: Mask = labels != 0
    for axis, side in enumerate(neighbourhood(steps), -len(steps)):
        if side > 1:
            here, there = neighbour_pairs((1,) + (0,) * (-1 - axis))
            agree = (labels[here] == labels[there]) & is_inner[here] & is_inner[there]
            is_inner[here] &= agree
            is_inner[there] &= agree
    return is_inner


def depth_of(mask: Mask, steps: Sequence[float]) -> Singles:
    """Return the distance from the background. An object may go on beyond the image's border."""
    if mask.all():
        mask = np.pad(mask, 1)
        return depth_of(mask, steps)[(slice(1, -1),) * mask.ndim]
    if mask.ndim < 3:
        return np.asarray(ndimage.distance_transform_edt(mask, steps), np.float32)

    def in_plane(plane: Mask) -> Singles:
        return np.full(plane.shape, np.inf, "f4") if plane.all() else depth_of(plane, steps[1:])

    # On a volume SciPy's transform is several times slower than on its planes, and has one thread.
    flat = np.stack(run_each(in_plane, list(mask))) ** 2
    squares = flat.copy()
    for apart in range(1, len(mask)):
        if (rise := np.float32(apart * steps[0]) ** 2) >= squares.max():
            break
        np.minimum(squares[apart:], flat[:-apart] + rise, out=squares[apart:])
        np.minimum(squares[:-apart], flat[apart:] + rise, out=squares[:-apart])
    return np.sqrt(squares, out=squares)


def without_holes(mask: Mask, radius: float) -> Mask:
    """Fill each plane's holes of up to that radius."""
    in_plane = np.zeros((3,) * mask.ndim, bool)
    in_plane[(1,) * (mask.ndim - 2)] = ndimage.generate_binary_structure(2, 1)
    gaps: Integers = ndimage.label(~mask, in_plane)[0]
    is_filled = np.bincount(gaps.ravel()) < math.pi * radius**2
    is_filled[gaps[..., [0, -1], :]] = is_filled[gaps[..., [0, -1]]] = False
    is_filled[0] = True
    return np.asarray(is_filled.take(gaps))
