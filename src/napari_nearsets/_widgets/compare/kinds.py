"""What a comparison draws over its two images: the heat maps, and a class that both share."""

from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer
from numpy.typing import NDArray

from ..._viewer.calibration import extent_of
from ..._viewer.coordinates import Placed
from ..._viewer.results import Results, plain_colours
from ..._viewer.side_by_side import SideBySide, reorder
from ..._viewer.workers import background, pause
from ...comparison.images import Comparison
from ...comparison.sides import Side
from ..controls.heat import heat_style
from .inputs import Input


class Overlays:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._grid = viewer, SideBySide(viewer)
        self._inputs: list[Input] = []
        self.heat = Results(viewer, "heat map", **heat_style("differences"))
        self.shared = Results(viewer, "shared class", colormap=plain_colours("cyan"))

    def follow(self, inputs: list[Input]) -> None:
        """The overlays belong to a pair, so they go when either image is replaced."""
        if [at.image.layer for at in inputs] != [at.image.layer for at in self._inputs]:
            self._grid.restore()
            self.heat.clear()
            self.shared.clear()
        self._inputs = inputs

    async def show(
        self, results: Results, pair: Comparison, values: list[Any], settings: dict[str, Any]
    ) -> None:
        """`values` holds an array for each side, with a value for each of its tiles."""
        inputs = self._inputs
        placed = await background(lambda _: list(map(_placed, inputs, pair.sides, values)))
        for k, side in enumerate(pair.sides):
            properties: dict[str, Any] = {}
            if results is self.shared:
                properties["features"] = side.description.summary(values[k], 1).drop(
                    columns="pixels"
                )
            part = self._part(results, k)
            results.show(inputs[k].image.layer, placed[k], settings, part=part, **properties)
            await pause()

    def arrange(self, side_by_side: bool) -> None:
        groups = [[at for at in one.layers if at in self._viewer.layers] for one in self._inputs]
        if not (side_by_side and groups and all(groups)) or self._cannot_share_grid(*groups):
            self._grid.restore()
            return
        for k, group in enumerate(groups):
            for results in (self.heat, self.shared):
                group += results.layers(self._inputs[k].image.layer, self._part(results, k))
        self._grid.arrange(*groups)

    def arrange_changes(self, ours: tuple[list[Layer], list[Layer]], side_by_side: bool) -> None:
        """Each side's aligned layers go over its own image, or else all over everything."""
        layers = self._viewer.layers
        if side_by_side and self._inputs:
            first, second = ([at for at in one.layers if at in layers] for one in self._inputs)
            self._grid.arrange(first + ours[0], [at for at in second if at not in first] + ours[1])
        else:
            self._grid.restore()
            top = ours[0][:1] + ours[1][:1] + ours[0][1:] + ours[1][1:]
            reorder(self._viewer, [at for at in layers if at not in top] + top)

    def _cannot_share_grid(self, first: list[Layer], second: list[Layer]) -> bool:
        """The grid's cells share a camera, so it is no help with images that lie apart."""
        extents = [extent_of(group[0], self._viewer)[:, -2:] for group in (first, second)]
        apart = np.max(extents, axis=0)[0] > np.min(extents, axis=0)[1]
        return bool(set(first) & set(second) or apart.any())

    def _part(self, results: Results, side: int) -> str:
        """Two regions of one image each need a layer of their own."""
        first, second = (at.image.layer for at in self._inputs)
        return f"{results.role} {side + 1}" if first is second else ""


def _placed(given: Input, side: Side, per_tile: NDArray[Any]) -> Placed:
    corner = side.box[0].start, side.box[1].start
    pixels = side.description.to_pixels(per_tile)
    return given.image.coords.place(pixels, covers=side.covers, corner=corner)
