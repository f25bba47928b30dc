"""Maximal cliques among more vertices than a conflict matrix should hold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats, Integers, Mask
from ...core.progress import Progress
from ..graph import all_tolerant, conflict_matrix
from ..neighbourhood import squared_distances
from ..space import squared_reach
from .nodes import root_nodes
from .search import Search

_LARGEST_MATRIX = 3000
"""With more vertices than this, the first class would be slow to come from a conflict matrix."""


@dataclass(frozen=True)
class _Node:
    candidates: Integers
    excluded: Integers
    members: tuple[Integers, ...]


def list_cliques(points: Floats, epsilon: float, progress: Progress) -> Iterator[Integers]:
    """Search as the kernel does, but from distances alone until a node is small enough for it."""
    if all_tolerant(points, epsilon):
        yield np.arange(len(points))
        return
    stack: list[Iterator[_Node]] = [
        (_Node(group, group[:0], ()) for group in _unconnected_groups(points, epsilon))
    ]
    while stack:
        progress(0.0)
        node = next(stack[-1], None)
        if node is None:
            stack.pop()
        elif not len(node.candidates):
            if not len(node.excluded):
                yield np.concatenate(node.members)
        elif len(node.candidates) + len(node.excluded) > _LARGEST_MATRIX:
            stack.append(_children(points, epsilon, node))
        else:
            vertices = np.concatenate([node.candidates, node.excluded])
            conflicts = conflict_matrix(points[vertices], epsilon)
            for _, batch in Search(conflicts, root_nodes(conflicts, len(node.excluded))).batches():
                progress(0.0)
                end = 0
                while end < len(batch):
                    start, end = end + 1, end + 1 + batch[end]
                    yield np.concatenate([*node.members, vertices[batch[start:end]]])


def _unconnected_groups(points: Floats, epsilon: float) -> list[Integers]:
    """Cut at gaps wider than ε along one axis, which no class spans: at a tiny ε there are many."""
    along = points[:, points.std(axis=0).argmax()]
    order = along.argsort(kind="stable").astype(np.int32)
    gaps = 1 + np.flatnonzero(np.diff(along[order]) ** 2 > squared_reach(epsilon))
    _, firsts = np.unique(4 * gaps // _LARGEST_MATRIX, return_index=True)
    return list(np.split(order, gaps[firsts]))


def _children(points: Floats, epsilon: float, node: _Node) -> Iterator[_Node]:
    vertices, count = np.concatenate([node.candidates, node.excluded]), len(node.candidates)
    reach = squared_reach(epsilon)
    pivots, universal = _pivots(points[vertices], count, epsilon)
    if universal[count:].any():
        return
    if universal.any():
        taken = universal[:count]
        yield _Node(node.candidates[~taken], node.excluded, (*node.members, node.candidates[taken]))
        return

    def tolerant_with(position: int) -> Mask:
        near = squared_distances(points[vertices], points[vertices[position]]) <= reach
        near[position] = False
        return near

    branches = min((np.flatnonzero(~tolerant_with(pivot)[:count]) for pivot in pivots), key=len)
    is_candidate = np.arange(len(vertices)) < count
    for position in [k for k in pivots if k in branches] + [*np.setdiff1d(branches, pivots)]:
        near = tolerant_with(position)
        members = (*node.members, vertices[position : position + 1])
        yield _Node(vertices[near & is_candidate], vertices[near & ~is_candidate], members)
        is_candidate[position] = False


def _pivots(points: Floats, candidates: int, epsilon: float) -> tuple[list[int], Mask]:
    """Vertices to try as the pivot, and those that the triangle inequality shows to fit with all.

    A class is about a ball of diameter ε, so a candidate on such a ball's border cuts off the most.
    """
    radii = np.sqrt(squared_distances(points, points[:candidates].mean(axis=0)))
    pivots = [int(np.abs(radii[:candidates] - epsilon / 2).argmin())]
    if len(points) > candidates:
        pivots.append(candidates + int(radii[candidates:].argmin()))
    universal = radii + radii[:candidates].max() <= epsilon
    universal[:candidates] &= radii[:candidates] + radii.max() <= epsilon
    return pivots, universal
