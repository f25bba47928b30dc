"""Showing a fill over the image. Of a large plane, only what is on screen is drawn."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer

from ..._viewer.frames import Frame, Placed
from ..._viewer.results import Results
from ...annotation.fill import Fill, thinned
from ...images.grid import Region

LARGEST_WHOLE = 2**22


class Overlay:
    """One result layer that comes and goes with a tool, and follows it from image to image."""

    def __init__(self, results: Results, role: str) -> None:
        self._results, self._role = results, role
        self._source: Layer | None = None

    def show(self, source: Layer, placed: Placed, **options: Any) -> None:
        if source is not self._source:
            self.remove()
        self._source = source
        self._results.show(source, self._role, placed, **options)

    def remove(self) -> None:
        source, self._source = self._source, None
        if source is not None:
            self._results.remove(source, self._role)


def colours_of(layer: Labels) -> Any:
    """The layer's colours for a layer of ours, which shows all labels whatever is selected."""
    colormap = layer.colormap
    fields = {name: getattr(colormap, name) for name in type(colormap).model_fields}
    return type(colormap)(**fields | {"use_selection": False})


def region_on_screen(frame: Frame, viewer: Viewer) -> Region | None:
    """The part of the plane to draw, or None for all of the working array."""
    if len(frame.shape) > 2 or math.prod(frame.shape) <= LARGEST_WHOLE:
        return None
    camera, position = viewer.scene.camera, np.array(viewer.dims.point, float)
    half = np.divide(viewer.canvas.size, 2 * camera.zoom)
    corners = []
    for signs in itertools.product((-1, 1), repeat=2):
        position[list(viewer.dims.displayed)] = camera.center[-2:] + half * signs
        corners.append(frame.pixel_at(tuple(position)))
    starts = np.clip(np.min(corners, axis=0), 0, np.subtract(frame.shape, 1))
    stops = np.clip(np.max(corners, axis=0) + 1, starts + 1, frame.shape)
    rows, columns = map(slice, starts.tolist(), stops.tolist())
    return rows, columns


def place_fill(fill: Fill, frame: Frame, region: Region | None) -> Placed:
    if region is None:
        return frame.place(fill.to_lazy_array() if len(frame.shape) > 2 else fill.draw())
    rows, columns = thinned(region)
    shift = np.eye(len(frame.to_world))
    shift[list(frame.axes), -1] = region[0].start, region[1].start
    to_world = frame.to_world @ shift
    translate = np.linalg.solve(frame.transform["affine"], to_world)[:-1, -1]
    moved = replace(frame, to_world=to_world, transform=frame.transform | {"translate": translate})
    return moved.place(fill.draw((rows, columns)), covers=(rows.step, columns.step))
