"""Pixels that stay in their file until they are needed."""

import math
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..core.arrays import AnyArray, as_array
from ..core.boxes import READ_SIDE, Box, assemble, box_shape, corner_of, whole
from .failures import naming_the_file

PlaneReader = Callable[[Any, tuple[int, ...], Box], Any]
"""From an open file, the index of a plane and a box within that plane, to those pixels."""

LARGEST_IN_MEMORY = 2**29
"""The most bytes of an image that are read at once."""

_BLOCK = {"y": READ_SIDE // 2, "x": READ_SIDE // 2, "s": 4}
"""How far a block that is worth a read reaches along each axis of a plane."""


def is_large(shape: Sequence[int], dtype: DTypeLike) -> bool:
    return math.prod(shape) * np.dtype(dtype).itemsize > LARGEST_IN_MEMORY


def lazy_array(
    path: Path,
    reopen: Callable[[Path], Any],
    like: Any,
    axes: str,
    stored: Sequence[int] = (),
    opened: Any = None,
) -> AnyArray:
    """Make a dask array of what `reopen(path)` gives, or has `opened` already in this process.

    It has the shape and type of `like`, and each block is made of whole chunks as `stored`.
    """
    chunks = _block_chunks(axes, like.shape, stored)
    return as_array(_InFile(path, reopen, like.shape, like.dtype, chunks, opened))


def read_by_plane(
    path: Path,
    file: Any,
    reopen: Callable[[Path], Any],
    plane: PlaneReader,
    shape: tuple[int, ...],
    dtype: DTypeLike,
    leading: int,
    tiled_axes: str = "",
) -> AnyArray:
    """Read a file whose reader gives one plane at a time, lazily if it is large.

    The planes lie along the `leading` axes. Pass the axes if the reader can give part of a plane.
    """

    def read(file: Any, box: Box) -> NDArray[Any]:
        pixels = np.empty(box_shape(box), dtype)
        for place in np.ndindex(pixels.shape[:leading]):
            index = tuple(map(sum, zip(corner_of(box), place, strict=False)))
            pixels[place] = plane(file, index, box[leading:])
        return pixels

    if not is_large(shape, dtype):
        return read(file, whole(shape))
    chunks = _block_chunks(tiled_axes, shape) if tiled_axes else (1,) * leading + shape[leading:]
    source = _InFile(path, partial(_Planes, reopen, read), shape, dtype, chunks)
    return assemble(source.__getitem__, shape, source.dtype, lazy=True, side=chunks)


class _Planes:
    """Keeps a file open for as long as its array is in use, for one thread at a time."""

    def __init__(
        self, reopen: Callable[[Path], Any], read: Callable[[Any, Box], Any], path: Path
    ) -> None:
        self._file, self._read, self._lock = reopen(path), read, threading.Lock()
        if hasattr(self._file, "close"):
            weakref.finalize(self, self._file.close)

    def __getitem__(self, box: Box) -> Any:
        with self._lock:
            return self._read(self._file, box)


def _block_chunks(axes: str, shape: Sequence[int], stored: Sequence[int] = ()) -> tuple[int, ...]:
    """Choose blocks that are worth a read, each made of whole chunks as they are `stored`.

    >>> _block_chunks("zyxs", (9, 9000, 9000, 3), (1, 240, 240, 3))
    (1, 960, 960, 3)
    """
    return tuple(
        min(length, step * max(1, _BLOCK.get(axis, 1) // step))
        for axis, length, step in zip(axes, shape, stored or [1] * len(axes), strict=True)
    )


class _InFile:
    """Each process opens the file for itself, and a block that cannot be read names it."""

    def __init__(
        self,
        path: Path,
        reopen: Callable[[Path], Any],
        shape: tuple[int, ...],
        dtype: DTypeLike,
        chunks: tuple[int, ...],
        opened: Any = None,
    ) -> None:
        self.path, self.reopen, self.opened = path.absolute(), reopen, opened
        self.shape, self.chunks, self.ndim = shape, chunks, len(shape)
        self.dtype = np.dtype(dtype).newbyteorder("=")
        self._meta = np.empty((0,) * self.ndim, self.dtype)  # Otherwise dask reads a block for it.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"opened": None}

    def __getitem__(self, index: Any) -> NDArray[Any]:
        with naming_the_file(self.path):
            if self.opened is None:
                self.opened = self.reopen(self.path)
            return np.asarray(self.opened[index], self.dtype)
