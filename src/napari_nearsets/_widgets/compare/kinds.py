"""The map of kinds: a heat map over each image, and a class of alike tiles in both."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

import numpy as np
from napari.layers import Labels, Layer
from numpy.typing import NDArray
from qtpy.QtCore import Signal

from ..._viewer.coordinates import Placed
from ..._viewer.results import Results, plain_colours
from ..._viewer.workers import background, pause
from ...comparison.images import Comparison, Side
from ...core.boxes import corner_of
from ...core.errors import InputError
from ..base import Panel
from ..controls.cross import Cross
from ..controls.forms import Form
from ..controls.heat import heat_style, legend
from ..controls.stepper import ClassStepper
from .state import CompareState, Input


class Kinds(Form):
    drawn = Signal()
    """Its layers have changed."""

    def __init__(self, panel: Panel, state: CompareState) -> None:
        self.stepper = ClassStepper()
        super().__init__(legend("differences"), self.stepper)
        self._state, self._layers, self._runner = state, panel.viewer.layers, panel.new_runner()
        self._clicked: tuple[Comparison, int, int, tuple[int, ...]] | None = None
        self.heat: Results[Layer] = Results(panel.viewer, "heat map", **heat_style("differences"))
        self._shared: Results[Layer] = Results(
            panel.viewer, "shared class", colormap=plain_colours("cyan"), opacity=0.5
        )
        self._cross = Cross(panel.viewer, "compared spot", single=False)
        panel.only_in_front += cast(list[Results], [self.heat, self._shared, self._cross])
        self.back = panel.button("Back to the map", "Forget the click.", self._forget_click)
        self.back.setEnabled(False)
        self.add(self.back, "")
        self.cancel, self._schedule = self._runner.cancel, panel.schedule
        self.stepper.changed.connect(self.show_class)

    def _forget_click(self) -> None:
        self._clicked = None
        self._schedule()

    def clear(self) -> None:
        self._clicked = None
        self.heat.clear()
        self._shared.clear()
        self._cross.clear()
        self.stepper.clear()

    def layers(self) -> list[list[Layer]]:
        """List the overlays of each side, bottom first."""
        return [
            self.heat.layers(side.image.layer, self._part(self.heat, k))
            + self._shared.layers(side.image.layer, self._part(self._shared, k))
            + self._cross.layers(side.image.layer)
            for k, side in enumerate(self._state.inputs)
        ]

    async def draw(
        self, results: Results[Layer], values: Sequence[NDArray[Any]], **settings: Any
    ) -> None:
        """Show an array for each side, with a value for each of its tiles."""
        state = self._state
        assert state.pair
        assert state.nearness
        inputs, sides, settings = (
            state.inputs,
            state.pair.class_sides if results is self._shared else state.pair.sides,
            {**state.nearness.settings, **settings},
        )
        placed = await background(lambda _: list(map(_placed, inputs, sides, values)))
        for k, side in enumerate(sides):
            part = self._part(results, k)
            layer = results.show(inputs[k].image.layer, placed[k], settings, part=part)
            if results is self._shared:
                cast(Labels, layer).features = side.description.summary(values[k], 1).drop(
                    columns="pixels"
                )
            await pause()
        self.drawn.emit()

    def click(self, position: tuple[float, ...], layers: list[Layer]) -> None:
        """Show a class of the tile that was clicked, in the topmost image that has one there."""
        if not (pair := self._state.pair):
            return
        hits = []
        for k, (image, *_) in enumerate(self._state.inputs):
            with suppress(InputError):
                if (
                    tile := pair.class_sides[k].tile_at(
                        *(pixel := image.pixel_clicked(position, layers))
                    )
                ) is not None:
                    tile += k * pair.class_sides[0].description.grid.count
                    hits.append(
                        (image.layer.visible, self._layers.index(image.layer), tile, k, pixel)
                    )
        if not hits:
            raise InputError("That click was outside what is compared.")
        self._clicked = pair, *max(hits)[2:]
        self.show_class()

    def show_class(self) -> None:
        """Show a class of the clicked tile, for as long as the same pair is compared."""
        if not (nearness := self._state.nearness):
            return
        self.back.setEnabled(is_clicked := (self._clicked or [None])[0] is self._state.pair)
        if not (self._clicked and is_clicked):
            self.stepper.clear()
            self._shared.clear()
            self._cross.clear()
            self.drawn.emit()
            return
        (pair, tile, side, pixel), epsilon = self._clicked, nearness.settings["epsilon"]
        x, y = (each.description.points for each in pair.class_sides)

        async def show(members: NDArray[np.uint8], kind: str) -> None:
            self.heat.withdraw()  # The class could not be told from it.
            # Both sides have the layer, or their cells of the grid would swap at each click.
            for k in (1 - side, side):
                self._cross.mark(self._state.inputs[k].image, pixel if k == side else None)
            await self.draw(self._shared, np.split(members, [len(x)]), shows=kind)

        self._runner.start(self.stepper.browse(pair, np.r_[x, y], tile, epsilon, show))

    def _part(self, results: Results[Layer], side: int) -> str:
        """Name a side's layer apart, if both sides are regions of one image."""
        first, second = (side.image.layer for side in self._state.inputs)
        return f"{results.role} {side + 1}" * (first is second)


def _placed(given: Input, side: Side, per_tile: NDArray[Any]) -> Placed:
    pixels = side.description.to_pixels(per_tile)
    return given.image.coords.place(pixels, covers=side.covers, corner=corner_of(side.box))  # type: ignore[arg-type]
