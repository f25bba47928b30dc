"""A ranking as thumbnails. Only those in view are ever fetched or drawn."""

import html
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from qtpy.QtCore import QAbstractListModel, QModelIndex, QRect, QSize, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPixmap
from qtpy.QtWidgets import QListView, QStyle, QStyledItemDelegate

from ..._viewer.workers import Runner, background
from ...retrieval.report import printable, score_text
from ..controls.forms import debounced

Fetch = Callable[[list[str]], list[bytes | None]]

_CELL = QSize(108, 116)
_PICTURE_HEIGHT = 78
_KEPT_THUMBNAILS = 600
_MARKS = {True: ("✓", "#009e73"), False: ("✗", "#d55e00")}
_SELECTED = QColor(86, 180, 233, 110)
_ROOT = QModelIndex()


class Rows(QAbstractListModel):
    def __init__(self, marks: dict[str, bool], parent: QListView) -> None:
        super().__init__(parent)
        self.ranking = pd.DataFrame()
        self.paths: list[str] = []
        self.marks = marks

    def show(self, ranking: pd.DataFrame) -> None:
        self.beginResetModel()
        self.ranking, self.paths = ranking, list(ranking.get("path", ()))
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.paths)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return printable(Path(self.paths[index.row()]).name)
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"<qt>{html.escape(printable(self.paths[index.row()]))}</qt>"
        return None

    def caption(self, row: int) -> str:
        return f"{row + 1:,} · {score_text(self.ranking, row)}"


class _Cell(QStyledItemDelegate):
    """A picture, with its name, rank, score and mark."""

    def __init__(self, gallery: "Gallery") -> None:
        super().__init__(gallery)
        self._gallery = gallery

    def sizeHint(self, option: Any, index: QModelIndex) -> QSize:
        return _CELL

    def paint(self, painter: QPainter | None, option: Any, index: QModelIndex) -> None:
        assert painter is not None
        rows, centred = self._gallery.rows, Qt.AlignmentFlag.AlignCenter
        path, cell = rows.paths[index.row()], option.rect.adjusted(3, 3, -3, -3)
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, _SELECTED)
        frame = QRect(cell.left(), cell.top(), cell.width(), _PICTURE_HEIGHT)
        picture = self._gallery.thumbnail(path)
        if not picture.isNull():
            size = picture.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio)
            place = QRect(frame.topLeft(), size)
            place.moveCenter(frame.center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawPixmap(place, picture)
        line = QRect(frame.bottomLeft(), QSize(cell.width(), (cell.height() - frame.height()) // 2))
        name = option.fontMetrics.elidedText(
            index.data(), Qt.TextElideMode.ElideMiddle, line.width()
        )
        painter.setPen(option.palette.text().color())
        painter.drawText(line.translated(0, 2), centred, name)
        painter.drawText(line.translated(0, line.height() + 1), centred, rows.caption(index.row()))
        if path in rows.marks:
            sign, colour = _MARKS[rows.marks[path]]
            badge = QRect(frame.topLeft(), QSize(20, 20))
            painter.fillRect(badge, QColor(colour))
            painter.setPen(QColor("white"))
            painter.drawText(badge, centred, sign)
        painter.restore()


class Gallery(QListView):
    stepped = Signal()
    """Another result is the current one."""

    def __init__(self, marks: dict[str, bool]) -> None:
        super().__init__()
        self.rows = Rows(marks, self)
        self._fetch: Fetch | None = None
        self._pictures: OrderedDict[str, QPixmap] = OrderedDict()
        self._wanted: dict[str, None] = {}
        self._runner = Runner(self)
        self._runner.ended.connect(self.repaint_cells)  # whatever is still blank then asks again
        self._gather = debounced(self, 0, lambda: self._runner.start(self._load()))
        self._runner.failed.connect(lambda _: setattr(self, "_fetch", None))
        self.setModel(self.rows)
        self.setItemDelegate(_Cell(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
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
