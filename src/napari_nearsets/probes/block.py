"""The piece of an image that a probe family is given."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..images.arrays import Floats
from ..images.blocks import Region, grown
from ..images.gaps import fill_gaps
from ..images.grid import TileGrid
from ..images.picture import Picture
from ..runtime.kernels import kernel


@dataclass(frozen=True, eq=False)
class Block:
    """Whole tiles of a grey or colour plane. What families share is worked out once, on demand.

    `picture` reaches past `region` by the families' overlap, wherever the image does.
    """

    picture: Picture
    region: Region
    window: int

    @property
    def grid(self) -> TileGrid:
        return TileGrid(tuple(span.stop - span.start for span in self.region), self.window)

    @cached_property
    def pixels(self) -> Floats:
        """(1 or 3, height, width) in [0, 1], NaN where missing."""
        return self.picture[self.region].scaled()

    @property
    def rgb(self) -> tuple[Floats, Floats, Floats]:
        return self.pixels[0], self.pixels[len(self.pixels) // 2], self.pixels[-1]

    @cached_property
    def grey(self) -> Floats:
        return _grey(self.pixels)

    @cached_property
    def levels(self) -> NDArray[np.int16]:
        """Grey as 0 to 255, and -1 where missing."""
        return _levels(self.grey)

    @cached_property
    def has_gaps(self) -> bool:
        missing = self.picture[self.region].loaded().missing()
        return missing is not None and bool(missing.any())

    def filled_grey(self, margin: int, reach: int) -> Floats:
        """Grey with `margin` more pixels on each side, mirrored at the image's border.

        Missing pixels take the value of the nearest one within `reach` of the block.
        """
        wide = self._grown(margin)
        grey = self._grey_over(wide) if margin else self.grey
        if np.isnan(grey).any():
            wider = self._grown(reach)
            grey = _grey(self.picture[wider].scaled())
            grey = fill_gaps(grey, np.isnan(grey))[_within(wide, wider)]
        short = [
            (margin - (core.start - span.start), margin - (span.stop - core.stop))
            for core, span in zip(self.region, wide, strict=True)
        ]
        return np.pad(grey, short, "symmetric") if np.any(short) else np.ascontiguousarray(grey)

    def _grey_over(self, wide: Region) -> Floats:
        """The block's own grey is at hand, so only the rim round it is scaled."""
        (rows, columns), (all_rows, all_columns) = self.region, wide
        grey = np.empty([span.stop - span.start for span in wide])
        grey[_within(self.region, wide)] = self.grey
        for strip in (
            (slice(all_rows.start, rows.start), all_columns),
            (slice(rows.stop, all_rows.stop), all_columns),
            (rows, slice(all_columns.start, columns.start)),
            (rows, slice(columns.stop, all_columns.stop)),
        ):
            if all(span.stop > span.start for span in strip):
                grey[_within(strip, wide)] = _grey(self.picture[strip].scaled())
        return grey

    def _grown(self, margin: int) -> Region:
        return grown(self.region, margin, self.picture.shape)


def reach_for(distance: int, margin: int = 0) -> int:
    """The overlap that fills a gap rightly, if some pixel within `distance` a side is present."""
    return margin + math.ceil(distance * math.sqrt(2))


def _within(inner: Region, outer: Region) -> Region:
    rows, columns = (
        slice(span.start - frame.start, span.stop - frame.start)
        for span, frame in zip(inner, outer, strict=True)
    )
    return rows, columns


def cropped_block(picture: Picture, region: Region, window: int, overlap: int) -> Block:
    """A block that holds only its own part of a picture, read into memory."""
    wide = grown(region, overlap, picture.shape)
    return Block(picture[wide].loaded(), _within(region, wide), window)


def _grey(pixels: Floats) -> Floats:
    grey: Floats = pixels[0] if len(pixels) == 1 else _luma(pixels[0], pixels[1], pixels[2])
    return grey


@kernel
def _luma(red: Floats, green: Floats, blue: Floats) -> Floats:
    grey = np.empty(red.shape)
    for y in range(red.shape[0]):
        for x in range(red.shape[1]):
            grey[y, x] = 0.299 * red[y, x] + 0.587 * green[y, x] + 0.114 * blue[y, x]
    return grey


@kernel
def _levels(grey: Floats) -> NDArray[np.int16]:
    levels = np.empty(grey.shape, np.int16)
    for y in range(grey.shape[0]):
        for x in range(grey.shape[1]):
            value = grey[y, x]
            # 8-bit colours land on multiples of 0.001, so this much slack rounds their halves up.
            levels[y, x] = value * 255.0 + 0.5001 if value == value else -1.0
    return levels
