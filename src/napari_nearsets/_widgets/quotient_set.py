"""The equivalence classes of an image, as a Labels layer."""

import pandas as pd
from napari import Viewer
from napari.layers import Layer

from .._viewer.frames import Placed
from .._viewer.source import Source
from ..core.progress import Progress
from ..probes.description import DEFAULT_WINDOW
from ..sets.quotient import DEFAULT_LEVELS, QuotientSet, quotient_set
from .base import Panel
from .controls.basic import button
from .controls.probes import ProbePicker
from .controls.settings import levels_box, window_box
from .controls.source import SourcePicker

_ROLE = "classes"


class QuotientSetWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(
            napari_viewer, "Tiles that look the same share a colour. Click one to see its class."
        )
        self._shown: tuple[Source, QuotientSet, Layer] | None = None
        self.image = SourcePicker(self.viewer)
        self.probes = ProbePicker(self.image)
        self.tile_size = window_box(DEFAULT_WINDOW)
        self.levels = levels_box(DEFAULT_LEVELS)
        self.show_all = button("Show all classes", "Undo the click.", self._show_all)
        self.body.add(None, self.image)
        self.body.add(None, self.probes)
        self.body.add("Tile size", self.tile_size)
        self.body.add("Levels", self.levels)
        self.add_output(self.show_all)
        self.more.add(None, self.image.details)
        self.refresh_on(
            self.image.changed,
            self.probes.changed,
            self.tile_size.valueChanged,
            self.levels.valueChanged,
        )
        self.start()

    def listen(self) -> None:
        self.listen_to_clicks(self._isolate)

    def forget(self) -> None:
        self._shown = None
        self.show_all.setEnabled(False)

    def refresh(self) -> None:
        self.forget()
        source, window, probes = self.image.source(), self.tile_size.value(), self.probes.value()
        levels = self.levels.value()

        def work(progress: Progress) -> tuple[QuotientSet, Placed, pd.DataFrame]:
            quotient = quotient_set(source.describe(window, probes, progress), levels=levels)
            placed = source.place_tiles(quotient.description, quotient.tile_labels)
            return quotient, placed, source.with_areas(quotient.table())

        self.jobs.start(work, lambda found: self._show(source, *found))

    def _show(
        self, source: Source, quotient: QuotientSet, placed: Placed, table: pd.DataFrame
    ) -> None:
        settings = source.settings | quotient.description.settings | {"levels": quotient.levels}
        layer = self.results.show(source.layer, _ROLE, placed, settings=settings, features=table)
        self._shown = source, quotient, layer
        self.image.show_range(source.whole_picture())
        self._show_all()

    def _show_all(self) -> None:
        if self._shown:
            _, quotient, layer = self._shown
            layer.show_selected_label = False
            tiles = quotient.description.grid.count
            self.status.say(f"{quotient.count:,} classes among {tiles:,} tiles.")
        self.show_all.setEnabled(False)

    def _isolate(self, position: tuple[float, ...], layers: list[Layer]) -> None:
        if self._shown is None:
            return
        source, quotient, layer = self._shown
        tile = source.tile_clicked(quotient.description, position, layers)
        label = int(quotient.tile_labels.flat[tile])
        if layer not in self.viewer.layers:
            self.schedule()
            return
        layer.selected_label, layer.show_selected_label, layer.visible = label, True, True
        self.show_all.setEnabled(True)
        tiles = int(layer.features["tiles"].iloc[label])
        share = tiles / quotient.description.grid.count
        self.status.say(f"Class {label:,} of {quotient.count:,}: {tiles:,} tiles ({share:.1%}).")
