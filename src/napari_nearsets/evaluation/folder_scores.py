"""Scoring every segmentation of a folder, in a run that can be stopped and taken up again."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.progress import Progress, part, silent
from ..io.cache import absolute
from ..io.failures import FilePath
from ..io.folders import images_in
from ..io.journal import Journal, Record, key_of
from ..io.writing import check_output, write_table
from . import evaluator
from .batch import Match, match_folders
from .evaluation import HIGHER_IS_BETTER
from .pooling import pooled, totals_of
from .references import REFERENCE_SUFFIXES

# Description lengths and NSIs compare segmentations of one image only, so they have no summary.
_SUMMARISED = (
    *("expected_f1", "expected_right", "expected_doubtful", "expected_missed"),
    *("f1", "precision", "recall", "ap", "pq", "merges", "splits"),
    *("dice", "mean_iou", "covering", "pr", "npr", "vi"),
)
_WRITING_SHARE = 0.05  # of a run's time, so that a long table is not written anew for each row


@dataclass(eq=False)
class FolderScores:
    """What `evaluate_folder` finds."""

    records: list[Record] = field(default_factory=list, repr=False)
    unmatched: dict[Path, str] = field(default_factory=dict)
    """The files with no partner or with several, and why."""
    skipped: dict[Path, str] = field(default_factory=dict)
    """The labels that could not be scored, and why."""
    resumed: int = 0
    """How many rows come from an earlier run."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [record.notes["row"] for record in self.records]

    @property
    def images(self) -> pd.DataFrame:
        """A row for each segmentation, in the order of their names."""
        return pd.DataFrame(self.rows)

    @property
    def goodness(self) -> list[float]:
        """Each row's headline; NaN if it has none that can be compared between images."""
        return [
            row.get(name, np.nan) if (name := row["headline"]) in HIGHER_IS_BETTER else np.nan
            for row in self.rows
        ]

    @property
    def worst_first(self) -> pd.DataFrame:
        """The same rows by their headline. Those without one come last."""
        return self.images.iloc[np.argsort(self.goodness, kind="stable")]

    @property
    def segments(self) -> pd.DataFrame:
        """A row for each segment of each image, if those were asked for."""
        if not all("segments" in record.tables for record in self.records):
            raise InputError("The segments were not kept. Run again with segments=True.")
        return pd.concat((record.tables["segments"] for record in self.records), ignore_index=True)

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each score: `pooled` as if all were one image, and its `mean` over `images`."""
        table, whole = self.images, pooled([record.notes["totals"] for record in self.records])
        rows = [
            (name, whole.get(name, np.nan), own.mean(), len(own), name.startswith("expected_"))
            for name in _SUMMARISED
            if name in table and len(own := table[name].dropna())
        ]
        return pd.DataFrame(rows, columns=["score", "pooled", "mean", "images", "is_estimate"])

    def scoring(
        self,
        matches: Sequence[Match],
        options: Mapping[str, Any],
        segments: bool = False,
        progress: Progress = silent,
    ) -> Iterator[Match]:
        """Add a row for each match, and yield those that got one. A bad file stops no other."""
        journal, baseline = Journal("evaluation"), options.get("baseline")
        is_folder = isinstance(baseline, str | os.PathLike)
        others = images_in(str(baseline), REFERENCE_SUFFIXES) if is_folder else []
        settings = version("napari-nearsets"), sorted(options.items()), key_of(others, *others)
        can_resume = _is_plain(list(options.values()))
        for done, match in enumerate(matches):
            share = part(progress, done / len(matches), (done + 1) / len(matches))
            share(0.0)
            files = match.image, match.labels, *match.references
            name, key = repr(list(map(absolute, files))), key_of((settings, files), *files)
            record = journal.get(name, key) if can_resume else None
            if record and ("segments" in record.tables or not segments):
                self.resumed += 1
            else:
                try:
                    found = score_match(match, options, segments, share)
                except (InputError, MemoryError) as error:
                    self.skipped[match.labels] = str(error) or "There is not enough memory."
                    continue
                record = Record(key, found.tables, found.notes)
                journal.put(name, record)
            self.records.append(record)
            yield match

    def run(
        self,
        matches: Sequence[Match],
        options: Mapping[str, Any],
        output: Path | None,
        segments: bool = False,
        progress: Progress = silent,
    ) -> None:
        """The same to the end, with the rows saved to `output` as they come."""
        due = 0.0
        try:
            for _ in self.scoring(matches, options, segments, progress):
                if output and (start := time.monotonic()) >= due:
                    write_table(output, self.images)
                    due = start + (time.monotonic() - start) / _WRITING_SHARE
        finally:
            if output and self.records:
                write_table(output, self.images)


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

    The rows are saved to the CSV `output` as they come. With `segments`, each image's table of
    segments is kept too. The `options` are those of `evaluate`. An image is not scored again
    while its files and the options are as they were.
    """
    others = [references] if isinstance(references, str | os.PathLike) else references
    matches, unmatched = match_folders(Path(images), Path(labels), list(map(Path, others)))
    if not matches:
        raise InputError(f"No image in {images} has labels of the same name in {labels}.")
    target = None if output is None else check_output(output, suffixes=(".csv",))
    found = FolderScores(unmatched=unmatched)
    found.run(matches, options, target, segments, progress)
    if not found.records:
        raise InputError(f"None could be scored. {next(iter(found.skipped.values()))}")
    return found


def score_match(
    match: Match, options: Mapping[str, Any], segments: bool, progress: Progress
) -> Record:
    own = {**options} if match.references else {**options, "baseline": None}
    found = evaluator.evaluate(
        match.image, match.labels, references=match.references, progress=progress, **own
    )
    names: dict[str, Any] = {"image": str(match.image), "labels": str(match.labels)}
    row = names | found.summary()
    if found.headline == "expected_f1" and found.expected:
        row |= {f"expected_{name}": count for name, count in found.expected.items()}
    row |= {"window": found.window, "caveat": found.caveat, "kind": found.kind}
    row |= {"headline": found.headline, "is_estimate": found.headline == "expected_f1"}
    tables = {}
    if segments:
        table = found.segments.rename(columns={"confidence": "confidence_estimate"})
        tables["segments"] = table.assign(**names)[[*names, *table]]
    return Record("", tables, {"row": row, "totals": totals_of(found)})


def _is_plain(value: object) -> bool:
    """Whether its `repr` tells all of it, as that of an array or a function does not."""
    if isinstance(value, Mapping):
        return _is_plain(list(value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float | os.PathLike)
