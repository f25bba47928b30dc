"""TIFF files, by their OME or ImageJ axes."""

import math
from typing import Any

import numpy as np
import tifffile

from .arrays import shape_text
from .raster import Raster, upright

MAX_TIFF_PLANE_PIXELS = 1_000_000_000
MAX_TIFF_BYTES = 8 * 2**30


def read_tiff(tiff: Any, keep_indices: bool) -> Raster:
    first = tiff.series[0]
    page, axes = first.keyframe, first.axes
    # Pages that were appended one at a time come as a series each.
    parts = [first] if tiff.is_ome else [s for s in tiff.series if s.shape == first.shape]
    too_wide = page.imagelength * page.imagewidth > MAX_TIFF_PLANE_PIXELS
    if too_wide or len(parts) * math.prod(first.shape) * first.dtype.itemsize > MAX_TIFF_BYTES:
        raise ValueError(
            f"it claims {shape_text(first.shape)} values, and a TIFF may have "
            f"{MAX_TIFF_PLANE_PIXELS:,} pixels a plane and {MAX_TIFF_BYTES >> 30} GiB in all; "
            "save it as zarr, which is read in blocks"
        )
    array = np.stack([part.asarray() for part in parts]) if parts[1:] else first.asarray()
    axes = "I" * bool(parts[1:]) + axes
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not keep_indices:
        colours = page.colormap.T
        array = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)[array]
        axes += "S"
    elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and array.dtype.kind in "bu":
        array = array if keep_indices else ~array
    single = tuple(k for k, axis in enumerate(axes) if array.shape[k] == 1 and axis not in "YX")
    array, axes = array.squeeze(single), "".join(a for k, a in enumerate(axes) if k not in single)

    last = next((axis for axis in "SC" if axis in axes), "")
    if last:
        array = np.moveaxis(array, axes.index(last), -1)
    is_grey = page.photometric <= tifffile.PHOTOMETRIC.MINISBLACK
    has_alpha = any(page.extrasamples) and page.samplesperpixel in (2, 4)
    colour = last == "S" and (has_alpha or not is_grey)
    orientation = page.tags.valueof("Orientation", 1)
    array = upright(array, orientation, array.ndim - 2 - bool(last))
    return Raster(array, has_colour_axis=colour, has_channel_axis=bool(last) and not colour)
