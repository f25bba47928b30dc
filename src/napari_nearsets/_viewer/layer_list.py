"""Adding, moving and removing layers without disturbing which ones the user has selected."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import QTimer

from .events import is_after_a_removal


@contextmanager
def keeping_selection(viewer: Viewer) -> Iterator[None]:
    """napari selects each new layer, which would stop the user from painting on theirs.

    Its listeners hear of no passing change. For the channels of one image they would build the
    layers' controls anew, which takes several times as long as adding a layer.
    """
    layers, selected = viewer.layers, list(viewer.layers.selection)
    try:
        with layers.selection.events.changed.blocker():
            yield
            if kept := [layer for layer in selected if layer in layers]:
                layers.selection = kept
    finally:
        if (now := set(layers.selection)) != (before := set(selected)):
            layers.selection.events.changed(added=now - before, removed=before - now)


def remove_layers(viewer: Viewer, unwanted: Collection[Layer]) -> None:
    """Remove layers in one batch: napari collects all garbage after each."""
    layers = viewer.layers
    if is_after_a_removal() and (selected := [it for it in unwanted if it in layers.selection]):
        # napari may be deleting the selection, and fails if one of those has gone meanwhile.
        QTimer.singleShot(0, lambda: remove_layers(viewer, selected))
        unwanted = [layer for layer in unwanted if layer not in selected]
    if not any(layer in layers for layer in unwanted):
        return
    with keeping_selection(viewer), layers.batched_update():
        for layer in reversed(list(layers)):
            if layer in unwanted and layer in layers:  # a result may have gone with its source
                layers.remove(layer)
