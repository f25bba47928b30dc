"""zarr arrays and OME-Zarr images, which stay on disk."""

from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import as_array
from ..core.errors import InputError
from .raster import Raster

_OLD_AXES = "tczyx"  # before version 0.3 of OME-Zarr there were always these five


def is_zarr(path: Path) -> bool:
    """Whether it is a store, or a folder within one."""
    return path.is_dir() and any(part.lower().endswith(".zarr") for part in path.resolve().parts)


def read_zarr(path: Path) -> Raster:
    """Of an OME-Zarr image, the finest level."""
    import zarr

    opened: Any = zarr.open(path, mode="r")
    if isinstance(opened, zarr.Array):
        has_colour = opened.ndim > 2 and opened.shape[-1] in (3, 4)
        return Raster(as_array(opened), has_colour_axis=has_colour)
    pyramids = opened.attrs.get("ome", opened.attrs).get("multiscales")
    if not pyramids:
        raise InputError("it is a group, but no OME-Zarr image; name an array or image within it")
    array = as_array(opened[pyramids[0]["datasets"][0]["path"]])
    axes = pyramids[0].get("axes", _OLD_AXES)
    is_channel = [at == "c" if isinstance(at, str) else at.get("type") == "channel" for at in axes]
    long = [k for k, length in enumerate(array.shape) if length > 1 or k >= array.ndim - 2]
    array = array[tuple(slice(None) if k in long else 0 for k in range(array.ndim))]
    channel = next((place for place, k in enumerate(long) if is_channel[k]), None)
    if channel is None:
        return Raster(array)
    return Raster(np.moveaxis(array, channel, -1), has_channel_axis=True)
