"""What changed in each pair of two folders."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..comparison.alignment import NotAligned
from ..comparison.differences import differences
from ..core.cache import fingerprint
from ..core.errors import InputError
from ..core.progress import Progress, silent
from ..io.failures import FilePath
from ..io.stamps import stamp_of
from .pairing import Item, images_by_name, is_folder
from .records import Record
from .run import Job, Report
from .settings import Settings


@dataclass(eq=False)
class FolderChanges(Report):
    """What `differences_in_folders` has found: a `Report`, with the table `pairs`."""

    @property
    def pairs(self) -> pd.DataFrame:
        """A row for each pair, the most changed first. Those that do not align come before all."""
        rows = [
            {"first": str(item.image), "second": str(item.references[0]), **record.notes}
            for item, record in self.records.items()
        ]
        return pd.DataFrame(rows).sort_values(
            ["changed_share", "is_unchanged"],
            ascending=[False, True],
            na_position="first",
            kind="stable",
            ignore_index=True,
        )

    @property
    def is_unchanged(self) -> bool:
        """Whether every file has a partner, and every pair agrees."""
        return bool(not (self.skipped or self.unmatched) and self.pairs["is_unchanged"].all())


class Differencing(Job):
    """Compares each item's image with its one reference."""

    def key_of(self, item: Item) -> str:
        ignore = self.settings.options.get("ignore")
        return fingerprint(
            super().key_of(item), isinstance(ignore, str | Path) and stamp_of(ignore)
        )

    def work(self, item: Item, key: str, progress: Progress) -> Record:
        settings = self.settings
        options: dict[str, Any] = {**settings.image_options, **settings.options}
        options |= {"probes": settings.probes} | (
            {"window": settings.window} if settings.window else {}
        )
        row = {"verdict": "They do not align", "is_unchanged": False}
        try:
            changes = differences(item.image, item.references[0], progress=progress, **options)
        except NotAligned:
            return Record(
                key,
                row | {"regions": None, "changed_share": None},
                {"regions": pd.DataFrame(columns=["label"])},
            )
        summary, texts = changes.summary(), changes.texts()
        row = {"verdict": texts["changed"].partition(", ")[0], "is_unchanged": changes.is_unchanged}
        row |= {name: summary[name] for name in ("regions", "changed_share", "compared_share")}
        row["strength"] = float(np.nanmax(changes.map))
        row |= {name: texts[name] for name in ("aligned", "exposure")}
        return Record(key, row, {"regions": changes.regions})


def differences_in_folders(
    first: FilePath,
    second: FilePath,
    *,
    scheduler: Any = None,
    progress: Progress = silent,
    **options: Any,
) -> FolderChanges:
    """Find what changed between the images of the same names in two folders.

    A pair is not compared again while its files and the options are as they were.

    Parameters
    ----------
    first, second
        The folders. Names are paths within them, without suffixes and in any letter case.
    scheduler
        A dask cluster's address or `Client`. Its workers must see the files at the same paths.
    progress
        Called with the share done.
    **options
        Those of `differences`.

    Returns
    -------
    FolderChanges
        Its `pairs` lists the most changed first, and `table("regions")` has every region.

    Examples
    --------
    >>> differences_in_folders("before", "after", smallest=20).pairs  # doctest: +SKIP
    """
    folders, items, report = (Path(first), Path(second)), [], FolderChanges()
    if not all(map(is_folder, folders)):
        raise InputError(f"Give two folders or two files, not {first} and {second}.")
    sides = [defaultdict(list, images_by_name(it, folders)) for it in folders]
    for name in sorted({*sides[0], *sides[1]}):
        ours, theirs = (side[name] for side in sides)
        if len(ours) == 1 == len(theirs):
            items.append(Item(ours[0], references=(theirs[0],)))
        else:
            reason = (
                "several files have its name" if ours and theirs else "the other folder lacks it"
            )
            report.unmatched |= dict.fromkeys([*ours, *theirs], reason)
    if not items:
        raise InputError(f"No image in {first} has one of the same name in {second}.")
    list(Differencing(Settings.of(**options)).run(items, report, progress, scheduler))
    report.check()
    return report
