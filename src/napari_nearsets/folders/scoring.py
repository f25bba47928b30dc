"""Scoring and measuring a folder of segmentations."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.cache import fingerprint
from ..core.errors import InputError
from ..core.progress import Progress, silent
from ..evaluation.evaluation import HIGHER_IS_BETTER
from ..evaluation.evaluator import evaluate
from ..evaluation.reference_scores import scores_of
from ..evaluation.references import REFERENCE_SUFFIXES
from ..io.failures import FilePath
from ..io.folders import images_in
from ..io.stamps import stamp_of
from ..io.writing import check_output, write_table
from ..objects.measurements import measure, outside_limits, summarise
from ..objects.model import CONFIDENCE
from .pairing import Item, pair_files
from .records import Record
from .run import Job, Report
from .settings import Settings

_EXPECTED = {f"expected_{name}": name for name in ("right", "doubtful", "missed")}
# Description lengths and NSIs compare segmentations of one image only, so they have no summary.
_SUMMARISED = (
    *("expected_f1", *_EXPECTED, "f1", "precision", "recall", "ap", "pq", "merges", "splits"),
    *("dice", "mean_iou", "covering", "pr", "npr", "vi"),
)
_WRITING_SHARE = 0.05  # Saving the rows as they come may take this share of a run's time.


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
        """The rows of `images` by their headline, with those that have none last."""
        return self.images.iloc[np.argsort(self.goodness, kind="stable")]

    @property
    def segments(self) -> pd.DataFrame:
        """A row for each segment of each image, if those were asked for."""
        if not all(record.tables for record in self.records.values()):
            raise InputError("The segments were not kept. Run again with segments=True.")
        return self.table("segments")

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each score: `pooled` as if all were one image, and its `mean` over `images`."""
        table, totals = self.images, Counter[str]()
        for record in self.records.values():
            totals.update(record.notes["totals"])
        pooled = scores_of(totals) | {name: totals[count] for name, count in _EXPECTED.items()}
        rows = [
            (name, pooled.get(name, np.nan), scores.mean(), len(scores), "expected_" in name)
            for name in _SUMMARISED
            if name in table and len(scores := table[name].dropna())
        ]
        return pd.DataFrame(rows, columns=["score", "pooled", "mean", "images", "is_estimate"])


class Scoring(Job):
    """Scores each item's labels. With `segments`, it keeps their table too."""

    segments = False

    def key_of(self, item: Item) -> str:
        return fingerprint(super().key_of(item), self._baseline_stamps)

    def is_intact(self, record: Record) -> bool:
        return bool(record.tables) or not self.segments

    def work(self, item: Item, key: str, progress: Progress) -> Record:
        assert item.labels is not None
        options = self.settings.evaluating(bool(item.references))
        scores = evaluate(
            item.image, item.labels, references=item.references, progress=progress, **options
        )
        row: dict[str, Any] = scores.summary()
        row |= {f"expected_{name}": count for name, count in (scores.expected or {}).items()}
        row |= {name: getattr(scores, name) for name in ("window", "caveat", "kind", "headline")}
        row["is_estimate"] = scores.headline == "expected_f1"
        tables = {}
        if self.segments:
            tables["segments"] = scores.segments.rename(columns={"confidence": CONFIDENCE})
        return Record(key, {"row": row, "totals": scores.totals}, tables)

    @cached_property
    def _baseline_stamps(self) -> list[str | None]:
        folder = self.settings.options.get("baseline")
        if not isinstance(folder, str | os.PathLike):
            return []
        return list(map(stamp_of, images_in(folder, REFERENCE_SUFFIXES)))


class Measuring(Job):
    """Measures each item's labels."""

    def work(self, item: Item, key: str, progress: Progress) -> Record:
        assert item.labels is not None
        settings = self.settings
        picture = settings.chosen(settings.read(item.image))
        table = measure(
            picture,
            item.labels,
            background=settings.background,
            progress=progress,
            **settings.options,
        )
        table = table[~outside_limits(table, settings.limits)]
        return Record(key, {}, {"objects": table, "images": summarise(table, picture)})


def evaluate_folder(
    images: FilePath,
    labels: FilePath,
    *,
    references: FilePath | Sequence[FilePath] = (),
    output: FilePath | None = None,
    segments: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> FolderScores:
    """Score a folder of segmentations, matched by name with their images and any references.

    An image is not scored again while its files and the options are as they were.

    Parameters
    ----------
    images, labels, references
        Folders, or else one file each.
    output
        A CSV to which the rows are saved as they come.
    segments
        Whether to keep each image's table of segments too.
    progress
        Called with the share done.
    **options
        Those of `evaluate`.

    Returns
    -------
    FolderScores
        The tables `images`, `worst_first` and `summary`, and the files that were left out.

    Examples
    --------
    >>> evaluate_folder("images", "masks", references="truth").summary  # doctest: +SKIP
    """
    others = [references] if isinstance(references, str | os.PathLike) else references
    items, unmatched = pair_files(Path(images), Path(labels), list(map(Path, others)))
    target = None if output is None else check_output(output, suffixes=(".csv",))
    job, report, due = Scoring(Settings.of(**options)), FolderScores(unmatched=unmatched), 0.0
    job.segments = segments
    try:
        for _ in job.run(items, report, progress):
            if target and (start := time.monotonic()) >= due:
                write_table(target, report.images)
                due = start + (time.monotonic() - start) / _WRITING_SHARE
    finally:  # An interrupted run keeps what it has.
        if target and report.records:
            write_table(target, report.images)
    report.check()
    return report


def measure_folder(
    images: FilePath, labels: FilePath, *, progress: Progress = silent, **options: Any
) -> Report:
    """Measure a folder of segmentations, matched by name with their images.

    Parameters
    ----------
    images, labels
        Folders, or else one file each.
    progress
        Called with the share done.
    **options
        Those of `measure`, and the `limits` of `Settings`.

    Returns
    -------
    Report
        Its tables are "objects" and "images".

    Examples
    --------
    >>> measure_folder("images", "masks", spacing=0.3, unit="µm").table("images")  # doctest: +SKIP
    """
    items, unmatched = pair_files(Path(images), Path(labels))
    report = Report(unmatched=unmatched)
    list(Measuring(Settings.of(**options)).run(items, report, progress))
    report.check()
    return report
