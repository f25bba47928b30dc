"""Choosing the references, and the baseline for NPR."""

from pathlib import Path
from typing import Any

from napari import Viewer
from napari.layers import Labels
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog

from ..._viewer.events import LIST_EVENTS, TRANSFORM_EVENTS, Subscriptions
from ..._viewer.results import is_result
from ..controls.basic import Control, Form, button, check_box
from ..controls.layers import LayerList, LayerPicker, is_labels

_NO_BASELINE = "Choose a folder…"
EDIT_EVENTS = ("data", "set_data", "visible", "paint", *TRANSFORM_EVENTS)


class ReferencePicker(Control):
    """A list of the other Labels layers to tick. `details` belongs in the fold."""

    changed = Signal()
    file_chosen = Signal(object)

    def __init__(self, viewer: Viewer, segmentation: LayerPicker) -> None:
        super().__init__()
        self._viewer, self._segmentation = viewer, segmentation
        self._on_layers = Subscriptions()
        self.revision = 0
        self.baseline: Path | None = None
        self.list = LayerList("Tick the layers that hold a right answer, if you have any.")
        self.open_button = button(
            "Open ground truth…",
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
        self.add("References", self.open_button)
        self.add("", self.list)
        self.details = Form()
        self.details.add("", self.ignore_zero)
        self.details.add("Baseline", self.baseline_button)
        self.list.changed.connect(lambda: self.choose(self.layers))
        self.ignore_zero.toggled.connect(self._touch)
        segmentation.changed.connect(self._update)

    @property
    def layers(self) -> list[Labels]:
        return self.list.ticked

    def listen(self, subscriptions: Subscriptions) -> None:
        subscriptions.connect(self._viewer.layers.events, LIST_EVENTS, self._update)
        subscriptions.on_clear(self._on_layers.clear)
        self.choose(self.layers)

    def choose(self, layers: list[Labels]) -> None:
        self._list(layers)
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
        self._list(before)
        if self.layers != before:
            self.choose(self.layers)

    def _list(self, ticked: list[Labels]) -> None:
        offered = [
            layer
            for layer in reversed(self._viewer.layers)
            if is_labels(layer) and not is_result(layer) and layer is not self._segmentation.layer
        ]
        self.list.offer(offered, ticked)
        self.show_row(self.list, bool(offered))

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
