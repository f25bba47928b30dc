"""Smoothing, local extremes and interpolation, several times quicker than those of ndimage.

They are compiled on first use, so they serve only where they are most of a job.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Mask, Singles
from ..core.boxes import BLOCK_SIDE, Box, map_blocks, within
from ..core.filters import LEAST_SIGMA, TRUNCATE
from ..core.kernels import bare_kernel, bare_step

GREATEST, LEAST, _SUM = range(3)
BLOCK_DEPTH = 32
"""The number of planes in a block of a volume."""


def smoothed(values: NDArray[Any], sigma: float, steps: Sequence[float]) -> Singles:
    """Give what `core.filters.gaussian` does."""
    windows = []
    for width in np.divide(sigma, steps):
        reach = int(TRUNCATE * width + 0.5) * (width >= LEAST_SIGMA)
        bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(width, LEAST_SIGMA)) ** 2)
        windows.append(np.asarray(bell / bell.sum(), np.float32))
    return _filtered(values, windows, _SUM)


def nearby(
    values: NDArray[Any], steps: Sequence[float], reach: int = 1, which: int = GREATEST
) -> Singles:
    """Take the `GREATEST` or the `LEAST` value within a reach along each of the last axes."""
    windows = [np.ones(2 * round(reach / step) + 1, np.float32) for step in steps]
    return _filtered(values, windows, which)


def dilated(mask: Mask, steps: Sequence[float], reach: int) -> Mask:
    """Grow a mask by a reach along each axis, block by block."""
    grown, halo = np.empty_like(mask), [round(reach / step) for step in steps]

    def work(box: Box, padded: Box) -> None:
        grown[box] = nearby(mask[padded], steps[-3:], reach)[within(box, padded)]

    side = [1] * mask.ndim + [BLOCK_DEPTH, BLOCK_SIDE, BLOCK_SIDE]
    map_blocks(work, mask.shape, halo=halo, side=side[-mask.ndim :])
    return grown


def interpolated(bands: Singles, places: Singles) -> Singles:
    """Sample (bands, ...) linearly at (axes, ...) places, whose weights all bands share."""
    volumes = np.ascontiguousarray(bands).reshape(len(bands), -1, *bands.shape[-2:])
    *deep, down, across = places.reshape(len(places), -1)
    out = np.empty((len(bands), len(down)), np.float32)
    _interpolate(volumes, deep[0] if deep else np.zeros_like(down), down, across, out)
    return out.reshape(-1, *places.shape[1:])


def _filtered(values: NDArray[Any], windows: list[Singles], how: int) -> Singles:
    *deep, down, across = windows
    result = _in_planes(np.ascontiguousarray(values, np.float32), down, across, how)
    if deep and len(deep[0]) > 1:  # Along the depth, each plane is taken as one long row.
        rows = result.reshape(*values.shape[:-2], -1)
        result = _in_planes(rows, deep[0], np.ones(1, np.float32), how)
    return result.reshape(values.shape)


def _in_planes(values: Singles, down: Singles, across: Singles, how: int) -> Singles:
    planes = values.reshape(-1, *values.shape[-2:])
    row, out = np.empty(planes.shape[-1] + len(across) - 1, np.float32), np.empty_like(planes)
    _filter_planes(planes, down, across, how, row, out)
    return out


@bare_kernel
def _filter_planes(
    planes: Singles, down: Singles, across: Singles, how: int, row: Singles, out: Singles
) -> None:
    """Filter down into a `row` with margins, which stays in the cache, and then across it."""
    count, height, width = planes.shape
    margin = len(across) // 2
    middle = row[margin : margin + width]
    for plane in range(count):
        for y in range(height):
            for k in range(len(down)):
                source = planes[plane, _mirrored(y + k - len(down) // 2, height)]
                _fold(middle, source, down[k], how, k)
            for k in range(margin):
                row[k] = middle[_mirrored(k - margin, width)]
                row[margin + width + k] = middle[_mirrored(width + k, width)]
            for k in range(len(across)):
                _fold(out[plane, y], row[k:], across[k], how, k)


@bare_step
def _mirrored(place: int, length: int) -> int:
    place %= 2 * length
    return min(place, 2 * length - 1 - place)


@bare_step
def _fold(total: Singles, values: Singles, weight: float, how: int, done: int) -> None:
    """Take one more row into a total, of which `done` rows are part already."""
    for x in range(len(total)):
        old, new = total[x], weight * values[x]
        if done:
            new = old + new if how == _SUM else max(old, new) if how == GREATEST else min(old, new)
        total[x] = new


@bare_kernel
def _interpolate(
    volumes: Singles, deep: Singles, down: Singles, across: Singles, out: Singles
) -> None:
    count, depth, height, width = volumes.shape
    for k in range(len(down)):
        z, behind, dz = _between(deep[k], depth)
        y, below, dy = _between(down[k], height)
        x, beside, dx = _between(across[k], width)
        for band in range(count):
            total = np.float32(0)
            for far in range(1 + (dz > 0)):
                plane = volumes[band, behind if far else z]
                upper = plane[y, x] + dx * (plane[y, beside] - plane[y, x])
                lower = plane[below, x] + dx * (plane[below, beside] - plane[below, x])
                total += (upper + dy * (lower - upper) - total) * (dz if far else np.float32(1))
            out[band, k] = total


@bare_step
def _between(place: Any, length: int) -> tuple[Any, Any, Any]:
    """Give the pixels on both sides of a place, unsigned for speed, and the second one's weight."""
    place = min(max(place, np.float32(0)), np.float32(length - 1))
    first = int(place)
    return np.uintp(first), np.uintp(min(first + 1, length - 1)), place - np.float32(first)
