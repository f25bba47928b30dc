"""Two images next to each other in napari's grid, each under its own overlays."""

from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer
from numpy.typing import NDArray

from .calibration import extent_of
from .coordinates import Coordinates, Placed
from .layer_list import keeping_selection


def place_in_view(coords: Coordinates, data: NDArray[Any], **where: Any) -> Placed:
    """Place a result as `Coordinates.place` does, but with no blank planes round the one in view.

    An axis beyond those of the working array holds colours.
    """
    if data.ndim > len(coords.axes):
        bands = [place_in_view(coords, band, **where) for band in np.moveaxis(data, -1, 0)]
        return Placed(np.stack([band.data for band in bands], axis=-1), bands[0].transform)
    shape, start = list(coords.layer_shape), np.zeros(len(coords.order))
    for axis, index in zip(coords.order, coords.plane or (), strict=False):
        shape[axis], start[axis] = 1, index
    return coords.coarser(tuple(shape), np.ones(len(shape)), start).place(data, **where)


class SideBySide:
    """Changes only the order of the layers and the grid, and puts both back afterwards."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._layers = viewer, viewer.layers
        self._before: tuple[int, bool, list[object]] | None = None

    def suits(self, images: list[list[Layer]]) -> bool:
        """Tell whether two images overlap and share no layer. The grid's cells share a camera."""
        if not images or set(images[0]) & set(images[1]):
            return False
        low, high = np.stack([extent_of(side[0], self._viewer)[:, -2:] for side in images], 1)
        return bool((low.max(axis=0) <= high.min(axis=0)).all())

    def arrange(
        self, images: list[list[Layer]], overlays: list[list[Layer]], in_grid: bool = True
    ) -> None:
        """Put each side's overlays over its own image in a cell, or else all over everything."""
        layers, grid = self._layers, self._viewer.canvas.grid
        if not in_grid:
            self.restore()
            first, second = overlays
            top = first[:1] + second[:1] + first[1:] + second[1:]
            self._reorder([layer for layer in layers if layer not in top] + top)
            return
        first = [layer for layer in images[0] + overlays[0] if layer in layers]
        second = [layer for layer in images[1] + overlays[1] if layer in set(layers) - set(first)]
        # The grid gives each cell a run of so many layers, so the longer run goes to the bottom.
        first, second = sorted((first, second), key=len, reverse=True)
        is_opening = not self._before
        self._before = self._before or (grid.stride, grid.enabled, [k.unique_id for k in layers])
        self._reorder(first + second, pausing_grid=True)
        grid.stride, grid.enabled = len(first) or 1, True
        if is_opening:
            self._viewer.fit_to_view()

    def restore(self) -> None:
        if before := self._before:
            grid, self._before = self._viewer.canvas.grid, None
            present = {layer.unique_id: layer for layer in self._layers}
            grid.enabled = False
            self._reorder([present[key] for key in before[2] if key in present])
            grid.stride, grid.enabled = before[:2]

    def _reorder(self, bottom: list[Layer], pausing_grid: bool = False) -> None:
        """Move these to the bottom of the list, in this order."""
        if pausing_grid and list(self._layers)[: len(bottom)] != bottom:
            self._viewer.canvas.grid.enabled = False  # napari rebuilds all of it at each move.
        with keeping_selection(self._viewer):
            for place, layer in enumerate(bottom):
                self._layers.move(self._layers.index(layer), place)
