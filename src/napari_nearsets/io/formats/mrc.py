"""MRC maps, tomograms and stacks of electron micrographs, through mrcfile."""

from pathlib import Path
from typing import Any

import mrcfile
import numpy as np

from ..lazy import is_large, lazy_array
from ..raster import Raster


def read(path: Path, as_labels: bool) -> Raster:
    is_lazy = is_large([path.stat().st_size], np.uint8)
    with (mrcfile.mmap if is_lazy else mrcfile.open)(path) as file:
        array, header, size = file.data, file.header, file.voxel_size
        order = [int(header[name]) for name in ("maps", "mapr", "mapc")]
        axes = "".join("xyz"[k - 1] for k in order) if sorted(order) == [1, 2, 3] else "zyx"
        if array.ndim == 2 or file.is_image_stack():  # Many tomograms claim to be one too.
            axes = "?yx"
        axes = f"q{axes}"[-array.ndim :]
        if is_lazy:
            array = lazy_array(path, _mapped, array, "yx".rjust(array.ndim, "q"))
    return Raster(array, axes, {axis: float(str(size[axis])) for axis in "zyx"}, "Å")


def _mapped(path: Path) -> Any:
    with mrcfile.mmap(path) as file:
        return np.memmap(path, file.data.dtype, "r", file.data.offset, file.data.shape)
