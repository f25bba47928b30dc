"""The outcome of a fill: held by tile, and drawn at the pixels that are asked for."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..images.arrays import AnyArray, Integers, is_lazy, load
from ..images.blocks import Region, drawn
from ..images.grid import TileGrid
from ..runtime.progress import Progress, silent
from .borders import Ballot
from .maps import Maps, blurred

EVERYTHING = slice(None), slice(None)
SCREEN_PIXELS = 1_200_000


def thinned(region: Region) -> Region:
    """The region with steps that leave it about as many pixels as a viewer's canvas shows.

    >>> thinned((slice(0, 3000), slice(0, 4000)))
    (slice(2, 3000, 4), slice(2, 4000, 4))
    """
    lengths = [span.stop - span.start for span in region]
    step = min(*lengths, math.ceil(math.sqrt(math.prod(lengths) / SCREEN_PIXELS)))
    rows, columns = (
        slice(span.start + step // 2, span.stop - length % step, step)
        for span, length in zip(region, lengths, strict=True)
    )
    return rows, columns


@dataclass(frozen=True, eq=False)
class Fill:
    """Labels for a whole image. Painted pixels keep their label, and other missing ones get 0."""

    ballot: Ballot
    labels: Integers
    """The label of each of the ballot's candidates."""
    scribbles: AnyArray | None = None
    is_all_painted: bool = False
    """Whether the scribbles leave nothing to fill in."""

    @property
    def grid(self) -> TileGrid:
        return self.ballot.appearance.grid

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of the scribbles, or else the smallest that holds every label."""
        if self.scribbles is None:
            return np.min_scalar_type(int(self.labels.max()))
        return np.dtype(str(self.scribbles.dtype.name))

    def draw(self, region: Region = EVERYTHING, plane: tuple[int, ...] = ()) -> Integers:
        """The labels of `image[plane][region]`. With steps in the slices, a quick overview."""
        # The last entry serves MISSING, which is -1.
        palette = np.append(self.labels, 0).astype(self.dtype)
        labels: Integers = palette.take(self.ballot.choices(plane, region))
        if self.scribbles is not None:
            (painted,) = load([self.scribbles[(*plane, *region)]])
            np.copyto(labels, painted, where=painted != 0)
        return labels

    def to_array(self, progress: Progress = silent, *, lazy: bool = False) -> AnyArray:
        """The whole label image: a dask array if asked, or if the image or scribbles are lazy."""
        lazy |= self.scribbles is not None and is_lazy(self.scribbles)
        return drawn(
            lambda plane, region: self.draw(region, plane),
            self.grid.image_shape,
            self.dtype,
            lazy=lazy or self.ballot.appearance.picture.is_lazy,
            progress=progress,
        )

    @cached_property
    def doubt(self) -> Maps:
        """For each tile, from 0 where one label has every vote to 1 where two are level."""
        first = np.zeros(self.grid.shape, np.float32)
        second = first.copy()
        for votes in self.ballot.votes:
            np.maximum(second, np.minimum(first, votes), out=second)
            np.maximum(first, votes, out=first)
        doubt: Maps = second / first * self.ballot.appearance.plain.present
        return doubt

    def least_sure(self) -> tuple[float, ...]:
        """The middle of the widest doubt, as (..., y, x): the best place for the next stroke."""
        return self.grid.centre(int(blurred(self.doubt, 3).argmax()))
