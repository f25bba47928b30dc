"""Tables of sums over a label image, which follow an edit at the cost of its box.

Every score is a function of such tables. So this is the one place that knows about edits.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import AnyArray, Integers, as_array, is_lazy, shape_text
from ..core.boxes import (
    BLOCK_SIDE,
    READ_SIDE,
    Box,
    blocks,
    bounding_box,
    corner_of,
    grown,
    map_blocks,
    read_box,
    shifted,
    within,
)
from ..core.errors import InputError
from ..core.filters import neighbour_pairs
from ..core.geometry import Geometry
from ..core.progress import Progress, each, silent
from ..io.sources import LabelsLike, as_labels
from .contingency import LEFT_OUT, ContingencyTable, Longs, runs


@dataclass(frozen=True, eq=False)
class Block:
    """A box of one plane of the labels, with `LEFT_OUT` where the image is missing."""

    tally: "Tally"
    box: Box
    frame: Box
    """The box with the pixels before it along each axis of space, if a counter needs those."""

    @cached_property
    def framed(self) -> Longs:
        labels = read_longs(self.tally.labels, self.frame)
        if self.tally.missing is not None:
            labels[read_box(self.tally.missing, self.frame)] = LEFT_OUT
        return labels

    @cached_property
    def labels(self) -> Longs:
        """The box alone, as rows and columns."""
        return np.ascontiguousarray(as_plane(self.framed[within(self.box, self.frame)]))

    def edges(self, axis: int) -> tuple[Longs, Longs]:
        """Find the neighbours along an axis, counted from the end, whose labels differ.

        Returns their labels as (2, edges), and their pixels as (2, axes, edges).
        """
        box = list(self.box)
        box[axis] = self.frame[axis]
        labels = self.framed[within(tuple(box), self.frame)]
        here, there = (labels[side] for side in neighbour_pairs((1,) + (0,) * (-1 - axis)))
        places = np.unravel_index(np.flatnonzero(here != there), here.shape)
        pixels = np.stack([places] * 2) + np.array(corner_of(tuple(box)))[:, None]
        pixels[1, axis] += 1
        return np.array([here[places], there[places]]), pixels


Counter = Callable[[Block], ContingencyTable]


class Tally:
    """A label image, and the table of each counter that has been asked for."""

    def __init__(self, labels: AnyArray, geometry: Geometry, missing: AnyArray | None) -> None:
        self.labels, self.missing = labels, missing
        self._reach = [int(step < math.inf) for step in geometry.steps]
        self._tables: dict[Counter, ContingencyTable] = {}
        self._store: Any = None

    def tables(self, *counters: Counter, progress: Progress = silent) -> list[ContingencyTable]:
        """Return the counters' tables, making all that are new in one pass over the labels."""
        if new := [counter for counter in dict.fromkeys(counters) if counter not in self._tables]:
            parts = map_blocks(
                lambda box, _: self._count(box, new),
                self.labels.shape,
                lazy=is_lazy(self.labels) or any(getattr(c, "is_lazy", False) for c in new),
                progress=progress,
            )
            totals = map(ContingencyTable.total, zip(*parts, strict=True))
            self._tables.update(zip(new, totals, strict=True))
        return [self._tables[counter] for counter in counters]

    def keep(self, progress: Progress) -> None:
        """Copy the labels, to tell later what has changed. A copy of lazy ones is compressed."""
        if is_lazy(self.labels):
            import zarr

            chunks = (1,) * (self.labels.ndim - 2) + (BLOCK_SIDE, BLOCK_SIDE)
            self._store = zarr.zeros(self.labels.shape, chunks=chunks, dtype=np.int64)
            for box, _ in each(list(blocks(self.labels.shape)), progress):
                self._store[box] = read_longs(self.labels, box)
        else:
            self._store = np.array(self.labels, order="C")
        self.labels = as_array(self._store)

    def follow(
        self,
        labels: LabelsLike,
        region: Sequence[slice] | None,
        edited: list[Box],
        progress: Progress,
    ) -> None:
        """Take on what differs within `region`, or anywhere, and add its boxes to `edited`."""
        labels = as_array(labels) if hasattr(labels, "shape") else as_labels(labels)
        shape, counters = self.labels.shape, list(self._tables)
        if labels.shape != shape:
            raise InputError(
                f"The image is {shape_text(shape)} but the labels {shape_text(labels.shape)}. "
                "Give labels of the image's shape."
            )
        region = [slice(None)] * len(shape) if region is None else region
        if len(region) != len(shape) or any(getattr(s, "step", 0) not in (None, 1) for s in region):
            raise InputError(f"A region is {len(shape)} slices without steps, not {region}.")
        spans = [range(length)[span] for span, length in zip(region, shape, strict=True)]
        parts = blocks(list(map(len, spans)), READ_SIDE if is_lazy(labels) else BLOCK_SIDE)
        changes = []
        try:
            for part, _ in each(list(parts), progress):
                box = shifted(part, [span.start for span in spans])
                new = read_box(labels, box)
                if (differs := new != self._store[box]).any():
                    tight = bounding_box(differs)
                    box, values = shifted(tight, corner_of(box)), read_longs(as_labels(new), tight)
                    reach = self._boxes_changed_by(box)
                    changes += [[-table for table in self._count(b, counters)] for b in reach]
                    if values.max() > np.iinfo(self._store.dtype).max:
                        self.labels = self._store = self._store.astype(np.int64)
                    self._store[box] = values
                    changes += [self._count(box, counters) for box in reach]
                    edited.append(box)
        finally:  # Even when this is cancelled, the tables must be those of the copy.
            for counter, tables in zip(counters, zip(*changes, strict=True), strict=False):
                self._tables[counter] += ContingencyTable.total(tables)

    def _count(self, box: Box, counters: Sequence[Counter]) -> list[ContingencyTable]:
        before = grown(box, self._reach, self.labels.shape)
        frame = tuple(slice(wide.start, span.stop) for wide, span in zip(before, box, strict=True))
        block = Block(self, box, frame)
        return [counter(block) for counter in counters]

    def _boxes_changed_by(self, box: Box) -> list[Box]:
        """A pixel owns its edge with the one before it, so an edit also reaches the next ones."""
        *planes, rows, columns = (
            slice(span.start, min(span.stop + reach, length))
            for span, reach, length in zip(box, self._reach, self.labels.shape, strict=True)
        )
        boxes = [(*box[:-2], rows, columns)]
        if planes and planes[-1] != box[-3]:
            boxes.append(shifted(box, (0,) * (len(box) - 3) + (1, 0, 0)))
        return boxes


@dataclass(frozen=True, eq=False)
class Overlaps:
    """Counts the pixels that each label shares with each of some other labels."""

    others: AnyArray
    scored: AnyArray | None = None
    """If given, pixels take part only where this is not 0."""

    @property
    def is_lazy(self) -> bool:
        return is_lazy(self.others)

    def __call__(self, block: Block) -> ContingencyTable:
        others = read_longs(self.others, block.box)
        if self.scored is not None:
            others[read_box(self.scored, block.box) == 0] = LEFT_OUT
        return ContingencyTable.of_pixels(block.labels, as_plane(others))


def count_places(block: Block) -> ContingencyTable:
    """Count the pixels of each label but 0, and add up their coordinates."""
    starts, lengths = runs(block.labels, block.labels)
    (y, x), (*plane, top, left) = np.divmod(starts, block.labels.shape[1]), corner_of(block.box)
    sums = [lengths * index for index in (1, *plane)] + [lengths * (y + top), lengths * (x + left)]
    sums[-1] += lengths * (lengths - 1) // 2
    labels = block.labels.take(starts)
    return ContingencyTable.of(labels, LEFT_OUT * (labels == 0), np.column_stack(sums))


def positions_in(places: ContingencyTable, labels: Longs) -> Integers:
    """Return the pixel at each label's centroid, as (labels, axes), from `count_places`."""
    sums = places.sums[places.labels.searchsorted(labels)]
    return np.asarray(np.rint(sums[:, 1:] / sums[:, :1]), np.int64)


def read_longs(labels: AnyArray, box: Box) -> Longs:
    """Copy a box of some labels in the type that tables hold."""
    block = np.array(read_box(labels, box), np.int64, order="C")
    if block.min() < 0:
        raise InputError("Labels must be from 0 to 2⁶³ − 1. Number the segments afresh.")
    return block


def as_plane(block: Longs) -> Longs:
    return block.reshape(block.shape[-2:])
