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
from ..core.boxes import READ_SIDE, Box, assemble, box_shape, whole
from .failures import naming_the_file

PlaneReader = Callable[[Any, tuple[int, ...], Box], Any]
"""From an open file, the index of a plane and a box within that plane, to those pixels."""

LARGEST_IN_MEMORY = 2**29
"""The most bytes of an image that are read at once."""


def is_large(shape: Sequence[int], dtype: DTypeLike) -> bool:
    return math.prod(shape) * np.dtype(dtype).itemsize > LARGEST_IN_MEMORY


def lazy_array(
    path: Path,
    reopen: Callable[[Path], Any],
    shape: Sequence[int],
    dtype: DTypeLike,
    chunks: Sequence[int],
    opened: Any = None,
) -> AnyArray:
    """A dask array of what `reopen(path)` gives, or has `opened` already in this process."""
    return as_array(_InFile(path, reopen, shape, dtype, chunks, opened))


def read_by_plane(
    path: Path,
    file: Any,
    reopen: Callable[[Path], Any],
    plane: PlaneReader,
    axes: str,
    shape: tuple[int, ...],
    dtype: DTypeLike,
    leading: int,
    *,
    tiled: bool = False,
) -> AnyArray:
    """A file whose reader gives a plane at a time, or if `tiled` a part of one. Lazy if large."""
    if not is_large(shape, dtype):
        return _planes_in(whole(shape), file, plane, dtype, leading)
    chunks = block_chunks(axes, shape) if tiled else (1,) * leading + shape[leading:]
    return lazy_planes(path, reopen, plane, shape, dtype, chunks, leading)


def lazy_planes(
    path: Path,
    reopen: Callable[[Path], Any],
    plane: PlaneReader,
    shape: tuple[int, ...],
    dtype: DTypeLike,
    chunks: tuple[int, ...],
    leading: int,
) -> AnyArray:
    opener = partial(
        _Planes, reopen, partial(_planes_in, plane=plane, dtype=dtype, leading=leading)
    )
    blocks = _InFile(path, opener, shape, dtype, chunks)
    return assemble(blocks.__getitem__, shape, blocks.dtype, lazy=True, side=chunks)


def _planes_in(
    box: Box, file: Any, plane: PlaneReader, dtype: DTypeLike, leading: int
) -> NDArray[Any]:
    pixels = np.empty(box_shape(box), dtype)
    for place in np.ndindex(pixels.shape[:leading]):
        index = tuple(span.start + k for span, k in zip(box, place, strict=False))
        pixels[place] = plane(file, index, box[leading:])
    return pixels


class _Planes:
    """Keeps a file open for as long as its array is in use, for one thread at a time."""

    def __init__(
        self, reopen: Callable[[Path], Any], read: Callable[[Box, Any], Any], path: Path
    ) -> None:
        self._file, self._read, self._lock = reopen(path), read, threading.Lock()
        if hasattr(self._file, "close"):
            weakref.finalize(self, self._file.close)

    def __getitem__(self, box: Box) -> Any:
        with self._lock:
            return self._read(box, self._file)


def block_chunks(axes: str, shape: Sequence[int], stored: Sequence[int] = ()) -> tuple[int, ...]:
    """Blocks of a plane that are worth a read, each made of whole chunks as they are `stored`.

    >>> block_chunks("zyxs", (9, 9000, 9000, 3), (1, 240, 240, 3))
    (1, 960, 960, 3)
    """
    wanted = {"y": READ_SIDE // 2, "x": READ_SIDE // 2, "s": 4}
    return tuple(
        min(length, step * max(1, wanted.get(axis, 1) // step))
        for axis, length, step in zip(axes, shape, stored or [1] * len(axes), strict=True)
    )


class _InFile:
    """Each process opens the file for itself, and a block that cannot be read names it."""

    def __init__(
        self,
        path: Path,
        reopen: Callable[[Path], Any],
        shape: Sequence[int],
        dtype: DTypeLike,
        chunks: Sequence[int],
        opened: Any = None,
    ) -> None:
        self.shape, self.chunks, self.ndim = tuple(shape), tuple(chunks), len(shape)
        self.dtype = np.dtype(dtype).newbyteorder("=")
        self._meta = np.empty((0,) * self.ndim, self.dtype)  # or dask reads a block to find out
        self._path, self._reopen = path.absolute(), reopen
        self._opened = opened

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_opened": None}

    def __getitem__(self, index: Any) -> NDArray[Any]:
        with naming_the_file(self._path):
            if self._opened is None:
                self._opened = self._reopen(self._path)
            return np.asarray(self._opened[index], self.dtype)
