"""Cut, merge, delete, add and keep: each one gesture on the canvas, and one undo step."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari import Viewer
from qtpy.QtCore import QPointF, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QButtonGroup, QWidget

from ..._viewer.cache import cached
from ..._viewer.camera import holding_still
from ..._viewer.events import CLICK_SLACK, Subscriptions, is_free_click, under
from ..._viewer.objects import (
    ObjectsView,
    check_editable,
    features_by_label,
    first_free_label,
    set_features,
)
from ..._viewer.workers import background
from ...core.arrays import Floats
from ...core.errors import InputError
from ...objects import editing
from ...objects.linking import relink
from ...objects.model import MOTHER, Verdict, approvals_of, series_columns
from ...objects.segmentation import Segmenter
from ..base import Panel
from .forms import Form, button, row

SELECT, CUT, MERGE, DELETE, ADD, KEEP = "Select", "Cut", "Merge", "Delete", "Add", "Keep"
LINK = "Link"
_HINTS = {
    SELECT: "Click an object to find its row, or a row to find its object.",
    CUT: "Draw a line across an object, or click near its neck. Hold Space to pan.",
    MERGE: "Drag from one object across the others. Hold Space to pan.",
    DELETE: "Click an object, or drag across several. Hold Space to pan.",
    ADD: "Click the middle of an object that has no label.",
    KEEP: "Click an object that is right, or drag across several. They then stay as they are.",
    LINK: "Drag from where an object was in the frame before to where it is now. "
    "Click one to start a new track.",
}
_DRAWN = (CUT, MERGE, DELETE, KEEP, LINK)


@dataclass(frozen=True, eq=False)
class _Gesture:
    """In the pixels of the labels. Any thread may work out its edit."""

    tool: str
    view: ObjectsView
    line: Floats
    """One point for a click."""
    sight: Floats | None
    """The direction in which the user looks, if the labels have depth."""
    is_3d: bool

    def points(self) -> Floats:
        """Where the mouse has been: in 3-D display, within the objects in front."""
        points = editing.points_along(self.line)
        if not self.is_3d or self.sight is None:
            return points
        hits = (
            self.view.first_hit(point, self.sight) for point in points[:: 1 + len(points) // 100]
        )
        if not (inside := [hit for hit in hits if hit is not None]):
            raise InputError("There is no object there.")
        return np.array(inside)

    def approvals(self) -> list[Verdict]:
        """Give the verdict that each object under the mouse is right."""
        objects = self.view.objects()
        table, points = objects.table, self.points()
        is_met = table["label"].isin(editing.labels_at(objects.labels, points))
        for axis, column in enumerate(series_columns(objects.geometry)):
            is_met &= table[column] == round(points[0, axis])
        if not is_met.any():
            raise InputError("There is no object there.")
        return approvals_of(table[is_met])

    def edit(self, new_label: int) -> editing.Edit:
        labels, geometry, points = self.view.read(), self.view.image_coords.geometry, self.points()
        if self.tool in (MERGE, DELETE):
            action = editing.merge if self.tool == MERGE else editing.delete
            return action(labels, points, geometry=geometry)
        if self.tool == ADD:
            if (image := self.view.image) is None:
                raise InputError("Adding needs an image that lies pixel on pixel with the labels.")
            key = "Segmenter", image.key
            segmenter = cached(image.revisions, key, lambda: Segmenter(image.picture()))
            return editing.add(labels, segmenter, points[0], new_label=new_label)
        if len(self.line) == 1:
            return editing.cut_near(labels, points[0], geometry=geometry, new_label=new_label)
        line = self.line
        if self.is_3d and self.sight is not None:  # at the depth of what it was drawn over
            line = line + np.outer((points[len(points) // 2] - line) @ self.sight, self.sight)
        return editing.cut_along(
            labels, line, through=self.sight, geometry=geometry, new_label=new_label
        )


def is_linked(view: ObjectsView) -> bool:
    return MOTHER in view.layer.features and view.image_coords.geometry.series_ndim == 1


class _Trace(QWidget):
    """The line that is being drawn. A Shapes layer would come and go in the user's layer list."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self.points: list[Any] = []
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        self.setGeometry(canvas.rect())
        self.show()

    def paintEvent(self, event: Any) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for colour, width in (("black", 4), ("white", 2)):
            painter.setPen(QPen(QColor(colour), width))
            painter.drawPolyline(QPolygonF([QPointF(*map(float, point)) for point in self.points]))
        painter.end()


class ObjectTools(Form):
    """A row of tools for any panel, which says with `view` what they work on."""

    changed = Signal()
    """Another tool was taken."""
    picked = Signal(object)
    """With the pixel of the labels that Select clicked."""

    def __init__(
        self,
        panel: Panel,
        view: Callable[[], ObjectsView],
        shown: Sequence[str] = (SELECT, CUT, MERGE, DELETE, ADD),
        others: Mapping[str, str] | None = None,
    ) -> None:
        """`others` has the hints of any `shown` tools whose gestures the panel takes itself."""
        super().__init__()
        self._panel, self._view, self._others = panel, view, others or {}
        self._keys, self._group = Subscriptions(), QButtonGroup(self)
        self._hints, self._in_hand = _HINTS | dict(self._others), SELECT
        self.buttons = {
            name: button(name, self._hints[name], self._take) for name in (SELECT, *shown)
        }
        for each in self.buttons.values():
            each.setCheckable(True)
            self._group.addButton(each)
        self.buttons[SELECT].setChecked(True)
        self.setStyleSheet("QPushButton:checked { border: 2px solid #56b4e9; font-weight: bold }")
        for _, names in itertools.groupby(shown, lambda name: " " in name):  # Long ones go below.
            self.add(row(*map(self.buttons.__getitem__, names)))
        self._can_select = SELECT in shown

    @property
    def tool(self) -> str:
        return next(name for name, each in self.buttons.items() if each.isChecked())

    @property
    def hint(self) -> str:
        return self._hints[self.tool]

    def listen(self, subscriptions: Subscriptions) -> None:
        subscriptions.append(self._panel.viewer.mouse_drag_callbacks, self._on_drag)
        subscriptions.on_clear(self.put_down)

    def put_down(self) -> None:
        """Go back to Select, so that no later click edits by surprise."""
        self.buttons[SELECT].setChecked(True)
        self._in_hand = SELECT
        self._keys.clear()

    def offer(self, tool: str, applies: bool) -> None:
        """Show a tool's button only while it applies. Otherwise the tool is put down."""
        self.buttons[tool].setVisible(applies)
        if self.tool == tool and not applies:
            self.put_down()
            self._panel.status.say(self.hint)

    def _take(self) -> None:
        viewer = self._panel.viewer
        if self.tool == self._in_hand and not self._can_select:  # A second press puts it down.
            self.put_down()
        self._keys.clear()
        self._in_hand = self.tool
        if self.tool in _DRAWN:
            self._keys.bind_key(viewer, "Space", self._panel.hold_to_pan)
        self._panel.status.say(self.hint)
        if self._takes_gestures:
            self._panel.act(self._activate)
        self.changed.emit()

    @property
    def _takes_gestures(self) -> bool:
        return self.tool not in self._others and (self.tool != SELECT or self._can_select)

    def _activate(self) -> None:
        """Ctrl+Z goes to the active layer, and its brush would take our clicks."""
        layer = self._view().layer
        self._panel.viewer.layers.selection.active = layer
        layer.mode = "pan_zoom"

    def _on_drag(self, viewer: Viewer, event: Any) -> Iterator[None]:
        is_ours = (
            self._panel.in_front
            and self.isVisible()
            and self._takes_gestures
            and not (self._panel.is_panning or event.modifiers)
        )
        if not (is_ours and is_free_click(viewer, event)):
            return
        tool, layers, sight = self.tool, under(viewer, event), event.view_direction
        on_screen, path, dragged = [np.array(event.pos)], [tuple(event.position)], False
        with ExitStack() as stack:
            trace = None
            if tool in _DRAWN:
                stack.enter_context(holding_still(viewer))
                if (canvas := self._panel.canvas()) is not None:
                    trace = _Trace(canvas)
                    trace.points = on_screen
                    stack.callback(trace.deleteLater)
            yield
            while True:
                on_screen.append(np.array(event.pos))
                path.append(tuple(event.position))
                dragged |= bool(np.abs(on_screen[-1] - on_screen[0]).max() > CLICK_SLACK)
                if event.type != "mouse_move":
                    break
                if trace is not None:
                    trace.update()
                yield
        if tool in _DRAWN or not dragged:
            self._panel.act(self._finish, tool, path if dragged else path[:1], sight, layers)

    def _finish(self, tool: str, path: list[Any], sight: Any, layers: list[Any]) -> Any:
        viewer, view = self._panel.viewer, self._view()
        is_3d, geometry = (
            viewer.dims.ndisplay == 3 and view.array.ndim > 2,
            view.image_coords.geometry,
        )
        if view.layer not in layers:
            raise InputError(f"That was not on “{view.layer.name}”.")
        if viewer.dims.ndisplay == 3 and (tool == ADD or geometry.spatial_ndim == 2):
            raise InputError("This needs the 2-D view. Switch the viewer back from 3-D.")
        shown = np.array(view.coords.order) + viewer.dims.ndim - view.array.ndim
        is_shown = np.isin(shown, viewer.dims.displayed)
        if is_shown[: geometry.series_ndim].any():
            raise InputError("Time is on screen. Roll the axes back to a plane.")
        line = np.array([view.point_at(position) for position in path])
        line[:, ~is_shown] = np.round(line[:, ~is_shown])
        direction = view.direction_of(sight) if is_3d else None
        if not is_3d and geometry.spatial_ndim == 3:
            is_space = np.isfinite(geometry.steps)
            direction = (is_space & ~is_shown).astype(float)
        gesture = _Gesture(tool, view, line, direction, is_3d)
        if tool == SELECT:
            return self._pick(gesture)
        if tool == KEEP:
            return self._keep(gesture)
        check_editable(view.layer, viewer)
        return self._relink(gesture) if tool == LINK else self._commit(gesture)

    async def _pick(self, gesture: _Gesture) -> None:
        point = (await background(lambda _: gesture.points()))[0]
        self.picked.emit(tuple(np.floor(point + 0.5).astype(int).tolist()))

    async def _keep(self, gesture: _Gesture) -> None:
        gesture.view.add_verdicts(await background(lambda _: gesture.approvals()))

    async def _relink(self, gesture: _Gesture) -> None:
        view, (start, *_, end) = gesture.view, [gesture.line[0], *gesture.line]
        if not is_linked(view):
            raise InputError(f"“{view.layer.name}” has no tracks. Press Link over time first.")
        label, is_click = await first_free_label(view), len(gesture.line) == 1
        edits, renamed = await background(
            lambda _: relink(view.read(), None if is_click else start, end, label)
        )
        view.apply(edits)
        # The daughters of a track belong to its end, which has another label now.
        features = features_by_label(view.layer)
        features[MOTHER] = features[MOTHER].replace(renamed)
        set_features(view.layer, features)

    async def _commit(self, gesture: _Gesture) -> None:
        view, adds = gesture.view, gesture.tool in (CUT, ADD)
        label = await first_free_label(view) if adds else 0
        edit = await background(lambda _: gesture.edit(label))
        view.apply([edit])
        if gesture.tool == DELETE:
            view.add_verdicts(editing.rejections(edit))
        self._panel.viewer.layers.selection.active = view.layer
