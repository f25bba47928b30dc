"""What the Folder query dock has found: a search, and a survey of the whole folder."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..._viewer.images import ImageView
from ..._viewer.workers import background
from ...core.progress import Progress, part
from ...probes.selection import ProbeChoice
from ...retrieval.index import FolderIndex
from ...retrieval.query import Query
from ...retrieval.report import picks_summary
from ...retrieval.survey import USUAL

Fetch = Callable[[list[str]], list[bytes | None]]
"""Gives the thumbnails of some files."""

OUTLIERS, COPIES, PICKS = "outliers", "copies", "to annotate"

_ALWAYS_RESCANNED = 5000  # Looking at so few files again is too quick to notice.
_NAMED = 3


@dataclass(frozen=True, eq=False)
class Search:
    """The rankings of a folder for one query."""

    key: object
    """All that was asked for."""
    index: FolderIndex
    image: ImageView
    query: Query
    epsilon: float
    rankings: dict[str, pd.DataFrame]
    skipped: dict[str, str]


class Survey(NamedTuple):
    """A folder's map, and one list of its images."""

    key: object
    points: pd.DataFrame
    table: pd.DataFrame
    captions: list[str]
    summary: str
    thumbnails: Fetch


@dataclass
class QueryState:
    """The dock fills this in as results come, and its controls show it."""

    search: Search | None = None
    survey: Survey | None = None
    marks: dict[str, bool] = field(default_factory=dict)
    """Whether each marked result is right or wrong."""
    marked_for: object = None
    """The query that the marks belong to."""
    _index: tuple[object, FolderIndex] | None = None

    def forget(self) -> None:
        """Drop all results, so that the folder is read again."""
        self.search = self.survey = self._index = None

    async def index(self, folder: str, probes: ProbeChoice) -> FolderIndex:
        """Give the folder's index. The last one stays in memory, and is updated if it is small."""
        key = folder, probes
        kept = self._index[1] if self._index and self._index[0] == key else None

        def work(progress: Progress) -> FolderIndex:
            index = kept or FolderIndex(folder, probes=probes)
            if index is not kept or len(index) <= _ALWAYS_RESCANNED:
                index.update(progress=progress)
            return index

        self._index = key, await background(work)
        return self._index[1]


def survey(
    key: object, index: FolderIndex, listing: str, count: int, other: str, progress: Progress
) -> Survey:
    """Map a folder and make one of its lists, off the main thread."""
    points, rest = index.map(progress=part(progress, 0, 0.2)), part(progress, 0.2, 1)
    second = FolderIndex(other) if other and listing == COPIES else None
    if listing == COPIES:
        table = index.duplicates(second, progress=rest)
        captions = [
            f"group {row.group:,}" + ", keep" * bool(row.keep) for row in table.itertuples()
        ]
        summary = (
            f"Groups of copies{' across the two folders' * bool(other)}: "
            f"{table['group'].nunique():,}. The largest file of each is marked to keep. "
            "Nothing is deleted."
        )
    elif listing == PICKS:
        table = index.pick(count, progress=rest)
        captions = [f"stands for {size:,}" for size in table["stands_for"]]
        summary = picks_summary(table, len(points))
    else:
        table = index.outliers(progress=rest)
        table = table[table["reason"] != USUAL]
        captions = [reason.removesuffix(" of image") for reason in table["reason"]]
        summary = f"Unlike the rest: {len(table):,} of {len(points):,} images."

    def thumbnails(paths: list[str]) -> list[bytes | None]:
        return [
            (second if second and second.folder in Path(path).parents else index).thumbnails(
                [path]
            )[0]
            for path in paths
        ]

    if skipped := [Path(path).name for path in index.skipped]:
        more = f" and {len(skipped) - _NAMED:,} more" * (len(skipped) > _NAMED)
        summary += f" Could not be read: {', '.join(skipped[:_NAMED])}{more}."
    return Survey(key, points, table, captions, summary, thumbnails)
