"""Scoring a segmentation once, or again and again as it is edited."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.progress import Progress, part, silent
from ..io.sources import as_labels, as_picture
from ..probes.selection import Parameters, ProbeChoice
from ..sets.morphology import Entropy
from .agreement import agreement
from .counting import Counts, count_all, count_box
from .evaluation import Evaluation
from .image_model import Levels, measure_image
from .kept_labels import KeptLabels
from .length import description_length
from .overlays import foreign_tiles
from .references import as_references, expected_pr
from .segments import Segments


def evaluate(image: Any, labels: Any, *, progress: Progress = silent, **options: Any) -> Evaluation:
    """Score a segmentation, by itself and against any references.

    `labels` has the image's shape. Label 0 is one more segment, and in a stack a label is one
    segment through all planes. The `options`, such as `references`, are those of `Evaluator`.

    >>> image = np.repeat([[0.2] * 20 + [0.8] * 20], 30, axis=0)
    >>> right, wrong = image > 0.5, np.roll(image > 0.5, 5, axis=1)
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
    evaluator = Evaluator(picture, progress=part(progress, 0, 0.7), **options)
    return evaluator.score(labels, progress=part(progress, 0.7, 1))


class Evaluator:
    """Scores segmentations of one image. Use it from one thread at a time.

    Parameters
    ----------
    image, channel_axis, value_range
        A plane or a stack, in memory, lazy or in a file, as for `as_picture`.
    references
        Label arrays or files, one or a list. A BSDS `.mat` file holds several.
    ignore_zero
        Whether 0 in a reference means "not labelled", so that those pixels are left out.
    baseline
        For NPR: a folder of other images' references, or a list with those of each image.
    window, probes, parameters, levels
        As for `describe` and `quotient_set`. The default window follows the image's detail.
    object_width
        How wide the image's objects are, in pixels. By default that is read from the image.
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
            object_width=object_width,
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

    def score(self, labels: Any, *, progress: Progress = silent) -> Evaluation:
        """Score any segmentation afresh. Nothing of it is kept."""
        labels = as_labels(labels, self.model.shape)
        counts = count_all(self.model, self.references, labels, progress)
        return self._evaluation(
            counts, Segments.of(counts.classes, self._class_sizes, self._entropy)
        )

    def update(
        self, labels: Any, region: Sequence[slice] | None = None, *, progress: Progress = silent
    ) -> Evaluation:
        """Score the segmentation that is being edited. The result is exactly that of `score`.

        `region`, a slice for each axis, holds all that has changed since the last call, and only
        it is read. Without one, as after an undo, the labels are compared with a kept copy. If
        nothing has changed, the last result is returned again.
        """
        if self._live is None:
            kept = KeptLabels(as_labels(labels, self.model.shape), part(progress, 0, 0.2))
            counts = count_all(self.model, self.references, kept.array, part(progress, 0.2, 1))
            self._live = kept, counts, Segments.of(counts.classes, self._class_sizes, self._entropy)
        else:
            self._catch_up(labels, region, progress)
        self._latest = self._latest or self._evaluation(*self._live[1:])
        return self._latest

    def foreign_tiles(self) -> NDArray[np.uint8]:
        """For the labels last updated, 1 for each tile that is foreign to its segment."""
        if self._live is None:
            raise InputError("There are no labels yet. Call update with some.")
        kept, counts, _ = self._live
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

    def _evaluation(self, counts: Counts, segments: Segments) -> Evaluation:
        return Evaluation(
            *description_length(segments, counts, self.model.scale),
            segments,
            tuple(map(agreement, counts.overlaps)),
            self.model.window,
            self.model.caveat(segments),
            self._expected_pr,
            self._pixel_area,
        )
