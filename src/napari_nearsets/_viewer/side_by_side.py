"""Two images next to each other in napari's grid, each under its own overlays."""

from napari import Viewer
from napari.layers import Layer


class SideBySide:
    """Changes only the order of the layers and the grid, and puts both back afterwards."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._before: dict[str, object] | None = None
        self._order: list[object] = []

    def arrange(self, first: list[Layer], second: list[Layer]) -> None:
        """The grid gives each cell a run of so many layers, so both groups go to the bottom."""
        layers, grid = self._viewer.layers, self._viewer.canvas.grid
        groups = sorted((first, second), key=len, reverse=True)
        wanted = groups[0] + groups[1]
        opening = self._before is None
        if opening:
            self._before = {name: getattr(grid, name) for name in ("enabled", "stride")}
            self._order = [layer.unique_id for layer in layers]
        if list(layers)[: len(wanted)] != wanted:
            grid.enabled = False  # napari rebuilds the whole grid at each move
            reorder(self._viewer, wanted)
        grid.stride, grid.enabled = len(groups[0]), True
        if opening:
            self._viewer.fit_to_view()

    def restore(self) -> None:
        before, self._before = self._before, None
        if before is None:
            return
        grid, present = self._viewer.canvas.grid, {at.unique_id: at for at in self._viewer.layers}
        grid.enabled = False
        reorder(self._viewer, [present[at] for at in self._order if at in present])
        grid.stride, grid.enabled = before["stride"], before["enabled"]


def reorder(viewer: Viewer, bottom: list[Layer]) -> None:
    """Move these to the bottom of the list, in this order."""
    layers = viewer.layers
    if list(layers)[: len(bottom)] != bottom:
        selected = list(layers.selection)
        for place, layer in enumerate(bottom):
            if layers.index(layer) != place:
                layers.move(layers.index(layer), place)
        layers.selection = selected
