"""The piece of an image that a probe family is given."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, Mask
from ..core.boxes import Box, box_shape, grown, within
from ..core.gaps import fill_gaps
from ..core.grid import TileGrid, tile_means
from ..core.intensity import LUMA
from ..core.picture import Picture


@dataclass(frozen=True, eq=False)
class Block:
    """Whole tiles of a grey or colour plane. What families share is worked out once, on demand.

    `picture` reaches past `region` by the families' overlap, wherever the image does.
    """

    picture: Picture
    region: Box
    window: int
    mask: Mask | None = None
    """The pixels of the region that count, if each tile stands for an object within it."""

    @cached_property
    def grid(self) -> TileGrid:
        return TileGrid(box_shape(self.region), self.window)

    @cached_property
    def pixels(self) -> Floats:
        """The pixels as (1 or 3, height, width) in [0, 1], with NaN where they are missing."""
        return self._cropped.scaled()

    @cached_property
    def means(self) -> Floats:
        """The mean of `pixels` over each tile."""
        if "pixels" in vars(self):
            return tile_means(self.pixels, self.window)
        return self._cropped.tile_means(self.window)

    @property
    def rgb(self) -> tuple[Floats, Floats, Floats]:
        return self.pixels[0], self.pixels[len(self.pixels) // 2], self.pixels[-1]

    @cached_property
    def grey(self) -> Floats:
        return _grey(self.pixels)

    @cached_property
    def levels(self) -> NDArray[np.int16]:
        """Grey as 0 to 255, and -1 where missing."""
        # 8-bit colours land on multiples of 0.001, so this much slack rounds their halves up.
        levels = self.grey * 255
        levels += 0.5001
        return (np.nan_to_num(levels, nan=-1) if self.has_gaps else levels).astype(np.int16)

    @cached_property
    def _missing(self) -> Any:
        return self._cropped.loaded().missing()

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.any(self._missing))

    @property
    def areas(self) -> Integers:
        """How many pixels of each tile are not missing."""
        return self.grid.count_pixels(~self._missing) if self.has_gaps else self.grid.areas()

    def filled_grey(self, margin: int, reach: int) -> Floats:
        """Give grey with `margin` more pixels on each side, mirrored at the image's border.

        Missing pixels take the value of the nearest one within `reach` of the block.
        """
        wide = self._grown(margin)
        if self.mask is not None:  # An object's edges lie between it and what is round it.
            grey = _grey(self.picture[wide].scaled())
        else:
            grey = self._grey_over(wide) if margin else self.grey
        if np.isnan(grey).any():
            wider = self._grown(reach)
            grey = _grey(self.picture[wider].scaled())
            grey = fill_gaps(grey, np.isnan(grey))[within(wide, wider)]
        short = [
            (margin - (core.start - span.start), margin - (span.stop - core.stop))
            for core, span in zip(self.region, wide, strict=True)
        ]
        return np.pad(grey, short, "symmetric") if np.any(short) else np.ascontiguousarray(grey)

    @cached_property
    def _cropped(self) -> Picture:
        cropped = self.picture[self.region]
        return cropped if self.mask is None else cropped.within(self.mask)

    def _grey_over(self, wide: Box) -> Floats:
        """Give the grey of a wider box. The block's own is at hand, so only the rest is scaled."""
        (rows, columns), (all_rows, all_columns) = self.region, wide
        grey = np.empty(box_shape(wide))
        grey[within(self.region, wide)] = self.grey
        for strip in (
            (slice(all_rows.start, rows.start), all_columns),
            (slice(rows.stop, all_rows.stop), all_columns),
            (rows, slice(all_columns.start, columns.start)),
            (rows, slice(columns.stop, all_columns.stop)),
        ):
            if all(box_shape(strip)):
                grey[within(strip, wide)] = _grey(self.picture[strip].scaled())
        return grey

    def _grown(self, margin: int) -> Box:
        return grown(self.region, margin, self.picture.shape)


def reach_for(distance: int, margin: int = 0) -> int:
    """Give the overlap that fills a gap, if a pixel within `distance` a side is present."""
    return margin + math.ceil(distance * math.sqrt(2))


def _grey(pixels: Floats) -> Floats:
    grey: Floats = pixels[0] if len(pixels) == 1 else np.array(LUMA) @ pixels.swapaxes(0, 1)
    return grey
