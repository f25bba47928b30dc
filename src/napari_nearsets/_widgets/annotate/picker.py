"""Adding objects by a click: the one under the pointer is shown, and a click takes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ..._viewer.events import Subscriptions, is_free_click, on_click, under
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.objects import first_free_label, objects_layer, show_measurements
from ..._viewer.results import Results, plain_colours
from ..._viewer.workers import Runner, background
from ...core.errors import InputError
from ...objects.clicking import ClickedObject, objects_at
from ...objects.measurements import measure_objects
from .state import AnnotateState

NEXT_KEY = "N"
HINT = (
    f"Point at an object to see its outline, and click to take it. {NEXT_KEY} or Shift+wheel "
    "tries another outline."
)


@dataclass
class _Offer:
    image: ImageView
    pixel: tuple[int, ...]
    candidates: list[ClickedObject]
    number: int = 0

    def still_holds(self, image: ImageView, pixel: tuple[int, ...]) -> bool:
        """An offer holds while the pointer is on its outline, so that a click takes just that."""
        if image.key != self.image.key or not self.candidates:
            return image.key == self.image.key and pixel == self.pixel
        shown = self.candidates[self.number]
        spot = np.subtract(pixel, [span.start for span in shown.box])
        return bool(((spot >= 0) & (spot < shown.mask.shape)).all() and shown.mask[*spot])


class ObjectPicker:
    def __init__(self, state: AnnotateState) -> None:
        self._state, panel = state, state.panel
        self._panel, self._hovering = panel, Runner(panel)
        colours = plain_colours("yellow")
        self._outline = Results(
            panel.viewer, "object under the pointer", single=True, colormap=colours, opacity=0.5
        )
        self._offer: _Offer | None = None
        self._pointer: tuple[ImageView, tuple[int, ...]] | None = None

    def listen(self, hooks: Subscriptions) -> None:
        viewer = self._panel.viewer
        hooks.append(viewer.mouse_move_callbacks, self._on_move)
        hooks.append(viewer.mouse_wheel_callbacks, self._on_wheel)
        hooks.append(viewer.mouse_drag_callbacks, self._on_drag)
        hooks.on_clear(self.withdraw)
        hooks.on_clear(self._outline.clear)

    def withdraw(self) -> None:
        self._hovering.cancel()
        self._offer = self._pointer = None
        self._outline.withdraw()

    def step(self, change: int = 1) -> None:
        if (offer := self._offer) and offer.candidates:
            offer.number = (offer.number + change) % len(offer.candidates)
            self._show()

    def _on_wheel(self, viewer: Viewer, event: Any) -> None:
        if "Shift" in event.modifiers:  # the wheel alone goes on zooming
            self.step(-1 if sum(event.delta) > 0 else 1)

    def _on_move(self, viewer: Viewer, event: Any) -> None:
        active = viewer.layers.selection.active
        if not self._panel.in_front or event.is_dragging or (active and active.mode != "pan_zoom"):
            return
        try:
            self._pointer = self._spot(tuple(event.position), under(viewer, event))
        except InputError:
            self._pointer = None
        if not self._hovering.busy:
            self._hovering.start(self._follow())

    def _on_drag(self, viewer: Viewer, event: Any) -> Iterator[None]:
        if self._panel.in_front and is_free_click(viewer, event):
            yield from on_click(partial(self._panel.act, self._click))(viewer, event)

    def _spot(
        self, position: tuple[float, ...], layers: list[Layer]
    ) -> tuple[ImageView, tuple[int, ...]]:
        if self._panel.viewer.dims.ndisplay == 3:
            raise InputError("This needs the 2-D view. Switch the viewer back from 3-D.")
        image = self._state.image.value
        return image, image.pixel_clicked(position, layers)

    async def _follow(self) -> None:
        """Catch up with the pointer. Starting again at every move would never show anything."""
        while True:
            pointer, before = self._pointer, self._offer
            try:
                self._offer = pointer and await self._offer_at(*pointer, before)
            except InputError:
                self._offer = None
            if self._offer is not before:
                self._show()
            if pointer is self._pointer:
                return

    def _show(self) -> None:
        offer = self._offer
        if not (offer and offer.candidates):
            self._outline.withdraw()
            self._panel.status.say(HINT)
            return
        shown = offer.candidates[offer.number]
        self._outline.show(offer.image.layer, offer.image.coords.place_box(shown.mask, shown.box))
        self._panel.status.say(
            f"Outline {offer.number + 1} of {len(offer.candidates)}. "
            f"Click to take it, or press {NEXT_KEY} for another."
        )

    def _click(self, position: tuple[float, ...], layers: list[Layer]) -> Any:
        return self._take(*self._spot(position, layers), self._offer)

    async def _take(self, image: ImageView, pixel: tuple[int, ...], shown: _Offer | None) -> None:
        offer, viewer = await self._offer_at(image, pixel, shown), self._panel.viewer
        if not offer.candidates:
            raise InputError(
                "No object is seen there. Click inside one, or paint it with the brush."
            )
        layer, chosen = objects_layer(image, viewer), offer.candidates[offer.number]
        viewer.layers.selection.active = layer  # So that undo goes to it.
        layer.mode = "pan_zoom"
        view, all_channels = (
            LabelsView.of(layer, image, viewer),
            self._state.image.with_all_channels,
        )
        label = await first_free_label(view)
        is_taken = np.mean(view.read()[chosen.box][chosen.mask] != 0) > 0.5  # Only a rind is left.
        is_new = not is_taken and await view.write(
            label, chosen.mask, preserve=True, box=chosen.box
        )
        self._outline.withdraw()
        self._offer = None
        if not is_new:
            raise InputError("That object has a label already. Delete it first to take it anew.")
        layer.selected_label = label
        self._panel.status.say(f"Object {label} is in “{layer.name}”. Ctrl+Z undoes it.")
        table = await background(
            lambda _: measure_objects(
                view.objects(), all_channels.picture(), kept=all_channels.sums
            )
        )
        show_measurements(layer, table, keep_others=bool(view.coords.plane))

    async def _offer_at(
        self, image: ImageView, pixel: tuple[int, ...], shown: _Offer | None
    ) -> _Offer:
        if shown and shown.still_holds(image, pixel):
            return shown
        segmenter = await self._state.segmenter(image)
        return _Offer(image, pixel, await background(lambda _: objects_at(segmenter, pixel)))
