"""Choosing the references, and the baseline for NPR."""

from pathlib import Path
from typing import Any

from napari import Viewer
from napari.layers import Labels
from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QFileDialog, QListWidget, QListWidgetItem

from ..._viewer.events import TRANSFORM_EVENTS, Subscriptions
from ..._viewer.results import is_result
from ..controls.basic import Control, Form, button, check_box, tip
from ..controls.layers import LayerPicker, is_labels

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_NO_BASELINE = "Choose a folder…"
EDIT_EVENTS = ("data", "set_data", "visible", "paint", *TRANSFORM_EVENTS)


class ReferencePicker(Control):
    """A list of the other Labels layers to tick. `details` belongs in the fold."""

    changed = Signal()
    file_chosen = Signal(object)

    def __init__(self, viewer: Viewer, segmentation: LayerPicker) -> None:
        super().__init__()
        self._viewer, self._segmentation = viewer, segmentation
        self._offered: list[Labels] = []
        self._on_layers = Subscriptions()
        self.layers: list[Labels] = []
        self.revision = 0
        self.baseline: Path | None = None
        self.list: QListWidget = tip(
            QListWidget(), "Tick the layers that hold a right answer, if you have any."
        )
        self.open_button = button(
            "Open a reference…",
            "Add the right answer from a label image or a BSDS .mat file.",
            self._ask_for_files,
        )
        self.ignore_zero = check_box(
            "0 in a reference is unlabelled",
            "Leave those pixels out of the comparison. Otherwise they are the background.",
        )
        self.baseline_button = button(
            _NO_BASELINE,
            "Other images' references. They show what agreement chance gives, which NPR needs.",
            self._toggle_baseline,
        )
        self.add("References", self.list)
        self.add("", self.open_button)
        self.details = Form()
        self.details.add("", self.ignore_zero)
        self.details.add("Baseline", self.baseline_button)
        self.list.itemChanged.connect(self._read_ticks)
        self.ignore_zero.toggled.connect(self._touch)
        segmentation.changed.connect(self._update)

    def listen(self, subscriptions: Subscriptions) -> None:
        changes = ("inserted", "removed", "reordered", "changed", "renamed")
        subscriptions.connect(self._viewer.layers.events, changes, self._update)
        subscriptions.on_clear(self._on_layers.clear)
        self.choose(self.layers)

    def choose(self, layers: list[Labels]) -> None:
        self.layers = layers
        self._list()
        self._on_layers.clear()
        for layer in self.layers:
            self._on_layers.connect(layer.events, EDIT_EVENTS, self._touch)
        self._touch()

    def set_baseline(self, folder: Path | None) -> None:
        self.baseline = folder
        name = "" if folder is None else folder.name[:20].replace("&", "&&")
        self.baseline_button.setText(_NO_BASELINE if folder is None else f"Stop using {name}")
        self._touch()

    def _update(self, event: Any = None) -> None:
        before = self.layers
        self._list()
        if self.layers != before:
            self.choose(self.layers)

    def _list(self) -> None:
        offered = [
            layer
            for layer in reversed(self._viewer.layers)
            if is_labels(layer) and not is_result(layer) and layer is not self._segmentation.layer
        ]
        self.layers = [layer for layer in self.layers if layer in offered]
        with QSignalBlocker(self.list):
            if offered != self._offered:
                self._offered = offered
                self.list.clear()
                self.list.addItems([""] * len(offered))
            for layer, item in self._items():
                item.setText(layer.name)
                item.setCheckState(_CHECKED if layer in self.layers else _UNCHECKED)
        self.list.setFixedHeight(min(3, len(offered)) * self.list.sizeHintForRow(0) + 8)
        self.show_row(self.list, bool(offered))

    def _items(self) -> list[tuple[Labels, QListWidgetItem]]:
        return [(at, item) for k, at in enumerate(self._offered) if (item := self.list.item(k))]

    def _read_ticks(self) -> None:
        self.choose([layer for layer, item in self._items() if item.checkState() == _CHECKED])

    def _touch(self, *_: object) -> None:
        self.revision += 1
        self.changed.emit()

    def _ask_for_files(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self, "Open a reference")
        if name:
            self.file_chosen.emit(Path(name))

    def _toggle_baseline(self) -> None:
        name = None if self.baseline else QFileDialog.getExistingDirectory(self, "Baseline folder")
        self.set_baseline(Path(name) if name else None)
