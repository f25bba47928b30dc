"""The outcome of a fill, whose labels are worked out at the pixels that are asked for."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..core.arrays import AnyArray, Integers, Singles, is_lazy
from ..core.boxes import Box, assemble, box_shape, grown, read_box, whole, within
from ..core.errors import InputError
from ..core.filters import gaussian
from ..core.grid import TileGrid
from ..core.picture import Picture
from ..core.progress import Progress, silent
from .borders import CRUMB, Choices, without_crumbs

SCREEN_PIXELS = 1_200_000


class Contradiction(NamedTuple):
    """A stroke that looks like another label than its own, and where it does."""

    label: int
    position: tuple[int, ...]


class Prediction(Protocol):
    """What a method has found out about an image. It counts the labels from 0."""

    @property
    def picture(self) -> Picture: ...

    @property
    def grid(self) -> TileGrid: ...

    @property
    def block_shape(self) -> tuple[int, ...] | None:
        """The shape of the boxes that are cheapest to ask for, if it matters."""

    @property
    def probabilities(self) -> Singles:
        """A map over the grid's tiles for each rival label."""

    def choices(self, box: Box) -> Choices:
        """Give each pixel of a box its label, or -1 where it is missing."""

    def probability(self, choice: int, box: Box) -> Singles:
        """Give each pixel of a box the probability of one label, or NaN where it is missing."""


def thinned(box: Box) -> Box:
    """Give a box of a plane steps that leave it about as many pixels as a viewer's canvas shows.

    >>> thinned((slice(0, 3000), slice(0, 4000)))
    (slice(2, 3000, 4), slice(2, 4000, 4))
    """
    lengths = box_shape(box)
    step = min(*lengths, math.ceil(math.sqrt(math.prod(lengths) / SCREEN_PIXELS)))
    return tuple(
        slice(span.start + step // 2, span.stop - length % step, step)
        for span, length in zip(box, lengths, strict=True)
    )


@dataclass(frozen=True, eq=False)
class Fill:
    """Labels for a whole image. Painted pixels keep their label, and other missing ones get 0.

    `Propagator.fill` and `Classifier.fill` make one.

    Examples
    --------
    >>> from napari_nearsets import Propagator
    >>> fill = Propagator(np.uint8([[0, 0, 0, 200, 200]])).fill([[1, 0, 0, 0, 2]])
    >>> fill.to_array(), fill.draw(np.s_[:, 2:4])
    (array([[1, 1, 1, 2, 2]]), array([[1, 2]]))
    >>> fill.probability(2, np.s_[0:1, 2:4]).shape
    (1, 2)
    """

    prediction: Prediction
    labels: Integers
    """The label for each of the prediction's choices, ascending."""
    scribbles: AnyArray | None = None
    classifier: Any = None
    """The `Classifier` that made it, or None for a fill by regions."""
    contradictions: tuple[Contradiction, ...] = ()

    @property
    def window(self) -> int:
        """The tile size that counted most."""
        return (self.classifier or self.grid).window

    @property
    def grid(self) -> TileGrid:
        return self.prediction.grid

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the scribbles, or else the smallest that holds every label."""
        if self.scribbles is None:
            return np.min_scalar_type(int(self.labels.max()))
        return np.dtype(str(self.scribbles.dtype.name))

    def index_of(self, label: int) -> int:
        """Give a label's place in `labels`, or refuse one that is not painted."""
        if label not in self.labels:
            raise InputError(f"No stroke has the label {label}. Choose a painted one.")
        return int(self.labels.searchsorted(label))

    def probability(self, label: int, box: Box) -> Singles:
        """Estimate the probability of a label at the pixels of a box; NaN where they are missing.

        The box has a start and a stop along each axis, and no steps. A fill by regions gives each
        pixel the probability of its tile.
        """
        return self.prediction.probability(self.index_of(label), box)

    def draw(self, box: Box | None = None) -> Integers:
        """Compute the labels of `image[box]`. Steps within the plane give a quick overview."""
        shape = self.grid.image_shape
        spans = zip(box or whole(shape), shape, strict=True)
        box = tuple(slice(*span.indices(length)) for span, length in spans)
        if self.classifier or len(box) > 2 or any(span.step > 1 for span in box):
            return self._labels_in(box)
        outer = grown(box, CRUMB, shape)
        painted = None if self.scribbles is None else read_box(self.scribbles, outer)
        return without_crumbs(self._labels_in(outer), painted)[within(box, outer)]

    def _labels_in(self, box: Box) -> Integers:
        # A missing pixel's choice is -1, which takes the 0 at the palette's end.
        palette = np.pad(self.labels, (0, 1)).astype(self.dtype)
        labels: Integers = palette.take(self.prediction.choices(box))
        if self.scribbles is not None:
            painted = read_box(self.scribbles, box)
            np.copyto(labels, painted, where=painted != 0)
        return labels

    def to_array(self, progress: Progress = silent, *, lazy: bool = False) -> AnyArray:
        """Compute all labels: as a dask array if asked, or if the image or scribbles are lazy."""
        lazy |= self.prediction.picture.is_lazy
        lazy |= self.scribbles is not None and is_lazy(self.scribbles)
        shape, side = self.grid.image_shape, self.prediction.block_shape
        return assemble(self.draw, shape, self.dtype, lazy=lazy, side=side, progress=progress)

    @cached_property
    def uncertainty(self) -> Singles:
        """A value for each tile, from 0 where one label is certain to 1 where two are level."""
        first, second = np.zeros((2, *self.grid.shape), np.float32)
        for probability in self.prediction.probabilities:
            np.maximum(second, np.minimum(first, probability), out=second)
            np.maximum(first, probability, out=first)
        missing = self.prediction.picture.missing()
        if missing is not None:
            second[self.grid.count_pixels(~missing) == 0] = 0
        uncertainty: Singles = second / first
        return uncertainty

    def least_sure(self) -> tuple[float, ...]:
        """Find the middle of the widest uncertainty, as (..., y, x): the next stroke's place."""
        return self.grid.centre(int(gaussian(self.uncertainty, 3, (1, 1)).argmax()))
