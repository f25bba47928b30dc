"""A ranking as thumbnails. Only those in view are ever fetched or drawn."""

import html
from pathlib import Path
from typing import Any

import pandas as pd
from qtpy.QtCore import QAbstractListModel, QModelIndex, QSize, Qt, Signal
from qtpy.QtGui import QColor, QIcon, QImage, QPixmap
from qtpy.QtWidgets import QListView

from ..._viewer.workers import Runner, background
from ...core.cache import Cache
from ...retrieval.report import printable, score_text
from ...retrieval.working import THUMBNAIL_SIDE
from .state import Fetch

_CELL = QSize(108, 120)
_MARKS = {True: ("✓ ", QColor("#009e73")), False: ("✗ ", QColor("#d55e00")), None: ("", None)}
_ROLE = Qt.ItemDataRole


class _Thumbnail(QImage):
    """An image that stays null until its pixels have come."""

    nbytes = 4 * THUMBNAIL_SIDE**2


class Rows(QAbstractListModel):
    """The files of a ranking, with their captions, marks and thumbnails."""

    loaded = Signal()
    """Thumbnails have come."""

    def __init__(self, marks: dict[str, bool], parent: QListView) -> None:
        super().__init__(parent)
        self._marks, self._runner = marks, Runner(self)
        self.show(pd.DataFrame())

    def show(self, ranking: pd.DataFrame, fetch: Fetch = list) -> None:  # type: ignore[assignment]
        self.beginResetModel()
        self._runner.cancel()
        self.ranking, self._fetch, self._thumbnails = ranking, fetch, Cache()
        self.paths: list[str] = list(ranking.get("path", ()))
        self._wanted: dict[str, QImage] = {}
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.paths)

    def data(self, index: QModelIndex, role: int = _ROLE.DisplayRole) -> Any:
        path = self.paths[row := index.row()]
        sign, colour = _MARKS[self._marks.get(path)]
        if role == _ROLE.DisplayRole:
            if "caption" in self.ranking:
                caption = self.ranking["caption"].iloc[row]
            else:
                caption = f"{sign}{row + 1:,} · {score_text(self.ranking, row)}"
            return f"{printable(Path(path).name)}\n{caption}"
        if role == _ROLE.DecorationRole:
            icon = QIcon(picture := self.thumbnail(path))
            icon.addPixmap(picture, QIcon.Mode.Selected)  # Or Qt would tint the selected one.
            return icon
        if role == _ROLE.ToolTipRole:
            return f"<qt>{html.escape(printable(path))}</qt>"
        return {_ROLE.SizeHintRole.value: _CELL, _ROLE.BackgroundRole.value: colour}.get(role)

    def thumbnail(self, path: str) -> QPixmap:
        """Give a file's picture, or a null one while it is read: the index may be locked."""

        def ask() -> QImage:
            image = self._wanted[path] = _Thumbnail()
            if not self._runner.busy:
                self._runner.start(self._load())
            return image

        return QPixmap.fromImage(self._thumbnails.get(path, ask))

    async def _load(self) -> None:
        while wanted := self._wanted:
            self._wanted = {}
            jpegs = await background(lambda _: self._fetch(list(wanted)))
            for image, jpeg in zip(wanted.values(), jpegs, strict=True):
                image.loadFromData(jpeg or b"")
            self.loaded.emit()


class Gallery(QListView):
    stepped = Signal()
    """Another result is the current one."""

    def __init__(self, marks: dict[str, bool], rows_high: int = 2) -> None:
        super().__init__()
        self.rows = Rows(marks, self)
        self.repaint_cells = self.viewport().update  # type: ignore[union-attr]
        self.rows.loaded.connect(self.repaint_cells)
        self.setModel(self.rows)
        self.setViewMode(self.ViewMode.IconMode)
        self.setMovement(self.Movement.Static)
        self.setIconSize(QSize(100, 76))
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setUniformItemSizes(True)
        self.setResizeMode(self.ResizeMode.Adjust)
        self.setLayoutMode(self.LayoutMode.Batched)  # A long list is laid out between events.
        self.setBatchSize(1000)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.setMinimumHeight(rows_high * (_CELL.height() + 6))

    @property
    def current(self) -> str | None:
        row = self.currentIndex().row()
        return self.rows.paths[row] if row >= 0 else None

    @property
    def selected(self) -> list[str]:
        return [self.rows.paths[index.row()] for index in sorted(self.selectedIndexes())]

    def go_to(self, row: int) -> None:
        self.setCurrentIndex(self.rows.index(row))

    def currentChanged(self, current: QModelIndex, previous: QModelIndex) -> None:
        super().currentChanged(current, previous)
        self.stepped.emit()
