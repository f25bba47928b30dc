"""Where each object is, and what it overlaps. These sums follow an edit at the cost of its box."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import AnyArray, Integers, is_lazy
from ..core.boxes import Box, read_box
from ..core.progress import Progress, silent
from ..core.threads import run_each
from .contingency import LEFT_OUT, ContingencyTable, Longs, runs
from .counting import boxes_of, read_longs


@dataclass(frozen=True, eq=False)
class Targets:
    """Objects to match with: those of a reference, or those that the image seems to hold."""

    labels: AnyArray
    left_out: AnyArray | None = None
    """Pixels that take part in no score."""


@dataclass(frozen=True, eq=False)
class Census:
    places: ContingencyTable
    """For each object, its pixels and the sum of their coordinates."""
    overlaps: tuple[ContingencyTable, ...]
    """For each of some `Targets`, pixels by object and target."""

    @classmethod
    def of(
        cls, objects: AnyArray, targets: Sequence[Targets] = (), progress: Progress = silent
    ) -> "Census":
        boxes = boxes_of(
            objects.shape, lazy=any(map(is_lazy, (objects, *(at.labels for at in targets))))
        )
        return cls.total(run_each(lambda box: cls.of_box(objects, targets, box), boxes, progress))

    @classmethod
    def of_box(cls, objects: AnyArray, targets: Sequence[Targets], box: Box) -> "Census":
        """The box lies within one plane."""
        ours = read_longs(objects, box).reshape(-1, box[-1].stop - box[-1].start)
        overlaps = []
        for own in targets:
            theirs = read_longs(own.labels, box)
            if own.left_out is not None:
                theirs[read_box(own.left_out, box)] = LEFT_OUT
            overlaps.append(ContingencyTable.of_pixels(ours, theirs.reshape(ours.shape)))
        starts, lengths = runs(ours, ours)
        y, x = np.divmod(starts, ours.shape[1])
        sums = [
            lengths,
            *(lengths * span.start for span in box[:-2]),
            lengths * (y + box[-2].start),
        ]
        sums.append(lengths * (x + box[-1].start) + lengths * (lengths - 1) // 2)
        labels = ours.take(starts)
        # A key below 0 is left out, which spares the background.
        return cls(
            ContingencyTable.of(labels, -(labels == 0).astype(np.int64), np.column_stack(sums)),
            tuple(overlaps),
        )

    @classmethod
    def total(cls, parts: Sequence["Census"]) -> "Census":
        overlaps = zip(*(part.overlaps for part in parts), strict=True)
        return cls(
            ContingencyTable.total([part.places for part in parts]),
            tuple(map(ContingencyTable.total, overlaps)),
        )

    def __neg__(self) -> "Census":
        return Census(-self.places, tuple(-table for table in self.overlaps))

    def __add__(self, change: "Census") -> "Census":
        overlaps = zip(self.overlaps, change.overlaps, strict=True)
        return Census(self.places + change.places, tuple(a + b for a, b in overlaps))

    def centres(self, objects: Longs) -> Integers:
        """(objects, axes): the pixel at each one's centroid."""
        sums = self.places.sums[self.places.labels.searchsorted(objects)]
        return np.asarray(np.rint(sums[:, 1:] / sums[:, :1]), np.int64)

    def areas(self, objects: Longs) -> Longs:
        return self.places.counts[self.places.labels.searchsorted(objects)]
