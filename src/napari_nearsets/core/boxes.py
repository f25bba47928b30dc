"""Boxes in any number of dimensions, and going through an image block by block."""

import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .arrays import AnyArray, load
from .progress import Progress, silent
from .threads import run_each

Box = tuple[slice, ...]
"""A slice for each axis, with its start and stop given."""

Result = TypeVar("Result")

BLOCK_SIDE = 512
"""The side of a block in memory. Its working arrays then fit the processor's cache."""
READ_SIDE = 2048
"""About how many pixels a side are held at once of an array that may be lazy."""


def whole(shape: Sequence[int]) -> Box:
    return tuple(slice(0, length) for length in shape)


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(len(range(span.start, span.stop, span.step or 1)) for span in box)


def plane_of(box: Box) -> tuple[int, ...]:
    """Give the index of the first plane that a box meets."""
    return corner_of(box[:-2])


def blocks(shape: Sequence[int], side: int | Sequence[int] = READ_SIDE) -> Iterator[Box]:
    """Cover an array with boxes: squares of one plane each, or with a `side` for every axis.

    >>> list(blocks((1, 2, 3), 2))[1]
    (slice(0, 1, None), slice(0, 2, None), slice(2, 3, None))
    """
    spans = (
        [slice(start, min(start + step, length)) for start in range(0, length, step)]
        for length, step in zip(shape, _sides(side, len(shape)), strict=True)
    )
    return itertools.product(*spans)


def map_blocks(
    work: Callable[[Box, Box], Result],
    shape: Sequence[int],
    *,
    halo: int | Sequence[int] = 0,
    side: int | Sequence[int] | None = None,
    lazy: bool = False,
    progress: Progress = silent,
) -> list[Result]:
    """Call `work` on all threads with each block of an array, and with that block and its halo.

    Blocks of `lazy` data are larger, since each read has a cost. Give a `side` only where the
    result depends on it.

    >>> map_blocks(lambda box, padded: box_shape(padded), (2, 600), halo=1)
    [(2, 513), (2, 89)]
    """
    boxes = list(blocks(shape, side or (READ_SIDE if lazy else BLOCK_SIDE)))
    return run_each(lambda box: work(box, grown(box, halo, shape)), boxes, progress)


def box_at(pixel: Sequence[int | np.integer[Any]]) -> Box:
    """Return the box of one pixel."""
    return tuple(slice(int(index), int(index) + 1) for index in pixel)


def corner_of(box: Box) -> tuple[int, ...]:
    return tuple(span.start for span in box)


def union(boxes: Sequence[Box]) -> Box:
    """Return the least box that holds all of some boxes."""
    return tuple(
        slice(min(span.start for span in spans), max(span.stop for span in spans))
        for spans in zip(*boxes, strict=True)
    )


def grown(box: Box, margin: int | Sequence[int], shape: Sequence[int]) -> Box:
    """Add a margin to a box, as far as the array reaches. One number is for the plane alone."""
    margins = margin if isinstance(margin, Sequence) else (0,) * (len(box) - 2) + (margin, margin)
    return tuple(
        slice(max(0, span.start - reach), min(length, span.stop + reach))
        for span, reach, length in zip(box, margins, shape[-len(box) :], strict=True)
    )


def shifted(box: Box, offsets: Sequence[int]) -> Box:
    pairs = zip(box, offsets, strict=True)
    return tuple(slice(span.start + by, span.stop + by, span.step) for span, by in pairs)


def within(inner: Box, outer: Box) -> Box:
    """Tell where `inner` lies in an array that holds just `outer`."""
    return shifted(inner, [-span.start for span in outer])


def bounding_box(mask: AnyArray) -> Box:
    """Find the least box that holds all of a mask, which must not be empty."""
    axes = set(range(mask.ndim))
    used = map(np.flatnonzero, load([mask.any(axis=tuple(axes - {k})) for k in sorted(axes)]))  # type: ignore[misc]
    return tuple(slice(int(line[0]), int(line[-1]) + 1) for line in used)


def enclosing(labels: AnyArray, chosen: Sequence[int], pixels: int, point: Sequence[int]) -> Box:
    """Find the box of some labels with so many pixels, searching outwards from a point.

    If they have gone, it is the point's.
    """
    reach = 16
    while True:
        box = grown(box_at(point), (reach,) * len(point), labels.shape)
        mask = np.isin(read_box(labels, box), chosen)
        if np.count_nonzero(mask) >= pixels or box_shape(box) == labels.shape:
            return shifted(bounding_box(mask), corner_of(box)) if mask.any() else box_at(point)
        reach *= 3


def crop(maps: NDArray[Any], index: Sequence[slice | int]) -> NDArray[Any]:
    """Take a box or a plane of each of some maps, which have more axes in front."""
    full: Any = (..., *index)
    return np.asarray(maps[full])


def read_box(array: AnyArray, box: Box) -> NDArray[Any]:
    return load([array[box]])[0]


def assemble(
    compute: Callable[[Box], NDArray[Any]],
    shape: tuple[int, ...],
    dtype: DTypeLike,
    *,
    lazy: bool,
    side: int | Sequence[int] | None = None,
    progress: Progress = silent,
) -> AnyArray:
    """Build an array from the `blocks` that `compute` gives: if `lazy`, only once they are read."""
    side = side or (READ_SIDE if lazy else READ_SIDE // 2)
    if not lazy:
        out = np.empty(shape, dtype)
        map_blocks(
            lambda box, _: np.copyto(out[box], compute(box)), shape, side=side, progress=progress
        )
        return out
    import dask.array

    def compute_chunk(block_info: Any) -> NDArray[Any]:
        return compute(tuple(itertools.starmap(slice, block_info[None]["array-location"])))

    return dask.array.map_blocks(  # type: ignore[no-any-return]
        compute_chunk,
        name=f"nearsets-{uuid.uuid4().hex}",  # Otherwise dask hashes all that `compute` holds.
        chunks=dask.array.core.normalize_chunks(_sides(side, len(shape)), shape),
        dtype=dtype,
        meta=np.empty((0,) * len(shape), dtype),
    )


def _sides(side: int | Sequence[int], ndim: int) -> tuple[int, ...]:
    return tuple(side) if isinstance(side, Sequence) else (1,) * (ndim - 2) + (side, side)
