"""A Labels layer seen on an image's pixels: reading it, following its edits, and writing to it."""

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels
from numpy.typing import NDArray

from ..core.arrays import AnyArray, Floats, Mask, as_array, is_lazy, shape_text
from ..core.boxes import Box, bounding_box
from ..core.errors import InputError
from ..core.resampling import resample_labels
from .frames import LARGEST_PLANE, Frame
from .source import Source
from .units import extent_of

_LEVEL_SLACK = 1.02  # levels round their shapes


@dataclass(frozen=True, eq=False)
class LabelsView:
    """Labels matched with a source in world coordinates. Any thread may `read`."""

    layer: Labels
    array: AnyArray
    frame: Frame
    image_frame: Frame

    @classmethod
    def of(cls, layer: Labels, source: Source, viewer: Viewer) -> "LabelsView":
        frame = Frame.of(layer, viewer, all_planes=source.frame.plane is None)
        data = layer.data
        if layer.multiscale:
            data, frame = _fitting_level(layer, frame, source.frame)
        view = cls(layer, as_array(data), frame, source.frame)
        if not view._fits(has_larger_image=_has_larger_image(source.layer, viewer)):
            raise InputError(
                f"“{layer.name}” ({shape_text(frame.layer_shape)}) does not fit "
                f"“{source.layer.name}” ({shape_text(source.frame.layer_shape)}). Choose the "
                "labels of this image, or give them a scale and translation that lay them over it."
            )
        return view

    def read(self, array: AnyArray | None = None) -> AnyArray:
        """The labels, or an array of their shape, in the source's working shape.

        Where the two grids agree, it is a live view.
        """
        array = self.array if array is None else array
        shape = self.image_frame.shape
        lazy = is_lazy(array) or math.prod(shape[-2:]) > LARGEST_PLANE
        to_labels = _between(self.image_frame, self.frame)
        return resample_labels(self.frame.take(array), to_labels, shape, lazy=lazy)

    def box_on_image(self, box: Box) -> Box:
        """The part of `read()` that an edit within `box` of the layer's array can change."""
        if len(self.frame.shape) != len(self.image_frame.shape):
            return tuple(slice(0, length) for length in self.image_frame.shape)
        ends = [(box[axis].start - 0.5, box[axis].stop - 0.5) for axis in self.frame.axes]
        corners = _between(self.frame, self.image_frame) @ _corners(ends)
        return tuple(
            slice(*np.clip([math.ceil(at.min()), math.floor(at.max()) + 1], 0, length).tolist())
            for at, length in zip(corners, self.image_frame.shape, strict=False)
        )

    def write(self, values: NDArray[Any] | int, where: Mask) -> int:
        """Set the pixels `where`, in the source's working shape, as one undo step.

        It honours `preserve_labels` as the brush does, and returns how many pixels changed.
        """
        layer = self.layer
        if not layer.editable or hasattr(getattr(layer.data, "data", layer.data), "dask"):
            raise InputError(f"“{layer.name}” cannot be edited. Use a new Labels layer.")
        if len(self.frame.shape) != len(self.image_frame.shape):
            raise InputError(f"“{layer.name}” has too few axes to hold labels for all planes.")
        to_image = _between(self.frame, self.image_frame)
        where = resample_labels(where, to_image, self.frame.shape)
        if not where.any():
            return 0
        # All else happens within the box round the change, so a click costs the same on any image.
        box = bounding_box(where)
        where, old = where[box], np.asarray(self.frame.take(self.array)[box])
        if isinstance(values, np.ndarray):
            new = resample_labels(values, to_image, self.frame.shape)[box]
        else:
            new = np.broadcast_to(values, where.shape)
        if (largest := new.max(where=where, initial=0)) > _largest_label(self.array.dtype):
            raise InputError(
                f"Label {largest} is too large for “{layer.name}” ({self.array.dtype}). Choose a "
                "smaller label, or right-click the layer and convert its data type."
            )
        changes = where & (old != new)
        if layer.preserve_labels:
            background = layer.colormap.background_value
            changes &= old == np.where(new == background, layer.selected_label, background)
        working = list(np.nonzero(changes))
        for places, span in zip(working, box, strict=True):
            places += span.start
        indices = [np.full(len(working[0]), at) for at in self.frame.plane or ()] + working
        _set_pixels(layer, tuple(indices[k] for k in np.argsort(self.frame.order)), new[changes])
        return len(working[0])

    def _fits(self, has_larger_image: bool) -> bool:
        to_labels = _between(self.image_frame, self.frame)
        own, image = self.frame.shape, self.image_frame.shape[-len(self.frame.shape) :]
        if len(own) > len(image):
            return False
        if np.allclose(to_labels[:, -len(to_labels) :], np.eye(len(to_labels))):
            # napari makes a new Labels layer as large as all images together.
            return own == image or (has_larger_image and all(np.greater_equal(own, image)))
        corners = to_labels @ _corners([(-0.5, n - 0.5) for n in self.image_frame.shape])
        return all(
            at.max() > -0.5 and at.min() < length - 0.5
            for at, length in zip(corners, own, strict=False)
        )


def edited_box(event: Any) -> Box | None:
    """The box of the layer's array that a `paint` event changes; None for other events."""
    if event.type != "paint":
        return None
    ends = [
        [(at.start, at.stop) if isinstance(at, slice) else (np.min(at), np.max(at) + 1) for at in i]
        for i, *_ in event.value
    ]
    spans = zip(np.min(ends, axis=0)[:, 0], np.max(ends, axis=0)[:, 1], strict=True)
    return tuple(slice(int(start), int(stop)) for start, stop in spans)


def _set_pixels(layer: Labels, indices: tuple[NDArray[Any], ...], values: NDArray[Any]) -> None:
    if not hasattr(layer.data, "dims"):
        layer.data_setitem(indices, values, refresh=False)
    else:
        import xarray

        # xarray takes plain index arrays for an outer product. With these napari writes the pixels
        # and the history, and in 2-D then fails to update its view, which we do anyway.
        pixels = tuple(xarray.DataArray(at, dims="pixel") for at in indices)
        with suppress(TypeError):
            layer.data_setitem(pixels, values, refresh=False)
    layer.refresh()


def _fitting_level(layer: Labels, frame: Frame, image: Frame) -> tuple[AnyArray, Frame]:
    """The coarsest level of a pyramid that is as fine as the pixels that are worked on."""
    finest = np.linalg.norm(_between(image, frame)[-3:-1, -3:-1], axis=0).min()
    for data, shape in reversed(list(zip(layer.data, layer.level_shapes, strict=True))[1:]):
        factors = np.divide(frame.layer_shape, shape)
        has_all_planes = (factors[list(frame.order[:-2])] == 1).all()
        if has_all_planes and factors.max() <= _LEVEL_SLACK * finest:
            return data, frame.coarser(tuple(map(int, shape)), factors)
    return layer.data[0], frame


def _largest_label(dtype: Any) -> int:
    return 1 if dtype == np.bool_ else int(np.iinfo(dtype).max)


def _has_larger_image(image: Image, viewer: Viewer) -> bool:
    reach = extent_of(image, viewer)[1]
    return any(
        isinstance(other, Image) and (extent_of(other, viewer)[1, -2:] > reach[-2:]).any()
        for other in viewer.layers
    )


def _between(start: Frame, end: Frame) -> Floats:
    """The homogeneous matrix from one frame's working array to another's."""

    def to_world(frame: Frame, axes: list[int]) -> Floats:
        return (frame.to_world @ frame.from_working)[[axis - 1 for axis in axes] + [-1]]

    # Layers share the world's last axes, so those are counted from the end.
    axes = [
        axis - len(end.order) for axis in end.axes if axis - len(end.order) >= -len(start.order)
    ]
    matrix: Floats = np.linalg.pinv(to_world(end, axes)) @ to_world(start, axes)
    return matrix


def _corners(ends: list[tuple[float, float]]) -> Floats:
    return np.array([(*corner, 1.0) for corner in itertools.product(*ends)]).T
