"""The layers that point objects out: the chosen one, and those that a filter would remove."""

import numpy as np
import pandas as pd

from ..._viewer.coordinates import Placed
from ..._viewer.objects import ObjectsView
from ...core.arrays import is_lazy
from ...core.boxes import assemble, bounding_box, grown, read_box
from ...objects.measurements import series_columns

OUTLINE_WIDTH = 2
ByTime = dict[tuple[int, ...], list[int]]


def labels_by_time(rows: pd.DataFrame, view: ObjectsView) -> ByTime:
    grouped: ByTime = {}
    columns = (rows[name].tolist() for name in ["label", *series_columns(view.geometry)])
    for label, *time in zip(*columns, strict=True):
        grouped.setdefault(tuple(time), []).append(label)
    return grouped


def marked(view: ObjectsView, by_time: ByTime) -> Placed:
    """1 on those objects, in the whole layer."""
    labels, series = view.array, view.geometry.series_ndim

    def mark(box: tuple[slice, ...]) -> np.ndarray:
        wanted = by_time.get(tuple(span.start for span in box[:series]), [])
        return np.isin(read_box(labels, box), np.array(wanted, labels.dtype)).view(np.uint8)

    return view.coords.place(assemble(mark, labels.shape, np.uint8, lazy=is_lazy(labels)))


def outlined(
    view: ObjectsView, label: int, time: tuple[int, ...], centre: tuple[int, ...], length: float
) -> Placed | None:
    """1 on one object, in a box with room for a line round it. `length` is its long axis."""
    reach = [int(2 * length) + OUTLINE_WIDTH + 1] * 2
    rows, columns = grown(tuple(slice(at, at + 1) for at in centre[-2:]), reach, view.array.shape)
    own = np.asarray(view.array[(*time, ..., rows, columns)]) == label
    if not own.any():
        return None
    down, across = grown(bounding_box(own)[-2:], OUTLINE_WIDTH, own.shape)
    own = own[..., down, across]
    mask = np.zeros(view.array.shape[: len(time)] + own.shape, np.uint8)
    mask[time] = own
    return view.coords.place(mask, corner=(rows.start + down.start, columns.start + across.start))
