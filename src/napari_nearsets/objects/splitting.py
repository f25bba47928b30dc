"""Splitting a fill, in which a label is a kind of thing, into the separate things."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage
from skimage import measure, segmentation
from skimage.morphology import local_maxima, reconstruction

from ..core.arrays import AnyArray, Integers, Mask, is_lazy, load, shape_text
from ..core.errors import InputError
from ..core.progress import Progress, silent
from ..io.sources import as_labels

MAX_LAZY_PIXELS = 200_000_000
_NECK = 0.75  # a neck this much as wide as the body beside it, or narrower, parts two objects


def split_objects(
    labels: Any, *, background: int | None = None, smallest: int = 16, progress: Progress = silent
) -> NDArray[np.uint32]:
    """Number the separate objects of a label image from 1, with 0 for the background.

    Parameters
    ----------
    labels
        A plane, in which round objects that touch are parted at their necks, or a stack, in which
        an object is whatever is connected through the planes.
    background
        The label that is no object. The default is the one that holds most of the planes' rims.
    smallest
        Specks with fewer pixels than this are dropped, and holes with fewer are filled.

    Examples
    --------
    >>> split_objects([[1, 2, 1, 1, 2, 3, 1]], smallest=1)
    array([[0, 1, 0, 0, 2, 3, 0]], dtype=uint32)
    """
    kinds = as_labels(labels)
    if is_lazy(kinds) and kinds.size > MAX_LAZY_PIXELS:
        raise InputError(
            f"Splitting into objects needs the labels in memory, and {shape_text(kinds.shape)} is "
            f"over the limit of {MAX_LAZY_PIXELS:,} pixels. Split a part of the image."
        )
    kinds = np.asarray(kinds)
    background = likely_background(kinds) if background is None else background
    objects, count = np.zeros(kinds.shape, np.uint32), 0
    pieces = _connected(kinds, background)
    boxes = ndimage.find_objects(pieces)
    for number, box in enumerate(boxes, 1):
        progress(number / len(boxes))
        piece = pieces[box] == number
        if np.count_nonzero(piece) < smallest:
            continue
        parts = _parted(piece, smallest) if piece.ndim == 2 else piece.astype(np.uint32)
        taken = (parts > 0) & (objects[box] == 0)
        objects[box][taken] = parts[taken] + count
        count += int(parts.max())
    return objects


def object_table(objects: Integers, labels: Any) -> pd.DataFrame:
    """A row for 0 and for each object: its number, the label that it was, and its size."""
    pixels = np.bincount(objects.ravel())
    kinds, values = np.zeros(len(pixels), np.int64), np.asarray(labels)
    for number, box in enumerate(ndimage.find_objects(objects), 1):
        if box is not None:  # filled pinholes were of another label, so take the commonest
            found, counts = np.unique(values[box][objects[box] == number], return_counts=True)
            kinds[number] = found[counts.argmax()]
    return pd.DataFrame({"label": np.arange(len(pixels)), "kind": kinds, "pixels": pixels})


def likely_background(labels: AnyArray) -> int:
    """The label, other than 0, with the most pixels on the rims of the planes."""
    sides = load([labels[..., 0, :], labels[..., -1, :], labels[..., 0], labels[..., -1]])
    rim = np.concatenate([side.ravel() for side in sides])
    found = rim[rim != 0] if rim.any() else np.asarray(labels[labels != 0])
    values, counts = np.unique(found, return_counts=True)
    return int(values[counts.argmax()]) if len(values) else 0


def _connected(kinds: Integers, background: int) -> Integers:
    """Number the connected pieces of each label but the background and 0."""
    things = np.where(kinds == background, 0, kinds)
    if kinds.ndim <= 3:
        found: Integers = measure.label(things, connectivity=1)
        return found
    pieces, count = np.zeros(kinds.shape, np.int64), 0
    for label in np.unique(things[things != 0]):  # scikit-image stops at three axes
        own, more = ndimage.label(things == label)
        pieces[own > 0] = own[own > 0] + count
        count += more
    return pieces


def _parted(piece: Mask, smallest: int) -> Integers:
    """One connected piece with its pinholes filled, numbered from 1 by the bodies between necks."""
    gaps, _ = ndimage.label(~np.pad(piece, 1))
    is_solid = np.bincount(gaps.ravel()) < smallest
    is_solid[[0, gaps[0, 0]]] = True, False
    solid = is_solid[gaps]
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(solid), 1)
    # Levelling each peak by a share of its height merges those that no real neck parts.
    levelled = reconstruction(np.maximum(0, _NECK * depth - 0.5), depth)
    cores, count = ndimage.label(local_maxima(levelled) & solid, np.ones((3, 3)))
    parts: Integers = (
        segmentation.watershed(-depth, cores, mask=solid) if count > 1 else solid.astype(np.int32)
    )
    return parts[1:-1, 1:-1]
