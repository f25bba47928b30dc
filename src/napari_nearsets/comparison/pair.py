"""The tiles of two images or regions in one space."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..probes.description import Description
from ..sets.cliques.bits import Words
from ..sets.graph import distinct_rows
from ..sets.space import Space, Tiles

_HALF = 32


@dataclass(frozen=True, eq=False)
class Pair:
    points: Floats
    """The distinct descriptions, weighted."""
    weights: Words
    """For each, how many tiles of X and of Y have it, packed in one word so that sums are too."""
    vertex_of: tuple[Integers, Integers]
    """For each tile of X and of Y that is not missing, its row of `points`."""
    spaces: tuple[Space, Space]

    @classmethod
    def of(cls, x: Tiles, y: Tiles) -> "Pair":
        spaces = spaces_of(x, y)
        own, other = (space.present_points for space in spaces)
        points, vertex_of = distinct_rows(np.concatenate([own, other]))
        of_x, of_y = vertex_of[: len(own)], vertex_of[len(own) :]
        in_x, in_y = (np.bincount(at, minlength=len(points)) for at in (of_x, of_y))
        return cls(points, (in_x << _HALF) + in_y, (of_x, of_y), spaces)


def sides(packed: Words) -> tuple[Words, Words]:
    """The counts for X and for Y in sums of a pair's weights."""
    return packed >> _HALF, packed & (2**_HALF - 1)


def spaces_of(x: Tiles, y: Tiles) -> tuple[Space, Space]:
    """Both as spaces, having checked that they can be compared."""
    spaces = Space.of(x), Space.of(y)
    if spaces[0].points.shape[1] != spaces[1].points.shape[1] or (
        isinstance(x, Description) and isinstance(y, Description) and _axes(x) != _axes(y)
    ):
        raise InputError("Describe both with the same probes, weights and number of channels.")
    if not all(len(space.present_points) for space in spaces):
        raise InputError("One of the two is empty: all its pixels are missing or left out.")
    return spaces


def _axes(description: Description) -> list[tuple[object, ...]]:
    return [(at.probe.name, at.channel, at.weight, at.family) for at in description.columns]
