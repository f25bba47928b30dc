"""How far a segmentation agrees with references, from their contingency tables alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Integers, Mask
from ..core.errors import InputError
from .contingency import ContingencyTable, Longs


@dataclass(frozen=True, eq=False)
class Agreement:
    """The scores against one reference."""

    pixels: int
    has_background: bool
    rand: float
    vi: float
    covering: float
    dice: float
    precision: float
    recall: float
    f1: float
    labels: Longs
    """The segments that have a pixel which the reference scores."""
    best_iou: Floats
    """For each of `labels`."""
    spurious: Longs
    """The segmentation's objects that match none of the reference's."""
    missed: Longs
    """The reference's objects that match none of the segmentation's."""


def agreement(table: ContingencyTable) -> Agreement:
    """The scores of a table of segments by reference regions. Objects are the labels above 0.

    >>> labels, reference = np.array([[1, 1, 1, 0]]), np.array([[5, 5, 0, 0]])
    >>> scores = agreement(ContingencyTable.of_pixels(labels, reference))
    >>> scores.rand, scores.dice, scores.f1
    (0.5, 0.8, 1.0)
    """
    if not len(table.counts):
        raise InputError("A reference has no labelled pixel. Paint some, or take 0 as background.")
    overlaps = table.counts.astype(np.float64)
    labels, areas = table.labels[table.starts], np.add.reduceat(overlaps, table.starts)
    regions, region_of = np.unique(table.others, return_inverse=True)
    region_areas = np.bincount(region_of, overlaps)
    pixels = areas.sum()

    area, region_area = table.spread(areas), region_areas[region_of]
    iou = overlaps / (area + region_area - overlaps)
    covered = np.zeros(len(regions))
    np.maximum.at(covered, region_of, iou)
    disagreeing = overlaps @ (area + region_area - 2 * overlaps)  # ordered pairs of pixels

    both: Mask = (table.labels > 0) & (table.others > 0)
    matched = both & (iou > 0.5)  # above a half, nothing can match twice
    matches, objects, expected = matched.sum(), (labels > 0).sum(), (regions > 0).sum()
    foreground = areas[labels > 0].sum() + region_areas[regions > 0].sum()
    return Agreement(
        pixels=int(pixels),
        has_background=bool(regions[0] == 0),
        rand=1 - _ratio(disagreeing, pixels * (pixels - 1), 0.0),
        vi=float(overlaps @ np.log2(area * region_area / overlaps**2) / pixels),
        covering=float(covered @ region_areas / pixels),
        dice=_ratio(2 * overlaps[both].sum(), foreground, 1.0),
        precision=_ratio(matches, objects, np.nan),
        recall=_ratio(matches, expected, np.nan),
        f1=_ratio(2 * matches, objects + expected, 1.0),
        labels=labels,
        best_iou=np.maximum.reduceat(iou, table.starts),
        spurious=np.setdiff1d(labels[labels > 0], table.labels[matched], assume_unique=True),
        missed=np.setdiff1d(regions[regions > 0], table.others[matched], assume_unique=True),
    )


def compare_labels(labels: Integers, references: Iterable[Integers]) -> list[Agreement]:
    """One plane's scores against each reference, with no need of the image."""
    ours = np.ascontiguousarray(labels, np.int64)
    theirs = (np.ascontiguousarray(reference, np.int64) for reference in references)
    return [agreement(ContingencyTable.of_pixels(ours, reference)) for reference in theirs]


def pooled_covering(agreements: Sequence[Agreement]) -> float:
    """The covering of all the references' regions together, of one image or of many."""
    weights = [scores.pixels for scores in agreements]
    return float(np.average([scores.covering for scores in agreements], weights=weights))


def _ratio(part: float, whole: float, if_empty: float) -> float:
    return float(part / whole) if whole else if_empty
