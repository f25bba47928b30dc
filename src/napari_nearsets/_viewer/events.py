"""Listening to napari, in a way that can be undone all at once."""

import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer
from napari.utils.key_bindings import coerce_keybinding

LIST_EVENTS = ("inserted", "removed", "reordered", "changed", "renamed")
# Undo and redo come as `set_data`, or as `visible` if the layer was hidden.
DATA_EVENTS = ("data", "set_data", "visible", "paint")
TRANSFORM_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")
CLICK_SLACK = 4
"""Screen pixels that the mouse may slip before a click is a drag."""

_our_bindings: weakref.WeakSet[Callable[..., object]] = weakref.WeakSet()
_in_hand: list[str] = []


def is_after_a_removal() -> bool:
    """Tell whether this call answers the removal of a layer, which may be one of several."""
    return "removed" in _in_hand


class Subscriptions:
    """Everything that one listener has hooked into the viewer."""

    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def connect(self, events: Any, names: tuple[str, ...], callback: Callable[[Any], None]) -> None:
        """Call back with the event, for each of the named emitters of a group."""

        # napari holds methods weakly and guesses at their arguments; a function is left alone.
        def relay(event: Any) -> None:
            _in_hand.append(event.type)
            try:
                callback(event)
            finally:
                _in_hand.pop()

        for name in names:
            emitter = getattr(events, name)
            emitter.connect(relay, position="last")
            self.on_clear(lambda emitter=emitter: emitter.disconnect(relay))  # type: ignore[misc]

    def append(self, callbacks: list[Any], callback: Callable[..., object]) -> None:
        callbacks.append(callback)
        self.on_clear(lambda: callbacks.remove(callback))

    def bind_key(self, viewer: Viewer, key: str, pressed: Callable[[Viewer], object]) -> None:
        """Bind a key in this viewer, unless the user or another plugin has."""
        binding, keymap = coerce_keybinding(key), viewer.keymap
        if binding not in keymap or keymap[binding] in list(_our_bindings):
            viewer.bind_key(key, pressed, overwrite=True)
            _our_bindings.add(pressed)
            self.on_clear(lambda: keymap.get(binding) is pressed and keymap.pop(binding))

    def on_clear(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def clear(self) -> None:
        while self._undo:
            self._undo.pop()()


def unwrapped(proxy: Any) -> Any:
    """The object behind napari's proxy, on which `is` works. We use only its public names."""
    return getattr(proxy, "__wrapped__", proxy)


def is_free_click(viewer: Viewer, event: Any) -> bool:
    """Whether it is of the left button, and not for one of napari's tools, such as the brush."""
    active = viewer.layers.selection.active
    return bool(event.button == 1 and (active is None or active.mode == "pan_zoom"))


def under(viewer: Viewer, event: Any) -> list[Layer]:
    """The layers where the mouse is: all, or those in that cell of the grid."""
    layers, grid = viewer.layers, viewer.canvas.grid
    if not grid.enabled:
        return list(layers)
    return [layers[k] for k in grid.contents_at(event.viewbox, layers)]


def on_click(
    clicked: Callable[[tuple[float, ...], list[Layer]], None],
) -> Callable[[Viewer, Any], Iterator[None]]:
    """A drag callback that reports plain left clicks: the world position and the layers there."""

    def watch(viewer: Viewer, event: Any) -> Iterator[None]:
        if event.modifiers or not is_free_click(viewer, event):
            return
        start, position, layers = np.array(event.pos), tuple(event.position), under(viewer, event)
        yield
        while event.type == "mouse_move":
            if np.abs(event.pos - start).max() > CLICK_SLACK:
                return
            yield
        clicked(position, layers)

    return watch
