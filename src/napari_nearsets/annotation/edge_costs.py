"""How strong an edge lies between neighbouring tiles, and smoothing that stops at such edges."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Singles
from ..core.filters import neighbour_pairs, spatial_axes, squared_change
from ..core.kernels import bare_kernel

RIGHT, DOWN, DOWN_LEFT, DOWN_RIGHT, NEXT_PLANE = range(5)
_OFFSETS = (0, 1), (1, 0), (1, -1), (1, 1), (1, 0, 0)
_ALONG_AXIS = {-1: RIGHT, -2: DOWN, -3: NEXT_PLANE}
# Each round is a quarter as strong as the last, and wipes out the streaks that it left.
_ROUNDS = (16 / 21, 4 / 21, 1 / 21)


@dataclass(frozen=True, eq=False)
class EdgeCosts:
    """The squared contrast from each tile to its neighbours, with 1 for the image's average."""

    maps: Singles
    """Towards `RIGHT` and so on. The other neighbours lie opposite; a plane has no next one."""
    steps: tuple[float, ...]

    @classmethod
    def of(
        cls, features: Singles, steps: tuple[float, ...], salience: Singles | None = None
    ) -> "EdgeCosts":
        """The change of `features` from tile to tile, times the `salience` of the place."""
        offsets = _OFFSETS if len(steps) > 2 and steps[-3] < math.inf else _OFFSETS[:NEXT_PLANE]
        maps = np.zeros((len(offsets), *features.shape[1:]), np.float32)
        for offset, out in zip(offsets, maps, strict=True):
            here, there = neighbour_pairs(offset)
            out[here] = squared_change(features, offset) / int(np.count_nonzero(offset))
            if salience is not None:
                out[here] *= (salience[here] + salience[there]) ** 2
        if (average := float(np.sqrt(maps[: DOWN + 1]).mean())) > 1e-7:
            maps /= average**2
        return cls(maps, steps)

    def smooth(self, maps: Singles, strength: float, edge: float) -> Singles:
        """Smooth each of (maps, ...) in space. A cost of `edge` quarters the coupling.

        This is the fast global smoother of Min et al. (IEEE Trans. Image Processing 23(12), 2014).
        It solves tridiagonal systems along each axis in turn, so time grows only with the tiles.
        """
        couplings = {}
        for axis, step in reversed(list(spatial_axes(self.steps))):
            costs = self.maps[_ALONG_AXIS[axis]].swapaxes(0, axis)
            coupling = np.float32(strength / step**2) / (1 + costs / np.float32(edge)) ** 2
            couplings[axis] = np.ascontiguousarray(coupling).reshape(len(coupling), -1)
        for share in _ROUNDS:
            for axis, coupling in couplings.items():
                # The kernel solves along the first axis of a map, many lines at once.
                lines = maps.swapaxes(1, axis).copy()
                columns = lines.reshape(len(maps), *coupling.shape)
                scratch = np.empty((2, *coupling.shape), np.float32)
                _solve_columns(columns, coupling * np.float32(share), *scratch)
                maps = lines.swapaxes(1, axis)
        return np.ascontiguousarray(maps)


@bare_kernel
def _solve_columns(maps: Singles, couplings: Singles, pivots: Singles, carries: Singles) -> None:
    """Thomas's algorithm in place. `couplings[y]` ties row y to row y + 1."""
    rows, columns = couplings.shape
    one = np.float32(1)
    for x in range(columns):
        couplings[rows - 1, x] = 0
    for y in range(rows):
        for x in range(columns):
            above = couplings[y - 1, x] * (one - carries[y - 1, x]) if y else np.float32(0)
            pivots[y, x] = one / (one + couplings[y, x] + above)
            carries[y, x] = couplings[y, x] * pivots[y, x]
    for values in maps:
        for x in range(columns):
            values[0, x] *= pivots[0, x]
        for y in range(1, rows):
            line, last, ties, pivot = values[y], values[y - 1], couplings[y - 1], pivots[y]
            for x in range(columns):
                line[x] = (line[x] + ties[x] * last[x]) * pivot[x]
        for y in range(rows - 2, -1, -1):
            line, last, carry = values[y], values[y + 1], carries[y]
            for x in range(columns):
                line[x] += carry[x] * last[x]
