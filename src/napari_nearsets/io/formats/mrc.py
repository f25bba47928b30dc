"""MRC maps, tomograms and stacks of electron micrographs, through mrcfile."""

import warnings
from pathlib import Path
from typing import Any

import mrcfile
import numpy as np

from ..failures import cut_short
from ..lazy import is_large, lazy_array
from ..raster import Raster

# In a file with IMOD's stamp, bytes are unsigned unless the first of its flags is set.
_IMOD_STAMP, _IMOD_FIELDS_AT = 1_146_047_817, 40


def read(path: Path, as_labels: bool) -> Raster:
    is_lazy = is_large([path.stat().st_size], np.uint8)
    with _open(path, is_lazy) as file:
        array, header, size = file.data, file.header, file.voxel_size
        if array is None:
            raise cut_short("it does not hold the pixels that its header states")
        stamp, flags = np.frombuffer(header["extra2"], header["nx"].dtype, 2, _IMOD_FIELDS_AT)
        is_unsigned = array.dtype == np.int8 and stamp == _IMOD_STAMP and not flags & 1
        order = [int(header[name]) for name in ("maps", "mapr", "mapc")]
        axes = "".join("xyz"[k - 1] for k in order) if sorted(order) == [1, 2, 3] else "zyx"
        if array.ndim == 2 or file.is_image_stack():  # Many tomograms claim to be one too.
            axes = "?yx"
        axes = f"q{axes}"[-array.ndim :]
        if is_lazy:
            array = lazy_array(path, _mapped, array, "yx".rjust(array.ndim, "q"))
    array = array.astype(np.uint8) if is_unsigned else array
    return Raster(array, axes, {axis: float(str(size[axis])) for axis in "zyx"}, "Å")


def _open(path: Path, is_lazy: bool) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Some programs leave out the format's stamps.
        return (mrcfile.mmap if is_lazy else mrcfile.open)(path, permissive=True)


def _mapped(path: Path) -> Any:
    with _open(path, True) as file:
        return np.memmap(path, file.data.dtype, "r", file.data.offset, file.data.shape)
