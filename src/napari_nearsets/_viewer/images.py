"""Image layers as a `Picture`: the one way from the viewer's pixels to the core."""

import math
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Image, Layer
from numpy.typing import NDArray

from ..core.arrays import AnyArray, as_array, shape_text
from ..core.cache import Cache
from ..core.errors import InputError
from ..core.intensity import ValueRange
from ..core.picture import Picture, picture_from_array, picture_from_bands
from ..core.progress import Progress
from ..io.raster import turn_for
from ..io.reading import mode_and_orientation
from ..io.sources import as_picture
from ..objects.description import ObjectDescription, describe_objects
from ..objects.model import Objects
from ..probes.description import Description
from ..probes.selection import ProbeChoice, columns_key, select
from ..sets.morphology import describe_for_nsi
from .cache import cached, revision_of
from .coordinates import LARGEST_PLANE, Coordinates, Placed
from .results import is_result_of
from .workers import background

_REOPEN = "Open the file again with File ▸ IO Utilities ▸ Open image in true colour."

# By layer and not by path: the file may be replaced and opened again.
_headers: weakref.WeakKeyDictionary[Image, tuple[str, int]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class ImageView:
    """A snapshot of one image layer, or of several as channels, that any thread may read."""

    layer: Image
    """The layer that results are named for. Touch layers on the main thread only."""
    layers: tuple[Image, ...]
    """That one and the other channels, in the order of the layer list."""
    names: tuple[str, ...]
    channel_names: tuple[str, ...]
    arrays: tuple[AnyArray, ...]
    rgb: bool
    coords: Coordinates
    level: int
    ranges: tuple[ValueRange, ...] | None
    revisions: tuple[int, ...]
    channel_count: int
    """How many channels the layers' file has, or 0 if they do not say."""
    colour: str | None
    """The one colour of an RGB layer that is worked on, if not all are."""

    @classmethod
    def of(
        cls,
        layers: Sequence[Image],
        viewer: Viewer,
        *,
        all_planes: bool = False,
        level: int = 0,
        ranges: Mapping[object, ValueRange] | None = None,
        upright: bool = False,
        colour: str | None = None,
    ) -> "ImageView":
        """The first of the `layers` is the chosen one, and `ranges` go by their `unique_id`.

        With `upright`, a photograph that napari shows on its side is worked on turned back.
        """
        first, layers = layers[0], sorted(layers, key=viewer.layers.index)
        orientation = _checked_orientation(first)
        coords = Coordinates.of(first, viewer, all_planes=all_planes)
        arrays = tuple(
            as_array(layer.data[level] if layer.multiscale else layer.data) for layer in layers
        )
        if level:
            shape = tuple(arrays[0].shape[: first.ndim])
            coords = coords.coarser(shape, np.divide(coords.layer_shape, shape))
        if upright and first.ndim == 2:
            swap, mirrored = turn_for(orientation)
            coords = replace(coords, order=(1, 0) if swap else (0, 1), mirrored=mirrored)
        part = level, coords.order, coords.plane
        stored = replace(coords, order=coords.order + (first.ndim,) * first.rgb, mirrored=())
        revisions = tuple(
            revision_of(layer, part, stored.take(array))
            for layer, array in zip(layers, arrays, strict=True)
        )
        names = tuple(layer.name for layer in layers)
        channels = tuple(layer.metadata.get("channel_name", layer.name) for layer in layers)
        limits = tuple(ranges[layer.unique_id] for layer in layers) if ranges else None
        return cls(
            first,
            tuple(layers),
            names,
            channels,
            arrays,
            first.rgb,
            coords,
            level,
            limits,
            revisions,
            first.metadata.get("channel_count", 0),
            colour if first.rgb else None,
        )

    @property
    def key(self) -> tuple[object, ...]:
        """Two views with equal keys have the same pixels in the same places."""
        return self.revisions, self.level, self.ranges, self.colour, self.coords.key

    @property
    def settings(self) -> dict[str, Any]:
        """What a result's metadata should say of its source."""
        return {"image": list(self.names), "level": self.level, "plane": self.coords.plane}

    @property
    def chosen_channels(self) -> tuple[str, ...] | None:
        """The names of the channels, if they are only some of their file's."""
        if self.colour:
            return (self.colour,)
        return self.channel_names if len(self.layers) < self.channel_count else None

    @property
    def value_range(self) -> Any:
        return self.ranges and (self.ranges if self.ranges[1:] else self.ranges[0])

    def whole_picture(self) -> Picture:
        """All planes, in the layer's own axes. Finding the value range reads data."""

        def make() -> Picture:
            if self.arrays[1:] or self.channel_count:
                picture = picture_from_bands(self.arrays, "channels", names=self.channel_names)
                picture = replace(
                    picture, chosen_from=self.channel_count if self.chosen_channels else None
                )
            else:
                picture = picture_from_array(self.arrays[0], rgb=self.rgb)
            return as_picture(picture, channels=self.colour, value_range=self.value_range)

        key = "picture", self.level, self.ranges, self.colour, self.channel_names
        return cached(self.revisions, key, make)

    @property
    def sums(self) -> Cache:
        """Where measurements on these pixels are kept, so that an edit costs only its blocks."""
        return cached(self.revisions, ("sums", self.key), Cache)

    def picture(self) -> Picture:
        """The working array, with its axes and spacing."""
        return self.whole_picture().map(self.coords.take, self.coords.geometry)

    async def describe(self, window: int | None, probes: ProbeChoice) -> Description:
        """Describe the tiles in the background, or take them from the cache."""

        def work(progress: Progress) -> Description:
            picture = self.picture()
            return cached(
                self.revisions,
                (self.key, window, columns_key(select(probes, picture))),
                lambda: describe_for_nsi(picture, window, probes, progress=progress),
            )

        return await background(work)

    async def describe_objects(
        self, objects: Callable[[], Objects], probes: ProbeChoice, revision: object
    ) -> ObjectDescription:
        """Describe some objects in the same way. Their `revision` changes whenever they do."""

        def work(progress: Progress) -> ObjectDescription:
            picture = self.picture()
            return cached(
                self.revisions,
                (self.key, revision, columns_key(select(probes, picture, objects=True))),
                lambda: describe_objects(picture, objects(), probes, progress=progress),
            )

        return await background(work)

    def place_tiles(self, description: Description, per_tile: NDArray[Any]) -> Placed:
        """A value for each tile as a result: by pixel, unless the image is too large for that."""
        is_tiled = not isinstance(description, ObjectDescription)
        if is_tiled and math.prod(self.coords.shape[-2:]) > LARGEST_PLANE:
            tiles = per_tile.reshape(description.grid.shape)
            return self.coords.place(tiles, covers=(description.window, description.window))
        huge = math.prod(self.coords.shape) > 4 * LARGEST_PLANE
        return self.coords.place(description.to_pixels(per_tile, lazy=huge))

    def with_areas(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table that counts `pixels`, with their area in the layer's units too."""
        return table.assign(area=table["pixels"] * self.coords.pixel_size)

    def pixel_clicked(self, position: tuple[float, ...], layers: list[Layer]) -> tuple[int, ...]:
        """The working array's pixel under a click that fell on the image or on a result of it."""
        pixel = self.coords.pixel_at(position)
        inside = self.coords.holds(pixel)
        if not (
            inside
            and any(layer in self.layers or is_result_of(layer, self.layer) for layer in layers)
        ):
            raise InputError(f"That click was outside “{self.layer.name}”.")
        return pixel


def tile_with_data(description: Description, pixel: tuple[int, ...]) -> int:
    tile = description.tile_at(*pixel)
    if np.isnan(description.table[tile, 0]):
        raise InputError("The image has no data there.")
    return tile


def _checked_orientation(layer: Image) -> int:
    """The EXIF orientation that napari's own reader ignored. Refuses colours that it misread."""
    shape = layer.data.shape
    if not layer.rgb and len(shape) == 3 and 2 <= shape[-1] <= 4 < min(shape[:2]):
        raise InputError(
            f"napari took the colour or alpha axis of “{layer.name}” ({shape_text(shape)}) for its "
            f"width. {_REOPEN} From Python, add it with rgb=True."
        )
    if not layer.source.path or layer.source.reader_plugin != "napari":
        return 1
    if layer not in _headers:
        _headers[layer] = mode_and_orientation(layer.source.path)
    mode, orientation = _headers[layer]
    if mode == "CMYK" and shape[-1] == 4:
        raise InputError(f"“{layer.name}” is a CMYK file, which napari shows as RGBA. {_REOPEN}")
    return orientation
