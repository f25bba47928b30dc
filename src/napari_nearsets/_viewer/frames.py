"""Where a layer's pixels lie: in its array, in the array that the core gets, and in the world."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ..core.arrays import AnyArray, Floats, is_lazy, load
from ..core.errors import InputError
from .units import unit_lengths_of

LARGEST_PLANE = 2**25
"""A result with more pixels a plane is shown coarser: napari would load all of it."""
_LARGEST_IN_MEMORY = 2**27


@dataclass(frozen=True)
class Placed:
    """A result in the axes of its source, with the transform that lays it over that."""

    data: AnyArray
    transform: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Frame:
    """A snapshot of a layer's geometry, safe to use on any thread.

    The *working array* is what the core gets: the plane in view, or all planes with the two
    displayed axes last.
    """

    layer_shape: tuple[int, ...]
    order: tuple[int, ...]
    """The layer's axes, those of the plane last."""
    plane: tuple[int, ...] | None
    """Which plane is worked on; None for all of them."""
    to_world: Floats
    """From the layer's array to the world, in the viewer's units, as a homogeneous matrix."""
    unit_lengths: Floats
    """Along each axis, how long one of the layer's units is in the viewer's."""
    transform: dict[str, Any]
    mirrored: tuple[int, ...] = ()
    """The working axes, -2 or -1, that run backwards."""

    @classmethod
    def of(cls, layer: Layer, viewer: Viewer, *, all_planes: bool = False) -> "Frame":
        if viewer.dims.ndisplay != 2:
            raise InputError("This needs the 2-D view. Switch the viewer back from 3-D.")
        shown = sorted(axis - (viewer.dims.ndim - layer.ndim) for axis in viewer.dims.displayed)
        if shown[0] < 0:
            raise InputError(f"“{layer.name}” is seen edge on. Roll the axes back to its plane.")
        shape = tuple(int(length) for length in layer.data.shape[: layer.ndim])
        leading = [axis for axis in range(layer.ndim) if axis not in shown]
        plane, unit_lengths = None, unit_lengths_of(layer, viewer)
        if not (all_planes and leading):
            point = layer.world_to_data(viewer.dims.point[-layer.ndim :] / unit_lengths)
            plane = tuple(round(point[axis]) for axis in leading)
            if not all(0 <= at < shape[axis] for at, axis in zip(plane, leading, strict=True)):
                raise InputError(f"“{layer.name}” has no plane here. Move the slider onto it.")
        origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
        to_world = np.eye(layer.ndim + 1)
        to_world[:-1, -1] = origin
        to_world[:-1, :-1] = (np.array([*map(layer.data_to_world, np.eye(layer.ndim))]) - origin).T
        to_world[:-1] *= unit_lengths[:, None]
        names = ("scale", "translate", "rotate", "shear", "units", "axis_labels")
        transform = {name: getattr(layer, name) for name in names}
        transform["affine"] = layer.affine.affine_matrix.copy()
        return cls(shape, (*leading, *shown), plane, to_world, unit_lengths, transform)

    @property
    def key(self) -> tuple[object, ...]:
        geometry = self.to_world.tobytes(), str(self.transform["units"])
        return self.layer_shape, self.order, self.plane, self.mirrored, geometry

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
    def pixel_size(self) -> float:
        """The area of a pixel in the layer's units; its volume, if all planes are worked on."""
        steps = (self.to_world @ self.from_working)[:-1, :-1] / self.unit_lengths[:, None]
        return float(f"{math.sqrt(np.linalg.det(steps.T @ steps)):.12g}")  # 4, not 3.999…

    def coarser(self, shape: tuple[int, ...], factors: Floats, start: Any = 0) -> "Frame":
        """The frame of an array that begins at our pixel `start`, each pixel `factors` of ours."""
        step = np.diag([*factors, 1.0])
        step[:-1, -1] = start + (factors - 1) / 2
        to_world = self.to_world @ step
        physical = np.linalg.solve(
            np.diag([*self.unit_lengths, 1.0]) @ self.transform["affine"], to_world
        )
        moved = {"scale": self.transform["scale"] * factors, "translate": physical[:-1, -1]}
        plane = self.plane and tuple(
            min(int((at + 0.5) / factors[axis]), shape[axis] - 1)
            for at, axis in zip(self.plane, self.order, strict=False)
        )
        transform = self.transform | moved
        return replace(self, layer_shape=shape, plane=plane, to_world=to_world, transform=transform)

    def take(self, array: AnyArray) -> AnyArray:
        """The working array, as a view of the layer's."""
        working = array.transpose(self.order)[self.plane or ()]
        for axis in self.mirrored:
            working = np.flip(working, axis)
        return working

    def pixel_at(self, position: tuple[float, ...]) -> tuple[int, ...]:
        """The working array's pixel at a world position. It may lie outside the array."""
        data = np.linalg.solve(self.to_world, [*position[-len(self.order) :], 1])
        working = np.linalg.pinv(self.from_working[[*self.axes, -1]]) @ data[[*self.axes, -1]]
        return tuple(math.floor(at + 0.5) for at in working[:-1])

    def holds(self, pixel: tuple[int, ...]) -> bool:
        return all(0 <= at < length for at, length in zip(pixel, self.shape, strict=True))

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
        for at in (-2, -1):
            axis = self.order[at]
            shape[axis], factors[axis], start[axis] = (
                working.shape[at],
                covers[at] * skip,
                corner[at],
            )
            if at in self.mirrored:
                working = np.flip(working, at)
                start[axis] = self.shape[at] - corner[at] - shape[axis] * factors[axis]
        moved = (factors != 1).any() or start.any()
        frame = self.coarser(tuple(shape), factors, start) if moved else self
        stack_shape = tuple(shape[axis] for axis in self.order)
        stack = _in_stack(working, self.plane or (), stack_shape)
        return Placed(stack.transpose(np.argsort(self.order).tolist()), frame.transform)


def _in_stack(working: AnyArray, plane: tuple[int, ...], shape: tuple[int, ...]) -> AnyArray:
    """Always a new array: the user may paint on it, and the core's results are cached."""
    if math.prod(shape) <= _LARGEST_IN_MEMORY or not (plane or is_lazy(working)):
        stack = np.zeros(shape, working.dtype)
        (stack[plane],) = load([working])
        return stack
    if not plane:
        return working
    import dask.array

    stack = dask.array.zeros(shape, dtype=working.dtype, chunks=(1,) * len(plane) + shape[-2:])
    stack[plane] = np.array(working)
    return stack
