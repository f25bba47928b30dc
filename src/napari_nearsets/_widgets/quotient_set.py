"""The equivalence classes of an image, as a Labels layer."""

from napari import Viewer
from napari.layers import Labels, Layer

from .._viewer.images import ImageView, tile_with_data
from .._viewer.results import Results
from .._viewer.workers import background
from ..probes.description import DEFAULT_WINDOW
from ..probes.selection import ProbeChoice
from ..sets.quotient import DEFAULT_LEVELS, QuotientSet, quotient_set
from .base import Panel
from .controls.arguments import Levels, TileSize
from .controls.image import ImagePicker
from .controls.probes import ProbePicker


class QuotientSetWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        introduction = "Tiles that look the same share a colour. Click one to see its class."
        super().__init__(napari_viewer, "Quotient set", introduction)
        self._shown: tuple[ImageView, QuotientSet, Labels] | None = None
        self.results = Results(self.viewer, "classes")
        self.image = ImagePicker(self.viewer)
        self.show_all = self.button("Show all classes", "Undo the click.", self._show_all)
        self.add_settings(self.refresh, image=self.image, probes=ProbePicker(self.image))
        self.start(self.show_all)

    async def refresh(
        self,
        image: ImageView,
        probes: ProbeChoice,
        window: TileSize = DEFAULT_WINDOW,
        levels: Levels = DEFAULT_LEVELS,
    ) -> None:
        self.clear()
        description = await image.describe(window, probes)
        quotient = await background(lambda _: quotient_set(description, levels=levels))
        placed, table = await background(
            lambda _: (image.place_tiles(description, quotient.tile_labels), quotient.table())
        )
        settings = image.settings | description.settings | {"levels": levels}
        layer = self.results.show(image.layer, placed, settings, features=image.with_areas(table))
        self._shown = image, quotient, layer
        self.image.show_range(image.whole_picture())
        self._show_all()

    def clear(self) -> None:
        self._shown = None
        self.show_all.setEnabled(False)

    def on_click(self, position: tuple[float, ...], layers: list[Layer]) -> None:
        if self._shown is None:
            return
        image, quotient, layer = self._shown
        tile = tile_with_data(quotient.description, image.pixel_clicked(position, layers))
        label = int(quotient.tile_labels.flat[tile])
        if layer not in self.viewer.layers:
            self.schedule()
            return
        layer.selected_label, layer.show_selected_label, layer.visible = label, True, True
        self.show_all.setEnabled(True)
        tiles = int(layer.features["tiles"].iloc[label])
        share = tiles / quotient.description.grid.count
        self.status.say(f"Class {label:,} of {quotient.count:,}: {tiles:,} tiles ({share:.1%}).")

    def _show_all(self) -> None:
        if self._shown:
            _, quotient, layer = self._shown
            layer.show_selected_label = False
            tiles = quotient.description.grid.count
            self.status.say(f"{quotient.count:,} classes among {tiles:,} tiles.")
        self.show_all.setEnabled(False)
