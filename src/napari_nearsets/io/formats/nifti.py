"""NIfTI, through nibabel. Its voxel axes i, j and k are x, y and z; they are not turned."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ...core.units import seconds
from ..failures import cut_short
from ..lazy import block_chunks, is_large, lazy_array
from ..raster import Raster, Scene


@contextmanager
def scenes(path: Path, as_labels: bool) -> Iterator[list[Scene]]:
    yield [Scene(None, [partial(_read, path)])]


def _read(path: Path) -> Raster:
    image = nibabel.load(path, mmap=False)
    stored, axes = image.dataobj, "xyztcqq"[: image.ndim]
    unit, time_unit = image.header.get_xyzt_units()
    spacing: dict[str, float | None] = {
        axis: float(str(size)) for axis, size in zip(axes, image.header.get_zooms(), strict=True)
    }
    spacing["t"] = seconds(spacing.get("t"), time_unit)
    is_plain = path.suffix.lower() == ".nii"  # a compressed file cannot be read in parts
    if (
        is_plain
        and stored.offset + np.prod(image.shape) * stored.dtype.itemsize > path.stat().st_size
    ):
        raise cut_short("it ends before its last voxel")
    if stored.dtype.names:
        return Raster(structured_to_unstructured(np.asarray(stored)), f"{axes}s", spacing, unit)
    if is_plain and is_large(image.shape, stored.dtype):
        dtype = stored[(slice(1),) * image.ndim].dtype  # that of the scaled values
        array = lazy_array(path, _proxy, image.shape, dtype, block_chunks(axes, image.shape))
    else:
        array = np.asarray(stored)
    return Raster(array, axes, spacing, unit)


def _proxy(path: Path) -> Any:
    return nibabel.load(path).dataobj
