"""Every object that stands out in an image, in overlapping blocks if it is large."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.arrays import AnyArray, Floats, Integers, Mask
from ...core.boxes import Box, box_shape
from ...core.picture import Picture
from ...core.progress import Progress
from ...objects.blockwise import block_shape, busiest_block, in_blocks, in_reading_order, part_in
from .confidence import Scorer
from .field import Field
from .likeness import foreground_score, intensities_of, is_significant
from .selection import at_resolution, select

_MARGIN_RADII, _LEAST_MARGIN = 6, 32


@dataclass(frozen=True, eq=False)
class Detection:
    """What a search has found."""

    labels: AnyArray
    """Numbered from 1, with 0 for the background; a dask array if the image is lazy."""
    confidence: Floats
    """The estimated probability that each, from label 1, is a true object."""
    scorer: Scorer | None = None
    """The scorer of the busiest block, unless that is empty."""


def detect(picture: Picture, rough: Mask, radius: float, progress: Progress) -> Detection:
    """Search a scaled picture for objects of about a radius, round a rough mask of them."""
    find, first = partial(_find_in_block, picture, rough, radius), busiest_block(picture)
    sample = find(first)
    if box_shape(first) == picture.shape:
        return sample

    def in_block(box: Box) -> tuple[Integers, Floats]:
        return (found := find(box)).labels, found.confidence

    margin = max(_LEAST_MARGIN, _MARGIN_RADII * radius)
    labels, confidence = in_blocks(in_block, picture, block_shape(picture), margin, progress)
    return Detection(labels, confidence, sample.scorer)


def _find_in_block(picture: Picture, rough: Mask, radius: float, box: Box) -> Detection:
    block = part_in(picture, box)
    if not (mask := rough[box].reshape(block.shape)).any():
        return Detection(np.zeros(box_shape(box), np.uint32), np.empty(0))
    steps, (intensities, missing) = block.geometry.steps, intensities_of(block)
    likeness = foreground_score(intensities, mask, steps, radius)
    likeness[missing] = 0
    field = Field.of(likeness, steps, radius)
    selection = select(field)
    labels = at_resolution(selection.labels, field, likeness)
    labels[missing | ~is_significant(labels, likeness).take(labels)] = 0
    labels, confidence = in_reading_order(labels, selection.confidence)
    return Detection(labels.reshape(box_shape(box)), confidence, selection.scorer)
