"""Scores against a reference, from contingency tables alone: of regions, objects and classes.

The scores of objects are functions of totals that add up. So one image and a whole folder are
scored by the same formulas.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from ..core.arrays import Floats, Mask
from ..core.errors import InputError
from .contingency import ContingencyTable, Longs

AP_IOUS = np.arange(10, 20) / 20
_HELD = 0.5  # An object is within another if more than this share of it is.

Totals = Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Agreement:
    """How far a partition into regions agrees with one reference."""

    pixels: int
    rand: float
    vi: float
    covering: float
    labels: Longs
    """The segments that have a pixel which the reference scores."""
    best_iou: Floats
    """For each of `labels`."""


def agreement(table: ContingencyTable) -> Agreement:
    """Score a table of segments by reference regions.

    >>> labels, reference = np.array([[1, 1, 1, 0]]), np.array([[5, 5, 0, 0]])
    >>> scores = agreement(ContingencyTable.of_pixels(labels, reference))
    >>> scores.rand, round(scores.covering, 2)
    (0.5, 0.58)
    """
    if not len(table.counts):
        raise InputError("A reference has no labelled pixel. Paint some, or take 0 as background.")
    overlaps = table.counts.astype(np.float64)
    labels, areas = table.labels[table.starts], table.by_label(overlaps)
    regions, region_of = np.unique(table.others, return_inverse=True)
    region_areas = np.bincount(region_of, overlaps)
    pixels = areas.sum()

    area, region_area = table.spread(areas), region_areas[region_of]
    iou = overlaps / (area + region_area - overlaps)
    covered = np.zeros(len(regions))
    np.maximum.at(covered, region_of, iou)
    disagreeing = overlaps @ (area + region_area - 2 * overlaps)  # These are ordered pairs.

    return Agreement(
        pixels=int(pixels),
        rand=float(1 - disagreeing / max(1, pixels * (pixels - 1))),
        vi=float(overlaps @ np.log2(area * region_area / overlaps**2) / pixels),
        covering=float(covered @ region_areas / pixels),
        labels=labels,
        best_iou=np.maximum.reduceat(iou, table.starts),
    )


def pooled_covering(agreements: Sequence[Agreement]) -> float:
    """Return the covering of all the references' regions together, of one image or of many."""
    weights = [scores.pixels for scores in agreements]
    return float(np.average([scores.covering for scores in agreements], weights=weights))


@dataclass(frozen=True, eq=False)
class Matching:
    """Objects against a reference's, from the pixels that each pair shares.

    >>> labels, reference = np.array([[7, 7, 7, 0, 8]]), np.array([[1, 1, 0, 2, 0]])
    >>> matching = Matching.of(ContingencyTable.of_pixels(labels, reference))
    >>> matching.matches(), matching.matches(0.7)
    (1, 0)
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
        labels, areas = table.labels[table.starts], table.by_label(table.counts)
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
        """The intersection over the union of each pair."""
        return np.asarray(
            self.shared / (self.areas[self.rows] + self.target_areas[self.columns] - self.shared)
        )

    @cached_property
    def swapped(self) -> "Matching":
        """The same with the targets as the objects."""
        sides = self.targets, self.target_areas, self.labels, self.areas
        return Matching(*sides, self.columns, self.rows, self.shared)

    @cached_property
    def best(self) -> Longs:
        """For each object, its pair with the greatest IoU, or -1 if it overlaps no target."""
        best, order = np.full(len(self.labels), -1), self.iou.argsort()
        best[self.rows[order]] = order  # Of repeated places, the last one stays.
        return best

    def at_best(self, per_pair: NDArray[Any], otherwise: float = 0) -> NDArray[Any]:
        """Take each object's value from its `best` pair."""
        return np.append(per_pair, otherwise)[self.best]

    @cached_property
    def is_matched(self) -> Mask:
        """For each object, whether its IoU with some target is above a half."""
        return self.at_best(self.iou) > 0.5

    def matches(self, iou: float = 0.5) -> int:
        """Count the most pairs above that IoU in which no object is twice."""
        if not 0 <= iou < 1:
            raise InputError(f"An IoU to match at is from 0 to below 1, not {iou}.")
        above = self.iou > iou
        if iou >= 0.5 or not above.any():  # Above a half, nothing can match twice.
            return int(above.sum())
        graph = sparse.csr_array((np.ones(above.sum()), (self.rows[above], self.columns[above])))
        return int((maximum_bipartite_matching(graph) >= 0).sum())

    @property
    def holds(self) -> Mask:
        """For each pair, whether the target lies within our object."""
        return np.asarray(self.shared > _HELD * self.target_areas[self.columns])

    @property
    def lies_within(self) -> Mask:
        """For each pair, whether our object lies within the target."""
        return np.asarray(self.shared > _HELD * self.areas[self.rows])

    @property
    def spurious(self) -> Longs:
        return self.labels[~self.is_matched]

    @property
    def missed(self) -> Longs:
        return self.swapped.spurious

    def totals(self) -> dict[str, float]:
        """Return the counts that `scores_of` takes."""
        return {
            "found": len(self.labels),
            "true": len(self.targets),
            "iou": float(self.iou[self.iou > 0.5].sum()),
            "merges": int((np.bincount(self.rows[self.holds]) > 1).sum()),
            "splits": int((np.bincount(self.columns[self.lies_within]) > 1).sum()),
            "shared": int(self.shared.sum()),
            "areas": int(self.areas.sum() + self.target_areas.sum()),
            **{f"matches {iou}": self.matches(iou) for iou in AP_IOUS},
        }


def scores_of(totals: Totals) -> dict[str, float]:
    """Work out each score that some totals give, of one image or added up over many."""
    scores: dict[str, float] = {}
    if "right" in totals:
        right, doubtful, missed = (totals[name] for name in ("right", "doubtful", "missed"))
        # The errors of similar images go the same way, so pooling does not narrow the interval.
        parts = {"": 2 * right, "_low": totals["lowest"], "_high": totals["highest"]}
        for ending, part in parts.items():
            scores[f"expected_f1{ending}"] = _share(part, 2 * right + doubtful + missed)
    if "found" in totals:
        both, matches = totals["found"] + totals["true"], [totals[f"matches {i}"] for i in AP_IOUS]
        scores |= match_scores(matches[0], totals["found"], totals["true"])
        scores["ap"] = float(np.mean([_share(count, both - count) for count in matches]))
        scores["pq"] = _share(2 * totals["iou"], both)
        scores["dice"] = _share(2 * totals["shared"], totals["areas"])
        scores |= {name: float(totals[name]) for name in ("merges", "splits")}
        scores["true_positives"] = matches[0]
        scores["false_positives"] = totals["found"] - matches[0]
        scores["false_negatives"] = totals["true"] - matches[0]
    if classes := [name.split()[1] for name in totals if name.startswith("union")]:
        ious = [totals[f"intersection {label}"] / totals[f"union {label}"] for label in classes]
        scores["mean_iou"] = float(np.mean(ious))
    return scores


def match_scores(matches: float, predicted: float, true: float) -> dict[str, float]:
    """Finding nothing scores 1 where there is nothing, and 0 where there is something."""
    return {
        "precision": _share(matches, predicted or true),
        "recall": _share(matches, true or predicted),
        "f1": _share(2 * matches, predicted + true),
    }


def mean_of(rows: Sequence[Totals]) -> dict[str, float]:
    return {name: sum(row[name] for row in rows) / len(rows) for row in rows[:1] for name in row}


def class_totals(confusion: pd.DataFrame) -> dict[str, float]:
    """Return the counts of each class but the background that `scores_of` takes."""
    counts = confusion.to_numpy()
    totals: dict[str, float] = {}
    for label, shared, both in zip(
        confusion, np.diag(counts), counts.sum(0) + counts.sum(1), strict=True
    ):
        if label:
            totals |= {
                f"intersection {label}": float(shared),
                f"union {label}": float(both - shared),
            }
    return totals


def confusion_matrix(table: ContingencyTable) -> pd.DataFrame:
    """Count the pixels of each true class (rows) that were given each class (columns)."""
    classes = np.union1d(table.labels, table.others)
    counts = np.zeros((len(classes), len(classes)), np.int64)
    counts[classes.searchsorted(table.others), classes.searchsorted(table.labels)] = table.counts
    return pd.DataFrame(counts, pd.Index(classes, name="true"), pd.Index(classes, name="found"))


def class_scores(confusion: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each class but the background."""
    shared, true, given = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    both = true.to_numpy() + given.to_numpy()
    table = pd.DataFrame(
        {"label": confusion.index, "iou": shared / (both - shared), "dice": 2 * shared / both}
    )
    table = table.assign(pixels=given.to_numpy(), true_pixels=true.to_numpy())
    return table[table.label > 0].reset_index(drop=True)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 1.0
