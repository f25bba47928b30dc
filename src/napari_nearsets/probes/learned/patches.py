"""From a picture to the network's patches, and from those to the picture's tiles."""

import math

import numpy as np

from ...images.grid import TileGrid
from ...images.picture import Picture
from ...images.resizing import resized
from .batching import Singles

PATCH = 14
"""The side of a patch, in the pixels that the network sees."""

# ImageNet's, with which the network was trained.
_MEAN = np.array([0.485, 0.456, 0.406])[:, None, None]
_DEVIATION = np.array([0.229, 0.224, 0.225])[:, None, None]


def patch_shape(shape: tuple[int, ...], count: int) -> tuple[int, int]:
    """Rows and columns of about `count` patches, as nearly square as may be.

    >>> patch_shape((256, 384), 256), patch_shape((384, 256), 256), patch_shape((1, 9000), 256)
    ((13, 20), (20, 13), (1, 256))
    """
    few = max(1, round(math.sqrt(count * min(shape) / max(shape))))
    many = round(count / few)
    return (few, many) if shape[0] <= shape[1] else (many, few)


def network_input(picture: Picture, count: int) -> Singles:
    """A whole plane as about `count` patches of standardised RGB. Gaps get the mean colour."""
    rows, columns = patch_shape(picture.shape, count)
    pixels = resized(picture, (rows * PATCH, columns * PATCH)).scaled()
    standard: Singles = ((pixels - _MEAN) / _DEVIATION).astype(np.float32)
    standard[np.isnan(standard)] = 0
    return standard


def to_tiles(maps: Singles, grid: TileGrid) -> Singles:
    """(maps, rows, columns) over patches as the same over tiles, be they smaller or larger."""
    down, across = (
        _shares(length, grid.window, patches)
        for length, patches in zip(grid.image_shape, maps.shape[1:], strict=True)
    )
    tiled: Singles = down @ maps @ across.T
    return tiled


def _shares(length: int, window: int, patches: int) -> Singles:
    """(tiles, patches) along one axis: how much of each patch goes into each tile.

    A patch covers the whole width of a small tile, which then takes the mean over a patch's width
    round its middle. That is linear interpolation.
    """
    edges = np.append(np.arange(0, length, window), length) * (patches / length)
    middles = (edges[:-1, None] + edges[1:, None]) / 2
    reach = np.maximum(np.diff(edges), 1)[:, None] / 2
    starts = np.arange(patches)
    covered = np.minimum(middles + reach, starts + 1) - np.maximum(middles - reach, starts)
    covered = covered.clip(0)
    shares: Singles = (covered / covered.sum(axis=1, keepdims=True)).astype(np.float32)
    return shares
