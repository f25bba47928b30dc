"""One cell round each seed, such as a nucleus, as far as the image shows it."""

import math

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from ..core.arrays import AnyArray, Integers, Mask, Singles
from ..core.boxes import Box, assemble, box_shape, grown, read_box, within
from ..core.errors import check_positive
from ..core.filters import gaussian, without_holes
from ..core.progress import Progress, silent
from ..core.resampling import resize_space
from .blockwise import block_shape
from .model import Objects
from .search import Search, likeness_to
from .segmentation import Segmenter
from .sums import sums_of

_CELL_RADII, _MARGIN_RADII = 1.4, 6  # Both are in radii of a typical seed.
_FOREGROUND, _COMPACTNESS = 0.35, 0.2


def cells_round(
    seeds: Objects, segmenter: Segmenter, diameter: float | None = None, progress: Progress = silent
) -> AnyArray:
    """Grow each seed into a cell with its label. One that has no cell round it stays as it is."""
    check_positive(diameter, "diameter in pixels")
    picture, labels = segmenter.picture, seeds.labels
    sums, steps = sums_of(labels, picture.geometry), picture.geometry.steps
    if not len(sums.labels):
        return 0 * labels
    volume = np.median(sums.pixels) * math.prod(steps[-sums.ndim :])
    radius = float((volume / (math.pi * (sums.ndim + 1) / 3)) ** (1 / sums.ndim))
    cell_radius = diameter / 2 if diameter else segmenter.finder.radius or _CELL_RADII * radius
    margins = [math.ceil(_MARGIN_RADII * radius / step) for step in steps]

    def grow(core: Box) -> Integers:
        box = grown(core, margins, picture.shape)
        if (own := read_box(labels, box)).any():
            search = segmenter.search(box)
            own = _grown(own.reshape(search.shape), search, radius, cell_radius)
        return own.reshape(box_shape(box))[within(core, box)]

    sides = block_shape(picture)
    return assemble(
        grow, picture.shape, labels.dtype, lazy=picture.is_lazy, side=sides, progress=progress
    )


def _grown(seeds: Integers, search: Search, radius: float, cell_radius: float) -> Integers:
    """Flood the network's maps from the seeds, over what it or the intensities take for cells."""
    foreground, depth, border, _ = resize_space(
        search.maps(search.level_for(cell_radius)), search.shape
    )
    is_seed = seeds > 0
    likeness, trust = _likeness(
        gaussian(search.scaled, radius / 10, search.steps), is_seed, foreground
    )
    mask = without_holes((foreground + trust * likeness) / (1 + trust) > _FOREGROUND, radius / 2)
    labels, numbers = np.unique(seeds[is_seed], return_inverse=True)
    markers = np.zeros(seeds.shape, np.int32)
    markers[is_seed] = numbers + 1
    mask = (mask & ~search.missing) | is_seed
    cells = watershed(border - depth, markers, mask=mask, compactness=_COMPACTNESS / radius)
    return np.asarray(np.r_[0, labels].astype(seeds.dtype)[cells])


def _likeness(pixels: Singles, is_seed: Mask, foreground: Singles) -> tuple[Singles, float]:
    """Score pixels from 0 (background) to 1 (like those next to the seeds), and say how surely.

    Where cells are no brighter than the background, as in phase contrast, this counts for nothing.
    """
    beside = ndimage.maximum_filter(is_seed, 7, axes=(-2, -1)) & ~is_seed
    behind = (foreground < 0.5) & ~is_seed
    if not (beside.any() and behind.any()):
        return foreground, 0.0
    background = np.median(pixels[:, behind], axis=1)
    likeness = likeness_to(pixels, np.median(pixels[:, beside], axis=1), background)
    noise = 1.5 * np.median(np.abs(likeness[behind]))
    return likeness.clip(0, 1), float(1 / (1 + (2 * noise) ** 4))
