"""The one run over a folder: it resumes, skips what fails, and reports what became of each file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.cache import fingerprint
from ..core.cluster import connected, run_on, tasks_in_hand
from ..core.errors import InputError
from ..core.progress import Progress, each, silent
from ..core.threads import side_by_side, thread_count
from ..io.cache import absolute, cache_folder
from ..io.scenes import split_scene
from ..io.stamps import stamp_of
from .pairing import Item
from .records import Record, Records
from .settings import Settings

_BYTES_A_THREAD = 2**22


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
        self,
        items: Sequence[Item],
        report: Report,
        progress: Progress = silent,
        scheduler: Any = None,
    ) -> Iterator[Item]:
        """Add each item to the report, and yield those with a result. A bad file stops no other.

        Small images go side by side, and large ones get all threads in turn. With a `scheduler`,
        they go to a dask cluster whose workers see the files at the same paths.
        """
        # An image's items stay together, so that it is prepared only once.
        groups = [list(group) for _, group in groupby(items, lambda item: item.image)]
        with connected(scheduler) as client:
            threads = tasks_in_hand(client) if client else thread_count()

            def do(group: list[Item], share: Progress) -> list[tuple[Item, Record | str, bool]]:
                return [(it, *self._outcome(it, client, own)) for it, own in each(group, share)]

            def threads_for(group: list[Item]) -> int:
                return 1 if client else _threads_for(group[0].image)

            outcomes = side_by_side(do, groups, threads_for, threads, progress)
            with closing(outcomes):
                for item, outcome, is_unchanged in chain.from_iterable(outcomes):
                    if isinstance(outcome, str):
                        report.skipped[item.labels or item.image] = outcome
                        continue
                    report.unchanged += [item] * is_unchanged
                    report.records[item] = outcome
                    yield item

    def work_on(self, client: Any, item: Item, key: str, progress: Progress) -> Record:
        """Do an item's `work` on a cluster, or without one here."""
        if client is None:
            return self.work(item, key, progress)
        work = partial(self.work, item.absolute(), key)
        return run_on(client, self.settings.if_same(work), progress)

    def _outcome(self, item: Item, client: Any, progress: Progress) -> tuple[Record | str, bool]:
        """Give an item's record or why it has none, and whether that is from an earlier run."""
        try:
            name, key = self.name_of(item), self.key_of(item)
            record = self.records.get(name)
            if record.key == key and self.is_intact(record):
                return record, True
            self.keep(name, record := self.work_on(client, item, key, progress))
        except MemoryError:
            return "There is not enough memory. Save it as zarr.", False
        except (InputError, OSError) as error:
            return getattr(error, "strerror", None) or str(error), False
        return record, False


def _threads_for(image: Path) -> int:
    """Go by the file's size, so that the images in hand cannot fill the memory together."""
    with suppress(OSError):
        if (file := split_scene(image)[0]).is_file():
            return 1 + file.stat().st_size // _BYTES_A_THREAD
    return thread_count()
