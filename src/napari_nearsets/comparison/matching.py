"""The tiles of two images in one space, and how well each is matched on the other side."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..core.progress import Progress, silent
from ..probes.description import Description
from ..sets.cliques.bits import Words
from ..sets.graph import all_tolerant, count_tolerant, distinct_rows
from ..sets.space import Space, Tiles

MAX_TILES = 60_000
"""The most distinct descriptions in a pair. The work grows with its square."""


@dataclass(frozen=True, eq=False)
class Pair:
    """Two sets of tiles, in which equal tiles are one vertex."""

    points: Floats
    """The distinct descriptions, weighted."""
    weights: Words
    """How many tiles of X and of Y each vertex has, packed in one word so that sums are too."""
    vertex_of: tuple[Integers, Integers]
    """The vertex of each tile of X and of Y that is not missing."""
    spaces: tuple[Space, Space]

    @classmethod
    def of(cls, x: Tiles, y: Tiles) -> "Pair":
        spaces = spaces_of(x, y)
        first, second = (space.present_points for space in spaces)
        points, vertex_of = distinct_rows(np.concatenate([first, second]))
        sides = vertex_of[: len(first)], vertex_of[len(first) :]
        in_x, in_y = (np.bincount(side, minlength=len(points)) for side in sides)
        return cls(points, (in_x << 32) + in_y, sides, spaces)

    def top_of(self, measure: str) -> float:
        """Give the highest value that a measure can have."""
        return self.spaces[0].diameter if measure == "thd" else 1.0

    def check_size(self, limit: int, advice: str) -> None:
        if len(self.points) > limit:
            raise InputError(
                f"The two have {len(self.points):,} different tiles, and the limit is {limit:,}. "
                f"Use larger tiles, or {advice}."
            )

    def matches(self, epsilon: float, progress: Progress) -> list[Floats]:
        """Give nNM's r for each tile of X and of Y that is not missing."""
        totals = np.full_like(self.weights, self.weights.sum())
        if not all_tolerant(self.points, epsilon):
            self.check_size(MAX_TILES, "smaller images")
            totals = count_tolerant(self.points, self.points, epsilon, self.weights, progress)
        ratios = balance(*map(np.divide, unpacked(totals), map(len, self.vertex_of)))
        return [ratios[vertices] for vertices in self.vertex_of]


def tile_matches(
    x: Tiles, y: Tiles, *, epsilon: float | None = None, progress: Progress = silent
) -> tuple[Floats, Floats]:
    """Tell how well each tile of two images is matched in the other. nNM is the mean of this.

    Parameters
    ----------
    x, y
        Descriptions by the same probes, or plain (tiles, probes) arrays.
    epsilon
        How far apart alike tiles may be. The default comes from the probes.
    progress
        Called with the share done.

    Returns
    -------
    matches_x, matches_y : ndarray
        For each tile, 1 where tiles like it are as common in the other image as in its own, 0
        where the other has none, and NaN if the tile is missing.

    Examples
    --------
    >>> tile_matches([[0.1], [0.9]], [[0.1], [0.1]], epsilon=0.2)
    (array([0.5, 0. ]), array([0.5, 0.5]))
    """
    pair = Pair.of(x, y)
    matches = pair.matches(pair.spaces[0].checked_epsilon(epsilon), progress)
    of_x, of_y = map(Space.scattered, pair.spaces, matches)
    return of_x, of_y


def unpacked(weights: Words) -> tuple[Words, Words]:
    """Split sums of a pair's weights into the counts for X and for Y."""
    return weights >> 32, weights & 0xFFFFFFFF


def balance(a: Floats | Integers, b: Floats | Integers) -> Floats:
    """Divide the smaller of each two amounts by the larger."""
    ratios: Floats = np.minimum(a, b) / np.maximum(a, b)
    return ratios


def on_one_scale(x: Tiles, y: Tiles) -> tuple[Tiles, Tiles]:
    if isinstance(x, Description) and isinstance(y, Description):
        return x.on_one_scale_with([y]), y.on_one_scale_with([x])
    return x, y


def spaces_of(x: Tiles, y: Tiles) -> tuple[Space, Space]:
    """Give both as spaces, having checked that they can be compared."""
    first, second = map(Space.of, on_one_scale(x, y))
    axes = [
        [(each.probe.name, each.channel, each.weight, each.family) for each in tiles.columns]
        for tiles in (x, y)
        if isinstance(tiles, Description)
    ]
    if first.points.shape[1] != second.points.shape[1] or axes != axes[::-1]:
        raise InputError("Describe both with the same probes, weights and number of channels.")
    if not (first.present_points.size and second.present_points.size):
        raise InputError("One of the two is empty: all its pixels are missing or left out.")
    return first, second
