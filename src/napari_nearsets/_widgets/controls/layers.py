"""Choosing a layer, and hearing when it changes."""

from collections.abc import Callable
from typing import Any

from napari import Viewer
from napari.layers import Labels, Layer
from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from ..._viewer.events import LIST_EVENTS, TRANSFORM_EVENTS, Subscriptions
from ..._viewer.results import is_result
from ...core.errors import InputError
from .basic import Control, choice, tip

_CONTENT_EVENTS = ("data", "set_data", "visible", "paint", "labels_update", *TRANSFORM_EVENTS)
_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_ROWS_SHOWN = 4


def is_labels(layer: Layer) -> bool:
    return isinstance(layer, Labels)


class LayerPicker(Control):
    """A drop-down of the layers that `accepts` allows. It keeps its layer for as long as it can.

    It starts on the selected layer, or else the top one, but never on a result of ours. With
    `none`, that text stands for no layer, and is the default.
    """

    changed = Signal()
    """Another layer was chosen."""
    touched = Signal(object)
    """The chosen layer's data or place may have changed; with napari's event.

    Undo and redo come as `set_data`, or as `visible` if the layer was hidden. A `paint` from the
    API comes before the array changes, so read the array later, as `Panel.schedule` does.
    """

    def __init__(
        self,
        viewer: Viewer,
        name: str,
        accepts: Callable[[Layer], bool],
        help: str,
        *,
        none: str | None = None,
        prefers: Callable[[Layer], bool] = lambda layer: True,
    ) -> None:
        super().__init__()
        self.box = choice({}, help)
        self.add(name, self.box)
        self.layer: Layer | None = None
        self._viewer, self.accepts, self._prefers, self._none = viewer, accepts, prefers, none
        self._offered: list[Layer | None] = []
        self._chosen_by_user = False
        self._on_layer = Subscriptions()
        self.box.currentIndexChanged.connect(lambda index: self.choose(self._offered[index]))

    def listen(self, subscriptions: Subscriptions) -> None:
        subscriptions.connect(self._viewer.layers.events, LIST_EVENTS, self._update)
        subscriptions.on_clear(self._on_layer.clear)
        self._follow()
        self._update()

    def choose(self, layer: Layer | None) -> None:
        self._chosen_by_user = True
        self._set(layer)

    def required(self, message: str) -> Layer:
        if self.layer is None:
            raise InputError(message)
        return self.layer

    def _update(self, event: Any = None) -> None:
        layers = [layer for layer in reversed(self._viewer.layers) if self.accepts(layer)]
        self._offered = ([None] if self._none else []) + layers
        with QSignalBlocker(self.box):
            self.box.clear()
            self.box.addItems([self._none if at is None else at.name for at in self._offered])
        self._chosen_by_user &= self.layer in self._offered
        layer = self.layer if self.layer in layers else None
        if not (self._none or self._chosen_by_user or (layer is not None and self._prefers(layer))):
            selection = self._viewer.layers.selection
            own = [at for at in layers if not is_result(at)]
            ranked = sorted(own, key=lambda at: (not self._prefers(at), at not in selection))
            layer = next(iter(ranked), None)
        self._set(layer)

    def _set(self, layer: Layer | None) -> None:
        with QSignalBlocker(self.box):
            self.box.setCurrentIndex(self._offered.index(layer) if layer in self._offered else -1)
        if layer is not self.layer:
            self.layer = layer
            self._follow()
            self.changed.emit()

    def _follow(self) -> None:
        self._on_layer.clear()
        if self.layer is not None:
            names = tuple(name for name in _CONTENT_EVENTS if name in self.layer.events.emitters)
            self._on_layer.connect(self.layer.events, names, self.touched.emit)


class LayerList(QListWidget):
    """Layers to tick, as high as they need."""

    changed = Signal()
    """The user has ticked or unticked one."""

    def __init__(self, help: str) -> None:
        super().__init__()
        self.offered: list[Layer] = []
        self.ticked: list[Layer] = []
        tip(self, help)
        self.itemChanged.connect(self._read_ticks)

    def offer(self, layers: list[Layer], ticked: list[Layer]) -> None:
        """A tick stays only on a layer that is offered."""
        self.ticked = [layer for layer in ticked if layer in layers]
        with QSignalBlocker(self):
            if layers != self.offered:
                self.offered = layers
                self.clear()
                self.addItems([""] * len(layers))
            for layer, item in self._items():
                item.setText(layer.name)
                item.setCheckState(_CHECKED if layer in self.ticked else _UNCHECKED)
        self.setFixedHeight(min(_ROWS_SHOWN, len(layers)) * self.sizeHintForRow(0) + 8)

    def _items(self) -> list[tuple[Layer, QListWidgetItem]]:
        return [(at, item) for k, at in enumerate(self.offered) if (item := self.item(k))]

    def _read_ticks(self) -> None:
        self.ticked = [layer for layer, item in self._items() if item.checkState() == _CHECKED]
        self.changed.emit()
