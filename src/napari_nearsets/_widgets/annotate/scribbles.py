"""The scribble tool: a preview that fills in after each stroke, and what can be done with it."""

from typing import Annotated, Any

import numpy as np
from napari.layers import Image
from napari.utils.colormaps import Colormap

from ..._viewer.camera import go_close, region_on_screen
from ..._viewer.coordinates import Placed, set_transform
from ..._viewer.events import Subscriptions
from ..._viewer.labels import LabelsView
from ..._viewer.objects import name_labels
from ..._viewer.results import Results
from ..._viewer.workers import Job, background
from ...annotation.fill import Contradiction, Fill
from ...annotation.propagation import Mode
from ...annotation.strokes import NothingPainted, check_labels
from ...core.arrays import AnyArray, check_fits
from ...core.boxes import Box, blocks, box_at, read_box
from ...core.words import counted
from ..controls.arguments import choice, tick
from ..controls.forms import Form, debounced, text_label
from .state import AnnotateState, Inputs, colours_of

ACCEPT_KEY = "Shift-F"
_LARGEST_ACCEPTED = 2**27  # undo holds the labels from before and after
_REDRAW_MS = 120
_NO_STROKES = (
    "Paint a stroke on an area. Then press M for a new label, and paint one on the background."
)
_ALL_PAINTED = (
    "Everything is labelled. To change a part, paint over it, or erase it and add strokes. "
    "To keep the labels, use File ▸ Save Selected Layers."
)
_UNCERTAINTY_STYLE = {
    "colormap": Colormap([[1, 1, 1, 0], [1, 0.9, 0.1, 0.9]], name="uncertainty"),
    "contrast_limits": (0, 1),
    "interpolation2d": "linear",
}
_MODES = choice(
    "Fill",
    {"Everywhere: all that is alike": "everywhere", "Regions: spread from strokes": "regions"},
    "Regions: a label spreads from its strokes until it meets a border or another label. "
    "Everywhere: it takes all that looks like its strokes, however far away.",
)
_UNCERTAINTY = tick(
    "Show where it is least sure",
    "Light up, in yellow, where two labels are about as likely: the best place for a stroke.",
)


class ScribbleTool(Form):
    def __init__(self, state: AnnotateState) -> None:
        super().__init__()
        panel, viewer = state.panel, state.viewer
        self._state, self._panel = state, panel
        self.preview = Results(viewer, "preview", single=True, opacity=0.4)
        self._uncertainty = Results(
            viewer, "uncertainty", single=True, kind=Image, **_UNCERTAINTY_STYLE
        )
        self._shown: tuple[Inputs, Fill, Box | None] | None = None
        self._colours: tuple[object, int] = None, 0
        self._accepted = False
        self._view_moved = debounced(self, _REDRAW_MS, self._redraw)

        self.accept_all = panel.button(
            "Accept (Shift+F)",
            "Write the preview into your Labels layer, as one undo step. What is painted stays. "
            "While napari shows only the selected label, only that is written.",
            self.accept,
        )
        self.about = text_label()
        panel.add_settings(self.refresh, into=self)
        self.add(self.accept_all)
        for results in (self.preview, self._uncertainty):
            state.preview_toggled.connect(results.set_visible)
        self._enable(None)

    def listen(self, subscriptions: Subscriptions) -> None:
        camera = self._panel.viewer.scene.camera
        subscriptions.connect(
            camera.events, ("center", "zoom"), lambda _: self._view_moved.throttle()
        )
        subscriptions.on_clear(self._view_moved.cancel)
        subscriptions.connect(self._panel.viewer.dims.events, ("ndisplay",), self._panel.schedule)

    async def refresh(
        self,
        inputs: Inputs,
        /,
        mode: Annotated[Any, _MODES] = "everywhere",
        uncertainty: Annotated[bool, _UNCERTAINTY] = False,
    ) -> None:
        self._shown, coords = None, inputs.image.coords
        if await background(lambda _: _is_all_painted(inputs.labels.read())):
            self.clear()
            self._panel.status.say("Accepted, as one undo step. " * self._accepted + _ALL_PAINTED)
            self._accepted = False
            return
        try:
            fill = await inputs.fill(mode)
        except NothingPainted:
            fill = None
        self._state.show_range(inputs.image)
        if fill is None or len(fill.labels) < 2:
            self._say_what_to_paint(inputs, fill)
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
        self.about.setText(_about(fill))
        if fill.contradictions:
            self._point_out(inputs, fill.contradictions)
        else:
            self._panel.status.say(
                "Accepted, as one undo step. " * self._accepted + _next_step(fill)
            )
        self._accepted = False

    def clear(self, for_good: bool = True) -> None:
        self._shown = None
        for results in (self.preview, self._uncertainty):
            (results.clear if for_good else results.withdraw)()
        self.about.setText("")
        self._enable(None)

    def _say_what_to_paint(self, inputs: Inputs, fill: Fill | None) -> None:
        text, say = _NO_STROKES if fill is None else _one_label(fill), self._panel.status.say
        if inputs.image.coords.plane:
            self.clear(for_good=False)  # the next plane may have strokes
            all_planes = self._state.image.all_planes
            say(text, "Use the strokes of all planes", lambda: all_planes.set_value(True))
        else:
            self.clear()
            say(text)

    def accept(self) -> Job:
        inputs = self._state.inputs(to_write=True)
        layer, shape = inputs.labels.layer, inputs.image.coords.shape
        advice = "Save the strokes, and use `nearsets propagate`."
        check_fits(shape, _LARGEST_ACCEPTED, "one undo step", advice)
        only = layer.selected_label if layer.show_selected_label else None
        return self._accept(inputs, self._panel.controls.mode.value, only)

    async def _accept(self, inputs: Inputs, mode: Mode, only: int | None) -> None:
        fill = await inputs.fill(mode)
        check_labels(fill.labels)
        labels = await background(lambda progress: np.asarray(fill.to_array(progress)))
        chosen = await background(lambda _: labels != 0 if only is None else labels == (only or -1))
        if (shown := self._state.shown) and shown.name == inputs.name:
            # They get a layer of their own, or the classifier would learn from its own guesses.
            viewer, accepted = self._panel.viewer, shown.layers["accepted"]
            set_transform(accepted, inputs.image.coords.transform)
            if accepted not in viewer.layers:
                viewer.layers.insert(viewer.layers.index(inputs.labels.layer), accepted)
                self._state.paint_in(inputs.labels.layer)
            name_labels(accepted, inputs.settings.names)
            await LabelsView.of(accepted, inputs.image, viewer).write(
                labels, chosen, preserve=False
            )
            self._state.show_preview(False)
            self._panel.status.say(f"Accepted into “{accepted.name}”. Label all keeps it.")
            return
        # Painted pixels stay, also those that came after the fill or are finer than the image.
        self._accepted = await inputs.labels.write(labels, chosen, preserve=True) > 0
        if not self._accepted:
            self._panel.status.say("There is nothing new to accept.")

    async def _draw(self, inputs: Inputs, fill: Fill) -> None:
        image, layer = inputs.image, inputs.labels.layer
        region = region_on_screen(image.coords, self._panel.viewer)
        placed = await background(lambda _: inputs.place(fill, region))
        behind = (
            (inputs.settings.background or fill.classifier.background) if fill.classifier else 0
        )
        if self._panel.viewer.dims.ndisplay == 3 and behind:  # It would hide all else.
            data = placed.data
            placed = Placed(await background(lambda _: data * (data != behind)), placed.transform)
        self._shown = inputs, fill, region
        colours, before = (
            (layer.colormap, behind * (self._panel.viewer.dims.ndisplay == 2)),
            self._colours,
        )
        if colours[0] is not before[0] or colours[1] != before[1]:
            self._colours = colours
            self.preview.clear()
        settings = image.settings | {"mode": self._panel.controls.mode.value}
        settings |= {"window": fill.window, "probes": inputs.settings.probes}
        style = {"colormap": colours_of(layer, colours[1])}
        shown = self.preview.show(image.layer, placed, settings, style=style)
        name_labels(shown, inputs.settings.names)

    def _redraw(self) -> None:
        if self._panel.busy:
            self._view_moved.throttle()
        elif self._shown is not None:
            inputs, fill, region = self._shown
            if region != region_on_screen(inputs.image.coords, self._panel.viewer):
                self._panel.runner.start(self._draw(inputs, fill))

    def _point_out(self, inputs: Inputs, strokes: tuple[Contradiction, ...]) -> None:
        (label, position), more = strokes[0], len(strokes) > 1

        def show() -> None:
            go_close(box_at(position), inputs.image.coords, self._panel.viewer)
            self._point_out(inputs, (*strokes[1:], strokes[0]))

        name = inputs.settings.names.get(label, f"label {label}")
        self._panel.status.warn(
            f"A stroke of {name} crosses what looks like another label"
            + (f" (one of {len(strokes)})." if more else ".")
            + " If it slipped, erase that part.",
            "Show me",
            show,
        )

    def _enable(self, mode: Mode | None) -> None:
        self.accept_all.setEnabled(mode is not None)


def _about(fill: Fill) -> str:
    if (classifier := fill.classifier) is None:
        return f"Tiles of {fill.window} px."
    count = len(classifier.examples)
    return f"{classifier} Fitted to strokes on {counted(count, 'image')}."


def _is_all_painted(labels: AnyArray) -> bool:
    """Tell whether several labels leave nothing to fill in. It stops at the first blank block."""
    parts = (read_box(labels, box) for box in blocks(labels.shape))
    return all(part.all() for part in parts) and bool(labels.min() < labels.max())


def _next_step(fill: Fill) -> str:
    return f"{len(fill.labels)} labels. Add a stroke wherever the preview is wrong, then accept."


def _one_label(fill: Fill) -> str:
    return (
        f"Only label {fill.labels[0]} is painted. "
        "Mark the background too, with a stroke in another label (press M for a new one)."
    )
