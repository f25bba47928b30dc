"""The cheapest way from a label's strokes to every tile."""

import math

import numpy as np

from ..core.arrays import Integers, Mask, Singles
from ..core.boxes import crop, whole
from ..core.kernels import bare_kernel, bare_step
from .edge_costs import DOWN, DOWN_LEFT, DOWN_RIGHT, NEXT_PLANE, RIGHT, EdgeCosts

_UNREACHED = np.float32(1e30)
_SETTLED = np.float32(0.999)  # a smaller gain than this factor is not passed on
_DIAGONAL = np.float32(math.sqrt(2))
_VOLUME_SWEEPS = 6


def path_costs(sources: Integers, tile_costs: Singles, edges: EdgeCosts) -> Singles:
    """The least cost of a path from any of the tiles `sources` to each tile.

    A step pays for the edge that it crosses, and for the tile that it enters times its length.
    In a volume a path may turn back through the planes five times. None leaves its time point.
    """
    costs = np.full(tile_costs.shape, _UNREACHED)
    costs.flat[sources] = 0
    (*_, down, across), (*_, rows, columns) = edges.steps, tile_costs.shape
    lengths = np.float32(across), np.float32(down), np.float32(math.hypot(across, down))

    def settle(plane: tuple[int, ...]) -> None:
        in_plane = np.ascontiguousarray(
            crop(edges.maps[:NEXT_PLANE], plane + whole(costs.shape[-2:]))
        )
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
