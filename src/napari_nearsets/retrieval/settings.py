"""How an index turns a file into what it keeps, and an image into a query."""

import math
import os
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ..core.cache import fingerprint
from ..core.errors import InputError
from ..core.grid import TileGrid
from ..core.image_kind import ImageKind
from ..core.intensity import checked_range
from ..core.picture import Picture, picture_from_array
from ..io.failures import MissingReader
from ..io.reading import read_image
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from ..io.stamps import UNSETTLED
from ..probes.selection import ProbeChoice, columns_key, select, weights_of
from . import signatures
from .cells import Cell
from .query import Query
from .store import Entry
from .survey import quality_of
from .working import as_pixels, present, sheet_of, thumbnail

_VERSION = 9
"""Raise it with any change to what is kept of a file."""
_WINDOW = 8


@dataclass(frozen=True)
class IndexSettings:
    """All that decides an index's entries. It can be sent to another machine."""

    probes: dict[str, float] | None
    """The chosen probes, or None for the default histograms."""
    window: int
    options: ImageOptions
    """How every file and query is taken."""

    @classmethod
    def of(
        cls, probes: ProbeChoice = None, window: int | None = None, **options: Unpack[ImageOptions]
    ) -> "IndexSettings":
        window = (_WINDOW if probes is None else 16) if window is None else window
        TileGrid((1, 1), window)  # This refuses a bad window now, and not at the first file.
        given = _given(options)
        if "value_range" in given:
            given["value_range"] = checked_range(given["value_range"])
        return cls(None if probes is None else weights_of(probes), int(window), given)

    @property
    def choice(self) -> str:
        """What the caller chose that changes the entries. Each choice has an index of its own."""
        return fingerprint(self.probes and (list(self.probes.items()), self.window), self.options)

    @property
    def has_own_tiles(self) -> bool:
        """Whether probes or a window were chosen. Otherwise the measures are those of `compare`."""
        return self.probes is not None or self.window != _WINDOW

    @property
    def area(self) -> int:
        """The working size. Chosen probes get more detail, of which a learned one has need."""
        return 256 * 384 if self.probes else 128 * 192

    @cached_property
    def key(self) -> str:
        """A text that changes with the code and the models that make the entries."""
        columns = select(self.probes or signatures.PROBES, picture_from_array(np.eye(3)[None]))
        constants = signatures.constants()
        return fingerprint(version("napari-nearsets"), _VERSION, columns_key(columns), constants)

    def picture(
        self, image: ImageLike, reduce_to: int | None = None, **options: Unpack[ImageOptions]
    ) -> Picture:
        """Take an image by the index's options and these. A JPEG may be decoded at a small size."""
        options = self.options | _given(options)
        # The other options describe the file as it is stored.
        if isinstance(image, str | os.PathLike) and options.keys() <= {"channels", "value_range"}:
            image = read_image(image, reduce_to=reduce_to)
        return as_picture(image, **options)

    def query(
        self, image: ImageLike, region: LabelsLike | None = None, **options: Unpack[ImageOptions]
    ) -> Query:
        # A region has the file's full size, and a query by file must equal that file's entry.
        shorter_side = round(math.sqrt(self.area / 1.5)) if region is None else None
        picture = self.picture(image, shorter_side, **options)
        whole = cache(lambda: (self.picture(image, **options), region))
        if region is None:
            return Query(self, picture, sheet_of(picture, self.area), whole=whole)
        mask = as_labels(region, picture.shape, "region") != 0
        sheet = sheet_of(picture, self.area, mask)
        cover = sheet_of(picture_from_array(mask, rgb=False), self.area, mask).scaled()[0]
        cover *= present(as_pixels(sheet))
        if not cover.any():
            raise InputError("The region is empty. Paint over the part of the image to look for.")
        return Query(
            self, picture, sheet, cover >= cover.max() / 2, Cell.painted(picture, mask), whole=whole
        )

    def entry(self, folder: Path, name: str, stamp: str) -> Entry:
        """Describe a file. The stamp is from before, so a change meanwhile is seen later."""
        try:
            query = self.query(folder / name)
            quality = quality_of(query.picture, query.pixels)
        except InputError as error:
            cause = error.__cause__
            if isinstance(cause, MemoryError | MissingReader) or getattr(cause, "errno", None):
                stamp = UNSETTLED  # The trouble may pass, so the next update tries again.
            return Entry(name, stamp, str(error).removeprefix(f"Cannot read {folder / name}: "))
        pixels = query.pixels
        vectors = (
            query.signature,
            signatures.shape_of(pixels),
            signatures.layout_of(pixels),
            quality,
        )
        return Entry(
            name,
            stamp,
            "",
            ImageKind.of(query.picture),
            signatures.digest_of(pixels),
            np.concatenate(vectors),
            thumbnail(pixels),
            query.tiles.points if self.probes else None,
        )


def _given(options: ImageOptions) -> Any:
    return {name: value for name, value in options.items() if value is not None}
