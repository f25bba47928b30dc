"""The tiles of an image, and moving values between them and its pixels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.kernels import kernel
from .arrays import AnyArray, Floats, Integers, check_pixel_count, load, shape_text
from .blocks import READ_SIDE, Plane, Region, blocks, drawn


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
        check_pixel_count(self.image_shape)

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
        if len(pixel) != len(self.image_shape):
            raise ValueError(
                f"The image is {shape_text(self.image_shape)}, so a point needs "
                f"{len(self.image_shape)} coordinates, with y and x last."
            )
        if not all(0 <= at < length for at, length in zip(pixel, self.image_shape, strict=True)):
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

    def regions(self, side: int) -> Iterator[tuple[Plane, Region, Region]]:
        """Cover the image by blocks of whole tiles: each one's plane, pixels and tiles."""
        for plane, pixels in blocks(self.image_shape, max(1, side // self.window) * self.window):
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
        return drawn(
            lambda plane, region: self.at_pixels(per_tile[plane], region),
            self.image_shape,
            per_tile.dtype,
            lazy=lazy,
        )

    def at_pixels(self, per_tile: NDArray[Any], pixels: Region) -> NDArray[Any]:
        """The same for a region of one plane."""
        rows, columns = (np.arange(span.start, span.stop) // self.window for span in pixels)
        tiles = per_tile[self.tiles_of(pixels)]
        return np.asarray(tiles.take(columns - columns[0], 1).take(rows - rows[0], 0))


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
