"""The cheapest way from a label's strokes to every tile."""

import math

import numpy as np

from ..images.arrays import Integers
from ..runtime.kernels import inlined, kernel
from .contrast import DOWN, DOWN_LEFT, DOWN_RIGHT, RIGHT, Contrast
from .maps import Maps, plane_of

PLANE_STEP = 0.25
"""The length of a step to the next plane, in tiles: planes lie about a pixel apart."""

_UNREACHED = np.float32(1e30)
_SETTLED = np.float32(0.999)  # a smaller gain than this factor is not passed on
_DIAGONAL = np.float32(math.sqrt(2))
_STACK_ROUNDS = 3


def path_costs(sources: Integers, tolls: Maps, levels: Maps, borders: Contrast) -> Maps:
    """The least cost of a path from any of the tiles `sources` to each tile.

    A step from tile i to its neighbour j costs length × (borders[i, j] + tolls[j]) +
    |levels[i] − levels[j]|. In a stack a path may turn back through the planes five times.
    """
    costs = np.full(tolls.shape, _UNREACHED)
    costs.flat[sources] = 0
    planes = list(np.ndindex(*tolls.shape[:-2]))

    def settle(plane: tuple[int, ...]) -> None:
        _settle(costs[plane], tolls[plane], levels[plane], plane_of(borders.within, plane))

    def pull(plane: tuple[int, ...], axis: int, move: int) -> bool:
        """Step into `plane` from the one before it, and tell whether that gained anything."""
        if not 0 <= plane[axis] - move < tolls.shape[axis]:
            return False
        source = (*plane[:axis], plane[axis] - move, *plane[axis + 1 :])
        border = borders.between[axis][min(plane, source)]
        offer = costs[source] + border + PLANE_STEP * tolls[plane]
        offer += np.abs(levels[plane] - levels[source])
        gained = bool((offer < costs[plane] * _SETTLED).any())
        np.minimum(costs[plane], offer, out=costs[plane])
        return gained

    for plane in planes:
        if costs[plane].min() == 0:
            settle(plane)
    for move in (1, -1) * _STACK_ROUNDS:
        for plane in planes[::move]:
            if sum(pull(plane, axis, move) for axis in range(len(plane))):
                settle(plane)
    return costs


@kernel
def _settle(costs: Maps, tolls: Maps, levels: Maps, borders: Maps) -> None:
    """Sweep down and up until nothing gains. Unlike a priority queue, whole rows vectorise."""
    rows, columns = costs.shape
    # For each direction of sweep, the rows that have gains to pass on.
    waiting = np.ones((2, rows), np.bool_)
    offers = np.empty(columns, np.float32)
    for row in range(rows):
        _along(costs[row], tolls[row], levels[row], borders[RIGHT, row])
    while waiting.any():
        for upward in range(2):
            for turn in range(rows):
                source = rows - 1 - turn if upward else turn
                row = source - 1 if upward else source + 1
                has_news, waiting[upward, source] = waiting[upward, source], False
                if not has_news or turn == rows - 1:
                    continue
                _offer(offers, costs[source], tolls[row], levels, borders, source, row)
                if _accept(costs[row], offers):
                    _along(costs[row], tolls[row], levels[row], borders[RIGHT, row])
                    waiting[:, row] = True


@inlined
def _offer(
    offers: Maps, costs: Maps, tolls: Maps, levels: Maps, borders: Maps, source: int, row: int
) -> None:
    """The cheapest step into each tile of `row` from the three nearest of the row `source`."""
    here, there, upper = levels[row], levels[source], min(source, row)
    straight = borders[DOWN, upper]
    falling, rising = borders[DOWN_RIGHT, upper], borders[DOWN_LEFT, upper, 1:]
    from_left, from_right = (falling, rising) if source < row else (rising, falling)
    for x in range(len(offers)):
        offers[x] = costs[x] + straight[x] + tolls[x] + abs(here[x] - there[x])
    _offer_diagonal(offers[1:], costs, tolls[1:], here[1:], there, from_left)
    _offer_diagonal(offers[:-1], costs[1:], tolls, here, there[1:], from_right)


@inlined
def _offer_diagonal(
    offers: Maps, costs: Maps, tolls: Maps, here: Maps, there: Maps, borders: Maps
) -> None:
    for x in range(len(offers)):
        offer = costs[x] + _DIAGONAL * (borders[x] + tolls[x]) + abs(here[x] - there[x])
        offers[x] = offer if offer < offers[x] else offers[x]


@inlined
def _accept(costs: Maps, offers: Maps) -> bool:
    gained = False
    for x in range(len(costs)):
        gained |= offers[x] < costs[x] * _SETTLED
        costs[x] = offers[x] if offers[x] < costs[x] else costs[x]
    return gained


@inlined
def _along(costs: Maps, tolls: Maps, levels: Maps, borders: Maps) -> None:
    best = costs[0]
    for x in range(1, len(costs)):
        best += borders[x - 1] + tolls[x] + abs(levels[x] - levels[x - 1])
        best = costs[x] = best if best < costs[x] else costs[x]
    for x in range(len(costs) - 2, -1, -1):
        best += borders[x] + tolls[x] + abs(levels[x] - levels[x + 1])
        best = costs[x] = best if best < costs[x] else costs[x]
