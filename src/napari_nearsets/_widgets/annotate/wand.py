"""The wand tool: a click paints what looks like the clicked spot, and a drag sets how much."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari import Viewer
from napari.utils.colormaps import DirectLabelColormap

from ..._viewer.camera import holding_still, region_on_screen
from ..._viewer.events import CLICK_SLACK, is_free_click, under
from ..._viewer.frames import Placed
from ..._viewer.results import Overlay
from ...annotation.wand import Wand
from ...core.arrays import Floats, Mask
from ...core.errors import InputError
from ...core.progress import Progress
from ...sets.space import epsilon_stops
from ..base import Panel
from ..controls.basic import Form, button, choice, row
from ..controls.epsilon import EpsilonSlider
from ..controls.source import SourcePicker
from .preview import place_fill
from .target import Target

_DOUBLING = 120  # screen pixels of dragging that double ε
_LEAST_DRAGGED = 0.002
_HINT = (
    "Click to paint what looks like that spot. Drag right for more, left for less. "
    "Ctrl+click takes away. Hold Space to pan."
)


@dataclass(frozen=True)
class _Change:
    label: int
    where: Mask
    dragged_to: float | None = None
    """The ε that a drag ended on, which later clicks keep."""


Edit = Callable[[Wand], _Change]


@dataclass
class _Gesture:
    target: Target
    pixel: tuple[int, ...]
    label: int
    subtracts: bool
    connected: bool
    start_epsilon: float | None
    """None for the wand's default."""
    factor: float = 1.0

    def epsilon(self, wand: Wand, factor: float) -> float:
        start = wand.epsilon if self.start_epsilon is None else self.start_epsilon
        if factor == 1:
            return start
        return min(max(start, _LEAST_DRAGGED) * factor, wand.description.diameter)


class WandTool(Form):
    def __init__(self, panel: Panel, image: SourcePicker, target: Callable[[], Target]) -> None:
        super().__init__()
        self._panel, self._image, self._target = panel, image, target
        self._previews, self._edits = panel.new_jobs(), panel.new_jobs()
        self._waiting: deque[tuple[Target, Edit]] = deque()
        self._preview = Overlay(panel.results)
        self._gesture: _Gesture | None = None
        self._stops = np.array([0.0, 1.0])
        self._panning = False
        self._edits.failed.connect(lambda _: self._preview.remove())

        self.reach = choice(
            {"What is connected to the click": True, "All in the image": False},
            "Paint only the patch under the click, or everything that looks like it.",
        )
        self.epsilon = EpsilonSlider()
        self.grow = button(
            "Grow",
            "Add to the selected label the tiles beside it that look like it.",
            lambda: self._step(grow=True),
        )
        self.shrink = button(
            "Shrink",
            "Take from the selected label's rim the tiles that do not look like the rest of it.",
            lambda: self._step(grow=False),
        )
        self.add("Paint", self.reach)
        self.add("Tolerance ε", self.epsilon)
        self.add("Label", row(self.grow, self.shrink))

    def refresh(self, target: Target) -> None:
        """Describe the image now, so that the first click is quick."""

        def work(progress: Progress) -> tuple[Floats, float]:
            wand = target.wand(progress)
            return epsilon_stops(wand.description), wand.epsilon

        def show(found: tuple[Floats, float]) -> None:
            self._stops, default = found
            self._image.show_range(target.source.whole_picture())
            chosen = self.epsilon.value
            self.epsilon.fit(self._stops, default if chosen is None else chosen)

        self._preview.remove()
        self._panel.status.say(_HINT)
        self._panel.jobs.start(work, show)

    def forget(self) -> None:
        self.drop_edits()
        self._preview.remove()

    def drop_edits(self) -> None:
        """Drop the drag and the clicks in hand: they were meant for other layers or settings."""
        self._end_gesture()
        self._edits.cancel()

    def hold_to_pan(self, viewer: Viewer) -> Iterator[None]:
        """For the space bar. It stands in for napari's own binding, and so serves the brush too."""
        layer = viewer.layers.selection.active
        mode = layer and layer.mode
        self._panning = True
        if layer is not None:
            layer.mode = "pan_zoom"
        yield
        self._panning = False
        if layer is not None:
            layer.mode = mode

    def on_drag(self, viewer: Viewer, event: Any) -> Iterator[None]:
        gesture = self._begin(viewer, event)
        if gesture is None:
            return
        start, zooms, dragged = np.array(event.pos), "Alt" in event.modifiers, False
        with holding_still(viewer):
            yield
            while event.type == "mouse_move" and gesture is self._gesture:
                moved = event.pos - start
                dragged |= bool(np.abs(moved).max() > CLICK_SLACK)
                if dragged and zooms:  # Alt and a drag is napari's zoom box
                    self._end_gesture()
                elif dragged:
                    gesture.factor = 2 ** float(np.clip(moved[0] / _DOUBLING, -20, 20))
                    if not self._previews.busy:
                        self._start_preview(gesture)
                yield
        if gesture is self._gesture:
            self._end_gesture()
            self._commit(gesture)  # the preview stays until that is written

    def _begin(self, viewer: Viewer, event: Any) -> _Gesture | None:
        if self._panning or not (self._panel.in_front and is_free_click(viewer, event)):
            return None
        with self._panel.showing_errors():
            target, layers = self._target(), under(viewer, event)
            if target.labels.layer in layers:
                layers.append(target.source.layer)
            self._gesture = _Gesture(
                target,
                target.source.pixel_clicked(tuple(event.position), layers),
                target.labels.layer.selected_label,
                any(key in event.modifiers for key in ("Control", "Meta", "Alt")),
                self.reach.currentData(),
                self.epsilon.value,
            )
            return self._gesture
        return None

    def _end_gesture(self) -> None:
        self._gesture = None
        self._previews.cancel()

    def _start_preview(self, gesture: _Gesture) -> None:
        """One at a time, each for the latest ε: cancelling at every move would show nothing."""
        source, factor = gesture.target.source, gesture.factor
        region = region_on_screen(source.frame, self._panel.viewer)

        def work(progress: Progress) -> tuple[Placed, float]:
            wand = gesture.target.wand(progress)
            epsilon = gesture.epsilon(wand, factor)
            tiles = wand.tiles_like(*gesture.pixel, epsilon=epsilon, connected=gesture.connected)
            return place_fill(wand.outline(tiles), source.frame, region), epsilon

        def show(found: tuple[Placed, float]) -> None:
            adds = gesture.label and not gesture.subtracts
            colour = gesture.target.labels.layer.colormap.map(gesture.label) if adds else "white"
            colours = DirectLabelColormap(color_dict={None: "transparent", 1: colour})
            style = {"colormap": colours, "opacity": 0.6}
            self._preview.show(source.layer, "wand", found[0], style=style)
            self.epsilon.fit(self._stops, found[1])
            self._previews.cancel()
            if gesture.factor != factor:
                self._start_preview(gesture)

        self._previews.start(work, show)

    def _commit(self, gesture: _Gesture) -> None:
        def edit(wand: Wand) -> _Change:
            epsilon = gesture.epsilon(wand, gesture.factor)
            mask = wand.select(*gesture.pixel, epsilon=epsilon, connected=gesture.connected)
            if not mask.any():
                raise InputError("The image has no data there.")
            if gesture.subtracts:
                mask &= np.asarray(gesture.target.labels.read() == gesture.label)
            label = 0 if gesture.subtracts else gesture.label
            return _Change(label, mask, None if gesture.factor == 1 else epsilon)

        self._enqueue(gesture.target, edit)

    def _step(self, grow: bool) -> None:
        with self._panel.showing_errors():
            target, epsilon = self._target(), self.epsilon.value
            label = target.labels.layer.selected_label
            if label == 0:
                raise InputError("Select the label to change in your Labels layer: 0 is no label.")

            def edit(wand: Wand) -> _Change:
                segment = np.asarray(target.labels.read() == label)
                if grow:
                    return _Change(label, wand.grow(segment, epsilon=epsilon) & ~segment)
                return _Change(0, segment & ~wand.shrink(segment, epsilon=epsilon))

            self._enqueue(target, edit)

    def _enqueue(self, target: Target, edit: Edit) -> None:
        """Edits run in turn, so that a quick second click does not cancel the first."""
        if not self._edits.busy:
            self._waiting.clear()
        self._waiting.append((target, edit))
        if not self._edits.busy:
            self._run_next()

    def _run_next(self) -> None:
        target, edit = self._waiting.popleft()

        def write(change: _Change) -> None:
            if change.dragged_to is not None:
                self.epsilon.set_value(change.dragged_to)
            with self._panel.showing_errors():
                changed = target.labels.write(change.label, change.where)
                self._panel.status.say(_HINT if changed else "Nothing changed at this tolerance.")
            self._edits.cancel()
            if self._gesture is None:
                self._preview.remove()
            if self._waiting:
                self._run_next()

        self._edits.start(lambda progress: edit(target.wand(progress)), write)
