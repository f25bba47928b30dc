"""Scoring a segmentation once, or again and again as it is edited."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import AnyArray
from ..core.boxes import Box
from ..core.errors import InputError
from ..core.progress import Progress, part, silent
from ..io.sources import as_labels, as_picture
from ..probes.selection import Parameters, ProbeChoice
from ..sets.morphology import Entropy
from .agreement import agreement
from .counting import Counts, count_all, count_box
from .evaluation import Evaluation
from .image_model import Levels, measure_image
from .judging import ObjectJudging
from .kept_labels import KeptLabels
from .kinds import Kind, checked_kind
from .length import description_length
from .object_scores import Verdict
from .overlays import foreign_tiles
from .problems import Mend
from .references import as_references, expected_pr
from .segments import Segments


def evaluate(image: Any, labels: Any, *, progress: Progress = silent, **options: Any) -> Evaluation:
    """Score a segmentation, by itself and against any references.

    `labels` has the image's shape. In a volume a label is one object through all planes. The
    `options`, such as `references` and `kind`, are those of `Evaluator`.

    >>> image = np.repeat([[0.2] * 20 + [0.8] * 20], 30, axis=0)
    >>> right, wrong = 1 + (image > 0.5), 1 + np.roll(image > 0.5, 5, axis=1)
    >>> evaluate(image, right).description_length < evaluate(image, wrong).description_length
    True
    >>> evaluate(image, wrong, references=[right]).covering
    0.6
    """
    picture = as_picture(
        image,
        channel_axis=options.pop("channel_axis", None),
        value_range=options.pop("value_range", None),
    )
    labels = as_labels(labels, picture.shape)
    evaluator = Evaluator(picture, progress=part(progress, 0, 0.2), **options)
    return evaluator.score(labels, progress=part(progress, 0.2, 1))


class Evaluator:
    """Scores segmentations of one image. Use it from one thread at a time.

    Parameters
    ----------
    image, channel_axis, value_range
        A plane or a stack, in memory, lazy or in a file, as for `as_picture`.
    references
        Label arrays or files, one or a list. A BSDS `.mat` file holds several.
    kind
        "objects", "classes" or "regions". By default it is inferred: from the first reference, or
        else from the labels.
    ignore_zero
        Whether 0 in a reference means "not labelled", so that those pixels are left out.
    baseline
        For NPR: a folder of other images' references, or a list with those of each image.
    window, probes, parameters, levels
        As for `describe` and `quotient_set`. The default window follows the image's detail.
    object_width
        How wide a typical object is, in pixels. By default that is read from the image.
    entropy
        The formula of the NSI. The description length always uses Shannon's.
    pixel_area
        The area or volume of a pixel, for the table of segments. By default the picture's own.

    Examples
    --------
    >>> evaluator = Evaluator(np.array([[0.2, 0.2, 0.8, 0.8]]))
    >>> labels = np.zeros((1, 4), int)
    >>> evaluator.update(labels).nsi
    1.0
    >>> labels[:, 2:] = 1
    >>> evaluator.update(labels, np.s_[:, 2:]).nsi
    0.0
    """

    def __init__(
        self,
        image: Any,
        *,
        references: Any = None,
        kind: Kind | None = None,
        ignore_zero: bool = False,
        baseline: Any = None,
        window: int | None = None,
        probes: ProbeChoice = None,
        parameters: Parameters | None = None,
        levels: Levels = "auto",
        object_width: float | None = None,
        entropy: Entropy = "shannon",
        pixel_area: float | None = None,
        channel_axis: int | None = None,
        value_range: Any = None,
        progress: Progress = silent,
    ) -> None:
        if pixel_area is not None and not 0 < pixel_area < math.inf:
            raise InputError(f"The area of a pixel must be above 0, not {pixel_area}.")
        picture = as_picture(image, channel_axis=channel_axis, value_range=value_range)
        self.references = as_references(references, picture.shape, ignore_zero=ignore_zero)
        halfway = 1.0 if baseline is None else 0.2
        self.model = measure_image(
            picture,
            window=window,
            probes=probes,
            parameters=parameters,
            levels=levels,
            progress=part(progress, 0, halfway),
        )
        quotient = self.model.quotient
        self._expected_pr = None
        if baseline is not None:
            missing, rest = quotient.description.missing, part(progress, halfway, 1)
            self._expected_pr = expected_pr(self.references, baseline, missing, rest)
        self._class_sizes = quotient.count_pixels().astype(np.int64)
        self._entropy, self._pixel_area = entropy, float(pixel_area or picture.geometry.pixel_size)
        self._live: tuple[KeptLabels, Counts, Segments] | None = None
        self._latest: Evaluation | None = None
        self._edited: list[Box] = []
        self._objects = ObjectJudging(
            picture.stretched(),
            self.references,
            quotient.description.missing,
            checked_kind(kind),
            object_width,
        )

    def score(self, labels: Any, *, progress: Progress = silent) -> Evaluation:
        """Score any segmentation afresh. Nothing of it is kept."""
        labels = as_labels(labels, self.model.shape)
        counts = count_all(self.model, self.references, labels, part(progress, 0, 0.2))
        segments = Segments.of(counts.classes, self._class_sizes, self._entropy)
        found = self._evaluation(
            counts, segments, self._objects.afresh(labels, counts, part(progress, 0.2, 1))
        )
        found.headline  # noqa: B018 - worked out now, while it can be cancelled
        return found

    def update(
        self, labels: Any, region: Sequence[slice] | None = None, *, progress: Progress = silent
    ) -> Evaluation:
        """Score the segmentation that is being edited. The result is that of `score`.

        What the image seems to hold is settled by the first labels, so an estimate can differ a
        little from a fresh one.

        `region`, a slice for each axis, holds all that has changed since the last call, and only
        it is read. Without one, as after an undo, the labels are compared with a kept copy. If
        nothing has changed, the last result is returned again.
        """
        if self._live is None:
            kept = KeptLabels(as_labels(labels, self.model.shape), part(progress, 0, 0.2))
            counts = count_all(self.model, self.references, kept.array, part(progress, 0.2, 0.4))
            self._live = kept, counts, Segments.of(counts.classes, self._class_sizes, self._entropy)
        else:
            self._catch_up(labels, region, progress)
        if self._latest is None:
            kept, counts, segments = self._live
            objects = self._objects.following(
                kept.array, counts, self._edited, part(progress, 0.4, 1)
            )
            self._latest, self._edited = self._evaluation(counts, segments, objects), []
        return self._latest

    def mend(self, problem: int) -> Mend:
        """For a row of the last update's `problems`, what to write: `labels[box] = values`."""
        kept, counts, _ = self._updated()
        assert self._latest is not None
        return self._objects.mend(
            self._latest.problems.loc[problem], self._latest, kept.array, counts
        )

    def confirm(self, problem: int) -> None:
        """Say that what a row of the last update's `problems` points at is right as it is.

        The next update leaves it out, and has more trust in objects like it.
        """
        self._updated()
        assert self._latest is not None
        if self.references.labels or (scores := self._latest.object_scores) is None:
            raise InputError("Against a reference every problem is certain. Mend the reference.")
        self.verdicts = [*self.verdicts, *scores.verdict_on(self._latest.problems.loc[problem])]

    @property
    def verdicts(self) -> Sequence[Verdict]:
        """What has been confirmed. Set them on a new evaluator to go on where another left off."""
        return self._objects.verdicts

    @verdicts.setter
    def verdicts(self, verdicts: Sequence[Verdict]) -> None:
        self._objects.verdicts, self._latest = tuple(verdicts), None

    @property
    def objects(self) -> AnyArray:
        """The labels last updated, with a number for each object, as in `problems["object"]`."""
        return self._objects.current(self._updated()[0].array)

    @property
    def reference_objects(self) -> AnyArray:
        """The same for the first reference, numbered as in `missed`."""
        if not self.references.labels:
            raise InputError("There is no reference. Give one.")
        self._updated()
        return self._objects.first_reference()

    def _updated(self) -> tuple[KeptLabels, Counts, Segments]:
        if self._live is None:
            raise InputError("There are no labels yet. Call update with some.")
        self.update(self._live[0].array, (slice(0, 0),) * len(self.model.shape))
        return self._live

    def foreign_tiles(self) -> NDArray[np.uint8]:
        """For the labels last updated, 1 for each tile that is foreign to its segment."""
        kept, counts, _ = self._updated()
        return foreign_tiles(self.model.quotient, kept.array, counts.classes, self._class_sizes)

    def _catch_up(self, labels: Any, region: Sequence[slice] | None, progress: Progress) -> None:
        assert self._live is not None
        kept, counts, segments = self._live
        changes = []
        try:
            for edit in kept.edits(labels, region, progress):
                count = partial(count_box, self.model, self.references)
                before = [-count(kept.array, box) for box in edit.reach]
                kept.apply(edit)
                self._edited.append(edit.box)
                changes += before + [count(kept.array, box) for box in edit.reach]
        finally:  # even when cancelled, the counts must be those of the kept copy
            if changes:
                change = Counts.total(changes)
                counts += change
                touched = np.unique(change.classes.labels)
                table = counts.classes.of_labels(touched)
                fresh = Segments.of(table, self._class_sizes, self._entropy)
                self._live = kept, counts, segments.replaced(touched, fresh)
                self._latest = None

    def _evaluation(
        self, counts: Counts, segments: Segments, objects: dict[str, Any]
    ) -> Evaluation:
        length, costs = description_length(segments, counts, self.model.length)
        return Evaluation(
            length=length,
            costs=costs,
            per_segment=segments,
            per_reference=tuple(map(agreement, counts.overlaps)),
            window=self.model.window,
            expected_pr=self._expected_pr,
            pixel_area=self._pixel_area,
            _length_caveat=self.model.caveat,
            **objects,
        )
