"""A sortable table of labels. Only the rows in view are ever formatted, so any number will do."""

import html
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtWidgets import QAbstractItemView, QTableView

from .forms import tip
from .readouts import BLANK

UP, DOWN = Qt.SortOrder.AscendingOrder, Qt.SortOrder.DescendingOrder
_ROOT = QModelIndex()


class Column(NamedTuple):
    title: str
    format: str
    help: str


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.table = pd.DataFrame({"label": []})
        self.columns: dict[str, Column] = {}
        self.by, self.ascending = "label", True

    def set_table(self, table: pd.DataFrame, columns: Mapping[str, Column]) -> None:
        self.beginResetModel()
        self.columns = {name: column for name, column in columns.items() if name in table}
        by, ascending = [self.by, "label"], [self.ascending, True]
        self.table = table.sort_values(by, ascending=ascending) if self.by in table else table
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = UP) -> None:
        if 0 <= column < len(self.columns):
            self.by, self.ascending = list(self.columns)[column], order == UP
            self.set_table(self.table, self.columns)

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.table)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        name = list(self.columns)[index.column()]
        value = self.table[name].iat[index.row()]
        if isinstance(value, np.bool_):
            return "yes" if value else "no"
        text = BLANK if pd.isna(value) else self.columns[name].format.format(value)
        return text if role == Qt.ItemDataRole.DisplayRole else f"<qt>{html.escape(text)}</qt>"

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.columns):
            return None
        title, _, help = list(self.columns.values())[section]
        texts: dict[int, str] = {
            Qt.ItemDataRole.DisplayRole: title,
            Qt.ItemDataRole.ToolTipRole: f"<qt>{html.escape(help)}</qt>",
        }
        return texts.get(role)


class LabelTable(QTableView):
    """Of a DataFrame with a column "label". The chosen row stays so as rows move."""

    chosen = Signal(object)
    """With the label of the row that was clicked or walked to."""

    def __init__(self, help: str) -> None:
        super().__init__()
        self.rows = _Model(self)
        self.keys = ["label"]
        """The columns that tell rows apart."""
        self.current: dict[str, int] = {}
        """Those columns' values in the chosen row."""
        self.setModel(self.rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setSortingEnabled(True)
        self.setMinimumHeight(140)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setWordWrap(False)
        self.setStyleSheet("QHeaderView::section { padding: 2px 0; font-size: 11px }")
        header, side = self.horizontalHeader(), self.verticalHeader()
        assert header is not None
        assert side is not None
        self.header = header
        header.setMinimumSectionSize(30)
        header.setResizeContentsPrecision(20)  # rows
        header.sortIndicatorChanged.connect(lambda *_: self.highlight(self.current))
        side.setDefaultSectionSize(20)
        side.hide()
        tip(self, help)
        self.clicked.connect(lambda index: self.choose_row(index.row()))

    @property
    def labels(self) -> Any:
        """In the order shown."""
        return self.rows.table["label"].to_numpy()

    def show_table(self, table: pd.DataFrame, columns: Mapping[str, Column]) -> None:
        """Show those of the `columns` that the table has, in their order."""
        self.rows.set_table(table, columns)
        self.sort_by(self.rows.by, UP if self.rows.ascending else DOWN)

    def sort_by(self, name: str, order: Qt.SortOrder) -> None:
        names = list(self.rows.columns)
        self.header.setSortIndicator(names.index(name) if name in names else 0, order)
        self.highlight(self.current)

    def clear(self) -> None:
        self.rows.set_table(self.rows.table.iloc[:0], self.rows.columns)

    def choose_row(self, row: int) -> None:
        self.highlight({name: int(self.rows.table[name].iloc[row]) for name in self.keys})
        self.chosen.emit(self.current["label"])

    def step(self, change: int = 1) -> None:
        """Choose the row so far below the present one, going round; at first, the top one."""
        if count := len(self.rows.table):
            row = self.current_row()
            self.choose_row(0 if row is None else (row + change) % count)

    def highlight(self, current: dict[str, int]) -> None:
        self.current = current
        self.clearSelection()
        if (row := self.current_row()) is not None:
            self.selectRow(row)

    def current_row(self) -> int | None:
        if set(self.current) != set(self.keys) or not len(table := self.rows.table):
            return None
        rows = np.flatnonzero(
            np.all([table[key] == self.current[key] for key in self.keys], axis=0)
        )
        return int(rows[0]) if len(rows) else None

    def keyPressEvent(self, event: Any) -> None:
        if event.text().strip():  # it would search for a row, and napari would not get the key
            event.ignore()
            return
        before = self.currentIndex().row()
        super().keyPressEvent(event)
        row = self.currentIndex().row()
        if row >= 0 and (row != before or event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)):
            self.choose_row(row)
