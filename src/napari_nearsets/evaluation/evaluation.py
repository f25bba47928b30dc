"""The scores of one segmentation, as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..objects.kinds import Kind
from .contingency import Longs
from .description_length import DescriptionLength, Segments
from .problems import COLUMNS, Evidence, find_problems
from .reference_scores import AP_IOUS, Agreement, Matching, class_scores, match_scores, mean_of
from .surfaces import Surfaces

HIGHER_IS_BETTER = (
    *("expected_f1", "f1", "precision", "recall", "ap", "pq"),
    *("dice", "surface_dice", "mean_iou", "covering", "pr", "npr"),
)
_SCORES = (
    *("expected_f1", "description_length", "nsi", "pr", "npr", "vi", "covering", "dice"),
    *("f1", "precision", "recall", "ap", "pq", "mean_iou", "merges", "splits"),
    *("true_positives", "false_positives", "false_negatives", "hausdorff95", "surface_dice"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` finds. It holds none of the inputs, so it stays as it is when they change.

    A score that needs references is None without them. With several it is the mean over them, and
    covering is pooled. Tables and problems are for the first.

    Examples
    --------
    >>> from napari_nearsets import evaluate
    >>> labels, truth = [[0, 1, 0, 2, 0, 0, 0]], [[0, 1, 0, 2, 0, 3, 0]]
    >>> evaluation = evaluate(truth, labels, references=[truth])
    >>> evaluation.headline, evaluation.f1, evaluation.problems["kind"].tolist()
    ('f1', 0.8, ['missed'])
    """

    kind: Kind
    """The kind of the first reference, or else of the labels."""
    headline: str | None
    """The name of the score to go by, which suits the `kind`; None if we cannot tell."""
    window: int
    length: DescriptionLength
    per_segment: Segments
    caveat: str | None = None
    """Why there is no headline, or why it is only the NSI."""
    per_reference: tuple[Agreement, ...] = ()
    matchings: tuple[Matching, ...] = ()
    """For each reference, how its objects and ours match."""
    evidence: Evidence | None = None
    """What `problems` come from: the first reference, or else the estimate."""
    confusion: pd.DataFrame | None = None
    """For classes and objects, the pixels of each true class that were given each class."""
    totals: dict[str, float] = field(default_factory=dict)
    """The counts that the scores of objects and classes come from, which add up over images."""

    expected_f1: float | None = None
    """Without references, an estimate of F1 from the image alone."""
    expected_interval: tuple[float, float] | None = None
    """The range that should hold the true F1 nine times in ten."""
    expected: dict[str, float] | None = None
    """The estimated numbers of objects that are `right`, `doubtful` and `missed`."""
    pr: float | None = None
    """The probabilistic Rand index: the share of pixel pairs on which they agree."""
    npr: float | None = None
    """PR on a scale from 0, for the baseline, to 1. NaN if the baseline is perfect too."""
    vi: float | None = None
    """The variation of information in bits; lower is better."""
    covering: float | None = None
    """Each reference region's best IoU with a segment, averaged by area."""
    dice: float | None = None
    """The overlap of the foregrounds."""
    precision: float | None = None
    """The share of objects that match one of the reference's, at an IoU above 0.5."""
    recall: float | None = None
    """The share of the reference's objects that are matched."""
    f1: float | None = None
    ap: float | None = None
    """TP ÷ (TP + FP + FN), averaged over the IoUs 0.5 to 0.95, as Cellpose and StarDist do."""
    pq: float | None = None
    """The panoptic quality: F1 times the mean IoU of the matches."""
    merges: float | None = None
    """How many objects hold two or more true ones."""
    splits: float | None = None
    """How many true objects hold two or more of ours."""
    mean_iou: float | None = None
    """The mean over `classes`."""
    true_positives: float | None = None
    """How many objects match. The others are `false_positives`."""
    false_positives: float | None = None
    false_negatives: float | None = None
    """How many of the reference's objects are missed."""
    surfaces: Surfaces | None = None
    """The outlines that `hausdorff95` and `surface_dice` come from."""

    @property
    def hausdorff95(self) -> float | None:
        """The distance within which 95% of each outline lies of the other, in the picture's unit.

        It is of the foregrounds, or the mean over the classes, against the first reference.
        """
        return self.surfaces.scores[0] if self.surfaces else None

    @property
    def surface_dice(self) -> float | None:
        """The share of both outlines that lies within the `tolerance` of the other."""
        return self.surfaces.scores[1] if self.surfaces else None

    @property
    def description_length(self) -> float:
        """Bits a pixel; lower is better. It compares partitions of one image into regions."""
        return float(sum(self.length))

    @property
    def nsi(self) -> float:
        """The Near Set Index of the worst segment. Shrinking lowers it, so do not choose by it."""
        return float(self.per_segment.nsi.max())

    @property
    def rand(self) -> tuple[float, ...]:
        """The Rand index against each reference."""
        return tuple(agreement.rand for agreement in self.per_reference)

    @property
    def classes(self) -> pd.DataFrame | None:
        """The IoU and Dice of each class but the background. Objects are one class."""
        return None if self.confusion is None else class_scores(self.confusion)

    @property
    def missed(self) -> tuple[Longs, ...]:
        """For each reference, its objects that nothing matches."""
        return tuple(matching.missed for matching in self.matchings)

    @cached_property
    def spurious(self) -> Longs:
        """The objects that match nothing in any reference."""
        scored = np.concatenate([np.empty(0, np.int64), *(m.spurious for m in self.matchings)])
        matched = (np.setdiff1d(matching.labels, matching.spurious) for matching in self.matchings)
        return reduce(np.setdiff1d, matched, scored)

    @cached_property
    def problems(self) -> pd.DataFrame:
        """What is wrong with the objects, the most useful to correct first.

        A row has the `kind` of problem, the `label` (0 for a missed object), its `position`, and
        the `gain` in F1 to expect from correcting it. Without a reference these are estimates, and
        `probability` is that of the problem being real.
        """
        return find_problems(self.evidence) if self.evidence else pd.DataFrame(columns=COLUMNS)

    @cached_property
    def segments(self) -> pd.DataFrame:
        """A row for each segment, label 0 among them, in order of label.

        `cost` is what its outline adds to the description length, and `foreign` the share of it
        that looks more like the rest of the image. With references, `iou` is its best IoU with a
        region, averaged over them. Without, `confidence` is the estimated probability that an
        object is right, or the mean of that over a label's objects.
        """
        table, evidence = pd.DataFrame(self.per_segment._asdict()), self.evidence
        if self.per_reference:
            best = [pd.Series(scores.best_iou, scores.labels) for scores in self.per_reference]
            table["iou"] = table["label"].map(pd.concat(best).groupby(level=0).mean())
            if evidence is None or np.array_equal(evidence.labels, evidence.matching.labels):
                table["spurious"] = table["label"].isin(self.spurious)
        elif evidence:
            confidence = pd.Series(evidence.confidence).groupby(evidence.labels)
            table["confidence"] = table["label"].map(confidence.mean())
        return table

    def at_iou(self, ious: Iterable[float] = AP_IOUS) -> pd.DataFrame:
        """Score the objects at several IoUs.

        Parameters
        ----------
        ious
            The IoUs that a match must be above.

        Returns
        -------
        pandas.DataFrame
            `precision`, `recall` and `f1`, with a row for each `iou`.
        """
        if not self.matchings:
            raise InputError("Scores at an IoU need a reference. Give one.")
        return pd.DataFrame(
            {"iou": iou}
            | mean_of(
                [
                    match_scores(m.matches(iou), len(m.labels), len(m.targets))
                    for m in self.matchings
                ]
            )
            for iou in ious
        )

    def summary(self) -> dict[str, float]:
        """Return the number of segments, and every score that there is, by name."""
        scores = {name: getattr(self, name) for name in _SCORES}
        known = {name: score for name, score in scores.items() if score is not None}
        if self.expected_interval:
            known["expected_f1_low"], known["expected_f1_high"] = self.expected_interval
        return {"segments": len(self.per_segment.label)} | known

    def __repr__(self) -> str:
        return f"Evaluation({', '.join(f'{k}={v:.6g}' for k, v in self.summary().items())})"
