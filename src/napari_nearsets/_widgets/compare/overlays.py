"""What a comparison draws over its two images: the heat maps, and a class that both share."""

from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Layer
from numpy.typing import NDArray

from ..._viewer.frames import Placed
from ..._viewer.results import Results
from ..._viewer.side_by_side import SideBySide
from ..._viewer.units import extent_of
from ...comparison.images import Comparison
from ...comparison.sides import Side
from ...core.arrays import Integers
from ..controls.heat import heat_style
from .inputs import Input

Drawing = tuple[Placed, pd.DataFrame | None]

HEAT, CLASS = "heat map", "shared class"


def placed(given: Input, side: Side, per_tile: NDArray[Any]) -> Placed:
    corner = side.box[0].start, side.box[1].start
    pixels = side.description.to_pixels(per_tile)
    return given.source.frame.place(pixels, covers=side.covers, corner=corner)


def class_drawings(inputs: list[Input], comparison: Comparison, tiles: Integers) -> list[Drawing]:
    """`tiles` are numbered through the first side and on through the second."""
    first, second = (description.grid.count for description in comparison.descriptions)
    members = np.isin(np.arange(first + second), tiles).astype(np.uint8)
    return [
        (placed(given, side, own), side.description.summary(own, 1).drop(columns="pixels"))
        for given, side, own in zip(
            inputs, comparison.sides, np.split(members, [first]), strict=True
        )
    ]


class Overlays:
    def __init__(self, viewer: Viewer, results: Results) -> None:
        self._viewer, self._results = viewer, results
        self._grid = SideBySide(viewer)
        self._inputs: list[Input] = []
        self._visible = True

    def follow(self, inputs: list[Input]) -> None:
        """An overlay tells of a pair, so it goes when either of the two is replaced."""
        if [at.source.layer for at in inputs] == [at.source.layer for at in self._inputs]:
            self._inputs = inputs
            return
        self._grid.restore()
        self.remove(HEAT)
        self.remove(CLASS)
        self._inputs = inputs
        self.set_visible(self._visible)  # those that were hidden when the widget last closed

    def show(self, kind: str, drawings: list[Drawing], settings: dict[str, Any]) -> None:
        for (layer, role), (where, table) in zip(self._places(kind), drawings, strict=True):
            if kind == HEAT:
                look: dict[str, Any] = {"kind": "image", "style": heat_style("differences")}
            else:
                look = {"features": table, "style": {"colormap": {1: "cyan", None: "transparent"}}}
            shown = self._results.show(layer, role, where, settings=settings, **look)
            if not self._visible:
                shown.visible = False

    def set_visible(self, visible: bool) -> None:
        """Out of the grid, each image would lie under both heat maps."""
        self._visible = visible
        for place in self._places(HEAT) + self._places(CLASS):
            if (layer := self._results.find(*place)) is not None:
                layer.visible = visible

    def remove(self, kind: str) -> None:
        for layer, role in self._places(kind):
            self._results.remove(layer, role)

    def arrange(self, side_by_side: bool) -> None:
        groups = [
            [at for at in given.layers if at in self._viewer.layers] for given in self._inputs
        ]
        if not (side_by_side and groups and all(groups)) or self._are_no_pair(*groups):
            self._grid.restore()
            return
        for kind in (HEAT, CLASS):
            for group, (layer, role) in zip(groups, self._places(kind), strict=True):
                if (found := self._results.find(layer, role)) is not None:
                    group.append(found)
        self._grid.arrange(*groups)

    def _are_no_pair(self, first: list[Layer], second: list[Layer]) -> bool:
        """The grid's cells share a camera, so it is no help with images that lie apart."""
        extents = [extent_of(group[0], self._viewer)[:, -2:] for group in (first, second)]
        apart = np.max(extents, axis=0)[0] > np.min(extents, axis=0)[1]
        return bool(set(first) & set(second) or apart.any())

    def _places(self, kind: str) -> list[tuple[Layer, str]]:
        layers = [given.source.layer for given in self._inputs]
        twice = len(layers) == 2 and layers[0] is layers[1]
        return [(layer, f"{kind} {k + 1}" if twice else kind) for k, layer in enumerate(layers)]
