"""The wand tool: a click paints what looks like the clicked spot, and a drag sets how much."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from napari import Viewer

from ..._viewer.camera import holding_still, region_on_screen
from ..._viewer.events import CLICK_SLACK, is_free_click, under
from ..._viewer.results import Results, plain_colours
from ..._viewer.workers import background
from ...annotation.wand import Wand
from ...core.arrays import Mask
from ...core.errors import InputError
from ...sets.space import epsilon_stops
from ..controls.arguments import EpsilonSlider, choice
from ..controls.forms import Form, row
from .state import AnnotateState, Inputs

_DOUBLING = 120  # screen pixels of dragging that double ε
_LEAST_DRAGGED = 0.002
_HINT = (
    "Click to paint what looks like that spot. Drag right for more, left for less. "
    "Ctrl+click takes away. Hold Space to pan."
)
_CONNECTED = {"widget_type": "ComboBox"} | choice(
    "Paint",
    {"What is connected to the click": True, "All in the image": False},
    "Paint the patch under the click, or everything that looks like it, in the selected label.",
)


@dataclass
class _Gesture:
    inputs: Inputs
    pixel: tuple[int, ...]
    label: int
    subtracts: bool
    connected: bool
    start_epsilon: float | None
    factor: float = 1.0
    """By which the drag has multiplied ε."""

    def options(self, wand: Wand) -> dict[str, Any]:
        epsilon = wand.epsilon if self.start_epsilon is None else self.start_epsilon
        if self.factor != 1:
            epsilon = min(max(epsilon, _LEAST_DRAGGED) * self.factor, wand.description.diameter)
        return {"epsilon": epsilon, "connected": self.connected}


class WandTool(Form):
    def __init__(self, state: AnnotateState) -> None:
        super().__init__()
        self._state, panel = state, state.panel
        self._panel, self._previews = panel, panel.new_runner()
        self._preview = Results(panel.viewer, "wand", single=True, opacity=0.6)
        self._gesture: _Gesture | None = None
        self.epsilon = EpsilonSlider()
        self.grow = panel.button(
            "Grow",
            "Add to the selected label the tiles beside it that look like it.",
            lambda: self._step(state.inputs(to_write=True), grow=True),
        )
        self.shrink = panel.button(
            "Shrink",
            "Take from the selected label's border the tiles that do not look like the rest of it.",
            lambda: self._step(state.inputs(to_write=True), grow=False),
        )
        panel.add_settings(self._begin, into=self, refreshes=False, epsilon=self.epsilon)
        self.add(row(self.grow, self.shrink), "Label")
        self.grid.setRowStretch(self.grid.rowCount(), 1)

    async def refresh(self, inputs: Inputs) -> None:
        """Describe the image now, so that the first click is quick."""
        self.clear()
        self._panel.status.say(_HINT)
        wand = await inputs.wand()
        stops = await background(lambda _: epsilon_stops(wand.description))
        chosen = self.epsilon.value
        self.epsilon.display(wand.epsilon if chosen is None else chosen, stops)
        self._state.show_range(inputs.image)

    def clear(self) -> None:
        self._end_gesture()
        self._preview.clear()

    def on_drag(self, viewer: Viewer, event: Any) -> Iterator[None]:
        self._end_gesture()
        if self._panel.in_front and not self._panel.is_panning and is_free_click(viewer, event):
            self._panel.act(self._panel.call, self._begin, event)
        if (gesture := self._gesture) is None:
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
                        self._previews.start(self._show_preview(gesture))
                yield
        if gesture is self._gesture:
            self._end_gesture()
            self._panel.act(self._commit, gesture)

    def _begin(
        self,
        event: Any,
        /,
        connected: Annotated[Any, _CONNECTED] = True,
        epsilon: float | None = None,
    ) -> None:
        if self._panel.viewer.dims.ndisplay == 3:
            raise InputError("The wand needs the 2-D view. Switch the viewer back from 3-D.")
        inputs, layers = self._state.inputs(to_write=True), under(self._panel.viewer, event)
        if inputs.labels.layer in layers:
            layers.append(inputs.image.layer)
        pixel = inputs.image.pixel_clicked(tuple(event.position), layers)
        label = int(inputs.labels.layer.selected_label)
        subtracts = any(key in event.modifiers for key in ("Control", "Meta", "Alt"))
        self._gesture = _Gesture(inputs, pixel, label, subtracts, connected, epsilon)

    def _end_gesture(self) -> None:
        self._gesture = None
        self._previews.cancel()

    async def _show_preview(self, gesture: _Gesture) -> None:
        """Catch up with the drag. Starting again at every move would never show anything."""
        inputs, shown = gesture.inputs, None
        wand, region = (
            await inputs.wand(),
            region_on_screen(inputs.image.coords, self._panel.viewer),
        )
        adds = gesture.label and not gesture.subtracts
        colour = inputs.labels.layer.colormap.map(gesture.label) if adds else "white"
        style: dict[str, Any] = {"colormap": plain_colours(colour)}

        def work(progress: object) -> Any:
            return inputs.place(wand.outline(wand.tiles_like(*gesture.pixel, **options)), region)

        while (options := gesture.options(wand)) != shown:
            self._preview.show(inputs.image.layer, await background(work), **style)
            self.epsilon.display(options["epsilon"])
            shown, style = options, {}

    async def _commit(self, gesture: _Gesture) -> None:
        inputs, label = gesture.inputs, gesture.label
        try:
            wand = await inputs.wand()
            options = gesture.options(wand)
            mask = await background(lambda _: wand.select(*gesture.pixel, **options))
            if not mask.any():
                raise InputError("The image has no data there.")
            if gesture.subtracts:
                mask &= await background(lambda _: np.asarray(inputs.labels.read() == label))
            if gesture.factor != 1:  # later clicks keep the ε that a drag ended on
                self.epsilon.value = options["epsilon"]
            await self._write(inputs, 0 if gesture.subtracts else label, mask)
        finally:
            if self._gesture is None:
                self._preview.withdraw()

    async def _step(self, inputs: Inputs, grow: bool) -> None:
        label, epsilon = int(inputs.labels.layer.selected_label), self.epsilon.value
        if label == 0:
            raise InputError("Select the label to change in your Labels layer: 0 is no label.")
        wand = await inputs.wand()
        step = wand.grow if grow else wand.shrink
        segment = await background(lambda _: np.asarray(inputs.labels.read() == label))
        changed = await background(lambda _: step(segment, epsilon=epsilon) != segment)
        await self._write(inputs, label if grow else 0, changed)

    async def _write(self, inputs: Inputs, label: int, where: Mask) -> None:
        preserve = inputs.labels.layer.preserve_labels
        changed = await inputs.labels.write(label, where, preserve=preserve)
        self._panel.status.say(_HINT if changed else "Nothing changed at this tolerance.")
