"""The tiles of an image, and moving values between them and its pixels."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.kernels import kernel
from .arrays import AnyArray, Floats, Integers, load, shape_text

Region = tuple[slice, slice]

READ_SIDE = 2048
"""About how many pixels a side are held at once of an array that may be lazy."""


@dataclass(frozen=True)
class TileGrid:
    """Squares of side `window` from the top left of each plane, numbered row by row from 0.

    >>> grid = TileGrid((321, 481), window=5)
    >>> grid.shape, grid.count, grid.tile_at(7, 12)
    ((65, 97), 6305, 99)
    """

    image_shape: tuple[int, ...]
    window: int

    def __post_init__(self) -> None:
        if not isinstance(self.window, int | np.integer) or self.window < 1:
            raise ValueError(f"The window must be a whole number from 1, not {self.window}.")

    @property
    def shape(self) -> tuple[int, ...]:
        """The planes' axes, if any, then rows and columns of tiles."""
        *planes, height, width = self.image_shape
        return (*planes, -(-height // self.window), -(-width // self.window))

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def tile_at(self, *position: float) -> int:
        """The number of the tile that holds the pixel at (..., y, x)."""
        pixel = [math.floor(coordinate) for coordinate in position]
        if len(pixel) != len(self.image_shape) or not all(
            0 <= at < length for at, length in zip(pixel, self.image_shape, strict=True)
        ):
            raise ValueError(
                f"The point {tuple(pixel)} is outside the image of {shape_text(self.image_shape)}."
            )
        *plane, y, x = pixel
        return int(np.ravel_multi_index((*plane, y // self.window, x // self.window), self.shape))

    def centre(self, tile: int) -> tuple[float, ...]:
        """The middle of a tile, as (..., y, x) in pixels."""
        *plane, row, column = map(int, np.unravel_index(tile, self.shape))
        y, x = (
            (at * self.window + min((at + 1) * self.window, length) - 1) / 2
            for at, length in zip((row, column), self.image_shape[-2:], strict=True)
        )
        return (*plane, y, x)

    def regions(self, side: int) -> Iterator[tuple[tuple[int, ...], Region, Region]]:
        """Cover the image by blocks of whole tiles: each one's plane, pixels and tiles."""
        step = max(1, side // self.window) * self.window
        *planes, height, width = self.image_shape
        for plane, top, left in itertools.product(
            np.ndindex(*planes), range(0, height, step), range(0, width, step)
        ):
            pixels = slice(top, min(top + step, height)), slice(left, min(left + step, width))
            yield plane, pixels, self.tiles_of(pixels)

    def tiles_of(self, pixels: Region) -> Region:
        """The rows and columns of the tiles that a region of pixels meets."""
        rows, columns = (slice(s.start // self.window, -(-s.stop // self.window)) for s in pixels)
        return rows, columns

    def areas(self) -> Integers:
        """How many pixels each tile has."""
        heights, widths = (
            np.diff(np.arange(0, length, self.window), append=length)
            for length in self.image_shape[-2:]
        )
        return np.broadcast_to(np.outer(heights, widths), self.shape)

    def count_pixels(self, mask: AnyArray) -> Integers:
        """How many pixels of each tile are set in `mask`."""
        counts = np.empty(self.shape, np.int64)
        for plane, pixels, tiles in self.regions(READ_SIDE):
            (block,) = load([mask[(*plane, *pixels)]])
            for axis in (0, 1):
                starts = np.arange(0, block.shape[axis], self.window)
                block = np.add.reduceat(block, starts, axis, dtype=np.int64)
            counts[plane][tiles] = block
        return counts

    def expand(self, per_tile: NDArray[Any], *, lazy: bool = False) -> AnyArray:
        """Give each pixel its tile's value."""
        per_tile = per_tile.reshape(self.shape)
        if not lazy:
            return _repeat(per_tile, self.window, self.image_shape)
        import dask.array

        step = max(1, READ_SIDE // self.window)
        planes = (1,) * (per_tile.ndim - 2)
        tiles = dask.array.from_array(per_tile, chunks=(*planes, step, step), name=False)
        side = step * self.window
        chunks = dask.array.core.normalize_chunks((*planes, side, side), self.image_shape)

        def expand_block(block: NDArray[Any], block_info: Any) -> NDArray[Any]:
            return _repeat(block, self.window, block_info[None]["chunk-shape"])

        empty = np.empty((0,) * per_tile.ndim, per_tile.dtype)
        return tiles.map_blocks(expand_block, chunks=chunks, dtype=per_tile.dtype, meta=empty)


def _repeat(per_tile: NDArray[Any], window: int, shape: tuple[int, ...]) -> NDArray[Any]:
    for axis in (-1, -2):
        per_tile = per_tile.take(np.arange(shape[axis]) // window, axis)
    return per_tile


@kernel
def tile_means(plane: Floats, window: int) -> Floats:
    """Each tile's mean over its pixels that are not NaN; NaN if it has none."""
    height, width = plane.shape
    means = np.empty((-(-height // window), -(-width // window)))
    # Summing down the columns first keeps the hot loop long and contiguous at any window.
    sums, counts = np.empty(width), np.empty(width)
    for row in range(means.shape[0]):
        sums[:] = 0.0
        counts[:] = 0.0
        for y in range(row * window, min((row + 1) * window, height)):
            line = plane[y]
            for x in range(width):
                present = line[x] == line[x]
                sums[x] += line[x] if present else 0.0
                counts[x] += 1.0 if present else 0.0
        for column in range(means.shape[1]):
            total = count = 0.0
            for x in range(column * window, min((column + 1) * window, width)):
                total += sums[x]
                count += counts[x]
            means[row, column] = total / count
    return means
