"""What the labels stand for."""

from collections.abc import Mapping

from napari.layers import Labels
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QLineEdit

from ..._viewer.events import Subscriptions
from ..._viewer.objects import NAMES
from ..controls.forms import Form, tip
from ..controls.layers import LayerPicker


class LabelNames(Form):
    """A box for the name of whichever label is selected."""

    changed = Signal()

    def __init__(self, labels: LayerPicker[Labels]) -> None:
        super().__init__()
        self._labels, self._label, self._on_layer = labels, 1, Subscriptions()
        self._names: dict[int, str] = {}
        self.line: QLineEdit = tip(
            QLineEdit(),
            "What the selected label stands for. Names reach the layers, tables and files. "
            "The label named “background” is no object.",
        )
        self.add(self.line, "Name")
        self.line.editingFinished.connect(self._read)
        self.line.returnPressed.connect(self.setFocus)  # or the box would swallow the keys
        labels.changed.connect(self._follow)

    @property
    def value(self) -> dict[int, str]:
        return self._names

    @value.setter
    def value(self, names: Mapping[int, str]) -> None:
        if (wanted := {label: name for label, name in names.items() if name}) != self._names:
            self._names = wanted
            self._display()
            self.changed.emit()

    def listen(self, subscriptions: Subscriptions) -> None:
        subscriptions.on_clear(self._on_layer.clear)
        self._follow()

    def _follow(self) -> None:
        self._on_layer.clear()
        if (layer := self._labels.layer) is not None:
            self._on_layer.connect(layer.events, ("selected_label",), self._select)
            self.value = layer.metadata.get(NAMES, {})
        self._select()

    def _select(self, *_: object) -> None:
        self._read()
        layer = self._labels.layer
        self._label = 1 if layer is None else int(layer.selected_label)
        self._display()

    def _read(self) -> None:
        self.value = self._names | {self._label: self.line.text().strip()}

    def _display(self) -> None:
        self.line.setText(self._names.get(self._label, ""))
        self.line.setPlaceholderText(f"of label {self._label}, if you like")
        self.line.setEnabled(self._label != 0)
