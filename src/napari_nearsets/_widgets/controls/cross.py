"""The mark on a clicked tile or object."""

from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Points

from ..._viewer.coordinates import Placed
from ..._viewer.images import ImageView
from ..._viewer.results import Results

_STYLE: dict[str, Any] = {
    "symbol": "x",
    "face_color": "yellow",
    "border_width": 0,
    "canvas_size_limits": (0, 24),  # With a least size, napari draws a thick border.
}
_CROSSES_ACROSS = 35


class Cross(Results[Points]):
    def __init__(self, viewer: Viewer, role: str = "clicked spot", single: bool = True) -> None:
        super().__init__(viewer, role, single=single, kind=Points, **_STYLE)

    def mark(self, image: ImageView, pixel: tuple[float, ...] | None) -> None:
        points = np.reshape(
            [] if pixel is None else image.coords.in_layer(pixel), (-1, image.layer.ndim)
        )
        placed = Placed(points, image.coords.transform)
        self.show(image.layer, placed, size=max(image.coords.shape[-2:]) / _CROSSES_ACROSS)
