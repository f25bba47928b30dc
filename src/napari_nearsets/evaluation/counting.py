"""Counting a segmentation, or a box of it. Every score is a function of these counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import AnyArray, is_lazy
from ..core.boxes import READ_SIDE, Box, blocks, read_box, within
from ..core.errors import InputError
from ..core.filters import neighbour_pairs, spatial_axes
from ..core.progress import Progress, silent
from ..core.threads import run_each
from .contingency import LEFT_OUT, ContingencyTable, Longs
from .image_model import ImageModel
from .references import References

EDGE_SHARES = 4
"""An edge has a price on each side and is charged in halves, so that all sums are whole."""

_BLOCK_SIDE = 512  # a block's working arrays then fit the processor's cache


@dataclass(frozen=True, eq=False)
class Counts:
    """Sums over pixels: those of two regions add up to those of both."""

    classes: ContingencyTable
    """Pixels by label and class."""
    borders: ContingencyTable
    """The prices of the edges between labels, by label, times `EDGE_SHARES`."""
    overlaps: tuple[ContingencyTable, ...]
    """For each reference, pixels by label and region."""

    @classmethod
    def total(cls, parts: Sequence["Counts"]) -> "Counts":
        return cls(
            ContingencyTable.total([part.classes for part in parts]),
            ContingencyTable.total([part.borders for part in parts]),
            tuple(
                map(ContingencyTable.total, zip(*(part.overlaps for part in parts), strict=True))
            ),
        )

    def __neg__(self) -> "Counts":
        return Counts(-self.classes, -self.borders, tuple(-t for t in self.overlaps))

    def __add__(self, change: "Counts") -> "Counts":
        return Counts(
            self.classes + change.classes,
            self.borders + change.borders,
            tuple(a + b for a, b in zip(self.overlaps, change.overlaps, strict=True)),
        )


def boxes_of(shape: tuple[int, ...], *, lazy: bool) -> list[Box]:
    """Boxes that cover an image. Lazy data is read in larger ones, since each read has a price."""
    return list(blocks(shape, READ_SIDE if lazy else _BLOCK_SIDE))


def count_all(
    model: ImageModel, references: References, labels: AnyArray, progress: Progress = silent
) -> Counts:
    lazy = model.quotient.description.lazy or any(map(is_lazy, (labels, *references.labels)))
    boxes = boxes_of(model.shape, lazy=lazy)
    return Counts.total(
        run_each(lambda box: count_box(model, references, labels, box), boxes, progress)
    )


def count_box(model: ImageModel, references: References, labels: AnyArray, box: Box) -> Counts:
    """The counts of a box within one plane. A pixel owns its edge with the one before it."""
    description = model.quotient.description
    steps = description.geometry.steps
    wider = tuple(
        slice(max(0, span.start - (step < math.inf)), span.stop)
        for span, step in zip(box, steps, strict=True)
    )
    framed = read_longs(labels, wider)
    if description.missing is not None:
        framed[read_box(description.missing, wider)] = LEFT_OUT
    edges = []
    for axis, step in spatial_axes(steps):
        along = list(box)
        along[axis] = wider[axis]
        edges.append(_edges(framed[within(tuple(along), wider)], tuple(along), axis, step, model))

    def flat(block: Longs) -> Longs:
        return np.ascontiguousarray(block.reshape(block.shape[-2:]))

    inner = flat(framed[within(box, wider)])
    return Counts(
        ContingencyTable.of_pixels(inner, flat(model.classes(box))),
        _borders(*map(np.concatenate, zip(*edges, strict=True))),
        tuple(
            ContingencyTable.of_pixels(inner, flat(references.scored(read_longs(reference, box))))
            for reference in references.labels
        ),
    )


def read_longs(labels: AnyArray, box: Box) -> Longs:
    """A copy of some labels, in the one type that the kernels are compiled for."""
    block = np.array(read_box(labels, box), np.int64, order="C")
    if block.min() < 0:
        raise InputError("Labels must be from 0 to 2⁶³ − 1. Number the segments afresh.")
    return block


def _edges(
    labels: Longs, box: Box, axis: int, step: float, model: ImageModel
) -> tuple[Longs, Longs, Longs]:
    """For each edge across an axis of a box: its two labels, and the sum of its two prices."""
    here, there = neighbour_pairs((1,) + (0,) * (-1 - axis))
    differs = labels[here] != labels[there]
    places = np.unravel_index(np.flatnonzero(differs), differs.shape)
    pixels = [at + span.start for at, span in zip(places, box, strict=True)]
    prices = np.zeros(len(pixels[0]))
    for _ in range(2):
        prices += model.prices[*pixels[:-2], pixels[-2] // model.cell, pixels[-1] // model.cell]
        pixels[axis] += 1
    # The longer a step, the smaller the face that it crosses is beside a pixel's volume.
    return labels[here][places], labels[there][places], np.rint(prices / step).astype(np.int64)


def _borders(one: Longs, other: Longs, prices: Longs) -> ContingencyTable:
    """Two segments share the price of an edge, but one on the background pays all of it."""
    prices = prices * ((one != LEFT_OUT) & (other != LEFT_OUT))
    shares = np.concatenate([(a != 0) * (1 + (b == 0)) for a, b in ((one, other), (other, one))])
    labels = np.concatenate([one, other])
    return ContingencyTable.of(
        labels, np.zeros_like(labels), (shares * np.tile(prices, 2))[:, None]
    )
