"""The table of segments, with the worst first."""

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QHeaderView

from ..controls.table import DOWN, UP, Column, LabelTable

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
    "confidence": Column("Sure ≈", "{:.0%}", "The estimated chance that the object is right."),
    "nsi": Column("NSI", "{:.2f}", "How mixed the segment is. A high one may spill over."),
    "classes": Column("Classes", "{:d}", "How many kinds of tile it holds."),
    "foreign": Column(
        "Foreign", "{:.0%}", "The share of it that looks more like the rest of the image."
    ),
    "iou": Column("IoU", "{:.2f}", "Its best overlap with a region of the reference, from 0 to 1."),
}
_OF_OBJECTS = {name: column for name, column in _COLUMNS.items() if name != "cost"}
_BY = ("iou", "confidence")


class SegmentTable(LabelTable):
    def __init__(self) -> None:
        super().__init__("Click a row to go to that segment, or a heading to sort.")
        self._visited: list[int] = []
        self._by = "cost"
        self.show_table(pd.DataFrame({name: [] for name in _COLUMNS if name not in _BY}), _COLUMNS)
        self.sort_by("cost", DOWN)
        self.header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.header.sortIndicatorChanged.connect(lambda *_: self._visited.clear())

    def set_table(self, table: pd.DataFrame, is_regions: bool) -> None:
        """The worst come first: by IoU or confidence where there is one, and else by cost."""
        by = next((name for name in _BY if name in table), "cost")
        # Cost is a guide to regions, and misleads on objects.
        self.show_table(table, _COLUMNS if is_regions else _OF_OBJECTS)
        if by != self._by or self.rows.by not in self.rows.columns:
            self.sort_by(by if by in self.rows.columns else "label", DOWN if by == "cost" else UP)
        self._by = by

    def next_worst(self) -> None:
        """Go to the first row not yet visited: it goes by label, as a mended segment moves."""
        waiting = np.flatnonzero(~np.isin(self.labels, self._visited))
        if len(self.labels):
            self._visited = self._visited if len(waiting) else []
            row = int(waiting[0]) if len(waiting) else 0
            self._visited.append(int(self.labels[row]))
            super().choose_row(row)

    def choose_row(self, row: int) -> None:
        self._visited = self.labels[: row + 1].tolist()
        super().choose_row(row)
