"""The scores of one segmentation."""

import functools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from .agreement import Agreement, pooled_covering
from .contingency import Longs
from .length import DescriptionLength
from .segments import Segments

SCORES = ("description_length", "nsi", "pr", "npr", "vi", "covering", "dice", "f1")
HIGHER_IS_BETTER = frozenset({"pr", "npr", "covering", "dice", "precision", "recall", "f1"})


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` finds. A score that needs references is None without them.

    With several references a score is the mean over them, and covering is pooled.
    """

    length: DescriptionLength
    """The description length, part by part."""
    costs: Floats
    """What each segment's outline and shape add to it."""
    per_segment: Segments
    per_reference: tuple[Agreement, ...]
    window: int
    caveat: str | None
    """Why the description length cannot be trusted here, if it cannot."""
    expected_pr: float | None
    pixel_area: float

    @property
    def description_length(self) -> float:
        """Bits a pixel; lower is better. It compares segmentations of one image."""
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
        """The overlap of the foregrounds: all labels above 0."""
        return self._mean("dice")

    @property
    def precision(self) -> float | None:
        """The share of objects that match one of the reference's, at an IoU above 0.5."""
        return self._mean("precision")

    @property
    def recall(self) -> float | None:
        """The share of the reference's objects that are matched."""
        return self._mean("recall")

    @property
    def f1(self) -> float | None:
        return self._mean("f1")

    @property
    def missed(self) -> tuple[Longs, ...]:
        """For each reference, the labels of its objects that nothing matches."""
        return tuple(scores.missed for scores in self.per_reference)

    @cached_property
    def spurious(self) -> Longs:
        """The labels of the objects that match nothing in any reference."""
        if not self.per_reference:
            return np.empty(0, np.int64)
        scored = np.concatenate([scores.spurious for scores in self.per_reference])
        matched = (np.setdiff1d(s.labels, s.spurious) for s in self.per_reference)
        return functools.reduce(np.setdiff1d, matched, scored)

    @cached_property
    def segments(self) -> pd.DataFrame:
        """A row for each segment, label 0 among them, in order of label.

        `cost` is what its outline and shape add to the description length: the dearest segments
        are the likeliest to be wrong. `foreign` is the share of it that looks more like the rest of
        the image. With references, `iou` is its best IoU with a region, averaged over them.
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
            table["spurious"] = np.isin(found.labels, self.spurious)
        return table

    @property
    def headline(self) -> str | None:
        """The name of the score to go by, or None if none can be trusted.

        Covering suits references that label everything, and F1 objects on a background.
        """
        if self.per_reference:
            on_background = all(scores.has_background for scores in self.per_reference)
            return "f1" if on_background else "covering"
        return None if self.caveat else "description_length"

    def summary(self) -> dict[str, float]:
        """The number of segments, and every score that there is, by name."""
        scores = {name: getattr(self, name) for name in (*SCORES, "precision", "recall")}
        found = {name: value for name, value in scores.items() if value is not None}
        return {"segments": len(self.per_segment.labels)} | found

    def __repr__(self) -> str:
        return f"Evaluation({', '.join(f'{k}={v:.6g}' for k, v in self.summary().items())})"

    def _mean(self, name: str) -> float | None:
        values = [getattr(scores, name) for scores in self.per_reference]
        return float(np.mean(values)) if values else None
