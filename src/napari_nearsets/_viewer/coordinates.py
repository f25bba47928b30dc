"""Where a layer's pixels lie: in its array, in the array that the core gets, and in the world."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer
from numpy.typing import NDArray

from ..core.arrays import AnyArray, Floats, is_lazy, load
from ..core.boxes import Box, box_shape, grown, within
from ..core.errors import InputError
from ..core.geometry import Geometry
from .calibration import axis_kinds, geometry_of, rounded, unit_lengths_of

LARGEST_PLANE = 2**25
"""A result with more pixels a plane is shown coarser: napari would load all of it."""
_LARGEST_IN_MEMORY = 2**27


@dataclass(frozen=True)
class Placed:
    """A result in the axes of its source, with the transform that lays it over that."""

    data: AnyArray
    transform: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Coordinates:
    """A snapshot of a layer's axes and transform, safe to use on any thread.

    The *working array* is what the core gets: the plane or volume in view, or all planes. Its
    series axes come first, then depth, then the two axes on screen.
    """

    layer_shape: tuple[int, ...]
    order: tuple[int, ...]
    """The layer's axes: those that `plane` indexes, then those of the working array."""
    plane: tuple[int, ...] | None
    """The index of the plane or volume in view; None for all planes."""
    to_world: Floats
    """From the layer's array to the world, in the viewer's units, as a homogeneous matrix."""
    unit_lengths: Floats
    """Along each axis, how long one of the layer's units is in the viewer's."""
    transform: dict[str, Any]
    mirrored: tuple[int, ...] = ()
    """The working axes, -2 or -1, that run backwards."""

    @classmethod
    def of(cls, layer: Layer, viewer: Viewer, *, all_planes: bool = False) -> "Coordinates":
        extra = viewer.dims.ndim - layer.ndim
        shown = sorted(axis - extra for axis in viewer.dims.displayed if axis >= extra)
        if len(shown) < 2:
            raise InputError(f"“{layer.name}” is seen edge on. Roll the axes back to its plane.")
        shape = tuple(int(length) for length in layer.data.shape[: layer.ndim])
        leading = [axis for axis in range(layer.ndim) if axis not in shown]
        kinds = axis_kinds(layer.axis_labels, layer.units)
        leading.sort(key=lambda axis: kinds[axis] == "z")
        plane, unit_lengths = None, unit_lengths_of(layer, viewer)
        if not (all_planes and layer.ndim > 2):
            point = layer.world_to_data(viewer.dims.point[-layer.ndim :] / unit_lengths)
            plane = tuple(round(point[axis]) for axis in leading)
            if not all(
                0 <= index < shape[axis] for index, axis in zip(plane, leading, strict=True)
            ):
                raise InputError(f"“{layer.name}” has no plane here. Move the slider onto it.")
        origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
        to_world = np.eye(layer.ndim + 1)
        to_world[:-1, -1] = origin
        to_world[:-1, :-1] = (np.array([*map(layer.data_to_world, np.eye(layer.ndim))]) - origin).T
        to_world[:-1] *= unit_lengths[:, None]
        return cls(shape, (*leading, *shown), plane, to_world, unit_lengths, transform_of(layer))

    def unrolled(self) -> "Coordinates":
        """Return the coordinates that keep the layer's last two axes last, whatever is shown."""
        if self.plane is not None:
            return self if self.plane else replace(self, order=tuple(sorted(self.order)))
        kinds = axis_kinds(self.transform["axis_labels"], self.transform["units"])
        *leading, rows, columns = range(len(kinds))
        return replace(
            self, order=(*sorted(leading, key=lambda axis: kinds[axis] == "z"), rows, columns)
        )

    @property
    def key(self) -> tuple[object, ...]:
        place = self.to_world.tobytes(), str(self.transform["units"]), self.transform["axis_labels"]
        return self.layer_shape, self.order, self.plane, self.mirrored, place

    @property
    def axes(self) -> tuple[int, ...]:
        """The layer's axis for each working axis."""
        return self.order[len(self.plane or ()) :]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.layer_shape[axis] for axis in self.axes)

    @property
    def from_working(self) -> Floats:
        """From the working array to the layer's, as a homogeneous matrix."""
        matrix = np.zeros((len(self.order) + 1, len(self.axes) + 1))
        matrix[[*self.axes, -1], range(len(self.axes) + 1)] = 1
        matrix[list(self.order[: -len(self.axes)]), -1] = self.plane or ()
        for axis in self.mirrored:
            matrix[self.axes[axis], [axis - 1, -1]] = -1, self.shape[axis] - 1
        return matrix

    @property
    def geometry(self) -> Geometry:
        """The working array's axes and spacing."""
        units = self.transform["units"]
        all_kinds = axis_kinds(self.transform["axis_labels"], units)
        kinds = "".join(all_kinds[axis] for axis in self.axes)
        lengths = np.linalg.norm(self._steps, axis=0).tolist()
        return geometry_of(kinds, lengths, [units[axis] for axis in self.axes])

    @property
    def pixel_size(self) -> float:
        """The area of a pixel, or its volume. Unlike the geometry's, it allows for shear."""
        geometry = self.geometry
        steps = self._steps[:, geometry.series_ndim :]
        directions = steps / np.linalg.norm(steps, axis=0)
        return rounded(geometry.pixel_size * math.sqrt(np.linalg.det(directions.T @ directions)))

    @property
    def _steps(self) -> Floats:
        """A column for each working axis: one pixel along it, in the layer's units."""
        return np.asarray(self.to_world[:-1, list(self.axes)] / self.unit_lengths[:, None])

    def coarser(self, shape: tuple[int, ...], factors: Floats, start: Any = 0) -> "Coordinates":
        """Return the coordinates of an array from our pixel `start`, with larger pixels."""
        step = np.diag([*factors, 1.0])
        step[:-1, -1] = start + (factors - 1) / 2
        to_world = self.to_world @ step
        physical = np.linalg.solve(
            np.diag([*self.unit_lengths, 1.0]) @ self.transform["affine"], to_world
        )
        moved = {"scale": self.transform["scale"] * factors, "translate": physical[:-1, -1]}
        plane = self.plane and tuple(
            min(int((index + 0.5) / factors[axis]), shape[axis] - 1)
            for index, axis in zip(self.plane, self.order, strict=False)
        )
        transform = self.transform | moved
        return replace(self, layer_shape=shape, plane=plane, to_world=to_world, transform=transform)

    def take(self, array: AnyArray) -> AnyArray:
        """The working array, as a view of the layer's."""
        working = array.transpose(self.order)[self.plane or ()]
        for axis in self.mirrored:
            working = np.flip(working, axis)
        return working  # type: ignore[no-any-return]

    def pixel_at(self, position: tuple[float, ...]) -> tuple[int, ...]:
        """The working array's pixel at a world position. It may lie outside the array."""
        data = np.linalg.solve(self.to_world, [*position[-len(self.order) :], 1])
        working = np.linalg.pinv(self.from_working[[*self.axes, -1]]) @ data[[*self.axes, -1]]
        return tuple(math.floor(position + 0.5) for position in working[:-1])

    def holds(self, pixel: tuple[int, ...]) -> bool:
        return all(0 <= index < length for index, length in zip(pixel, self.shape, strict=True))

    def in_layer(self, point: tuple[float, ...]) -> Floats:
        """A point of the working array in the layer's own coordinates."""
        return np.asarray(self.from_working[:-1] @ [*point, 1.0])

    def in_world(self, point: tuple[float, ...]) -> Floats:
        return np.asarray(self.to_world[:-1] @ [*self.in_layer(point), 1.0])

    def place(
        self,
        working: AnyArray,
        *,
        covers: tuple[float, float] = (1, 1),
        corner: tuple[int, int] = (0, 0),
    ) -> Placed:
        """A result in the layer's axes, blank on the planes that were not worked on.

        Each of its pixels `covers` so many of the working array's, down and across, from `corner`.
        """
        skip = math.ceil(math.sqrt(math.prod(working.shape[-2:]) / LARGEST_PLANE))
        working = working[..., ::skip, ::skip]
        shape = list(self.layer_shape)
        factors, start = np.ones(len(shape)), np.zeros(len(shape))
        for side in (-2, -1):
            axis = self.order[side]
            shape[axis], start[axis] = working.shape[side], corner[side]
            factors[axis] = covers[side] * skip
            if side in self.mirrored:
                working = np.flip(working, side)
                start[axis] = self.shape[side] - corner[side] - shape[axis] * factors[axis]
        moved = (factors != 1).any() or start.any()
        coords = self.coarser(tuple(shape), factors, start) if moved else self
        stack_shape = tuple(shape[axis] for axis in self.order)
        stack = _in_stack(working, self.plane or (), stack_shape)
        return Placed(stack.transpose(np.argsort(self.order).tolist()), coords.transform)

    def place_box(self, marks: NDArray[Any], box: Box) -> Placed:
        """Place the result for a small box, with a blank margin so that it has a whole contour."""
        padded = grown(box, 2, self.shape)
        working = np.zeros(self.shape[:-2] + box_shape(padded)[-2:], np.uint8)
        working[box[:-2] + within(box, padded)[-2:]] = marks
        return self.place(working, corner=(padded[-2].start, padded[-1].start))


def transform_of(layer: Layer) -> dict[str, Any]:
    """Give the keywords that lay a new layer on this one, pixel for pixel."""
    names = ("scale", "translate", "rotate", "shear", "units", "axis_labels")
    affine = layer.affine.affine_matrix.copy()
    return {name: getattr(layer, name) for name in names} | {"affine": affine}


def set_transform(layer: Layer, transform: dict[str, Any]) -> None:
    """Only the parts that differ, as napari redraws for each."""
    for name, value in transform.items():
        now = getattr(layer, name)
        if not np.array_equal(getattr(now, "affine_matrix", now), value):
            setattr(layer, name, value)


def _in_stack(working: AnyArray, plane: tuple[int, ...], shape: tuple[int, ...]) -> AnyArray:
    """Always a new array: the user may paint on it, and the core's results are cached."""
    if math.prod(shape) <= _LARGEST_IN_MEMORY or not (plane or is_lazy(working)):
        stack = np.zeros(shape, working.dtype)
        (stack[plane],) = load([working])
        return stack
    if not plane:
        return working
    import dask.array

    stack = dask.array.zeros(shape, dtype=working.dtype, chunks=(1,) * len(plane) + working.shape)
    stack[plane] = np.array(working)
    return stack  # type: ignore[no-any-return]
