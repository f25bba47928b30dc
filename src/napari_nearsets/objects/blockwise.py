"""Finding objects in overlapping blocks, so that none is cut or doubled at a seam."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from ..core.arrays import AnyArray, Floats, Integers, as_array
from ..core.boxes import Box, blocks, box_shape, grown, whole, within
from ..core.picture import Picture
from ..core.progress import Progress, part
from ..core.threads import run_each, thread_count

_BLOCK_SIDE, _BLOCK_PIXELS = 1024, 2**23
_MOST_OVERLAP = 0.25


def in_blocks(
    find: Callable[[Box, Box], tuple[Integers, Floats]],
    picture: Picture,
    sides: Sequence[int],
    margin: float,
    progress: Progress,
) -> tuple[AnyArray, Floats]:
    """Join the labels and fits that `find` gives for each block, from its core and its whole box.

    Lazy data is cut into the same blocks as data in memory, so it has the same objects.
    """
    margins = [math.ceil(margin / step) for step in picture.geometry.steps]
    sides = [max(side, 3 * margin) for side, margin in zip(sides, margins, strict=True)]
    store = _label_store(picture, sides)
    cores, fits, batch = list(blocks(picture.shape, sides)), [np.empty(0)], thread_count()
    for start in range(0, len(cores), batch):
        pairs = [
            (core, grown(core, margins, picture.shape)) for core in cores[start : start + batch]
        ]
        share = part(progress, start / len(cores), min(1, (start + batch) / len(cores)))
        found = run_each(lambda pair: find(*pair), pairs, share)
        for (core, box), (labels, fit) in zip(pairs, found, strict=True):
            # A little beyond its core, or two blocks could leave an object on a seam to each other.
            owned = within(grown(core, [margin // 4 for margin in margins], picture.shape), box)
            labels = labels.reshape(box_shape(box))
            kept = _paste(store, box, labels, owned, sum(map(len, fits)))
            fits.append(fit[kept - 1])
    return as_array(store), np.concatenate(fits)


def busiest_block(picture: Picture) -> Box:
    """All of a small image's first time point, or else the block whose values vary most."""
    sides = block_shape(picture)
    if math.prod(sides) == math.prod(picture.shape):
        return whole(picture.shape)
    boxes = list(blocks(picture.shape, sides))
    boxes = boxes[:: 1 + len(boxes) // 16]
    spreads = [
        np.nan_to_num(picture[box][..., ::4, ::4].scaled()).std() * math.prod(box_shape(box))
        for box in boxes
    ]
    return boxes[int(np.argmax(spreads))]


def block_shape(picture: Picture) -> list[int]:
    """Equal parts of each axis, of no more than one and a half times the usual side."""
    rows, columns = (-(-n // max(1, round(n / _BLOCK_SIDE))) for n in picture.shape[-2:])
    depth = [
        min(n, max(8, _BLOCK_PIXELS // (rows * columns))) if name == "z" else 1
        for name, n in zip(picture.axes[:-2], picture.shape, strict=False)
    ]
    return [*depth, rows, columns]


def part_in(picture: Picture, box: Box) -> Picture:
    """Take a box of one time point as a plane or a volume."""
    series = picture.geometry.series_ndim
    return picture[*(span.start for span in box[:series]), *box[series:]]


def in_reading_order(labels: Integers, fit: Floats) -> tuple[Integers, Floats]:
    """Number the objects from 1 by their first pixels. `fit` is of each label from 1."""
    used = pd.unique(labels[labels > 0]) - 1
    numbers = np.zeros(len(fit) + 1, np.uint32)
    numbers[used + 1] = np.arange(1, len(used) + 1)
    return numbers.take(labels), fit[used]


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
