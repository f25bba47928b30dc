"""Counting a segmentation, or a box of it. Every score is a function of these counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..images.arrays import AnyArray, is_lazy, load
from ..images.blocks import READ_SIDE, Plane, Region, blocks
from ..runtime.progress import Progress, silent
from ..runtime.threads import run_each
from .references import References
from .tally import LEFT_OUT, Longs, Tally, runs
from .yardstick import Yardstick

EDGE_SHARES = 4
"""An edge has a price on each side and is charged in halves, so that all sums are whole."""

_BLOCK_SIDE = 512  # a block's working arrays then fit the processor's cache


@dataclass(frozen=True, eq=False)
class Counts:
    """Sums over pixels: those of two regions add up to those of both."""

    classes: Tally
    """Pixels by label and class."""
    moments: Tally
    """The sums of 1, y, x, y², xy and x², by label and plane."""
    borders: Tally
    """The prices of the edges between labels, by label, times `EDGE_SHARES`."""
    overlaps: tuple[Tally, ...]
    """For each reference, pixels by label and region."""

    @classmethod
    def total(cls, parts: Sequence["Counts"]) -> "Counts":
        return cls(
            Tally.total([part.classes for part in parts]),
            Tally.total([part.moments for part in parts]),
            Tally.total([part.borders for part in parts]),
            tuple(map(Tally.total, zip(*(part.overlaps for part in parts), strict=True))),
        )

    def __neg__(self) -> "Counts":
        return Counts(-self.classes, -self.moments, -self.borders, tuple(-t for t in self.overlaps))

    def __add__(self, change: "Counts") -> "Counts":
        return Counts(
            self.classes + change.classes,
            self.moments + change.moments,
            self.borders + change.borders,
            tuple(a + b for a, b in zip(self.overlaps, change.overlaps, strict=True)),
        )


def boxes_of(shape: tuple[int, ...], *, lazy: bool) -> list[tuple[Plane, Region]]:
    """Boxes that cover an image. Lazy data is read in larger ones, since each read has a price."""
    return list(blocks(shape, READ_SIDE if lazy else _BLOCK_SIDE))


def count_all(
    yardstick: Yardstick, references: References, labels: AnyArray, progress: Progress = silent
) -> Counts:
    lazy = yardstick.quotient.description.lazy or any(map(is_lazy, (labels, *references.labels)))
    boxes = boxes_of(yardstick.shape, lazy=lazy)
    return Counts.total(
        run_each(lambda box: count_box(yardstick, references, labels, *box), boxes, progress)
    )


def count_box(
    yardstick: Yardstick, references: References, labels: AnyArray, plane: Plane, box: Region
) -> Counts:
    """The counts of a box. A pixel owns the edges above it and to its left."""
    top, left = (max(0, span.start - 1) for span in box)
    wider = (*plane, slice(top, box[0].stop), slice(left, box[1].stop))
    framed = read_longs(labels, wider)
    missing = yardstick.quotient.description.missing
    if missing is not None:
        framed[load([missing[wider]])[0]] = LEFT_OUT
    above, before = box[0].start - top, box[1].start - left
    inner = np.ascontiguousarray(framed[above:, before:])

    prices, cell = yardstick.prices[plane], yardstick.cell
    edges = (
        _edges(framed[:, before:], prices, cell, top, box[1].start),
        _edges(framed[above:].T, prices.T, cell, left, box[0].start),
    )
    number = int(np.ravel_multi_index(plane, yardstick.shape[:-2])) if plane else 0
    return Counts(
        Tally.of_pixels(inner, yardstick.classes(plane, box)),
        _moments(inner, number, box[0].start, box[1].start),
        _borders(*map(np.concatenate, zip(*edges, strict=True))),
        tuple(
            Tally.of_pixels(inner, references.scored(read_longs(reference, (*plane, *box))))
            for reference in references.labels
        ),
    )


def read_longs(labels: AnyArray, index: tuple[Any, ...]) -> Longs:
    """A copy of some labels, in the one type that the kernels are compiled for."""
    block = np.array(load([labels[index]])[0], np.int64, order="C")
    if block.min() < 0:
        raise ValueError("Labels must be from 0 to 2⁶³ − 1. Number the segments afresh.")
    return block


def _edges(
    labels: Longs, prices: NDArray[np.int16], cell: int, top: int, left: int
) -> tuple[Longs, Longs, Longs]:
    """For each edge between a row and the next: its two labels, and the sum of its two prices."""
    rows, columns = np.divmod(np.flatnonzero(labels[1:] != labels[:-1]), labels.shape[1])
    upper, lower = (
        prices[(rows + top + down) // cell, (columns + left) // cell] for down in (0, 1)
    )
    return labels[rows, columns], labels[rows + 1, columns], np.add(upper, lower, dtype=np.int64)


def _borders(one: Longs, other: Longs, prices: Longs) -> Tally:
    """Two segments share the price of an edge, but one on the background pays all of it."""
    prices = prices * ((one != LEFT_OUT) & (other != LEFT_OUT))
    shares = np.concatenate([(a != 0) * (1 + (b == 0)) for a, b in ((one, other), (other, one))])
    labels = np.concatenate([one, other])
    return Tally.of(labels, np.zeros_like(labels), (shares * np.tile(prices, 2))[:, None])


def _moments(labels: Longs, plane: int, top: int, left: int) -> Tally:
    starts, n = runs(labels, labels)
    y, first = np.divmod(starts, labels.shape[1])
    y, first = y + top, first + left
    x = n * first + n * (n - 1) // 2
    xx = n * first**2 + first * n * (n - 1) + (n - 1) * n * (2 * n - 1) // 6
    sums = np.column_stack([n, n * y, x, n * y * y, y * x, xx])
    return Tally.of(labels.take(starts), np.full(len(n), plane), sums)
