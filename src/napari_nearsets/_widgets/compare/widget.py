"""How near two images are, and where they differ."""

from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.opening import files_in
from ..._viewer.workers import background, pause
from ...comparison.figure import save_differences, save_nearness
from ...comparison.images import REPORT_EPSILON, REPORT_PRESET, Comparison
from ...comparison.relations import all_relations
from ...comparison.result import Nearness
from ...core.arrays import Integers
from ...core.errors import InputError
from ...io.writing import write_table
from ...probes.selection import ProbeChoice
from ...sets.browsing import ClassBrowser
from ...sets.space import epsilon_stops
from ..base import Panel
from ..controls.arguments import AutoTileSize, EpsilonSlider, Label, choice, tick
from ..controls.files import ask_where_to_save
from ..controls.forms import Fold, Form, row, text_label
from ..controls.heat import legend
from ..controls.layers import LayerPicker, is_labels
from ..controls.probes import ProbePicker
from ..controls.stepper import ClassStepper
from .answers import Answers
from .changes import Changes, takes_of
from .inputs import Input, comparison_of, pair_pickers
from .overlays import Overlays
from .stack import PlaneChoice, StackPlot, at_plane, length_of

_HEAT = tick("Light up differences", "A heat map over each image.")
_RESIZE = tick("Bring both to one size", "Size alone is then no difference.")
_SIDE_BY_SIDE = tick("Side by side", "Use napari's grid to show both.")
_ALIGN = tick("Align them", "Untick to look for changes between the images as they lie.")
_SHOW = choice(
    "Show",
    {"whichever suits": "automatic", "what changed": "differences", "map of kinds": "kinds"},
    "Two takes of one scene show what changed. Other pairs show which kinds of thing one image "
    "has more of, wherever they are.",
)
_VERDICTS = {
    "one scene": "These show one scene, so you see what changed.",
    "as they lie": "You see what changed, with the images taken as they lie.",
    "two scenes": "These do not align, so you see the map of kinds.",
    "kinds": "You see the map of kinds. Click a spot to see, in both, what looks like it.",
}


class CompareWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        introduction = "Shows what changed, or how alike two images are."
        super().__init__(napari_viewer, "Compare images", introduction)
        self._overlays, self._class_runner = Overlays(self.viewer), self.new_runner()
        self.changes = changes = Changes(self.viewer, self.new_runner)
        self.stack = StackPlot(self.viewer, self.new_runner())
        self.only_in_front = [self._overlays.heat, self._overlays.shared]
        self.only_in_front += [changes.views, changes.outlines]
        self._result: Nearness | None = None
        self._current: tuple[list[Input], Comparison, Nearness] | None = None
        self._clicked: tuple[Comparison, int] | None = None

        self.first, self.second = first, second = pair_pickers(self.viewer)
        probes, self.epsilon = ProbePicker(first, second), EpsilonSlider()
        help = "A plane to keep to. Of one stack, the first is otherwise the plane before."
        planes: dict[str, Any] = {
            f"{at}_plane": PlaneChoice("Plane", help) for at in ("first", "second")
        }
        for control in (first, planes["first_plane"], second, planes["second_plane"]):
            self.body.add(control)
        self.verdict, self._kinds = text_label(), Form(probes, self.epsilon)
        own: dict[str, Any] = {
            "first": first,
            "second": second,
            "probes": probes,
            "epsilon": self.epsilon,
        }
        self.add_settings(self.refresh, **own, **planes)
        self.add_settings(self._light_up, into=self._kinds)
        self.add_settings(self._arrange, into=self._kinds, refreshes=False)
        self.controls.threshold, self.controls.look = changes.threshold, changes.look
        regions, help = Fold("Regions only"), "Compare only a painted region of it."
        pickers: dict[str, Any] = {
            f"of_{name}": LayerPicker(
                self.viewer, f"Of {name}", is_labels, help, none="the whole image"
            )
            for name in ("first", "second")
        }
        self.add_settings(self._inputs, into=regions.form, **pickers)
        self.stepper, self.answers = ClassStepper(), Answers(self.new_runner())
        self._kinds.add(legend("differences"))
        self._kinds.add(self.stepper)
        for part in (self.verdict, self._kinds, changes):
            self.body.add(part)
        hidden: list[Any] = [changes, self.stack, *planes.values()]
        for control in hidden:
            control.hide()
        self.exact = self.button(
            "Exact", "Replace estimates (≈). It may take very long.", self._exact
        )
        copy = self.button("Copy", "Copy the figures and their settings.", self._copy)
        save = self.button("Save JSON…", "Save the figures and their settings.", self._save)
        figure = self.button(
            "Save figure…", "Save the pictures and numbers as a PNG.", self._figure
        )
        self.save_table = self.button("Save CSV…", "Save the table of regions.", self._save_table)
        self.save_table.hide()
        help = "near18, window 20, ε = 0.7, full size."
        self.more.form.add(self.button("Use the NEAR system's setting", help, self._use_preset))

        probes.changed.connect(self.epsilon.reset)
        self.stepper.changed.connect(self._show_class)
        self.controls.side_by_side.changed.connect(self.on_shown_or_hidden)
        self.answers.details.toggled.connect(self._sweep)
        for picker in pickers.values():
            picker.edited.connect(self.schedule)
        changes.drawn.connect(self.on_shown_or_hidden)
        buttons = row(self.exact, self.save_table, copy, save, figure)
        self.start(self.stack, self.answers, buttons, self.answers.details, regions)

    def keys(self) -> dict[str, Any]:
        return self.changes.keys

    def use(self, first: Image, second: Image) -> None:
        self.first.picker.choose(first)
        self.second.picker.choose(second)

    async def refresh(
        self,
        first: ImageView,
        second: ImageView,
        probes: ProbeChoice,
        epsilon: float | None,
        first_plane: int | None,
        second_plane: int | None,
        show: Annotated[str, _SHOW] = "automatic",
        *,
        align: Annotated[bool, _ALIGN] = True,
        window: AutoTileSize = None,
        resize: Annotated[bool, _RESIZE] = True,
    ) -> None:
        self.controls.first_plane.setVisible(length_of(first) > 1)
        self.controls.second_plane.setVisible(length_of(second) > 1)
        sides = at_plane(first, first_plane), at_plane(second, second_plane)
        against = sides[0] if first_plane is not None and length_of(first) else None
        has_regions = self.controls.of_first.layer or self.controls.of_second.layer
        follows = first_plane is None and second_plane is None and not has_regions
        if follows and first.layer is second.layer and length_of(first) > 1:
            assert first.coords.plane
            sides = at_plane(first, abs(first.coords.plane[0] - 1)), second
        inputs = self.call(self._inputs, *sides)
        self._overlays.follow(inputs)
        settings: dict[str, Any] = {"probes": probes, "window": window, "resize": resize}
        self.stack.follow(second, against, settings | {"epsilon": epsilon})
        await self._look_for_changes(inputs, first, show, align)
        pair = await background(lambda progress: comparison_of(inputs, settings, progress))
        epsilon = pair.epsilon if epsilon is None else epsilon
        headline, matches = await background(lambda progress: pair.match(epsilon, progress))
        self.epsilon.display(epsilon, await background(lambda _: epsilon_stops(*pair.descriptions)))
        self.answers.show_nearness(headline, inputs)
        await self.call(self._light_up, pair, headline, matches)
        self._current = inputs, pair, headline
        for picker, side in zip((self.first, self.second), pair.sides, strict=True):
            picker.show_range(side.original)
        self._show_class()
        self.answers.keep_plot_for(pair)
        aspects = await background(lambda progress: pair.by_aspect(epsilon, progress))
        relations = await background(lambda _: all_relations(*pair.descriptions, epsilon))
        self.answers.show_reasons(aspects, relations)
        if self.changes.found is None:  # their first use compiles for many seconds
            await self._measure(inputs, pair, headline)

    async def _look_for_changes(
        self, inputs: list[Input], anchor: ImageView, show: str, align: bool
    ) -> None:
        (x, y), takes, verdict = (at.image for at in inputs), None, "kinds"
        has_regions = any(at.labels for at in inputs)
        if show == "differences" and has_regions:
            raise InputError("Changes are found between whole images. Clear “Regions only”.")
        if show != "kinds" and not has_regions:
            try:
                takes = await background(lambda progress: takes_of(x, y, align, progress))
            except InputError:  # such as a plane and a volume, which still have kinds to compare
                if show == "differences":
                    raise
            verdict = "two scenes" if takes is None else "one scene" if align else "as they lie"
        self.verdict.setText(_VERDICTS[verdict])
        self._kinds.setVisible(takes is None)
        self.changes.setVisible(takes is not None)
        self.answers.show_classes(takes is None)
        self.exact.setVisible(takes is None)
        self.save_table.setVisible(takes is not None)
        if takes is None:
            self.changes.clear()
            await pause()
            if show == "differences":
                text = "They do not seem to show one scene."
                self.status.warn(text, "Take them as they lie", self._stop_aligning)
            return
        self._clicked = None
        self._overlays.heat.clear()
        self._overlays.shared.clear()
        await self.changes.show_takes(takes, anchor, {"inputs": [at.settings for at in inputs]})

    def _stop_aligning(self) -> None:
        self.controls.align.value = False

    async def _light_up(
        self,
        pair: Comparison,
        headline: Nearness,
        matches: tuple[Any, Any],
        /,
        heat: Annotated[bool, _HEAT] = True,
    ) -> None:
        if heat and self.changes.found is None:
            values = [at.astype(np.float32) for at in matches]
            await self._overlays.show(self._overlays.heat, pair, values, dict(headline.settings))
        else:
            self._overlays.heat.clear()

    def schedule(self, *_: object) -> None:
        self._clear_answers()
        super().schedule()

    def clear(self) -> None:
        self._clear_answers()
        self._overlays.follow([])
        self.changes.clear()
        self.stack.clear()
        self.verdict.setText("")
        self._clicked = None
        self.stepper.clear()
        self.answers.keep_plot_for(None)

    def on_shown_or_hidden(self) -> None:
        self.call(self._arrange)

    def on_click(self, position: tuple[float, ...], layers: list[Layer]) -> None:
        if self._current is None or self.changes.found:
            return
        inputs, pair, _ = self._current
        hits, offsets = [], (0, pair.x.description.grid.count)
        for given, side, offset in zip(inputs, pair.sides, offsets, strict=True):
            with suppress(InputError):
                tile = side.tile_at(*given.image.pixel_clicked(position, layers))
                if tile is not None:
                    layer = given.image.layer
                    hits.append((layer.visible, self.viewer.layers.index(layer), offset + tile))
        if not hits:
            raise InputError("That click was outside what is compared.")
        self.status.say("")
        self._clicked = pair, max(hits)[2]
        self._show_class()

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
        is_same = first.layer is second.layer and length_of(first) < 2
        if is_same and not (of_first or of_second):
            raise InputError("Open or choose a second image, or choose two regions of this one.")
        sides = (
            (first, self.controls.of_first, first_label),
            (second, self.controls.of_second, second_label),
        )
        return [
            Input(
                image,
                region.layer and LabelsView.of(region.layer, image, self.viewer),
                label,
                region.revision,
            )
            for image, region, label in sides
        ]

    def _arrange(self, side_by_side: Annotated[bool, _SIDE_BY_SIDE] = True) -> None:
        if self.changes.found and self.in_front:
            in_grid = self.changes.look.value == "sides"
            self._overlays.arrange_changes(self.changes.layers(), in_grid)
        else:
            self._overlays.arrange(self.in_front and side_by_side)

    def _clear_answers(self) -> None:
        self._current = self._result = None
        self._class_runner.cancel()
        self.answers.clear()
        self.exact.setEnabled(False)

    async def _measure(
        self, inputs: list[Input], pair: Comparison, headline: Nearness, **options: Any
    ) -> None:
        try:
            result = await background(
                lambda progress: pair.nearness(known=headline, progress=progress, **options)
            )
        except InputError as error:  # too many tiles for classes, but the score is still valid
            self.status.warn(str(error))
        else:
            self._result = result
            self.answers.show_nearness(result, inputs)
            self.exact.setEnabled(not result.exact)
            self._sweep()

    def _exact(self) -> None:
        if self._current:
            self.runner.start(self._measure(*self._current, exact=True))

    def _sweep(self) -> None:
        """The plot is worked out only while it can be seen."""
        if self._current and self.answers.details.isExpanded():
            self.answers.plot_sweep(self._current[1])

    def _show_class(self) -> None:
        if self._current is None:
            return
        _, pair, headline = self._current
        epsilon, overlays = headline.settings["epsilon"], self._overlays

        async def show(tiles: Integers, number: int | None) -> None:
            first, second = (description.grid.count for description in pair.descriptions)
            members = np.split(np.isin(np.arange(first + second), tiles).astype(np.uint8), [first])
            kind = "neighbourhood" if number is None else "tolerance class"
            settings = pair.x.description.settings | {"epsilon": epsilon, "shows": kind}
            await overlays.show(overlays.shared, pair, members, settings)
            self.call(self._arrange)

        if self._clicked is None or self._clicked[0] is not pair:
            self._clicked = None
            self.stepper.clear()
            overlays.shared.clear()
        else:
            tile = self._clicked[1]
            self._class_runner.start(
                self.stepper.browse(
                    (pair, epsilon, tile), lambda: ClassBrowser(pair.points, tile, epsilon), show
                )
            )
        self.call(self._arrange)

    def _use_preset(self) -> None:
        for name, value in {**REPORT_PRESET, "epsilon": REPORT_EPSILON}.items():
            getattr(self.controls, name).value = value

    def _note_changes(self) -> None:
        if self.answers.record and (found := self.changes.found):
            rows = found.regions.to_dict("records")
            self.answers.record["differences"] = found.summary() | {"table": rows}

    async def _figure(self) -> None:
        if self._current is None:
            raise InputError("There is no result yet.")
        (inputs, pair, headline), found = self._current, self.changes.found
        result, aspects = self._result or headline, self.answers.record.get("aspects", {})
        names = [at.title for at in inputs]
        if path := ask_where_to_save(self, "Save the figure", "comparison.png"):
            if found:
                await background(lambda _: save_differences(path, found, names))
            else:
                await background(lambda _: save_nearness(path, pair, result, aspects, names))
            self.status.say(f"Saved {path.name}.")

    def _save_table(self) -> None:
        found = self.changes.found
        if found and (path := ask_where_to_save(self, "Save the regions", "regions.csv")):
            write_table(path, found.regions, inputs=files_in(self.viewer))
            self.status.say(f"Saved {path.name}.")

    def _copy(self) -> None:
        self._note_changes()
        self.answers.copy()
        self.status.say("Copied.")

    def _save(self) -> None:
        self._note_changes()
        self.answers.as_text()
        if path := ask_where_to_save(self, "Save the comparison", "comparison.json"):
            self.answers.save(path)
            self.status.say(f"Saved {path.name}.")
