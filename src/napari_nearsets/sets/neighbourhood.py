"""Every tile that is tolerant with one tile."""

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..core.kernels import summing_kernel
from .space import Space, Tiles, squared_reach


def neighbourhood(tiles: Tiles, tile: int, *, epsilon: float | None = None) -> Integers:
    """Find the tiles within `epsilon` of one tile.

    They need not be within `epsilon` of each other, so this is no tolerance class: it is the union
    of the classes that hold `tile`.

    Parameters
    ----------
    tiles
        A description, or a plain (tiles, probes) array.
    tile
        The tile's number, as from `Description.tile_at`.
    epsilon
        How far apart alike tiles may be. The default comes from the probes.

    Returns
    -------
    ndarray of int
        Their sorted numbers, with `tile` among them. A missing tile has no neighbours.

    Examples
    --------
    >>> neighbourhood([[0.1], [0.2], [0.3], [0.5]], 1, epsilon=0.1)
    array([0, 1, 2])
    """
    space = Space.of(tiles)
    points, reach = space.points, squared_reach(space.checked_epsilon(epsilon))
    if not (isinstance(tile, int | np.integer) and 0 <= tile < len(points)):
        raise InputError(f"There is no tile {tile}: they run from 0 to {len(points) - 1}.")
    return np.flatnonzero(squared_distances(points, points[tile]) <= reach)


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
