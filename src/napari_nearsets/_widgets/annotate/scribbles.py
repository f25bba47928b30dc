"""The scribble tool: a preview that fills in after each stroke, and what can be done with it."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from napari.layers import Image
from napari.utils.colormaps import Colormap

from ..._viewer.camera import region_on_screen
from ..._viewer.channels import blended_with
from ..._viewer.events import Subscriptions
from ..._viewer.images import ImageView
from ..._viewer.results import Results
from ..._viewer.workers import Job, background
from ...annotation.fill import Fill
from ...annotation.propagation import Mode
from ...annotation.strokes import NothingPainted
from ...core.arrays import shape_text
from ...core.boxes import Box
from ...core.errors import InputError
from ...objects.splitting import likely_background, object_table, split_objects
from ..controls.arguments import LARGEST_LABEL, choice, number, tick
from ..controls.forms import Fold, Form, debounced, row
from ..controls.image import ImagePicker
from .inputs import Inputs, colours_of

if TYPE_CHECKING:
    from .widget import AnnotateWidget

ACCEPT_KEY = "Shift-F"
_LARGEST_ACCEPTED = 2**27  # undo holds the labels from before and after
_REDRAW_MS = 120
_UNCERTAINTY_STYLE = {
    "colormap": Colormap([[1, 1, 1, 0], [1, 0.9, 0.1, 0.9]], name="uncertainty"),
    "contrast_limits": (0, 1),
    "interpolation2d": "linear",
}
_MODES = choice(
    "Fill",
    {"Regions: spread from strokes": "regions", "Everywhere: all that is alike": "everywhere"},
    "Regions: a label spreads from its strokes until it meets a border or another label. "
    "Everywhere: it takes all that looks like its strokes, however far away.",
)
_UNCERTAINTY = tick(
    "Show where it is least sure",
    "Light up, in yellow, where two labels are about as likely: the best place for a stroke.",
)
_BACKGROUND = number(
    "Background",
    LARGEST_LABEL,
    "When splitting into objects, the label that is no object.",
    otherwise="the label at the rim",
)


class ScribbleTool(Form):
    def __init__(self, panel: "AnnotateWidget") -> None:
        super().__init__()
        self._panel, viewer = panel, panel.viewer
        self.preview = Results(viewer, "preview", single=True, opacity=0.4)
        self._uncertainty = Results(
            viewer, "uncertainty", single=True, kind=Image, **_UNCERTAINTY_STYLE
        )
        self._objects, self._fills = Results(viewer, "objects"), Results(viewer, "fill")
        self._shown: tuple[Inputs, Fill, Box | None] | None = None
        self._colours: object = None
        self._accepted = False
        self._view_moved = debounced(self, _REDRAW_MS, self._redraw)

        self.accept_all = panel.button(
            "Accept (Shift+F)",
            "Write the preview into your Labels layer, as one undo step. What is painted stays.",
            self.accept,
        )
        self.accept_selected = panel.button(
            "Accept selected label",
            "Write only the label that is selected in your Labels layer.",
            lambda: self.accept(selected_only=True),
        )
        self.split = panel.button(
            "Split into objects",
            "With “Everywhere”: give each separate object its own number, in a new layer.",
            lambda: panel.call(self._split, panel.inputs()),
        )
        self.other = ImagePicker(
            viewer,
            "Other image",
            in_3d=True,
            rank=lambda layer: layer not in panel.image.layers,
            together=lambda layer: blended_with(layer, viewer) if panel.image.layers[1:] else [],
        )
        self.apply = panel.button(
            "Apply",
            "With “Everywhere”: label that image by a classifier fitted to these strokes.",
            lambda: self._apply(panel.inputs(), self.other.value),
        )
        panel.add_settings(self.refresh, into=self)
        panel.add_settings(self._split, refreshes=False)
        self.add(row(self.accept_all, self.accept_selected))
        self.add(self.split)
        self.add(Fold("Apply to another image", self.other, self.apply))
        self._enable(None)

    def listen(self, subscriptions: Subscriptions) -> None:
        camera = self._panel.viewer.scene.camera
        subscriptions.connect(
            camera.events, ("center", "zoom"), lambda _: self._view_moved.throttle()
        )
        subscriptions.on_clear(self._view_moved.cancel)

    async def refresh(
        self,
        inputs: Inputs,
        /,
        mode: Annotated[Any, _MODES] = "regions",
        uncertainty: Annotated[bool, _UNCERTAINTY] = False,
    ) -> None:
        self._shown, coords = None, inputs.image.coords
        try:
            fill = await inputs.fill(mode)
        except NothingPainted:
            fill = None
        self._panel.show_range(inputs)
        if fill is None or len(fill.labels) < 2:
            self.clear()
            self._panel.status.say(_no_strokes(inputs) if fill is None else _one_label(fill))
            return
        await self._draw(inputs, fill)
        if uncertainty:
            # Stretched to the image, since tiles that stuck out would enlarge the viewer's world.
            down, across = np.divide(coords.shape, fill.grid.shape)[-2:]
            tiles = await background(
                lambda _: coords.place(fill.uncertainty, covers=(down, across))
            )
            self._uncertainty.show(inputs.image.layer, tiles)
        else:
            self._uncertainty.clear()
        self._enable(mode)
        self._panel.status.say("Accepted, as one undo step. " * self._accepted + _next_step(fill))
        self._accepted = False

    def clear(self) -> None:
        self._shown = None
        self.preview.clear()
        self._uncertainty.clear()
        self._enable(None)

    def show_preview(self, shown: bool = True) -> None:
        """Either the preview or what was made from it is visible, as they would tint each other."""
        if shown != self.preview.visible:
            for results in (self.preview, self._uncertainty):
                results.set_visible(shown)
            self._fills.set_visible(not shown)

    def accept(self, selected_only: bool = False) -> Job:
        inputs = self._panel.inputs(to_write=True)
        layer, shape = inputs.labels.layer, inputs.image.coords.shape
        if math.prod(shape) > _LARGEST_ACCEPTED:
            raise InputError(
                f"A fill of {shape_text(shape)} is too large for one undo step. "
                "Save the strokes, and use `nearsets propagate`."
            )
        only = layer.selected_label if selected_only or layer.show_selected_label else None
        return self._accept(inputs, self._panel.controls.mode.value, only)

    async def _accept(self, inputs: Inputs, mode: Mode, only: int | None) -> None:
        fill = await inputs.fill(mode)
        if len(fill.labels) < 2:
            raise InputError(_one_label(fill))
        labels = await background(lambda progress: np.asarray(fill.to_array(progress)))
        chosen = await background(lambda _: labels != 0 if only is None else labels == (only or -1))
        # Painted pixels stay, also those that came after the fill or are finer than the image.
        self._accepted = await inputs.labels.write(labels, chosen, preserve=True) > 0
        if not self._accepted:
            self._panel.status.say("There is nothing new to accept.")

    async def _draw(self, inputs: Inputs, fill: Fill) -> None:
        image, layer = inputs.image, inputs.labels.layer
        region = region_on_screen(image.coords, self._panel.viewer)
        placed = await background(lambda _: inputs.place(fill, region))
        self._shown = inputs, fill, region
        if layer.colormap is not self._colours or fill.is_all_painted:
            self._colours = layer.colormap
            self.preview.clear()
        if not fill.is_all_painted:
            settings = image.settings | {"mode": self._panel.controls.mode.value}
            settings |= {"window": fill.grid.window, "probes": inputs.probes}
            self.preview.show(image.layer, placed, settings, style={"colormap": colours_of(layer)})

    def _redraw(self) -> None:
        if self._panel.busy:
            self._view_moved.throttle()
        elif self._shown is not None:
            inputs, fill, region = self._shown
            if region != region_on_screen(inputs.image.coords, self._panel.viewer):
                self._panel.runner.start(self._draw(inputs, fill))

    async def _split(
        self, inputs: Inputs, /, *, background_label: Annotated[int | None, _BACKGROUND] = None
    ) -> None:
        image, fill = inputs.image, await inputs.fill("everywhere")
        kinds = await background(fill.to_array)
        behind = background_label or await background(lambda _: likely_background(kinds))
        objects = await background(
            lambda progress: split_objects(kinds, background=behind, progress=progress)
        )
        placed, table = await background(
            lambda _: (image.coords.place(objects), image.with_areas(object_table(objects, kinds)))
        )
        settings = image.settings | {"background": behind}
        self.show_preview(False)
        layer = self._objects.show(image.layer, placed, settings, features=table, visible=True)
        self._panel.viewer.layers.selection.active = layer  # so that it is what gets saved
        self._panel.status.say(
            f"Objects found: {len(table) - 1:,}, with label {behind} as the background."
        )

    async def _apply(self, inputs: Inputs, other: ImageView) -> None:
        propagator = await inputs.propagator()
        classifier = await background(lambda _: propagator.learn(inputs.labels.read()))
        labels = await background(
            lambda progress: classifier.apply(other.picture(), progress=progress)
        )
        placed = await background(lambda _: other.coords.place(labels))
        if other.layer not in self._panel.viewer.layers:
            raise InputError(f"“{other.layer.name}” was removed before it was labelled.")
        self.show_preview(False)
        settings = other.settings | {"learned_from": list(inputs.image.names)}
        style = {"opacity": 0.4, "colormap": colours_of(inputs.labels.layer)}
        self._fills.show(other.layer, placed, settings, style=style)

    def _enable(self, mode: Mode | None) -> None:
        for control in (self.accept_all, self.accept_selected):
            control.setEnabled(mode is not None)
        for control in (self.split, self.apply):
            control.setEnabled(mode == "everywhere")


def _no_strokes(inputs: Inputs) -> str:
    text = (
        "With your Labels layer's brush, paint a stroke on an object. "
        "Then press M for a new label, and paint one on the background."
    )
    if inputs.image.coords.plane:
        return f"{text} Or tick “All planes” to fill this plane from strokes on others."
    return text


def _next_step(fill: Fill) -> str:
    if fill.is_all_painted:
        return (
            "Everything is labelled. To change a part, paint over it, or erase it and add strokes. "
            "To keep the labels, use File ▸ Save Selected Layers."
        )
    return f"{len(fill.labels)} labels. Add a stroke wherever the preview is wrong, then accept."


def _one_label(fill: Fill) -> str:
    return (
        f"Only label {fill.labels[0]} is painted. "
        "Mark the background too, with a stroke in another label (press M for a new one)."
    )
