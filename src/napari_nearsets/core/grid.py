"""The tiles of an image, their size, and moving values between them and its pixels."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .arrays import AnyArray, Integers, check_fits, shape_text
from .boxes import READ_SIDE, Box, assemble, blocks, box_at, crop, plane_of, read_box
from .errors import InputError

_SHORT_RUN = 8  # NumPy reduces shorter runs slowly, so their columns are added one by one.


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
            raise InputError(f"The window must be a whole number from 1, not {self.window}.")
        check_fits(self.image_shape)

    @property
    def shape(self) -> tuple[int, ...]:
        """The planes' axes, if any, then rows and columns of tiles."""
        *planes, height, width = self.image_shape
        return (*planes, -(-height // self.window), -(-width // self.window))

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def tile_at(self, *position: float) -> int:
        """Give the number of the tile that holds the pixel at (..., y, x)."""
        *plane, y, x = checked_pixel(position, self.image_shape)
        return int(np.ravel_multi_index((*plane, y // self.window, x // self.window), self.shape))

    def centre(self, tile: int) -> tuple[float, ...]:
        """Give the middle of a tile, as (..., y, x) in pixels."""
        pixels = self.pixels_of(box_at(np.unravel_index(tile, self.shape)))
        return (*plane_of(pixels), *((span.start + span.stop - 1) / 2 for span in pixels[-2:]))

    def blocks(self, side: int = READ_SIDE) -> Iterator[Box]:
        """Cover the image with boxes of pixels, each of whole tiles in one plane."""
        return blocks(self.image_shape, max(1, side // self.window) * self.window)

    def tiles_of(self, pixels: Box) -> Box:
        """Give the box of the tiles that a box of pixels meets."""
        spans = (slice(s.start // self.window, -(-s.stop // self.window)) for s in pixels[-2:])
        return (*pixels[:-2], *spans)

    def pixels_of(self, tiles: Box) -> Box:
        spans = (
            slice(span.start * self.window, min(span.stop * self.window, length))
            for span, length in zip(tiles[-2:], self.image_shape[-2:], strict=True)
        )
        return (*tiles[:-2], *spans)

    def areas(self) -> Integers:
        """Count the pixels of each tile."""
        heights, widths = (
            np.minimum(self.window, np.arange(length, 0, -self.window))
            for length in self.image_shape[-2:]
        )
        return np.broadcast_to(heights[:, None] * widths, self.shape)

    def count_pixels(self, mask: AnyArray) -> Integers:
        """Count the pixels of each tile that are set in `mask`."""
        counts = np.empty(self.shape, np.int64)
        for box in self.blocks():
            counts[self.tiles_of(box)] = tile_sums(read_box(mask, box), self.window, np.int32)
        return counts

    def expand(self, per_tile: NDArray[Any], *, lazy: bool = False) -> AnyArray:
        """Give each pixel its tile's value."""
        per_tile = per_tile.reshape(self.shape)
        return assemble(
            lambda box: self.at_pixels(per_tile, box), self.image_shape, per_tile.dtype, lazy=lazy
        )

    def at_pixels(self, per_tile: NDArray[Any], box: Box) -> NDArray[Any]:
        """Give each pixel of a box its tile's value. The box may have steps within the plane."""
        values = crop(per_tile, self.tiles_of(box))
        for axis in (-1, -2):
            span = box[axis]
            tiles = np.arange(span.start, span.stop, span.step) // self.window
            values = values.take(tiles - span.start // self.window, axis)
        return values


def checked_pixel(position: tuple[float, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    """Give the pixel that holds a point, which must lie in an image of that shape."""
    if len(position) != len(shape):
        raise InputError(
            f"The image is {shape_text(shape)}, so a point needs {len(shape)} coordinates, "
            "with y and x last."
        )
    if not all(0 <= index < length for index, length in zip(position, shape, strict=True)):
        point = ", ".join(f"{index:g}" for index in position)
        raise InputError(f"The point ({point}) is outside the image of {shape_text(shape)}.")
    return tuple(map(math.floor, position))


def choose_window(
    shape: tuple[int, ...], side: float, *, most: float = math.inf, most_a_plane: float = math.inf
) -> int:
    """Choose the window nearest to `side` pixels that gives no more tiles than a job can afford.

    >>> choose_window((3000, 4000), 2, most=16e6), choose_window((20_000, 20_000), 2, most=16e6)
    (2, 5)
    """

    most = min(most, most_a_plane * math.prod(shape[:-2]))
    wanted = max(1, round(side))
    windows = range(wanted, max(shape[-2:]))
    return wanted + bisect_left(windows, True, key=lambda w: TileGrid(shape, w).count <= most)


def tile_sums(values: NDArray[Any], window: int, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Sum over each tile an array whose last two axes are a plane."""
    *planes, height, width = values.shape
    dtype, whole_rows = dtype or values.dtype, height // window
    rows = np.empty((*planes, -(-height // window), width), dtype)
    stacked = values[..., : whole_rows * window, :].reshape(*planes, whole_rows, window, width)
    stacked.sum(-2, dtype, rows[..., :whole_rows, :])
    if height % window:
        values[..., whole_rows * window :, :].sum(-2, dtype, rows[..., -1, :])
    if window > _SHORT_RUN:
        return np.add.reduceat(rows, np.arange(0, width, window), -1, dtype)
    sums = rows[..., ::window].copy()
    for start in range(1, min(window, width)):
        more = rows[..., start::window]
        sums[..., : more.shape[-1]] += more
    return sums


def tile_means(values: NDArray[Any], window: int) -> NDArray[Any]:
    """Average each tile's pixels that are not NaN. A tile with none gets NaN.

    >>> tile_means(np.array([[1.0, 3.0, np.nan], [5.0, np.nan, np.nan]]), 2)
    array([[ 3., nan]])
    """
    sums = tile_sums(values, window, np.result_type(values.dtype, np.float32))
    counts = TileGrid(values.shape[-2:], window).areas()
    if np.isnan(sums).any():
        present = ~np.isnan(values)
        sums = tile_sums(np.where(present, values, 0), window)
        counts = tile_sums(present, window, int)
    with np.errstate(invalid="ignore"):
        sums /= counts.astype(sums.dtype)
    return sums
