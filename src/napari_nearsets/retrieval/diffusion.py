"""The default ranking: likeness of signatures, spread along the graph of nearest neighbours.

An image that is like many images that are like the query moves up, even if it is not very like
the query itself. The graph is made for each query, among the images that are nearest to it, so no
graph of the whole folder is ever built or kept up to date.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from ..core.arrays import Floats, Integers, Mask
from .signatures import Vectors

POOL = 1000
"""How many images the graph has. The others follow them, by likeness alone."""

_NEIGHBOURS = 10
_ONE_SIDED = 0.1  # This is the weight of an edge that only one of its ends would choose.
_ONWARD = 0.95  # Each image passes on this share of what reaches it.
_FLOOR = 1e-3  # An image that is reached by less is ranked by its distance alone.
_SHUNNING = 4  # This power punishes lying nearer to the wrong images than to the right ones.
_TINY = 1e-6


def diffused_scores(
    likeness: Vectors,
    products: Callable[[Integers, Integers | None], Vectors],
    right: list[int],
    wrong: list[int],
    left_out: list[int],
) -> Floats:
    """Score each row from 0 to 1, given its `likeness` to the query; NaN if left out.

    Rows marked `right` are queries too and score 1. Those marked `wrong` repel, and score 0.
    `products` gives the likeness of some rows to some others, or with None to all.
    """
    to_query = _distances(likeness)
    marked = np.array(right + wrong, int)
    to_marked = _distances(products(marked, None))
    cost = _soft_minimum(np.vstack([to_query, to_marked[: len(right)]]))

    priority = cost.copy()
    priority[marked], priority[left_out] = -1, np.inf
    size = min(POOL + len(marked), int(np.isfinite(priority).sum()))
    pool = np.sort(np.argpartition(priority, size - 1)[:size])
    system = sparse.eye_array(size + 1) - _ONWARD * _graph(products(pool, pool), to_query[pool])
    liked, disliked = np.full(len(cost), _FLOOR), np.zeros(len(cost))
    liked[pool] += _spread(system, np.append(np.isin(pool, right), True))[:-1]
    if wrong:
        disliked[pool] = _spread(system, np.append(np.isin(pool, wrong), False))[:-1]
        cost *= (cost / _soft_minimum(to_marked[len(right) :])) ** _SHUNNING
    cost *= _FLOOR / liked * (1 + disliked / liked)

    # Costs span many powers of ten. This only spreads them out: it changes no rank.
    scores: Floats = np.clip(np.exp(-2 * np.cbrt(cost)), 1e-300, 1)
    scores[right], scores[wrong], scores[left_out] = 1, 0, np.nan
    return scores


def _distances(likeness: Vectors) -> Floats:
    return np.maximum(1 - likeness.astype(np.float64), _TINY)


def _soft_minimum(distances: Floats) -> Floats:
    """Take the harmonic mean down each column."""
    return np.asarray(len(distances) / (1 / distances).sum(axis=0))


def _graph(products: Vectors, to_query: Floats) -> sparse.csr_array:
    """Give the normalised weights among these images and the query, which is the last vertex."""
    count = len(products) + 1
    if count == 1:
        return sparse.csr_array((1, 1))
    distances = np.empty((count, count), np.float32)
    np.subtract(1, products, out=distances[:-1, :-1])
    distances[-1, :-1] = distances[:-1, -1] = to_query
    np.fill_diagonal(distances, np.inf)
    nearest, lengths = _nearest(distances, min(_NEIGHBOURS, count - 1))
    # Each length is relative to those round its two ends, since images lie thickly in some places.
    usual = lengths.mean(axis=1)
    weights = np.exp(-2 * np.minimum(lengths / np.sqrt(usual[:, None] * usual[nearest]), 20))
    weights /= np.sqrt(2 + np.arange(nearest.shape[1]))
    starts = np.arange(0, nearest.size + 1, nearest.shape[1])
    chosen = sparse.csr_array((weights.ravel(), nearest.ravel(), starts), shape=distances.shape)
    edges = chosen.minimum(chosen.T) + _ONE_SIDED * (chosen + chosen.T)
    scale = sparse.diags_array(edges.sum(axis=1) ** -0.5)
    return sparse.csr_array(scale @ edges @ scale)


def _nearest(distances: Vectors, count: int) -> tuple[Integers, Floats]:
    """Find each row's least columns in order, and their values. It spoils `distances`.

    For so few, picking the least again and again is several times quicker than a partition.
    """
    rows = np.arange(len(distances))
    nearest, lengths = np.empty((len(rows), count), np.int64), np.empty((len(rows), count))
    for k in range(count):
        nearest[:, k] = distances.argmin(axis=1)
        lengths[:, k] = distances[rows, nearest[:, k]]
        distances[rows, nearest[:, k]] = np.inf
    return nearest, np.maximum(lengths, _TINY)


def _spread(system: sparse.csr_array, sources: Mask) -> Floats:
    """Give how much reaches each vertex, when the sources share one unit and all pass it on."""
    reached: Floats = cg(system, sources / max(1, sources.sum()), rtol=1e-5)[0].clip(0)
    return reached
