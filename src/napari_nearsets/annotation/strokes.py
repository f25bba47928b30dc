"""Which tiles the user has painted, and in which labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import AnyArray, Integers
from ..core.boxes import corner_of, read_box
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


def check_painted(labels: Integers | Sequence[int]) -> None:
    """Refuse the ascending labels of some scribbles if there are none, or one is negative."""
    if not len(labels):
        raise NothingPainted("Nothing is painted. Paint a stroke in each label, from 1 up.")
    if labels[0] < 0:
        raise InputError(f"The scribbles must not be negative, but one is {labels[0]}.")


def check_labels(labels: Integers, background: int | None = None) -> None:
    """Refuse strokes of one label alone, and a background that is not among them."""
    if len(labels) < 2:
        raise InputError(
            f"Only label {labels[0]} is painted. Mark the background too, in another label."
        )
    check_background(labels, background)


def check_background(labels: Integers, background: int | None) -> None:
    if background is not None and background not in labels:
        raise InputError(f"No stroke has the label {background}. Choose a painted one.")


def read_strokes(scribbles: AnyArray, grid: TileGrid) -> Strokes:
    """Gather the painted pixels of a label image, which may be lazy, by label and tile."""
    runs = []
    for box in grid.blocks():
        block = read_box(scribbles, box)
        rows = np.flatnonzero(block.any(axis=-1))
        lines = block.reshape(block.shape[-2:])[rows]
        # Only the first pixel of each run of one label in a tile's row counts, for speed.
        begins = lines != np.roll(lines, 1)
        begins[:, :: grid.window] = True
        line, x = np.divmod(np.flatnonzero(begins & (lines != 0)), lines.shape[1])
        *plane, top, left = corner_of(box)
        tile: Any = (*plane, (rows[line] + top) // grid.window, (x + left) // grid.window)
        runs.append((np.ravel_multi_index(tile, grid.shape), lines[line, x]))
    tiles, values = map(np.concatenate, zip(*runs, strict=True))
    labels, choices = np.unique(values, return_inverse=True)
    check_painted(labels)
    choices, tiles = np.divmod(np.unique(choices * grid.count + tiles), grid.count)
    return Strokes(labels, np.split(tiles, np.flatnonzero(np.diff(choices)) + 1))
