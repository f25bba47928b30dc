"""How well each tile is matched on the other side: nNM, and where two images differ."""

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from ..core.progress import Progress, silent
from ..sets.cliques.bits import Words
from ..sets.graph import all_tolerant, count_tolerant
from ..sets.space import Tiles
from .pair import Pair, sides

MAX_TILES = 60_000
"""The most distinct descriptions in a pair. The work grows with its square."""


def tile_matches(
    x: Tiles, y: Tiles, *, epsilon: float | None = None, progress: Progress = silent
) -> tuple[Floats, Floats]:
    """For each tile of `x` and of `y`, nNM's r: from 0 to 1, or NaN for a missing tile.

    It is 1 where tiles like this one are as common in the other image as in its own, and 0 where
    the other has none.

    >>> tile_matches([[0.1], [0.9]], [[0.1], [0.1]], epsilon=0.2)
    (array([0.5, 0. ]), array([0.5, 0.5]))
    """
    pair = Pair.of(x, y)
    ratios = vertex_matches(pair, pair.spaces[0].checked_epsilon(epsilon), progress)
    of_x, of_y = (np.full(len(space.points), np.nan) for space in pair.spaces)
    for out, space, vertices in zip((of_x, of_y), pair.spaces, pair.vertex_of, strict=True):
        out[space.present] = ratios[vertices]
    return of_x, of_y


def vertex_matches(pair: Pair, epsilon: float, progress: Progress = silent) -> Floats:
    if all_tolerant(pair.points, epsilon):
        return np.ones(len(pair.points))
    check_size(pair, MAX_TILES, "Use larger tiles, or smaller images.")
    return balance(pair, count_tolerant(pair.points, pair.points, epsilon, pair.weights, progress))


def balance(pair: Pair, totals: Words) -> Floats:
    """min(a, b) / max(a, b), where a and b are the shares of X and of Y in `totals`."""
    a, b = (
        count / len(all_of) for count, all_of in zip(sides(totals), pair.vertex_of, strict=True)
    )
    return np.asarray(np.minimum(a, b) / np.maximum(a, b))


def nnm(pair: Pair, ratios: Floats) -> float:
    return float(sum(ratios[vertices].mean() for vertices in pair.vertex_of) / 2)


def check_size(pair: Pair, limit: int, remedy: str) -> None:
    if len(pair.points) > limit:
        raise InputError(
            f"The two have {len(pair.points):,} different tiles, and the limit is {limit:,}. "
            + remedy
        )
