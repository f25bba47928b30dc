"""Pictures of an evaluation: where to look next."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import measure

from ..core.arrays import AnyArray, Integers, is_lazy
from ..core.boxes import Box, assemble
from ..objects.model import Objects
from .contingency import Longs
from .reference_scores import Matching
from .tally import Overlaps, Tally, read_longs

MISSED, SPURIOUS = 1, 2
REMOVED = 1


def paint_segments(labels: AnyArray, chosen: Longs, values: NDArray[Any], other: float) -> AnyArray:
    """Make an image of `values` on the `chosen` labels, which are sorted, and `other` elsewhere."""
    table = np.append(values, values.dtype.type(other))
    bounded = np.append(chosen, -1)

    def paint(box: Box) -> NDArray[Any]:
        block = read_longs(labels, box)
        places = np.searchsorted(chosen, block)
        return table[np.where(bounded[places] == block, places, len(chosen))]

    return assemble(paint, labels.shape, table.dtype, lazy=is_lazy(labels))


def object_errors(
    labels: AnyArray, spurious: Longs, reference: AnyArray, missed: Longs
) -> AnyArray:
    """Put `SPURIOUS` on the objects that match nothing, and `MISSED` on those missed."""
    return np.maximum(
        paint_segments(labels, spurious, np.full(len(spurious), SPURIOUS, np.uint8), 0),
        paint_segments(reference, missed, np.full(len(missed), MISSED, np.uint8), 0),
    )


def disagreement(ours: Objects, theirs: Objects) -> AnyArray:
    """Put `SPURIOUS` on what we alone have, and `MISSED` on what they alone have.

    Those are the objects with no match, or for classes the pixels that are labelled otherwise.
    """
    if not (ours.is_numbered or theirs.is_numbered):
        one, other = (
            (side.source * (side.source != side.background)).clip(0, ours.is_mask or None)
            for side in (ours, theirs)
        )
        return np.where(one == other, 0, np.where(one > 0, SPURIOUS, MISSED)).astype(np.uint8)
    matching = Matching.of(*Tally(ours.ids, ours.geometry, None).tables(Overlaps(theirs.ids)))
    return object_errors(ours.ids, matching.spurious, theirs.ids, matching.missed)


def correction_marks(before: Integers, after: Integers, objects: Integers) -> NDArray[np.uint8]:
    """Put a number from 2 on each object that a correction leaves, or else `REMOVED` on what goes.

    >>> before = np.array([[5, 0, 3, 3, 3]])
    >>> correction_marks(before, np.array([[5, 0, 3, 3, 6]]), before).tolist()
    [[0, 0, 2, 2, 3]]
    >>> correction_marks(before, np.array([[0, 0, 3, 3, 3]]), before).tolist()
    [[1, 0, 0, 0, 0]]
    """
    changed, background = before != after, next(iter(before[objects == 0]), 0)
    involved = np.isin(after, np.union1d(before[changed], after[changed])) & (after != background)
    pieces = measure.label(np.where(involved, after + 1, 0), connectivity=1)
    # A mask's other objects have the same label, but do not touch the change.
    touched = np.setdiff1d(pieces[ndimage.binary_dilation(changed)], [0])
    marks = np.where(np.isin(pieces, touched), 2 + touched.searchsorted(pieces) % 254, 0)
    return np.asarray(marks if len(touched) else REMOVED * changed, np.uint8)
