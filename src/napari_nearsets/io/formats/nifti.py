"""NIfTI, through nibabel. Its voxel axes i, j and k are x, y and z; they are not turned."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ...core.units import seconds
from ..failures import cut_short
from ..lazy import is_large, lazy_array
from ..raster import Raster


def read(path: Path, as_labels: bool) -> Raster:
    image = nibabel.load(path, mmap=False)
    stored, axes = image.dataobj, "xyztcqq"[: image.ndim]
    unit, time_unit = image.header.get_xyzt_units()
    spacing: dict[str, float | None] = {
        axis: float(str(size)) for axis, size in zip(axes, image.header.get_zooms(), strict=True)
    }
    spacing["t"] = seconds(spacing.get("t"), time_unit)
    is_plain = path.suffix.lower() == ".nii"  # A compressed file cannot be read in parts.
    if (
        is_plain
        and stored.offset + np.prod(image.shape) * stored.dtype.itemsize > path.stat().st_size
    ):
        raise cut_short("it ends before its last voxel")
    if stored.dtype.names:
        return Raster(structured_to_unstructured(np.asarray(stored)), f"{axes}s", spacing, unit)
    if is_plain and is_large(image.shape, stored.dtype):
        scaled = np.broadcast_to(stored[(slice(1),) * image.ndim], image.shape)
        array = lazy_array(path, _proxy, scaled, axes)
    else:
        array = np.asarray(stored)
    return Raster(array, axes, spacing, unit)


def _proxy(path: Path) -> Any:
    return nibabel.load(path).dataobj
