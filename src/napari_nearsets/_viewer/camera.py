"""What the canvas shows, and moving it."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ..core.boxes import Box, box_shape, whole
from .calibration import extent_of
from .coordinates import Coordinates

LARGEST_WHOLE = 2**22
_FILLED = 0.92
_SURROUNDINGS, _FEWEST_ACROSS = 3, 48  # a close view is so many widths, and pixels, across


def region_on_screen(coords: Coordinates, viewer: Viewer) -> Box | None:
    """The part of a large plane that is on screen, or None if all can be drawn."""
    if len(coords.shape) > 2 or math.prod(coords.shape) <= LARGEST_WHOLE:
        return None
    if viewer.dims.ndisplay == 3:
        return whole(coords.shape)
    camera, position = viewer.scene.camera, np.array(viewer.dims.point, float)
    half = np.divide(viewer.canvas.size, 2 * camera.zoom)
    corners = []
    for signs in itertools.product((-1, 1), repeat=2):
        position[list(viewer.dims.displayed)] = camera.center[-2:] + half * signs
        corners.append(coords.pixel_at(tuple(position)))
    starts = np.clip(np.min(corners, axis=0), 0, np.subtract(coords.shape, 1))
    stops = np.clip(np.max(corners, axis=0) + 1, starts + 1, coords.shape)
    rows, columns = map(slice, starts.tolist(), stops.tolist())
    return rows, columns


def go_close(box: Box, coords: Coordinates, viewer: Viewer) -> None:
    """Centre the view on a box of the working array, so close that its neighbours still show."""
    dims, camera = viewer.dims, viewer.scene.camera
    *plane, y, x = ((span.start + span.stop - 1) // 2 for span in box)
    place = coords.in_world((*plane, y, x))
    point = [*dims.point[: dims.ndim - len(place)], *place]
    for axis in dims.not_displayed:
        dims.set_point(axis, point[axis])
    camera.center = tuple(point[axis] for axis in dims.displayed)  # type: ignore[assignment]
    across = max(_SURROUNDINGS * max(box_shape(box)[-2:]), _FEWEST_ACROSS)
    side = coords.in_world((*plane, y, x + min(across, max(coords.shape[-2:]))))
    camera.zoom = min(viewer.canvas.size) / math.dist(place, side)


@contextmanager
def holding_still(viewer: Viewer) -> Iterator[None]:
    """Keep a drag from panning. napari resets the camera from the active layer, so set both."""
    active = viewer.layers.selection.active
    owners = [viewer.scene.camera] + ([] if active is None else [active])
    before = [owner.mouse_pan for owner in owners]
    for owner in owners:
        owner.mouse_pan = False
    try:
        yield
    finally:
        for owner, pans in zip(owners, before, strict=True):
            owner.mouse_pan = pans


def fit(layers: Sequence[Layer], viewer: Viewer) -> None:
    """Show these whole. napari's own call fails if another layer has more axes."""
    shown = np.subtract(viewer.dims.displayed[-2:], viewer.dims.ndim)
    if viewer.dims.ndisplay == 3 or shown.min() < -min(layer.ndim for layer in layers):
        viewer.reset_view()
        return
    corners = np.concatenate([extent_of(layer, viewer)[:, shown] for layer in layers])
    low, high = corners.min(axis=0), corners.max(axis=0)
    viewer.scene.camera.center = (low + high) / 2
    if (high > low).all():
        viewer.scene.camera.zoom = _FILLED * np.min(viewer.canvas.size / (high - low))
