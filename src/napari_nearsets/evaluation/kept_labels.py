"""A copy of labels that are being edited, to tell what an edit changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..images.arrays import AnyArray, as_array, is_lazy, load, shape_text
from ..images.blocks import READ_SIDE, Plane, Region
from ..images.sources import as_labels
from ..runtime.progress import Progress, silent
from .counting import boxes_of, read_longs


@dataclass(frozen=True, eq=False)
class Edit:
    """New labels for a box of one plane."""

    plane: Plane
    box: Region
    values: AnyArray
    reach: Region
    """The pixels whose counts it can change: those below and to the right own edges with it."""


class KeptLabels:
    """The copy of lazy labels is compressed, so that they are never in memory whole."""

    def __init__(self, labels: AnyArray, progress: Progress = silent) -> None:
        self._shape = tuple(labels.shape)
        self._store: Any
        if not is_lazy(labels):
            self._store = np.array(labels, order="C")
            return
        import zarr

        chunks = (1,) * (labels.ndim - 2) + (READ_SIDE // 4,) * 2
        self._store = zarr.zeros(self._shape, chunks=chunks, dtype=np.int64)
        boxes = boxes_of(self._shape, lazy=True)
        for done, (plane, box) in enumerate(boxes):
            progress(done / len(boxes))
            self._store[(*plane, *box)] = read_longs(labels, (*plane, *box))

    @property
    def array(self) -> AnyArray:
        return as_array(self._store)

    def edits(
        self, labels: Any, region: Sequence[slice] | None, progress: Progress = silent
    ) -> Iterator[Edit]:
        """The differences from `labels` within `region`, or anywhere, each in its tightest box."""
        labels = as_array(labels) if hasattr(labels, "shape") else as_labels(labels)
        if tuple(labels.shape) != self._shape:
            raise ValueError(
                f"The image is {shape_text(self._shape)} but the labels "
                f"{shape_text(labels.shape)}. Give labels of the image's shape."
            )
        spans = self._spans(region)
        boxes = boxes_of(tuple(map(len, spans)), lazy=is_lazy(labels))
        for done, (plane, box) in enumerate(boxes):
            progress(done / len(boxes))
            plane = tuple(span[at] for span, at in zip(spans, plane, strict=False))
            rows, columns = spans[-2][box[0]], spans[-1][box[1]]
            index = (*plane, slice(rows.start, rows.stop), slice(columns.start, columns.stop))
            (new,) = load([labels[index]])
            differs = new != self._store[index]
            down, across = np.flatnonzero(differs.any(axis=1)), np.flatnonzero(differs.any(axis=0))
            if len(down):
                tight = slice(down[0], down[-1] + 1), slice(across[0], across[-1] + 1)
                values = read_longs(as_labels(new[tight]), (...,))
                yield self._edit(plane, rows[tight[0]], columns[tight[1]], values)

    def apply(self, edit: Edit) -> None:
        if edit.values.max() > np.iinfo(self._store.dtype).max:  # replaced by data of a wider type
            self._store = self._store.astype(np.int64)
        self._store[(*edit.plane, *edit.box)] = edit.values

    def _edit(self, plane: Plane, rows: range, columns: range, values: AnyArray) -> Edit:
        height, width = self._shape[-2:]
        box = slice(rows.start, rows.stop), slice(columns.start, columns.stop)
        down, across = min(rows.stop + 1, height), min(columns.stop + 1, width)
        return Edit(plane, box, values, (slice(rows.start, down), slice(columns.start, across)))

    def _spans(self, region: Sequence[slice] | None) -> list[range]:
        region = [slice(None)] * len(self._shape) if region is None else region
        if len(region) != len(self._shape) or not all(
            isinstance(span, slice) and span.step in (None, 1) for span in region
        ):
            raise ValueError(f"A region is {len(self._shape)} slices without steps, not {region}.")
        return [range(length)[span] for span, length in zip(region, self._shape, strict=True)]
