"""TIFF files, by their OME or ImageJ axes."""

import math
import re
from typing import Any

import numpy as np
import tifffile

from ..core.arrays import AnyArray, shape_text
from ..core.errors import InputError
from ..core.intensity import Intensity
from .raster import Raster, upright

MAX_TIFF_PLANE_PIXELS = 1_000_000_000
MAX_TIFF_BYTES = 8 * 2**30
MAX_TIFF_PLANES = 1_000_000

# What a file claims, over its size: a recording that was stopped early, and blank planes.
_MOST_UNWRITTEN, _MOST_COMPRESSED = 100, 10_000
_STEEPEST_RAMP = 2**13  # from one entry of a 16-bit palette to the next
_ALWAYS_READ = 2**28
_USE_ZARR = "save it as zarr, which is read in blocks"


def read_tiff(tiff: Any, keep_indices: bool) -> Raster:
    _check_declared_planes(tiff.ome_metadata or "")
    first = tiff.series[0]
    page, axes = first.keyframe, first.axes
    # Pages that were appended one at a time come as a series each, and so do OME's positions.
    kind = first.shape, first.dtype
    alike = [series for series in tiff.series if (series.shape, series.dtype) == kind]
    parts = [first] if first.is_multifile else alike
    _check_size(tiff, first, len(parts))
    array = np.stack([part.asarray() for part in parts]) if parts[1:] else first.asarray()
    axes = "I" * bool(parts[1:]) + axes
    is_indexed = page.photometric == tifffile.PHOTOMETRIC.PALETTE
    if is_indexed and not (keep_indices or _is_for_display(tiff, page, axes)):
        colours = page.colormap.T
        array = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)[array]
        axes += "S"
    elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and array.dtype.kind in "bu":
        array = array if keep_indices else _inverted(array)
    single = tuple(k for k, axis in enumerate(axes) if array.shape[k] == 1 and axis not in "YX")
    array, axes = array.squeeze(single), "".join(a for k, a in enumerate(axes) if k not in single)

    if _has_planes_for_colours(tiff, axes) and (keep_indices or not _is_photographic(array)):
        axes = axes.replace("S", "Q")
    if keep_indices and axes == "CYX":  # what tifffile calls a first axis, unless it is told
        axes = "QYX"

    last = next((axis for axis in "SC" if axis in axes), "")
    if last:
        array = np.moveaxis(array, axes.index(last), -1)
    is_grey = page.photometric <= tifffile.PHOTOMETRIC.MINISBLACK
    has_alpha = any(page.extrasamples) and page.samplesperpixel in (2, 4)
    colour = last == "S" and (has_alpha or not is_grey)
    orientation = page.tags.valueof("Orientation", 1)
    array = upright(array, orientation, array.ndim - 2 - bool(last))
    return Raster(array, has_colour_axis=colour, has_channel_axis=bool(last) and not colour)


def _has_planes_for_colours(tiff: Any, axes: str) -> bool:
    """tifffile, and so napari, saves three or four planes as the colours of one."""
    return bool(axes.endswith("SYX") and tiff.is_shaped and "axes" not in tiff.shaped_metadata[0])


def _is_photographic(array: AnyArray) -> bool:
    """Whether its values have a black and a white of their own, as a camera's counts do not."""
    return Intensity(((array,),)).default[0] in ((0, 1), (0, 255), (0, 65535))


def _is_for_display(tiff: Any, page: Any, axes: str) -> bool:
    """Whether a palette is ImageJ's lookup table over measured values, and not their colours."""
    is_ramp = np.abs(np.diff(page.colormap.astype(int))).max() <= _STEEPEST_RAMP
    return bool((tiff.is_imagej or tiff.is_ome) and ("C" in axes or is_ramp))


def _inverted(array: AnyArray) -> AnyArray:
    """Within the bits that are used, or dim 12-bit data would turn into all but white."""
    if array.dtype.itemsize == 1 or _is_photographic(array):
        return ~array
    return array.dtype.type(2 ** int(array.max()).bit_length() - 1) - array


def _check_declared_planes(ome: str) -> None:
    """tifffile makes a list as long as the planes that are declared, before any is read."""
    for pixels in re.findall(r"<(?:\w+:)?Pixels\s[^>]*", ome):
        planes = math.prod(map(int, re.findall(r"""Size[ZCT]=["'](\d+)""", pixels)))
        if planes > MAX_TIFF_PLANES:
            raise InputError(
                f"it claims {planes:,} planes, and a TIFF may have {MAX_TIFF_PLANES:,}; {_USE_ZARR}"
            )


def _check_size(tiff: Any, series: Any, count: int) -> None:
    page, claim = series.keyframe, f"it claims {shape_text(series.shape)} values"
    size = count * math.prod(series.shape) * series.dtype.itemsize
    if page.imagelength * page.imagewidth > MAX_TIFF_PLANE_PIXELS or size > MAX_TIFF_BYTES:
        raise InputError(
            f"{claim}, and a TIFF may have {MAX_TIFF_PLANE_PIXELS:,} pixels a plane and "
            f"{MAX_TIFF_BYTES >> 30} GiB in all; {_USE_ZARR}"
        )
    ratio = _MOST_UNWRITTEN if page.compression == tifffile.COMPRESSION.NONE else _MOST_COMPRESSED
    if size > max(_ALWAYS_READ, ratio * tiff.filehandle.size) and not series.is_multifile:
        raise InputError(f"{claim}, far more than the file holds; copy or save it again")
