"""The scores of one segmentation."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..core.errors import InputError
from ..objects.confidence import MATCHES
from .agreement import Agreement, pooled_covering
from .contingency import Longs
from .kinds import Kind
from .length import DescriptionLength
from .matching import AP_IOUS, Matching, class_scores
from .object_scores import ObjectScores
from .segments import Segments

HIGHER_IS_BETTER = frozenset(
    {
        "expected_f1",
        "pr",
        "npr",
        "covering",
        "dice",
        "mean_iou",
        "precision",
        "recall",
        "f1",
        "ap",
        "pq",
    }
)
_SCORES = (
    "description_length",
    "nsi",
    "pr",
    "npr",
    "vi",
    "covering",
    "dice",
    "f1",
    "precision",
    "recall",
    "ap",
    "pq",
    "mean_iou",
    "merges",
    "splits",
)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` finds. A score that needs references is None without them.

    With several references a score is the mean over them, and covering is pooled. Tables and
    problems are for the first.
    """

    kind: Kind
    """Of the labels or, if there are references, of those."""
    length: DescriptionLength
    """The description length, part by part."""
    costs: Floats
    """What each segment's outline adds to it."""
    per_segment: Segments
    per_reference: tuple[Agreement, ...]
    window: int
    expected_pr: float | None
    pixel_area: float
    matchings: tuple[Matching, ...]
    """For each reference, how its objects and ours match."""
    confusion: pd.DataFrame | None
    """For classes and objects, the pixels of each true class that were given each class."""
    is_mask: bool
    """Whether the classes are just an object and its background."""
    _length_caveat: str | None
    _against: Callable[[], ObjectScores | None]
    _estimate: Callable[[], ObjectScores | str]
    """The scores without a reference, or why there are none."""
    _labels_of: Callable[[Longs], Longs] | None
    """From the numbers of objects to their labels, unless they are the same."""

    @property
    def expected_f1(self) -> float | None:
        """An estimate of F1 from the image alone; None where `caveat` says that there is none."""
        estimate = self._estimate()
        return None if isinstance(estimate, str) else estimate.expected_f1

    @property
    def expected(self) -> dict[str, float] | None:
        """The estimated numbers of objects that are `right`, `doubtful` and `missed`."""
        estimate = self._estimate()
        return None if isinstance(estimate, str) else estimate.expected

    @property
    def caveat(self) -> str | None:
        """Why there is no headline, if there is none."""
        if self.per_reference:
            return None
        if self.kind == "regions":
            return self._length_caveat
        estimate = self._estimate()
        return estimate if isinstance(estimate, str) else None

    @property
    def object_scores(self) -> ObjectScores | None:
        """What `problems` come from: the first reference, or else the estimate."""
        found = self._against() if self.per_reference else self._estimate()
        return None if isinstance(found, str) else found

    @cached_property
    def problems(self) -> pd.DataFrame:
        """What is wrong with the objects, the most useful to mend first.

        A row has the `kind` of problem, the `label` (0 for a missed object), its `position`, and
        the `gain` in F1 to expect from mending it. Without a reference these are estimates, and
        `chance` is that of the problem being real.
        """
        if (scores := self.object_scores) is None:
            return pd.DataFrame(
                columns=["kind", "label", "position", "gain", "chance", "object", "target"]
            )
        table = scores.problems
        numbers = table["object"].to_numpy()
        labels = self._labels_of(numbers) if self._labels_of else numbers
        return table.assign(label=labels)[
            ["kind", "label", "position", "gain", "chance", "object", "target"]
        ]

    @property
    def description_length(self) -> float:
        """Bits a pixel; lower is better. It compares partitions of one image into regions."""
        return self.length.total

    @property
    def nsi(self) -> float:
        """The Near Set Index of the worst segment. Shrinking lowers it, so do not choose by it."""
        return float(self.per_segment.nsi.max())

    @property
    def pr(self) -> float | None:
        """The probabilistic Rand index: the share of pixel pairs on which they agree."""
        return self._mean("rand")

    @property
    def rand(self) -> tuple[float, ...]:
        """The Rand index against each reference."""
        return tuple(scores.rand for scores in self.per_reference)

    @property
    def npr(self) -> float | None:
        """PR on a scale from 0, for the baseline, to 1. NaN if the baseline is perfect too."""
        if self.pr is None or self.expected_pr is None:
            return None
        room = 1 - self.expected_pr
        return (self.pr - self.expected_pr) / room if room else np.nan

    @property
    def vi(self) -> float | None:
        """The variation of information in bits; lower is better."""
        return self._mean("vi")

    @property
    def covering(self) -> float | None:
        """Each reference region's best IoU with a segment, averaged by area."""
        return pooled_covering(self.per_reference) if self.per_reference else None

    @property
    def dice(self) -> float | None:
        """The overlap of the foregrounds."""
        return self._of_objects(lambda matching: matching.dice)

    @property
    def precision(self) -> float | None:
        """The share of objects that match one of the reference's, at an IoU above 0.5."""
        return self._of_objects(Matching.precision)

    @property
    def recall(self) -> float | None:
        """The share of the reference's objects that are matched."""
        return self._of_objects(Matching.recall)

    @property
    def f1(self) -> float | None:
        return self._of_objects(Matching.f1)

    @property
    def ap(self) -> float | None:
        """TP ÷ (TP + FP + FN), averaged over the IoUs 0.5 to 0.95, as Cellpose and StarDist do."""
        return self._of_objects(lambda matching: matching.ap)

    @property
    def pq(self) -> float | None:
        """The panoptic quality: F1 times the mean IoU of the matches."""
        return self._of_objects(lambda matching: matching.pq)

    @property
    def merges(self) -> float | None:
        """How many objects hold two or more true ones."""
        return self._of_objects(lambda matching: matching.merges)

    @property
    def splits(self) -> float | None:
        """How many true objects hold two or more of ours."""
        return self._of_objects(lambda matching: matching.splits)

    def at_iou(self, ious: Iterable[float] = AP_IOUS) -> pd.DataFrame:
        """Precision, recall and F1 with a row for each IoU that a match must be above."""
        if not self.matchings:
            raise InputError("Scores at an IoU need a reference. Give one.")
        scores = Matching.precision, Matching.recall, Matching.f1
        return pd.DataFrame(
            {"iou": iou}
            | {at.__name__: np.mean([at(one, iou) for one in self.matchings]) for at in scores}
            for iou in ious
        )

    @cached_property
    def classes(self) -> pd.DataFrame | None:
        """The IoU and Dice of each class but the background. Objects are one class."""
        return None if self.confusion is None else class_scores(self.confusion)

    @property
    def mean_iou(self) -> float | None:
        """The mean over `classes`."""
        if self.classes is None:
            return None
        return float(self.classes["iou"].mean()) if len(self.classes) else 1.0

    @property
    def missed(self) -> tuple[Longs, ...]:
        """For each reference, its objects that nothing matches."""
        return tuple(matching.missed for matching in self.matchings)

    @cached_property
    def spurious(self) -> Longs:
        """The objects that match nothing in any reference."""
        scored = np.concatenate([np.empty(0, np.int64), *(at.spurious for at in self.matchings)])
        matched = (np.setdiff1d(at.labels, at.spurious) for at in self.matchings)
        return functools.reduce(np.setdiff1d, matched, scored)

    @cached_property
    def segments(self) -> pd.DataFrame:
        """A row for each segment, label 0 among them, in order of label.

        `cost` is what its outline adds to the description length, and `foreign` the share of it
        that looks more like the rest of the image. With references, `iou` is its best IoU with a
        region, averaged over them. Without, `confidence` is the estimated chance that an object is
        right, or the mean of that over a label's objects.
        """
        found = self.per_segment
        table = pd.DataFrame(
            {
                "label": found.labels,
                "area": found.pixels * self.pixel_area,
                "cost": self.costs,
                "nsi": found.nsi,
                "classes": found.classes,
                "foreign": found.foreign / found.pixels,
            }
        )
        if self.per_reference:
            best = np.full((len(found.labels), len(self.per_reference)), np.nan)
            for column, scores in zip(best.T, self.per_reference, strict=True):
                column[np.searchsorted(found.labels, scores.labels)] = scores.best_iou
            table["iou"] = pd.DataFrame(best).mean(axis=1)
            if self._labels_of is None:
                table["spurious"] = np.isin(found.labels, self.spurious)
        elif (estimate := self.object_scores) is not None and estimate.chances is not None:
            numbers = estimate.matchings[0].labels
            labels = self._labels_of(numbers) if self._labels_of else numbers
            by_label = pd.Series(estimate.chances[:, MATCHES]).groupby(labels).mean()
            table["confidence"] = by_label.reindex(found.labels).to_numpy()
        return table

    @property
    def headline(self) -> str | None:
        """The name of the score to go by, which suits the `kind`; None if none can be trusted."""
        if self.per_reference:
            classes = "dice" if self.is_mask else "mean_iou"
            return {"objects": "f1", "classes": classes, "regions": "covering"}[self.kind]
        if self.caveat:
            return None
        return "description_length" if self.kind == "regions" else "expected_f1"

    def summary(self) -> dict[str, float]:
        """The number of segments, and every score that there is, by name."""
        names = _SCORES if self.per_reference else ("expected_f1", *_SCORES)
        scores = {name: getattr(self, name) for name in names}
        found = {name: value for name, value in scores.items() if value is not None}
        return {"segments": len(self.per_segment.labels)} | found

    def __repr__(self) -> str:
        return f"Evaluation({', '.join(f'{k}={v:.6g}' for k, v in self.summary().items())})"

    def _of_objects(self, score: Callable[[Matching], float]) -> float | None:
        return float(np.mean(list(map(score, self.matchings)))) if self.matchings else None

    def _mean(self, name: str) -> float | None:
        values = [getattr(scores, name) for scores in self.per_reference]
        return float(np.mean(values)) if values else None
