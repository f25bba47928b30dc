"""How one index turns a file into what it keeps. A settings can be sent to another machine."""

import math
import os
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Mask
from ..core.errors import InputError
from ..core.grid import TileGrid
from ..core.image_kind import ImageKind
from ..core.intensity import ValueRange, checked_range
from ..core.picture import Picture, picture_from_array
from ..io.failures import MissingReader
from ..io.reading import read_image
from ..io.sources import as_labels, as_picture, segment_of
from ..io.stamps import UNSETTLED
from ..probes.description import Description, describe
from ..probes.selection import ProbeChoice, columns_key, select, weights_of
from . import signatures
from .cells import Cell
from .channels import arranged_as, with_each_channel
from .diffusion import diffused_scores
from .layouts import digest_of, layout_of, with_copies_nearer
from .quality import quality_of
from .shapes import CHANCE, say_of_shape, shape_signature
from .signatures import Vectors
from .store import Catalogue, Entry, Skipped
from .working import Pixels, present, thumbnail, working_pixels, working_region, working_sheet

_VERSION = 7  # raise it with any change to what is kept of a file
_RESEMBLING = 0.2  # how much it counts that an image is like a region as a whole, beside holding it
_SAME = 1e-3  # at less than this distance an image is the query itself, decoded another way
_STANDING_OUT = 0.95  # the most that the nearest image's distance is of the next one's
# A region as small as a cell has too few pixels to be known by, so it takes in the ground round it,
# and the kind of image that it lies in has a say. Both fade as its share of the image grows.
_SMALL_AND_LARGE, _MARGIN, _CONTEXT = (0.02, 0.06), 5, 0.3
_ROWS_AT_ONCE = 10_000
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
        channels = sheet if sheet.kind == "channels" else None
        cell = None if mask is None else Cell.painted(picture, mask)
        return Query(self, pixels, inside, channels=channels, cell=cell)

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
        pixels = query.pixels
        return Entry(
            name,
            stamp,
            query.signature,
            shape_signature(pixels),
            layout_of(pixels),
            quality,
            digest_of(pixels),
            ImageKind.of(picture),
            thumbnail(pixels),
            query.tiles.points if self.probes else None,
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
    cell: Cell | None = None
    """What the region shows, if it is as small as one."""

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
            own = signatures.histogram_signature(self.pixels, self._described)
            return with_each_channel(own, self.channels, self._described) if self.channels else own
        if self.stored is not None:  # chosen probes may be slow: a network, or a user's function
            return self.stored
        return signatures.wave_signature(self.tiles, self.region)

    def _make_up(self, catalogue: Catalogue) -> Vectors:
        """At most 1 for each image: how like its signature is, or how much of a region it holds."""
        likeness = self._by_make_up(catalogue.signatures)
        for names, rows in catalogue.channels.items():
            if (arranged := self.arranged_as(names)) is not self:
                for start in range(0, len(rows), _ROWS_AT_ONCE):
                    some = rows[start : start + _ROWS_AT_ONCE]
                    likeness[some] = arranged._by_make_up(catalogue.signatures[some])
        return likeness

    def scores(
        self, catalogue: Catalogue, right: list[int], wrong: list[int], left_out: list[int]
    ) -> Floats:
        """From 0 to 1 for each image, or NaN for the rows left out."""
        likeness = make_up = self._make_up(catalogue)
        say = 0.0 if self.region is not None or self.settings.probes else say_of_shape(make_up)
        if say:
            by_shape = np.maximum(catalogue.shapes @ shape_signature(self.pixels), CHANCE)
            likeness = make_up + say * (by_shape - make_up)
        if self.region is None:
            both = np.array([likeness, make_up])
            likeness, make_up = with_copies_nearer(both, catalogue.layouts, layout_of(self.pixels))
        products = partial(catalogue.products, say=say)
        scores = diffused_scores(likeness, products, right=right, wrong=wrong, left_out=left_out)
        if self.region is not None:
            return scores
        # Diffusion favours an image with many neighbours, even over the query's own copy. And shape
        # hides the source of a crop, which stands out by its make-up alone.
        unmarked = (scores > 0) & (scores < 1)
        distances = np.where(unmarked, 1 - make_up, np.inf)
        nearest, next_nearest = np.partition(np.append(distances, 1), 1)[:2]
        stands_out = say and not (right or wrong) and nearest < _STANDING_OUT * next_nearest
        if unmarked.any() and (stands_out or nearest < _SAME):
            scores[distances.argmin()] = np.nextafter(scores[unmarked].max(), 1)
        return np.where(unmarked & (catalogue.digests == digest_of(self.pixels)), 1, scores)

    def arranged_as(self, names: tuple[str, ...]) -> "Query":
        """The query with its channels in the order of a file that has those."""
        if not (sheet := self.channels and arranged_as(self.channels, names)):
            return self
        return Query(self.settings, working_pixels(sheet), self.region, channels=sheet)

    @property
    def _smallness(self) -> float:
        share = 1 if self.region is None else self.region.mean()
        return float(np.interp(share, _SMALL_AND_LARGE, (1, 0)))

    @cached_property
    def _described(self) -> Mask | None:
        if not (margin := round(_MARGIN * self._smallness)):
            return self.region
        return np.asarray(ndimage.binary_dilation(self.region, None, margin, present(self.pixels)))

    def _by_make_up(self, others: Vectors) -> Vectors:
        likeness = others @ self.signature
        if self._described is None or self.settings.probes:
            return likeness
        held = signatures.histograms_holding(others, self.signature, float(self._described.mean()))
        held += _RESEMBLING * (likeness - held)
        if self._smallness:
            whole = replace(self, region=None).signature
            held += _CONTEXT * self._smallness * (others @ whole - held)
        return np.asarray(held, np.float32)
