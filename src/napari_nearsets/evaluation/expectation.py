"""What an image seems to hold, and the chance that each labelled object is right."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import AnyArray, Floats, Integers, Mask, Singles
from ..core.boxes import Box, blocks, box_shape, grown, read_box
from ..core.picture import Picture
from ..core.progress import Progress, silent
from ..core.threads import run_each
from ..objects.candidates import of_labels
from ..objects.confidence import SPURIOUS, Judge, network
from ..objects.field import Field, typical_radius
from ..objects.likeness import likeness_to, tones_of
from ..objects.probes import describe_objects
from ..objects.segmentation import Foreground, busiest_block, find_objects
from ..objects.selection import nearest
from ..objects.signals import best_signal
from .contingency import Longs

MAX_PIXELS = 2**28

UNLIKE = (
    "These objects do not stand out from their ground by brightness or colour, so their quality "
    "cannot be estimated. Give a reference to score them."
)

_LEAST_PROPOSED = 0.3
_ENRICHED = 2.5  # how many times as often labels must lie on what stands out as on the rest
_EXPLAINED = 0.45  # the IoU with which a likeness must give back the labels that it was fitted to
_TOUCHED, _MARGIN = 1.0, 2.0  # in radii: what an edit affects, and what an object's probes see
_SIDE = 1024

AreasOf = Callable[[Longs], Longs]
"""How many pixels each of some objects has."""


@dataclass(frozen=True, eq=False)
class Expectation:
    """It stays as it is during edits, or one edit would move every object's score."""

    picture: Picture
    rough: Mask
    """Roughly where the objects are."""
    radius: float
    proposals: Integers
    """The objects that the image seems to hold, from 1."""
    confidence: Floats
    """That of each proposal."""
    judge: Judge
    _fields: dict[tuple[int, ...], Field] = field(default_factory=dict)

    @classmethod
    def of(
        cls, picture: Picture, rough: Mask, radius: float | None, progress: Progress = silent
    ) -> "Expectation":
        time, box = _busiest(picture)
        radius = radius or typical_radius(rough[time][box], picture[time].geometry.steps)
        found = find_objects(
            picture,
            lambda box, tones: Foreground(rough[box].reshape(tones.shape[1:])),
            progress=progress,
            radius=radius,
            least=_LEAST_PROPOSED,
        )
        judge = found.judge or Judge(network("alone").mean)
        return cls(picture, rough, radius, np.asarray(found.labels), found.confidence, judge)

    def describe(self, objects: AnyArray, box: Box, areas: AreasOf) -> tuple[Longs, Singles]:
        """The objects that are in a box of one time point or close by, and their probes."""
        series, steps = self.picture.geometry.series_ndim, self.picture.geometry.steps

        def around(box: Box, radii: float) -> Box:
            return grown(
                box, [math.ceil(radii * self.radius / step) for step in steps], objects.shape
            )

        wanted = np.unique(read_box(objects, around(box, _TOUCHED)))
        wanted, reach = wanted[wanted > 0], 4.0
        while (
            np.count_nonzero(np.isin(read_box(objects, held := around(box, reach)), wanted))
            < areas(wanted).sum()
        ):
            reach *= 3
        own = self._field(tuple(span.start for span in box[:series]))
        outer = around(held, _MARGIN)
        # The working pixels within the box, each of which takes the label at its middle.
        scales = np.divide(own.likeness.shape, objects.shape[series:])
        working = tuple(
            slice(
                math.ceil(span.start * scale - 0.5),
                max(math.ceil(span.stop * scale - 0.5), math.ceil(span.start * scale - 0.5) + 1),
            )
            for span, scale in zip(outer[series:], scales, strict=True)
        )
        labels = read_box(objects, outer).reshape(box_shape(outer[series:]))
        for axis, (span, at, scale) in enumerate(zip(working, outer[series:], scales, strict=True)):
            if scale != 1:
                places = ((np.arange(span.start, span.stop) + 0.5) / scale).astype(
                    np.intp
                ) - at.start
                labels = labels.take(places, axis, mode="clip")
        candidates, numbers = of_labels(own.crop(working), labels)
        is_wanted = np.isin(numbers, wanted)
        # An object that is lost between the working pixels is judged as the least likely of all.
        probes = np.full((len(wanted), len(self.judge.typical)), np.nan, np.float32)
        probes[wanted.searchsorted(numbers[is_wanted])] = describe_objects(candidates[is_wanted])
        return wanted.astype(np.int64), probes

    def _field(self, time: tuple[int, ...]) -> Field:
        if (own := self._fields.get(time)) is None:
            if len(self._fields) > 4:
                self._fields.clear()
            picture = self.picture[time]
            steps = picture.geometry.steps
            likeness = likeness_to(tones_of(picture)[0], self.rough[time], steps, self.radius)
            own = self._fields[time] = Field.of(likeness, steps, self.radius)
        return own


def standing_out_in(picture: Picture) -> Mask:
    """A rough mask of the objects, by the image alone."""
    time, box = _busiest(picture)
    signal = best_signal(picture[time][box])
    mask = np.empty(picture.shape, bool)
    for time in np.ndindex(*picture.shape[: picture.geometry.series_ndim]):
        mask[time] = signal.mask(picture[time], tones_of(picture[time])[0])
    return mask


def lies_on(labelled: Mask, rough: Mask) -> bool:
    """Whether labels are of the things that stand out. Empty ones might be."""
    inside, within_rough = np.count_nonzero(labelled & rough), np.count_nonzero(rough)
    outside, rest = np.count_nonzero(labelled) - inside, rough.size - within_rough
    return bool(
        inside * rest >= _ENRICHED * outside * within_rough and (within_rough or not outside)
    )


def is_explained(picture: Picture, labelled: Mask) -> bool:
    """Whether some mixture of the bands tells the labelled pixels from the rest."""
    time, box = _busiest(picture)
    own, mask = picture[time][box], labelled[time][box]
    steps = own.geometry.steps
    radius = typical_radius(mask, steps)
    found = (
        Field.of(likeness_to(tones_of(own)[0], mask, steps, radius), steps, radius).likeness > 0.5
    )
    mask = nearest(mask, found.shape)
    shared, union, chance = (
        (found & mask).sum(),
        max(1, (found | mask).sum()),
        min(mask.mean(), 0.99),
    )
    return bool((shared / union - chance) / (1 - chance) > _EXPLAINED)


def _busiest(picture: Picture) -> tuple[tuple[int, ...], Box]:
    box, series = busiest_block(picture), picture.geometry.series_ndim
    return tuple(span.start for span in box[:series]), box[series:]


@dataclass(frozen=True, eq=False)
class Judged:
    """The probes and chances of each labelled object, in order of number."""

    objects: Longs
    probes: Singles
    chances: Floats

    @classmethod
    def of(cls, judge: Judge, objects: Longs, probes: Singles) -> "Judged":
        chances = judge.chances(np.nan_to_num(probes))
        lost = np.isnan(probes[:, 0])
        chances[lost], chances[lost, SPURIOUS] = 0, 1
        return cls(objects, probes, chances)

    @classmethod
    def within(
        cls,
        expectation: Expectation,
        judge: Judge,
        objects: AnyArray,
        boxes: list[Box],
        areas: AreasOf,
        progress: Progress = silent,
    ) -> "Judged":
        found = run_each(partial(expectation.describe, objects, areas=areas), boxes, progress)
        numbers, first = np.unique(np.concatenate([at[0] for at in found]), return_index=True)
        return cls.of(judge, numbers, np.vstack([at[1] for at in found])[first])

    def replaced(self, fresh: "Judged", existing: Longs) -> "Judged":
        """With the fresh ones in place of the old, and without those that are gone."""
        kept = np.isin(self.objects, existing) & ~np.isin(self.objects, fresh.objects)
        places = self.objects[kept].searchsorted(fresh.objects)
        pairs: tuple[tuple[Any, Any], ...] = (
            (self.objects, fresh.objects),
            (self.probes, fresh.probes),
            (self.chances, fresh.chances),
        )
        return Judged(*(np.insert(old[kept], places, new, axis=0) for old, new in pairs))


def all_boxes(picture: Picture) -> list[Box]:
    depths = [
        length if name == "z" else 1
        for name, length in zip(picture.axes[:-2], picture.shape, strict=False)
    ]
    return list(blocks(picture.shape, (*depths, _SIDE, _SIDE)))
