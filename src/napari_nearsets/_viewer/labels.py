"""A Labels layer seen on an image's pixels: reading it, following its edits, and writing to it."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels
from numpy.typing import NDArray

from ..core.arrays import AnyArray, Floats, Mask, as_array, is_lazy, shape_text
from ..core.boxes import Box, blocks, box_shape, shifted, whole
from ..core.errors import InputError
from ..core.progress import Progress
from ..core.resampling import resample_labels
from .calibration import extent_of
from .coordinates import LARGEST_PLANE, Coordinates
from .images import ImageView
from .workers import Offer, background

_LEVEL_SLACK = 1.02  # levels round their shapes
_UNDO_BLOCK = 512  # undo keeps only the squares of this side in which something changed

_redrawing: set[Labels] = set()

_Change = tuple[Box, NDArray[Any], NDArray[Any]]
"""A box of a layer's array, with its labels before and after."""


@dataclass(frozen=True, eq=False)
class LabelsView:
    """Labels matched with an image in world coordinates. Any thread may `read`."""

    layer: Labels
    array: AnyArray
    coords: Coordinates
    image_coords: Coordinates

    @classmethod
    def of(cls, layer: Labels, image: ImageView, viewer: Viewer) -> "LabelsView":
        _check_calibrated(layer, image.layer)
        coords = Coordinates.of(layer, viewer, all_planes=image.coords.plane is None)
        data = layer.data
        if layer.multiscale:
            data, coords = _fitting_level(layer, coords, image.coords)
        view = cls(layer, as_array(data), coords, image.coords)
        if not view._fits(has_larger_image=_has_larger_image(image.layer, viewer)):
            raise InputError(
                f"“{layer.name}” ({shape_text(coords.layer_shape)}) does not fit "
                f"“{image.layer.name}” ({shape_text(image.coords.layer_shape)}). Choose the "
                "labels of this image, or give them a scale and translation that lay them over it."
            )
        return view

    def read(self, array: AnyArray | None = None) -> AnyArray:
        """The labels, or an array of their shape, in the image's working shape.

        Where the two grids agree, it is a live view.
        """
        array = self.array if array is None else array
        shape = self.image_coords.shape
        lazy = is_lazy(array) or math.prod(shape[-2:]) > LARGEST_PLANE
        to_labels = _between(self.image_coords, self.coords)
        return resample_labels(self.coords.take(array), to_labels, shape, lazy=lazy)

    def box_on_image(self, box: Box) -> Box:
        """The part of `read()` that an edit within `box` of the layer's array can change."""
        return _moved(tuple(box[axis] for axis in self.coords.axes), self.coords, self.image_coords)

    @property
    def is_writable(self) -> bool:
        return self.layer.editable and is_writable(self.layer)

    async def write(
        self, values: NDArray[Any] | int, where: Mask, *, preserve: bool, box: Box | None = None
    ) -> int:
        """Set the pixels `where` as one undo step. Both are of the working array, or a `box` of it.

        With `preserve`, painted pixels are kept, as by napari's option of that name. The changes
        are worked out in the background. Returns how many pixels changed.
        """
        layer, data, coords = self.layer, self.layer.data, self.coords
        if len(coords.shape) != len(self.image_coords.shape):
            raise InputError(f"“{layer.name}” has too few axes to hold labels for all planes.")
        name, dtype, to_given = layer.name, self.array.dtype, _between(coords, self.image_coords)
        given = box or whole(self.image_coords.shape)
        reach = _moved(box, self.image_coords, coords) if box else whole(coords.shape)
        corner = [span.start for span in reach]
        to_given[:-1, -1] = to_given[:-1] @ [*corner, 1] - [span.start for span in given]
        blank, selected = layer.colormap.background_value, int(layer.selected_label)

        def on_layer(working: NDArray[Any]) -> NDArray[Any]:
            resampled = resample_labels(working, to_given, box_shape(reach))
            return np.asarray(resampled[(None,) * len(coords.plane or ())])

        def change(box: Box, mask: Mask, wanted: NDArray[Any] | int) -> _Change:
            largest = wanted if isinstance(wanted, int) else int(wanted[mask].max())
            if largest > _largest_label(dtype):
                raise InputError(
                    f"Label {largest} is too large for “{name}” ({dtype}). Choose a "
                    "smaller label, or right-click the layer and convert its data type."
                )
            old, labels = np.array(data[box]), np.asarray(wanted).astype(dtype)
            if preserve:
                mask = mask & (old == (selected if largest == blank else blank))
            return box, old, np.where(mask, labels, old).astype(dtype, copy=False)

        def plan(progress: Progress) -> list[tuple[_Change, Mask, Any]]:
            axes, planned = np.argsort(coords.order), []
            mask = on_layer(where)
            labels = values if isinstance(values, int) else on_layer(values)
            boxes = list(blocks(mask.shape, _UNDO_BLOCK))
            for done, block in enumerate(boxes):
                progress(done / len(boxes))
                if (own := mask[block].transpose(axes)).any():
                    spans = shifted(block, [*(coords.plane or ()), *corner])
                    wanted = labels if isinstance(labels, int) else labels[block].transpose(axes)
                    planned.append(
                        (change(tuple(spans[k] for k in axes), own, wanted), own, wanted)
                    )
            return planned

        planned, count = await background(plan), 0
        if layer.data is not data:
            raise InputError(f"“{name}” got new data meanwhile, so nothing was written.")
        with layer.block_history():
            for (block, old, new), mask, wanted in planned:
                if not np.array_equal(data[block], old):  # the user has painted there meanwhile
                    _, old, new = change(block, mask, wanted)
                if changed := np.count_nonzero(new != old):
                    write_box(layer, block, old, new)
                    count += int(changed)
        redraw(layer)
        return count

    def _fits(self, has_larger_image: bool) -> bool:
        to_labels = _between(self.image_coords, self.coords)
        own, image = self.coords.shape, self.image_coords.shape[-len(self.coords.shape) :]
        if len(own) > len(image):
            return False
        if np.allclose(to_labels[:, -len(to_labels) :], np.eye(len(to_labels))):
            # napari makes a new Labels layer as large as all images together.
            return own == image or (has_larger_image and all(np.greater_equal(own, image)))
        corners = to_labels @ _corners([(-0.5, n - 0.5) for n in self.image_coords.shape])
        return all(
            at.max() > -0.5 and at.min() < length - 0.5
            for at, length in zip(corners, own, strict=False)
        )


def is_writable(layer: Labels) -> bool:
    if layer.multiscale:
        return False
    if is_lazy(array := as_array(layer.data)):  # zarr can be written, and dask cannot
        return not getattr(layer.data, "read_only", True)
    return bool(array.flags.writeable)


def write_box(layer: Labels, box: Box, old: NDArray[Any], new: NDArray[Any]) -> None:
    """Change a box of the layer's array so that it can be undone.

    The public `data_setitem` casts to the type of the slice on screen, which corrupts hidden and
    big-endian labels, and keeps 30 bytes a pixel for undo.
    """
    layer.data[box] = new
    layer._save_history((box, old, new))


def redraw(layer: Labels) -> None:
    """After `write_box`, whose `paint` event has told where the layer changed."""
    _redrawing.add(layer)
    try:
        layer.refresh(extent=False)
    finally:
        _redrawing.discard(layer)


def is_redraw(event: Any) -> bool:
    """Whether it tells of nothing but that. Any other `set_data` may be an undo."""
    return bool(event.type == "set_data" and event.source in _redrawing)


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


def _check_calibrated(layer: Labels, image: Image) -> None:
    """napari opens a label file without its pixel size, and it then lies beside the objects."""
    own = slice(-layer.ndim, None)

    def calibrate() -> None:
        for name in ("scale", "translate", "units", "axis_labels"):
            setattr(layer, name, getattr(image, name)[own])

    same_shape = image.data.shape[: image.ndim][own] == layer.data.shape[: layer.ndim]
    is_plain = (layer.scale == 1).all() and not layer.translate.any()
    if same_shape and is_plain and (image.scale[own] != 1).any():
        text = f"“{layer.name}” has the shape of “{image.name}”, but not its pixel size."
        raise Offer(text, "Lay it over the image", calibrate)


def _fitting_level(
    layer: Labels, coords: Coordinates, image: Coordinates
) -> tuple[AnyArray, Coordinates]:
    """The coarsest level of a pyramid that is as fine as the pixels that are worked on."""
    finest = np.linalg.norm(_between(image, coords)[-3:-1, -3:-1], axis=0).min()
    for data, shape in reversed(list(zip(layer.data, layer.level_shapes, strict=True))[1:]):
        factors = np.divide(coords.layer_shape, shape)
        has_all_planes = (factors[list(coords.order[:-2])] == 1).all()
        if has_all_planes and factors.max() <= _LEVEL_SLACK * finest:
            return data, coords.coarser(tuple(map(int, shape)), factors)
    return layer.data[0], coords


def _largest_label(dtype: Any) -> int:
    return 1 if dtype == np.bool_ else int(np.iinfo(dtype).max)


def _has_larger_image(image: Image, viewer: Viewer) -> bool:
    reach = extent_of(image, viewer)[1]
    return any(
        isinstance(other, Image) and (extent_of(other, viewer)[1, -2:] > reach[-2:]).any()
        for other in viewer.layers
    )


def _between(start: Coordinates, end: Coordinates) -> Floats:
    """The homogeneous matrix from one working array to another."""

    def to_world(coords: Coordinates, axes: list[int]) -> Floats:
        return (coords.to_world @ coords.from_working)[[axis - 1 for axis in axes] + [-1]]

    # Layers share the world's last axes, so those are counted from the end.
    axes = [
        axis - len(end.order) for axis in end.axes if axis - len(end.order) >= -len(start.order)
    ]
    matrix: Floats = np.linalg.pinv(to_world(end, axes)) @ to_world(start, axes)
    return matrix


def _moved(box: Box, start: Coordinates, end: Coordinates) -> Box:
    """The box of one working array that covers a box of another."""
    if len(start.shape) != len(end.shape):
        return whole(end.shape)
    corners = _between(start, end) @ _corners([(at.start - 0.5, at.stop - 0.5) for at in box])
    return tuple(
        slice(*np.clip([math.ceil(at.min()), math.floor(at.max()) + 1], 0, length).tolist())
        for at, length in zip(corners, end.shape, strict=False)
    )


def _corners(ends: list[tuple[float, float]]) -> Floats:
    return np.array([(*corner, 1.0) for corner in itertools.product(*ends)]).T
