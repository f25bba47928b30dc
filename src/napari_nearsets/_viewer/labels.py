"""A Labels layer seen on an image's pixels: reading it, following its edits, and writing to it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels
from numpy.typing import NDArray

from ..core.arrays import AnyArray, Floats, Integers, Mask, as_array, is_lazy, shape_text
from ..core.boxes import Box, blocks, box_shape, corner_of, shifted, whole
from ..core.errors import InputError
from ..core.progress import Progress, each
from ..core.resampling import resample_labels
from ..objects.editing import Edit, checked_label, edit_side
from ..objects.model import Objects, Verdict, as_objects
from .calibration import extent_of
from .coordinates import LARGEST_PLANE, Coordinates
from .history import make_resident, write_edits
from .images import ImageView
from .proposals import Proposals
from .workers import Offer, background

_LEVEL_SLACK = 1.02  # levels round their shapes

VERDICTS, CLASS_MARKS = "nearsets_verdicts", "nearsets_class_marks"
FOUND_WITH = "nearsets_found_with"
"""Keys of a layer's metadata. Verdicts and marks are plain lists, in its own coordinates."""


@dataclass(frozen=True, eq=False)
class LabelsView:
    """Labels matched with an image in world coordinates. Any thread may `read`."""

    layer: Labels
    array: AnyArray
    coords: Coordinates
    image_coords: Coordinates
    proposed: Integers | None
    verdicts: Sequence[Any]
    class_marks: Sequence[Any]

    @classmethod
    def of(cls, layer: Labels, image: ImageView, viewer: Viewer) -> "LabelsView":
        _check_calibrated(layer, image.layer)
        coords = Coordinates.of(layer, viewer, all_planes=image.coords.plane is None)
        data = layer.data
        if layer.multiscale:
            data, coords = _fitting_level(layer, coords, image.coords)
        view = cls(layer, as_array(data), coords, image.coords, *known_of(layer))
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

    def label_at(self, pixel: Sequence[int]) -> int:
        """Read one pixel of `read()`, which for resampled labels would compute a whole block."""
        to_labels = _between(self.image_coords, self.coords)
        to_labels[:, -1] = to_labels @ [*pixel, 1]
        one = resample_labels(self.coords.take(self.array), to_labels, (1,) * len(pixel))
        return int(np.asarray(one).item())

    def objects(self, guess: bool = True) -> Objects:
        """Read the labels with the user's verdicts. Without `guess` they are taken as numbered."""
        labels, geometry = self.read(), self.image_coords.geometry
        is_ours = self.proposed is not None
        objects = (
            as_objects(labels, geometry) if guess and not is_ours else Objects(labels, geometry)
        )
        verdicts = tuple(itertools.starmap(Verdict, self._here(self.verdicts)))
        proposed = self.read(self.proposed) if is_ours else None
        marks = self._here(self.class_marks)
        return replace(objects, proposed=proposed, verdicts=verdicts, class_marks=marks)

    def _here(self, notes: Sequence[Any]) -> list[tuple[tuple[int, ...], Any]]:
        """Of some (place in the layer, value), give those on the image, with their pixels."""
        to_layer = self._to_layer
        if not (given := [note for note in notes if len(note[0]) == len(to_layer) - 1]):
            return []
        places = np.array([[*place, 1] for place, _ in given]).T
        pixels = np.rint(np.linalg.pinv(to_layer) @ places).astype(int)
        # A note on another plane does not come back to where it was.
        is_here = np.isclose(to_layer @ pixels, places).all(axis=0)
        return [
            (tuple(pixel), value)
            for pixel, (_, value), here in zip(pixels[:-1].T.tolist(), given, is_here, strict=True)
            if here and self.image_coords.holds(pixel)
        ]

    def _in_layer(self, notes: Sequence[Any]) -> list[Any]:
        to_layer = self._to_layer[:-1]
        return [[(to_layer @ [*place, 1]).round(6).tolist(), value] for place, value in notes]

    def replace_class_marks(self, old: Sequence[Any], new: Sequence[Any]) -> None:
        layer, gone = self.layer, self._in_layer(old)
        kept = [mark for mark in layer.metadata.get(CLASS_MARKS, ()) if mark not in gone]
        layer.metadata = layer.metadata | {CLASS_MARKS: kept + self._in_layer(new)}

    def add_verdicts(self, verdicts: Sequence[Verdict]) -> None:
        """Keep verdicts with the layer, where every dock finds them."""
        set_verdicts(
            self.layer, [*self.layer.metadata.get(VERDICTS, ()), *self._in_layer(verdicts)]
        )

    @property
    def _to_layer(self) -> Floats:
        return self.coords.from_working @ _between(self.image_coords, self.coords)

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
        given = corner_of(box or whole(self.image_coords.shape))
        reach = _moved(box, self.image_coords, coords) if box else whole(coords.shape)
        corner = [*(coords.plane or ()), *corner_of(reach)]
        to_given[:-1, -1] = to_given[:-1] @ [*corner_of(reach), 1] - given
        blank, selected = layer.colormap.background_value, int(layer.selected_label)

        def plan(progress: Progress) -> list[Edit]:
            mask, labels = (
                resample_labels(array, to_given, box_shape(reach))[
                    (None,) * len(coords.plane or ())
                ]
                for array in (where, np.broadcast_to(values, where.shape))
            )
            axes, edits = np.argsort(coords.order), []
            # Undo keeps only the blocks in which something has changed.
            for block, _ in each(list(blocks(mask.shape, edit_side(self.array))), progress):
                chosen, wanted = mask[block].transpose(axes), labels[block].transpose(axes)
                if chosen.any():
                    spans = tuple(shifted(block, corner)[axis] for axis in axes)
                    before, largest = np.array(data[spans]), int(wanted[chosen].max())
                    checked_label(largest, dtype, f"“{name}”")
                    if preserve:
                        chosen = chosen & (before == (selected if largest == blank else blank))
                    edits.append(
                        Edit(spans, before, np.where(chosen, wanted.astype(dtype), before))
                    )
            return edits

        edits = await background(plan)
        await make_resident(data, edits)
        return write_edits(layer, data, edits)

    def _fits(self, has_larger_image: bool) -> bool:
        to_labels = _between(self.image_coords, self.coords)
        shape, image = self.coords.shape, self.image_coords.shape[-len(self.coords.shape) :]
        if len(shape) > len(image):
            return False
        if np.allclose(to_labels[:, -len(to_labels) :], np.eye(len(to_labels))):
            # napari makes a new Labels layer as large as all images together.
            return shape == image or (has_larger_image and all(np.greater_equal(shape, image)))
        corners = to_labels @ _corners([(-0.5, n - 0.5) for n in self.image_coords.shape])
        return all(
            ends.max() > -0.5 and ends.min() < length - 0.5
            for ends, length in zip(corners, shape, strict=False)
        )


def is_writable(layer: Labels) -> bool:
    if layer.multiscale:
        return False
    if is_lazy(array := as_array(layer.data)):  # zarr can be written, and dask cannot
        return not getattr(layer.data, "read_only", True)
    return bool(array.flags.writeable)


def known_of(layer: Labels) -> tuple[Integers | None, Sequence[Any], Sequence[Any]]:
    """Return a layer's proposed labels, unless its shape has changed, verdicts and marks."""
    proposed = proposals.current() if (proposals := Proposals.of(layer)) else None
    fits = proposed is not None and proposed.shape == layer.data.shape
    notes = layer.metadata
    return proposed if fits else None, notes.get(VERDICTS, ()), notes.get(CLASS_MARKS, ())


def set_verdicts(layer: Labels, verdicts: list[Any]) -> None:
    layer.metadata = layer.metadata | {VERDICTS: verdicts}  # Assigning tells the listeners.


def _check_calibrated(layer: Labels, image: Image) -> None:
    """napari opens a label file without its pixel size, and it then lies beside the objects."""
    axes = slice(-layer.ndim, None)

    def calibrate() -> None:
        for name in ("scale", "translate", "units", "axis_labels"):
            setattr(layer, name, getattr(image, name)[axes])

    same_shape = image.data.shape[: image.ndim][axes] == layer.data.shape[: layer.ndim]
    is_plain = (layer.scale == 1).all() and not layer.translate.any()
    if same_shape and is_plain and (image.scale[axes] != 1).any():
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
    corners = _between(start, end) @ _corners([(span.start - 0.5, span.stop - 0.5) for span in box])
    return tuple(
        slice(*np.clip([math.ceil(ends.min()), math.floor(ends.max()) + 1], 0, length).tolist())
        for ends, length in zip(corners, end.shape, strict=False)
    )


def _corners(ends: list[tuple[float, float]]) -> Floats:
    return np.array([(*corner, 1.0) for corner in itertools.product(*ends)]).T
