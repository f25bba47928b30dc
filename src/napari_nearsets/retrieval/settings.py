"""How one index turns a file into what it keeps. A settings can be sent to another machine."""

import math
import os
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Mask
from ..core.errors import InputError
from ..core.grid import TileGrid
from ..core.intensity import ValueRange, checked_range
from ..core.picture import Picture, picture_from_array
from ..io.failures import MissingReader
from ..io.reading import read_image
from ..io.sources import as_labels, as_picture, segment_of
from ..io.stamps import UNSETTLED
from ..probes.description import Description, describe
from ..probes.selection import ProbeChoice, columns_key, select, weights_of
from . import signatures
from .channels import arranged_as, with_each_channel
from .layouts import digest_of, layout_of, with_copies_nearer
from .quality import quality_of
from .shapes import SHAPE_LENGTH, shape_signature
from .signatures import LENGTH, Vectors, unit
from .store import Catalogue, Entry, Skipped
from .working import Pixels, present, thumbnail, working_pixels, working_region, working_sheet

_VERSION = 4  # raise it with any change to what is kept of a file
_RESEMBLING = 0.2  # how much it counts that an image is like a region as a whole, beside holding it
_SHAPE_SAY = 0.12  # more would help with objects, and harm with scenes
_SAME = 1e-3  # at less than this distance an image is the query itself, decoded another way
# A region as small as a cell has too few pixels to be known by, so it takes in the ground round it,
# and the kind of image that it lies in has a say. Both fade as its share of the image grows.
_SMALL_AND_LARGE, _MARGIN, _CONTEXT = (0.02, 0.06), 5, 0.3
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

    def picture(self, path: str | os.PathLike[str]) -> Picture:
        shorter_side = round(math.sqrt(self.area / 1.5))  # of the working picture, if it is 3 by 2
        return as_picture(read_image(path, reduce_to=shorter_side), value_range=self.value_range)

    def read(self, path: str | os.PathLike[str]) -> Pixels:
        return self.query(path).pixels

    def tiles(self, pixels: Pixels) -> Description:
        """What the nearness measures and the heat map compare."""
        return describe(pixels, window=self.window, probes=self.probes or _DEFAULT_TILE_PROBES)

    def query(self, image: Any, region: Any = None, channel_axis: int | None = None) -> "Query":
        # A region has the file's full size, and a query by file must equal that file's entry.
        if isinstance(image, str | os.PathLike) and region is None and channel_axis is None:
            image = self.picture(image)
        picture = as_picture(image, channel_axis=channel_axis, value_range=self.value_range)
        mask = None if region is None else segment_of(as_labels(region, picture.shape, "region"))
        sheet = working_sheet(picture, self.area, mask)
        pixels = working_pixels(sheet)
        inside = None if mask is None else working_region(mask, self.area, pixels)
        return Query(self, pixels, inside, channels=sheet if sheet.kind == "channels" else None)

    def entry(self, folder: Path, name: str, stamp: str) -> Entry | Skipped:
        """The stamp is from before the reading, so a file that changes meanwhile is read again."""
        path = folder / name
        try:
            picture = self.picture(path)
            query = self.query(picture)
            quality = quality_of(picture, query.pixels)
        except InputError as error:
            cause = error.__cause__
            may_pass = isinstance(cause, MemoryError | MissingReader) or getattr(
                cause, "errno", None
            )
            reason = str(error).removeprefix(f"Cannot read {path}: ")
            return Skipped(name, UNSETTLED if may_pass else stamp, reason)
        pixels, channels = query.pixels, picture.channel_names if query.channels else ()
        return Entry(
            name,
            stamp,
            query.signature,
            layout_of(pixels),
            quality,
            digest_of(pixels),
            channels,
            thumbnail(pixels),
        )


@dataclass(frozen=True, eq=False)
class Query:
    """An image, or a region of one, in the terms of an index. Its parts are made on demand."""

    settings: IndexSettings
    pixels: Pixels
    region: Mask | None = None
    stored: Vectors | None = None
    """Its signature, if the index holds that already."""
    channels: Picture | None = None
    """Its separate channels at the working size, of which `pixels` is the blend."""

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
        """What it is made of, and then its shape, which a region and chosen probes do without."""
        shape = np.zeros(SHAPE_LENGTH, np.float32)
        if self.settings.probes is None:
            make_up = signatures.histogram_signature(self.pixels, self._described)
            if self.channels:
                make_up = with_each_channel(make_up, self.channels, self._described)
            if self.region is None:
                shape = shape_signature(self.pixels)
        elif self.stored is not None:  # chosen probes may be slow: a network, or a user's function
            return self.stored
        else:
            make_up = signatures.wave_signature(self.tiles, self.region)
        return unit(np.concatenate([make_up * (1 - _SHAPE_SAY) ** 0.5, shape * _SHAPE_SAY**0.5]))

    def likeness(self, catalogue: Catalogue) -> Vectors:
        """At most 1 for each image: how like the query it is, or how much of a region it holds."""
        likeness = self._likeness(catalogue, slice(None))
        for names, rows in catalogue.channels.items():
            if (arranged := self.arranged_as(names)) is not self:
                likeness[rows] = arranged._likeness(catalogue, rows)
        return likeness

    def arranged_as(self, names: tuple[str, ...]) -> "Query":
        """The query with its channels in the order of a file that has those."""
        if not (sheet := self.channels and arranged_as(self.channels, names)):
            return self
        return Query(self.settings, working_pixels(sheet), self.region, channels=sheet)

    def with_copies_first(self, scores: Floats, likeness: Vectors, catalogue: Catalogue) -> Floats:
        """Diffusion favours an image with many neighbours, even over the query's own copy."""
        if self.region is not None:
            return scores
        unmarked = (scores > 0) & (scores < 1)
        lifted, nearest = scores.copy(), np.where(unmarked, likeness, 0).argmax()
        if unmarked[nearest] and likeness[nearest] > 1 - _SAME:
            lifted[nearest] = np.nextafter(scores[unmarked].max(), 1)
        return np.where(unmarked & (catalogue.digests == digest_of(self.pixels)), 1, lifted)

    @property
    def _smallness(self) -> float:
        share = 1 if self.region is None else self.region.mean()
        return float(np.interp(share, _SMALL_AND_LARGE, (1, 0)))

    @cached_property
    def _described(self) -> Mask | None:
        if not (margin := round(_MARGIN * self._smallness)):
            return self.region
        return np.asarray(ndimage.binary_dilation(self.region, None, margin, present(self.pixels)))

    def _likeness(self, catalogue: Catalogue, rows: slice | list[int]) -> Vectors:
        likeness = catalogue.signatures[rows] @ self.signature
        if self._described is None:
            return with_copies_nearer(likeness, catalogue.layouts[rows], layout_of(self.pixels))
        if self.settings.probes:
            return likeness
        share = float(self._described.mean()) * (1 - _SHAPE_SAY)
        part = self.signature[:LENGTH]
        held = signatures.histograms_holding(catalogue.make_up[rows], part, share)
        held += _RESEMBLING * (likeness - held)
        if self._smallness:
            whole = unit(replace(self, region=None).signature[:LENGTH])
            held += _CONTEXT * self._smallness * (catalogue.make_up[rows] @ whole - held)
        return np.asarray(held, np.float32)
