"""A point for each image: hover for its thumbnail, click to open it, and drag round several."""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd
import pyqtgraph
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from qtpy.QtGui import QMouseEvent, QPixmap
from qtpy.QtWidgets import QApplication, QLabel
from skimage.measure import points_in_poly

from ..controls.readouts import LINE_COLOURS, Plot

_REACH = 8  # pixels from the pointer to a point


class FolderMap(Plot):
    clicked = Signal(str)
    lassoed = Signal(list)

    def __init__(self, thumbnail: Callable[[str], QPixmap]) -> None:
        super().__init__("", "", 180)
        self.setToolTip("")  # it would cover the thumbnail
        for side in ("left", "bottom"):
            self.hideAxis(side)
        self.setAspectLocked(True)
        self._thumbnail, self._hovered = thumbnail, ""
        self._paths, self._points = pd.Series([], dtype=object), np.empty((0, 2))
        self._drag: list[QPoint] = []
        self._all = pyqtgraph.ScatterPlotItem(size=6, pen=None, brush=LINE_COLOURS[1] + "a0")
        self._listed = pyqtgraph.ScatterPlotItem(size=9, pen=None, brush=LINE_COLOURS[0])
        self._lasso = pyqtgraph.PlotCurveItem(pen=pyqtgraph.mkPen(LINE_COLOURS[0]))
        self.addItem(self._all)
        for item in (self._listed, self._lasso):
            self.addItem(item, ignoreBounds=True)
        self.preview = QLabel(self)
        self.preview.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.preview.hide()

    def show_points(self, table: pd.DataFrame) -> None:
        self._paths, self._points = table["path"], table[["x", "y"]].to_numpy(float)
        self._all.setData(*self._points.T)

    def highlight(self, paths: Collection[str]) -> None:
        self._listed.setData(*self._points[self._paths.isin(paths).to_numpy()].T)

    def show_preview(self) -> None:
        """Called again when thumbnails have come."""
        picture = self._thumbnail(self._hovered) if self._hovered else QPixmap()
        self.preview.setPixmap(picture)
        self.preview.resize(picture.size())
        self.preview.setVisible(not picture.isNull())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag = [event.pos()] if event.button() == Qt.MouseButton.LeftButton else []

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag.append(event.pos())
            self._lasso.setData(*self._in_map([*self._drag, self._drag[0]]).T)
        self._hovered = "" if self._drag else self._path_at(event.pos())
        self.show_preview()
        is_left = event.pos().x() < self.width() / 2
        self.preview.move(self.width() * 2 // 3 if is_left else 0, 0)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, []
        self._lasso.setData([], [])
        if any((at - drag[0]).manhattanLength() > QApplication.startDragDistance() for at in drag):
            self.lassoed.emit(list(self._paths[points_in_poly(self._points, self._in_map(drag))]))
        elif drag and (path := self._path_at(drag[0])):
            self.clicked.emit(path)

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = ""
        self.show_preview()

    def _in_map(self, places: list[QPoint]) -> np.ndarray:
        view = self.getViewBox()
        points: list[QPointF] = [view.mapSceneToView(self.mapToScene(at)) for at in places]
        return np.array([(at.x(), at.y()) for at in points])

    def _path_at(self, place: QPoint) -> str:
        here, beside = self._in_map([place, place + QPoint(_REACH, 0)])
        gaps = np.linalg.norm(self._points - here, axis=1)
        is_near = gaps.min(initial=np.inf) <= np.linalg.norm(beside - here)
        return str(self._paths.iloc[gaps.argmin()]) if is_near else ""
