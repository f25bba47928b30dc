"""Edges as Mallat's wavelet modulus maxima, found across tile borders."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..images.arrays import Floats
from ..images.grid import tile_means
from ..runtime.kernels import kernel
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
            raise ValueError("Edges take a scale from 0.2 to 100 pixels, and a threshold from 0.")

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
        is_edge, angles = _maxima(_gradient(grey, smooth, slope), self.threshold)
        if block.has_gaps:
            is_edge[block.levels < 0] = angles[block.levels < 0] = np.nan
        share = tile_means(is_edge, block.window)
        turn = tile_means(angles, block.window)
        return {
            "edge_present": np.ceil(share),
            "edge_count": share,
            "edge_orientation": np.divide(turn, share, np.zeros_like(share), where=share > 0),
        }


@kernel
def _gradient(grey: Floats, smooth: Floats, slope: Floats) -> Floats:
    """gy, gx and their length, wherever the filters fit: one row at a time, to stay in cache.

    One filter is even and the other odd, so each pass takes a tap from either side.
    """
    last, radius = len(smooth) - 1, len(smooth) // 2
    out = np.empty((3, grey.shape[0] - last, grey.shape[1] - last))
    smoothed, sloped = np.empty(grey.shape[1]), np.empty(grey.shape[1])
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
    return out


@kernel
def _maxima(gradient: Floats, threshold: float) -> Floats:
    """For all but the outermost pixels: 1 at an edge, and its folded orientation there."""
    height, width = gradient.shape[1] - 2, gradient.shape[2] - 2
    out, found = np.zeros((2, height, width)), np.empty(width, np.int64)
    for y in range(height):
        gy, gx = gradient[0, y + 1, 1:], gradient[1, y + 1, 1:]
        above, level, below = gradient[2, y], gradient[2, y + 1], gradient[2, y + 2]
        is_edge, angle = out[0, y], out[1, y]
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
        for x in range(width):  # listing the edge pixels first spares a branch that often misses
            found[count] = x
            count += is_edge[x] > 0
        for x in found[:count]:
            angle[x] = math.atan(abs(gy[x] / gx[x])) * (2 / math.pi)
    return out
