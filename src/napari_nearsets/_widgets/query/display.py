"""What the folder query puts in the viewer: a result beside the query, and the files it opens."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer, Points

from ..._viewer.calibration import extent_of, unit_lengths_of
from ..._viewer.camera import fit
from ..._viewer.coordinates import Placed
from ..._viewer.opening import add_picture
from ..._viewer.results import Results, remove_layers
from ...core.arrays import AnyArray, Floats, Singles
from ...core.picture import Picture
from ...retrieval.report import printable
from ...retrieval.working import Pixels
from ..controls.heat import heat_style

_GAP = 0.04  # between two images, as a share of the height of the first


@dataclass(frozen=True, eq=False)
class ResultView:
    pixels: Pixels
    heat: Floats
    radii: Singles
    """At the middle pixel of each cell that is like the painted one, its radius; elsewhere 0."""


class ResultDisplay:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        style: dict[str, Any] = {"single": True, "interpolation2d": "linear"}
        self._heat = Results(viewer, "result's matches", **heat_style("matches"), **style)
        self._picture = Results(
            viewer, "result", kind=Image, rgb=True, contrast_limits=(0, 255), **style
        )
        rings = {"face_color": "transparent", "border_color": "yellow", "border_width": 0.08}
        self._cells = Results(viewer, "result's cells", single=True, kind=Points, **rings)
        self._opened: list[Image] = []
        self.path: str | None = None
        """The result in view."""

    def show(self, query: Layer, path: str, view: ResultView, lit: bool) -> None:
        """A result and its heat map, to the right of the query and as high."""
        before, pixels, heat = self._picture.layers(), view.pixels, view.heat
        self.path, aspect = path, pixels.shape[1] / pixels.shape[0]
        placed, name = self._placed(query, pixels[..., :3], aspect), printable(Path(path).name)
        picture = self._picture.show(query, placed, {"path": path}, name=f"result: {name}")
        self._heat.show(
            query, self._placed(query, np.nan_to_num(heat), aspect), name="result heat map"
        )
        self._ring(query, self._placed(query, view.radii, aspect))
        self._picture.set_visible(True)
        self.light(lit)
        if picture not in before:
            fit([query, picture], self._viewer)

    def light(self, lit: bool) -> None:
        for marks in (self._heat, self._cells):
            marks.set_visible(lit and self.path is not None)

    def hide(self) -> None:
        """While a new ranking is made. Removing the layers would move the camera."""
        self.path = None
        self.light(False)
        self._picture.set_visible(False)

    def clear(self) -> None:
        self.path = None
        self._heat.clear()
        self._cells.clear()
        self._picture.clear()
        self._opened = [layer for layer in self._opened if layer in self._viewer.layers]

    def close_query(self) -> None:
        self.clear()
        remove_layers(self._viewer, self._opened)

    def open_query(self, picture: Picture, path: str) -> Image:
        """Add a file as a layer, below the user's own, in place of the last file added so."""
        self.close_query()
        layers = self._viewer.layers
        top, bottom = layers.extent.world[:, -2] if len(layers) else (0, 0)
        self._opened = self._add(picture, path, (bottom + _GAP * (bottom - top), 0))
        fit(self._opened, self._viewer)
        return self._opened[0]

    def open_to_compare(self, picture: Picture, path: str, query: Image) -> Image:
        """Add a file as a layer that the user keeps, at the query's corner."""
        self.clear()
        self._opened = []  # the comparison needs the query's layer too
        return self._add(picture, path, tuple(extent_of(query, self._viewer)[0, -2:]))[0]

    def _ring(self, query: Layer, radii: Placed) -> None:
        if radii.data.any():
            middles = Placed(np.argwhere(radii.data), radii.transform)
            self._cells.show(query, middles, name="such cells", size=3 * float(radii.data.max()))
        else:
            self._cells.clear()

    def _add(self, picture: Picture, path: str, corner: tuple[float, ...]) -> list[Image]:
        units = self._viewer.layers.units  # a layer without them would make napari ignore all
        added = add_picture(self._viewer, picture, printable(Path(path).stem))
        for layer in added:
            if picture.unit is None:
                layer.units = (*layer.units, *(units or ()))[-layer.ndim :]
            own_corner = corner / unit_lengths_of(layer, self._viewer)[-2:]
            layer.translate = (*layer.translate[:-2], *own_corner)
        return added

    def _placed(self, query: Layer, data: AnyArray, aspect: float) -> Placed:
        """Upright on the screen and on the plane in view, however the axes are rolled."""
        dims = self._viewer.dims
        down, across = (axis - dims.ndim for axis in dims.displayed)
        axes = -min(down, across)
        extent = query.extent
        low, high = extent.world[0] - extent.step / 2, extent.world[1] + extent.step / 2
        height = high[down] - low[down]
        scale = np.array(extent.step[-axes:], float)
        translate = dims.point[-axes:] / unit_lengths_of(query, self._viewer)[-axes:]
        scale[[down, across]] = height / data.shape[0], height * aspect / data.shape[1]
        translate[[down, across]] = low[down], high[across] + _GAP * height
        translate[[down, across]] += scale[[down, across]] / 2
        # Axes of length one stand for the planes; colour stays last.
        flat = data.reshape((1,) * (axes - 2) + data.shape)
        placed = np.moveaxis(flat, (axes - 2, axes - 1), (axes + down, axes + across))
        transform: dict[str, Any] = {"scale": scale, "translate": translate}
        return Placed(np.ascontiguousarray(placed), transform | {"units": query.units[-axes:]})
