"""What the folder query puts in the viewer: a result beside the query, and the files it opens."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Points
from numpy.typing import NDArray

from ..._viewer.calibration import unit_lengths_of
from ..._viewer.camera import fit
from ..._viewer.coordinates import Coordinates, Placed
from ..._viewer.opening import add_picture
from ..._viewer.results import Results
from ..._viewer.side_by_side import place_in_view
from ..._viewer.workers import background
from ...core.errors import InputError
from ...core.picture import Picture
from ...io.reading import read_image
from ...retrieval.report import printable
from ...retrieval.working import as_pixels, on_sheet, sheet_of, shown_planes
from ..controls.heat import heat_style
from .state import Search

GAP = 0.04
"""The room between two images, as a share of the height of the first."""
_SHOWN_SIDE = 1500


class ResultDisplay:
    """One result and its heat map, to the right of the query and as high."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._is_lit = viewer, True
        style: dict[str, Any] = {"single": True, "interpolation2d": "linear"}
        self._heat = Results(viewer, "result's matches", **heat_style("matches"), **style)
        self._picture = Results(
            viewer, "result", kind=Image, rgb=True, contrast_limits=(0, 255), **style
        )
        rings = {"face_color": "transparent", "border_color": "yellow", "border_width": 0.08}
        self._cells = Results(viewer, "result's cells", single=True, kind=Points, **rings)
        self.path: str | None = None
        """The result in view."""

    async def show(self, search: Search, path: str) -> None:
        query, before = search.image.layer, self._picture.layers()
        coords = Coordinates.of(query, self._viewer)
        pixels, heat, radii = await background(lambda _: _beside(coords, *_view(search, path)))
        name = f"result: {printable(Path(path).name)}"
        picture = self._picture.show(query, pixels, {"path": path}, name=name)
        self._heat.show(query, heat, name="result heat map")
        if radius := float(radii.data.max()):
            middles = Placed(np.argwhere(radii.data), radii.transform)
            self._cells.show(query, middles, name="such cells", size=3 * radius)
        else:
            self._cells.clear()
        self.set_path(path)
        if picture not in before:
            fit([query, picture], self._viewer)

    def light(self, is_lit: bool) -> None:
        self._is_lit = is_lit
        self.set_path(self.path)

    def set_path(self, path: str | None) -> None:
        """Note which result is in view. None hides the layers: removing them moves the camera."""
        self.path = path
        self._picture.set_visible(bool(path))
        for marks in (self._heat, self._cells):
            marks.set_visible(bool(path) and self._is_lit)

    def clear(self) -> None:
        self.path = None
        for results in (self._heat, self._cells, self._picture):
            results.clear()


def add_file(viewer: Viewer, picture: Picture, path: str | Path, corner: Any) -> list[Image]:
    """Add a file's picture as layers, with their corner at that place in the world."""
    units = viewer.layers.units  # One layer without them would make napari ignore all.
    added = add_picture(viewer, picture, printable(Path(path).stem))
    for layer in added:
        if picture.unit is None:
            layer.units = (*layer.units, *(units or ()))[-layer.ndim :]
        layer.translate = *layer.translate[:-2], *corner / unit_lengths_of(layer, viewer)[-2:]
    return added


def _beside(coords: Coordinates, *images: NDArray[Any]) -> list[Placed]:
    """Place some images over each other, to the right of a plane and as high."""
    (height, width), (down, across) = coords.shape, coords.geometry.spacing
    size = np.array([1, images[0].shape[1] / images[0].shape[0] * down / across]) * height
    corner = 0, width + GAP * height * down / across
    return [
        place_in_view(coords, image, covers=size / image.shape[:2], corner=corner)
        for image in images
    ]


def _view(search: Search, path: str) -> list[Any]:
    """Give a result's pixels, its heat map, and the radius of each such cell at its middle."""
    cell = search.query.cell
    picture = read_image(path, reduce_to=None if cell else _SHOWN_SIDE // 2)
    area = min(_SHOWN_SIDE**2 / len(shown_planes(picture)), math.prod(picture.shape[-2:]))
    pixels = as_pixels(sheet_of(picture, area))[..., :3]
    heat = search.index.matches(search.query, path, epsilon=search.epsilon)[1]
    radii = np.zeros(pixels.shape[:2], np.float32)
    if cell:
        with suppress(InputError):  # An image that is too large for that keeps its heat map.
            cells = cell.places_in(picture)
            places, zoom = on_sheet(picture, cells[:, :-2], radii.shape)
            radii[*places.T] = zoom * cells[:, -2]
    return [pixels, np.nan_to_num(heat), radii]
