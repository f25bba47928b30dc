"""Pictures of an evaluation: where to look next."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import measure

from ..core.arrays import AnyArray, Integers, is_lazy, load
from ..core.boxes import Box, assemble, read_box
from ..sets.quotient import QuotientSet
from .contingency import ContingencyTable, Longs
from .counting import read_longs
from .segments import foreign_entries

MISSED, SPURIOUS = 1, 2
REMOVED = 1
_SMALLEST_PATCH = 3  # foreign tiles among a tile and its eight neighbours


def foreign_tiles(
    quotient: QuotientSet, labels: AnyArray, table: ContingencyTable, class_sizes: Longs
) -> NDArray[np.uint8]:
    """1 for each tile whose class is foreign to the segment at its middle, in the grid's shape."""
    grid = quotient.description.grid
    is_foreign = np.append(foreign_entries(table, class_sizes), False)
    foreign = np.empty(grid.shape, np.uint8)
    for box in grid.blocks():
        block, tiles = read_box(labels, box), grid.tiles_of(box)
        for axis in (-2, -1):
            middles = np.arange(0, block.shape[axis], grid.window) + grid.window // 2
            block = block.take(middles, axis, mode="clip")
        classes = quotient.tile_labels[tiles]
        places, found = table.find(block.astype(np.int64).ravel(), classes.astype(np.int64).ravel())
        foreign[tiles] = (is_foreign[places] & found).reshape(classes.shape)
    # A lone tile is the texture's doing, and would hide the patches that matter.
    across = ndimage.correlate1d(foreign, [1, 1, 1], axis=-1, mode="constant")
    foreign[ndimage.correlate1d(across, [1, 1, 1], axis=-2, mode="constant") < _SMALLEST_PATCH] = 0
    return foreign


def paint_segments(labels: AnyArray, chosen: Longs, values: NDArray[Any], other: float) -> AnyArray:
    """An image of `values` on the `chosen` labels, which are sorted, and `other` elsewhere."""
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
    """`SPURIOUS` on the objects that match nothing, and `MISSED` on the rest of those missed."""
    return np.maximum(
        paint_segments(labels, spurious, np.full(len(spurious), SPURIOUS, np.uint8), 0),
        paint_segments(reference, missed, np.full(len(missed), MISSED, np.uint8), 0),
    )


def mend_marks(before: Integers, after: Integers, objects: Integers) -> NDArray[np.uint8]:
    """A number from 2 on each object that a mend leaves, or else `REMOVED` on what goes.

    >>> before = np.array([[5, 0, 3, 3, 3]])
    >>> mend_marks(before, np.array([[5, 0, 3, 3, 6]]), before).tolist()
    [[0, 0, 2, 2, 3]]
    >>> mend_marks(before, np.array([[0, 0, 3, 3, 3]]), before).tolist()
    [[1, 0, 0, 0, 0]]
    """
    changed, background = before != after, next(iter(before[objects == 0]), 0)
    involved = np.isin(after, np.union1d(before[changed], after[changed])) & (after != background)
    pieces = measure.label(np.where(involved, after + 1, 0), connectivity=1)
    # A mask's other objects have the same label, but do not touch the change.
    own = np.setdiff1d(pieces[ndimage.binary_dilation(changed)], [0])
    marks = np.where(np.isin(pieces, own), 2 + own.searchsorted(pieces) % 254, 0)
    return np.asarray(marks if len(own) else REMOVED * changed, np.uint8)


def locate(segment: AnyArray) -> tuple[int, ...] | None:
    """A pixel in the thick of a mask: its median plane, the median row there, and so on.

    >>> locate(np.tri(9, dtype=bool))
    (6, 3)
    """
    pixel: tuple[int, ...] = ()
    for _ in segment.shape:
        part = segment[pixel]
        (counts,) = load([part.sum(axis=tuple(range(1, part.ndim)))])
        if not counts.any():
            return None
        pixel += (int(np.searchsorted(counts.cumsum(), counts.sum() / 2)),)
    return pixel
