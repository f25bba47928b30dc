"""Choosing one layer or several, and hearing when they change."""

from collections.abc import Callable
from typing import Any, Generic, TypeGuard, TypeVar

from napari import Viewer
from napari.layers import Labels, Layer
from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QComboBox, QListWidget

from ..._viewer.events import DATA_EVENTS, LIST_EVENTS, TRANSFORM_EVENTS, Subscriptions
from ..._viewer.history import is_redraw
from ..._viewer.results import is_result
from .forms import Form, tip

EDIT_EVENTS = (*DATA_EVENTS, "metadata", "axis_labels", *TRANSFORM_EVENTS)
_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_ROWS_SHOWN = 4

Kind = TypeVar("Kind", bound=Layer)


def is_labels(layer: Layer) -> TypeGuard[Labels]:
    return isinstance(layer, Labels)


class _LayerChoice(Form, Generic[Kind]):
    changed = Signal()
    """Other layers were chosen."""
    edited = Signal(object)
    """A chosen layer's data or place may have changed; with napari's event.

    A `paint` from the API comes before the array changes, so read the array later.
    """

    def __init__(self, viewer: Viewer, accepts: Callable[[Layer], TypeGuard[Kind]]) -> None:
        super().__init__()
        self.layers: list[Kind] = []
        self.revision = object()
        """A new one after each change or edit, for cache keys."""
        self._viewer, self._accepts = viewer, accepts
        self._on_layers = Subscriptions()

    def listen(self, subscriptions: Subscriptions) -> None:
        subscriptions.connect(self._viewer.layers.events, LIST_EVENTS, self.update_choices)
        subscriptions.on_clear(self._on_layers.clear)
        self._follow()
        self.update_choices()

    def update_choices(self, *_: object) -> None:
        self._offer([layer for layer in reversed(self._viewer.layers) if self._accepts(layer)])

    def _offer(self, layers: list[Kind]) -> None:
        raise NotImplementedError

    def _set(self, layers: list[Kind]) -> None:
        if layers != self.layers:
            self.layers = layers
            self._follow()
            self.changed.emit()

    def _follow(self) -> None:
        self.revision = object()
        self._on_layers.clear()
        for layer in self.layers:
            names = tuple(name for name in EDIT_EVENTS if name in layer.events.emitters)
            self._on_layers.connect(layer.events, names, self._note_edit)

    def _note_edit(self, event: Any) -> None:
        if not is_redraw(event):
            self.revision = object()
            self.edited.emit(event)


class LayerPicker(_LayerChoice[Kind]):
    """A drop-down of the layers that `accepts` allows. It keeps its layer for as long as it can.

    It starts on the layer of the highest `rank`, a selected one first, but never on a result of
    ours or one ranked below 0. With `none`, that text stands for no layer, and is the default.
    """

    def __init__(
        self,
        viewer: Viewer,
        name: str,
        accepts: Callable[[Layer], TypeGuard[Kind]],
        help: str,
        *,
        none: str | None = None,
        rank: Callable[[Kind], int] = lambda layer: 1,
    ) -> None:
        super().__init__(viewer, accepts)
        self.box: QComboBox = tip(QComboBox(), help)
        self.add(self.box, name)
        self._rank, self._none = rank, none
        self._offered: list[Kind | None] = []
        self._chosen_by_user = False
        self.box.currentIndexChanged.connect(lambda index: self.choose(self._offered[index]))

    @property
    def layer(self) -> Kind | None:
        return self.layers[0] if self.layers else None

    value = layer

    def choose(self, layer: Kind | None) -> None:
        self._chosen_by_user = True
        self._select(layer)

    def _offer(self, layers: list[Kind]) -> None:
        self._offered = ([None] if self._none else []) + layers
        with QSignalBlocker(self.box):
            self.box.clear()
            self.box.addItems(
                [self._none if layer is None else layer.name for layer in self._offered]
            )
        self._chosen_by_user &= self.layer in self._offered
        layer = self.layer if self.layer in layers else None
        if not (self._none or self._chosen_by_user or (layer and self._rank(layer) > 0)):
            ranks = {layer: self._rank(layer) for layer in layers if not is_result(layer)}
            fitting = [layer for layer in ranks if ranks[layer] >= 0]
            selection = self._viewer.layers.selection
            layer = max(fitting, key=lambda layer: (ranks[layer], layer in selection), default=None)
        self._select(layer)

    def _select(self, layer: Kind | None) -> None:
        with QSignalBlocker(self.box):
            self.box.setCurrentIndex(self._offered.index(layer) if layer in self._offered else -1)
        self._set([] if layer is None else [layer])


class LayerList(_LayerChoice[Kind]):
    """Layers to tick. It is hidden while there are none."""

    def __init__(
        self, viewer: Viewer, name: str, accepts: Callable[[Layer], TypeGuard[Kind]], help: str
    ):
        super().__init__(viewer, accepts)
        self.list = tip(QListWidget(), help)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.add(self.list, name)
        self._offered: list[Kind] = []
        self.list.itemChanged.connect(self._read_ticks)

    @property
    def value(self) -> list[Kind]:
        return self.layers

    def choose(self, layers: list[Kind]) -> None:
        self._set([layer for layer in layers if self._accepts(layer)])
        self.update_choices()

    def _offer(self, layers: list[Kind]) -> None:
        self._offered = layers
        with QSignalBlocker(self.list):
            self.list.clear()
            self.list.addItems([layer.name for layer in layers])
            for k, layer in enumerate(layers):
                self.list.item(k).setCheckState(_CHECKED if layer in self.layers else _UNCHECKED)
        self.list.setFixedHeight(min(_ROWS_SHOWN, len(layers)) * self.list.sizeHintForRow(0) + 8)
        self.show_row(self.list, bool(layers))
        self._set([layer for layer in self.layers if layer in layers])

    def _read_ticks(self) -> None:
        ticks = enumerate(self._offered)
        self._set([layer for k, layer in ticks if self.list.item(k).checkState() == _CHECKED])
