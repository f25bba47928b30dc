"""Every tile that is tolerant with one tile."""

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.kernels import summing_kernel
from .space import Space, Tiles, squared_reach


def neighbourhood(tiles: Tiles, tile: int, *, epsilon: float | None = None) -> Integers:
    """The sorted numbers of the tiles within `epsilon` of `tile`, itself included.

    They need not be within `epsilon` of each other, so this is no tolerance class: it is the union
    of the classes that hold `tile`. A missing tile has no neighbours.

    >>> neighbourhood([[0.1], [0.2], [0.3], [0.5]], 1, epsilon=0.1)
    array([0, 1, 2])
    """
    space = Space.of(tiles)
    reach = squared_reach(space.checked_epsilon(epsilon))
    centre = space.points[space.checked_tile(tile)]
    return np.flatnonzero(squared_distances(space.points, centre) <= reach)


def squared_distances(points: Floats, centre: Floats) -> Floats:
    out = np.empty(len(points))
    _fill_distances(points, centre, out)
    return out


@summing_kernel
def _fill_distances(points: Floats, centre: Floats, out: Floats) -> None:
    for row in range(len(points)):
        total = 0.0
        for axis in range(len(centre)):
            total += (points[row, axis] - centre[axis]) ** 2
        out[row] = total
