"""Sparse tables of whole-number sums, which can be kept up to date by adding and subtracting."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.kernels import inlined, kernel

Longs: TypeAlias = NDArray[np.int64]

LEFT_OUT = -1
"""Stands for the label of a pixel that takes part in no score."""


@dataclass(frozen=True, eq=False)
class ContingencyTable:
    """Sums for each pair of a label and something else: a class, a reference's region, a plane.

    Entries are sorted by the pair, and none is empty. Whole numbers add exactly, so a table that
    has followed any edits is the very one that a fresh count would give.
    """

    labels: Longs
    others: Longs
    sums: Longs
    """(entries, quantities). The first quantity is the number of pixels."""

    @classmethod
    def of(cls, labels: Longs, others: Longs, sums: Longs) -> "ContingencyTable":
        """From entries in any order, with repeats. Those with a negative key are left out."""
        labels, others, sums = _combine(labels, others, sums)
        order = np.lexsort((others, labels))
        order = order[np.count_nonzero(sums, axis=1)[order] > 0]
        return cls(labels[order], others[order], sums[order])

    @classmethod
    def of_pixels(cls, labels: Longs, others: Longs) -> "ContingencyTable":
        """The contingency table of two planes.

        >>> table = ContingencyTable.of_pixels(np.array([[7, 7, 7, 2]]), np.array([[1, 1, 3, 3]]))
        >>> table.labels, table.others, table.counts
        (array([2, 7, 7]), array([3, 1, 3]), array([1, 2, 1]))
        """
        if labels.shape != others.shape:
            raise InputError(f"Labels of {labels.shape} and {others.shape} cannot be compared.")
        starts, lengths = runs(labels, others)
        return cls.of(labels.take(starts), others.take(starts), lengths[:, None])

    @classmethod
    def total(cls, parts: Sequence["ContingencyTable"]) -> "ContingencyTable":
        if len(parts) == 1:
            return parts[0]
        return cls.of(
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.others for part in parts]),
            np.concatenate([part.sums for part in parts]),
        )

    def __neg__(self) -> "ContingencyTable":
        return ContingencyTable(self.labels, self.others, -self.sums)

    def __add__(self, change: "ContingencyTable") -> "ContingencyTable":
        """Quicker than `total` for a small change: the rest is copied, but not sorted again."""
        places, found = self.find(change.labels, change.others)
        new = ~found
        labels = np.insert(self.labels, places[new], change.labels[new])
        others = np.insert(self.others, places[new], change.others[new])
        sums = np.insert(self.sums, places[new], 0, axis=0)
        places += np.cumsum(new) - new
        sums[places] += change.sums
        emptied = places[~sums[places].any(axis=1)]
        return ContingencyTable(
            *(np.delete(array, emptied, axis=0) for array in (labels, others, sums))
        )

    @property
    def counts(self) -> Longs:
        return self.sums[:, 0]

    @cached_property
    def starts(self) -> Longs:
        """The first entry of each label."""
        return np.flatnonzero(np.diff(self.labels, prepend=LEFT_OUT))

    def spread(self, per_label: NDArray[Any]) -> NDArray[Any]:
        """A value for each label, repeated for each of its entries."""
        return np.repeat(per_label, np.diff(self.starts, append=len(self.labels)))

    def of_labels(self, labels: Longs) -> "ContingencyTable":
        """The entries of some labels, which are sorted."""
        starts = np.searchsorted(self.labels, labels)
        lengths = np.searchsorted(self.labels, labels, "right") - starts
        entries = np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)
        return ContingencyTable(self.labels[entries], self.others[entries], self.sums[entries])

    def find(self, labels: Longs, others: Longs) -> tuple[Longs, NDArray[np.bool_]]:
        """Where each pair is, or would be inserted, and whether it is there."""
        return _find(self.labels, self.others, labels, others)


def runs(labels: Longs, others: Longs) -> tuple[Longs, Longs]:
    """The flat starts and lengths of the stretches of a row in which neither plane changes."""
    is_start = np.ones(labels.shape, bool)
    is_start[:, 1:] = (labels[:, 1:] != labels[:, :-1]) | (others[:, 1:] != others[:, :-1])
    starts = np.flatnonzero(is_start)
    return starts, np.diff(starts, append=labels.size)


@inlined
def _hash(label: int, other: int) -> int:
    return ((label * 0x2545F4914F6CDD1D + other) * 0x5851F42D4C957F2D) >> 29


@kernel
def _combine(labels: Longs, others: Longs, sums: Longs) -> tuple[Longs, Longs, Longs]:
    """Add up the entries that have the same pair, through a hash table with linear probing."""
    size = 2
    while size < 2 * len(labels):
        size *= 2
    slots = np.full(size, -1, np.int32)
    new_labels, new_others, totals = (
        np.empty_like(labels),
        np.empty_like(others),
        np.empty_like(sums),
    )
    count = 0
    for entry in range(len(labels)):
        label, other = labels[entry], others[entry]
        if label < 0 or other < 0:
            continue
        slot = _hash(label, other) & (size - 1)
        while slots[slot] >= 0 and (
            new_labels[slots[slot]] != label or new_others[slots[slot]] != other
        ):
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            slots[slot], new_labels[count], new_others[count] = count, label, other
            totals[count] = 0
            count += 1
        for quantity in range(sums.shape[1]):
            totals[slots[slot], quantity] += sums[entry, quantity]
    return new_labels[:count], new_others[:count], totals[:count]


@kernel
def _find(
    labels: Longs, others: Longs, wanted_labels: Longs, wanted_others: Longs
) -> tuple[Longs, NDArray[np.bool_]]:
    places, found = np.empty_like(wanted_labels), np.empty(len(wanted_labels), np.bool_)
    for k in range(len(wanted_labels)):
        label, other = wanted_labels[k], wanted_others[k]
        low, high = 0, len(labels)
        while low < high:
            middle = (low + high) // 2
            if labels[middle] < label or (labels[middle] == label and others[middle] < other):
                low = middle + 1
            else:
                high = middle
        places[k] = low
        found[k] = low < len(labels) and labels[low] == label and others[low] == other
    return places, found
