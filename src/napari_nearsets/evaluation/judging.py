"""Which kind some labels are, what their background is, and so how their objects are scored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import ndimage

from ..core.arrays import AnyArray, Mask, is_lazy, load
from ..core.boxes import Box, read_box
from ..core.errors import InputError
from ..core.filters import neighbour_pairs, spatial_axes
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from .census import Census, Targets
from .contingency import ContingencyTable, Longs
from .counting import Counts
from .expectation import MAX_PIXELS, UNLIKE, Expectation, is_explained, lies_on, standing_out_in
from .kinds import Kind, form_of, separate_objects
from .matching import Matching, confusion_matrix
from .object_scores import ObjectScorer, ObjectScores, Verdict
from .problems import Mend, mended
from .references import References

if TYPE_CHECKING:
    from .evaluation import Evaluation

_TOO_LARGE = f"An estimate takes up to {MAX_PIXELS:,} pixels. Use a part of the image."
_REGIONS = "Regions are scored by their description length. If these are objects, set the kind."
_NO_OBJECTS = (
    "These classes are areas or networks, not separate objects, so their quality cannot be "
    "estimated. Give a reference to score them."
)
_ODD_SHAPES = (
    "These objects follow the image, but none is compact, as a nucleus or a rod is. So their "
    "quality cannot be estimated. Give a reference to score them."
)
_LARGEST_PART = 0.35  # of all that is labelled


@dataclass(frozen=True)
class Reading:
    """How a label image is taken."""

    kind: Kind
    is_numbered: bool
    """Whether a label is one object, and not a class of them."""
    background: int


class ObjectJudging:
    """For one image and its references. `afresh` and `following` give an `Evaluation`'s fields."""

    def __init__(
        self,
        picture: Picture,
        references: References,
        missing: AnyArray | None,
        kind: Kind | None,
        object_width: float | None,
    ) -> None:
        if object_width is not None and not 0 < object_width < math.inf:
            raise InputError(f"The width of the objects must be above 0, not {object_width}.")
        self._picture, self._references, self._missing, self._kind = (
            picture,
            references,
            missing,
            kind,
        )
        self._radius = object_width and object_width / 2
        self._forms = list(map(form_of, references.labels))
        self._of_image: Expectation | None = None
        self._live: tuple[Reading, ObjectScorer] | None = None
        self.verdicts: tuple[Verdict, ...] = ()

    def afresh(self, labels: AnyArray, counts: Counts, progress: Progress) -> dict[str, Any]:
        """Whatever is slow is left until it is asked for."""
        reading = self._reading(labels, counts)
        if self._references.labels and reading.kind != "regions" and not is_lazy(labels):
            labels = labels.copy()  # the caller may go on to edit them
        objects = cache(partial(self._objects, labels, reading))
        against = cache(lambda: self._scores(self._against(objects(), reading)))
        estimate = cache(
            lambda: self._scores(
                self._estimating(objects, reading, silent if self._references.labels else progress)
            )
        )
        return self._fields(labels, counts, reading, against, estimate)

    def following(
        self, labels: AnyArray, counts: Counts, edited: Sequence[Box], progress: Progress
    ) -> dict[str, Any]:
        """The same for the kept copy of labels that are being edited."""
        reading = self._reading(labels, counts)
        objects = cache(partial(self._objects, labels, reading))
        live, self._live = self._live, None  # if this is cancelled, the next call starts anew
        scorer: ObjectScorer | str | None
        if (
            live
            and "regions" not in (live[0].kind, reading.kind)
            and self._goes_on(live[1], objects, reading)
        ):
            scorer = live[1]
            # An edit of a class can join or part objects beyond its own box.
            is_local = objects() is labels and live[0] == reading
            for box in edited if is_local else [None]:
                scorer.update(objects(), box)
        else:
            is_against = bool(self._references.labels)
            scorer = (
                self._against(objects(), reading)
                if is_against
                else self._estimating(objects, reading, progress)
            )
            if isinstance(scorer, ObjectScorer):
                scorer.keep()
        self._live = (reading, scorer) if isinstance(scorer, ObjectScorer) else None
        scores = self._scores(scorer)
        estimate = "There is a reference to go by." if self._references.labels else scores
        return self._fields(labels, counts, reading, lambda: scores, lambda: estimate)

    def current(self, labels: AnyArray) -> AnyArray:
        return labels if self._live is None else self._live[1].objects

    def first_reference(self) -> AnyArray:
        return self._references.labels[0] if self._live is None else self._live[1].targets[0].labels

    def mend(
        self, problem: Any, evaluation: "Evaluation", labels: AnyArray, counts: Counts
    ) -> Mend:
        assert self._live is not None
        assert evaluation.object_scores is not None
        (reading, scorer), matching = self._live, evaluation.object_scores.matchings[0]
        steps, unused = self._picture.geometry.steps, int(matching.labels.max(initial=0)) + 1
        found = mended(problem, matching, scorer.objects, scorer.targets[0].labels, steps, unused)
        before, values = (
            read_box(scorer.objects, found.box),
            read_box(labels, found.box).astype(np.int64),
        )
        changed, present = found.values != before, counts.classes.labels[counts.classes.starts]
        if reading.is_numbered:
            own = self._labels_of(labels, reading)
            old = found.values if own is None else own(found.values)
            new = np.where(found.values >= unused, found.values - unused + present.max() + 1, old)
        else:
            near = np.concatenate([values[before > 0], present[present != reading.background], [1]])
            new = np.full(values.shape, problem.label or near[0])
            for axis, _ in spatial_axes(steps):  # the objects of a class are apart only by a gap
                here, there = neighbour_pairs((1,) + (0,) * (-1 - axis))
                gap = (
                    (found.values[here] != found.values[there])
                    & (found.values[there] > 0)
                    & (changed[here] | changed[there])
                )
                found.values[here][gap] = 0
            changed = found.values != before
        return Mend(
            found.box,
            np.where(changed, np.where(found.values > 0, new, reading.background), values),
        )

    def _reading(self, labels: AnyArray, counts: Counts) -> Reading:
        form, table = form_of(labels), counts.classes
        kind = self._kind or (self._forms[0].kind if self._forms else form.kind)
        if self._references.ignore_zero and self._forms and not self._kind and kind == "objects":
            kind = "regions"  # nothing is known of the background
        present, background = table.labels[table.starts], 0
        if present[0] != 0 and kind != "regions":
            sizes = np.add.reduceat(table.counts, table.starts)
            if self._forms:  # the label that the reference's background overlaps most
                table = counts.overlaps[0]
                present, sizes = table.labels[table.others == 0], table.counts[table.others == 0]
            background = int(present[sizes.argmax()]) if len(sizes) else 0
        if kind == "regions" or form.kind == "regions":  # a fill with a label for each object
            return Reading(kind, kind != "classes", background)
        if self._forms:
            has_classes = kind == "classes" and not self._forms[0].is_mask
            return Reading(kind, form.kind == "objects" and not has_classes, background)
        return Reading(kind, kind == "objects" and not form.is_mask, background)

    def _objects(self, labels: AnyArray, reading: Reading) -> AnyArray | None:
        """None where they would have to be worked out whole, and are too large for that."""
        geometry = self._picture.geometry
        is_plain = reading.is_numbered and not reading.background and not geometry.series_ndim
        if not is_plain and labels.size > MAX_PIXELS:
            return None
        return separate_objects(labels, geometry, reading.is_numbered, reading.background)

    def _labels_of(self, labels: AnyArray, reading: Reading) -> Any:
        """From the numbers that `separate_objects` gives back to labels; None if they are those."""
        times = math.prod(self._picture.shape[: self._picture.geometry.series_ndim])
        if reading.is_numbered:
            return None if times == 1 else lambda numbers: numbers // times
        return lambda numbers: np.asarray(labels).take(numbers - 1).astype(np.int64) * (numbers > 0)

    @cached_property
    def _reference_targets(self) -> tuple[list[Targets], Census] | None:
        targets = []
        for labels, form in zip(self._references.labels, self._forms, strict=True):
            is_numbered = not form.is_mask and (self._kind or form.kind) != "classes"
            if (objects := self._objects(labels, Reading(form.kind, is_numbered, 0))) is None:
                return None
            left_out = self._missing
            if self._references.ignore_zero:
                left_out = labels == 0 if left_out is None else left_out | (labels == 0)
            targets.append(Targets(objects, left_out))
        return targets, Census.of(targets[0].labels)

    def _against(self, objects: AnyArray | None, reading: Reading) -> ObjectScorer | None:
        if objects is None or reading.kind == "regions" or self._reference_targets is None:
            return None
        return ObjectScorer(objects, *self._reference_targets, None)

    def _estimating(
        self, objects_of: Any, reading: Reading, progress: Progress
    ) -> ObjectScorer | str:
        if reading.kind == "regions":
            return _REGIONS
        if math.prod(self._picture.shape) > MAX_PIXELS:
            return _TOO_LARGE
        (objects,) = load([objects_of()])
        if not reading.is_numbered and _is_sprawling(objects):
            return _NO_OBJECTS
        labelled, share = objects > 0, part(progress, 0, 0.7)
        # By the image alone where that will do, so that all its segmentations are judged alike.
        if lies_on(labelled, self._standing_out):
            self._of_image = self._of_image or Expectation.of(
                self._picture, self._standing_out, self._radius, share
            )
            expectation = self._of_image
        elif is_explained(self._picture, labelled):
            expectation = Expectation.of(self._picture, labelled, self._radius, share)
        else:
            return UNLIKE
        targets = [Targets(expectation.proposals, self._missing)]
        scorer = ObjectScorer(
            objects, targets, Census.of(expectation.proposals), expectation, part(progress, 0.7, 1)
        )
        return _ODD_SHAPES if _have_odd_shapes(scorer, labelled, expectation.rough) else scorer

    def _goes_on(self, scorer: ObjectScorer, objects: Any, reading: Reading) -> bool:
        """Whether the edited labels are still of the things that the scorer was made for."""
        if scorer.expectation is None:
            return objects() is not None
        if not reading.is_numbered and _is_sprawling(objects()):
            return False
        sparse = tuple(slice(None, None, 1 + n // 256) for n in self._picture.shape)
        return lies_on(np.asarray(objects()[sparse]) > 0, scorer.expectation.rough[sparse])

    @cached_property
    def _standing_out(self) -> Mask:
        return standing_out_in(self._picture)

    def _scores(self, scorer: ObjectScorer | str | None) -> Any:
        return scorer.scores(self.verdicts) if isinstance(scorer, ObjectScorer) else scorer

    def _fields(
        self, labels: AnyArray, counts: Counts, reading: Reading, against: Any, estimate: Any
    ) -> dict[str, Any]:
        matchings: tuple[Matching, ...] = ()
        confusion, is_mask = None, False
        if reading.kind == "regions":
            matchings = tuple(map(Matching.of, counts.overlaps))
        elif counts.overlaps:
            scores: ObjectScores | None = against()
            matchings = () if scores is None else scores.matchings
            table = counts.overlaps[0]
            ours: Longs = np.where(table.labels == reading.background, 0, table.labels)
            is_mask = reading.is_numbered or reading.kind == "objects" or self._forms[0].is_mask
            pairs = [np.minimum(at, 1) if is_mask else at for at in (ours, table.others)]
            confusion = confusion_matrix(ContingencyTable.of(pairs[0], pairs[1], table.sums))
        return {
            "kind": reading.kind,
            "matchings": matchings,
            "confusion": confusion,
            "is_mask": is_mask,
            "_against": against,
            "_estimate": estimate,
            "_labels_of": None if reading.kind == "regions" else self._labels_of(labels, reading),
        }


def _have_odd_shapes(scorer: ObjectScorer, labelled: Mask, rough: Mask) -> bool:
    """Whether they are just the things that stand out, and yet hardly one seems right."""
    right, doubtful, _ = scorer.scores().expected.values()
    return bool(
        doubtful > max(2.5, 10 * right)
        and (labelled & rough).sum() > 0.7 * (labelled | rough).sum()
        and doubtful < 1.2 * ndimage.label(labelled)[1]
    )


def _is_sprawling(objects: AnyArray) -> bool:
    """Whether most of what is labelled is in parts that reach over most of a plane."""
    plane = np.asarray(objects).reshape(-1, *objects.shape[-2:])
    plane = plane[np.count_nonzero(plane, axis=(1, 2)).argmax()]
    wide = np.concatenate(
        [np.intersect1d(at[: 1 + len(at) // 6], at[-1 - len(at) // 6 :]) for at in (plane, plane.T)]
    )
    return bool(np.isin(plane, wide[wide > 0]).sum() > _LARGEST_PART * np.count_nonzero(plane))
