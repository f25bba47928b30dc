"""Going through an image block by block, so that a lazy one is never in memory whole."""

import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..runtime.progress import Progress, silent
from ..runtime.threads import run_each
from .arrays import AnyArray

Plane = tuple[int, ...]
Region = tuple[slice, slice]

READ_SIDE = 2048
"""About how many pixels a side are held at once of an array that may be lazy."""


def blocks(shape: tuple[int, ...], side: int = READ_SIDE) -> Iterator[tuple[Plane, Region]]:
    """Squares that cover an array, plane by plane and row by row."""
    *planes, height, width = shape
    for plane, top, left in itertools.product(
        np.ndindex(*planes), range(0, height, side), range(0, width, side)
    ):
        yield plane, (slice(top, min(top + side, height)), slice(left, min(left + side, width)))


def grown(region: Sequence[slice], margin: int, shape: tuple[int, ...]) -> Region:
    """The region with a margin, as far as the plane reaches."""
    rows, columns = (
        slice(max(0, span.start - margin), min(length, span.stop + margin))
        for span, length in zip(region, shape[-2:], strict=True)
    )
    return rows, columns


def shifted(region: Region, down: int, across: int) -> Region:
    rows, columns = region
    return (
        slice(rows.start + down, rows.stop + down),
        slice(columns.start + across, columns.stop + across),
    )


def drawn(
    draw: Callable[[Plane, Region], NDArray[Any]],
    shape: tuple[int, ...],
    dtype: DTypeLike,
    *,
    lazy: bool,
    progress: Progress = silent,
) -> AnyArray:
    """The array whose blocks `draw` gives. Of a lazy one, only what is read is drawn."""
    if not lazy:
        out = np.empty(shape, dtype)

        def put(block: tuple[Plane, Region]) -> None:
            out[block[0]][block[1]] = draw(*block)

        run_each(put, list(blocks(shape, READ_SIDE // 2)), progress)
        return out
    import dask.array

    def draw_chunk(block_info: Any) -> NDArray[Any]:
        *plane, rows, columns = block_info[None]["array-location"]
        chunk = draw(tuple(at for at, _ in plane), (slice(*rows), slice(*columns)))
        return chunk.reshape(block_info[None]["chunk-shape"])

    sides = (1,) * (len(shape) - 2) + (READ_SIDE, READ_SIDE)
    return dask.array.map_blocks(
        draw_chunk,
        name=f"drawn-{uuid.uuid4().hex}",  # or dask would hash all that `draw` holds for a name
        chunks=dask.array.core.normalize_chunks(sides, shape),
        dtype=dtype,
        meta=np.empty((0,) * len(shape), dtype),
    )
