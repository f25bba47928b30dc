"""From a picture to the network's patches, and from those to the picture's tiles."""

import math

import numpy as np

from ...core.arrays import Singles
from ...core.grid import TileGrid
from ...core.picture import Picture
from ...core.resampling import resize, resized

PATCH = 14
"""The side of a patch, in the pixels that the network sees."""

# The network was trained with these statistics of ImageNet.
_MEAN = np.array([0.485, 0.456, 0.406])[:, None, None]
_DEVIATION = np.array([0.229, 0.224, 0.225])[:, None, None]


def patch_shape(shape: tuple[int, ...], count: int) -> tuple[int, int]:
    """Choose rows and columns for about `count` patches, as nearly square as may be.

    >>> patch_shape((256, 384), 256), patch_shape((384, 256), 256), patch_shape((1, 9000), 256)
    ((13, 20), (20, 13), (1, 256))
    """
    few = max(1, round(math.sqrt(count * min(shape) / max(shape))))
    many = round(count / few)
    return (few, many) if shape[0] <= shape[1] else (many, few)


def network_input(picture: Picture, count: int) -> Singles:
    """Resize a plane to about `count` patches of standardised RGB, which is 0 at gaps."""
    rows, columns = patch_shape(picture.shape, count)
    pixels = resized(picture, (rows * PATCH, columns * PATCH)).scaled()
    standard: Singles = ((pixels - _MEAN) / _DEVIATION).astype(np.float32)
    standard[np.isnan(standard)] = 0
    return standard


def to_tiles(maps: Singles, grid: TileGrid) -> Singles:
    """Resample (maps, rows, columns) from patches to tiles, be they smaller or larger."""
    covered = np.multiply(grid.shape, grid.window) / grid.image_shape
    return resize(maps, grid.shape, (covered * maps.shape[1:]).tolist())
