"""Which tiles the user has painted, and in which labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..images.arrays import AnyArray, Integers, is_lazy, load
from ..images.blocks import READ_SIDE
from ..images.grid import TileGrid
from ..runtime.kernels import kernel

MAX_VOTES = 200_000_000
"""The most labels × tiles in one fill, of which a few arrays of 4 bytes each are held."""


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
            picks = np.linspace(0, len(tiles) - 1, min(most, len(tiles)))
            chosen.append(tiles[picks.round().astype(np.intp)])
        return chosen


def read_strokes(scribbles: AnyArray, grid: TileGrid) -> Strokes:
    """Gather the painted pixels of a label image, which may be lazy, by label and tile."""
    side = READ_SIDE if is_lazy(scribbles) else max(grid.image_shape[-2:]) + grid.window
    found = []
    for plane, pixels, (rows, columns) in grid.regions(side):
        (block,) = load([scribbles[(*plane, *pixels)]])
        runs = _painted_runs(np.ascontiguousarray(block, block.dtype.name), grid.window)
        place = (*plane, runs[:, 0] + rows.start, runs[:, 1] + columns.start)
        found.append((np.ravel_multi_index(place, grid.shape), runs[:, 2], runs[:, 3]))
    tiles, values, lengths = map(np.concatenate, zip(*found, strict=True))
    labels, which = np.unique(values, return_inverse=True)
    if len(labels) and labels[0] < 0:
        raise ValueError(f"The scribbles must not be negative, but one is {labels[0]}.")
    if len(labels) * grid.count > MAX_VOTES:
        raise ValueError(
            f"There are {len(labels):,} labels, and {MAX_VOTES // grid.count:,} is the limit for "
            f"{grid.count:,} tiles. Use fewer labels, or larger tiles."
        )
    pairs, pair_of_run = np.unique(which * grid.count + tiles, return_inverse=True)
    counts = np.bincount(pair_of_run, lengths).astype(np.int64)
    ends = np.searchsorted(pairs, np.arange(1, len(labels) + 1) * grid.count)
    return Strokes(labels, np.split(pairs % grid.count, ends)[:-1], np.split(counts, ends)[:-1])


@kernel
def _painted_runs(painted: Integers, window: int) -> Integers:
    """(tile row, tile column, label, length) of each level run of one label within one tile."""
    height, width = painted.shape
    runs = np.empty((2 * width, 4), np.int64)
    count = 0
    for y in range(height):
        line = painted[y]
        if count + width > len(runs):
            runs = np.concatenate((runs, np.empty_like(runs)))
        # Nearly every stretch is empty, and this test of it vectorises.
        for start in range(0, width, 256):
            stretch = line[start : start + 256]
            is_painted = False
            for x in range(len(stretch)):
                is_painted |= stretch[x] != 0
            if not is_painted:
                continue
            for x in range(start, start + len(stretch)):
                if line[x] == 0:
                    continue
                if x % window == 0 or line[x] != line[x - 1]:
                    runs[count, 0], runs[count, 1] = y // window, x // window
                    runs[count, 2], runs[count, 3] = line[x], 0
                    count += 1
                runs[count - 1, 3] += 1
    return runs[:count]
