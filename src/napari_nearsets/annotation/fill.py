"""The outcome of a fill, whose labels are worked out at the pixels that are asked for."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from ..core.arrays import AnyArray, Integers, Singles, is_lazy
from ..core.boxes import Box, assemble, read_box, whole
from ..core.filters import gaussian
from ..core.grid import TileGrid
from ..core.picture import Picture
from ..core.progress import Progress, silent
from .borders import Choices

if TYPE_CHECKING:
    from .classifier import Classifier

SCREEN_PIXELS = 1_200_000


class Contradiction(NamedTuple):
    """A stroke that looks like another label than its own, and where it does."""

    label: int
    position: tuple[int, ...]


class Prediction(Protocol):
    """What a method has found out about an image."""

    @property
    def picture(self) -> Picture: ...

    @property
    def grid(self) -> TileGrid: ...

    @property
    def block_shape(self) -> tuple[int, ...] | None:
        """That of the boxes that are cheapest to ask for, if it matters."""

    @property
    def probabilities(self) -> Singles:
        """A map over the grid's tiles for each rival label."""

    def choices(self, box: Box) -> Choices:
        """Which label each pixel of a box has, from 0, or -1 where it is missing."""


def thinned(box: Box) -> Box:
    """A box of a plane with steps that leave it about as many pixels as a viewer's canvas shows.

    >>> thinned((slice(0, 3000), slice(0, 4000)))
    (slice(2, 3000, 4), slice(2, 4000, 4))
    """
    lengths = [span.stop - span.start for span in box]
    step = min(*lengths, math.ceil(math.sqrt(math.prod(lengths) / SCREEN_PIXELS)))
    return tuple(
        slice(span.start + step // 2, span.stop - length % step, step)
        for span, length in zip(box, lengths, strict=True)
    )


@dataclass(frozen=True, eq=False)
class Fill:
    """Labels for a whole image. Painted pixels keep their label, and other missing ones get 0."""

    prediction: Prediction
    labels: Integers
    """The label for each of the prediction's choices."""
    scribbles: AnyArray | None = None
    is_all_painted: bool = False
    """Whether the scribbles leave nothing to fill in."""
    classifier: "Classifier | None" = None
    """What made it, unless it is a fill by regions."""
    contradictions: tuple[Contradiction, ...] = ()

    @property
    def window(self) -> int:
        """The tile size that counted most."""
        return self.grid.window if self.classifier is None else self.classifier.window

    @property
    def grid(self) -> TileGrid:
        return self.prediction.grid

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of the scribbles, or else the smallest that holds every label."""
        if self.scribbles is None:
            return np.min_scalar_type(int(self.labels.max()))
        return np.dtype(str(self.scribbles.dtype.name))

    def draw(self, box: Box | None = None) -> Integers:
        """The labels of `image[box]`. With steps within the plane, that is a quick overview."""
        shape = self.grid.image_shape
        spans = zip(box or whole(shape), shape, strict=True)
        box = tuple(slice(*span.indices(length)) for span, length in spans)
        palette = np.append(self.labels.astype(self.dtype), self.dtype.type(0))  # 0 serves -1
        labels: Integers = palette.take(self.prediction.choices(box))
        if self.scribbles is not None:
            painted = read_box(self.scribbles, box)
            np.copyto(labels, painted, where=painted != 0)
        return labels

    def to_array(self, progress: Progress = silent, *, lazy: bool = False) -> AnyArray:
        """The whole label image: a dask array if asked, or if the image or scribbles are lazy."""
        lazy |= self.prediction.picture.is_lazy
        lazy |= self.scribbles is not None and is_lazy(self.scribbles)
        shape, side = self.grid.image_shape, self.prediction.block_shape
        return assemble(self.draw, shape, self.dtype, lazy=lazy, side=side, progress=progress)

    @cached_property
    def uncertainty(self) -> Singles:
        """For each tile, from 0 where one label is certain to 1 where two are level."""
        first = np.zeros(self.grid.shape, np.float32)
        second = first.copy()
        for own in self.prediction.probabilities:
            np.maximum(second, np.minimum(first, own), out=second)
            np.maximum(first, own, out=first)
        missing = self.prediction.picture.missing()
        if missing is not None:
            second[self.grid.count_pixels(~missing) == 0] = 0
        return second / first

    def least_sure(self) -> tuple[float, ...]:
        """The middle of the widest uncertainty, as (..., y, x): the place for the next stroke."""
        return self.grid.centre(int(gaussian(self.uncertainty, 3, (1, 1)).argmax()))
