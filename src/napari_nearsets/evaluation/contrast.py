"""Where an image itself suggests a border: what a border costs there."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..core.arrays import Floats
from ..core.boxes import BLOCK_SIDE, Box, map_blocks, within
from ..core.filters import edge_strength
from ..core.gaps import fill_gaps
from ..core.grid import TileGrid, tile_means
from ..core.progress import Progress, silent
from ..probes.description import Description

FULL_COST = 1000
"""Costs are whole numbers, so that their sums do not depend on the order of edits."""

_CELLS_PER_LENGTH = 16
_FINE, _COARSE = 0.07, 0.3  # the Gaussians' widths, as shares of the detail's length
_NARROWEST = 0.5  # in cells: a narrower Gaussian has no slope to speak of
_HALF_COST_CONTRAST = 0.25
_BUSYNESS_POWER = 1.4
_STEEPNESS = 2.3
_LEAST_SHARE = 0.01
_CREST_SHARE = 0.15
_CREST_REACH = 0.65  # in widths of the coarse Gaussian
_SHRINKAGE = 0.02
_COMPONENTS = 6
_SAMPLED_TILES = 200_000


def border_costs(
    description: Description, length: float, progress: Progress = silent
) -> tuple[NDArray[np.int16], int]:
    """Return the cost of a border in each cell of a grid, and the side of a cell in pixels.

    It is `FULL_COST` where the image is flat. It falls where the descriptions change both
    sharply and for good, as at an outline and not in a texture, and more so in a calm image.
    All of a blurred border would then be free, and worth cutting into rings, so part of the cost is
    for lying off the crest of the slope.
    """
    pooling = max(1, round(length / _CELLS_PER_LENGTH / description.window))
    cell = pooling * description.window
    fine, coarse = (max(_NARROWEST, share * length / cell) for share in (_FINE, _COARSE))
    grid = TileGrid(description.grid.shape, pooling)
    mean, whitening = _whitening(description)
    margin = pooling * (int(4 * coarse) + 1)
    contrast, off_crest = np.empty((2, *grid.shape), np.float32)

    steps = (math.inf,) * (len(grid.shape) - 2) + description.steps[-2:]

    def measure(tiles: Box, padded: Box) -> float:
        cells = grid.tiles_of(tiles)
        inner = within(cells, grid.tiles_of(padded))
        values = np.einsum("...p,pc->c...", description.values[padded] - mean, whitening)
        values = tile_means(values.astype(np.float32, order="C"), pooling)
        gaps = np.isnan(values[0])
        maps = fill_gaps(values, gaps)
        sharp, broad = (sigma * edge_strength(maps, steps, sigma) for sigma in (fine, coarse))
        crest = _greatest_within(sharp, _CREST_REACH * coarse)
        off_crest[cells] = (1 - sharp / (crest + 1e-6))[inner]
        contrast[cells] = np.where(gaps, np.nan, sharp * broad)[inner]
        return float(sharp[inner][~gaps[inner]].sum(dtype=np.float64))

    slopes = map_blocks(
        measure, grid.image_shape, halo=margin, side=BLOCK_SIDE * pooling, progress=progress
    )
    busyness = sum(slopes) / np.count_nonzero(~np.isnan(contrast))
    np.nan_to_num(contrast, copy=False)
    contrast /= _HALF_COST_CONTRAST * max(busyness, 1e-6) ** _BUSYNESS_POWER
    share = _LEAST_SHARE + (1 - _LEAST_SHARE) / (1 + contrast**_STEEPNESS)
    share += _CREST_SHARE * (off_crest - share)
    return np.rint(FULL_COST * share).astype(np.int16), cell


def _sampled_tiles(description: Description) -> Floats:
    """The descriptions of some tiles from all over the image, none of them missing."""
    present = np.flatnonzero(description.present)
    if len(present) > _SAMPLED_TILES:
        present = np.random.default_rng(0).choice(present, _SAMPLED_TILES)
    return description.table[present]


def _whitening(description: Description) -> tuple[Floats, Floats]:
    """A map to axes of about equal variance, 1 in all: a change of hue then counts like shading."""
    sample = _sampled_tiles(description)
    covariance = np.atleast_2d(np.cov((sample * description.weights).T, bias=True))
    variances, axes = np.linalg.eigh(covariance)
    variances, axes = variances[-_COMPONENTS:].clip(0), axes[:, -_COMPONENTS:]
    if variances.sum() < 1e-18:
        return sample[0], np.zeros_like(axes)
    damped = variances + _SHRINKAGE * variances.sum()
    scales = 1 / np.sqrt(damped * (variances / damped).sum())
    return sample.mean(axis=0), description.weights[:, None] * axes * scales


def _greatest_within(plane: NDArray[np.float32], reach: float) -> NDArray[np.float32]:
    """A maximum filter whose reach need not be whole, so that it grows evenly with the image."""
    near = ndimage.maximum_filter(plane, 2 * int(reach) + 1, axes=(-2, -1))
    greatest: NDArray[np.float32] = near + reach % 1 * (
        ndimage.maximum_filter(near, 3, axes=(-2, -1)) - near
    )
    return greatest
