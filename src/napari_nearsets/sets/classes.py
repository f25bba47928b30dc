"""Tolerance classes, listed lazily, among any number of tiles."""

from collections.abc import Iterator

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.kernels import summing_kernel
from ..core.progress import Progress, silent
from .cliques.exhaustive import count_by_size
from .cliques.listing import list_cliques
from .graph import all_tolerant, conflict_matrix, distinct_rows
from .neighbourhood import neighbourhood, squared_distances
from .space import Space, Tiles, squared_reach

_MOST_COUNTED_VERTICES = 9000
_COUNTING_BUDGET = 300_000_000


def tolerance_classes(
    tiles: Tiles,
    *,
    epsilon: float | None = None,
    containing: int | None = None,
    progress: Progress = silent,
) -> Iterator[Integers]:
    """List the maximal sets of tiles that are all within `epsilon` of one another.

    Parameters
    ----------
    tiles
        A description, or a plain (tiles, probes) array.
    epsilon
        How far apart alike tiles may be. The default comes from the probes.
    containing
        A tile's number, for only the classes that hold it.
    progress
        Called now and then so that it can cancel. The share done is not known.

    Returns
    -------
    iterator of ndarray
        Each class's sorted tile numbers. There may be billions, so take only as many as you need.
        With `containing`, the class that is centred on that tile comes first.

    Examples
    --------
    >>> sorted(c.tolist() for c in tolerance_classes([[0.1], [0.2], [0.3], [0.5]], epsilon=0.1))
    [[0, 1], [1, 2], [3]]
    """
    numbers, epsilon, points = _members(tiles, epsilon, containing)

    def classes() -> Iterator[Integers]:
        if not len(numbers):
            return
        vertices, vertex_of = distinct_rows(points)
        cliques = list_cliques(vertices, epsilon, progress)
        if containing is not None:
            centre = points[np.searchsorted(numbers, containing)]
            cliques = _with_first(_centred_clique(vertices, centre, epsilon), cliques)
        by_vertex = numbers[np.argsort(vertex_of, kind="stable")]
        sizes = np.bincount(vertex_of)
        starts = np.cumsum(sizes) - sizes
        for clique in cliques:
            lengths = sizes[clique]
            offsets = np.repeat(starts[clique] - (np.cumsum(lengths) - lengths), lengths)
            yield np.sort(by_vertex[offsets + np.arange(len(offsets))])

    return classes()


def count_classes(
    tiles: Tiles,
    *,
    epsilon: float | None = None,
    containing: int | None = None,
    progress: Progress = silent,
) -> int | None:
    """Count the tolerance classes without listing them.

    Parameters
    ----------
    tiles
        A description, or a plain (tiles, probes) array.
    epsilon
        How far apart alike tiles may be. The default comes from the probes.
    containing
        A tile's number, for only the classes that hold it.
    progress
        Called now and then so that it can cancel. The share done is not known.

    Returns
    -------
    int or None
        How many classes `tolerance_classes` would give, or None if they cannot be counted quickly.

    Examples
    --------
    >>> count_classes([[0.1], [0.2], [0.3], [0.5]], epsilon=0.1)
    3
    """
    numbers, epsilon, points = _members(tiles, epsilon, containing)
    if not len(numbers):
        return 0
    vertices, _ = distinct_rows(points)
    if all_tolerant(vertices, epsilon):
        return 1
    if len(vertices) > _MOST_COUNTED_VERTICES:
        return None
    conflicts = conflict_matrix(vertices, epsilon, progress)
    no_weights = np.zeros(len(vertices), np.int64)
    table = count_by_size(conflicts, no_weights, _COUNTING_BUDGET, progress)
    return None if table is None else round(table.counts.sum())


def _members(
    tiles: Tiles, epsilon: float | None, containing: int | None
) -> tuple[Integers, float, Floats]:
    """Give the tiles to search, ε and their points. A tile's classes are its neighbourhood's."""
    space = Space.of(tiles)
    epsilon = space.checked_epsilon(epsilon)
    if containing is None:
        numbers = space.present
    else:
        numbers = neighbourhood(space, containing, epsilon=epsilon)
    return numbers, epsilon, space.points[numbers]


def _with_first(first: Integers, cliques: Iterator[Integers]) -> Iterator[Integers]:
    yield first
    yield from (clique for clique in cliques if not np.isin(clique, first).all())


def _centred_clique(points: Floats, centre: Floats, epsilon: float) -> Integers:
    """Find the class that a click means. The search's first can lie at a neighbourhood's edge."""
    radii = np.sqrt(squared_distances(points, centre))
    order = radii.argsort(kind="stable")
    taken = np.empty_like(order)
    count = _take_all_that_fit(points[order], radii[order], epsilon, squared_reach(epsilon), taken)
    return order[taken[:count]]


@summing_kernel
def _take_all_that_fit(
    points: Floats, radii: Floats, epsilon: float, reach: float, taken: Integers
) -> int:
    """Take each point in turn that is tolerant with all taken so far, which gives a whole class."""
    count = 0
    for new in range(len(points)):
        k, squared = count - 1, 0.0
        # Two points whose radii sum to ε or less are tolerant, so only the outer ones are tried.
        while k >= 0 and squared <= reach and radii[taken[k]] + radii[new] > epsilon:
            squared = 0.0
            for axis in range(points.shape[1]):
                squared += (points[taken[k], axis] - points[new, axis]) ** 2
            k -= 1
        if squared <= reach:
            taken[count] = new
            count += 1
    return count
