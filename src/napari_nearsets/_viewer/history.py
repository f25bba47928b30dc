"""Writing to a Labels layer as one undo step, and reading napari's private history of edits."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QTimer

from ..core.boxes import Box
from ..core.errors import InputError
from ..objects.editing import Edit
from .workers import pause

_SLICE_SECONDS = 0.05
_redrawing: set[Labels] = set()


def was_painted(layer: Labels) -> bool:
    return bool(layer._undo_history)


def last_step(layer: Labels) -> object:
    """Return what stands for the layer's last undo step, if it has any."""
    return layer._undo_history[-1] if layer._undo_history else None


def join_last_step_to(layer: Labels, earlier: object) -> None:
    """Have one undo take back the last step together with the one before, if that is `earlier`."""
    history = layer._undo_history
    if len(history) > 1 and history[-2] is earlier:
        history[-2].extend(history.pop())


async def make_resident(data: Any, edits: Sequence[Edit]) -> None:
    """Have the system hand out the memory that edits will write to, with pauses for the viewer.

    A blank layer has none yet, and getting it all at once can take a second. This changes no
    pixel, so it may be cancelled at any point.
    """
    due = time.monotonic() + _SLICE_SECONDS
    for edit in edits if isinstance(data, np.ndarray) else ():
        data[edit.box] |= data.dtype.type(0)
        if time.monotonic() > due:
            await pause()
            due = time.monotonic() + _SLICE_SECONDS


def write_edits(layer: Labels, data: Any, edits: Sequence[Edit]) -> int:
    """Apply edits of the layer's `data` as one undo step, and count the pixels that they change.

    What the user has painted since they were worked out stays. The public `data_setitem` would
    cast to the type of the slice on screen, which corrupts hidden and big-endian labels, and it
    keeps 30 bytes a pixel for undo.
    """
    if layer.data is not data:
        raise InputError(f"“{layer.name}” got new data meanwhile, so nothing was written.")
    count = 0
    with layer.block_history():
        for edit in edits:
            old, new, now = edit.before, edit.after, np.asarray(data[edit.box])
            if not np.array_equal(now, old):
                old, new = now.copy(), np.where(now == old, new, now)
            if changed := int(np.count_nonzero(new != old)):
                old, new = (values.astype(now.dtype, copy=False) for values in (old, new))
                data[edit.box] = new
                layer._save_history((edit.box, old, new))
                count += changed
    # Writing and redrawing a large layer each take a while, so the viewer answers between them.
    QTimer.singleShot(0, partial(_redraw, layer))
    return count


def _redraw(layer: Labels) -> None:
    _redrawing.add(layer)  # The `paint` event has told already where the layer changed.
    try:
        layer.refresh(extent=False)
    finally:
        _redrawing.discard(layer)


def is_redraw(event: Any) -> bool:
    """Tell whether an event is only the redraw after an edit. Any other may be an undo."""
    return bool(event.type == "set_data" and event.source in _redrawing)


def edited_box(event: Any) -> Box | None:
    """The box of the layer's array that a `paint` event changes; None for other events."""
    if event.type != "paint":
        return None
    ends = [
        [
            (span.start, span.stop) if isinstance(span, slice) else (np.min(span), np.max(span) + 1)
            for span in i
        ]
        for i, *_ in event.value
    ]
    spans = zip(np.min(ends, axis=0)[:, 0], np.max(ends, axis=0)[:, 1], strict=True)
    return tuple(slice(int(start), int(stop)) for start, stop in spans)
