"""Where a result matches the query."""

import numpy as np
from scipy.spatial.distance import cdist

from ..comparison.matching import tile_matches
from ..description import Description
from ..images.arrays import Floats
from ..tolerance.space import squared_reach
from .recipe import Query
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
    points, reach = query.tiles.points, squared_reach(epsilon)
    across = cdist(points, result.points, "sqeuclidean") <= reach
    within = cdist(points[inside], points[inside], "sqeuclidean") <= reach
    own = np.full(len(points), np.nan)
    own[inside] = np.minimum(1, across[inside].sum(axis=1) / within.sum(axis=1))
    other = across[inside].sum(axis=0) / np.maximum(1, across.sum(axis=0))
    # Against what the region's own tiles score, or a painted foal beside its mare would stay dim.
    alike = (cdist(points[inside], points, "sqeuclidean") <= reach).sum(axis=1)
    other = np.minimum(1, other / np.median(within.sum(axis=1) / alike))
    return own, np.where(result.present, other, np.nan)
