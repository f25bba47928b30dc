"""The folder as a whole: its map, and the lists of its outliers, copies and images to annotate."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyqtgraph
from magicgui.widgets import ComboBox, SpinBox
from qtpy.QtCore import QEvent, QPoint, Qt, Signal
from qtpy.QtGui import QMouseEvent, QPixmap
from qtpy.QtWidgets import QApplication, QLabel
from skimage.measure import points_in_poly

from ..._viewer.workers import background
from ...core.arrays import Floats
from ...io.writing import write_table
from ...retrieval.report import path_table
from ..base import Panel
from ..controls.files import FolderPicker
from ..controls.forms import Form, row, text_label, tip
from ..controls.readouts import LINE_COLOURS, Plot
from .gallery import Gallery
from .state import COPIES, OUTLIERS, PICKS, QueryState

_REACH = QPoint(8, 0)  # A point is under the pointer within so many pixels.
_NO_POINTS = path_table([], x=[], y=[])


class FolderMap(Plot):
    """A point for each image: hover for its thumbnail, click to open it, or drag round several."""

    clicked = Signal(str)
    lassoed = Signal(list)

    def __init__(self, thumbnail: Callable[[str], QPixmap]) -> None:
        super().__init__("", "", 180)
        self.setToolTip("")  # It would cover the thumbnail.
        self.getPlotItem().showAxes(False)
        self.setAspectLocked(True)
        self._thumbnail, self._hovered = thumbnail, ""
        self._drag: list[QPoint] = []
        self._all = self.scatterPlot(
            symbolSize=6, symbolPen=None, symbolBrush=LINE_COLOURS[1] + "a0"
        )
        self._listed = self.scatterPlot(symbolSize=9, symbolPen=None, symbolBrush=LINE_COLOURS[0])
        self._lasso = pyqtgraph.PlotCurveItem(pen=LINE_COLOURS[0])
        self.addItem(self._lasso, ignoreBounds=True)
        self.preview = QLabel(self)
        self.preview.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def show_points(self, table: pd.DataFrame, listed: pd.DataFrame) -> None:
        """Show the rows of a table with `path`, `x` and `y`, and enlarge those that are listed."""
        self._paths, self._points = table["path"], table[["x", "y"]].to_numpy(float)
        self._all.setData(*self._points.T)
        self._listed.setData(*self._points[self._paths.isin(listed["path"])].T)

    def show_preview(self) -> None:
        """Show the thumbnail under the pointer. Call it again when thumbnails have come."""
        picture = self._thumbnail(self._hovered) if self._hovered else QPixmap()
        self.preview.setPixmap(picture)
        self.preview.resize(picture.size())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag = [event.pos()] * (event.button() == Qt.MouseButton.LeftButton)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            self._drag.append(event.pos())
            self._lasso.setData(*self._in_map(*self._drag, self._drag[0]).T)
        self._hovered = "" if self._drag else self._path_at(event.pos())
        self.show_preview()
        self.preview.move(self.width() * 2 // 3 * (event.pos().x() < self.width() / 2), 0)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, []
        self._lasso.setData([], [])
        if any((to - drag[0]).manhattanLength() > QApplication.startDragDistance() for to in drag):
            self.lassoed.emit(list(self._paths[points_in_poly(self._points, self._in_map(*drag))]))
        elif drag and (path := self._path_at(drag[0])):
            self.clicked.emit(path)

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = ""
        self.show_preview()

    def _in_map(self, *places: QPoint) -> Floats:
        points = map(self.getViewBox().mapSceneToView, map(self.mapToScene, places))
        return np.array([(point.x(), point.y()) for point in points])

    def _path_at(self, place: QPoint) -> str:
        here, beside = self._in_map(place, place + _REACH)
        # The point beside the pointer comes last, and is the nearest if no image is within reach.
        nearest = np.linalg.norm(np.r_[self._points, [beside]] - here, axis=1).argmin()
        return str(self._paths.get(nearest, ""))


class Overview(Form):
    def __init__(
        self,
        panel: Panel,
        state: QueryState,
        open_file: Callable[[str], object],
        annotate: Callable[[list[str]], object],
    ) -> None:
        super().__init__()
        self._state = state
        help = "Images unlike the rest, groups of copies, or a few that together cover the folder."
        self.listing = ComboBox(label="List", choices=[OUTLIERS, COPIES, PICKS], tooltip=help)
        self.count = SpinBox(value=10, min=1, max=1000, tooltip="How many images to pick.")
        help = "List only the copies between the two folders, as of a training and a test set."
        self.other = FolderPicker("Also in", help)
        gallery = self.gallery = Gallery({}, rows_high=1)
        tip(gallery, "Click to open. Shift or Ctrl selects several.")
        self.map = FolderMap(gallery.rows.thumbnail)
        self.hand_over = panel.button(
            "Annotate these",
            "Step through the listed images in Annotate, or through those selected if several.",
            lambda: annotate(gallery.selected if gallery.selected[1:] else gallery.rows.paths),
        )
        save = panel.save_button("Save CSV…", "Save this list.", "images.csv", self.save)
        self._buttons = row(self.hand_over, save)
        self.add(row(self.listing, self.count), "List")
        hint = text_label("Click an image, or drag round several.", "font-style: italic")
        for control in (self.other, self.map, hint, gallery, self._buttons):
            self.add(control)
        self.grid.setRowStretch(self.grid.rowCount() - 2, 1)
        for setting in (self.listing, self.count, self.other):
            setting.changed.connect(panel.schedule)
        gallery.rows.loaded.connect(self.map.show_preview)
        gallery.stepped.connect(lambda: gallery.current and open_file(gallery.current))
        self.map.clicked.connect(open_file)
        self.map.lassoed.connect(self.display)
        self.clear()

    def display(self, lassoed: list[str]) -> None:
        """Show the state's survey, and list what was lassoed or else the survey's own list."""
        if survey := self._state.survey:
            self._listed = path_table(lassoed) if lassoed else survey.table
            captioned = self._listed.assign(caption="lassoed" if lassoed else survey.captions)
            self.gallery.rows.show(captioned, survey.thumbnails)
            self.map.show_points(survey.points, self._listed)
            self._buttons.setEnabled(len(self._listed) > 0)

    def clear(self) -> None:
        self._state.survey = None
        self.count.enabled = self.listing.value == PICKS
        self.other.setEnabled(self.listing.value == COPIES)
        self.gallery.rows.show(_NO_POINTS)
        self.map.show_points(_NO_POINTS, _NO_POINTS)
        self._buttons.setEnabled(False)

    async def save(self, path: Path) -> None:
        table = self._listed
        await background(lambda _: write_table(path, table))
