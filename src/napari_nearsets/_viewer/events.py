"""Listening to napari, in a way that can be undone all at once."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer

TRANSFORM_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")
_CLICK_SLACK = 4  # screen pixels that the mouse may slip before a click is a pan


class Subscriptions:
    """Everything that one listener has hooked into the viewer."""

    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def connect(self, events: Any, names: tuple[str, ...], callback: Callable[[Any], None]) -> None:
        """Call back with the event, for each of the named emitters of a group."""

        # napari holds methods weakly and guesses at their arguments; a function is left alone.
        def relay(event: Any) -> None:
            callback(event)

        for name in names:
            emitter = getattr(events, name)
            emitter.connect(relay, position="last")
            self.on_clear(lambda emitter=emitter: emitter.disconnect(relay))  # type: ignore[misc]

    def append(self, callbacks: list[Any], callback: Callable[..., object]) -> None:
        callbacks.append(callback)
        self.on_clear(lambda: callbacks.remove(callback))

    def on_clear(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def clear(self) -> None:
        while self._undo:
            self._undo.pop()()


def unwrapped(proxy: Any) -> Any:
    """The object behind napari's proxy, on which `is` works. We use only its public names."""
    return getattr(proxy, "__wrapped__", proxy)


def on_click(
    clicked: Callable[[tuple[float, ...], list[Layer]], None],
) -> Callable[[Viewer, Any], Iterator[None]]:
    """A drag callback that reports plain left clicks: the world position and the layers there."""

    def watch(viewer: Viewer, event: Any) -> Iterator[None]:
        active = viewer.layers.selection.active
        if event.button != 1 or event.modifiers or (active and active.mode != "pan_zoom"):
            return
        start, position, viewbox = np.array(event.pos), tuple(event.position), event.viewbox
        yield
        while event.type == "mouse_move":
            if np.abs(event.pos - start).max() > _CLICK_SLACK:
                return
            yield
        layers = list(viewer.layers)
        if viewer.canvas.grid.enabled:
            layers = [layers[k] for k in viewer.canvas.grid.contents_at(viewbox, viewer.layers)]
        clicked(position, layers)

    return watch
