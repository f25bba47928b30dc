"""What a file holds, before it is known to be an image or labels."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import AnyArray
from ..core.geometry import Geometry


@dataclass(frozen=True)
class Raster:
    """(..., height, width), with one more axis at the end if it has colour or channels."""

    array: AnyArray
    has_colour_axis: bool = False
    has_channel_axis: bool = False
    geometry: Geometry | None = None
    channel_names: tuple[str, ...] = ()


def turn_for(orientation: int) -> tuple[bool, tuple[int, ...]]:
    """To undo an EXIF or TIFF orientation: whether to swap the axes, then which to mirror."""
    mirrored = (-2,) * (orientation in (3, 4, 7, 8)) + (-1,) * (orientation in (2, 3, 6, 7))
    return orientation in (5, 6, 7, 8), mirrored


def upright(array: AnyArray, orientation: int, row_axis: int) -> AnyArray:
    swap, mirrored = turn_for(orientation)
    array = array.swapaxes(row_axis, row_axis + 1) if swap else array
    return np.flip(array, tuple(row_axis + 2 + axis for axis in mirrored))
