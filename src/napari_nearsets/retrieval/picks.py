"""The few images that best stand for their folder, and that one classifier can learn from."""

import numpy as np
from scipy.spatial.distance import cdist

from ..core.arrays import Integers, Mask
from ..core.image_kind import ImageKind
from .signatures import Vectors

_CANDIDATES = 2000
# With plain distances most picks go to the commonest look, of which one example teaches enough.
_POWER = 4
_SAME_SIZE = 1.2  # pixels within this factor of one size are all close enough for a classifier


def commonest_kind(kinds: dict[ImageKind, list[int]]) -> Integers:
    """The rows of the largest group of images that agree in channels and about in pixel size."""

    def rows_like(kind: ImageKind) -> list[int]:
        return [row for other, rows in kinds.items() if _go_together(kind, other) for row in rows]

    frequent = sorted(kinds, key=lambda kind: -len(kinds[kind]))[:100]
    return np.sort(max(map(rows_like, frequent), key=len))


def covering(points: Vectors, count: int, eligible: Mask) -> tuple[list[int], Integers]:
    """Rows that each, in turn, bring the images nearest to a chosen one; and how many each has.

    Those that are not `eligible` have no say, and come only when the others have run out.
    """
    rows = np.flatnonzero(eligible) if eligible.sum() >= count else np.arange(len(points))
    rows = rows[:: max(1, len(rows) // max(_CANDIDATES, count))]
    costs = cdist(points[rows], points[rows]).astype(np.float32) ** _POWER
    reach = np.full(len(rows), costs.max())
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        left = np.minimum(costs, reach).sum(axis=1)
        left[chosen] = np.inf
        chosen.append(int(left.argmin()))
        reach = np.minimum(reach, costs[chosen[-1]])
    nearest = cdist(points, points[rows[chosen]]).argmin(axis=1)
    return rows[chosen].tolist(), np.bincount(nearest, minlength=len(chosen))


def _go_together(a: ImageKind, b: ImageKind) -> bool:
    ours, theirs = (
        (at.kind, at.bands, at.kind == "channels" and set(map(str.casefold, at.channel_names)))
        for at in (a, b)
    )
    if a.pixel_width and b.pixel_width:
        return ours == theirs and 1 / _SAME_SIZE <= a.pixel_width / b.pixel_width <= _SAME_SIZE
    return ours == theirs and not b.pixel_width
