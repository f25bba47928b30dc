"""Every object of an image, in overlapping blocks if it is large."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from ..core.arrays import AnyArray, Floats, Integers, Mask, Singles, as_array
from ..core.boxes import Box, blocks, box_shape, grown, read_box, whole, within
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..core.threads import run_each, thread_count
from .confidence import Scorer
from .field import Field, typical_radius
from .likeness import foreground_score, intensities_of, is_significant
from .model import CONFIDENCE, Objects
from .selection import LEAST_CONFIDENCE, Selection, at_resolution, nearest, select, whole_pieces
from .signals import Signal, best_signal

_BLOCK_SIDE, _BLOCK_PIXELS = 1024, 2**23
_MARGIN_RADII, _LEAST_MARGIN = 6, 32
_MOST_OVERLAP = 0.25
_FEW_ACCEPTED = 6
# Objects that cover less of the rough mask than this show that its threshold was misled,
_MISLED = 0.4
# or, where the mask comes from strokes, that they are of a kind which the scorer does not know.
_UNKNOWN_KIND = 0.35


@dataclass(frozen=True, eq=False)
class Detection:
    """What a search has found, before it becomes `Objects`."""

    labels: AnyArray
    """Numbered from 1, with 0 for the background; a dask array if the image is lazy."""
    confidence: Floats
    """The estimated probability that each, from label 1, is a true object."""
    scorer: Scorer | None = None
    """The scorer of the busiest block, unless that is empty."""


@dataclass(frozen=True, eq=False)
class Foreground:
    """A rough idea of where the objects of a block are."""

    mask: Mask
    probability: Singles | None = None
    painted: Mask | None = None
    """What the user has painted as object."""


ForegroundOf = Callable[[Box, Singles], Foreground]
"""From a box within one time point, and its intensities."""


def find_objects(
    picture: Picture,
    foreground_of: ForegroundOf | None = None,
    accepted: AnyArray | None = None,
    progress: Progress = silent,
) -> Objects:
    """Find the objects of a scaled picture; by default, whatever stands out."""
    detection = detect(picture, foreground_of, accepted, progress)
    numbers = 1 + np.arange(len(detection.confidence))
    features = pd.DataFrame({CONFIDENCE: detection.confidence}, numbers)
    return Objects(detection.labels, picture.geometry, features=features)


def detect(
    picture: Picture,
    foreground_of: ForegroundOf | None = None,
    accepted: AnyArray | None = None,
    progress: Progress = silent,
    *,
    radius: float | None = None,
    least: float = LEAST_CONFIDENCE,
) -> Detection:
    """Search a scaled picture for objects. Time points stay apart.

    `radius` overrules that of the typical object, and `least` is the confidence that one needs.
    """
    series, steps = picture.geometry.series_ndim, picture.geometry.steps
    first = busiest_block(picture)
    if foreground_of is None:
        signal = best_signal(picture[_in_space(first, series)])
        foreground_of = partial(_standing_out, picture, signal)
    find = partial(_find_in_block, picture, foreground_of, accepted, least)
    if box_shape(first) == picture.shape and not picture.is_lazy:
        return find(first, radius, progress)[0]

    # One size for all blocks, so that they agree on the objects that they share.
    sample, radius = find(first, radius, part(progress, 0, 0))
    margins = [math.ceil(max(_LEAST_MARGIN, _MARGIN_RADII * radius) / step) for step in steps]
    sides = [
        max(side, 3 * margin) for side, margin in zip(_block_shape(picture), margins, strict=True)
    ]
    store = _label_store(picture, sides)
    cores, confidences, batch = list(blocks(picture.shape, sides)), [np.empty(0)], thread_count()
    for start in range(0, len(cores), batch):
        boxes = [grown(core, margins, picture.shape) for core in cores[start : start + batch]]
        share = part(progress, start / len(cores), min(1, (start + batch) / len(cores)))
        detections = run_each(lambda box: find(box, radius, silent), boxes, share)
        for core, box, (detection, _) in zip(cores[start:], boxes, detections, strict=False):
            # A little beyond its core, or two blocks could leave an object on a seam to each other.
            owned = within(grown(core, [margin // 4 for margin in margins], picture.shape), box)
            kept = _paste(store, box, detection.labels, owned, sum(map(len, confidences)))
            confidences.append(detection.confidence[kept - 1])
    return Detection(as_array(store), np.concatenate(confidences), sample.scorer)


def busiest_block(picture: Picture) -> Box:
    """All of a small image's first time point, or else the block whose values vary most."""
    sides = _block_shape(picture)
    if math.prod(sides) == math.prod(picture.shape):
        return whole(picture.shape)
    boxes = list(blocks(picture.shape, sides))
    boxes = boxes[:: 1 + len(boxes) // 16]
    spreads = [
        np.nan_to_num(picture[box][..., ::4, ::4].scaled()).std() * math.prod(box_shape(box))
        for box in boxes
    ]
    return boxes[int(np.argmax(spreads))]


def _block_shape(picture: Picture) -> list[int]:
    """Equal parts of each axis, of no more than one and a half times the usual side."""
    rows, columns = (-(-n // max(1, round(n / _BLOCK_SIDE))) for n in picture.shape[-2:])
    depth = [
        min(n, max(8, _BLOCK_PIXELS // (rows * columns))) if name == "z" else 1
        for name, n in zip(picture.axes[:-2], picture.shape, strict=False)
    ]
    return [*depth, rows, columns]


def _in_space(box: Box, series: int) -> tuple[Any, ...]:
    return (*(span.start for span in box[:series]), *box[series:])


def _standing_out(picture: Picture, signal: Signal, box: Box, intensities: Singles) -> Foreground:
    return Foreground(
        signal.mask(picture[_in_space(box, picture.geometry.series_ndim)], intensities)
    )


def _find_in_block(
    picture: Picture,
    foreground_of: ForegroundOf,
    accepted: AnyArray | None,
    least: float,
    box: Box,
    radius: float | None,
    progress: Progress,
) -> tuple[Detection, float]:
    block = picture[_in_space(box, picture.geometry.series_ndim)]
    steps, (intensities, missing) = block.geometry.steps, intensities_of(block)
    rough = foreground_of(box, intensities)
    progress(0.4)
    given = None if accepted is None else read_box(accepted, box).reshape(block.shape)
    if given is not None and given.any():
        radius = radius or _radius_with(given, rough.mask, steps)
    elif not rough.mask.any():
        return Detection(np.zeros(box_shape(box), np.uint32), np.empty(0)), radius or 0
    is_free, radius = radius is None, radius or typical_radius(rough.mask, steps)
    selection, field, likeness = _select(intensities, missing, rough, steps, radius, given, least)
    if is_free and rough.probability is None and 0 < _covered(selection, rough.mask) < _MISLED:
        # The threshold took a stained background for objects. Those found are a better guide.
        pieces = nearest(selection.labels, block.shape)
        rough, radius = Foreground(pieces > 0), typical_radius(pieces > 0, steps, pieces)
        selection, field, likeness = _select(
            intensities, missing, rough, steps, radius, given, least
        )
    progress(0.9)
    labels, confidence = at_resolution(selection.labels, field, likeness), selection.confidence
    labels[missing | ~is_significant(labels, likeness).take(labels)] = 0
    if given is not None and given.any():  # exactly as they were, which resampling would not keep
        numbers = np.unique(given[given > 0], return_inverse=True)[1]
        labels[np.isin(labels, np.flatnonzero(confidence == 1) + 1)] = 0
        labels[given > 0] = numbers + len(confidence) + 1
        confidence = np.r_[confidence, np.ones(numbers.max() + 1)]
    used = pd.unique(labels[labels > 0]) - 1  # in reading order
    renumbered = np.zeros(len(confidence) + 1, np.uint32)
    renumbered[used + 1] = np.arange(1, len(used) + 1)
    return Detection(
        renumbered.take(labels).reshape(box_shape(box)), confidence[used], selection.scorer
    ), radius


def _radius_with(accepted: Integers, mask: Mask, steps: tuple[float, ...]) -> float:
    """Move the radius towards the accepted objects', more so if there are many of them."""
    ours, count = typical_radius(accepted > 0, steps, accepted), len(np.unique(accepted)) - 1
    share = count / (count + _FEW_ACCEPTED) if mask.any() else 1
    return float(ours**share * typical_radius(mask, steps) ** (1 - share))


def _select(
    intensities: Singles,
    missing: Mask,
    rough: Foreground,
    steps: tuple[float, ...],
    radius: float,
    accepted: Integers | None,
    least: float,
) -> tuple[Selection, Field, Singles]:
    """The objects, the field that they are in, and the likeness at the image's resolution."""
    likeness = foreground_score(intensities, rough.mask, steps, radius, rough.probability)
    likeness[missing] = 0
    field = Field.of(likeness, steps, radius)
    shape = field.likeness.shape
    accepted = None if accepted is None else nearest(accepted, shape)
    painted = None if rough.painted is None else nearest(rough.painted, shape)
    selection = select(field, least=least, accepted=accepted, painted=painted)
    is_guided = rough.probability is not None and (accepted is None or not accepted.any())
    if is_guided and _covered(selection, rough.mask) < _UNKNOWN_KIND:
        selection = whole_pieces(field, nearest(rough.mask, shape), painted, selection.scorer)
    return selection, field, likeness


def _covered(selection: Selection, mask: Mask) -> float:
    """The share of a mask that the objects cover, each counted by its confidence."""
    owners = selection.labels[nearest(mask, selection.labels.shape)]
    return float(np.r_[0, selection.confidence].take(owners).sum() / max(1, len(owners)))


def _label_store(picture: Picture, sides: list[int]) -> Any:
    """Compressed for a lazy image, whose labels might not fit in memory either."""
    if not picture.is_lazy:
        return np.zeros(picture.shape, np.uint32)
    import zarr

    return zarr.zeros(picture.shape, chunks=tuple(sides), dtype=np.uint32)


def _paste(store: Any, box: Box, labels: Integers, owned: Box, count: int) -> Integers:
    """Add a block's objects whose middles it owns, unless another block has. Gives their labels."""
    before, top = np.asarray(store[box]), int(labels.max())
    is_kept = np.zeros(top + 1, bool)
    for label, bounds in enumerate(ndimage.find_objects(labels), 1):
        is_kept[label] = bounds is not None and all(
            span.start <= (ends.start + ends.stop) // 2 < span.stop
            for ends, span in zip(bounds, owned, strict=True)
        )
    is_kept &= np.bincount(labels[before > 0], minlength=top + 1) <= _MOST_OVERLAP * np.bincount(
        labels.ravel()
    )
    numbers = np.where(is_kept, count + np.cumsum(is_kept), 0).astype(np.uint32)
    store[box] = np.where(before > 0, before, numbers.take(labels))
    return np.flatnonzero(is_kept)
