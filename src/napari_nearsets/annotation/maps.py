"""Values over the tiles, a map for each feature or each label."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Maps: TypeAlias = NDArray[np.float32]
"""(maps, ..., rows, columns), with a stack's leading axes in the middle."""


def plane_of(maps: Maps, plane: tuple[int, ...]) -> Maps:
    """One plane of each map, contiguous as the kernels need it."""
    index: tuple[slice | int, ...] = (slice(None), *plane)
    return np.ascontiguousarray(maps[index])


def blurred(maps: Maps, scale: float) -> Maps:
    """Each plane of each map under a Gaussian whose σ is `scale` tiles."""
    smooth: Maps = ndimage.gaussian_filter(maps, scale, axes=(-2, -1), truncate=3)
    return smooth
