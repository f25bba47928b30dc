"""Scoring and measuring a folder of segmentations."""

import os
import time
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ..core.cache import Cache, fingerprint
from ..core.progress import Progress, part, silent
from ..evaluation.evaluator import Evaluator
from ..evaluation.references import REFERENCE_SUFFIXES
from ..io.cache import absolute
from ..io.failures import FilePath
from ..io.folders import images_in
from ..io.stamps import stamp_of
from ..io.writing import check_output, write_table
from ..objects.measurements import measure, summarise
from ..objects.model import CONFIDENCE, Verdict, as_objects
from .corrections import Corrections
from .pairing import Item, pair_files, pair_segmenters, segmenters_of
from .partners import stamps_of, with_partners
from .records import Record
from .run import Job, Report
from .score_tables import FolderScores
from .settings import Settings
from .work import Work

_WRITING_SHARE = 0.05  # Saving the rows as they come may take this share of a run's time.


class Scoring(Job):
    """Scores each item's labels, as corrected if there are `corrections`."""

    segments = False
    """Whether to keep the table of segments too."""
    corrections: Corrections | None = None

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._idle: dict[object, Evaluator] = {}
        """The evaluator that was last used, which the next item of that image takes up."""

    def key_of(self, item: Item) -> str:
        latest, verdicts = self._latest(item)
        return fingerprint(super().key_of(latest), verdicts, self._baseline_stamps)

    def is_intact(self, record: Record) -> bool:
        return bool(record.tables) or not self.segments

    def work(self, item: Item, key: str, progress: Progress) -> Record:
        prepared = tuple((path, stamp_of(path)) for path in (item.image, *item.references))
        if (evaluator := self._idle.pop(prepared, None)) is None:
            self._idle.clear()
            options, share = self.settings.evaluating(bool(item.references)), part(progress, 0, 0.2)
            evaluator = Evaluator(item.image, references=item.references, progress=share, **options)
        latest, evaluator.verdicts = self._latest(item)
        scores = evaluator.score(latest.files[1], progress=part(progress, 0.2, 1))
        self._idle[prepared] = evaluator
        row: dict[str, Any] = scores.summary()
        row |= {f"expected_{name}": count for name, count in (scores.expected or {}).items()}
        row |= {name: getattr(scores, name) for name in ("window", "caveat", "kind", "headline")}
        row["is_estimate"] = scores.expected_interval is not None
        if scores.surfaces:
            row["unit"] = scores.surfaces.geometry.unit or "px"
        if latest != item:
            row["labels"] = str(latest.labels)
        tables = {}
        if self.segments:
            tables["segments"] = scores.segments.rename(columns={"confidence": CONFIDENCE})
        return Record(key, {"row": row, "totals": scores.totals}, tables)

    def _latest(self, item: Item) -> tuple[Item, Sequence[Verdict]]:
        if self.corrections is None or item not in self.corrections.items:
            return item, ()
        return self.corrections.latest(item), Work(notes=self.corrections.notes(item)).verdicts

    @cached_property
    def _baseline_stamps(self) -> list[str | None]:
        folder = self.settings.options.get("baseline")
        if not isinstance(folder, str | os.PathLike):
            return []
        return list(map(stamp_of, images_in(folder, REFERENCE_SUFFIXES)))


class Measuring(Job):
    """Measures each item's labels."""

    def __init__(self, settings: Settings, images: Path) -> None:
        super().__init__(settings)
        self._of = partial(with_partners, settings, absolute(images), cache=Cache())

    def key_of(self, item: Item) -> str:
        return fingerprint(super().key_of(item), stamps_of(self._of(absolute(item.image))))

    def work(self, item: Item, key: str, progress: Progress) -> Record:
        assert item.labels is not None
        settings = self._of(absolute(item.image))
        picture = settings.chosen(settings.read(item.image))
        objects = as_objects(item.labels, picture, background=settings.background)
        table = measure(picture, objects, ring=settings.ring, progress=progress, **settings.options)
        table = settings.followed(*settings.measured(objects, picture, table=table))[1]
        return Record(key, {}, {"objects": table, "images": summarise(table, picture)})


def evaluate_folder(
    images: FilePath,
    labels: FilePath | Sequence[FilePath] | Mapping[str, FilePath],
    *,
    references: FilePath | Sequence[FilePath] = (),
    output: FilePath | None = None,
    segments: bool = False,
    scheduler: Any = None,
    progress: Progress = silent,
    **options: Any,
) -> FolderScores:
    """Score a folder of segmentations, matched by name with their images and any references.

    An image is not scored again while its files and the options are as they were.

    Parameters
    ----------
    images, labels, references
        Folders, or else one file each. To compare segmenters, give a list of labels, or a
        dictionary of them by name.
    output
        A CSV to which the rows are saved as they come.
    segments
        Whether to keep each image's table of segments too.
    scheduler
        A dask cluster's address or `Client`. Its workers must see the files at the same paths.
    progress
        Called with the share done.
    **options
        Those of `evaluate`.

    Returns
    -------
    FolderScores
        The tables `images`, `worst_first`, `summary` and `differences`, and the files left out.

    Examples
    --------
    >>> evaluate_folder("images", "masks", references="truth").summary  # doctest: +SKIP
    """
    named = (
        {name: Path(path) for name, path in labels.items()}
        if isinstance(labels, Mapping)
        else segmenters_of(_paths(labels))
    )
    items, unmatched = pair_segmenters(Path(images), named, _paths(references))
    target = None if output is None else check_output(output, suffixes=(".csv",))
    job, report, due = Scoring(Settings.of(**options)), FolderScores(unmatched=unmatched), 0.0
    job.segments = segments
    try:
        for _ in job.run(items, report, progress, scheduler):
            if target and (start := time.monotonic()) >= due:
                write_table(target, report.images)
                due = start + (time.monotonic() - start) / _WRITING_SHARE
    finally:  # An interrupted run keeps what it has.
        if target and report.records:
            write_table(target, report.images)
    report.check()
    return report


def measure_folder(
    images: FilePath,
    labels: FilePath,
    *,
    scheduler: Any = None,
    progress: Progress = silent,
    **options: Any,
) -> Report:
    """Measure a folder of segmentations, matched by name with their images.

    Parameters
    ----------
    images, labels
        Folders, or else one file each.
    scheduler
        A dask cluster's address or `Client`. Its workers must see the files at the same paths.
    progress
        Called with the share done.
    **options
        Those of `measure`, and the `limits`, `link` and `classifier` of `Settings`. As there,
        `within`, `children` and `seeds` each name a channel, a file or a folder.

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
    list(Measuring(Settings.of(**options), Path(images)).run(items, report, progress, scheduler))
    report.check()
    return report


def _paths(paths: FilePath | Sequence[FilePath]) -> list[Path]:
    return list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
