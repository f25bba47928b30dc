"""Matching objects, and classes, with those of a reference: the scores that papers report."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from ..core.arrays import Floats, Mask
from ..core.errors import InputError
from .contingency import ContingencyTable, Longs

AP_IOUS = np.arange(10, 20) / 20
_HELD = 0.5  # an object is within another if more than this share of it is


@dataclass(frozen=True, eq=False)
class Matching:
    """Objects against a reference's, from the pixels that each pair shares.

    >>> labels, reference = np.array([[7, 7, 7, 0, 8]]), np.array([[1, 1, 0, 2, 0]])
    >>> matching = Matching.of(ContingencyTable.of_pixels(labels, reference))
    >>> matching.f1(), matching.f1(0.7), round(matching.pq, 2)
    (0.5, 0.0, 0.33)
    """

    labels: Longs
    areas: Longs
    targets: Longs
    """The reference's objects."""
    target_areas: Longs
    rows: Longs
    """For each pair that overlaps, its place in `labels`; `columns` has that in `targets`."""
    columns: Longs
    shared: Longs

    @classmethod
    def of(cls, table: ContingencyTable) -> "Matching":
        """Label 0 is the background on both sides."""
        labels, areas = table.labels[table.starts], np.add.reduceat(table.counts, table.starts)
        targets, column_of = np.unique(table.others, return_inverse=True)
        target_areas = np.bincount(column_of, table.counts).astype(np.int64)
        both = (table.labels > 0) & (table.others > 0)
        ours, theirs = labels > 0, targets > 0
        rows = table.spread(np.cumsum(ours) - 1)[both]
        columns = (np.cumsum(theirs) - 1)[column_of[both]]
        return cls(
            labels[ours],
            areas[ours],
            targets[theirs],
            target_areas[theirs],
            rows,
            columns,
            table.counts[both],
        )

    @cached_property
    def iou(self) -> Floats:
        """That of each pair."""
        return np.asarray(
            self.shared / (self.areas[self.rows] + self.target_areas[self.columns] - self.shared)
        )

    def matches(self, iou: float = 0.5) -> int:
        """The most pairs above that IoU in which no object is twice."""
        if not 0 <= iou < 1:
            raise InputError(f"An IoU to match at is from 0 to below 1, not {iou}.")
        above = self.iou > iou
        if iou >= 0.5 or not above.any():  # above a half, nothing can match twice
            return int(above.sum())
        graph = sparse.csr_array((np.ones(above.sum()), (self.rows[above], self.columns[above])))
        return int((maximum_bipartite_matching(graph) >= 0).sum())

    def precision(self, iou: float = 0.5) -> float:
        return self._share(self.matches(iou), len(self.labels))

    def recall(self, iou: float = 0.5) -> float:
        return self._share(self.matches(iou), len(self.targets))

    def f1(self, iou: float = 0.5) -> float:
        return self._share(2 * self.matches(iou), len(self.labels) + len(self.targets))

    @property
    def ap(self) -> float:
        """TP ÷ (TP + FP + FN), averaged over the IoUs 0.5 to 0.95."""
        total = len(self.labels) + len(self.targets)
        return float(np.mean([self._share(at, total - at) for at in map(self.matches, AP_IOUS)]))

    @property
    def pq(self) -> float:
        """The panoptic quality: F1 times the mean IoU of the matches."""
        return self._share(2 * self.iou[self.iou > 0.5].sum(), len(self.labels) + len(self.targets))

    @property
    def dice(self) -> float:
        """That of the two foregrounds."""
        return self._share(2 * self.shared.sum(), self.areas.sum() + self.target_areas.sum())

    @property
    def holds(self) -> Mask:
        """For each pair, whether the target lies within our object."""
        return np.asarray(self.shared > _HELD * self.target_areas[self.columns])

    @property
    def lies_within(self) -> Mask:
        """For each pair, whether our object lies within the target."""
        return np.asarray(self.shared > _HELD * self.areas[self.rows])

    @property
    def merges(self) -> int:
        """How many objects hold two or more of the reference's."""
        return int((np.bincount(self.rows[self.holds]) > 1).sum())

    @property
    def splits(self) -> int:
        """How many of the reference's hold two or more objects."""
        return int((np.bincount(self.columns[self.lies_within]) > 1).sum())

    @property
    def spurious(self) -> Longs:
        return np.delete(self.labels, self.rows[self.iou > 0.5])

    @property
    def missed(self) -> Longs:
        return np.delete(self.targets, self.columns[self.iou > 0.5])

    def _share(self, part: float, whole: float) -> float:
        """Finding nothing scores 1 where there is nothing, and 0 where there is something."""
        return float(part / whole) if whole else float(not (len(self.labels) or len(self.targets)))


def confusion_matrix(table: ContingencyTable) -> pd.DataFrame:
    """The pixels of each true class (rows) that were given each class (columns)."""
    classes = np.union1d(table.labels, table.others)
    counts = np.zeros((len(classes), len(classes)), np.int64)
    counts[classes.searchsorted(table.others), classes.searchsorted(table.labels)] = table.counts
    return pd.DataFrame(counts, pd.Index(classes, name="true"), pd.Index(classes, name="found"))


def class_scores(confusion: pd.DataFrame) -> pd.DataFrame:
    """A row for each class but the background."""
    shared, true, found = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    both = true.to_numpy() + found.to_numpy()
    table = pd.DataFrame(
        {"label": confusion.index, "iou": shared / (both - shared), "dice": 2 * shared / both}
    )
    table = table.assign(pixels=found.to_numpy(), true_pixels=true.to_numpy())
    return table[table.label > 0].reset_index(drop=True)
