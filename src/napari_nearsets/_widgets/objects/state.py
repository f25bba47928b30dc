"""What the Objects dock has measured, and the pictures that point out some of it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._viewer.coordinates import Placed
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.objects import ObjectsView
from ...core.arrays import Integers, is_lazy
from ...core.boxes import Box, assemble, box_at, enclosing, read_box
from ...core.cache import Cache
from ...core.progress import Progress
from ...objects.editing import labels_in_block
from ...objects.measurements import measure_objects, with_relations
from ...objects.model import Objects, series_columns
from ..controls.navigator import Highlight

_LARGEST_COPY = 2**29  # Measuring reads labels several times, so those in a store are read once.


class Related(NamedTuple):
    """What the objects are measured against."""

    within: LabelsView | None = None
    children: LabelsView | None = None
    ring: int | None = None
    only_within: bool = False


@dataclass(frozen=True, eq=False)
class Measured:
    view: ObjectsView
    objects: Objects
    table: pd.DataFrame

    @classmethod
    def of(
        cls,
        view: ObjectsView,
        elsewhere: tuple[LabelsView, ImageView] | None,
        sums: Cache,
        related: Related,
        progress: Progress,
    ) -> "Measured":
        """Labels that lie otherwise than the image's pixels get their intensities `elsewhere`."""
        image, array = view.image, view.array
        if is_lazy(array) and array.nbytes <= _LARGEST_COPY:
            array = assemble(partial(read_box, array), array.shape, array.dtype, lazy=False)
        objects = replace(view, array=array).objects()
        kept = image.sums if image else sums
        picture = view.picture()
        table = measure_objects(
            objects, picture, progress, kept, objects.is_worked_on, related.ring
        )
        if picture:
            within, children = (it.objects() if it else None for it in related[:2])
            table = with_relations(table, objects, picture, within, children)
            if within and related.only_within:
                table = table[table["parent"] > 0].reset_index(drop=True)
        if elsewhere and not objects.is_renumbered:
            labels, image = elsewhere
            if labels.array.shape == array.shape:  # Of a pyramid, it may be another level.
                labels = replace(labels, array=array)
            more = measure_objects(
                labels.objects(guess=False), image.picture(), progress, image.sums
            )
            keys = list(more.filter(["label", *series_columns(objects.geometry)]))
            more = more.filter(regex="^intensity_").join(more[keys]).drop_duplicates(keys)
            table = table.merge(more, "left", keys)
        return cls(view, objects, table)

    @property
    def series(self) -> list[str]:
        return series_columns(self.objects.geometry)

    def identities(self, rows: pd.DataFrame) -> Integers:
        """Return the time point and the label of each of some rows."""
        return np.asarray(rows[[*self.series, "label"]], np.uint64)

    def marked(self, rows: pd.DataFrame) -> Placed:
        """Put 1 on some objects, in the whole layer."""
        labels, chosen = self.objects.labels, self.identities(rows)

        def mark(box: Box) -> Integers:
            return np.isin(read_box(labels, box), labels_in_block(chosen, box)).view(np.uint8)

        return self.view.coords.place(assemble(mark, labels.shape, np.uint8, lazy=is_lazy(labels)))

    def highlight(self, row: Any) -> Highlight:
        geometry, time = self.objects.geometry, tuple(row[self.series])
        axes = zip(geometry.axes[len(time) :], geometry.spacing, strict=True)
        centre = [round(row[f"centroid_{axis}"] / step) for axis, step in axes]
        labels = self.objects.labels[time]
        box = enclosing(labels, [row["label"]], row["pixels"], centre)
        marks = read_box(labels, box) == row["label"]
        return Highlight(self.view.layer, self.view.coords, (*box_at(time), *box), marks)
