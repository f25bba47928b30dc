"""Running a segmenter of planes on a picture."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import check_fits
from ..core.picture import Picture
from ..core.progress import Progress, each

Segmentation = NDArray[np.int32]

MAX_PLANE_PIXELS = 50_000_000
"""A segmenter needs all of a plane in memory, many times over."""
MAX_STACK_PIXELS = 1_000_000_000


def segment_planes(
    picture: Picture, segment: Callable[[Picture, Progress], Segmentation], progress: Progress
) -> Segmentation:
    """Segment each plane. Labels are from 1, and none is in two planes."""
    advice = "Use a part of it, or a coarser level."
    check_fits(picture.shape[-2:], MAX_PLANE_PIXELS, "a segmenter", advice)
    check_fits(picture.shape, MAX_STACK_PIXELS, "a segmenter", advice)
    labels, used = np.empty(picture.shape, np.int32), 0
    for plane, share in each(list(np.ndindex(*picture.shape[:-2])), progress):
        regions = segment(picture[plane], share)
        labels[plane] = np.where(regions > 0, regions + used, 0)
        used += int(regions.max())
    return labels
