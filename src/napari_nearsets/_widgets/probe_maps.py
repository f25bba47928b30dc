"""Each chosen probe as an image layer."""

from typing import Annotated, Literal

from napari import Viewer
from napari.layers import Image

from .._viewer.images import ImageView
from .._viewer.results import Results
from .._viewer.workers import background
from ..core.errors import InputError
from ..probes.description import DEFAULT_WINDOW
from ..probes.selection import ProbeChoice
from .base import Panel
from .controls.arguments import TileSize
from .controls.image import ImagePicker
from .controls.probes import ProbePicker

Colormap = Annotated[
    Literal["viridis", "magma", "inferno", "turbo", "gray"],
    {"label": "Colormap", "tooltip": "The colours of the maps."},
]


class ProbeMapsWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        introduction = "A probe measures one thing about each tile. Tick one to see its map."
        super().__init__(napari_viewer, "Probe maps", introduction)
        self.results = Results(self.viewer, "probe map", kind=Image, opacity=0.75, rgb=False)
        self.image = ImagePicker(self.viewer)
        self.probes = ProbePicker(self.image, listed=True)
        self.probes.value = {"shannon": 1.0}
        self.add_settings(self.refresh, image=self.image, probes=self.probes)
        self.start()

    async def refresh(
        self,
        image: ImageView,
        probes: ProbeChoice,
        window: TileSize = DEFAULT_WINDOW,
        colormap: Colormap = "viridis",
    ) -> None:
        if probes == {}:
            self.results.clear(image.layer)
            raise InputError("Tick a probe.")
        description = await image.describe(window, probes)
        maps = await background(
            lambda _: [
                image.place_tiles(description, column)
                for column in description.table.astype("float32").T
            ]
        )
        shown = []
        for name, placed, limits in zip(description.probes, maps, description.limits, strict=True):
            settings = image.settings | {"probe": name, "window": window}
            shown.append(
                self.results.show(
                    image.layer,
                    placed,
                    settings,
                    part=name,
                    colormap=colormap,
                    contrast_limits=limits,
                )
            )
        self.results.clear(image.layer, keep=shown)
        self.image.show_range(image.whole_picture())
        self.status.say(f"{description.grid.count:,} tiles. Select a map and hover to read it.")
