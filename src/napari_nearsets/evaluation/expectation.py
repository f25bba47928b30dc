"""The objects that an image seems to hold, against which labels are scored without a reference."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..core.arrays import AnyArray, Floats, Integers, Mask, Singles
from ..core.boxes import Box, box_shape, corner_of, grown, read_box
from ..core.cache import Cache
from ..core.picture import Picture
from ..core.progress import Progress, silent
from ..core.resampling import nearest
from ..objects.blockwise import busiest_block
from .contingency import ContingencyTable, Longs
from .cuts.candidates import of_labels
from .cuts.confidence import Scorer, network
from .cuts.detection import detect
from .cuts.field import Field, typical_radius
from .cuts.likeness import foreground_score, intensities_of
from .cuts.probes import describe_objects
from .cuts.signals import best_signal

_ENRICHED = 2.5  # how many times as often labels must lie on what stands out as on the rest
_EXPLAINED = 0.45  # the IoU with which a likeness must give back the labels that it was fitted to
_TOUCHED, _MARGIN = 1.0, 2.0  # in radii: what an edit affects, and what an object's probes see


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
    """The probability of each proposal."""
    scorer: Scorer
    _fields: Cache = field(default_factory=Cache)

    @classmethod
    def of(
        cls, picture: Picture, rough: Mask, radius: float | None, progress: Progress = silent
    ) -> "Expectation":
        time, box = _busiest(picture)
        radius = radius or typical_radius(rough[time][box], picture[time].geometry.steps)
        detection = detect(picture, rough, radius, progress)
        scorer = detection.scorer or Scorer(network("alone").mean)
        return cls(
            picture, rough, radius, np.asarray(detection.labels), detection.confidence, scorer
        )

    def describe(
        self, objects: AnyArray, box: Box, places: ContingencyTable
    ) -> tuple[Longs, Singles]:
        """Return the objects that are in a box of one time point or close by, and their probes."""
        series, steps = self.picture.geometry.series_ndim, self.picture.geometry.steps

        def around(box: Box, radii: float) -> Box:
            return grown(
                box, [math.ceil(radii * self.radius / step) for step in steps], objects.shape
            )

        wanted = np.unique(read_box(objects, around(box, _TOUCHED)))
        wanted, reach = wanted[wanted > 0], 4.0
        while (
            np.count_nonzero(np.isin(read_box(objects, held := around(box, reach)), wanted))
            < places.counts[np.isin(places.labels, wanted)].sum()
        ):
            reach *= 3
        time = corner_of(box[:series])
        plane = self._fields.get(time, lambda: self._field(time))
        outer = around(held, _MARGIN)
        # The working pixels within the box, each of which takes the label at its middle.
        scales = np.divide(plane.likeness.shape, objects.shape[series:])
        working = tuple(
            slice(
                math.ceil(span.start * scale - 0.5),
                max(math.ceil(span.stop * scale - 0.5), math.ceil(span.start * scale - 0.5) + 1),
            )
            for span, scale in zip(outer[series:], scales, strict=True)
        )
        labels = read_box(objects, outer).reshape(box_shape(outer[series:]))
        for axis, (span, whole_span, scale) in enumerate(
            zip(working, outer[series:], scales, strict=True)
        ):
            if scale != 1:
                places = ((np.arange(span.start, span.stop) + 0.5) / scale).astype(
                    np.intp
                ) - whole_span.start
                labels = labels.take(places, axis, mode="clip")
        candidates, numbers = of_labels(plane.crop(working), labels)
        is_wanted = np.isin(numbers, wanted)
        # An object that is lost between the working pixels is scored as the least likely of all.
        probes = np.full((len(wanted), len(self.scorer.typical)), np.nan, np.float32)
        probes[wanted.searchsorted(numbers[is_wanted])] = describe_objects(candidates[is_wanted])
        return wanted.astype(np.int64), probes

    def _field(self, time: tuple[int, ...]) -> Field:
        picture = self.picture[time]
        steps = picture.geometry.steps
        likeness = foreground_score(
            intensities_of(picture)[0], self.rough[time], steps, self.radius
        )
        return Field.of(likeness, steps, self.radius)


def standing_out_in(picture: Picture) -> Mask:
    """A rough mask of the objects, by the image alone."""
    time, box = _busiest(picture)
    signal = best_signal(picture[time][box])
    mask = np.empty(picture.shape, bool)
    for time in np.ndindex(*picture.shape[: picture.geometry.series_ndim]):
        mask[time] = signal.mask(picture[time], intensities_of(picture[time])[0])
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
    frame, mask = picture[time][box], labelled[time][box]
    steps = frame.geometry.steps
    radius = typical_radius(mask, steps)
    candidates = (
        Field.of(
            foreground_score(intensities_of(frame)[0], mask, steps, radius), steps, radius
        ).likeness
        > 0.5
    )
    mask = nearest(mask, candidates.shape)
    iou, at_random = (
        (candidates & mask).sum() / max(1, (candidates | mask).sum()),
        min(mask.mean(), 0.99),
    )
    return bool((iou - at_random) / (1 - at_random) > _EXPLAINED)


def _busiest(picture: Picture) -> tuple[tuple[int, ...], Box]:
    box, series = busiest_block(picture), picture.geometry.series_ndim
    return corner_of(box[:series]), box[series:]
