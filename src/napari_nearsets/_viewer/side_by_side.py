"""Two images next to each other in napari's grid, each under its own overlays."""

from napari import Viewer
from napari.layers import Layer


class SideBySide:
    """Changes only the order of the layers and the grid, and puts the grid back afterwards."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._before: dict[str, object] | None = None

    def arrange(self, first: list[Layer], second: list[Layer]) -> None:
        """The grid gives each cell a run of so many layers, so both groups go to the bottom."""
        layers, grid = self._viewer.layers, self._viewer.canvas.grid
        groups = sorted((first, second), key=len, reverse=True)
        wanted = groups[0] + groups[1]
        opening = self._before is None
        if opening:
            self._before = {name: getattr(grid, name) for name in ("enabled", "stride")}
        if list(layers)[: len(wanted)] != wanted:
            grid.enabled = False  # napari rebuilds the whole grid at each move
            selected = list(layers.selection)
            for place, layer in enumerate(wanted):
                if layers.index(layer) != place:
                    layers.move(layers.index(layer), place)
            layers.selection = selected
        grid.stride, grid.enabled = len(groups[0]), True
        if opening:
            self._viewer.fit_to_view()

    def restore(self) -> None:
        before, self._before = self._before, None
        for name, value in (before or {}).items():
            setattr(self._viewer.canvas.grid, name, value)
