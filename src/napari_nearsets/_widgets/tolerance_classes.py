"""The tolerance classes of a clicked tile."""

from typing import Annotated, Any

import numba
import numpy as np
from napari import Viewer
from napari.layers import Layer, Points
from napari.utils import DirectLabelColormap
from numpy.typing import NDArray

from .._viewer.coordinates import Placed
from .._viewer.images import ImageView, tile_with_data
from .._viewer.results import Results
from .._viewer.workers import background
from ..core.arrays import Floats
from ..core.progress import Progress
from ..io.figures import swatch
from ..probes.description import DEFAULT_WINDOW, describe
from ..probes.selection import ProbeChoice
from ..sets.browsing import ClassBrowser
from ..sets.space import epsilon_stops
from .base import Panel
from .controls.arguments import EpsilonSlider, TileSize
from .controls.image import ImagePicker
from .controls.probes import ProbePicker
from .controls.stepper import ClassStepper

_CROSS_STYLE: dict[str, Any] = {
    "symbol": "x",
    "face_color": "yellow",
    "border_width": 0,
    "canvas_size_limits": (0, 24),  # With a least size, napari draws a thick border.
}
_CROSSES_ACROSS = 35
_CLEAR = (0, 0, 0, 0)
_LOOKS = {  # Each has the colour of the class, and that of the rest.
    "dimmed": (_CLEAR, (0, 0, 0, 0.72)),
    "whitened": (_CLEAR, (1, 1, 1, 1)),
    "blackened": (_CLEAR, (0, 0, 0, 1)),
    "left as it is": ((0, 0.9, 1, 0.55), _CLEAR),
}
_REST = {"label": "The rest", "choices": list(_LOOKS), "tooltip": "How the other tiles are shown."}


class ToleranceClassesWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        introduction = "Click the image to light up a class of tiles that all look like that one."
        super().__init__(napari_viewer, "Tolerance classes", introduction)
        self._clicked: tuple[object, Floats] | None = None
        self._classes = Results(self.viewer, "tolerance class", opacity=1.0)
        self._cross = Results(self.viewer, "clicked tile", kind=Points, **_CROSS_STYLE)
        self.only_in_front = [self._classes, self._cross]
        self.image, self.epsilon = ImagePicker(self.viewer), EpsilonSlider()
        probes, self.stepper = ProbePicker(self.image), ClassStepper()
        probes.changed.connect(self.epsilon.reset)
        self.stepper.changed.connect(self.schedule)
        self.add_settings(self.refresh, image=self.image, probes=probes, epsilon=self.epsilon)
        self.body.add(self.stepper)
        self.controls.union = self.stepper.union
        self.start()

    async def refresh(
        self,
        image: ImageView,
        probes: ProbeChoice,
        window: TileSize = DEFAULT_WINDOW,
        epsilon: float | None = None,
        rest: Annotated[str, _REST] = "dimmed",
    ) -> None:
        description = await image.describe(window, probes)
        epsilon = description.epsilon if epsilon is None else epsilon
        self.epsilon.display(epsilon, await background(lambda _: epsilon_stops(description)))
        self.image.show_range(image.whole_picture())
        if self._clicked is None or self._clicked[0] != (image.layer.unique_id, image.layer.ndim):
            self.clear()
            return
        # The click is kept in world coordinates, so it stays as planes and tile sizes change.
        pixel = image.coords.pixel_at(tuple(self._clicked[1]))
        if not image.coords.holds(pixel):
            self.clear()
            for results in self.only_in_front:
                results.clear(image.layer)
            return
        tile = tile_with_data(description, pixel)

        async def show(members: NDArray[np.uint8], kind: str) -> None:
            placed, table = await background(
                lambda _: (image.place_tiles(description, members), description.summary(members, 1))
            )
            settings = image.settings | description.settings | {"epsilon": epsilon, "tile": tile}
            settings |= {
                "shows": kind,
                "class": None if kind == "neighbourhood" else self.stepper.number + 1,
            }
            name, table = f"{image.layer.name} {kind}", image.with_areas(table)
            layer = self._classes.show(image.layer, placed, settings, name=name, features=table)
            if layer.colormap.name != f"the rest {rest}":  # A new one makes napari rebuild shaders.
                # The rest is dimmed by giving label 0 a colour, so saved labels stay a plain mask.
                colours = {0: _LOOKS[rest][1], 1: _LOOKS[rest][0], None: (1, 0.5, 0, 0.6)}
                layer.colormap = DirectLabelColormap(color_dict=colours, name=f"the rest {rest}")
            centre = image.coords.in_layer(description.grid.centre(tile))
            size = max(window, max(image.coords.shape[-2:]) / _CROSSES_ACROSS)
            self._cross.show(image.layer, Placed(centre[None], image.coords.transform), size=size)
            self.status.say(f"The {kind} has {members.sum():,} tiles ({members.mean():.1%}).")

        key = image.key, window, repr(probes)
        await self.stepper.browse(key, description.points, tile, epsilon, show)

    def clear(self) -> None:
        self.stepper.clear()

    def on_click(self, position: tuple[float, ...], layers: list[Layer]) -> None:
        image = self.image.value
        place = image.coords.in_world(image.pixel_clicked(position, layers))
        self._clicked = (image.layer.unique_id, image.layer.ndim), place
        self.schedule()

    @staticmethod
    def warm_up(progress: Progress) -> None:
        numba.typed.Dict()[np.uint8(0)] = np.uint8(0)  # napari's colours by label need this.
        browser = ClassBrowser(describe(swatch(), window=4), 0, None)
        browser.get(0, progress)
        browser.try_counting(progress)
        browser.get(1, progress)
