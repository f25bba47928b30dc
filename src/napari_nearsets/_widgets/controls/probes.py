"""Choosing what "looks alike" means: a named set of probes, or single ones with weights."""

from collections.abc import Mapping
from typing import Any

from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QComboBox, QHeaderView, QTreeWidget, QTreeWidgetItem

from ..._viewer.events import Subscriptions
from ...probes import registry
from ...probes.selection import ProbeChoice, default_set, weights_of
from .forms import Form, tip
from .image import ImagePicker
from .layers import LayerPicker

_AUTOMATIC, _OWN = "automatic", "my own choice"
_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class ProbePicker(Form):
    """A drop-down of sets. Its last entry opens a list of all probes, with their weights."""

    changed = Signal()

    def __init__(self, *images: ImagePicker, objects: LayerPicker[Any] | None = None) -> None:
        """The probes of objects are offered while a layer of `objects` is chosen."""
        super().__init__()
        self._images, self._objects = images, objects
        self._weights: dict[str, float] = {}
        self._offered: list[str] = []
        self.sets = tip(QComboBox(), "What makes two tiles look alike: colour, texture, and so on.")
        self.tree: QTreeWidget = tip(
            QTreeWidget(), "Tick the probes to use. Double-click a weight to change it."
        )
        self.tree.setHeaderLabels(["Probe", "Weight"])
        self.tree.setRootIsDecorated(False)
        self.tree.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.tree.setFixedHeight(170)
        if header := self.tree.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
            header.resizeSection(1, 60)
        self.add(self.sets, "Probes")
        self.add(self.tree)
        self._offer()
        self.sets.currentIndexChanged.connect(self._choose_set)
        self.tree.itemChanged.connect(self._edit)
        self.tree.itemDoubleClicked.connect(lambda item, _: self.tree.editItem(item, 1))
        for picker in filter(None, (*images, objects)):
            picker.changed.connect(self._offer)

    def listen(self, subscriptions: Subscriptions) -> None:
        subscriptions.append(registry.watchers, self._offer)
        self._offer()

    @property
    def value(self) -> ProbeChoice:
        """None when automatic, which leaves the choice to the function that is called."""
        name: str = self.sets.currentText()
        ticked = {
            probe: weight for probe, weight in self._weights.items() if probe in self._offered
        }
        if name == _OWN:
            return ticked
        return name if self.sets.currentIndex() else None

    @value.setter
    def value(self, probes: str | Mapping[str, float] | None) -> None:
        if isinstance(probes, Mapping):
            self._weights = dict(probes)
        with QSignalBlocker(self.sets):
            self.sets.setCurrentIndex(0)
            self.sets.setCurrentText(_OWN if isinstance(probes, Mapping) else probes or "")
        self._choose_set()

    @property
    def _has_colour(self) -> bool:
        return any(image.has_colour for image in self._images)

    @property
    def _has_objects(self) -> bool:
        return bool(self._objects and self._objects.layer)

    def _offer(self) -> None:
        probes = registry.listed_probes(colour=self._has_colour, objects=self._has_objects)
        names = list(probes)
        if names == self._offered:
            return
        self._offered, before = names, self.sets.currentText()
        sets = {_AUTOMATIC: "What suits this image and this task"}
        for name, probe_set in registry.known_sets().items():
            is_for_objects = any(registry.look_up(it)[0].needs_objects for it in probe_set.weights)
            if {name, *probe_set.weights} & set(names) and self._has_objects >= is_for_objects:
                sets[name] = probe_set.help
        sets[_OWN] = "Tick single probes, and weigh them"
        with QSignalBlocker(self.sets), QSignalBlocker(self.tree):
            self.sets.clear()
            self.sets.addItems(list(sets))
            for k, help in enumerate(sets.values()):
                self.sets.setItemData(k, help, Qt.ItemDataRole.ToolTipRole)
            self.sets.setCurrentText(before)
            self.tree.clear()
            for name, help in probes.items():
                item = QTreeWidgetItem(self.tree, [f"{name} – {help}"])
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        self._choose_set()

    def _choose_set(self) -> None:
        name, automatic = self.sets.currentText(), default_set(self._has_colour, self._has_objects)
        if self._objects:  # Other widgets leave the choice to their job.
            self.sets.setItemText(0, f"{_AUTOMATIC}: {automatic}")
        name = name if self.sets.currentIndex() else _AUTOMATIC
        if name != _OWN:
            start = automatic if name == _AUTOMATIC else name
            has_row = start in self._offered
            self._weights = {start: 1.0} if has_row else weights_of(start, colour=self._has_colour)
        with QSignalBlocker(self.tree):
            for probe, item in self._items().items():
                item.setCheckState(0, _CHECKED if probe in self._weights else _UNCHECKED)
                item.setData(1, Qt.ItemDataRole.EditRole, float(self._weights.get(probe, 1)))
        self.show_row(self.tree, name == _OWN)
        self.changed.emit()

    def _edit(self) -> None:
        ticked = {
            name: item for name, item in self._items().items() if item.checkState(0) == _CHECKED
        }
        self.value = {name: item.data(1, Qt.ItemDataRole.EditRole) for name, item in ticked.items()}

    def _items(self) -> dict[str, QTreeWidgetItem]:
        items = map(self.tree.topLevelItem, range(len(self._offered)))
        return {name: item for name, item in zip(self._offered, items, strict=True) if item}
