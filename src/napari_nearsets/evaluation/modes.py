"""The mean-shift procedure: each pixel climbs to a mode of the density in position and colour.

The kernel is flat within one bandwidth in space and one in colour. The image is laid out as
overlapping upright strips, so that any window is one stretch of memory, and is held in fixed
point, since the compiler may only vectorise a sum of whole numbers.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..core.arrays import Floats, Singles
from ..core.kernels import inlined, kernel
from ..core.progress import Progress, silent
from ..core.threads import run_each

Shorts: TypeAlias = NDArray[np.int16]

MAX_SPATIAL = 100
"""Up to this bandwidth the sums over a window fit 32 bits."""

_MAX_STEPS = 100
_SETTLED = 0.01**2  # the squared step, in bandwidths, at which a point has reached its mode
_UNIT = 128  # fixed-point steps in one unit of L*u*v*
_NOWHERE = 30_000  # the column of a pixel that is missing or outside: no window reaches it
_WORK_PER_TASK = 2_000_000


def find_modes(
    colours: Singles, spatial: float, colour: float, progress: Progress = silent
) -> Singles:
    """Where each pixel of (bands, height, width) ends: y, x and colour, in bandwidths, or NaN."""
    bands, height, width = colours.shape
    reach = math.ceil(spatial)
    stride = math.ceil(reach / 2)
    strips = _strips(colours, reach, stride)
    lanes = strips.shape[-1]
    strips = strips.reshape(*strips.shape[:2], -1)
    rows = np.repeat(np.arange(2 * reach + 1, dtype=np.int16), lanes)
    bandwidths = np.array([spatial] * 2 + [colour * _UNIT] * bands, np.float64)
    modes = np.full((height, width, 2 + bands), np.nan, np.float32)
    step = max(1, _WORK_PER_TASK // (width * len(rows)))

    def climb_rows(top: int) -> None:
        _climb_rows(strips, rows, reach, stride, bandwidths, top, modes[top : top + step])

    run_each(climb_rows, range(0, height, step), progress)
    return modes


def _strips(colours: Singles, reach: int, stride: int) -> Shorts:
    """(strips, 1 + bands, height, lanes): each pixel's lane in its strip, then its colour."""
    lanes = 2 * reach + stride
    planes = np.concatenate([np.isfinite(colours[:1]), np.rint(np.nan_to_num(colours) * _UNIT)])
    padded = np.pad(planes.astype(np.int16), ((0, 0), (0, 0), (reach, reach + stride - 1)))
    strips = sliding_window_view(padded, lanes, axis=2)[:, :, ::stride].transpose(2, 0, 1, 3).copy()
    strips[:, 0] = np.where(strips[:, 0], np.arange(lanes, dtype=np.int16), _NOWHERE)
    return strips


@kernel
def _climb_rows(
    strips: Shorts,
    rows: Shorts,
    reach: int,
    stride: int,
    bandwidths: Floats,
    top: int,
    modes: Singles,
) -> None:
    lanes = 2 * reach + stride
    point, mean = np.empty(len(bandwidths)), np.empty(len(bandwidths))
    distances, inside = np.empty(len(rows), np.float32), np.empty(len(rows), np.int16)
    for y in range(top, top + modes.shape[0]):
        for x in range(modes.shape[1]):
            pixel = strips[x // stride, :, y * lanes + reach + x % stride]
            if pixel[0] == _NOWHERE:
                continue
            point[0], point[1] = y, x
            for band in range(1, len(pixel)):
                point[1 + band] = pixel[band]
            for _ in range(_MAX_STEPS):
                _window_mean(
                    strips, rows, reach, stride, bandwidths, point, distances, inside, mean
                )
                step = 0.0
                for axis in range(len(point)):
                    step += ((mean[axis] - point[axis]) / bandwidths[axis]) ** 2
                    point[axis] = mean[axis]
                if step < _SETTLED:
                    break
            for axis in range(len(point)):
                modes[y - top, x, axis] = point[axis] / bandwidths[axis]


@inlined
def _window_mean(
    strips: Shorts,
    rows: Shorts,
    reach: int,
    stride: int,
    bandwidths: Floats,
    point: Floats,
    distances: Singles,
    inside: Shorts,
    mean: Floats,
) -> None:
    """Set `mean` to that of the pixels in the window round `point`, or to `point` if none is."""
    lanes, strip = 2 * reach + stride, int(point[1]) // stride
    top, left = max(0, int(point[0]) - reach), strip * stride - reach
    # Unsigned indices spare the test for a negative one, which would keep the loops scalar.
    start = np.uint64(top * lanes)
    size = np.uint64(min(len(rows), strips.shape[2] - top * lanes))

    distances[:] = 0
    for band in range(1, strips.shape[1]):
        centre = np.float32(point[1 + band])
        for k in range(size):
            distances[k] += (np.float32(strips[strip, band, start + np.uint64(k)]) - centre) ** 2
    y, x = np.float32(point[0] - top), np.float32(point[1] - left)
    space_limit, colour_limit = np.float32(bandwidths[0] ** 2), np.float32(bandwidths[2] ** 2)
    count = down = np.int32(0)
    for k in range(size):
        lane = strips[strip, 0, start + np.uint64(k)]
        near = (np.float32(rows[k]) - y) ** 2 + (np.float32(lane) - x) ** 2 <= space_limit
        inside[k] = near & (distances[k] <= colour_limit)
        count = np.int32(count + inside[k])
        down = np.int32(down + inside[k] * rows[k])
    if count == 0:
        mean[:] = point
        return
    for plane in range(strips.shape[1]):
        total = np.int32(0)
        for k in range(size):
            total = np.int32(total + inside[k] * strips[strip, plane, start + np.uint64(k)])
        mean[1 + plane] = total / count
    mean[0] = top + down / count
    mean[1] += left
