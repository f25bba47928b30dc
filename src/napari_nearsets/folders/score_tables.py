"""The tables of a folder's scores: by image, by segmenter, and between two segmenters."""

import itertools
import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..core.errors import InputError
from ..evaluation.evaluation import HIGHER_IS_BETTER
from ..evaluation.reference_scores import scores_of
from .run import Report

_EXPECTED = {f"expected_{name}": name for name in ("right", "doubtful", "missed")}
# Description lengths and NSIs compare segmentations of one image only, so they have no summary.
_SUMMARISED = (
    *("expected_f1", *_EXPECTED, "cannot_tell", "f1", "precision", "recall", "ap", "pq"),
    *("true_positives", "false_positives", "false_negatives", "merges", "splits"),
    *("dice", "mean_iou", "hausdorff95", "surface_dice", "covering", "pr", "npr", "vi"),
)
_SUMMARY = ["segmenter", "score", "pooled", "mean", "low", "high", "images", "is_estimate"]
_DIFFERENCES = ["first", "second", "score", "difference", "low", "high", "images", "is_estimate"]


class FolderScores(Report):
    """What `evaluate_folder` finds: a `Report` with tables of scores."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [item.names | record.notes["row"] for item, record in self.records.items()]

    @property
    def images(self) -> pd.DataFrame:
        """A row for each segmentation, in the order of their names."""
        return pd.DataFrame(self.rows)

    @property
    def goodness(self) -> list[float]:
        """Each row's headline; NaN if it has none that can be compared between images."""
        return [
            row[name] if (name := row["headline"]) in HIGHER_IS_BETTER else np.nan
            for row in self.rows
        ]

    @property
    def worst_first(self) -> pd.DataFrame:
        """The rows of `images` by their headline. Those of which we cannot tell come first."""
        has_headline = [row["headline"] is not None for row in self.rows]
        return self.images.iloc[np.lexsort((self.goodness, has_headline))]

    @property
    def segments(self) -> pd.DataFrame:
        """A row for each segment of each image, if those were asked for."""
        if not all(record.tables for record in self.records.values()):
            raise InputError("The segments were not kept. Run again with segments=True.")
        return self.table("segments")

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each score: `pooled` as if all were one image, and its `mean` over `images`.

        `low` and `high` bound the mean's 95% confidence interval. For `expected_f1` they are the
        means of the images' own intervals. Several segmenters get a column `segmenter`.
        """
        rows = []
        for segmenter, table in (tables := self._by_segmenter()).items():
            totals = Counter[str]()
            for counts in table["totals"]:
                totals.update(counts)
            pooled = scores_of(totals) | {name: totals[count] for name, count in _EXPECTED.items()}
            for name in filter(table.__contains__, _SUMMARISED):
                values = table[name].dropna()
                mean, *interval = _mean_with_interval(values)
                interval = np.clip(interval, *_bounds_of(name)).tolist()
                if name == "expected_f1":
                    interval = [table[f"{name}_{end}"].mean() for end in ("low", "high")]
                total = values.sum() if name == "cannot_tell" else pooled.get(name, np.nan)
                if len(values) and (total or name != "cannot_tell"):
                    is_estimate = "expected_" in name
                    rows.append((segmenter, name, total, mean, *interval, len(values), is_estimate))
        return pd.DataFrame(rows, columns=_SUMMARY).drop(columns=["segmenter"] * (not any(tables)))

    @property
    def differences(self) -> pd.DataFrame:
        """For each two segmenters and each score, the mean of the first's less the second's.

        It is over the `images` that both have, with its 95% confidence interval by the paired t.
        """
        rows = []
        for (first, one), (second, other) in itertools.combinations(
            self._by_segmenter().items(), 2
        ):
            for name in (name for name in _SUMMARISED if name in one and name in other):
                ours, theirs = (table[name].groupby(level=0).mean() for table in (one, other))
                if len(gaps := (ours - theirs).dropna()) and name != "cannot_tell":
                    figures = *_mean_with_interval(gaps), len(gaps), "expected_" in name
                    rows.append((first, second, name, *figures))
        return pd.DataFrame(rows, columns=_DIFFERENCES)

    def _by_segmenter(self) -> dict[str, pd.DataFrame]:
        """Give each one's scores by image. One of which we cannot tell counts with our guess."""
        rows: dict[str, list[dict[str, Any]]] = {}
        for item, record in self.records.items():
            row, totals = record.notes["row"], record.notes["totals"]
            more = {
                "image": item.image,
                "totals": totals,
                "cannot_tell": float(not row["headline"]),
            }
            if "right" in totals:
                more |= scores_of(totals) | {name: totals[key] for name, key in _EXPECTED.items()}
            rows.setdefault(item.segmenter, []).append(row | more)
        return {name: pd.DataFrame(own).set_index("image") for name, own in rows.items()}


def _bounds_of(score: str) -> tuple[float, float]:
    """Give the values that a score can take, beyond which Student's interval must not reach."""
    return -math.inf if score == "npr" else 0, 1 if score in HIGHER_IS_BETTER else math.inf


def _mean_with_interval(values: "pd.Series[float]") -> tuple[float, float, float]:
    """Give the mean, and Student's 95% interval for it. One value has none."""
    count, mean = len(values), float(values.mean())
    margin = stdtrit(count - 1, 0.975) * values.std() / math.sqrt(count) if count > 1 else np.nan
    return mean, mean - margin, mean + margin
