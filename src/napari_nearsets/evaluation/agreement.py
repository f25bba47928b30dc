"""How far two partitions into regions agree, from their contingency tables alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from .contingency import ContingencyTable, Longs


@dataclass(frozen=True, eq=False)
class Agreement:
    """The scores against one reference."""

    pixels: int
    rand: float
    vi: float
    covering: float
    labels: Longs
    """The segments that have a pixel which the reference scores."""
    best_iou: Floats
    """For each of `labels`."""


def agreement(table: ContingencyTable) -> Agreement:
    """The scores of a table of segments by reference regions.

    >>> labels, reference = np.array([[1, 1, 1, 0]]), np.array([[5, 5, 0, 0]])
    >>> scores = agreement(ContingencyTable.of_pixels(labels, reference))
    >>> scores.rand, round(scores.covering, 2)
    (0.5, 0.58)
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

    return Agreement(
        pixels=int(pixels),
        rand=1 - _ratio(disagreeing, pixels * (pixels - 1), 0.0),
        vi=float(overlaps @ np.log2(area * region_area / overlaps**2) / pixels),
        covering=float(covered @ region_areas / pixels),
        labels=labels,
        best_iou=np.maximum.reduceat(iou, table.starts),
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
