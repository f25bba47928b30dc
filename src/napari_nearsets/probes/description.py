"""Pixels become a `Description` once. Every other job is a function of descriptions."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import AnyArray, Floats, Integers, Mask, Singles, shape_text
from ..core.boxes import READ_SIDE, Box, plane_of, shifted, whole
from ..core.errors import InputError
from ..core.gaps import fill_gaps
from ..core.geometry import Geometry
from ..core.grid import TileGrid
from ..core.progress import Progress, part, silent
from ..core.threads import run_each
from ..io.sources import ImageLike, ImageOptions, as_picture
from .block import Block, cropped_block
from .family import ProbeFamily
from .selection import Column, Parameters, ProbeChoice, default_epsilon, select

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_WINDOW = 10
MAX_VALUES = 500_000_000
"""The most tiles × probes in one description, which is 4 GB."""

_BLOCK_SIDE = 400  # smaller blocks spend their time in Python, and larger ones leave the cache


@dataclass(frozen=True, eq=False)
class Description:
    """The probe values of every tile of an image."""

    values: Floats
    """(..., rows, columns, probes), unweighted; NaN for a tile whose pixels are all missing."""
    grid: TileGrid
    columns: tuple[Column, ...]
    geometry: Geometry
    """That of the image."""
    missing: AnyArray | None = None
    """Which pixels are NaN, infinite or transparent, if any is."""
    lazy: bool = False
    """Whether the image was lazy, so that results at its resolution are dask arrays too."""

    @property
    def probes(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def weights(self) -> Floats:
        return np.array([column.weight for column in self.columns])

    @property
    def window(self) -> int:
        return self.grid.window

    @property
    def steps(self) -> tuple[float, ...]:
        """The distance between tiles along each axis, as in `Geometry.steps`."""
        return self.geometry.coarser(self.window, self.window).steps

    @property
    def epsilon(self) -> float:
        """The default ε of these probes and weights."""
        return default_epsilon(self.columns)

    @property
    def diameter(self) -> float:
        """√l, the greatest distance that two descriptions can have."""
        return math.hypot(*self.weights)

    @property
    def table(self) -> Floats:
        """The unweighted values with a row for each tile."""
        return self.values.reshape(-1, len(self.columns))

    @cached_property
    def points(self) -> Floats:
        """The weighted values with a row for each tile: where distances are measured."""
        return self.table if (self.weights == 1).all() else self.table * self.weights

    @property
    def present(self) -> Mask:
        """For each tile, whether it has a pixel that is not missing."""
        present: Mask = ~np.isnan(self.table[:, 0])
        return present

    @property
    def limits(self) -> list[tuple[float, float]]:
        """For each probe, a range that shows its values well: from 0 to 1 if they are all equal."""
        lows, highs = np.fmin.reduce(self.table).tolist(), np.fmax.reduce(self.table).tolist()
        return [(a, b) if b - a > 1e-6 else (0.0, 1.0) for a, b in zip(lows, highs, strict=True)]

    @property
    def settings(self) -> dict[str, Any]:
        """How it was made, in a form that JSON can hold."""
        return {"window": self.window, "probes": {c.name: c.weight for c in self.columns}}

    def maps(self) -> Singles:
        """The weighted values as (probes, ..., rows, columns). Gaps take the nearest values."""
        maps = np.ascontiguousarray(self.points.T, np.float32).reshape(-1, *self.grid.shape)
        return fill_gaps(maps, np.isnan(maps[0]))

    def tile_at(self, *position: float) -> int:
        """The number of the tile that holds the pixel at (y, x), or (..., y, x) in a stack."""
        return self.grid.tile_at(*position)

    def count_pixels(self, mask: AnyArray | None = None) -> Integers:
        """For each tile, its pixels that are not missing, and are in `mask` if one is given."""
        if mask is None:
            return self._areas
        return self.grid.count_pixels(
            mask if self.missing is None else ~self.missing & mask
        ).ravel()

    @cached_property
    def _areas(self) -> Integers:
        if self.missing is None:
            return self.grid.areas().ravel()
        return self.grid.count_pixels(~self.missing).ravel()

    def to_pixels(self, per_tile: NDArray[Any], *, lazy: bool = False) -> AnyArray:
        """A value for each tile as an image, with 0 at missing pixels (NaN for real values)."""
        image = self.grid.expand(per_tile, lazy=lazy or self.lazy)
        if self.missing is None:
            return image
        blank = per_tile.dtype.type(np.nan if per_tile.dtype.kind == "f" else 0)
        return np.where(self.missing, blank, image)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each tile: its number, its place in the grid, and its unweighted values."""
        import pandas as pd

        axes = [f"plane_{k}" for k in range(len(self.grid.shape) - 2)] + ["row", "column"]
        tiles = np.arange(self.grid.count)
        places = dict(zip(axes, np.unravel_index(tiles, self.grid.shape), strict=True))
        values = dict(zip(self.probes, self.table.T, strict=True))
        return pd.DataFrame({"tile": tiles, **places, **values})

    def summary(self, tile_labels: NDArray[Any], highest: int) -> "pd.DataFrame":
        """A row for each label from 0 to `highest`: its tiles, pixels and mean probe values."""
        import pandas as pd

        labels, length = tile_labels.ravel().astype(np.intp), highest + 1
        tiles = np.bincount(labels, minlength=length)
        pixels = np.bincount(labels, self.count_pixels(), length).astype(np.int64)
        means = {
            name: np.bincount(labels, values, length) / np.where(tiles, tiles, np.nan)
            for name, values in zip(self.probes, self.table.T, strict=True)
        }
        return pd.DataFrame({"label": np.arange(length), "tiles": tiles, "pixels": pixels, **means})

    @property
    def nbytes(self) -> int:
        """Weighted values are a second copy, which is made when distances are first needed."""
        return self.values.nbytes * (1 + bool((self.weights != 1).any()))

    def subset(self, keep: Sequence[int]) -> "Description":
        """The description by some of its columns."""
        columns = tuple(self.columns[k] for k in keep)
        return replace(self, values=self.values[..., list(keep)], columns=columns)


def describe(
    image: ImageLike,
    *,
    window: int = DEFAULT_WINDOW,
    probes: ProbeChoice = None,
    parameters: Parameters | None = None,
    progress: Progress = silent,
    **options: Unpack[ImageOptions],
) -> Description:
    """Cut an image into tiles and give each its probe values.

    Parameters
    ----------
    image, **options
        A plane or a stack, in memory, lazy or in a file, as for `as_picture`.
    window
        The side of a tile in pixels.
    probes
        Names of probes or sets, or a mapping from them to weights. The default is the mean colour,
        or the mean brightness of each channel.
    parameters
        Parameters by family, such as `{"edge": {"scale": 2}, "glcm": {"angle": 90}}`.

    Examples
    --------
    >>> image = np.array([[0, 0, 255], [0, 102, 255]], np.uint8)
    >>> describe(image, window=2, probes=["grey"]).values
    array([[[0.1],
            [1. ]]])
    """
    picture = as_picture(image, **options)
    picture = picture.with_range(picture.ranges)  # found once, and not by each thread
    columns = select(probes, picture, parameters)
    grid = TileGrid(picture.shape, window)
    _check_size(grid, len(columns))
    values = np.empty((*grid.shape, len(columns)))
    overlaps = [column.family.overlap(window) for column in columns]
    by_plane = {k: column for k, column in enumerate(columns) if overlaps[k] is None}
    by_block = {k: column for k, column in enumerate(columns) if overlaps[k] is not None}
    overlap = max(reach or 0 for reach in overlaps)

    def describe_plane(plane: tuple[int, ...]) -> None:
        _probe_block(
            Block(picture[plane], whole(picture.shape[-2:]), window), by_plane, values[plane]
        )

    def describe_piece(box: Box) -> bool:
        plane, tiles = plane_of(box), grid.tiles_of(box[-2:])
        block = cropped_block(picture[plane], box[-2:], window, overlap)
        return _describe_in_memory(block, by_block, values[plane][tiles])

    halfway = 0.9 if by_plane else 0.0
    if by_plane:
        run_each(describe_plane, list(np.ndindex(*picture.shape[:-2])), part(progress, 0, halfway))
    # A lazy piece is a whole number of blocks, so that it gets the very values of a loaded image.
    side = max(1, _BLOCK_SIDE // window) * window
    side *= max(1, 2 * READ_SIDE // side) if picture.is_lazy else 1
    gaps = run_each(describe_piece, list(grid.blocks(side)), part(progress, halfway, 1))
    missing = picture.missing() if any(gaps) else None
    return Description(values, grid, columns, picture.geometry, missing, picture.is_lazy)


def _check_size(grid: TileGrid, probes: int) -> None:
    if grid.count * probes > MAX_VALUES:
        needed = math.ceil(grid.window * math.sqrt(grid.count * probes / MAX_VALUES)) + 1
        raise InputError(
            f"An image of {shape_text(grid.image_shape)} has {grid.count:,} tiles at window "
            f"{grid.window}, and the limit is {MAX_VALUES // probes:,} for these probes. "
            f"Use a window (tile size) of {needed} or more, fewer probes, "
            "or a part of the image."
        )


def _describe_in_memory(piece: Block, columns: dict[int, Column], out: Floats) -> bool:
    """Fill `out` for a piece, block by block, and tell whether it has missing pixels."""
    has_gaps = False
    for pixels in piece.grid.blocks(_BLOCK_SIDE):
        region = shifted(pixels, [span.start for span in piece.region])
        block = Block(piece.picture, region, piece.window)
        values = out[piece.grid.tiles_of(pixels)]
        _probe_block(block, columns, values)
        # Rounding hides the order of summing, so that tiles which are equal compare equal.
        values.clip(0, 1, values).round(12, values)
        if block.has_gaps:
            has_gaps = True
            gaps = block.grid.count_pixels(block.picture[region].missing())
            values[gaps == block.grid.areas()] = np.nan
    return has_gaps


def _probe_block(block: Block, columns: dict[int, Column], out: Floats) -> None:
    groups: dict[int | None, dict[ProbeFamily, list[int]]] = defaultdict(lambda: defaultdict(list))
    for k, column in columns.items():
        groups[column.channel][column.family].append(k)
    for channel, families in groups.items():
        source = (
            block if channel is None else replace(block, picture=block.picture.channel(channel))
        )
        # Mean colours are last, as they are quick once another family has scaled the pixels.
        for family, members in sorted(families.items(), key=lambda at: at[0].name == "colour"):
            values = family.describe(source, [columns[k].probe.name for k in members])
            for k in members:
                out[..., k] = values[columns[k].probe.name]
