"""The tolerance classes of a clicked tile."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Layer
from napari.utils import DirectLabelColormap

from .._viewer.frames import Placed
from .._viewer.source import Source
from ..core.arrays import Floats
from ..core.errors import InputError
from ..core.progress import Progress
from ..io.figures import swatch
from ..probes.description import DEFAULT_WINDOW, Description, describe
from ..sets.browsing import ClassBrowser
from ..sets.space import epsilon_stops
from .base import Panel
from .controls.basic import choice
from .controls.epsilon import EpsilonSlider
from .controls.probes import ProbePicker
from .controls.settings import window_box
from .controls.source import SourcePicker
from .controls.stepper import ClassStepper, Shown

_CLASS, _CROSS = "tolerance class", "clicked tile"
_CROSS_STYLE = {
    "symbol": "x",
    "face_color": "yellow",
    "border_width": 0,
    "canvas_size_limits": (0, 24),  # with a least size, napari draws a thick border
}
_CROSSES_ACROSS = 35
_CLEAR = (0, 0, 0, 0)
_LOOKS = {  # the colours of the class, and of the rest
    "dimmed": (_CLEAR, (0, 0, 0, 0.72)),
    "whitened": (_CLEAR, (1, 1, 1, 1)),
    "blackened": (_CLEAR, (0, 0, 0, 1)),
    "left as it is": ((0, 0.9, 1, 0.55), _CLEAR),
}


@dataclass(frozen=True)
class _Found:
    description: Description
    stops: Floats
    shown: Shown | None = None
    placed: Placed | None = None
    table: pd.DataFrame | None = None


def class_colours(look: str) -> DirectLabelColormap:
    """The rest is veiled by giving label 0 a colour, so the saved labels stay a plain mask."""
    inside, rest = _LOOKS[look]
    colours = {0: rest, 1: inside, None: (1, 0.5, 0, 0.6)}
    return DirectLabelColormap(color_dict=colours, name=f"the rest {look}")


class ToleranceClassesWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(
            napari_viewer,
            "Click the image to light up a class of tiles that all look like that one.",
        )
        self._clicked: tuple[object, Floats] | None = None
        self.image = SourcePicker(self.viewer)
        self.probes = ProbePicker(self.image)
        self.tile_size = window_box(DEFAULT_WINDOW)
        self.epsilon = EpsilonSlider()
        self.stepper = ClassStepper()
        self.rest = choice({name: name for name in _LOOKS}, "How the rest of the image is shown.")
        self.body.add(None, self.image)
        self.body.add(None, self.probes)
        self.body.add("Tile size", self.tile_size)
        self.body.add("Tolerance ε", self.epsilon)
        self.body.add(None, self.stepper)
        self.body.add("The rest", self.rest)
        self.more.add(None, self.image.details)
        self.probes.changed.connect(self.epsilon.reset)
        self.refresh_on(
            self.image.changed,
            self.tile_size.valueChanged,
            self.epsilon.changed,
            self.stepper.changed,
            self.rest.currentIndexChanged,
        )
        self.start()

    def listen(self) -> None:
        self.listen_to_clicks(self._click)

    @staticmethod
    def warm_up(progress: Progress) -> None:
        browser = ClassBrowser(describe(swatch(), window=4), 0, None)
        browser.get(0, progress)
        browser.try_counting(progress)
        browser.get(1, progress)

    def forget(self) -> None:
        self.stepper.forget()

    def refresh(self) -> None:
        source, window, probes = self.image.source(), self.tile_size.value(), self.probes.value()
        epsilon, pixel = self.epsilon.value, self._clicked_pixel(source)
        browse = self.stepper.job((source.key, window, repr(probes), epsilon, pixel))

        def work(progress: Progress) -> Iterator[_Found]:
            description = source.describe(window, probes, progress)
            stops = epsilon_stops(description)
            if pixel is None:
                yield _Found(description, stops)
                return
            tile = description.tile_at(*pixel)
            if np.isnan(description.table[tile, 0]):
                raise InputError("The image has no data there.")
            for shown in browse(lambda: ClassBrowser(description, tile, epsilon), progress):
                if shown.tiles is None:
                    yield _Found(description, stops, shown)
                    continue
                members = np.zeros(description.grid.count, np.uint8)
                members[shown.tiles] = 1
                placed = source.place_tiles(description, members)
                table = source.with_areas(description.summary(members, 1))
                yield _Found(description, stops, shown, placed, table)

        self.jobs.stream(work, lambda found: self._show(source, pixel, found))

    def _click(self, position: tuple[float, ...], layers: list[Layer]) -> None:
        source = self.image.source()
        pixel = source.pixel_clicked(position, layers)
        self._clicked = source.layer.unique_id, source.frame.in_world(pixel)
        self.schedule()

    def _clicked_pixel(self, source: Source) -> tuple[int, ...] | None:
        """The click stays in its place as planes, levels and tile sizes change."""
        if self._clicked is None or self._clicked[0] != source.layer.unique_id:
            return None
        if len(self._clicked[1]) != source.layer.ndim:
            return None
        pixel = source.frame.pixel_at(tuple(self._clicked[1]))
        return pixel if source.frame.holds(pixel) else None

    def _show(self, source: Source, pixel: tuple[int, ...] | None, found: _Found) -> None:
        description = found.description
        epsilon = description.epsilon if self.epsilon.value is None else self.epsilon.value
        self.epsilon.fit(found.stops, epsilon)
        self.stepper.display(found.shown)
        self.image.show_range(source.whole_picture())
        if pixel is None:
            for role in (_CLASS, _CROSS):
                if self._clicked is not None and self._clicked[0] == source.layer.unique_id:
                    self.results.remove(source.layer, role)
            return
        if found.shown is None or found.placed is None or found.table is None:
            return
        tile, number = description.tile_at(*pixel), found.shown.number
        kind = "neighbourhood" if number is None else _CLASS
        settings = source.settings | description.settings | {"epsilon": epsilon, "tile": tile}
        layer = self.results.show(
            source.layer,
            _CLASS,
            found.placed,
            name=f"{source.layer.name} {kind}",
            settings=settings | {"shows": kind, "class": None if number is None else number + 1},
            style={"opacity": 1.0},
            features=found.table,
        )
        colours = class_colours(self.rest.currentText())
        if layer.colormap.name != colours.name:  # a new one makes napari rebuild its shaders
            layer.colormap = colours
        centre = source.frame.in_layer(description.grid.centre(tile))
        cross = Placed(centre[None], source.frame.transform)
        size = max(description.window, max(source.frame.shape[-2:]) / _CROSSES_ACROSS)
        self.results.show(source.layer, _CROSS, cross, kind="points", style=_CROSS_STYLE, size=size)
        tiles = int(found.table["tiles"].iloc[1])
        self.status.say(f"The {kind} has {tiles:,} tiles ({tiles / description.grid.count:.1%}).")
