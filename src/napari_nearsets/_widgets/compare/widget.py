"""How near two images are, and where they differ."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer

from ...comparison.images import REPORT_EPSILON, REPORT_PRESET, Comparison
from ...comparison.relations import all_relations
from ...comparison.result import Nearness
from ...core.errors import InputError
from ...core.progress import Progress
from ...sets.browsing import ClassBrowser
from ...sets.space import epsilon_stops
from ..base import Panel
from ..controls.basic import Fold, button, check_box, row
from ..controls.epsilon import EpsilonSlider
from ..controls.heat import Legend
from ..controls.probes import ProbePicker
from ..controls.readouts import ask_where_to_save
from ..controls.settings import window_box
from ..controls.stepper import ClassStepper
from .answers import Answers
from .inputs import Input, RegionPicker, comparison_of
from .overlays import CLASS, HEAT, Drawing, Overlays, class_drawings, placed
from .pair import pair_pickers

Update = Callable[[], object]
"""Made in the background, and called on the main thread to show a piece of the answer."""


class CompareWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(
            napari_viewer,
            "Lights up what one image has and the other lacks. "
            "Click a spot to see, in both, what looks like it.",
        )
        self._overlays = Overlays(self.viewer, self.results)
        self._class_jobs = self.new_jobs()
        self._current: tuple[list[Input], Comparison, Nearness] | None = None
        self._clicked: tuple[Comparison, int] | None = None

        self.first, self.second = pair_pickers(self.viewer)
        self.regions = RegionPicker(self.viewer, "Of first"), RegionPicker(self.viewer, "Of second")
        self.probes = ProbePicker(self.first, self.second)
        self.epsilon = EpsilonSlider()
        self.tile_size = window_box()
        self.one_size = check_box(
            "Bring both to one size", "Size alone is then no difference.", True
        )
        self.side_by_side = check_box("Side by side", "Use napari's grid to show both.", True)
        self.heat = check_box("Light up differences", "A heat map over each image.", True)
        self.stepper = ClassStepper()
        self.answers = Answers(self.new_jobs())
        self.exact = button(
            "Exact", "Replace estimates (≈). It may take very long.", self._be_exact
        )
        self._lay_out()

        self.probes.changed.connect(self.epsilon.reset)
        self.stepper.changed.connect(self._show_class)
        self.side_by_side.toggled.connect(self._arrange)
        self.answers.details.toggle.toggled.connect(self._sweep)
        self.refresh_on(
            *(part.changed for part in (self.first, self.second, self.epsilon, *self.regions)),
            *(self.tile_size.valueChanged, self.one_size.toggled, self.heat.toggled),
        )
        self.start()

    def _lay_out(self) -> None:
        for picker in (self.first, self.second, self.probes):
            self.body.add(None, picker)
        self.body.add("Tolerance ε", self.epsilon)
        self.body.add(None, row(self.side_by_side, self.heat))
        self.body.add(None, Legend("differences"))
        self.body.add(None, self.stepper)
        self.body.show_row(self.stepper, False)
        regions = Fold("Regions only")
        for picker_of_region in self.regions:
            regions.add(None, picker_of_region)
        copy = button("Copy", "Copy the figures and their settings.", self._copy)
        save = button("Save JSON…", "Save the figures and their settings, as JSON.", self._save)
        for part in (self.answers, row(self.exact, copy, save), self.answers.details, regions):
            self.add_output(part)
        self.preset = button(
            "Use the NEAR system's setting", "near18, window 20, ε = 0.7, full size.", self._preset
        )
        self.more.add("Tile size", self.tile_size)
        self.more.add("", self.one_size)
        for detail in (self.first.details, self.second.details, self.preset):
            self.more.add(None, detail)

    def use(self, first: Image, second: Image) -> None:
        self.first.picker.choose(first)
        self.second.picker.choose(second)

    def listen(self) -> None:
        self.listen_to_clicks(self._click)

    def restage(self) -> None:
        self._overlays.set_visible(self.in_front)
        self._arrange()

    def forget(self) -> None:
        self._blank()
        self._forget_click()
        self.answers.plot.keep_for(None)

    def schedule(self, *_: object) -> None:
        self._blank()
        super().schedule()

    def refresh(self) -> None:
        inputs: list[Input] = []
        try:
            inputs = self._inputs()
        finally:
            self._overlays.follow(inputs)
        settings = {"probes": self.probes.value(), "window": self.tile_size.value() or None}
        settings["resize"] = self.one_size.isChecked()
        chosen, names = self.epsilon.value, [given.settings for given in inputs]

        def work(progress: Progress) -> Iterator[Update]:
            comparison = comparison_of(inputs[0], inputs[1], settings, progress)
            pair = comparison.descriptions
            epsilon = comparison.epsilon if chosen is None else chosen
            headline, matches = comparison.match(epsilon, progress)
            heat: list[Drawing] = [
                (placed(given, side, values.astype(np.float32)), None)
                for given, side, values in zip(inputs, comparison.sides, matches, strict=True)
            ]
            yield partial(self.epsilon.fit, epsilon_stops(*pair), epsilon)
            yield partial(self.answers.show_nearness, headline, names)
            yield partial(self._show_heat, inputs, comparison, headline, heat)
            reasons = comparison.by_aspect(epsilon, progress), all_relations(*pair, epsilon)
            yield partial(self.answers.show_reasons, *reasons)
            try:
                result = comparison.nearness(known=headline, progress=progress)
            except InputError as error:  # too many tiles for classes, but the score stands
                yield partial(self.status.warn, str(error))
            else:
                yield partial(self._show_measures, result, names)

        self.jobs.stream(work, lambda update: update())

    def _blank(self) -> None:
        self._current = None
        self._class_jobs.cancel()
        self.answers.clear()
        self.exact.setEnabled(False)

    def _inputs(self) -> list[Input]:
        pickers = zip((self.first, self.second), self.regions, strict=True)
        x, y = (Input.of(image, region, self.viewer) for image, region in pickers)
        if x.source.layer is y.source.layer and not (x.labels or y.labels):
            raise InputError("Open or choose a second image, or choose two regions of this one.")
        return [x, y]

    def _show_heat(
        self, inputs: list[Input], comparison: Comparison, headline: Nearness, heat: list[Drawing]
    ) -> None:
        self._current = inputs, comparison, headline
        if self.heat.isChecked():
            self._overlays.show(HEAT, heat, dict(headline.settings))
        else:
            self._overlays.remove(HEAT)
        for picker, side in zip((self.first, self.second), comparison.sides, strict=True):
            picker.show_range(side.original)
        self._show_class()
        self.answers.plot.keep_for(comparison)

    def _show_measures(self, result: Nearness, names: list[dict[str, Any]]) -> None:
        self.answers.show_nearness(result, names)
        self.exact.setEnabled(not result.exact)
        self._sweep()

    def _be_exact(self) -> None:
        if self._current:
            inputs, comparison, headline = self._current
            self.jobs.start(
                lambda progress: comparison.nearness(known=headline, exact=True, progress=progress),
                lambda result: self._show_measures(result, [given.settings for given in inputs]),
            )

    def _sweep(self) -> None:
        """The plot is worked out only while it can be seen."""
        if self._current and self.answers.details.toggle.isChecked():
            self.answers.plot.sweep(self._current[1])

    def _click(self, position: tuple[float, ...], layers: list[Layer]) -> None:
        if self._current is None:
            return
        inputs, comparison, _ = self._current
        before = 0, comparison.x.description.grid.count
        hits = []
        for given, side, offset in zip(inputs, comparison.sides, before, strict=True):
            with suppress(InputError):
                tile = side.tile_at(*given.source.pixel_clicked(position, layers))
                if tile is not None:
                    layer = given.source.layer
                    hits.append((layer.visible, self.viewer.layers.index(layer), offset + tile))
        if not hits:
            raise InputError("That click was outside what is compared.")
        self.status.say("")
        self._clicked = comparison, max(hits)[2]
        self._show_class()

    def _forget_click(self) -> None:
        self._clicked = None
        self.stepper.forget()
        self.body.show_row(self.stepper, False)

    def _show_class(self) -> None:
        if self._current is None:
            return
        inputs, comparison, headline = self._current
        epsilon = headline.settings["epsilon"]
        if self._clicked is None or self._clicked[0] is not comparison:
            self._forget_click()
            self._overlays.remove(CLASS)
            self._arrange()
            return
        self.body.show_row(self.stepper, True)
        tile = self._clicked[1]
        browse = self.stepper.job((comparison, epsilon, tile))

        def work(progress: Progress) -> Iterator[Update]:
            for shown in browse(lambda: ClassBrowser(comparison.points, tile, epsilon), progress):
                if shown.tiles is not None:
                    drawings = class_drawings(inputs, comparison, shown.tiles)
                    kind = "neighbourhood" if shown.number is None else "tolerance class"
                    settings = comparison.x.description.settings | {
                        "epsilon": epsilon,
                        "shows": kind,
                    }
                    yield partial(self._overlays.show, CLASS, drawings, settings)
                    yield self._arrange
                yield partial(self.stepper.display, shown)

        self._arrange()
        self._class_jobs.stream(work, lambda update: update())

    def _arrange(self) -> None:
        self._overlays.arrange(self.in_front and self.side_by_side.isChecked())

    def _preset(self) -> None:
        self.probes.set_value(REPORT_PRESET["probes"])
        self.tile_size.setValue(REPORT_PRESET["window"])
        self.one_size.setChecked(REPORT_PRESET["resize"])
        self.epsilon.set_value(REPORT_EPSILON)

    def _copy(self) -> None:
        with self.showing_errors():
            self.answers.copy()
            self.status.say("Copied.")

    def _save(self) -> None:
        with self.showing_errors():
            self.answers.as_text()
            if path := ask_where_to_save(self, "Save the comparison", "comparison.json"):
                self.answers.save(path)
                self.status.say(f"Saved {path.name}.")
