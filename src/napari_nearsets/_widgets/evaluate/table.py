"""The table of segments. Only the rows in view are ever formatted, so any number will do."""

from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from ..controls.forms import tip
from ..controls.readouts import BLANK

_COLUMNS = {
    "label": ("Label", "{:d}", "The segment's number. 0, the unpainted part, is a segment too."),
    "area": ("Area", "{:.6g}", "In the layer's units; a volume if all planes are scored."),
    "cost": (
        "Cost",
        "{:.3f}",
        "What its outline and shape add to the description length. It is high where the outline "
        "runs along no edge of the image: a spill, a hole, a part left out.",
    ),
    "nsi": ("NSI", "{:.2f}", "How mixed the segment is. A high one may spill over."),
    "classes": ("Classes", "{:d}", "How many kinds of tile it holds."),
    "foreign": ("Foreign", "{:.0%}", "The share of it that looks more like the rest of the image."),
    "iou": ("IoU", "{:.2f}", "Its best overlap with a region of the reference, from 0 to 1."),
}
_UP, _DOWN = Qt.SortOrder.AscendingOrder, Qt.SortOrder.DescendingOrder
_ROOT = QModelIndex()


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.table = pd.DataFrame({name: [] for name in _COLUMNS})
        self._by, self._ascending = "cost", False

    def set_table(self, table: pd.DataFrame) -> None:
        self.beginResetModel()
        by, ascending = [self._by, "label"], [self._ascending, True]
        self.table = table.sort_values(by, ascending=ascending) if self._by in table else table
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = _UP) -> None:
        self._by, self._ascending = list(_COLUMNS)[column], order == _UP
        self.set_table(self.table)

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.table)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(_COLUMNS) - ("iou" not in self.table)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        name = list(_COLUMNS)[index.column()]
        value = self.table[name].iat[index.row()]
        return BLANK if pd.isna(value) else _COLUMNS[name][1].format(value)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        title, _, help = list(_COLUMNS.values())[section]
        texts: dict[int, str] = {
            Qt.ItemDataRole.DisplayRole: title,
            Qt.ItemDataRole.ToolTipRole: help,
        }
        return texts.get(role)


class SegmentTable(QTableView):
    chosen = Signal(object)
    """With the label of the row that was clicked or walked to."""

    def __init__(self) -> None:
        super().__init__()
        self.rows = _Model(self)
        self._label: int | None = None
        self._visited: list[int] = []
        self.setModel(self.rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setSortingEnabled(True)
        self.sortByColumn(list(_COLUMNS).index("cost"), _DOWN)
        self.setMinimumHeight(140)
        self.setStyleSheet("QHeaderView::section { padding: 2px 0; font-size: 11px }")
        header, side = self.horizontalHeader(), self.verticalHeader()
        if header is not None and side is not None:
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
            header.setMinimumSectionSize(30)
            header.sortIndicatorChanged.connect(self._start_over)
            side.setDefaultSectionSize(20)
            side.hide()
        tip(self, "Click a row to go to that segment, or a heading to sort.")
        self.clicked.connect(self._click)
        self.activated.connect(self._click)

    @property
    def labels(self) -> Any:
        """In the order shown."""
        return self.rows.table["label"].to_numpy()

    def set_table(self, table: pd.DataFrame) -> None:
        """The worst come first: by IoU once there is a reference, and otherwise by cost."""
        had_iou = "iou" in self.rows.table and len(self.labels) > 0
        self.rows.set_table(table)
        if ("iou" in table) != had_iou:
            name, order = ("iou", _UP) if "iou" in table else ("cost", _DOWN)
            self.sortByColumn(list(_COLUMNS).index(name), order)
        self._highlight()

    def clear(self) -> None:
        self.rows.set_table(self.rows.table.iloc[:0])

    def next_worst(self) -> None:
        """Go to the first row not yet visited: it goes by label, as a mended segment moves."""
        waiting = self.labels[~np.isin(self.labels, self._visited)]
        if not len(waiting):
            self._visited, waiting = [], self.labels
        if len(waiting):
            self._visited.append(int(waiting[0]))
            self._choose(int(waiting[0]))

    def _click(self, index: QModelIndex) -> None:
        self._visited = self.labels[: index.row() + 1].tolist()
        self._choose(self._visited[-1])

    def _choose(self, label: int) -> None:
        self._label = label
        self._highlight()
        self.chosen.emit(label)

    def _start_over(self) -> None:
        self._visited = []

    def _highlight(self) -> None:
        for row in np.flatnonzero(self.labels == self._label):
            self.selectRow(int(row))
