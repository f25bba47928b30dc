"""Pixels become a `Description` once, and the near-set jobs are functions of descriptions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import AnyArray, Floats, Integers, Mask, Singles, shape_text
from ..core.boxes import (
    READ_SIDE,
    Box,
    blocks,
    box_shape,
    corner_of,
    map_blocks,
    plane_of,
    shifted,
    within,
)
from ..core.errors import InputError
from ..core.gaps import fill_gaps
from ..core.geometry import Geometry
from ..core.grid import TileGrid
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from .block import Block
from .family import ProbeFamily
from .selection import Column, Parameters, ProbeChoice, default_epsilon, select

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_WINDOW = 10
MAX_VALUES = 500_000_000
"""The most tiles × probes in one description, which is 4 GB."""

_BLOCK_SIDE = 400  # Smaller blocks spend their time in Python, and larger ones leave the cache.


@dataclass(frozen=True, eq=False)
class Description:
    """The probe values of every tile of an image, or of every object. `describe` makes one.

    Examples
    --------
    >>> from napari_nearsets import describe
    >>> description = describe(np.zeros((20, 30, 3)))
    >>> description.probes, description.values.shape
    (('grey',), (2, 3, 1))
    """

    values: Floats
    """(..., rows, columns, probes), unweighted; NaN for a tile whose pixels are all missing."""
    grid: TileGrid
    columns: tuple[Column, ...]
    geometry: Geometry
    """The image's axes and spacing."""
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
        """Arrange the weighted values as images. Gaps take the nearest values.

        Returns
        -------
        ndarray
            Of shape (probes, ..., rows, columns).

        Examples
        --------
        >>> from napari_nearsets import describe
        >>> description = describe(np.uint8([[0, 0, 255], [0, 102, 255]]), window=2)
        >>> description.maps().shape
        (1, 1, 2)
        """
        maps = np.ascontiguousarray(self.points.T, np.float32).reshape(-1, *self.grid.shape)
        return fill_gaps(maps, np.isnan(maps[0]))

    def tile_at(self, *position: float) -> int:
        """Find the tile that holds a pixel.

        Parameters
        ----------
        *position
            The pixel, as (y, x), or (..., y, x) in a stack.

        Returns
        -------
        int
            The tile's number, counted row by row from 0.

        Examples
        --------
        >>> from napari_nearsets import describe
        >>> description = describe(np.uint8([[0, 0, 255], [0, 102, 255]]), window=2)
        >>> description.tile_at(1, 2)
        1
        """
        return self.grid.tile_at(*position)

    def count_pixels(self, mask: AnyArray | None = None) -> Integers:
        """Count each tile's pixels that are not missing.

        Parameters
        ----------
        mask
            If it is given, only its pixels count.

        Returns
        -------
        ndarray
            A count for each tile, by its number.

        Examples
        --------
        >>> from napari_nearsets import describe
        >>> description = describe(np.uint8([[0, 0, 255], [0, 102, 255]]), window=2)
        >>> description.count_pixels()
        array([4, 2])
        """
        if mask is None:
            return self._areas
        present = mask if self.missing is None else ~self.missing & mask
        return self.grid.count_pixels(present).ravel()

    @cached_property
    def _areas(self) -> Integers:
        return (
            self.grid.areas().ravel()
            if self.missing is None
            else self.grid.count_pixels(~self.missing).ravel()
        )

    def to_pixels(self, per_tile: NDArray[Any], *, lazy: bool = False) -> AnyArray:
        """Paint each tile with a value.

        Parameters
        ----------
        per_tile
            A value for each tile.
        lazy
            Whether to give a dask array even if the image is in memory.

        Returns
        -------
        array
            Of the image's shape, with 0 at missing pixels, or NaN for real values.

        Examples
        --------
        >>> from napari_nearsets import describe
        >>> description = describe(np.uint8([[0, 0, 255], [0, 102, 255]]), window=2)
        >>> description.to_pixels(np.array([5, 7]))
        array([[5, 5, 7],
               [5, 5, 7]])
        """
        image = self.grid.expand(per_tile, lazy=lazy or self.lazy)
        if self.missing is None:
            return image
        blank = per_tile.dtype.type(np.nan if per_tile.dtype.kind == "f" else 0)
        return np.where(self.missing, blank, image)

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the tiles.

        Returns
        -------
        DataFrame
            A row for each: its number, its place in the grid, and its unweighted values.

        Examples
        --------
        >>> from napari_nearsets import describe
        >>> description = describe(np.uint8([[0, 0, 255], [0, 102, 255]]), window=2)
        >>> description.to_frame().columns.tolist()
        ['tile', 'row', 'column', 'grey']
        """
        import pandas as pd

        axes = [f"plane_{k}" for k in range(len(self.grid.shape) - 2)] + ["row", "column"]
        tiles = np.arange(self.grid.count)
        places = dict(zip(axes, np.unravel_index(tiles, self.grid.shape), strict=True))
        values = dict(zip(self.probes, self.table.T, strict=True))
        return pd.DataFrame({"tile": tiles, **places, **values})

    def summary(self, tile_labels: NDArray[Any], highest: int) -> "pd.DataFrame":
        """Tabulate groups of tiles.

        Parameters
        ----------
        tile_labels
            A label for each tile.
        highest
            The last label to give a row.

        Returns
        -------
        DataFrame
            A row for each label from 0: its tiles, pixels and mean probe values.

        Examples
        --------
        >>> from napari_nearsets import describe
        >>> description = describe(np.uint8([[0, 0, 255], [0, 102, 255]]), window=2)
        >>> description.summary(np.array([1, 1]), 1).pixels.tolist()
        [0, 6]
        """
        import pandas as pd

        labels, length = tile_labels.ravel().astype(np.intp), highest + 1
        tiles = np.bincount(labels, minlength=length)
        pixels = np.bincount(labels, self.count_pixels(), length).astype(np.int64)
        means = {
            name: np.bincount(labels, values, length) / np.where(tiles, tiles, np.nan)
            for name, values in zip(self.probes, self.table.T, strict=True)
        }
        return pd.DataFrame({"label": np.arange(length), "tiles": tiles, "pixels": pixels, **means})

    def on_one_scale_with(self, others: Sequence["Description"]) -> "Description":
        """Give the description as it is compared with some others.

        Parameters
        ----------
        others
            Descriptions by the same probes.

        Returns
        -------
        Description
            Tiles stay as they are. The brightness and size of objects come onto one scale.

        Examples
        --------
        >>> from napari_nearsets import describe
        >>> dim, bright = (describe([[0, top]], objects=[[0, 1]]) for top in (100, 400))
        >>> dim.on_one_scale_with([bright]).to_frame()["grey"].tolist()
        [0.25]
        """
        return self

    @property
    def nbytes(self) -> int:
        """Its memory, with the weighted copy that is made when distances are first needed."""
        return self.values.nbytes * (1 + bool((self.weights != 1).any()))

    def subset(self, keep: Sequence[int]) -> "Description":
        """Keep some of the probes.

        Parameters
        ----------
        keep
            Their numbers among `probes`.

        Returns
        -------
        Description

        Examples
        --------
        >>> from napari_nearsets import describe
        >>> describe(np.eye(4), probes=["grey", "shannon"]).subset([1]).probes
        ('shannon',)
        """
        columns = tuple(self.columns[k] for k in keep)
        return replace(self, values=self.values[..., list(keep)], columns=columns)


def describe_tiles(
    picture: Picture,
    window: int = DEFAULT_WINDOW,
    probes: ProbeChoice = None,
    parameters: Parameters | None = None,
    progress: Progress = silent,
) -> Description:
    """Cut a picture into tiles, and give each its probe values. See `describe`."""
    picture = picture.with_range(picture.ranges)  # Otherwise each thread would find the ranges.
    columns, grid = select(probes, picture, parameters), TileGrid(picture.shape, window)
    if (excess := grid.count * len(columns) / MAX_VALUES) > 1:
        raise InputError(
            f"An image of {shape_text(grid.image_shape)} has {grid.count:,} tiles at window "
            f"{window}, and the limit is {MAX_VALUES // len(columns):,} for these probes. "
            f"Use a window (tile size) of {math.ceil(window * excess**0.5) + 1} or more, fewer "
            "probes, or a part of the image."
        )
    values = np.empty((*grid.shape, len(columns)))
    overlaps = [column.family.overlap(window) for column in columns]
    by_plane = [k for k, overlap in enumerate(overlaps) if overlap is None]
    by_block = [k for k, overlap in enumerate(overlaps) if overlap is not None]

    def describe_plane(box: Box, _: Box) -> None:
        block = Block(picture[plane_of(box)], box[-2:], window)
        probe_block(block, columns, by_plane, values[plane_of(box)])

    def describe_piece(box: Box, padded: Box) -> bool:
        plane, has_gaps = plane_of(box), False
        piece = picture[plane + padded[-2:]].loaded()
        for inner in blocks(box_shape(box[-2:]), side):
            pixels = shifted(inner, corner_of(box[-2:]))
            block = Block(piece, within(pixels, padded[-2:]), window)
            out = values[plane][grid.tiles_of(pixels)]
            probe_block(block, columns, by_block, out)
            # Rounding hides the order of summing, so that tiles which are equal compare equal.
            out.clip(0, 1, out).round(12, out)
            if block.has_gaps:
                has_gaps, out[block.areas == 0] = True, np.nan
        return has_gaps

    halfway, shape = 0.9 * bool(by_plane), picture.shape
    if by_plane:
        map_blocks(describe_plane, shape, side=max(shape), progress=part(progress, 0, halfway))
    # A lazy piece is a whole number of blocks, so that it gets the very values of a loaded image.
    side = max(1, _BLOCK_SIDE // window) * window
    gaps = map_blocks(
        describe_piece,
        shape,
        halo=max(overlap or 0 for overlap in overlaps),
        side=side * max(1, 2 * READ_SIDE // side * picture.is_lazy),
        progress=part(progress, halfway, 1),
    )
    missing = picture.missing() if any(gaps) else None
    return Description(values, grid, columns, picture.geometry, missing, picture.is_lazy)


def probe_block(
    block: Block, columns: Sequence[Column], chosen: Sequence[int], out: Floats
) -> None:
    """Write the values of the `chosen` columns for a block's tiles into `out`."""
    groups: dict[int | None, dict[ProbeFamily, dict[int, str]]] = {}
    # Mean colours are last, as they are quick once another family has scaled the pixels.
    for k in sorted(chosen, key=lambda k: columns[k].family.name == "colour"):
        column = columns[k]
        groups.setdefault(column.channel, {}).setdefault(column.family, {})[k] = column.probe.name
    for channel, families in groups.items():
        band = block if channel is None else replace(block, picture=block.picture.channel(channel))
        for family, names in families.items():
            values = family.describe(band, [*names.values()])
            for k, name in names.items():
                out[..., k] = values[name]
