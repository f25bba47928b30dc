"""`FolderIndex`: a folder's images, described once and ranked for any query."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..comparison.measures import nearness
from ..comparison.result import Nearness
from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..core.progress import Progress, part, silent
from ..core.threads import run_each
from ..io.cache import absolute
from ..io.folders import is_image
from ..io.reading import FilePath, read_image
from ..io.stamps import UNSETTLED, scan, stamp_of
from ..probes.selection import ProbeChoice
from . import places
from .duplicates import copy_groups
from .matches import match_maps
from .outliers import OTHER_KIND, USUAL, oddness
from .picks import commonest_kind, covering
from .report import DEFAULT, checked_rankings, measure_table, path_table, ranking_table
from .settings import IndexSettings, Query
from .store import Catalogue, State, Store
from .workers import Batch, described

SHORTLIST = 200
PAIR_BUDGET = 10_000_000
"""Steps for each image, past which a measure over classes is estimated."""

_KEPT_DESCRIPTIONS = 512
_ATTEMPTS = 5  # at catching up with a folder or a cache that others keep changing


@dataclass(frozen=True)
class Update:
    images: int
    """How many the index now holds."""
    read: int
    """How many files were new or changed."""
    dropped: int
    skipped: dict[str, str]
    """Each file that cannot be read, with the reason."""


class FolderIndex:
    """The images in and below a folder. Nothing is ever written there.

    Parameters
    ----------
    cache
        Where the index is kept: by default `NEARSETS_CACHE`, or else the user's cache folder.
    probes
        What makes images alike, as for `describe`. The default is colour and texture.
    window
        The side of a tile at the working size. The default gives about 400 tiles.
    value_range
        The raw values that count as 0 and 1, in all files and queries. By default each has its own.
    """

    def __init__(
        self,
        folder: FilePath,
        cache: FilePath | None = None,
        *,
        probes: ProbeChoice = None,
        window: int | None = None,
        value_range: Any = None,
    ) -> None:
        self.folder = absolute(folder)
        if not self.folder.is_dir():
            raise InputError(f"There is no folder {folder}. Choose a folder of images.")
        settings = self._settings = IndexSettings.of(probes, window, value_range)
        self._file = places.index_file(self.folder, cache, settings.choice)
        self._prefix = f"{self.folder}".rstrip(os.sep) + os.sep
        self._loaded: Catalogue | None = None
        self._judged: tuple[State, tuple[Floats, list[str]]] | None = None
        # The stamp is there to miss the cache once the file has changed.
        self._tiles = lru_cache(_KEPT_DESCRIPTIONS)(
            lambda path, stamp: settings.tiles(settings.read(path))
        )

    def __len__(self) -> int:
        return self._store.count()

    @property
    def skipped(self) -> dict[str, str]:
        """Each file that cannot be read, with the reason."""
        return {self._path(name): reason for name, reason in self._store.skipped().items()}

    def update(self, *, scheduler: Any = None, progress: Progress = silent) -> Update:
        """Read what is new or changed, and drop what is gone. Cancelling keeps what is done.

        `scheduler` is the address or the client of a dask.distributed cluster whose workers see
        the folder at the same path.
        """
        found = scan(self.folder, progress)
        for _ in range(_ATTEMPTS):
            birth, known = self._store.state().birth, self._store.stamps()
            gone = known.keys() - found.keys()
            due = [
                (name, at) for name, at in found.items() if at == UNSETTLED or at != known.get(name)
            ]
            self._store.write(gone=gone)
            self._read(due, scheduler, progress)
            if self._store.finish(birth):
                return Update(len(self), len(due), len(gone), self.skipped)
        raise InputError(f"Another program keeps resetting {self._file}. Use another cache folder.")

    def prepare(self, image: Any, region: Any = None, *, channel_axis: int | None = None) -> Query:
        """Describe a query once, for several calls that would each take `image` and `region`."""
        if isinstance(image, Query) and region is None:
            return image
        query = self._settings.query(image, region, channel_axis)
        as_indexed = region is None and channel_axis is None
        if as_indexed and self._loaded and isinstance(image, str | os.PathLike):
            name = str(Path(image).absolute()).removeprefix(self._prefix).replace(os.sep, "/")
            return replace(query, stored=self._loaded.signature_of(name, stamp_of(Path(image))))
        return query

    def query(
        self, image: Any, top: int | None = 20, *, measure: str = DEFAULT, **options: Any
    ) -> pd.DataFrame:
        """The best `top` images, or all with None: columns `path` and `score`, best first.

        `image` is an array or a file, in the folder or not. `measure` is "likeness", or one of
        "tnm", "thd", "thm" and "nnm". See `rankings` for the other options.
        """
        (ranking,) = self.rankings(image, [measure], top=top, **options).values()
        return ranking

    def rankings(
        self,
        image: Any,
        measures: Iterable[str],
        *,
        top: int | None = 20,
        region: Any = None,
        channel_axis: int | None = None,
        right: Iterable[FilePath] = (),
        wrong: Iterable[FilePath] = (),
        leave_out: Iterable[FilePath] = (),
        epsilon: float | None = None,
        shortlist: int | None = SHORTLIST,
        budget: int = PAIR_BUDGET,
        progress: Progress = silent,
    ) -> dict[str, pd.DataFrame]:
        """A ranking by each measure. The files returned are checked, so none is stale.

        Parameters
        ----------
        region
            A mask of the image's shape: find the images that contain this part.
        channel_axis
            As for `as_picture`.
        right, wrong
            Results that are, and are not, what is wanted. They steer the ranking by likeness.
        leave_out
            Files not to rank, such as the query's own.
        epsilon, budget
            For the nearness measures, as in `nearness`. Their tables also have the columns `exact`,
            `low` and `high` (an estimate's 95% interval), and `shortlist`.
        shortlist
            They rank so many images, or `top` if that is more: the best by likeness. None is all.
        """
        names = checked_rankings(measures)
        by_tiles = [name for name in names if name != DEFAULT]
        if not all(count is None or count >= 1 for count in (top, shortlist)):
            raise InputError("Ask for 1 or more results, and a shortlist of 1 or more.")
        query = self.prepare(image, region, channel_axis=channel_axis)
        marks = [list(map(self._name, paths)) for paths in (right, wrong, leave_out)]
        if both := set(marks[0]) & set(marks[1]):
            raise InputError(f"{min(both)} is marked both right and wrong. Choose one.")
        listed = shortlist and max(shortlist, top or 0)
        needed = top if not by_tiles else None if DEFAULT in names and top is None else listed
        fresh = needed and needed + (query.cell.checked if query.cell else 0)
        catalogue, scores, order = self._fresh_order(query, marks, fresh, progress)
        if query.cell and self._settings.probes is None:
            first = np.flatnonzero((scores[order] > 0) & (scores[order] < 1))[: query.cell.checked]
            rows = order[first]
            paths = [self._path(catalogue.names[row]) for row in rows]
            order[first] = rows[query.cell.best_first(paths, progress)]
            scores[order[first]] = scores[rows]

        paths = [self._path(catalogue.names[row]) for row in order[:needed].tolist()]
        tables = {DEFAULT: ranking_table(paths, scores[order[:needed]])}
        if by_tiles:
            paths = paths[:listed]
            own = query.sought_tiles

            def compare(row: int) -> Nearness:
                path = self._path(name := catalogue.names[row])
                stamp = stamp_of(path)
                kept = self._store.points(name, stamp)
                other = self._tiles(path, stamp) if kept is None else kept
                return nearness(own, other, epsilon=epsilon, measures=by_tiles, budget=budget)

            found = run_each(compare, order[: len(paths)].tolist(), progress)
            for name in by_tiles:
                tables[name] = measure_table(paths, [at.figures[name] for at in found], len(order))
        for name, table in tables.items():
            table.attrs = {"folder": str(self.folder), "measure": name, "images": len(order)}
            table.attrs["ranked"] = len(order if name == DEFAULT else paths)
        return {name: tables[name].iloc[:top] for name in names}

    def matches(
        self, image: Any, path: FilePath, *, region: Any = None, epsilon: float | None = None
    ) -> tuple[Floats, Floats]:
        """Where the query and a result match: two maps from 0 to 1, each covering its image."""
        path = self._path(self._name(path))
        query = self.prepare(image, region)
        if query.channels:
            query = query.arranged_as(self._settings.picture(path).channel_names)
        return match_maps(query, self._tiles(path, stamp_of(path)), epsilon)

    def cells(self, image: Any, path: FilePath, *, region: Any = None) -> pd.DataFrame:
        """Where a result has cells like the one that `region` covers in the query.

        The columns are the result's axes, such as `y` and `x`, then `radius` in its pixels, and
        `score`, a correlation. Of a stack, four evenly spaced planes are searched.
        """
        if (cell := self.prepare(image, region).cell) is None:
            raise InputError("Give a region that covers one cell, and under a tenth of the image.")
        picture = read_image(self._path(self._name(path)))
        table = pd.DataFrame(cell.places_in(picture), columns=[*picture.axes, "radius", "score"])
        return table.sort_values("score", ascending=False, ignore_index=True)

    def duplicates(
        self, other: "FolderIndex | FilePath | None" = None, *, progress: Progress = silent
    ) -> pd.DataFrame:
        """The groups of copies: columns `group`, from 1, and `path`. Nothing is deleted.

        A copy may be recompressed, resized, turned by right angles, mirrored or in another depth.
        With an `other` folder, these are the groups that have images in both.
        """
        if other is not None and not isinstance(other, FolderIndex):
            other = FolderIndex(other, self._file.parent)
        indexes = [self] if other is None else [self, other]
        if other is not None and (
            self.folder.is_relative_to(other.folder) or other.folder.is_relative_to(self.folder)
        ):
            raise InputError(
                "One folder lies in the other. Look for copies in the outer one alone."
            )
        sides = [index._current(part(progress, 0, 0.5)) for index in indexes]
        paths = [
            at._path(name) for at, side in zip(indexes, sides, strict=True) for name in side.names
        ]
        groups = copy_groups(sides, paths.__getitem__, part(progress, 0.5, 1))
        table = path_table([paths[row] for group in groups for row in group])
        table.insert(0, "group", np.repeat(np.arange(len(groups)) + 1, list(map(len, groups))))
        return table

    def outliers(self, *, progress: Progress = silent) -> pd.DataFrame:
        """Every image, the least like the rest first: columns `path`, `score` and `reason`.

        The score counts robust standard deviations from what is usual in this folder. From 2.5 on,
        the reason is "empty", "saturated", "out of focus" or "another kind of image".
        """
        catalogue = self._current(part(progress, 0, 0.5))
        scores, reasons = self._oddness(catalogue, part(progress, 0.5, 1))
        table = ranking_table(list(map(self._path, catalogue.names)), scores, reason=reasons)
        return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)

    def pick(self, count: int = 10, *, progress: Progress = silent) -> pd.DataFrame:
        """Images to annotate, which together cover the folder, the most useful first.

        The columns are `path`, and `stands_for`: how many images are nearest to that one.
        Empty, saturated and blurred images are passed over. One classifier must take the picks, so
        if the folder mixes grey, colour, channels or pixel sizes, they are of the commonest kind.
        """
        if count < 1:
            raise InputError(f"Pick 1 or more images, not {count}.")
        catalogue = self._current(part(progress, 0, 0.5))
        sound = np.isin(self._oddness(catalogue, part(progress, 0.5, 1))[1], (USUAL, OTHER_KIND))
        among = commonest_kind(catalogue.kinds)
        chosen, sizes = covering(catalogue.points[among], count, sound[among])
        paths = [self._path(catalogue.names[row]) for row in among[chosen]]
        return path_table(paths, stands_for=sizes)

    def map(self, *, progress: Progress = silent) -> pd.DataFrame:
        """A point for each image, with alike ones close together: columns `path`, `x` and `y`."""
        catalogue = self._current(progress)
        x, y = np.pad(catalogue.points[:, :2], ((0, 0), (0, 1))).T[:2]
        return path_table(list(map(self._path, catalogue.names)), x=x, y=y)

    def thumbnails(self, paths: Iterable[FilePath]) -> list[bytes | None]:
        """A small JPEG of each, or None for a file that the index does not hold."""
        return self._store.thumbnails(list(map(self._name, paths)))

    @property
    def _store(self) -> Store:
        return Store(self._file, self._settings.key)

    def _path(self, name: str) -> str:
        return self._prefix + name.replace("/", os.sep)

    def _name(self, path: FilePath) -> str:
        """From a path that is absolute, from the working directory, or from the folder."""
        given = Path(path)
        for whole in (given, absolute(given.parent) / given.name):
            if whole.is_relative_to(self.folder):
                return whole.relative_to(self.folder).as_posix()
        if given.is_absolute() or not is_image(self.folder / given):
            raise InputError(f"{path} is not in {self.folder}. Name a file among the results.")
        return given.as_posix()

    def _read(self, files: Batch, scheduler: Any, progress: Progress) -> None:
        done = 0
        batches = described(
            files, self._settings, self.folder, scheduler, lambda _: progress(done / len(files))
        )
        with closing(batches):
            for entries in batches:
                self._store.write(entries)
                done += len(entries)
                progress(done / len(files))

    def _catalogue(self, progress: Progress) -> Catalogue:
        for _ in range(_ATTEMPTS):
            if not self._store.state().complete:
                self.update(progress=progress)
            if self._loaded is None or self._loaded.state != self._store.state():
                self._loaded = None  # two would not fit where one does
                self._loaded = self._store.catalogue()
            if self._loaded.state.complete:
                if not self._loaded.names:
                    raise InputError(
                        f"There is no readable image in {self.folder}. Choose another."
                    )
                return self._loaded
        raise InputError(f"Another program keeps resetting {self._file}. Use another cache folder.")

    def _current(self, progress: Progress) -> Catalogue:
        """An answer about the whole folder needs all of it to be up to date."""
        self.update(progress=progress)
        return self._catalogue(progress)

    def _oddness(self, catalogue: Catalogue, progress: Progress) -> tuple[Floats, list[str]]:
        if self._judged is None or self._judged[0] != catalogue.state:
            found = oddness(catalogue.signatures, catalogue.points, catalogue.qualities, progress)
            self._judged = catalogue.state, found
        return self._judged[1]

    def _fresh_order(
        self, query: Query, marks: Sequence[list[str]], needed: int | None, progress: Progress
    ) -> tuple[Catalogue, Floats, Integers]:
        """Rank by likeness, catching up with the folder until the rows `needed` are true to it."""
        restless: list[str] = []
        attempts = 0
        while True:
            catalogue = self._catalogue(progress)
            right, wrong, left_out = (
                [catalogue.rows[name] for name in names if name in catalogue.rows]
                for names in (marks[0], marks[1], marks[2] + restless)
            )
            scores = query.scores(catalogue, right, wrong, left_out)
            order = np.argsort(-scores, kind="stable")[: len(scores) - len(set(left_out))]
            stale = [
                catalogue.names[row]
                for row in order[:needed].tolist()
                if stamp_of(self._path(catalogue.names[row])) != catalogue.stamps[row]
            ]
            if not stale:
                return catalogue, scores, order
            del catalogue
            attempts += 1
            if attempts < _ATTEMPTS:
                self.update(progress=progress)  # where one file has changed, others often have
            else:
                restless += stale  # they are being written all the time
