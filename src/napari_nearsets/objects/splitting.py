"""Splitting a fill, in which a label is a kind of thing, or a mask into the separate things."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage
from skimage import measure

from ..core.arrays import AnyArray, Integers, is_lazy, load, shape_text
from ..core.errors import InputError
from ..core.filters import connectivity, neighbour_pairs
from ..core.geometry import Geometry
from ..core.progress import Progress, part, silent
from ..io.sources import as_labels
from .basins import Basins

MAX_LAZY_PIXELS = 200_000_000
_NECK = 0.75  # a neck this much as wide as the body beside it, or narrower, parts two objects
_SPECK, _SPECK_SHARE = 16, 0.25
_NECK_SLACK = 0.5  # in pixels, for the steps of an outline
_LEAST_GROUND = 0.2  # of the rim


def split_objects(
    labels: Any,
    *,
    background: int | None = None,
    smallest: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    progress: Progress = silent,
) -> NDArray[np.uint32]:
    """Number the separate objects of a label image from 1, with 0 for the background.

    Round objects that touch are parted at their necks, in a plane or a volume. No object holds two
    labels, or is in two time points.

    Parameters
    ----------
    labels
        A fill, a mask, or objects that are numbered already.
    background
        The label that is no object, besides 0. By default, a mask and numbered objects have none,
        and that of a fill is the one that holds most of the planes' rims.
    smallest
        Specks with fewer pixels than this are dropped, and holes with fewer are filled. The default
        is 16, or less where the objects themselves are small.
    axes, spacing
        As for `as_picture`.

    Examples
    --------
    >>> split_objects([[1, 2, 1, 1, 2, 3, 1]])
    array([[0, 1, 0, 0, 2, 3, 0]], dtype=uint32)
    """
    kinds = in_memory(as_labels(labels))
    if kinds.ndim < 2:
        raise InputError("Labels need a height and a width, but these have fewer than two axes.")
    geometry = Geometry.of(kinds.ndim, axes, spacing)
    background = likely_background(kinds) if background is None else background
    things = np.where(kinds == background, 0, kinds)
    pieces = connected_parts(things, geometry.steps)
    sizes = np.bincount(pieces.ravel())
    if smallest is None:
        typical = (
            np.quantile(sizes[1:], 0.5, weights=sizes[1:], method="inverted_cdf")
            if sizes[1:].any()
            else 0
        )
        smallest = min(_SPECK, math.ceil(_SPECK_SHARE * typical))
    pieces[(sizes < smallest).take(pieces)] = 0
    objects, count = np.zeros(kinds.shape, np.uint32), 0
    times = list(np.ndindex(kinds.shape[: geometry.series_ndim]))
    for done, time in enumerate(times):
        share = part(progress, done / len(times), (done + 1) / len(times))
        if pieces[time].any():
            own = _parted(pieces[time], geometry.steps[len(time) :], smallest, share)
            objects[time], count = np.where(own, own + count, 0), count + int(own.max())
    return objects


def in_memory(labels: AnyArray) -> NDArray[Any]:
    if is_lazy(labels) and labels.size > MAX_LAZY_PIXELS:
        raise InputError(
            f"This needs the labels in memory, and {shape_text(labels.shape)} is over the limit "
            f"of {MAX_LAZY_PIXELS:,} pixels. Use a part of the image."
        )
    return np.asarray(labels)


def connected_parts(
    labels: Integers, steps: Sequence[float], *, diagonal: bool = False
) -> Integers:
    """Number the connected pieces of each label but 0. None is in two time points."""
    series = sum(map(math.isinf, steps))
    pieces, count = np.zeros(labels.shape, np.int32), 0
    for time in np.ndindex(labels.shape[:series]):
        own, more = measure.label(
            labels[time], return_num=True, connectivity=None if diagonal else 1
        )
        pieces[time], count = np.where(own, own + count, 0), count + more
    return pieces


def likely_background(labels: AnyArray) -> int:
    """The label with the most pixels on the rims of the planes; 0 for a mask or numbered objects.

    A fill may have 0 too, where its image is missing, but then its background encloses objects.
    """
    sides = load([labels[..., 0, :], labels[..., -1, :], labels[..., 0], labels[..., -1]])
    rim = np.concatenate([side.ravel() for side in sides])
    if rim.all():
        values, counts = np.unique(rim, return_counts=True)
        is_ground = counts.max() >= _LEAST_GROUND * len(rim)  # not so if objects fill the image
        return int(values[counts.argmax()]) * bool(is_ground)
    skip = math.ceil(math.sqrt(labels.size / MAX_LAZY_PIXELS))
    return _enclosing_label(np.asarray(labels[..., ::skip, ::skip]))


def _enclosing_label(labels: Integers) -> int:
    """The commonest label, if the others border on it far more than on 0, as on a background."""
    values, counts = np.unique(labels[labels != 0], return_counts=True)
    if len(values) < 2:
        return 0
    ground = values[counts.argmax()]
    is_ground, is_blank = labels == ground, labels == 0
    is_other, on_ground, on_blank = ~(is_ground | is_blank), 0, 0
    for offset in ((0, 1), (1, 0), (0, -1), (-1, 0)):
        here, there = neighbour_pairs(offset)
        on_ground += int(np.count_nonzero(is_other[here] & is_ground[there]))
        on_blank += int(np.count_nonzero(is_other[here] & is_blank[there]))
    return int(ground) if on_ground > 2 * on_blank else 0


def _parted(
    pieces: Integers, steps: tuple[float, ...], smallest: int, progress: Progress
) -> Integers:
    """Connected pieces with their pinholes filled, numbered from 1 by the bodies between necks."""
    progress(0)
    pieces = _without_pinholes(pieces, smallest)
    progress(0.1)
    basins, mask = Basins.of(pieces, steps), pieces > 0
    progress(0.9)
    bodies = basins.bodies(_NECK, _NECK_SLACK).take(basins.labels[mask])
    pieces[mask] = pd.factorize(bodies)[0] + 1  # in reading order
    return pieces


def _without_pinholes(pieces: Integers, smallest: int) -> Integers:
    """Fill the small gaps of each plane that lie within one piece."""
    in_plane = connectivity((math.inf,) * (pieces.ndim - 2) + (1, 1))
    gaps, count = ndimage.label(pieces == 0, in_plane)
    is_small = np.bincount(gaps.ravel()) < smallest
    is_small[gaps[..., [0, -1], :]] = is_small[gaps[..., [0, -1]]] = is_small[0] = False
    places = np.flatnonzero(is_small.take(gaps))
    holes, width = np.tile(gaps.take(places), 4), pieces.shape[-1]
    beside = pieces.take(np.concatenate([places + step for step in (-width, -1, 1, width)]))
    highest = np.zeros(count + 1, pieces.dtype)
    np.maximum.at(highest, holes, beside)
    highest[holes[(beside != 0) & (beside != highest[holes])]] = 0
    return np.asarray(pieces + highest.take(gaps))
