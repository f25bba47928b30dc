"""How one index turns a file into what it keeps. A settings can be sent to another machine."""

import math
import os
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Mask
from ..core.errors import InputError
from ..core.grid import TileGrid
from ..core.intensity import ValueRange, checked_range
from ..core.picture import picture_from_array
from ..io.failures import MissingReader
from ..io.reading import read_image
from ..io.sources import as_labels, as_picture, segment_of
from ..io.stamps import UNSETTLED
from ..probes.description import Description, describe
from ..probes.selection import ProbeChoice, columns_key, select, weights_of
from . import signatures
from .layouts import layout_of, with_copies_nearer
from .signatures import Vectors
from .store import Catalogue, Entry, Skipped
from .working import Pixels, thumbnail, working_pixels, working_region

_VERSION = 3  # raise it with any change to what is kept of a file
_RESEMBLING = 0.2  # how much it counts that an image is like a region as a whole, beside holding it
_DEFAULT_TILE_PROBES = "balanced"


@dataclass(frozen=True)
class IndexSettings:
    probes: dict[str, float] | None
    """None for the default histograms."""
    window: int
    value_range: ValueRange | None = None
    """None for each image's own."""

    @classmethod
    def of(
        cls, probes: ProbeChoice, window: int | None, value_range: Any = None
    ) -> "IndexSettings":
        window = (8 if probes is None else 16) if window is None else window
        TileGrid((1, 1), window)  # refuses a bad window now, and not at the first file
        return cls(
            None if probes is None else weights_of(probes),
            int(window),
            None if value_range is None else checked_range(value_range),
        )

    @property
    def choice(self) -> str:
        """What the caller chose that changes the entries. Each choice has an index of its own."""
        chosen = repr(self.probes and (self.probes, self.window))
        return chosen if self.value_range is None else f"{chosen} {self.value_range}"

    @property
    def area(self) -> int:
        """The working size. Chosen probes get more detail, of which a learned one has need."""
        return 128 * 192 if self.probes is None else 256 * 384

    @cached_property
    def key(self) -> str:
        """Equal keys promise equal entries."""
        any_colour = picture_from_array(np.eye(3)[None])
        columns = select(self.probes or signatures.PROBES, any_colour)
        constants = signatures.constants_key(columns if self.probes else None)
        window = self.window if self.probes else signatures.WINDOW
        release = version("napari-nearsets")
        return repr((release, _VERSION, self.area, window, columns_key(columns), constants))

    def read(self, path: str | os.PathLike[str]) -> Pixels:
        shorter_side = round(math.sqrt(self.area / 1.5))  # of the working picture, if it is 3 by 2
        picture = as_picture(read_image(path, reduce_to=shorter_side), value_range=self.value_range)
        return working_pixels(picture, self.area)

    def tiles(self, pixels: Pixels) -> Description:
        """What the nearness measures and the heat map compare."""
        return describe(pixels, window=self.window, probes=self.probes or _DEFAULT_TILE_PROBES)

    def query(self, image: Any, region: Any = None, channel_axis: int | None = None) -> "Query":
        # A region has the file's full size, and a query by file must equal that file's entry.
        if isinstance(image, str | os.PathLike) and region is None and channel_axis is None:
            return Query(self, self.read(image))
        picture = as_picture(image, channel_axis=channel_axis, value_range=self.value_range)
        mask = None if region is None else segment_of(as_labels(region, picture.shape, "region"))
        pixels = working_pixels(picture, self.area, mask)
        return Query(
            self, pixels, None if mask is None else working_region(mask, self.area, pixels)
        )

    def entry(self, folder: Path, name: str, stamp: str) -> Entry | Skipped:
        """The stamp is from before the reading, so a file that changes meanwhile is read again."""
        path = folder / name
        try:
            pixels = self.read(path)
        except InputError as error:
            cause = error.__cause__
            may_pass = isinstance(cause, MemoryError | MissingReader) or getattr(
                cause, "errno", None
            )
            reason = str(error).removeprefix(f"Cannot read {path}: ")
            return Skipped(name, UNSETTLED if may_pass else stamp, reason)
        return Entry(
            name, stamp, Query(self, pixels).signature, layout_of(pixels), thumbnail(pixels)
        )


@dataclass(frozen=True, eq=False)
class Query:
    """An image, or a region of one, in the terms of an index. Its parts are made on demand."""

    settings: IndexSettings
    pixels: Pixels
    region: Mask | None = None
    stored: Vectors | None = None
    """Its signature, if the index holds that already."""

    @cached_property
    def tiles(self) -> Description:
        return self.settings.tiles(self.pixels)

    @property
    def sought_tiles(self) -> Description:
        """The tiles, with those outside the region missing."""
        inside = signatures.tiles_of_region(self.tiles, self.region)
        table = np.where(inside[:, None], self.tiles.table, np.nan)
        return replace(self.tiles, values=table.reshape(self.tiles.values.shape))

    @cached_property
    def signature(self) -> Vectors:
        if self.settings.probes is None:
            return signatures.histogram_signature(self.pixels, self.region)
        if self.stored is not None:  # chosen probes may be slow: a network, or a user's function
            return self.stored
        return signatures.wave_signature(self.tiles, self.region)

    def likeness(self, catalogue: Catalogue) -> Vectors:
        """At most 1 for each image: how like the query it is, or how much of a region it holds."""
        likeness = catalogue.signatures @ self.signature
        if self.region is None:
            return with_copies_nearer(likeness, catalogue.layouts, layout_of(self.pixels))
        if self.settings.probes:
            return likeness
        share = float(self.region.mean())
        held = signatures.histograms_holding(catalogue.signatures, self.signature, share)
        return np.asarray(held + _RESEMBLING * (likeness - held), np.float32)
