"""Pixels that stay in their file until they are needed."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..core.arrays import AnyArray, as_array
from ..core.boxes import READ_SIDE
from .failures import naming_the_file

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
) -> AnyArray:
    """A dask array of what `reopen(path)` gives, which need only take a slice for each axis."""
    return as_array(_InFile(path, reopen, shape, dtype, chunks))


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
    ) -> None:
        self.shape, self.chunks, self.ndim = tuple(shape), tuple(chunks), len(shape)
        self.dtype = np.dtype(dtype).newbyteorder("=")
        self._meta = np.empty((0,) * self.ndim, self.dtype)  # or dask reads a block to find out
        self._path, self._reopen = path.absolute(), reopen
        self._opened: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_opened": None}

    def __getitem__(self, index: Any) -> NDArray[Any]:
        with naming_the_file(self._path):
            if self._opened is None:
                self._opened = self._reopen(self._path)
            return np.asarray(self._opened[index], self.dtype)
