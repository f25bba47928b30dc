"""The dock: the layers and settings that both tools share, and which tool is active."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from napari import Viewer
from napari.layers import Labels

from ..._viewer.coordinates import Coordinates
from ..._viewer.events import Subscriptions
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.opening import add_labels
from ..._viewer.workers import Offer, background
from ...annotation.propagation import propagate
from ...annotation.wand import Wand
from ...annotation.workspace import Training
from ...core.arrays import as_array
from ...core.progress import Progress
from ...io.failures import FilePath
from ...io.figures import swatch
from ...probes.selection import ProbeChoice
from ..base import Panel
from ..controls.arguments import AutoTileSize, tick
from ..controls.forms import Fold, Tabs
from ..controls.image import ImagePicker
from ..controls.layers import LayerPicker, is_labels
from ..controls.probes import ProbePicker
from . import folder, picker
from .classifier import ClassifierTool
from .inputs import Inputs
from .names import LabelNames, name_labels
from .objects import is_objects_layer
from .scribbles import ACCEPT_KEY, ScribbleTool
from .wand import WandTool

WAND_KEY = "W"
_PLAIN = tick(
    "With tone and texture",
    "Scribbles use the chosen probes together with the usual tone and texture. "
    "Untick to use the probes alone.",
)


class AnnotateWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        introduction = "Paint a few strokes or click, and the rest fills in."
        super().__init__(napari_viewer, "Annotate", introduction)
        self._wand_hooks = Subscriptions()
        self.image = ImagePicker(self.viewer, in_3d=True)
        self.labels = LayerPicker(
            self.viewer,
            "Labels",
            is_labels,
            "The layer that you paint in.",
            rank=lambda layer: -1 if is_objects_layer(layer) else 1,
        )
        self.names, self.folder = LabelNames(self.labels), folder.FolderTool(self)
        self._folder_fold = Fold("Folder of images", self.folder)
        self.body.add(self._folder_fold)
        probes = ProbePicker(self.image)
        self.add_settings(self._inputs, image=self.image, labels=self.labels)
        self.add_settings(self._training, names=self.names, probes=probes)
        self.classifier, self.picker = ClassifierTool(self), picker.ObjectPicker(self)
        self.scribbles, self.wand = ScribbleTool(self), WandTool(self)
        self.tool = Tabs({"Scribbles": self.scribbles, f"Wand ({WAND_KEY})": self.wand})
        self.tool.setTabToolTip(0, "Take the brush. Paint a few strokes; the rest fills in.")
        self.tool.setTabToolTip(1, "Click to paint what looks like the clicked spot.")
        self.body.add(self.tool)
        self.body.add(Fold("Classifier", self.classifier))
        self.controls.tool, self.controls.classifier = self.tool, self.classifier

        for signal in (self.image.picker.changed, probes.changed):
            signal.connect(self.wand.epsilon.reset)
        for control in (self.image.picker, self.labels, self.controls.mode):
            control.changed.connect(lambda *_: self.scribbles.show_preview())
        self.labels.edited.connect(self._labels_edited)
        self.tool.currentChanged.connect(self._change_tool)
        self.tool.tabBarClicked.connect(lambda _: self.paint_in(self.labels.layer))
        self.controls.connected.changed.connect(self._change_tool)
        self.names.changed.connect(lambda: self.act(self.folder.save_names))
        self.labels.changed.connect(self._take_mode)
        self.start(self.scribbles.about)
        self._take_mode()
        if self.folder.place:
            self._folder_fold.expand()

    def work_through(self, images: Sequence[FilePath], output: FilePath | None = None) -> None:
        """Step through just these images, in this order. Label all still takes their whole folder.

        Without an `output`, it is the one already chosen, or else the user is asked for one.
        """
        self._folder_fold.expand()
        self.folder.work_through(list(map(Path, images)), Path(output) if output else None)

    @property
    def _has_wand(self) -> bool:
        return self.tool.currentWidget() is self.wand

    def keys(self) -> dict[str, Any]:
        keys = {
            WAND_KEY: self._swap_tool,
            ACCEPT_KEY: self.scribbles.accept_all,
            **self.folder.keys,
        }
        if self._has_wand and self.wand.takes_objects:
            return keys | {picker.NEXT_KEY: lambda viewer: self.picker.step()}
        return keys | ({"Space": self.wand.hold_to_pan} if self._has_wand else {})

    def listen(self) -> None:
        self.subscriptions.on_clear(self._wand_hooks.clear)
        self._hook_wand()

    async def refresh(self) -> None:
        self.folder.check_chosen()
        self.controls.plain.enabled = self.controls.probes.value is not None and not self._has_wand
        for control in (self.wand.epsilon, self.wand.grow, self.wand.shrink):
            control.setEnabled(not self.wand.takes_objects)
        if (layer := self.labels.layer) is not None:
            name_labels(layer, self.names.value)
        if self._has_wand and self.wand.takes_objects:
            self.picker.clear()
            self.status.say(picker.HINT)
            image = self.image.value  # so that the first click does not wait for its range
            self.image.show_range(await background(lambda _: image.picture().stretched()))
            return
        await self.call((self.wand if self._has_wand else self.scribbles).refresh, self.inputs())

    def clear(self) -> None:
        self.scribbles.clear()
        self.wand.clear()

    @staticmethod
    def warm_up(progress: Progress) -> None:
        strokes = np.zeros(swatch().shape[:2], np.uint16)
        strokes[0], strokes[-1] = 1, 2
        for mode in ("everywhere", "regions"):
            propagate(swatch(), strokes, mode=mode, progress=progress)
        wand = Wand(swatch(), progress=progress)
        wand.select(0, 0)
        wand.objects_at(0, 0)

    def inputs(self, to_write: bool = False) -> Inputs:
        inputs: Inputs = self.call(self._inputs)
        layer = inputs.labels.layer
        if to_write and not inputs.labels.is_writable:
            text = f"“{layer.name}” is read-only, so nothing was written."
            raise Offer(text, "Go on in a copy", lambda: self._copy(layer))
        return inputs

    def training(self) -> Training:
        training: Training = self.call(self._training)
        return training

    def show_range(self, inputs: Inputs) -> None:
        self.image.show_range(inputs.image.whole_picture().stretched())

    def paint_in(self, layer: Labels | None) -> None:
        """Make it the layer that the active tool paints in."""
        if layer is not None:
            self.labels.choose(layer)
            self.viewer.layers.selection.active = layer
            layer.mode = "pan_zoom" if self._has_wand else "paint"

    def _inputs(self, image: ImageView, labels: Labels | None) -> Inputs:
        if labels is None:
            raise self.image.offer_labels("You need a layer to paint in.", self.paint_in)
        view, shown = LabelsView.of(labels, image, self.viewer), self.folder.shown
        if shown:
            return Inputs(image, view, self.training(), shown.name, shown.workspace)
        return Inputs(image, view, self.training(), image.layer.name)

    def _training(
        self,
        names: dict[int, str],
        probes: ProbeChoice,
        window: AutoTileSize = None,
        *,
        plain: Annotated[bool, _PLAIN] = True,
    ) -> Training:
        loaded = self.classifier.value
        names = {**loaded.names, **names} if loaded else names
        return Training(loaded, window, probes, plain or probes is None, names)

    async def _copy(self, layer: Labels) -> None:
        place = Coordinates.of(layer, self.viewer, all_planes=True).transform
        data = as_array(layer.data[0] if layer.multiscale else layer.data)
        array = await background(lambda _: np.asarray(data))
        copy = add_labels(self.viewer, array, f"{layer.name} copy", **place)
        copy.selected_label, layer.visible = layer.selected_label, False
        self.paint_in(copy)

    def _labels_edited(self, event: Any) -> None:
        if event.type == "paint":
            self.scribbles.show_preview()
        # The wand does not depend on what is painted, only on the array and its place.
        if not (self._has_wand and event.type in ("paint", "set_data", "visible")):
            self.schedule()

    def _swap_tool(self, viewer: Viewer) -> None:
        self.tool.setCurrentWidget(self.scribbles if self._has_wand else self.wand)

    def _take_mode(self) -> None:
        """A sample's strokes say which fill they were made for."""
        if (layer := self.labels.layer) is not None and "nearsets_fill" in layer.metadata:
            self.controls.mode.value = layer.metadata["nearsets_fill"]

    def _change_tool(self) -> None:
        if self.isAncestorOf(self.focusWidget()):  # it would pass to a box that swallows the keys
            self.setFocus()
        self.clear()
        self.paint_in(self.labels.layer)
        self._hook_wand()
        self.schedule()

    def _hook_wand(self) -> None:
        self.bind_keys()
        self._wand_hooks.clear()
        if self._has_wand and self.wand.takes_objects:
            self.picker.listen(self._wand_hooks)
        elif self._has_wand:
            self._wand_hooks.append(self.viewer.mouse_drag_callbacks, self.wand.on_drag)
