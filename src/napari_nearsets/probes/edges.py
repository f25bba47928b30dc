"""Edges as Mallat's wavelet modulus maxima, found across tile borders."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..core.kernels import bare_kernel, summing_kernel
from .block import Block, reach_for
from .family import Probe, ProbeFamily

_TIE = 1e-7
_TAN_22_5 = math.tan(math.pi / 8)


@dataclass(frozen=True)
class Edges(ProbeFamily):
    """`scale` is the Gaussian's σ in pixels, and `threshold` the least slope of an edge."""

    scale: float = 1.0
    threshold: float = 0.02

    name = "edge"
    probes = (
        Probe("edge_present", "Whether the tile holds an edge", "edges", 0.41),
        Probe("edge_count", "The share of its pixels on an edge", "edges", 0.125),
        Probe("edge_orientation", "From upright edges (0) to level ones (1)", "edges", 0.28),
    )

    def __post_init__(self) -> None:
        if not (0.2 <= self.scale <= 100 and self.threshold >= 0):
            raise InputError("Edges take a scale from 0.2 to 100 pixels, and a threshold from 0.")

    @property
    def _radius(self) -> int:
        return int(4 * self.scale + 0.5)

    def overlap(self, window: int) -> int:
        return reach_for(self._radius + 1, margin=self._radius + 1)

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        offsets = np.arange(-self._radius, self._radius + 1)
        smooth = np.exp(-0.5 * (offsets / self.scale) ** 2)
        smooth /= smooth.sum()
        slope = smooth * offsets / self.scale**2
        grey = block.filled_grey(self._radius + 1, self.overlap(block.window))
        (height, width), (edges, turn) = block.grey.shape, np.zeros((2, *block.grid.shape))
        gradient, lines = np.empty((3, height + 2, width + 2)), np.empty((2, grey.shape[1]))
        _fill_gradient(grey, smooth, slope, lines[0], lines[1], gradient)
        scratch = np.empty(width), np.empty(width, np.int64)
        _sum_maxima(gradient, self.threshold, block.grey, block.window, *scratch, edges, turn)
        return self.by_name([np.sign(edges), edges / block.areas.clip(1), turn / edges.clip(1)])


@summing_kernel
def _fill_gradient(
    grey: Floats, smooth: Floats, slope: Floats, smoothed: Floats, sloped: Floats, out: Floats
) -> None:
    """Compute gy, gx and their length wherever the filters fit, by rows to stay in the cache.

    One filter is even and the other odd, so each pass takes a tap from either side.
    """
    last, radius = len(smooth) - 1, len(smooth) // 2
    for y in range(out.shape[1]):
        middle, weight = grey[y + radius], smooth[radius]
        for x in range(len(middle)):
            smoothed[x], sloped[x] = weight * middle[x], 0.0
        for tap in range(radius):
            before, after, even, odd = grey[y + tap], grey[y + last - tap], smooth[tap], slope[tap]
            for x in range(len(before)):
                smoothed[x] += even * (before[x] + after[x])
                sloped[x] += odd * (before[x] - after[x])
        gy, gx, length, middle = out[0, y], out[1, y], out[2, y], sloped[radius:]
        for x in range(len(length)):
            gy[x], gx[x] = weight * middle[x], 0.0
        for tap in range(radius):
            before, after, even, odd = sloped[tap:], sloped[last - tap :], smooth[tap], slope[tap]
            left, right = smoothed[tap:], smoothed[last - tap :]
            for x in range(len(length)):
                gy[x] += even * (before[x] + after[x])
                gx[x] += odd * (left[x] - right[x])
        for x in range(len(length)):
            length[x] = math.sqrt(gy[x] * gy[x] + gx[x] * gx[x])


@bare_kernel
def _sum_maxima(
    gradient: Floats,
    threshold: float,
    grey: Floats,
    window: int,
    is_edge: Floats,
    columns: Integers,
    edges: Floats,
    turn: Floats,
) -> None:
    """Count each tile's edge pixels, and sum their orientations. `gradient` has a margin of 1."""
    height, width = grey.shape
    for y in range(height):
        gy, gx = gradient[0, y + 1, 1:], gradient[1, y + 1, 1:]
        above, level, below = gradient[2, y], gradient[2, y + 1], gradient[2, y + 2]
        # Choosing among loaded values, and not among addresses, lets this loop vectorise.
        for x in range(width):
            ahead, behind = below[x], above[x + 2]
            other_ahead, other_behind = below[x + 2], above[x]
            if gy[x] * gx[x] > 0:
                ahead, behind = other_ahead, other_behind
            other_ahead, other_behind = level[x + 2], level[x]
            if abs(gy[x]) <= _TAN_22_5 * abs(gx[x]):
                ahead, behind = other_ahead, other_behind
            other_ahead, other_behind = below[x + 1], above[x + 1]
            if abs(gx[x]) < _TAN_22_5 * abs(gy[x]):
                ahead, behind = other_ahead, other_behind
            here = level[x + 1]
            is_edge[x] = (here > threshold + _TIE) & (here >= ahead - _TIE) & (here > behind + _TIE)
        count = 0
        for x in range(width):  # Listing the edge pixels first spares a branch that often misses.
            columns[count] = x
            count += is_edge[x] > 0
        for k in range(count):
            x = columns[k]
            if not math.isnan(grey[y, x]):
                edges[y // window, x // window] += 1
                turn[y // window, x // window] += math.atan(abs(gy[x] / gx[x])) * (2 / math.pi)
