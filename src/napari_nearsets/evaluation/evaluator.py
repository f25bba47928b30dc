"""Scoring a segmentation once, or again and again as it is edited."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..core.arrays import AnyArray, Mask, is_lazy
from ..core.boxes import Box
from ..core.errors import InputError, check_positive
from ..core.filters import connectivity
from ..core.progress import Progress, part, silent
from ..io.failures import FilePath
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from ..objects.editing import Edit
from ..objects.kinds import Kind
from ..objects.model import MAX_LAZY_PIXELS, Objects, Verdict, as_objects, stated_background
from ..probes.selection import Parameters, ProbeChoice
from ..sets.morphology import Entropy
from .confidence import Ruling
from .contingency import ContingencyTable
from .description_length import ImageModel, Levels
from .evaluation import Evaluation
from .expected_f1 import TOO_LARGE, Estimate, Estimator, Outset, estimate
from .problems import Evidence, correction, involved, verdicts_on
from .reference_scores import (
    Matching,
    agreement,
    class_totals,
    confusion_matrix,
    mean_of,
    pooled_covering,
    scores_of,
)
from .references import ReferencesLike, as_references, expected_pr
from .surfaces import Outlines, Surfaces
from .tally import Overlaps, Tally, count_places


def evaluate(
    image: ImageLike, labels: LabelsLike | Objects, *, progress: Progress = silent, **options: Any
) -> Evaluation:
    """Score a segmentation, by itself and against any references.

    Parameters
    ----------
    image
        An array, a file's path or a `Picture`.
    labels
        Numbered objects, a mask, a fill or regions in the image's shape, or their file. In a
        volume a label is one object through all planes.
    progress
        Called with the share done.
    **options
        `references`, `kind`, `channels` and the other options of `Evaluator`.

    Returns
    -------
    Evaluation
        The scores, of which `headline` names the one to go by.

    Examples
    --------
    >>> image = np.repeat([[0.2] * 20 + [0.8] * 20], 30, axis=0)
    >>> right, wrong = 1 + (image > 0.5), 1 + np.roll(image > 0.5, 5, axis=1)
    >>> evaluate(image, right).description_length < evaluate(image, wrong).description_length
    True
    >>> evaluate(image, wrong, references=[right]).covering
    0.6
    """
    evaluator = Evaluator(image, progress=part(progress, 0, 0.2), **options)
    return evaluator.score(labels, progress=part(progress, 0.2, 1))


@dataclass(eq=False)
class _Scored:
    """A segmentation's tables, and what was last worked out from them."""

    tally: Tally
    background: int | None
    """The label that its file or its `Objects` give as the background."""
    proposed: AnyArray | None = None
    edited: list[Box] = field(default_factory=list)
    """Where it has changed since the last evaluation."""
    objects: Objects | None = None
    estimate: Estimate | None = None
    outset: Outset | None = None
    evaluation: Evaluation | None = None


class Evaluator:
    """Scores segmentations of one image. Use it from one thread at a time.

    Parameters
    ----------
    image, **options
        A plane or a stack, in memory, lazy or in a file, with `channels`, `axes`, `spacing`,
        `unit` and the other options of `as_picture`.
    references
        Label arrays or files, one or a list. A BSDS `.mat` file holds several.
    kind
        "objects", "classes" or "regions". By default it is inferred: from the first reference, or
        else from the labels.
    ignore
        A label of the references, such as 255 or -1, whose pixels are left out.
    ignore_zero
        Whether 0 in a reference means "not labelled". It is the same as `ignore=0`.
    tolerance
        How far apart two outlines may lie for the surface Dice, in the picture's unit. By default
        it is one pixel.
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
    progress
        Called with the share done.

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
        image: ImageLike,
        *,
        references: ReferencesLike = None,
        kind: Kind | None = None,
        ignore: int | None = None,
        ignore_zero: bool = False,
        tolerance: float | None = None,
        baseline: FilePath | Sequence[ReferencesLike] | None = None,
        window: int | None = None,
        probes: ProbeChoice = None,
        parameters: Parameters | None = None,
        levels: Levels = "auto",
        object_width: float | None = None,
        entropy: Entropy = "shannon",
        pixel_area: float | None = None,
        progress: Progress = silent,
        **options: Unpack[ImageOptions],
    ) -> None:
        check_positive(pixel_area, "area of a pixel")
        check_positive(tolerance, "tolerance")
        given = as_picture(image, **options)
        self.picture = picture = given.stretched()
        self.references, self._overlaps = [], []
        ignored = [0] * ignore_zero + ([] if ignore is None else [ignore])
        for labels, background in as_references(references, picture.shape, ignore):
            scored = ~np.isin(labels, ignored) if ignored else None
            labels = labels if scored is None else labels * scored
            # Nothing is known of a reference's background if its 0 is not labelled.
            background = 0 if 0 in ignored else background
            self.references.append(as_objects(labels, picture, kind=kind, background=background))
            self._overlaps.append(Overlaps(self.references[-1].source, scored))
        halfway = 1.0 if baseline is None else 0.2
        self.model = ImageModel.of(
            picture, window, probes, parameters, levels, part(progress, 0, halfway)
        )
        self._missing, self._expected_pr = self.model.quotient.description.missing, None
        if baseline is not None:
            rest = part(progress, halfway, 1)
            self._expected_pr = expected_pr(self._overlaps, baseline, self._missing, rest)
        self._kind, self._ignore_zero, self._entropy = kind, 0 in ignored, entropy
        self._tolerance = tolerance
        self._pixel_area = float(pixel_area or picture.geometry.pixel_size)
        self._estimator = Estimator(given, object_width)
        self._live: _Scored | None = None
        self.verdicts: Sequence[Verdict] = ()
        """What the user has said of the labels being updated. Set them to go on with a new one."""
        self.taught: Sequence[Ruling] = ()
        """The `rulings` on other images of the same kind. Set them before the first update."""

    def score(self, labels: LabelsLike | Objects, *, progress: Progress = silent) -> Evaluation:
        """Score any segmentation afresh. Nothing of it is kept.

        Parameters
        ----------
        labels, progress
            As for `evaluate`.

        Returns
        -------
        Evaluation
        """
        verdicts = labels.verdicts if isinstance(labels, Objects) else self.verdicts
        return self._evaluate(self._start(labels), verdicts, progress)

    def update(
        self,
        labels: LabelsLike | Objects,
        region: Sequence[slice] | None = None,
        *,
        progress: Progress = silent,
    ) -> Evaluation:
        """Score the segmentation that is being edited, at the cost of what has changed.

        An estimate learns from each object that is changed or confirmed, so it can differ from a
        fresh one.

        Parameters
        ----------
        labels, progress
            As for `evaluate`. `Objects` bring their own `verdicts`.
        region
            A slice for each axis, which holds all that has changed since the last call. Without
            one, as after an undo, the labels are compared with a kept copy.

        Returns
        -------
        Evaluation
            As from `score`. If nothing has changed, it is the last one again.
        """
        if self._live is None:
            live = self._start(labels)
            live.tally.keep(part(progress, 0, 0.2))
            self._live, progress = live, part(progress, 0.2, 1)
        elif isinstance(labels, Objects):
            self._live.tally.follow(labels.source, region, self._live.edited, progress)
        else:
            self._live.tally.follow(labels, region, self._live.edited, progress)
        if isinstance(labels, Objects):
            self.verdicts, self._live.proposed = labels.verdicts, labels.proposed
        return self._updated(progress)[0]

    def restart(self) -> None:
        """Have the next update take its labels as another segmentation, and not as an edit."""
        self._live, self.verdicts = None, ()

    def correction(self, problem: int) -> Edit:
        """Work out how to put a problem right.

        Parameters
        ----------
        problem
            A row of the last update's `problems`.

        Returns
        -------
        Edit
            Apply it to the labels, and update.
        """
        evaluation, objects, live = self._updated()
        assert evaluation.evidence is not None
        targets = live.estimate.opinion.proposals if live.estimate else self.references[0]
        row = evaluation.problems.loc[problem]
        if live.outset:
            live.outset.offered.update(involved(row, evaluation.evidence.matching)[1])
        return correction(row, evaluation.evidence, objects, targets.ids)

    def confirm(self, problem: int) -> list[Verdict]:
        """Say that what a problem points at is right as it is.

        The next update leaves it out, and has more trust in objects like it.

        Parameters
        ----------
        problem
            A row of the last update's `problems`.

        Returns
        -------
        list of Verdict
            What was added to `verdicts`.
        """
        evaluation, _, live = self._updated()
        if live.estimate is None or (evidence := evaluation.evidence) is None:
            raise InputError("Against a reference every problem is certain. Correct the reference.")
        verdicts = verdicts_on(evaluation.problems.loc[problem], evidence, self.correction(problem))
        self.verdicts = [*self.verdicts, *verdicts]
        return verdicts

    @property
    def latest(self) -> Evaluation | None:
        """The result of the last update, unless a later one was cancelled."""
        return None if self._live is None or self._live.edited else self._live.evaluation

    @property
    def rulings(self) -> list[Ruling]:
        """What the verdicts and edits so far have shown of the estimate, for `taught`."""
        return self._live.estimate.rulings if self._live and self._live.estimate else []

    @property
    def objects(self) -> Objects:
        """The labels last updated. Their `ids` are the numbers in `problems["object"]`."""
        return self._updated()[1]

    def foreign_tiles(self) -> NDArray[np.uint8]:
        """For the labels last updated, return 1 for each tile that is foreign to its segment."""
        tally = self._updated()[2].tally
        return self.model.foreign_tiles(tally.labels, *tally.tables(self.model.count_classes))

    def _start(self, labels: LabelsLike | Objects) -> _Scored:
        source: LabelsLike
        if isinstance(labels, Objects):
            source, background, proposed = labels.source, labels.background or None, labels.proposed
        else:
            source, background, proposed = labels, stated_background(labels), None
        tally = Tally(as_labels(source, self.picture.shape), self.picture.geometry, self._missing)
        return _Scored(tally, background, proposed)

    def _updated(self, progress: Progress = silent) -> tuple[Evaluation, Objects, _Scored]:
        if (live := self._live) is None:
            raise InputError("There are no labels yet. Call update with some.")
        verdicts = tuple(self.verdicts)
        if (
            live.edited
            or not (live.evaluation and live.objects)
            or live.objects.verdicts != verdicts
        ):
            live.evaluation = None  # If this is cancelled, the next call does it again.
            live.evaluation, live.edited = self._evaluate(live, verdicts, progress), []
        assert live.objects is not None
        return live.evaluation, live.objects, live

    def _evaluate(
        self, scored: _Scored, verdicts: Sequence[Verdict], progress: Progress
    ) -> Evaluation:
        model, tally = self.model, scored.tally
        classes, borders, *overlaps = tally.tables(
            model.count_classes,
            model.count_borders,
            *self._overlaps,
            progress=part(progress, 0, 0.2),
        )
        objects = self._read(tally.labels, scored.background, overlaps)
        objects = scored.objects = replace(objects, proposed=scored.proposed, verdicts=verdicts)
        segments, length = model.score(classes, borders, self._entropy, self._pixel_area)
        fields: dict[str, Any] = {"kind": objects.kind, "headline": None}
        if self.references:
            fields |= self._against_references(objects, tally, overlaps)
        elif objects.kind == "regions":
            fields["caveat"] = model.caveat
            fields["headline"] = "nsi" if model.caveat else "description_length"
        elif math.prod(self.picture.shape) > MAX_LAZY_PIXELS:
            fields |= {"headline": "nsi", "caveat": TOO_LARGE}
        else:
            last = scored.estimate
            opinion = (
                last.opinion
                if last and scored.outset
                else self._estimator.opinion_on(objects.ids, part(progress, 0.2, 1))
            )
            own = self._tally_of(objects, tally)
            scored.estimate = estimate(opinion, objects, own, scored.outset, self.taught)
            # Blank labels do not yet tell the size of the objects.
            if scored is self._live and not scored.outset and len(scored.estimate.evidence.labels):
                scored.outset = scored.estimate.as_outset(objects.ids)
            fields |= scored.estimate.fields(self._kind == "objects", objects)
        window = model.quotient.description.window
        return Evaluation(window=window, length=length, per_segment=segments, **fields)

    def _read(
        self, labels: AnyArray, background: int | None, overlaps: list[ContingencyTable]
    ) -> Objects:
        """Read labels as objects in the way that the first reference calls for."""
        kind = self._kind
        for reference, table in zip(self.references[:1], overlaps, strict=False):
            if reference.kind == "classes" and not reference.is_mask:
                kind = "classes"
            if background is None and reference.kind != "regions" and table.labels.all():
                # The labels of two fills mean the same. Otherwise, the background is the label
                # that the reference's background overlaps most.
                behind = table[table.others == reference.background]
                if reference.background in table.labels:
                    background = reference.background
                elif len(behind.labels):
                    background = int(behind.labels[behind.counts.argmax()])
        return as_objects(labels, self.picture, kind=kind, background=background)

    def _tally_of(self, objects: Objects, tally: Tally) -> Tally:
        """Numbered objects are the labels themselves, so their tables follow edits too."""
        if _is_too_large(objects) or objects.ids is tally.labels:
            return tally
        return Tally(objects.ids, objects.geometry, self._missing)

    @cached_property
    def _reference_objects(self) -> tuple[list[Overlaps], ContingencyTable]:
        """What counts overlaps with each reference's objects, and where the first one's are."""
        counters = [
            counter if reference.ids is reference.source else replace(counter, others=reference.ids)
            for reference, counter in zip(self.references, self._overlaps, strict=True)
        ]
        (places,) = Tally(counters[0].others, self.picture.geometry, None).tables(count_places)
        return counters, places

    @cached_property
    def _reference_tally(self) -> Tally:
        return Tally(self.references[0].source, self.picture.geometry, self._missing)

    @cached_property
    def _judged_outlines(self) -> Mask | None:
        """Where outlines count. Beside an ignored pixel, the true one may run anywhere."""
        if (scored := self._overlaps[0].scored) is None:
            return None
        around = connectivity(self.picture.geometry.steps)
        return np.asarray(ndimage.binary_erosion(np.asarray(scored), around, border_value=1))

    def _surfaces(self, objects: Objects, tally: Tally, is_mask: bool) -> Surfaces:
        geometry, first = self.picture.geometry, self.references[0]
        (ours,), (theirs,) = (
            own.tables(Outlines(geometry.spatial_ndim, side.background, is_mask))
            for own, side in ((tally, objects), (self._reference_tally, first))
        )
        if (is_judged := self._judged_outlines) is not None:
            ours, theirs = (table[is_judged.take(table.labels)] for table in (ours, theirs))
        tolerance = self._tolerance or min(geometry.spacing)
        return Surfaces((ours, theirs), self.picture.shape, geometry, tolerance)

    def _against_references(
        self, objects: Objects, tally: Tally, overlaps: list[ContingencyTable]
    ) -> dict[str, Any]:
        first, agreements = self.references[0], tuple(map(agreement, overlaps))
        is_unknown = self._ignore_zero and not self._kind and first.kind == "objects"
        kind: Kind = "regions" if is_unknown else first.kind
        pr = float(np.mean([scores.rand for scores in agreements]))
        fields: dict[str, Any] = {"kind": kind, "per_reference": agreements, "pr": pr}
        fields["vi"] = float(np.mean([scores.vi for scores in agreements]))
        fields["covering"] = pooled_covering(agreements)
        if self._expected_pr is not None:
            room = 1 - self._expected_pr
            fields["npr"] = (pr - self._expected_pr) / room if room else np.nan

        def foregrounds(table: ContingencyTable, reference: Objects, most: Any) -> ContingencyTable:
            sides = (table.labels, objects.background), (table.others, reference.background)
            ours, theirs = ((labels * (labels != behind)).clip(0, most) for labels, behind in sides)
            return ContingencyTable.of(ours, theirs, table.sums)

        matchings, totals, is_mask = [], {}, kind == "objects" or first.is_mask
        if kind == "regions":
            pairs = zip(overlaps, self.references, strict=True)
            matchings = [Matching.of(foregrounds(*pair, None)) for pair in pairs]
        else:
            fields["confusion"] = confusion_matrix(foregrounds(overlaps[0], first, is_mask or None))
            totals = class_totals(fields["confusion"])
            fields["mean_iou"] = scores_of(totals).get("mean_iou", 1.0)
            if not any(map(_is_too_large, (objects, *self.references))):
                counters, target_places = self._reference_objects
                places, *tables = self._tally_of(objects, tally).tables(count_places, *counters)
                matchings = list(map(Matching.of, tables))
                found, labels = matchings[0], objects.source_labels(matchings[0].labels)
                known = found.is_matched.astype(float), np.ones(len(found.targets))
                fields["evidence"] = Evidence(found, labels, places, target_places, *known)
            if math.prod(self.picture.shape) <= MAX_LAZY_PIXELS:
                fields["surfaces"] = self._surfaces(objects, tally, is_mask)
        counts = [matching.totals() for matching in matchings]
        fields |= mean_of(list(map(scores_of, counts)))
        headline = "f1" if kind == "objects" else "dice" if is_mask else "mean_iou"
        fields["headline"] = (
            "covering" if kind == "regions" else headline if matchings else "mean_iou"
        )
        return fields | {"matchings": tuple(matchings), "totals": totals | mean_of(counts)}


def _is_too_large(objects: Objects) -> bool:
    """Tell whether lazy labels would have to be numbered whole, and do not fit in memory."""
    is_plain = objects.is_numbered and not objects.geometry.series_ndim
    return not is_plain and is_lazy(objects.source) and objects.source.size > MAX_LAZY_PIXELS
