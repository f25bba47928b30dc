"""The dock: its tools, and which of them is active."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer

from ..._viewer.events import Subscriptions
from ..._viewer.objects import name_labels
from ...annotation.propagation import propagate
from ...annotation.wand import Wand
from ...core.progress import Progress
from ...io.failures import FilePath
from ...io.figures import swatch
from ..base import Panel
from ..controls.forms import Fold, Tabs
from ..controls.object_tools import ADD
from . import picker
from .classifier import ClassifierTool
from .folder import FolderTool
from .objects import ObjectFinder
from .scribbles import ACCEPT_KEY, ScribbleTool
from .state import AnnotateState
from .wand import WandTool

WAND_KEY = "W"


class AnnotateWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        introduction = "Show it a few examples, and the rest fills in."
        super().__init__(napari_viewer, "Annotate", introduction)
        self._wand_hooks, state = Subscriptions(), AnnotateState(self)
        self.state, self.image, self.labels, self.names = (
            state,
            state.image,
            state.labels,
            state.names,
        )
        self.folder = FolderTool(state)
        self._folder_fold = Fold("Folder of images", self.folder)
        self.body.add(self._folder_fold)
        state.add_controls()

        self.objects, self.scribbles = ObjectFinder(state), ScribbleTool(state)
        self.wand, self.classifier = WandTool(state), ClassifierTool(state)
        self.picker = self.objects.picker
        self.tool = Tabs({"Scribbles": self.scribbles, f"Wand ({WAND_KEY})": self.wand})
        self.tool.setTabToolTip(0, "Take the brush. Paint a few strokes; the rest fills in.")
        self.tool.setTabToolTip(1, "Click to paint what looks like the clicked spot.")
        self.kind = Tabs({"Separate objects": self.objects, "Areas": self.tool})
        self.kind.setTabToolTip(
            0, "Cells, nuclei, grains: each gets its own label, and is counted."
        )
        self.kind.setTabToolTip(1, "Tissues, phases, parts of a scene: each kind gets one label.")
        self.body.add(self.kind)
        self.body.add(Fold("Classifier", self.classifier))
        self.controls.kind, self.controls.tool = self.kind, self.tool
        self.controls.classifier = self.classifier

        for signal in (self.image.picker.changed, state.probes.changed):
            signal.connect(self.wand.epsilon.reset)
        for control in (self.image.picker, self.labels, self.controls.mode):
            control.changed.connect(lambda *_: state.show_preview())
        self.labels.edited.connect(self._labels_edited)
        self.tool.currentChanged.connect(self._change_tool)
        self.tool.tabBarClicked.connect(lambda _: self.act(state.take_brush))
        self.kind.currentChanged.connect(self._change_kind)
        state.changed.connect(self._show_kind)
        self.labels.changed.connect(self._take_mode)
        self.folder.output.line.textChanged.connect(lambda _: self._folder_fold.expand())
        self._show_kind()
        self.start(self.scribbles.about)
        self._take_mode()
        if state.place:
            self._folder_fold.expand()

    def work_through(self, images: Sequence[FilePath], output: FilePath | None = None) -> None:
        """Step through just these images, in this order. Label all still takes their whole folder.

        Without an `output`, it is the one already chosen, or else the user is asked for one.
        """
        self._folder_fold.expand()
        self.folder.work_through(list(map(Path, images)), Path(output) if output else None)

    def keys(self) -> dict[str, Any]:
        if self.state.result == "objects":
            is_adding = self.objects.tools.tool == ADD
            return {picker.NEXT_KEY: lambda viewer: self.picker.step()} if is_adding else {}
        keys = {WAND_KEY: self._swap_tool, ACCEPT_KEY: self.scribbles.accept_all}
        return keys | ({"Space": self.hold_to_pan} if self.state.has_wand else {})

    def listen(self) -> None:
        self.subscriptions.on_clear(self._wand_hooks.clear)
        self.share_keys(self.folder.keys)
        self._hook_wand()

    def on_shown_or_hidden(self) -> None:
        self.folder.display()  # Another dock may have set the folder's filter.
        if not self.in_front:
            self.objects.put_down()

    async def refresh(self) -> None:
        state = self.state
        self.folder.check_chosen()
        self.controls.plain.enabled = state.probes.value is not None and not state.has_wand
        if (layer := self.labels.layer) is not None:
            name_labels(layer, self.names.value)
        if state.result == "objects":
            await self.objects.refresh()
            return
        await self.call((self.wand if state.has_wand else self.scribbles).refresh, state.inputs())

    def clear(self) -> None:
        self.objects.clear()
        self.scribbles.clear()
        self.wand.clear()

    @staticmethod
    def warm_up(progress: Progress) -> None:
        strokes = np.zeros(swatch().shape[:2], np.uint16)
        strokes[0], strokes[-1] = 1, 2
        for mode in ("everywhere", "regions"):
            propagate(swatch(), strokes, mode=mode, progress=progress)
        Wand(swatch(), progress=progress).select(0, 0)

    def _labels_edited(self, event: Any) -> None:
        if event.type == "paint":
            self.state.show_preview()
        # The wand does not depend on what is painted, only on the array and its place.
        if not (self.state.has_wand and event.type in ("paint", "set_data", "visible")):
            self.schedule()

    def _swap_tool(self, viewer: Viewer) -> None:
        self.tool.setCurrentWidget(self.scribbles if self.state.has_wand else self.wand)

    def _take_mode(self) -> None:
        """A sample's strokes say which fill they were made for."""
        if (layer := self.labels.layer) is not None and "nearsets_fill" in layer.metadata:
            self.controls.mode.value = mode = layer.metadata["nearsets_fill"]
            if mode == "regions":
                self.state.update(result="labels")

    def _show_kind(self) -> None:
        is_areas = self.state.result != "objects"
        self.kind.setCurrentIndex(is_areas)
        self.state.has_brush = not self.state.has_wand if is_areas else self.objects.has_brush

    def _change_kind(self) -> None:
        self.objects.put_down()
        self.state.update(result="labels" if self.kind.currentIndex() else "objects")
        self.state.show_preview()
        self._change_tool()

    def _change_tool(self) -> None:
        if self.isAncestorOf(self.focusWidget()):  # It would pass to a box that swallows the keys.
            self.setFocus()
        is_areas = self.state.result != "objects"
        self.state.has_wand = is_areas and self.tool.currentWidget() is self.wand
        self.state.has_brush = is_areas and not self.state.has_wand
        self.clear()
        self.state.paint_in(self.labels.layer)
        self._hook_wand()
        self.schedule()

    def _hook_wand(self) -> None:
        self.bind_keys()
        self._wand_hooks.clear()
        if self.state.has_wand:
            self._wand_hooks.append(self.viewer.mouse_drag_callbacks, self.wand.on_drag)
