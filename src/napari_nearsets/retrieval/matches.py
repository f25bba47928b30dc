"""Where a result matches the query."""

import numpy as np

from ..comparison.matching import tile_matches
from ..core.arrays import Floats
from ..probes.description import Description
from ..sets.graph import count_tolerant
from .settings import Query
from .signatures import tiles_of_region


def match_maps(
    query: Query, result: Description, epsilon: float | None = None
) -> tuple[Floats, Floats]:
    """From 0 to 1 for each tile of the query and of the result, on their grids; else NaN."""
    if query.region is None:
        own, other = tile_matches(query.tiles, result, epsilon=epsilon)
    else:
        own, other = _region_matches(query, result, result.epsilon if epsilon is None else epsilon)
    return own.reshape(query.tiles.grid.shape), other.reshape(result.grid.shape)


def _region_matches(query: Query, result: Description, epsilon: float) -> tuple[Floats, Floats]:
    """nNM's r would punish a result for holding more than the region, so these look one way.

    A tile of the region is matched as far as the result has as many like it. A tile of the result
    is matched as far as the query's tiles that are like it lie in the region, so that the grass
    between a horse's legs does not light the whole field.
    """
    inside = tiles_of_region(query.tiles, query.region)
    sought, rest = query.tiles.points[inside], query.tiles.points[~inside]
    alike_inside = count_tolerant(sought, sought, epsilon)
    own = np.full(len(inside), np.nan)
    own[inside] = np.minimum(1, count_tolerant(sought, result.points, epsilon) / alike_inside)
    from_inside, from_rest = (count_tolerant(result.points, at, epsilon) for at in (sought, rest))
    # Against what the region's own tiles score, or a painted foal beside its mare would stay dim.
    usual = np.median(alike_inside / (alike_inside + count_tolerant(sought, rest, epsilon)))
    other = np.minimum(1, from_inside / np.maximum(1, from_inside + from_rest) / usual)
    return own, np.where(result.present, other, np.nan)
