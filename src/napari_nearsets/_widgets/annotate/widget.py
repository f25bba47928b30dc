"""The dock: the layers and settings that both tools share, and which tool is in hand."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Labels
from napari.utils.key_bindings import coerce_keybinding
from qtpy.QtWidgets import QTabBar

from ..._viewer.events import Subscriptions
from ..._viewer.labels import LabelsView
from ...annotation.propagation import propagate
from ...annotation.wand import Wand
from ...core.progress import Progress
from ...io.figures import swatch
from ..base import Panel
from ..controls.basic import check_box, leave_focus
from ..controls.layers import LayerPicker, is_labels
from ..controls.painted import image_picker, no_labels
from ..controls.probes import ProbePicker
from ..controls.settings import window_box
from .scribbles import ACCEPT_KEY, ScribbleTool
from .target import Target
from .wand import WandTool

WAND_KEY = "W"
_SCRIBBLES, _WAND = range(2)
_PAINTING = ("labels_update", "paint", "set_data", "visible")


class AnnotateWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "A few strokes or a click, and the segment fills in.")
        self._wand_hooks = Subscriptions()
        self.image = image_picker(self.viewer)
        self.labels = LayerPicker(
            self.viewer, "Labels", is_labels, "The Labels layer that you paint in."
        )
        self.tool = QTabBar()
        leave_focus(self.tool)
        self.tool.setDrawBase(False)
        self.tool.addTab("Scribbles")
        self.tool.addTab(f"Wand ({WAND_KEY})")
        self.tool.setTabToolTip(
            _SCRIBBLES, "Take the brush. Paint a few strokes; the rest fills in."
        )
        self.tool.setTabToolTip(_WAND, "Click to paint what looks like the clicked spot.")
        self.scribbles = ScribbleTool(self, self.image, self._target)
        self.wand = WandTool(self, self.image, self._target)
        self.tile_size = window_box()
        self.probes = ProbePicker(self.image)
        self.plain = check_box(
            "With tone and texture",
            "Scribbles use the chosen probes together with the usual tone and texture. "
            "Untick to use the probes alone.",
            checked=True,
        )
        for control in (self.image, self.labels, self.probes):
            self.body.add(None, control)
        self.body.add("Tile size", self.tile_size)
        for tool in (self.tool, self.scribbles, self.wand):
            self.body.add(None, tool)
        self.more.add("", self.plain)
        self.more.add("Background", self.scribbles.background)
        self.more.add(None, self.image.details)
        self.body.show_row(self.wand, False)

        for signal in (
            *(self.image.changed, self.labels.changed, self.probes.changed),
            *(self.tile_size.valueChanged, self.plain.toggled),
        ):
            signal.connect(self._start_afresh)
        for signal in (self.image.picker.changed, self.probes.changed):
            signal.connect(self.wand.epsilon.reset)
        self.labels.touched.connect(self._labels_touched)
        self.tool.currentChanged.connect(self._change_tool)
        self.tool.tabBarClicked.connect(lambda _: self.take_up(self.labels.layer))
        self.start()

    @property
    def _has_wand(self) -> bool:
        return self.tool.currentIndex() == _WAND

    def listen(self) -> None:
        self.scribbles.listen()
        self._bind(self.subscriptions, WAND_KEY, lambda viewer: self._swap_tool())
        self._bind(self.subscriptions, ACCEPT_KEY, lambda viewer: self._accept())
        self.subscriptions.on_clear(self._wand_hooks.clear)
        self._hook_wand()

    def refresh(self) -> None:
        self.more.form.show_row(self.plain, self.probes.value() is not None and not self._has_wand)
        self.image.source()
        if self.labels.layer is None:
            raise no_labels("You need a layer to paint in.", self.image, self.viewer, self.take_up)
        (self.wand if self._has_wand else self.scribbles).refresh(self._target())

    @staticmethod
    def warm_up(progress: Progress) -> None:
        strokes = np.zeros(swatch().shape[:2], np.uint16)
        strokes[0], strokes[-1] = 1, 2
        propagate(swatch(), strokes, progress=progress)
        Wand(swatch(), progress=progress).select(0, 0)

    def forget(self) -> None:
        self.scribbles.forget()
        self.wand.forget()

    def _target(self) -> Target:
        source = self.image.source()
        layer = self.labels.required("Add a Labels layer to paint in.")
        probes = self.probes.value()
        return Target(
            source,
            LabelsView.of(layer, source, self.viewer),
            self.tile_size.value() or None,
            probes,
            probes is None or self.plain.isChecked(),
        )

    def _start_afresh(self, *_: object) -> None:
        self.scribbles.drop_actions()
        self.wand.drop_edits()
        self.schedule()

    def _labels_touched(self, event: Any) -> None:
        # The brush sends `labels_update` at each move, and `paint` when its stroke ends.
        # The wand minds no painting, but does mind a new array or a new place for it.
        ignored = _PAINTING if self._has_wand else ("labels_update",)
        if event.type not in ignored:
            self._start_afresh()

    def take_up(self, layer: Labels | None) -> None:
        """Make it the layer that the tool in hand paints in."""
        if layer is None:
            return
        self.labels.choose(layer)
        self.viewer.layers.selection.active = layer
        layer.mode = "pan_zoom" if self._has_wand else "paint"

    def _swap_tool(self) -> None:
        if self.in_front:
            self.tool.setCurrentIndex(_SCRIBBLES if self._has_wand else _WAND)

    def _accept(self) -> None:
        if self.in_front:
            self.scribbles.accept_all.click()

    def _change_tool(self) -> None:
        if self.isAncestorOf(self.focusWidget()):  # it would pass to a box that swallows the keys
            self.setFocus()
        self.forget()
        self.body.show_row(self.scribbles, not self._has_wand)
        self.more.form.show_row(self.scribbles.background, not self._has_wand)
        self.body.show_row(self.wand, self._has_wand)
        self.take_up(self.labels.layer)
        self._hook_wand()
        self._start_afresh()

    def _hook_wand(self) -> None:
        self._wand_hooks.clear()
        if self._has_wand:
            self._wand_hooks.append(self.viewer.mouse_drag_callbacks, self.wand.on_drag)
            self._wand_hooks.on_clear(self.wand.drop_edits)
            self._bind(self._wand_hooks, "Space", self.wand.hold_to_pan)

    def _bind(self, hooks: Subscriptions, key: str, pressed: Callable[[Viewer], object]) -> None:
        """Bind a key in this viewer, unless the user or another plugin has."""
        binding, keymap = coerce_keybinding(key), self.viewer.keymap
        if binding not in keymap:
            self.viewer.bind_key(key, pressed)
            hooks.on_clear(lambda: keymap.get(binding) is pressed and keymap.pop(binding))
