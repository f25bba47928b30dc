"""The one run over a folder: it resumes, skips what fails, and reports what became of each file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..core.cache import fingerprint
from ..core.errors import InputError
from ..core.progress import Progress, each, silent
from ..io.cache import absolute, cache_folder
from ..io.stamps import stamp_of
from .pairing import Item
from .records import Record, Records
from .settings import Settings


@dataclass(eq=False)
class Report:
    """What a run over a folder has done.

    Attributes
    ----------
    records
        The result of each image that has one.
    unchanged
        Those of them that come from an earlier run.
    skipped
        The files that could not be done, and why.
    unmatched
        The files with no partner or with several, and why.
    """

    records: dict[Item, Record] = field(default_factory=dict, repr=False)
    unchanged: list[Item] = field(default_factory=list)
    skipped: dict[Path, str] = field(default_factory=dict)
    unmatched: dict[Path, str] = field(default_factory=dict)

    @property
    def resumed(self) -> int:
        """How many results come from an earlier run."""
        return len(self.unchanged)

    def table(self, title: str) -> pd.DataFrame:
        """Join the images' tables of one title, with the names of their files in front.

        Parameters
        ----------
        title
            For objects, "objects" has a row for each, and "images" one for each image and time.

        Returns
        -------
        pandas.DataFrame
        """
        tables = [record.tables[title] for record in self.records.values()]
        names = pd.DataFrame([item.names for item in self.records])
        names = names.iloc[names.index.repeat(list(map(len, tables)))].reset_index(drop=True)
        joined = pd.concat(
            [table for table in tables if len(table)] or tables[:1], ignore_index=True
        )
        counts = joined.filter(regex="^count_")  # An image need not have objects of every class.
        joined[counts.columns] = counts.fillna(0).astype(int)
        return pd.concat([names, joined], axis=1)

    def check(self) -> None:
        """Raise the first image's error if no image has a result."""
        if not self.records:
            reason = next(iter(self.skipped.values()))
            raise InputError(
                "None of the images could be done. " * (len(self.skipped) > 1) + reason
            )


class Job(ABC):
    """What to do with each item. Its records are in the user's cache, unless it has a project."""

    def __init__(self, settings: Settings, records: Records | None = None) -> None:
        self.settings, self.records = settings, records or Records(cache_folder() / "records")

    @abstractmethod
    def work(self, item: Item, key: str, progress: Progress) -> Record: ...

    def name_of(self, item: Item) -> str:
        """Name an item's record."""
        return f"{type(self).__name__} {list(map(absolute, item.files))}"

    def key_of(self, item: Item) -> str:
        """Return the fingerprint of all that an item's result depends on."""
        return fingerprint(self.settings.fingerprint, list(map(stamp_of, item.files)))

    def is_intact(self, record: Record) -> bool:
        """Tell whether what a record speaks of is still there."""
        return True

    def keep(self, name: str, record: Record) -> None:
        with suppress(InputError):  # Without its record, an item is only done again.
            self.records.put(name, record)

    def run(
        self, items: Sequence[Item], report: Report, progress: Progress = silent
    ) -> Iterator[Item]:
        """Add each item to the report, and yield those with a result. A bad file stops no other."""
        for item, share in each(items, progress):
            try:
                name, key = self.name_of(item), self.key_of(item)
                record = self.records.get(name)
                if record.key == key and self.is_intact(record):
                    report.unchanged.append(item)
                else:
                    record = self.work(item, key, share)
                    self.keep(name, record)
            except (InputError, OSError, MemoryError) as error:
                reason = getattr(error, "strerror", None) or str(error)
                is_large = isinstance(error, MemoryError)
                report.skipped[item.labels or item.image] = (
                    "There is not enough memory. Save it as zarr." if is_large else reason
                )
            else:
                report.records[item] = record
                yield item
