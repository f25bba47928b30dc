"""Running a segmenter of planes on a picture."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import shape_text
from ..core.errors import InputError
from ..core.picture import Picture
from ..core.progress import Progress, part

Segmentation = NDArray[np.int32]

MAX_PLANE_PIXELS = 50_000_000
"""A segmenter needs all of a plane in memory, many times over."""
MAX_STACK_PIXELS = 1_000_000_000


def segment_planes(
    picture: Picture, segment: Callable[[Picture, Progress], Segmentation], progress: Progress
) -> Segmentation:
    """Labels from 1, of which none is in two planes."""
    shape = picture.shape
    if math.prod(shape[-2:]) > MAX_PLANE_PIXELS or math.prod(shape) > MAX_STACK_PIXELS:
        raise InputError(
            f"An image of {shape_text(shape)} is too large to segment: the limit is "
            f"{MAX_PLANE_PIXELS:,} pixels a plane, and {MAX_STACK_PIXELS:,} in all. "
            "Use a part of it, or a coarser level."
        )
    labels = np.empty(shape, np.int32)
    planes, used = list(np.ndindex(*shape[:-2])), 0
    for done, plane in enumerate(planes):
        share = part(progress, done / len(planes), (done + 1) / len(planes))
        share(0.0)
        regions = segment(picture[plane], share)
        labels[plane] = np.where(regions > 0, regions + used, 0)
        used += int(regions.max())
    progress(1.0)
    return labels
