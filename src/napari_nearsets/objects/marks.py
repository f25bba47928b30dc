"""What the user has said of an image's objects, as one label image, and the crops that hold it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import AnyArray, Integers, Singles
from ..core.boxes import Box, blocks, box_at, grown, plane_of, read_box
from ..core.cache import fingerprint
from ..core.picture import Picture
from ..core.resampling import nearest, resize_space
from ..probes.unet.inputs import Levels, raw_pixels
from ..probes.unet.maps import working_shape
from .model import Objects

UNKNOWN, BACKGROUND = 0, -1
"""The marks besides the numbers of outlined objects. A stroke of label k has `BACKGROUND` - k."""

_SIDE, _MARGIN, _MOST_LESSONS = 768, 64, 8


@dataclass(frozen=True, eq=False)
class Lesson:
    """A part of a plane in square pixels, with its marks. It is all that learning needs."""

    pixels: Singles
    """As from `Levels.scaled`, in half precision."""
    marks: Integers

    @cached_property
    def key(self) -> str:
        return fingerprint(self.pixels, self.marks)


def marks_of(
    objects: AnyArray | None = None, strokes: AnyArray | None = None, *, is_complete: bool = False
) -> AnyArray | None:
    """Join outlined objects and strokes, which may be lazy. If `is_complete`, none is left out."""
    marks = None if strokes is None else (strokes != 0) * (BACKGROUND - strokes.astype(np.int64))
    if objects is not None:
        rest = BACKGROUND if is_complete else UNKNOWN if marks is None else marks
        marks = np.where(objects > 0, objects.astype(np.int64), rest)
    return marks


def with_background(marks: AnyArray, label: int | None) -> AnyArray:
    """Take the strokes of one label for the background. The others lie within objects."""
    return marks if label is None else np.where(marks == BACKGROUND - label, BACKGROUND, marks)


def marks_on(known: Objects | None, marks: AnyArray | None = None) -> AnyArray | None:
    """Add to some marks the objects that the user has drawn, accepted or deleted."""
    if known is None or not known.is_worked_on:
        return marks
    labels = np.asarray(known.labels)
    marks = np.zeros(labels.shape, np.int64) if marks is None else np.array(marks)
    if known.proposed is not None:
        marks[(labels == 0) & (known.proposed != 0)] = BACKGROUND
    for position, pixels in known.verdicts:
        if not (pixels or labels[position]):
            marks[grown(box_at(position), 2, labels.shape)] = BACKGROUND
    return np.where(np.isin(labels, known.examples), labels, marks)


def lessons_in(picture: Picture, marks: AnyArray) -> list[Lesson]:
    """Cut out the parts of an image that hold most of its marks."""
    boxes, lessons = list(blocks(picture.shape, _SIDE)), []
    counts = {
        number: np.count_nonzero(block) + 9 * np.count_nonzero(block > 0)
        for number, block in enumerate(read_box(marks, box) for box in boxes)
    }
    levels: dict[tuple[int, ...], Levels] = {}
    for number in sorted(filter(counts.get, counts), key=lambda n: -counts[n])[:_MOST_LESSONS]:
        box: Box = grown(boxes[number], _MARGIN, picture.shape)
        plane, time = picture[plane_of(box)], plane_of(box)[: picture.geometry.series_ndim]
        if time not in levels:
            levels[time] = Levels.of_picture(picture[time])
        pixels = levels[time].scaled(raw_pixels(plane[box[-2:]]))
        shape = working_shape(pixels.shape[1:], plane.geometry.steps, 1)
        block = nearest(read_box(marks, box).reshape(pixels.shape[1:]), shape).astype(np.int64)
        # Small numbers keep the tables that are indexed by them small.
        block[block > 0] = np.unique(block[block > 0], return_inverse=True)[1] + 1
        lessons.append(Lesson(resize_space(pixels, shape).clip(-999, 999).astype("f2"), block))
    return lessons
