"""The two sides of a comparison: cut to their regions, and brought to one working size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import AnyArray, load
from ..core.boxes import Box, bounding_box, box_shape, whole
from ..core.errors import InputError
from ..core.grid import TileGrid, choose_window
from ..core.picture import Picture
from ..core.progress import Progress, part
from ..core.resampling import resized
from ..io.sources import as_labels, segment_of
from ..probes.description import Description, describe
from ..probes.selection import ProbeChoice

WORKING_PIXELS = 40_000
WORKING_TILES = 600
STACK_TILES = 6000
"""In all planes together, so that two stacks stay within what the measures over classes take."""
CLASS_TILES = 130
"""For the measures over classes. With many more, the classes are too many to go through."""


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two, as it is compared."""

    original: Picture
    picture: Picture
    description: Description
    box: Box
    """The part of the original's planes that `picture` shows."""

    @property
    def covers(self) -> tuple[float, float]:
        """How many of the original's pixels one of the picture's spans, down and across."""
        down, across = np.divide(box_shape(self.box), self.picture.shape[-2:]).tolist()
        return down, across

    def tile_at(self, *pixel: int) -> int | None:
        """The tile at a pixel of the original, or None if that is no part of the comparison."""
        *plane, y, x = pixel
        if not all(span.start <= at < span.stop for at, span in zip((y, x), self.box, strict=True)):
            return None
        inside = (np.array([y, x]) + 0.5 - [span.start for span in self.box]) / self.covers
        tile = self.description.tile_at(*plane, *inside)
        return tile if self.description.present[tile] else None


def describe_sides(
    pictures: Sequence[Picture],
    regions: Sequence[AnyArray | None],
    probes: ProbeChoice,
    window: int | None,
    resize: bool,
    progress: Progress,
) -> list[Side]:
    crops, boxes, areas, planes = zip(*map(_cropped, pictures, regions), strict=True)
    factors = np.ones(len(pictures))
    if resize:
        # The images are brought to one size first, and then the larger region to the working size.
        pixels = np.array([math.prod(picture.shape[-2:]) for picture in pictures])
        shares = pixels.min() / pixels
        # A few scattered specks have a small area, but their box must stay within bounds too.
        needed = np.maximum(areas, [math.prod(box_shape(box)) / 16 for box in boxes])
        factors = np.sqrt(shares * min(1, WORKING_PIXELS / (needed * shares).max()))
    if window is None:
        tiles = np.clip(STACK_TILES / np.array(planes), 1, WORKING_TILES)
        window = choose_window(crops[0].shape, max(2, *np.sqrt(areas / tiles) * factors))
    TileGrid(pictures[0].shape, window)  # refuses a bad window before it is divided by
    sides = []
    for k, crop in enumerate(crops):
        step, halfway = part(progress, k / 2, (k + 1) / 2), 0.7 * resize
        if resize:
            crop = resized(
                crop, _whole_tiles(crop.shape, factors[k], window), part(step, 0, halfway)
            )
        description = describe(crop, window=window, probes=probes, progress=part(step, halfway, 1))
        sides.append(Side(pictures[k], crop, description, boxes[k]))
    return sides


def in_larger_tiles(sides: Sequence[Side], probes: ProbeChoice) -> list[Description]:
    """Both sides in about `CLASS_TILES` tiles, or in their own if those are no more."""
    fine = [side.description for side in sides]
    growth = math.sqrt(max(int(at.present.sum()) for at in fine) / CLASS_TILES)
    shortest = min(length for side in sides for length in side.picture.shape[-2:])
    window = min(round(fine[0].window * growth), shortest)
    if window <= fine[0].window:
        return fine
    pictures = (resized(at.picture, _whole_tiles(at.picture.shape, 1, window)) for at in sides)
    return [describe(picture, window=window, probes=probes) for picture in pictures]


def _cropped(picture: Picture, region: AnyArray | None) -> tuple[Picture, Box, float, int]:
    """A region with all else missing, its box in a plane, its mean area, and its planes."""
    shape = picture.shape
    if region is None:
        return picture, whole(shape[-2:]), math.prod(shape[-2:]), math.prod(shape[:-2])
    mask = segment_of(as_labels(region, shape, "region"))
    (areas,) = load([mask.sum(axis=(-2, -1))])
    if not (planes := int(np.count_nonzero(areas))):
        raise InputError("A region is empty. Paint it, or choose another label.")
    box = bounding_box(mask)[-2:]
    return picture.within(mask)[..., *box], box, float(areas.sum() / planes), planes


def _whole_tiles(shape: tuple[int, ...], factor: float, window: int) -> tuple[int, int]:
    """A reduced shape of whole tiles: a sliver at the border would count as much as any tile."""
    height, width = (
        min(max(1, round(length * factor / window)), length // window) * window or length
        for length in shape[-2:]
    )
    return height, width
