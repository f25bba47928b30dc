"""The tolerance graph from approximate nearest neighbours, as the NEAR system built it."""

import numpy as np

from ..core.arrays import Floats
from ..core.threads import thread_count
from .cliques.bits import Words, pack
from .neighbourhood import squared_distances
from .space import squared_reach

_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 16, 256
_SAMPLED_POINTS = 64


def approximate_conflicts(points: Floats, epsilon: float, seed: int) -> Words:
    """Like `conflict_matrix`, but tolerant pairs that the search misses count as conflicts."""
    count, reach = len(points), squared_reach(epsilon)
    sample = points[:: max(1, count // _SAMPLED_POINTS)]
    largest = max(int((squared_distances(points, at) <= reach).sum()) for at in sample)
    wanted = min(max(2 * largest, _FEWEST_NEIGHBOURS), _MOST_NEIGHBOURS)
    if wanted >= count:
        neighbours = np.tile(np.arange(count), (count, 1))
    else:
        from pynndescent import NNDescent  # importing it takes many seconds

        index = NNDescent(points, n_neighbors=wanted, random_state=seed, n_jobs=thread_count())
        neighbours = index.neighbor_graph[0]
    apart = ~np.eye(count, dtype=bool)
    for vertex, found in enumerate(neighbours):
        near = found[(found >= 0) & (squared_distances(points[found], points[vertex]) <= reach)]
        apart[vertex, near] = apart[near, vertex] = False
    return pack(apart, -(-count // 64))
