"""The two sides of a comparison: cut to their regions, and brought to one working size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..description import Description
from ..images.arrays import AnyArray, bounding_box, load
from ..images.blocks import Region
from ..images.picture import Picture
from ..images.sources import as_labels, segment_of

WORKING_PIXELS = 40_000
WORKING_TILES = 600
STACK_TILES = 6000
"""In all planes together, so that two stacks stay within what the measures over classes take."""


@dataclass(frozen=True, eq=False)
class Crop:
    """A region's bounding box in each plane, with all else missing."""

    original: Picture
    picture: Picture
    box: Region
    planes: int
    """How many planes the region is in."""
    area: float
    """Its mean area on those."""

    @classmethod
    def of(cls, picture: Picture, region: AnyArray | None) -> "Crop":
        *planes, height, width = picture.shape
        if region is None:
            everything = slice(0, height), slice(0, width)
            return cls(picture, picture, everything, math.prod(planes), height * width)
        mask = segment_of(as_labels(region, picture.shape, "region"))
        (areas,) = load([mask.sum(axis=(-2, -1))])
        if not (used := np.count_nonzero(areas)):
            raise ValueError("A region is empty. Paint it, or choose another label.")
        *_, rows, columns = bounding_box(mask)
        inside = picture.within(mask)[..., rows, columns]
        return cls(picture, inside, (rows, columns), int(used), float(areas.sum() / used))


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two, as it is compared."""

    original: Picture
    picture: Picture
    description: Description
    box: Region
    """The part of the original's planes that `picture` shows."""

    @property
    def covers(self) -> tuple[float, float]:
        """How many of the original's pixels one of the picture's spans, down and across."""
        lengths = [span.stop - span.start for span in self.box]
        down, across = np.divide(lengths, self.picture.shape[-2:]).tolist()
        return down, across

    def tile_at(self, *pixel: int) -> int | None:
        """The tile at a pixel of the original, or None if that is no part of the comparison."""
        *plane, y, x = pixel
        if not all(span.start <= at < span.stop for at, span in zip((y, x), self.box, strict=True)):
            return None
        inside = (np.array([y, x]) + 0.5 - [span.start for span in self.box]) / self.covers
        tile = self.description.tile_at(*plane, *inside)
        return tile if self.description.present[tile] else None


def working_factors(crops: Sequence[Crop]) -> list[float]:
    """By how much each is reduced: the images to one size, then the larger region to ours."""
    pixels = np.array([math.prod(crop.original.shape[-2:]) for crop in crops])
    shares = pixels.min() / pixels
    # A few scattered specks have a small area, but their box must stay within bounds too.
    areas = np.array([max(crop.area, math.prod(crop.picture.shape[-2:]) / 16) for crop in crops])
    return list(np.sqrt(shares * min(1, WORKING_PIXELS / (areas * shares).max())))


def default_window(crops: Sequence[Crop], factors: Sequence[float]) -> int:
    tile_area = max(
        crop.area * factor**2 / min(WORKING_TILES, max(1, STACK_TILES / crop.planes))
        for crop, factor in zip(crops, factors, strict=True)
    )
    return max(2, round(math.sqrt(tile_area)))


def working_shape(shape: tuple[int, ...], factor: float, window: int) -> tuple[int, int]:
    """Whole tiles where they fit: a sliver at the border would count as much as any tile."""
    height, width = (
        min(max(1, round(length * factor / window)), length // window) * window or length
        for length in shape[-2:]
    )
    return height, width
