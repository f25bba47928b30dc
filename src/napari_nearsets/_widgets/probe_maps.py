"""Each chosen probe as an image layer."""

from napari import Viewer

from .._viewer.frames import Placed
from .._viewer.source import Source
from ..core.errors import InputError
from ..core.progress import Progress
from ..probes.description import DEFAULT_WINDOW, Description
from .base import Panel
from .controls.basic import choice
from .controls.probes import ProbePicker
from .controls.settings import window_box
from .controls.source import SourcePicker

_COLORMAPS = ("viridis", "magma", "inferno", "turbo", "gray")


class ProbeMapsWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(
            napari_viewer, "A probe measures one thing about each tile. Tick one to see its map."
        )
        self.image = SourcePicker(self.viewer)
        self.probes = ProbePicker(self.image, listed=True)
        self.probes.set_value({"shannon": 1.0})
        self.tile_size = window_box(DEFAULT_WINDOW)
        self.colormap = choice({name: name for name in _COLORMAPS}, "The colours of the maps.")
        self.body.add(None, self.image)
        self.body.add(None, self.probes)
        self.body.add("Tile size", self.tile_size)
        self.body.add("Colormap", self.colormap)
        self.more.add(None, self.image.details)
        self.refresh_on(
            self.image.changed,
            self.probes.changed,
            self.tile_size.valueChanged,
            self.colormap.currentIndexChanged,
        )
        self.start()

    def refresh(self) -> None:
        source, window, probes = self.image.source(), self.tile_size.value(), self.probes.value()
        if probes == {}:
            self._keep_only(source, ())
            raise InputError("Tick a probe.")

        def work(progress: Progress) -> tuple[Description, list[Placed]]:
            description = source.describe(window, probes, progress)
            maps = description.table.astype("float32").T
            return description, [source.place_tiles(description, values) for values in maps]

        self.jobs.start(work, lambda found: self._show(source, *found))

    def _show(self, source: Source, description: Description, maps: list[Placed]) -> None:
        self._keep_only(source, description.probes)
        for name, placed, limits in zip(description.probes, maps, description.limits, strict=True):
            self.results.show(
                source.layer,
                f"map of {name}",
                placed,
                kind="image",
                name=f"{source.layer.name} {name}",
                settings=source.settings | {"probe": name, "window": description.window},
                style={"opacity": 0.75, "rgb": False},
                colormap=self.colormap.currentText(),
                contrast_limits=limits,
            )
        self.image.show_range(source.whole_picture())
        self.status.say(f"{description.grid.count:,} tiles. Select a map and hover to read it.")

    def _keep_only(self, source: Source, probes: tuple[str, ...]) -> None:
        for role in self.results.roles(source.layer):
            if role.startswith("map of ") and role.removeprefix("map of ") not in probes:
                self.results.remove(source.layer, role)
