"""Image layers as a `Picture`: the one way from the viewer's pixels to the core."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Image, Layer
from numpy.typing import NDArray

from ..core.arrays import AnyArray, as_array, shape_text
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.intensity import ValueRange
from ..core.picture import Picture, picture_from_array, picture_from_bands
from ..core.progress import Progress
from ..io.raster import turn_for
from ..io.reading import mode_and_orientation
from ..probes.description import Description, describe
from ..probes.selection import ProbeChoice, columns_key, select
from .cache import cached, revision_of
from .frames import LARGEST_PLANE, Frame, Placed
from .results import is_result_of

_REOPEN = "Open the file again with File ▸ IO Utilities ▸ Open image in true colour."


@dataclass(frozen=True, eq=False)
class Source:
    """A snapshot of one image layer, or of several as channels, that any thread may read."""

    layer: Image
    """The layer that results are named for. Touch layers on the main thread only."""
    layers: tuple[Image, ...]
    """That one and its fellow channels, in the order of the layer list."""
    names: tuple[str, ...]
    arrays: tuple[AnyArray, ...]
    rgb: bool
    frame: Frame
    level: int
    ranges: tuple[ValueRange, ...] | None
    revisions: tuple[int, ...]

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
    ) -> "Source":
        """The first of the `layers` is the chosen one, and `ranges` go by their `unique_id`.

        With `upright`, a photograph that napari shows on its side is worked on turned back.
        """
        first, layers = layers[0], sorted(layers, key=viewer.layers.index)
        orientation = _checked_orientation(first)
        frame = Frame.of(first, viewer, all_planes=all_planes)
        arrays = tuple(as_array(at.data[level] if at.multiscale else at.data) for at in layers)
        if level:
            shape = tuple(arrays[0].shape[: first.ndim])
            frame = frame.coarser(shape, np.divide(frame.layer_shape, shape))
        if upright and first.ndim == 2:
            swap, mirrored = turn_for(orientation)
            frame = replace(frame, order=(1, 0) if swap else (0, 1), mirrored=mirrored)
        part = level, frame.order, frame.plane
        stored = replace(frame, order=frame.order + (first.ndim,) * first.rgb, mirrored=())
        revisions = tuple(
            revision_of(layer, part, stored.take(array))
            for layer, array in zip(layers, arrays, strict=True)
        )
        names = tuple(layer.name for layer in layers)
        limits = tuple(ranges[layer.unique_id] for layer in layers) if ranges else None
        return cls(first, tuple(layers), names, arrays, first.rgb, frame, level, limits, revisions)

    @property
    def key(self) -> tuple[object, ...]:
        """Equal keys promise equal pixels in equal places."""
        return self.revisions, self.level, self.ranges, self.frame.key

    @property
    def settings(self) -> dict[str, Any]:
        """What a result's metadata should say of its source."""
        return {"image": list(self.names), "level": self.level, "plane": self.frame.plane}

    def whole_picture(self) -> Picture:
        """All planes, in the layer's own axes. Finding the value range reads data."""

        def make() -> Picture:
            if len(self.arrays) > 1:
                picture = picture_from_bands(self.arrays, "channels", names=self.names)
            else:
                picture = picture_from_array(self.arrays[0], rgb=self.rgb)
            return (
                picture
                if self.ranges is None
                else picture.with_range(self.ranges[0] if len(self.ranges) == 1 else self.ranges)
            )

        return cached(self.revisions, ("picture", self.level, self.ranges, self.names), make)

    def picture(self) -> Picture:
        """The working array: the plane in view, or all planes."""
        return self.whole_picture().map(self.frame.take, Geometry.of(len(self.frame.shape)))

    def describe(self, window: int, probes: ProbeChoice, progress: Progress) -> Description:
        picture = self.picture()
        return cached(
            self.revisions,
            (self.key, window, columns_key(select(probes, picture))),
            lambda: describe(picture, window=window, probes=probes, progress=progress),
            # Weighted values are a second copy, made when distances are first needed.
            size=lambda found: found.values.nbytes * (1 + bool((found.weights != 1).any())),
        )

    def place_tiles(self, description: Description, per_tile: NDArray[Any]) -> Placed:
        """A value for each tile as a result: by pixel, unless the image is too large for that."""
        if math.prod(self.frame.shape[-2:]) > LARGEST_PLANE:
            tiles = per_tile.reshape(description.grid.shape)
            return self.frame.place(tiles, covers=(description.window, description.window))
        huge = math.prod(self.frame.shape) > 4 * LARGEST_PLANE
        return self.frame.place(description.to_pixels(per_tile, lazy=huge))

    def with_areas(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table that counts `pixels`, with their area in the layer's units too."""
        return table.assign(area=table["pixels"] * self.frame.pixel_size)

    def pixel_clicked(self, position: tuple[float, ...], layers: list[Layer]) -> tuple[int, ...]:
        """The working array's pixel under a click that fell on the image or on a result of it."""
        pixel = self.frame.pixel_at(position)
        inside = self.frame.holds(pixel)
        if not (inside and any(at in self.layers or is_result_of(at, self.layer) for at in layers)):
            raise InputError(f"That click was outside “{self.layer.name}”.")
        return pixel

    def tile_clicked(
        self, description: Description, position: tuple[float, ...], layers: list[Layer]
    ) -> int:
        tile = description.tile_at(*self.pixel_clicked(position, layers))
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
    mode, orientation = mode_and_orientation(layer.source.path)
    if mode == "CMYK" and shape[-1] == 4:
        raise InputError(f"“{layer.name}” is a CMYK file, which napari shows as RGBA. {_REOPEN}")
    return orientation
