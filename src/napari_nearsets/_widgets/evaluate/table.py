"""The table of segments, with the worst first."""

from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QHeaderView

from ..._viewer.workers import background
from ...core.boxes import bounding_box, read_box
from ...io.writing import write_table
from ...objects.model import CONFIDENCE
from ..controls.forms import Form, row
from ..controls.navigator import Highlight, Navigator
from ..controls.table import DOWN, UP, Column
from .state import EvaluateState

_COLUMNS = {
    "label": Column(
        "Label", "{:d}", "The segment's number. 0, the unpainted part, is a segment too."
    ),
    "area": Column("Area", "{:.6g}", "In the layer's units; a volume if all planes are scored."),
    "cost": Column(
        "Cost",
        "{:.3f}",
        "What its outline and shape add to the description length. It is high where the outline "
        "runs along no edge of the image: a spill, a hole, a part left out.",
    ),
    "confidence": Column("Sure ≈", "{:.0%}", "The estimated probability that the object is right."),
    "nsi": Column("NSI", "{:.2f}", "How mixed the segment is. A high one may spill over."),
    "classes": Column("Classes", "{:d}", "How many kinds of tile it holds."),
    "foreign": Column(
        "Foreign", "{:.0%}", "The share of it that looks more like the rest of the image."
    ),
    "iou": Column("IoU", "{:.2f}", "Its best overlap with a region of the reference, from 0 to 1."),
}
_OF_OBJECTS = {name: column for name, column in _COLUMNS.items() if name != "cost"}
_BY = ("iou", "confidence")


class SegmentList(Form):
    """It is filled in only while in view: among many objects, that would slow every edit."""

    def __init__(self, state: EvaluateState) -> None:
        super().__init__()
        self._state, panel = state, state.panel
        self._filling, self._by = panel.new_runner(), ""
        help = "Click a row to go to that segment, or a heading to sort."
        self.table = Navigator(panel, "segment", help, self._locate)
        self.table.header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.next_button = panel.button(
            "Next worst",
            "Go to the next region down the table.",
            lambda: self.table.next() or self.table.next(),
        )
        self.save_button = panel.save_button(
            "Save CSV…", "Save the table, in the order shown.", "segments.csv", self.save
        )
        self.add(row(self.next_button, self.save_button))
        self.add(self.table)
        state.changed.connect(self.showEvent)

    def showEvent(self, event: object) -> None:
        (self.table.outline.withdraw if self._state.scored else self.table.clear)()
        self._filling.start(self._fill())

    def save(self, path: Path) -> None:
        write_table(path, self.table.rows.table.rename(columns={"confidence": CONFIDENCE}))

    async def _fill(self) -> None:
        scored, table = self._state.scored, self.table
        for button in (self.next_button, self.save_button):
            button.setEnabled(scored is not None)
        if scored is None or not self.isVisible():
            return
        segments = await background(lambda _: scored.evaluation.segments)
        is_regions = scored.evaluation.kind == "regions"
        self.next_button.setVisible(is_regions)
        # Cost is a guide to regions, and misleads on objects.
        table.show_table(segments, _COLUMNS if is_regions else _OF_OBJECTS)
        by = next((name for name in _BY if name in segments), "cost" if is_regions else "label")
        if by != self._by or table.rows.by not in table.rows.columns:  # The worst come first.
            table.sort_by(by, DOWN if by == "cost" else UP)
        self._by = by

    async def _locate(self, row: Any) -> Highlight | None:
        if (scored := self._state.scored) is None:
            return None
        view, label = scored.view, row["label"]
        view.layer.selected_label = label
        self._state.viewer.layers.selection.active = view.layer

        def locate(_: object) -> Highlight | None:
            segment = view.read() == label
            if not segment.any():
                return None
            box = bounding_box(segment)
            return Highlight(view.layer, view.image_coords, box, read_box(segment, box))

        return await background(locate)
