"""A ranking as thumbnails. Only those in view are ever fetched or drawn."""

import html
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from qtpy.QtCore import QAbstractListModel, QModelIndex, QSize, Qt, Signal
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QListView

from ..._viewer.workers import Runner, background
from ...retrieval.report import printable, score_text
from ..controls.forms import debounced

Fetch = Callable[[list[str]], list[bytes | None]]

_CELL, _PICTURE = QSize(108, 120), QSize(100, 76)
_KEPT_THUMBNAILS = 600
_MARKS = {True: ("✓ ", QColor("#009e73")), False: ("✗ ", QColor("#d55e00")), None: ("", None)}
_ROOT, _ROLE = QModelIndex(), Qt.ItemDataRole


class Rows(QAbstractListModel):
    def __init__(self, marks: dict[str, bool], gallery: "Gallery") -> None:
        super().__init__(gallery)
        self.ranking = pd.DataFrame()
        self.paths: list[str] = []
        self._marks, self._gallery = marks, gallery

    def show(self, ranking: pd.DataFrame) -> None:
        self.beginResetModel()
        self.ranking, self.paths = ranking, list(ranking.get("path", ()))
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.paths)

    def data(self, index: QModelIndex, role: int = _ROLE.DisplayRole) -> Any:
        row, path = index.row(), self.paths[index.row()]
        sign, colour = _MARKS[self._marks.get(path)]
        if role == _ROLE.DisplayRole:
            if "caption" in self.ranking:
                caption = self.ranking["caption"].iloc[row]
            else:
                caption = f"{sign}{row + 1:,} · {score_text(self.ranking, row)}"
            return f"{printable(Path(path).name)}\n{caption}"
        if role == _ROLE.DecorationRole:
            icon, picture = QIcon(), self._gallery.thumbnail(path)
            for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):  # or Qt tints the selected one
                icon.addPixmap(picture, mode)
            return icon
        if role == _ROLE.ToolTipRole:
            return f"<qt>{html.escape(printable(path))}</qt>"
        return {_ROLE.SizeHintRole.value: _CELL, _ROLE.BackgroundRole.value: colour}.get(role)


class Gallery(QListView):
    stepped = Signal()
    """Another result is the current one."""
    loaded = Signal()
    """Thumbnails have come."""

    def __init__(self, marks: dict[str, bool]) -> None:
        super().__init__()
        self.rows = Rows(marks, self)
        self._fetch: Fetch | None = None
        self._pictures: OrderedDict[str, QPixmap] = OrderedDict()
        self._wanted: dict[str, None] = {}
        self._runner = Runner(self)
        self._runner.ended.connect(self.repaint_cells)  # whatever is still blank then asks again
        self._runner.ended.connect(self.loaded)
        self._gather = debounced(self, 0, lambda: self._runner.start(self._load()))
        self._runner.failed.connect(lambda _: setattr(self, "_fetch", None))
        self.setModel(self.rows)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setIconSize(_PICTURE)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setLayoutMode(QListView.LayoutMode.Batched)  # a long list is laid out between events
        self.setBatchSize(1000)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.setMinimumHeight(2 * _CELL.height() + 12)

    @property
    def current(self) -> str | None:
        index = self.currentIndex()
        return self.rows.paths[index.row()] if index.isValid() else None

    @property
    def selected(self) -> list[str]:
        return [self.rows.paths[row] for row in sorted(at.row() for at in self.selectedIndexes())]

    def show_ranking(self, ranking: pd.DataFrame, fetch: Fetch | None) -> None:
        self._runner.cancel()
        self._fetch = fetch
        self._pictures.clear()
        self.rows.show(ranking)
        self.scrollToTop()

    def go_to(self, row: int) -> None:
        if 0 <= row < len(self.rows.paths):
            self.setCurrentIndex(self.rows.index(row))

    def repaint_cells(self) -> None:
        if viewport := self.viewport():
            viewport.update()

    def thumbnail(self, path: str) -> QPixmap:
        """Null until it has come: another process may hold the index, so it is read off-thread."""
        if path in self._pictures:
            self._pictures.move_to_end(path)
            return self._pictures[path]
        if self._fetch and not self._runner.busy:
            self._wanted[path] = None
            self._gather.throttle()
        return QPixmap()

    def currentChanged(self, current: QModelIndex, previous: QModelIndex) -> None:
        super().currentChanged(current, previous)
        self.stepped.emit()

    async def _load(self) -> None:
        paths, fetch, self._wanted = list(self._wanted), self._fetch, {}
        if fetch is None:
            return
        jpegs = await background(lambda _: fetch(paths))
        for path, jpeg in zip(paths, jpegs, strict=True):
            self._pictures[path] = QPixmap()
            self._pictures[path].loadFromData(jpeg or b"")
        while len(self._pictures) > max(_KEPT_THUMBNAILS, 2 * len(paths)):
            self._pictures.popitem(last=False)
