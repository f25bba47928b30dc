"""Sparse tables of whole-number sums, which can be kept up to date by adding and subtracting."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Integers, Mask

Longs: TypeAlias = NDArray[np.int64]

LEFT_OUT = -1
"""Stands for the label of a pixel that takes part in no score."""


@dataclass(frozen=True, eq=False)
class ContingencyTable:
    """Sums for each pair of a label and something else, such as a class or a reference's region.

    Entries are sorted by the pair, and none is empty. Whole numbers add exactly, so a table that
    has followed any edits is the very one that a fresh count would give.
    """

    labels: Longs
    others: Longs
    sums: Longs
    """(entries, quantities). The first quantity is the number of pixels."""

    @classmethod
    def of(cls, labels: Longs, others: Longs, sums: Longs) -> "ContingencyTable":
        """Add up entries in any order, with repeats. Those with a negative key are left out."""
        pairs = _ranks(labels) << 32 | _ranks(others)
        order = pairs.argsort()
        starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        first, totals = (
            order[starts],
            np.add.reduceat(sums.take(order, axis=0), starts, dtype=np.int64),
        )
        labels, others = labels[first], others[first]
        kept = (labels >= 0) & (others >= 0) & totals.any(axis=1)
        return cls(labels[kept], others[kept], totals[kept])

    @classmethod
    def of_pixels(cls, labels: Longs, others: Longs) -> "ContingencyTable":
        """Count the pixels of two planes by their pair of labels.

        >>> table = ContingencyTable.of_pixels(np.array([[7, 7, 7, 2]]), np.array([[1, 1, 3, 3]]))
        >>> table.labels, table.others, table.counts
        (array([2, 7, 7]), array([3, 1, 3]), array([1, 2, 1]))
        """
        starts, lengths = runs(labels, others)
        return cls.of(labels.take(starts), others.take(starts), lengths[:, None])

    @classmethod
    def total(cls, parts: Sequence["ContingencyTable"]) -> "ContingencyTable":
        columns = zip(*(part._columns for part in parts), strict=True)
        return cls.of(*map(np.concatenate, columns)) if parts[1:] else parts[0]

    def __getitem__(self, entries: Mask | Integers) -> "ContingencyTable":
        return ContingencyTable(*(column[entries] for column in self._columns))

    def __neg__(self) -> "ContingencyTable":
        return ContingencyTable(self.labels, self.others, -self.sums)

    def __add__(self, change: "ContingencyTable") -> "ContingencyTable":
        """Add a small change. Unlike `total`, this sorts only the labels that it touches."""
        touched = np.unique(change.labels)
        starts, stops = (self.labels.searchsorted(touched, side) for side in ("left", "right"))
        lengths = stops - starts
        entries = np.arange(lengths.sum()) + np.repeat(stops - np.cumsum(lengths), lengths)
        fresh = self.total([self[entries], change])
        rest = [np.delete(column, entries, axis=0) for column in self._columns]
        places = rest[0].searchsorted(fresh.labels)
        pairs = zip(rest, fresh._columns, strict=True)
        return ContingencyTable(*(np.insert(old, places, new, axis=0) for old, new in pairs))

    @property
    def counts(self) -> Longs:
        return self.sums[:, 0]

    @cached_property
    def starts(self) -> Longs:
        """The first entry of each label."""
        return np.flatnonzero(np.diff(self.labels, prepend=LEFT_OUT))

    def by_label(self, per_entry: NDArray[Any]) -> NDArray[Any]:
        """Add up a value for each entry to one for each label."""
        return np.add.reduceat(per_entry, self.starts)

    def spread(self, per_label: NDArray[Any]) -> NDArray[Any]:
        """Repeat a value for each label for each of its entries."""
        return np.repeat(per_label, np.diff(self.starts, append=len(self.labels)))

    @property
    def _columns(self) -> tuple[Longs, Longs, Longs]:
        return self.labels, self.others, self.sums


def runs(labels: Longs, others: Longs) -> tuple[Longs, Longs]:
    """Return the flat starts and lengths of the stretches of a row where neither plane changes."""
    is_start = np.ones(labels.shape, bool)
    is_start[:, 1:] = (labels[:, 1:] != labels[:, :-1]) | (others[:, 1:] != others[:, :-1])
    starts = np.flatnonzero(is_start)
    return starts, np.diff(starts, append=labels.size)


def _ranks(keys: Longs) -> Longs:
    """Return numbers from 0 in the order of the keys, so small that two fit in 64 bits."""
    return keys + 1 if keys.max(initial=0) < 2**30 else np.unique(keys, return_inverse=True)[1]
