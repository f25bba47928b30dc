"""How near two images are, and where they differ."""

from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer

from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.workers import background
from ...comparison.images import REPORT_EPSILON, REPORT_PRESET, Comparison
from ...comparison.relations import all_relations
from ...comparison.result import Nearness
from ...core.arrays import Integers
from ...core.errors import InputError
from ...probes.selection import ProbeChoice
from ...sets.browsing import ClassBrowser
from ...sets.space import epsilon_stops
from ..base import Panel
from ..controls.arguments import AutoTileSize, EpsilonSlider, Label, tick
from ..controls.files import ask_where_to_save
from ..controls.forms import Fold, row
from ..controls.heat import legend
from ..controls.layers import LayerPicker, is_labels
from ..controls.probes import ProbePicker
from ..controls.stepper import ClassStepper
from .answers import Answers
from .inputs import Input, comparison_of, pair_pickers
from .overlays import Overlays

_HEAT = tick("Light up differences", "A heat map over each image.")
_RESIZE = tick("Bring both to one size", "Size alone is then no difference.")
_SIDE_BY_SIDE = tick("Side by side", "Use napari's grid to show both.")


class CompareWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        introduction = (
            "Lights up what one image has and the other lacks. "
            "Click a spot to see, in both, what looks like it."
        )
        super().__init__(napari_viewer, "Compare images", introduction)
        self._overlays, self._class_runner = Overlays(self.viewer), self.new_runner()
        self.only_in_front = [self._overlays.heat, self._overlays.shared]
        self._current: tuple[list[Input], Comparison, Nearness] | None = None
        self._clicked: tuple[Comparison, int] | None = None

        self.first, self.second = first, second = pair_pickers(self.viewer)
        probes, self.epsilon = ProbePicker(first, second), EpsilonSlider()
        self.add_settings(
            self.refresh, first=first, second=second, probes=probes, epsilon=self.epsilon
        )
        self.add_settings(self._arrange, refreshes=False)
        regions, help = Fold("Regions only"), "Compare only a painted region of it."
        pickers: dict[str, Any] = {
            f"of_{name}": LayerPicker(
                self.viewer, f"Of {name}", is_labels, help, none="the whole image"
            )
            for name in ("first", "second")
        }
        self.add_settings(self._inputs, into=regions.form, **pickers)
        self.stepper, self.answers = ClassStepper(), Answers(self.new_runner())
        self.body.add(legend("differences"))
        self.body.add(self.stepper)
        self.exact = self.button(
            "Exact", "Replace estimates (≈). It may take very long.", self._exact
        )
        copy = self.button("Copy", "Copy the figures and their settings.", self._copy)
        save = self.button("Save JSON…", "Save the figures and their settings.", self._save)
        help = "near18, window 20, ε = 0.7, full size."
        self.more.form.add(self.button("Use the NEAR system's setting", help, self._use_preset))

        probes.changed.connect(self.epsilon.reset)
        self.stepper.changed.connect(self._show_class)
        self.controls.side_by_side.changed.connect(self.on_shown_or_hidden)
        self.answers.details.toggled.connect(self._sweep)
        for picker in pickers.values():
            picker.edited.connect(self.schedule)
        self.start(self.answers, row(self.exact, copy, save), self.answers.details, regions)

    def use(self, first: Image, second: Image) -> None:
        self.first.picker.choose(first)
        self.second.picker.choose(second)

    async def refresh(
        self,
        first: ImageView,
        second: ImageView,
        probes: ProbeChoice,
        epsilon: float | None,
        heat: Annotated[bool, _HEAT] = True,
        *,
        window: AutoTileSize = None,
        resize: Annotated[bool, _RESIZE] = True,
    ) -> None:
        inputs = self.call(self._inputs, first, second)
        self._overlays.follow(inputs)
        settings = {"probes": probes, "window": window, "resize": resize}
        pair = await background(lambda progress: comparison_of(inputs, settings, progress))
        epsilon = pair.epsilon if epsilon is None else epsilon
        headline, matches = await background(lambda progress: pair.match(epsilon, progress))
        self.epsilon.display(epsilon, await background(lambda _: epsilon_stops(*pair.descriptions)))
        self.answers.show_nearness(headline, inputs)
        if heat:
            values = [at.astype(np.float32) for at in matches]
            await self._overlays.show(self._overlays.heat, pair, values, dict(headline.settings))
        else:
            self._overlays.heat.clear()
        self._current = inputs, pair, headline
        for picker, side in zip((self.first, self.second), pair.sides, strict=True):
            picker.show_range(side.original)
        self._show_class()
        self.answers.keep_plot_for(pair)
        aspects = await background(lambda progress: pair.by_aspect(epsilon, progress))
        relations = await background(lambda _: all_relations(*pair.descriptions, epsilon))
        self.answers.show_reasons(aspects, relations)
        await self._measure(inputs, pair, headline)

    def schedule(self, *_: object) -> None:
        self._clear_answers()
        super().schedule()

    def clear(self) -> None:
        self._clear_answers()
        self._overlays.follow([])
        self._clicked = None
        self.stepper.clear()
        self.answers.keep_plot_for(None)

    def on_shown_or_hidden(self) -> None:
        self.call(self._arrange)

    def on_click(self, position: tuple[float, ...], layers: list[Layer]) -> None:
        if self._current is None:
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
        if first.layer is second.layer and not (of_first or of_second):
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
        self._overlays.arrange(self.in_front and side_by_side)

    def _clear_answers(self) -> None:
        self._current = None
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

    def _copy(self) -> None:
        self.answers.copy()
        self.status.say("Copied.")

    def _save(self) -> None:
        self.answers.as_text()
        if path := ask_where_to_save(self, "Save the comparison", "comparison.json"):
            self.answers.save(path)
            self.status.say(f"Saved {path.name}.")
