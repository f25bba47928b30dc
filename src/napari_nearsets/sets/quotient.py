"""The partition of an image into classes of indiscernible tiles."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import AnyArray, Floats, Integers, Singles
from ..core.errors import InputError
from ..core.sampling import spread_evenly
from ..probes.description import Description

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_LEVELS = 10
_MAX_LEVELS = 2**24
_MAX_CODE = 2**62
_ROWS_IN_CACHE = 4096
_READABLE_CLASSES = 16


@dataclass(frozen=True, eq=False)
class QuotientSet:
    """The result of `quotient_set`: classes from 1, in the order of their cut descriptions.

    Parameters
    ----------
    description, levels
        What the classes were made from.
    tile_labels
        Each tile's class, in the shape of the tile grid; 0 for a missing tile.
    count
        The number of classes.

    Examples
    --------
    >>> from napari_nearsets import describe
    >>> quotient_set(describe(np.eye(2), window=1)).count
    2
    """

    description: Description
    levels: int | None
    tile_labels: NDArray[np.int32]
    count: int

    @cached_property
    def labels(self) -> AnyArray:
        """Each pixel's class, in the shape of the image; lazy if the image was."""
        return self.description.to_pixels(self.tile_labels)

    def count_pixels(self, mask: AnyArray | None = None) -> Integers:
        """Count the pixels of each class.

        Parameters
        ----------
        mask
            The pixels to count. By default all are.

        Returns
        -------
        ndarray of int
            A count for each label. The first is for the pixels that have no class.

        Examples
        --------
        >>> from napari_nearsets import describe
        >>> quotient_set(describe(np.eye(2), window=1)).count_pixels().tolist()
        [0, 2, 2]
        """
        per_tile = self.description.count_pixels(mask)
        return np.bincount(self.tile_labels.ravel(), per_tile, self.count + 1).astype(np.int64)

    def table(self) -> "pd.DataFrame":
        """Sum up the classes in a table.

        Returns
        -------
        DataFrame
            A row for each label from 0: its tiles, its pixels and the mean of each probe.

        Examples
        --------
        >>> from napari_nearsets import describe
        >>> quotient_set(describe(np.eye(2), window=1)).table()["tiles"].tolist()
        [0, 2, 2]
        """
        return self.description.summary(self.tile_labels, self.count)


def quotient_set(description: Description, *, levels: int | None = DEFAULT_LEVELS) -> QuotientSet:
    """Group the tiles whose probe values are equal once each is cut into `levels` steps.

    Parameters
    ----------
    description
        The tiles of an image, from `describe`. Their weights play no part.
    levels
        Into how many steps each probe is cut. None compares the values exactly.

    Returns
    -------
    QuotientSet
        The class of each tile and pixel.

    Examples
    --------
    >>> from napari_nearsets import describe
    >>> image = np.array([[0.91, 0.12, 0.15, 0.98]])
    >>> quotient_set(describe(image, window=1)).labels
    array([[2, 1, 1, 2]], dtype=int32)
    """
    steps = levels_by_probe(description, levels)
    labels, count = class_numbers(description.table, steps)
    return QuotientSet(description, levels, labels.reshape(description.grid.shape), count)


def levels_by_probe(source: Description | Floats, levels: int | None) -> list[int | None]:
    """Tell into how many steps each probe is cut."""
    if levels is not None and not (levels == int(levels) and 1 <= levels <= _MAX_LEVELS):
        raise InputError(f"Levels must be a whole number from 1 to {_MAX_LEVELS:,}, not {levels}.")
    if isinstance(source, Description):
        shares = [column.probe.resolution for column in source.columns]
    else:
        shares = [1.0] * source.shape[1]
    return [levels and max(1, round(levels * share)) for share in shares]


def class_numbers(
    table: Floats | Singles, steps: list[int | None]
) -> tuple[NDArray[np.int32], int]:
    """Give the class of each row of `table` (0 for a row of NaN), and the number of classes."""
    present = ~np.isnan(table[:, 0])
    rows = table if present.all() else table[present]
    # Reading the cut values as the digits of one number keeps their order, and needs no row sort.
    codes, bound = np.zeros(len(rows), np.int64), 1
    digits, bases = _digits(rows, steps)
    for digit, base in zip(digits, bases, strict=True):
        if bound * base > _MAX_CODE:
            codes, bound = _ranks(codes, bound)
        codes *= base
        codes += digit
        bound *= base
    ranks, count = _ranks(codes, bound)
    labels = np.zeros(len(table), np.int32)
    labels[present] = ranks + 1
    return labels, count


def _digits(rows: Floats | Singles, steps: list[int | None]) -> tuple[Integers, list[int]]:
    """Give the cut values as (probes, rows), and how many values each probe can have."""
    if None in steps:
        exact = np.array([np.unique(values, return_inverse=True)[1] for values in rows.T])
        return exact, (exact.max(axis=1, initial=0) + 1).tolist()
    levels = np.array(steps)
    digits = np.empty(rows.shape[::-1], np.min_scalar_type(levels.max()))
    for start in range(0, len(rows), _ROWS_IN_CACHE):
        part = slice(start, start + _ROWS_IN_CACHE)
        digits[:, part] = np.minimum(rows[part] * levels + 1e-6, levels - 1).T
    return digits, levels.tolist()


def _ranks(codes: NDArray[np.int64], bound: int) -> tuple[NDArray[np.int64], int]:
    if bound > 4 * len(codes) + 4096:
        distinct = np.unique(codes)
        return np.searchsorted(distinct, codes), len(distinct)
    used = np.zeros(bound, bool)
    used[codes] = True
    return (np.cumsum(used) - 1)[codes], int(used.sum())


def readable_levels(description: Description) -> int:
    """Choose the most levels, up to the default, that give no more classes than can be read."""
    table = description.table[spread_evenly(len(description.table), _ROWS_IN_CACHE)]
    for levels in range(DEFAULT_LEVELS, 2, -1):
        if class_numbers(table, levels_by_probe(description, levels))[1] <= _READABLE_CLASSES:
            return levels
    return 2
