"""Telling from a label image alone what its labels stand for. `as_objects` is the way in."""

from typing import Literal, NamedTuple

import numpy as np
from skimage import measure

from ..core.arrays import AnyArray, Integers, load
from ..core.boxes import blocks, plane_of, read_box

Kind = Literal["objects", "classes", "regions"]

_MOST_CLASSES = 16
_PIECES_OF_A_CLASS = 2.5  # An object or a region has about one.
_ON_BACKGROUND = 0.3  # If this share of the outlines runs along 0, then 0 is the background.
_SPECK = 0.02  # A piece below this share of its label's largest does not count.
_SIDE, _ENOUGH_BLOCKS = 1024, 12


class Guess(NamedTuple):
    kind: Kind
    background: int
    is_mask: bool
    """Whether there is one label besides the background."""


def guess_kind(labels: AnyArray, background: int | None = None) -> Guess:
    """Go by one plane, since an object that is followed through many planes is still one thing.

    >>> dots = np.tile([[0, 1, 0, 2]], (1, 3))
    >>> [guess_kind(each).kind for each in (dots, measure.label(dots), np.array([[1, 1, 2, 3]]))]
    ['classes', 'objects', 'regions']
    """
    index, plane, values = _busiest_plane(labels)
    lies_on_zero = 0 in values and _lies_on_zero(plane)
    is_plain_mask = lies_on_zero and len(values) <= 2
    pieces = 0 if is_plain_mask or len(values) > _MOST_CLASSES + 1 else _pieces_a_label(plane)
    is_fill = pieces >= _PIECES_OF_A_CLASS
    if background is None:
        background = 0 if lies_on_zero else _surrounding_label(labels[index], plane, is_fill)
    count = len(values - {0, background})
    is_mask = count == 1 and bool(lies_on_zero or background)
    if is_fill or (is_mask and (lies_on_zero or pieces > 1)):
        return Guess("classes", background, is_mask)
    return Guess("objects" if lies_on_zero else "regions", background, is_mask)


def _busiest_plane(labels: AnyArray) -> tuple[tuple[int, ...], Integers, set[int]]:
    """Return the index of a plane, its block with the most outline, and the labels that were met.

    Blocks are taken from all over the labels until they can be no mask. So a mask is one by all
    of its pixels, and a few objects are met in whichever frame they are.
    """
    boxes = list(blocks(labels.shape, _SIDE))
    values: set[int] = set()
    most, outlined = -1, 0
    for number in np.random.default_rng(0).permutation(len(boxes)):
        block = read_box(labels, boxes[number])
        block = block.reshape(block.shape[-2:])
        changes = block[:, 1:][block[:, 1:] != block[:, :-1]]
        values.update(np.union1d(block[:, 0], changes).tolist())
        outlined += bool(len(changes))
        if len(changes) > most:
            most, index, plane = len(changes), plane_of(boxes[number]), block
        if len(values) > (2 if outlined >= _ENOUGH_BLOCKS else _MOST_CLASSES + 1):
            break
    return index, plane, values


def _lies_on_zero(plane: Integers) -> bool:
    """Tell whether 0 is the background, and not a margin of missing pixels or a few gaps."""
    outlines, along_zero = 0, []
    for one, other in ((plane[1:], plane[:-1]), (plane[:, 1:], plane[:, :-1])):
        outlines += int(np.count_nonzero(one != other))
        places = np.unravel_index(np.flatnonzero((one == 0) != (other == 0)), one.shape)
        along_zero.append(one[places] + other[places])
    labels = np.concatenate(along_zero)
    # A margin runs along one label alone, which holds the others.
    is_margin = len(labels) < outlines and (labels == labels[:1]).all()
    return bool(not is_margin and len(labels) >= _ON_BACKGROUND * outlines)


def _pieces_a_label(plane: Integers) -> float:
    """Count the pieces that a label has on average, leaving out specks and the background."""
    pieces = measure.label(plane, background=-1, connectivity=2).ravel()
    starts = np.flatnonzero(np.diff(pieces, prepend=-1))  # Runs are far fewer than pixels.
    sizes = np.bincount(pieces[starts], np.diff(starts, append=plane.size))
    owners = np.zeros(len(sizes), np.intp)
    owners[pieces[starts]] = np.unique(plane.take(starts), return_inverse=True)[1]
    largest = np.zeros(owners.max() + 1)
    np.maximum.at(largest, owners, sizes)
    counts = np.bincount(owners[sizes >= _SPECK * largest[owners]])
    others = np.delete(counts, 0 if plane.min() == 0 else largest.argmax())
    return float(others.sum() / max(1, len(others)))


def _surrounding_label(plane: AnyArray, sample: Integers, is_fill: bool) -> int:
    """Return the label that holds most of the border, or 0 if there is no background.

    A fill always has a background. Regions have one only if it holds over half of the border.
    """
    border = np.concatenate(load([plane[0], plane[-1], plane[:, 0], plane[:, -1]]))
    # A border that is all 0 is a margin of missing pixels.
    border = border if border.any() else sample.ravel()
    labels, counts = np.unique(border[border != 0], return_counts=True)
    return int(labels[counts.argmax()]) if is_fill or 2 * counts.max(initial=0) > len(border) else 0
