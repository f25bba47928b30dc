"""How near two images are, and where they differ."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from magicgui.widgets import SpinBox
from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..._viewer.channels import blended_with, is_image
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.side_by_side import SideBySide
from ..._viewer.workers import background, pause
from ...comparison.images import REPORT_PRESET
from ...comparison.relations import all_relations
from ...core.arrays import Floats
from ...core.errors import InputError
from ...probes.description import DEFAULT_WINDOW
from ...probes.selection import ProbeChoice
from ...sets.space import epsilon_stops
from ..base import Panel
from ..controls.arguments import AutoTileSize, EpsilonSlider, Label, choice, number, tick
from ..controls.forms import Fold, Form, text_label
from ..controls.image import ImagePicker
from ..controls.layers import LayerPicker, is_labels
from ..controls.probes import ProbePicker
from .answers import Answers, StackPlot
from .changes import Changes
from .folders import Pairs
from .kinds import Kinds
from .state import CompareState, Input, aligned_of, at_plane, comparison_of, length_of

_HEAT = tick("Light up differences", "A heat map over each image.")
_RESIZE = tick("Bring both to one size", "Size alone is then no difference.")
_SIDE_BY_SIDE = tick("Side by side", "Use napari's grid to show both.")
_ALIGN = choice(
    "Movement",
    {"any that shows": True, "a shift alone": "shift", "none": False},
    "What to allow for in laying the second image on the first.",
)
_EXPOSURE = choice(
    "Exposure",
    {"any that shows": True, "a gain alone": "gain", "an offset alone": "offset", "none": False},
    "What change of brightness to take for the camera's, and not for the scene's.",
)
_BY_PROBES = tick(
    "Changes by the probes",
    "A tile has changed if the other image has none within ε close by, by the chosen probes.",
)
_SHOW = choice(
    "Show",
    {"whichever suits": "automatic", "what changed": "differences", "map of kinds": "kinds"},
    "Two images of one scene show what changed. Other pairs show which kinds of thing one image "
    "has more of, wherever they are.",
)


class PlaneChoice(SpinBox):
    """A plane's number, or None for the plane in view."""

    def __init__(self, **options: Any) -> None:
        options |= {"value": -1, "min": -1}
        super().__init__(**options)
        self.native.setSpecialValueText("follows the slider")
        self.native.setKeyboardTracking(False)

    def get_value(self) -> Any:
        return None if (plane := super().get_value()) < 0 else plane

    def set_value(self, value: Any) -> None:
        super().set_value(-1 if value is None else value)


_PLANE = number(
    "Plane", 10**6, "A plane to keep to. Of one stack, the first is otherwise the plane before."
)
Plane = Annotated[int | None, _PLANE | {"widget_type": PlaneChoice}]


class CompareWidget(Panel):
    works_behind = False

    def __init__(self, napari_viewer: Viewer) -> None:
        introduction = "Shows what changed, or how alike two images are."
        super().__init__(napari_viewer, "Compare images", introduction)
        self.state = state = CompareState()
        self._grid, self.verdict = SideBySide(self.viewer), text_label()
        self.kinds, self.changes = Kinds(self, state), Changes(self, state)
        self.stack, self.answers = StackPlot(self), Answers(self, state)
        self.first, self.second = first, second = _pair_pickers(self.viewer)
        probes, self.epsilon = ProbePicker(first, second), EpsilonSlider()
        self._of_probes, self._of_kinds = Form(probes, self.epsilon), Form()
        self.add_settings(
            self.refresh, first=first, second=second, probes=probes, epsilon=self.epsilon
        )
        help = "Paint in a Labels layer over what is not to be compared, such as a clock."
        self.left_out = LayerPicker(self.viewer, "Leave out", is_labels, help, none="nothing")
        self.add_settings(self._options)
        self.more.form.add(self.left_out)
        self.more.form.add(self.button("Paint an area to leave out", help, self._paint_out))
        for signal in (self.left_out.changed, self.left_out.edited):
            signal.connect(self.schedule)
        self.pairs = Pairs(self, self._options_of_folders, self._use_files)
        self.add_settings(self._light_up, into=self._of_kinds)
        self.add_settings(self._arrange, into=self._of_kinds, refreshes=False)
        self._of_kinds.add(self.kinds)
        self.controls.threshold, self.controls.look = self.changes.threshold, self.changes.look
        regions, help = Fold("Regions only"), "Compare only a painted region of it."
        pickers: dict[str, Any] = {
            f"of_{name}": LayerPicker(
                self.viewer, f"Of {name}", is_labels, help, none="the whole image"
            )
            for name in ("first", "second")
        }
        self.add_settings(self._inputs, into=regions.form, **pickers)
        help = "near18, window 20, ε = 0.7, full size."
        self.more.form.add(self.button("Use the NEAR system's setting", help, self._use_preset))
        probes.changed.connect(self.epsilon.reset)
        for picker in pickers.values():
            picker.edited.connect(self.schedule)
        for signal in (self.controls.side_by_side.changed, self.kinds.drawn, self.changes.drawn):
            signal.connect(self.on_shown_or_hidden)
        self.changes.hide()
        outputs = (
            self.verdict,
            self._of_probes,
            self._of_kinds,
            self.changes,
            self.stack,
            self.answers,
        )
        self.start(*outputs, self.answers.details, regions, self.pairs)

    def keys(self) -> dict[str, Any]:
        return {"B": self.changes.blink_button, "G": self.changes.next} | self.pairs.keys

    def use(self, first: Image, second: Image) -> None:
        self.first.picker.choose(first)
        self.second.picker.choose(second)

    async def refresh(
        self,
        first: ImageView,
        first_plane: Plane,
        second: ImageView,
        second_plane: Plane,
        probes: ProbeChoice,
        epsilon: float | None,
        show: Annotated[str, _SHOW] = "automatic",
        *,
        window: AutoTileSize = None,
        resize: Annotated[bool, _RESIZE] = True,
    ) -> None:
        state, controls = self.state, self.controls
        self.body.show_row(controls.first_plane, length_of(first) > 1)
        self.body.show_row(controls.second_plane, length_of(second) > 1)
        x, y = at_plane(first, first_plane), at_plane(second, second_plane)
        against = None if x is first else x
        has_regions = controls.of_first.layer or controls.of_second.layer
        if first.layer is second.layer and not has_regions:
            if length_of(first) < 2:
                raise InputError(
                    "Open or choose a second image, or choose two regions of this one."
                )
            if x is first and y is second:
                x = at_plane(first, abs(first.coords.plane[0] - 1))  # type: ignore[index]
        self._follow(inputs := self.call(self._inputs, x, y))
        settings: dict[str, Any] = {"probes": probes, "window": window, "resize": resize}
        self.stack.show_stack(second, against, epsilon=epsilon, **settings)
        if show == "differences" and has_regions:
            raise InputError("Changes are found between whole images. Clear “Regions only”.")
        await self._look_for_changes(first, "kinds" if has_regions else show)
        pair = await background(partial(comparison_of, inputs, settings))
        epsilon = pair.epsilon if epsilon is None else epsilon
        stops = await background(lambda _: epsilon_stops(*pair.descriptions))
        self.epsilon.display((state.changes and state.changes.epsilon) or epsilon, stops)
        state.nearness, matches = await background(partial(pair.match, epsilon))
        state.pair = pair
        self.answers.display()
        await self.call(self._light_up, matches)
        self.first.show_range(pair.x.original)
        self.second.show_range(pair.y.original)
        self.kinds.show_class()
        state.aspects = await background(partial(pair.by_aspect, epsilon))
        state.relations = await background(
            lambda _: all_relations(*pair.descriptions, epsilon=epsilon)
        )
        self.answers.display()
        if not state.aligned:  # The first use of the other measures compiles for many seconds.
            await self.answers.measure()

    def schedule(self, *_: object) -> None:
        self._clear_answers()
        super().schedule()

    def clear(self) -> None:
        self._follow([])
        self.state.pair = None
        self._clear_answers()
        self.stack.clear()
        self.verdict.setText("")
        if not self.first.layers:
            for plane in (self.controls.first_plane, self.controls.second_plane):
                self.body.show_row(plane, False)

    def on_shown_or_hidden(self) -> None:
        self.call(self._arrange)

    def on_click(self, position: tuple[float, ...], layers: list[Layer]) -> None:
        if self.state.nearness and not self.state.aligned:
            self.status.say("")
            self.kinds.click(position, layers)

    def _inputs(
        self,
        first: ImageView,
        second: ImageView,
        /,
        of_first: Labels | None,
        first_label: Label,
        of_second: Labels | None,
        second_label: Label,
    ) -> list[Input]:
        return [
            Input(
                image,
                LabelsView.of(layer, image, self.viewer) if layer else None,
                label,
                picker.revision,
            )
            for image, layer, label, picker in (
                (first, of_first, first_label, self.controls.of_first),
                (second, of_second, second_label, self.controls.of_second),
            )
        ]

    def _follow(self, inputs: list[Input]) -> None:
        """Take new inputs. The overlays belong to a pair, so they go if an image is replaced."""
        old, new = ([side.image.layer for side in pair] for pair in (self.state.inputs, inputs))
        if old != new:
            self._grid.restore()
            self.kinds.clear()
            self.changes.clear()
        self.state.inputs = inputs

    async def _look_for_changes(self, anchor: ImageView, show: str) -> None:
        aligned, options, left_out = None, self.call(self._options), None
        if layer := self.left_out.layer:
            image = self.state.inputs[0].image
            left_out = Input(
                image, LabelsView.of(layer, image, self.viewer), None, self.left_out.revision
            )
        verdict = "You see the map of kinds. Click a spot to see, in both, what looks like it."
        if show != "kinds":
            verdict = "These do not align, so you see the map of kinds."
            try:
                aligned = await background(
                    partial(aligned_of, self.state.inputs, options, left_out)
                )
            except InputError:  # A plane and a volume, for one, still have kinds to compare.
                if show == "differences":
                    raise
        self._of_kinds.setHidden(bool(aligned))
        self._of_probes.setHidden(bool(aligned) and "probes" not in options)
        if aligned:
            self.state.aligned = aligned
            self.verdict.setText(
                "These show one scene, so you see what changed."
                if options["align"]
                else "You see what changed, with the images taken as they lie."
            )
            self.kinds.clear()
            await self.changes.draw(anchor)
            return
        self.verdict.setText(verdict)
        if self.state.changes:
            self._grid.restore()  # napari takes several times as long over layers in a grid.
            await pause()
        self.changes.clear()
        await pause()
        if show == "differences":
            stop_aligning = partial(self.controls.align.set_value, False)
            text = "They do not seem to show one scene."
            self.status.warn(text, "Take them as they lie", stop_aligning)

    async def _light_up(
        self, matches: list[Floats], /, heat: Annotated[bool, _HEAT] = True
    ) -> None:
        if heat and not self.state.aligned:
            await self.kinds.draw(self.kinds.heat, list(map(np.float32, matches)))  # type: ignore[arg-type]
        else:
            self.kinds.heat.clear()

    def _arrange(self, side_by_side: Annotated[bool, _SIDE_BY_SIDE] = True) -> None:
        images = [side.layers for side in self.state.inputs]
        if self.in_front and self.state.changes:
            in_grid = self.changes.look.value == "sides"
            overlays = self.changes.layers()
            overlays[0] += self.left_out.layers
            self._grid.arrange(images, overlays, in_grid)
        elif self.in_front and side_by_side and self._grid.suits(images):
            self._grid.arrange(images, self.kinds.layers())
        else:
            self._grid.restore()

    def _clear_answers(self) -> None:
        self.state.nearness, self.state.aspects, self.state.relations = None, {}, {}
        self.kinds.cancel()
        self.answers.display()

    def _options(
        self,
        *,
        align: Annotated[Any, _ALIGN] = True,
        exposure: Annotated[Any, _EXPOSURE] = True,
        by_probes: Annotated[bool, _BY_PROBES] = False,
    ) -> dict[str, Any]:
        """Give the keywords of `differences`."""
        options, controls = {"align": align, "exposure": exposure}, self.controls
        if by_probes:
            options |= {
                "probes": controls.probes.value or "balanced",
                "epsilon": self.epsilon.value,
            }
            options["window"] = controls.window.value or DEFAULT_WINDOW
        return options

    def _options_of_folders(self) -> dict[str, Any]:
        options: dict[str, Any] = self.call(self._options)
        options |= {
            "threshold": self.changes.threshold.value,
            "smallest": self.changes.smallest.value,
        }
        if layer := self.left_out.layer:
            options["ignore"] = np.array(LabelsView.of(layer, self.first.value, self.viewer).read())
        return options

    def _use_files(self, first: list[Image], second: list[Image]) -> None:
        self.first.choose(first)
        self.second.choose(second)
        self.first.all_planes.value = first[0].ndim > 2

    def _paint_out(self) -> None:
        self.left_out.choose(self.first.add_blank_labels("left out", 12))

    def _use_preset(self) -> None:
        for name, value in REPORT_PRESET.items():
            getattr(self.controls, name).value = value


def _pair_pickers(viewer: Viewer) -> tuple[ImagePicker, ImagePicker]:
    """Make pickers that start on the two selected images, or the top two, with their channels."""

    def images() -> list[list[Image]]:
        layers = list(filter(is_image, viewer.layers))
        for among in ([layer for layer in layers if layer in viewer.layers.selection], layers):
            pictures = {(run := blended_with(layer, viewer))[0]: run for layer in among}
            if len(pictures) > 1:
                return list(pictures.values())
            if len(among) == 2:  # These are two channels of one image.
                break
        return [[layer] for layer in among]

    def together(layer: Image) -> list[Image]:
        return next((run for run in images() if layer in run), blended_with(layer, viewer))

    def prefers_first(layer: Layer) -> bool:
        return layer in (first.picker.layer, images()[-2:][0][0])

    def prefers_second(layer: Layer) -> bool:
        return is_image(layer) and layer not in first.layers and layer is together(layer)[0]

    first, second = (
        ImagePicker(viewer, name, upright=True, rank=prefers, together=together)
        for name, prefers in (("First", prefers_first), ("Second", prefers_second))
    )
    for one, other in ((first, second), (second, first)):
        one.excluded = partial(getattr, other.picker, "layer")
        one.picker.changed.connect(other.channels.update_choices)
        one.all_planes.changed.connect(other.all_planes.set_value)
    return first, second
