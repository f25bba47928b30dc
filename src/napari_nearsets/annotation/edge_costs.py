"""The edges between neighbouring tiles, smoothing that stops at them, and paths across them."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Integers, Mask, Singles
from ..core.filters import neighbour_pairs, spatial_axes, squared_change
from ..core.kernels import bare_kernel, bare_step

RIGHT, DOWN, DOWN_LEFT, DOWN_RIGHT, NEXT_PLANE = range(5)
_OFFSETS = (0, 1), (1, 0), (1, -1), (1, 1), (1, 0, 0)
_ALONG_AXIS = {-1: RIGHT, -2: DOWN, -3: NEXT_PLANE}
# Each round is a quarter as strong as the last, and wipes out the streaks that it left.
_ROUNDS = (16 / 21, 4 / 21, 1 / 21)
_UNREACHED = np.float32(1e30)
_SETTLED = np.float32(0.999)  # A smaller gain than this factor is not passed on.
_DIAGONAL = np.float32(math.sqrt(2))
_VOLUME_SWEEPS = 6


@dataclass(frozen=True, eq=False)
class EdgeCosts:
    """The squared contrast from each tile to its neighbours, with 1 for the image's average."""

    maps: Singles
    """A map towards `RIGHT` and so on. The other neighbours lie opposite; a plane has no next."""
    steps: tuple[float, ...]

    @classmethod
    def of(
        cls, features: Singles, steps: tuple[float, ...], salience: Singles | None = None
    ) -> "EdgeCosts":
        """Measure the change of `features` from tile to tile, times the `salience` of the place."""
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
            coupling = strength / step**2 / (1 + costs / edge) ** 2
            couplings[axis] = np.ascontiguousarray(coupling).reshape(len(coupling), -1)
        for share in _ROUNDS:
            for axis, coupling in couplings.items():
                # The kernel solves along the first axis of a map, many lines at once.
                lines = maps.swapaxes(1, axis).copy()
                columns = lines.reshape(len(maps), *coupling.shape)
                scratch = np.empty((2, *coupling.shape), np.float32)
                _solve_columns(columns, coupling * share, *scratch)
                maps = lines.swapaxes(1, axis)
        return np.ascontiguousarray(maps)


@bare_kernel
def _solve_columns(maps: Singles, couplings: Singles, pivots: Singles, carries: Singles) -> None:
    """Solve in place by Thomas's algorithm. `couplings[y]` ties row y to row y + 1."""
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


def path_costs(sources: Integers, tile_costs: Singles, edges: EdgeCosts) -> Singles:
    """Find the least cost of a path from any of the tiles `sources` to each tile.

    A step pays for the edge that it crosses, and for the tile that it enters times its length.
    In a volume a path may turn back through the planes five times. None leaves its time point.
    """
    costs = np.full(tile_costs.shape, _UNREACHED)
    costs.flat[sources] = 0
    (*_, down, across), (*_, rows, columns) = edges.steps, tile_costs.shape
    lengths = np.float32(across), np.float32(down), np.float32(math.hypot(across, down))

    def settle(plane: tuple[int, ...]) -> None:
        in_plane = np.ascontiguousarray(np.moveaxis(edges.maps, 0, -3)[plane][:NEXT_PLANE])
        waiting, offers = np.ones((2, rows), np.bool_), np.empty(columns, np.float32)
        _settle(costs[plane], tile_costs[plane], in_plane, lengths, waiting, offers)

    planes = list(np.ndindex(*costs.shape[:-2]))
    for plane in planes:
        if costs[plane].min() == 0:
            settle(plane)
    for sweep in range(_VOLUME_SWEEPS * (len(edges.maps) > NEXT_PLANE)):
        move = -1 if sweep % 2 else 1
        for plane in planes[::move]:
            if 0 <= plane[-1] - move < len(costs[plane[:-1]]):
                source = (*plane[:-1], plane[-1] - move)
                offer = costs[source] + edges.maps[NEXT_PLANE][min(plane, source)]
                offer += edges.steps[-3] * tile_costs[plane]
                if (offer < costs[plane] * _SETTLED).any():
                    np.minimum(costs[plane], offer, out=costs[plane])
                    settle(plane)
    return costs


@bare_kernel
def _settle(
    costs: Singles,
    tile_costs: Singles,
    edges: Singles,
    lengths: tuple[np.float32, np.float32, np.float32],
    waiting: Mask,
    offers: Singles,
) -> None:
    """Sweep down and up until nothing gains. Unlike a priority queue, whole rows vectorise.

    `waiting` holds, for each direction, the rows with gains to pass on.
    """
    rows, columns = costs.shape
    across, down, diagonal = lengths
    for row in range(rows):
        _along(costs[row], tile_costs[row], edges[RIGHT, row], across)
    has_gained = True
    while has_gained:
        has_gained = False
        for upward in range(2):
            for turn in range(rows):
                source = rows - 1 - turn if upward else turn
                row = source - 1 if upward else source + 1
                has_news, waiting[upward, source] = waiting[upward, source], False
                if not has_news or turn == rows - 1:
                    continue
                known, entered, upper = costs[source], tile_costs[row], min(source, row)
                straight = edges[DOWN, upper]
                falling, rising = edges[DOWN_RIGHT, upper], edges[DOWN_LEFT, upper, 1:]
                from_left, from_right = (rising, falling) if upward else (falling, rising)
                for x in range(columns):
                    offers[x] = known[x] + straight[x] + down * entered[x]
                _offer_diagonal(offers[1:], known, entered[1:], from_left, diagonal)
                _offer_diagonal(offers[:-1], known[1:], entered, from_right, diagonal)
                if _accept(costs[row], offers):
                    _along(costs[row], entered, edges[RIGHT, row], across)
                    waiting[0, row] = waiting[1, row] = has_gained = True


@bare_step
def _offer_diagonal(
    offers: Singles, known: Singles, entered: Singles, edges: Singles, length: np.float32
) -> None:
    for x in range(len(offers)):
        offer = known[x] + _DIAGONAL * edges[x] + length * entered[x]
        offers[x] = offer if offer < offers[x] else offers[x]


@bare_step
def _accept(costs: Singles, offers: Singles) -> bool:
    gained = False
    for x in range(len(costs)):
        gained |= offers[x] < costs[x] * _SETTLED
        costs[x] = offers[x] if offers[x] < costs[x] else costs[x]
    return gained


@bare_step
def _along(costs: Singles, entered: Singles, edges: Singles, length: np.float32) -> None:
    best = costs[0]
    for x in range(1, len(costs)):
        best += edges[x - 1] + length * entered[x]
        best = costs[x] = best if best < costs[x] else costs[x]
    for x in range(len(costs) - 2, -1, -1):
        best += edges[x] + length * entered[x]
        best = costs[x] = best if best < costs[x] else costs[x]
