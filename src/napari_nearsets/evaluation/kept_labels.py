"""A copy of labels that are being edited, to tell what an edit changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import AnyArray, as_array, is_lazy, shape_text
from ..core.boxes import READ_SIDE, Box, bounding_box, read_box, shifted
from ..core.errors import InputError
from ..core.progress import Progress, silent
from ..io.sources import as_labels
from .counting import boxes_of, read_longs


@dataclass(frozen=True, eq=False)
class Edit:
    """New labels for a box of one plane."""

    box: Box
    values: AnyArray
    reach: list[Box]
    """The pixels whose counts it can change, by plane: the next ones own their edges with it."""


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
        for done, box in enumerate(boxes):
            progress(done / len(boxes))
            self._store[box] = read_longs(labels, box)

    @property
    def array(self) -> AnyArray:
        return as_array(self._store)

    def edits(
        self, labels: Any, region: Sequence[slice] | None, progress: Progress = silent
    ) -> Iterator[Edit]:
        """The differences from `labels` within `region`, or anywhere, each in its tightest box."""
        labels = as_array(labels) if hasattr(labels, "shape") else as_labels(labels)
        if tuple(labels.shape) != self._shape:
            raise InputError(
                f"The image is {shape_text(self._shape)} but the labels "
                f"{shape_text(labels.shape)}. Give labels of the image's shape."
            )
        spans = self._spans(region)
        boxes = boxes_of(tuple(map(len, spans)), lazy=is_lazy(labels))
        for done, part in enumerate(boxes):
            progress(done / len(boxes))
            box = shifted(part, [span.start for span in spans])
            new = read_box(labels, box)
            if (differs := new != self._store[box]).any():
                tight = bounding_box(differs)
                box = shifted(tight, [span.start for span in box])
                yield Edit(box, read_longs(as_labels(new), tight), self._reach(box))

    def apply(self, edit: Edit) -> None:
        if edit.values.max() > np.iinfo(self._store.dtype).max:  # replaced by data of a wider type
            self._store = self._store.astype(np.int64)
        self._store[edit.box] = edit.values

    def _reach(self, box: Box) -> list[Box]:
        *planes, rows, columns = (
            slice(span.start, min(span.stop + 1, length))
            for span, length in zip(box, self._shape, strict=True)
        )
        reach = [(*box[:-2], rows, columns)]
        if planes and planes[-1] != box[-3]:
            reach.append(shifted(box, (0,) * (len(box) - 3) + (1, 0, 0)))
        return reach

    def _spans(self, region: Sequence[slice] | None) -> list[range]:
        region = [slice(None)] * len(self._shape) if region is None else region
        if len(region) != len(self._shape) or not all(
            isinstance(span, slice) and span.step in (None, 1) for span in region
        ):
            raise InputError(f"A region is {len(self._shape)} slices without steps, not {region}.")
        return [range(length)[span] for span, length in zip(region, self._shape, strict=True)]
