"""Which tiles the user has painted, and in which labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import AnyArray, Integers
from ..core.boxes import read_box
from ..core.errors import InputError
from ..core.grid import TileGrid


class NothingPainted(InputError):
    """The scribbles are 0 everywhere."""


@dataclass(frozen=True, eq=False)
class Strokes:
    labels: Integers
    """The painted labels, ascending."""
    tiles: Sequence[Integers]
    """For each label, the numbers of the tiles that it touches."""
    counts: Sequence[Integers]
    """For each label, how many pixels it has in each of those tiles."""

    def examples(self, most: int) -> list[Integers]:
        """For each label, up to `most` tiles, spread evenly over its painted pixels."""
        chosen = []
        for tiles, counts in zip(self.tiles, self.counts, strict=True):
            # A tile that a stroke only grazes may lie mostly beyond a border.
            tiles = tiles[counts * 2 >= np.median(counts)]
            chosen.append(tiles[spread_evenly(len(tiles), most)])
        return chosen


def spread_evenly(count: int, most: int) -> Integers:
    """The indices of up to `most` among `count` things, from the first to the last."""
    return np.linspace(0, count - 1, min(most, count)).round().astype(np.intp)


def read_strokes(scribbles: AnyArray, grid: TileGrid) -> Strokes:
    """Gather the painted pixels of a label image, which may be lazy, by label and tile."""
    runs = []
    for box in grid.blocks():
        block = read_box(scribbles, box)
        rows = np.flatnonzero(block.any(axis=-1))
        lines = block.reshape(block.shape[-2:])[rows]
        # A run is a stretch of one label within a tile's row. There are far fewer than pixels.
        begins = np.empty(lines.shape, bool)
        np.not_equal(lines[:, 1:], lines[:, :-1], out=begins[:, 1:])
        begins[:, :: grid.window] = True
        starts = np.flatnonzero(begins)
        values, lengths = lines.take(starts), np.diff(starts, append=lines.size)
        painted = np.flatnonzero(values)
        line, x = np.divmod(starts[painted], lines.shape[1])
        *plane, top, left = (span.start for span in box)
        place = (*plane, (rows[line] + top) // grid.window, (x + left) // grid.window)
        runs.append((np.ravel_multi_index(place, grid.shape), values[painted], lengths[painted]))
    tiles, values, lengths = map(np.concatenate, zip(*runs, strict=True))
    labels, which = np.unique(values, return_inverse=True)
    if not len(labels):
        raise NothingPainted("Nothing is painted. Paint a stroke in each label, from 1 up.")
    if labels[0] < 0:
        raise InputError(f"The scribbles must not be negative, but one is {labels[0]}.")
    pairs, pair_of_run = np.unique(which * grid.count + tiles, return_inverse=True)
    counts = np.bincount(pair_of_run, lengths).astype(np.int64)
    ends = np.searchsorted(pairs, np.arange(1, len(labels)) * grid.count)
    return Strokes(labels, np.split(pairs % grid.count, ends), np.split(counts, ends))
