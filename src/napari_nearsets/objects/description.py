"""Objects in the place of tiles, so that every near-set job works on them unchanged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage
from skimage.util import map_array

from ..core.arrays import AnyArray, Floats, Integers
from ..core.boxes import Box, whole
from ..core.errors import InputError
from ..core.grid import TileGrid, checked_pixel, choose_window
from ..core.intensity import ValueRange, type_factor
from ..core.picture import Picture
from ..core.progress import Progress, each, silent
from ..core.threads import run_each
from ..core.units import microns_in
from ..probes.block import Block
from ..probes.description import Description, probe_block
from ..probes.of_objects import OCTAVES, Shape
from ..probes.selection import Column, Parameters, ProbeChoice, select
from .measurements import measure_objects
from .model import Objects, in_memory, series_columns

_PIXELS_AT_ONCE = 2**18
_MOST_TILES = 2**20  # A family that sees whole planes is averaged from at most so many tiles.
_MEANS = "grey", "red", "green", "blue"


@dataclass(frozen=True, eq=False)
class ObjectGrid(TileGrid):
    """Objects as the cells of a grid with one axis, in order of time and then of label."""

    numbers: Integers
    """Each pixel's object, counted from 1, or 0."""
    keys: pd.DataFrame
    """Each object's label and time point."""
    centres: Floats
    pixels: Integers

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.pixels),)

    def tile_at(self, *position: float) -> int:
        if not (number := self.numbers[checked_pixel(position, self.image_shape)]):
            raise InputError("There is no object there.")
        return int(number) - 1

    def centre(self, tile: int) -> tuple[float, ...]:
        return tuple(self.centres[tile].tolist())

    def areas(self) -> Integers:
        return self.pixels

    def count_pixels(self, mask: AnyArray) -> Integers:
        return np.bincount(self.numbers[np.asarray(mask, bool)], minlength=self.count + 1)[1:]

    def at_pixels(self, per_tile: NDArray[Any], box: Box) -> NDArray[Any]:
        blank = np.array([np.nan if per_tile.dtype.kind == "f" else 0], per_tile.dtype)
        return np.asarray(np.concatenate([blank, per_tile]).take(self.numbers[box]))


@dataclass(frozen=True, eq=False, kw_only=True)
class ObjectDescription(Description):
    """The probe values of every object of an image, as (objects, probes)."""

    grid: ObjectGrid
    ranges: tuple[ValueRange, ...]
    """The raw values that count as 0 and 1 in each band; none if the caller gave them."""
    full_scale: float

    @property
    def settings(self) -> dict[str, Any]:
        return {"objects": self.grid.count, "probes": super().settings["probes"]}

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.grid.numbers.nbytes

    def to_frame(self) -> pd.DataFrame:
        return self.grid.keys.assign(**dict(zip(self.probes, self.table.T, strict=True)))

    def on_one_scale_with(self, others: Sequence[Description]) -> "ObjectDescription":
        of_objects = [it for it in others if isinstance(it, ObjectDescription)]
        return in_common_units([self, *of_objects])[0]


def in_common_units(descriptions: Sequence[ObjectDescription]) -> list[ObjectDescription]:
    """Put brightness on the range of all the images, and size in the finest of their pixels."""
    axes = {tuple((it.probe, it.channel) for it in each.columns) for each in descriptions}
    if len(axes) > 1:
        raise InputError("Describe all with the same probes, and the same number of channels.")
    first, tables = descriptions[0], [it.values.copy() for it in descriptions]
    widths = np.array(
        [min(it.geometry.spacing[-2:]) * (microns_in(it.geometry.unit) or 0) for it in descriptions]
    )
    for k, column in enumerate(first.columns):
        if column.probe.name == "size" and widths.all():
            for table, width in zip(tables, widths, strict=True):
                table[:, k] += math.log2(width / widths.min()) / OCTAVES
        elif column.probe.name in _MEANS and all(it.ranges for it in descriptions):
            ends = np.array([it.ranges[column.channel or 0] for it in descriptions])
            ends *= [
                [type_factor(first.full_scale, it.full_scale, abs(ends[0, 1]), abs(high))]
                for it, high in zip(descriptions, ends[:, 1], strict=True)
            ]
            for table, (low, high) in zip(tables, ends, strict=True):
                table[:, k] = (low + table[:, k] * (high - low) - ends.min()) / np.ptp(ends)
    pairs = zip(descriptions, tables, strict=True)
    return [replace(it, values=table.clip(0, 1).round(12)) for it, table in pairs]


def describe_objects(
    picture: Picture,
    objects: Objects,
    probes: ProbeChoice = None,
    parameters: Parameters | None = None,
    progress: Progress = silent,
) -> ObjectDescription:
    """Describe each object. In a volume, a probe of pixels is the mean of its sections by area."""
    columns, geometry = select(probes, picture, parameters, objects=True), picture.geometry
    own_ranges = () if picture.given_ranges else picture.ranges
    picture, table = picture.with_range(picture.ranges), measure_objects(objects)
    grid = _grid_of(objects, table)
    totals, areas = np.zeros((grid.count + 1, len(columns))), np.zeros(grid.count + 1)
    for plane, share in each([*np.ndindex(picture.shape[:-2])], progress):
        if (numbers := grid.numbers[plane]).any():
            pixels = picture[plane].loaded()
            seen = numbers if (missing := pixels.missing()) is None else numbers * ~missing
            counts = np.bincount(seen.ravel(), minlength=grid.count + 1)
            totals += counts[:, None] * _sections(pixels, seen, columns, len(counts), share)
            areas += counts
    values = totals[1:] / np.where(areas[1:], areas[1:], np.nan)[:, None]
    shapes = Shape().of_measurements(table, min(geometry.spacing[-2:]))
    for k, column in enumerate(columns):
        values[:, k] += shapes.get(column.name, 0)
    return ObjectDescription(
        values.clip(0, 1).round(12),
        grid=grid,
        columns=columns,
        geometry=geometry,
        ranges=own_ranges,
        full_scale=picture.intensity.full_scale(0),
    )


def _grid_of(objects: Objects, table: pd.DataFrame) -> ObjectGrid:
    geometry, labels = objects.geometry, in_memory(objects.labels)
    series, numbers = series_columns(geometry), np.zeros(labels.shape, np.int32)
    groups: Any = table.groupby(series).indices if series else {(): np.arange(len(table))}
    for time, rows in groups.items():
        names = table["label"].to_numpy()[rows].astype(np.uint64)
        numbers[time] = map_array(labels[time].astype(np.uint64), names, rows.astype(np.int32) + 1)
    centroids = table.filter(regex="^centroid_").to_numpy() / geometry.spacing
    centres = np.column_stack([table[series].to_numpy(), centroids])
    keys, pixels = table[["label", *series]], table["pixels"].to_numpy()
    return ObjectGrid(labels.shape, 1, numbers, keys, centres, pixels)


def _sections(
    picture: Picture, numbers: Integers, columns: Sequence[Column], count: int, progress: Progress
) -> Floats:
    """Probe the objects of one plane. Those that it does not hold get 0."""
    values = np.zeros((count, len(columns)))
    # `find_objects` would stall the viewer on a crowded field, as it never lets go of the GIL.
    places = pd.DataFrame(np.argwhere(numbers)).groupby(numbers[numbers > 0])
    first, stops = places.min(), places.max().to_numpy() + 1
    owners, starts = first.index.to_numpy(), first.to_numpy()
    widths = (stops - starts).max(axis=1)
    by_margin: dict[int | None, list[int]] = {}
    for k, column in enumerate(columns):
        if not isinstance(column.family, Shape):
            by_margin.setdefault(column.family.overlap(0), []).append(k)

    def probe_squares(task: tuple[int, int, Integers]) -> None:
        """Stack squares of one size, each round an object, and probe them as tiles."""
        margin, side, chosen = task
        corners = (starts[chosen] + stops[chosen] - side) // 2
        y, x = (corners[:, axis, None] + np.arange(side) for axis in (0, 1))
        rows, across = _mirrored(y, numbers.shape[0]), _mirrored(x, numbers.shape[1])
        index = rows[:, :, None], across[:, None]
        mask = numbers[index] == owners[chosen, None, None]
        mask &= (rows == y)[:, :, None] & (across == x)[:, None]
        squares = picture.map(lambda band: band[index].reshape(-1, side))
        block = Block(squares, whole(squares.shape), side, mask.reshape(-1, side))
        out = np.zeros((len(chosen), 1, len(columns)))
        probe_block(block, columns, by_margin[margin], out)
        values[owners[chosen, None], by_margin[margin]] = out[:, 0, by_margin[margin]]

    tasks = []
    for margin in (margin for margin in by_margin if margin is not None):
        for width in np.unique(widths).tolist():
            side, alike = width + 2 * margin, np.flatnonzero(widths == width)
            parts = min(len(alike), -(-len(alike) * side**2 // _PIXELS_AT_ONCE))
            tasks += [(margin, side, chosen) for chosen in np.array_split(alike, parts)]
    run_each(probe_squares, tasks, progress)
    if by_plane := by_margin.get(None):
        grid = TileGrid(picture.shape, choose_window(picture.shape, 1, most=_MOST_TILES))
        maps = np.zeros((*grid.shape, len(columns)))
        probe_block(Block(picture, whole(picture.shape), grid.window), columns, by_plane, maps)
        for k in by_plane:
            values[owners, k] = ndimage.mean(grid.expand(maps[..., k]), numbers, owners)
    return values


def _mirrored(indices: Integers, length: int) -> Integers:
    folded = indices % (2 * length)
    return np.asarray(np.minimum(folded, 2 * length - 1 - folded))
