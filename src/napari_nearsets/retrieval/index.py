"""`FolderIndex`: a folder's images, described once and ranked for any query."""

import itertools
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from ..comparison.measures import checked_measures, nearness
from ..comparison.result import MeasureValue, Nearness
from ..core.arrays import Floats
from ..core.cache import Cache
from ..core.errors import InputError
from ..core.progress import Progress, part, silent
from ..core.threads import run_each
from ..io.cache import absolute
from ..io.folders import is_image
from ..io.reading import FilePath
from ..io.sources import ImageLike, ImageOptions, LabelsLike
from ..io.stamps import UNSETTLED, scan, size_of, stamp_of
from ..probes.description import Description
from ..probes.selection import ProbeChoice
from ..sets.space import Space
from .duplicates import copy_groups
from .query import Query
from .report import DEFAULT, RANKINGS, best_first, measure_table, path_table
from .settings import IndexSettings
from .store import Catalogue, Store, index_file
from .survey import OTHER_KIND, USUAL, commonest_kind, covering, outlier_scores
from .workers import describe_files

if TYPE_CHECKING:
    from distributed import Client

SHORTLIST = 200
PAIR_BUDGET = 10_000_000
"""Steps for each pair of an index's own tiles, past which a measure is estimated."""

_UPDATES_A_QUERY = 4
"""After so many updates, a query leaves out the files that still keep changing."""


@dataclass(frozen=True)
class Update:
    """What `FolderIndex.update` did."""

    images: int
    """How many images the index now holds."""
    read: int
    """How many files were new or changed."""
    dropped: int
    skipped: dict[str, str]
    """Each file that cannot be read, with the reason."""


class FolderIndex:
    """The images in and below a folder, to search and to survey. Nothing is ever written there.

    Parameters
    ----------
    folder
        The folder of images.
    cache
        Where the index is kept: by default `NEARSETS_CACHE`, or else the user's cache folder.
    probes
        What makes images alike, as for `describe`. The default is colour and texture.
    window
        The side of a tile at the working size. The default gives about 400 tiles.
    **options
        How to take every file and query, such as `channels`, `axes`, `spacing`, `unit` and
        `value_range`. See `as_picture`. Each choice of options has an index of its own.

    Examples
    --------
    >>> from tempfile import mkdtemp
    >>> from skimage import data
    >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
    >>> Path(index.query(data.coins())["path"][0]).name
    'coins.png'
    """

    def __init__(
        self,
        folder: FilePath,
        cache: FilePath | None = None,
        *,
        probes: ProbeChoice = None,
        window: int | None = None,
        **options: Unpack[ImageOptions],
    ) -> None:
        self.folder = absolute(folder)
        if not self.folder.is_dir():
            raise InputError(f"There is no folder {folder}. Choose a folder of images.")
        self.settings = IndexSettings.of(probes, window, **options)
        self._store = Store(index_file(self.folder, cache, self.settings.choice), self.settings.key)
        self._prefix = os.path.join(self.folder, "")  # noqa: PTH118
        # It can be larger than the memory cache's bound, and every query needs all of it.
        self._loaded: Catalogue | None = None
        self._described = Cache()

    def __len__(self) -> int:
        return self._store.count()

    @property
    def skipped(self) -> dict[str, str]:
        """Each file that cannot be read, with the reason."""
        return {self._path(name): reason for name, reason in self._store.skipped().items()}

    def update(
        self, *, scheduler: "str | Client | None" = None, progress: Progress = silent
    ) -> Update:
        """Read what is new or changed, and drop what is gone. Cancelling keeps what is done.

        Parameters
        ----------
        scheduler
            The address or the client of a dask.distributed cluster whose workers see the folder
            at the same path.
        progress
            Called with the share done.

        Returns
        -------
        Update
            How many `images` there are, how many were `read` and `dropped`, and those `skipped`.

        Examples
        --------
        >>> from tempfile import mkdtemp
        >>> from skimage import data
        >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
        >>> index.update().read > 0, index.update().read
        (True, 0)
        """
        store, stamps = self._store, scan(self.folder, progress)
        known = store.stamps()
        gone = known.keys() - stamps
        store.write(gone=gone)
        due = [file for file in stamps.items() if file[1] == UNSETTLED or file not in known.items()]
        if due:
            job = self.folder, self.settings, store, progress
            describe_files(due, *job, scheduler, may_start_processes=True)
            # A helper process may have died, or the cache may have been cleared meanwhile.
            known = store.stamps()
            left = (name for name in stamps if known.get(name) not in (stamps[name], UNSETTLED))
            describe_files([(name, stamps[name]) for name in left], *job)
        store.mark_complete()
        return Update(len(self), len(due), len(gone), self.skipped)

    def prepare(
        self,
        image: ImageLike | Query,
        region: LabelsLike | None = None,
        **options: Unpack[ImageOptions],
    ) -> Query:
        """Describe a query once, for several calls that would each take `image` and `region`.

        Parameters
        ----------
        image
            An array, a picture or a file, in the folder or not.
        region
            A mask of the image's shape, to find the images that contain this part.
        **options
            How to take the image, where that differs from the index's files. See `as_picture`.

        Returns
        -------
        Query
            Pass it in place of an image.

        Examples
        --------
        >>> from tempfile import mkdtemp
        >>> from skimage import data
        >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
        >>> query = index.prepare(data.coins())
        >>> len(index.query(query, 2)), len(index.query(query, 3, measure="nnm"))
        (2, 3)
        """
        if isinstance(image, Query):
            if region is not None:
                raise InputError("This query is prepared already. Give its region to `prepare`.")
            return image
        query, catalogue = self.settings.query(image, region, **options), self._loaded
        # Chosen probes may be slow, as a network is, so a file's stored signature is used.
        is_as_indexed = region is None and not options and isinstance(image, str | os.PathLike)
        if is_as_indexed and catalogue and self.settings.probes:
            path = Path(image).absolute()  # type: ignore[arg-type]
            row = catalogue.rows.get(str(path).removeprefix(self._prefix).replace(os.sep, "/"))
            if row is not None and catalogue.stamps[row] == stamp_of(path):
                return replace(query, stored=catalogue.signatures[row].copy())
        return query

    def query(
        self,
        image: ImageLike | Query,
        top: int | None = 20,
        *,
        measure: str = DEFAULT,
        **options: Any,
    ) -> pd.DataFrame:
        """Rank the folder's images by how near they are to one image.

        Parameters
        ----------
        image
            An array, a picture or a file, in the folder or not.
        top
            How many results to give, or None for all.
        measure
            "likeness", or one of "tnm", "thd", "thm" and "nnm".
        **options
            As for `rankings`, such as `region`, `right`, `wrong` and `channels`.

        Returns
        -------
        DataFrame
            The columns `path` and `score`, best first.

        Examples
        --------
        >>> from tempfile import mkdtemp
        >>> from skimage import data
        >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
        >>> best = index.query(data.moon(), top=1)
        >>> Path(best["path"][0]).name
        'moon.png'
        """
        (ranking,) = self.rankings(image, [measure], top=top, **options).values()
        return ranking

    def rankings(
        self,
        image: ImageLike | Query,
        measures: Iterable[str],
        *,
        top: int | None = 20,
        region: LabelsLike | None = None,
        right: Iterable[FilePath] = (),
        wrong: Iterable[FilePath] = (),
        leave_out: Iterable[FilePath] = (),
        epsilon: float | None = None,
        shortlist: int | None = SHORTLIST,
        budget: int | None = None,
        progress: Progress = silent,
        **options: Unpack[ImageOptions],
    ) -> dict[str, pd.DataFrame]:
        """Rank the folder by several measures. The files returned are checked, so none is stale.

        Parameters
        ----------
        image, region, **options
            As for `prepare`.
        measures
            Some of "likeness", "tnm", "thd", "thm" and "nnm".
        top
            How many results to give, or None for all.
        right, wrong
            Results that are, and are not, what is wanted. They steer the ranking by likeness.
        leave_out
            Files not to rank, such as the query's own.
        epsilon, budget
            For the nearness measures. Those are as from `compare`, unless the index was given
            `probes` or a `window`: it then compares its own tiles, at its own working size.
        shortlist
            The nearness measures rank so many images, or `top` if that is more: the best by
            likeness. None is all.
        progress
            Called with the share done.

        Returns
        -------
        dict of DataFrame
            For each measure, the columns `path` and `score`, best first. A nearness measure also
            has `exact`, `low` and `high` (an estimate's 95% interval), and `shortlist`.

        Examples
        --------
        >>> from tempfile import mkdtemp
        >>> from skimage import data
        >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
        >>> list(index.rankings(data.moon(), ["nnm"])["nnm"])
        ['path', 'score', 'exact', 'low', 'high', 'shortlist']
        """
        names = checked_measures(measures, RANKINGS)
        by_tiles = [name for name in names if name != DEFAULT]
        if not all(count is None or count >= 1 for count in (top, shortlist)):
            raise InputError("Ask for 1 or more results, and a shortlist of 1 or more.")
        query = self.prepare(image, region, **options)
        marks = [list(map(self._name, paths)) for paths in (right, wrong, leave_out)]
        if both := set(marks[0]) & set(marks[1]):
            raise InputError(f"{min(both)} is marked both right and wrong. Choose one.")
        listed = shortlist and max(shortlist, top or 0)
        needed = listed if by_tiles and (top or DEFAULT not in names) else top
        cell = None if self.settings.probes else query.cell
        checked = needed and needed + (cell.checked if cell else 0)
        files, scores, count = self._ranked(query, marks, checked, progress)
        if cell:
            first = np.flatnonzero((scores > 0) & (scores < 1))[: cell.checked]
            paths = list(map(self._path, files[first]))
            files[first] = files[first[cell.best_first(paths, self.settings.picture, progress)]]
        paths = list(map(self._path, files))
        tables = {DEFAULT: path_table(paths, score=scores)}
        if by_tiles:
            options_of_pair: Any = {"epsilon": epsilon, "measures": by_tiles, "budget": budget}
            results = self._nearness(query, list(files[:listed]), options_of_pair, progress)
            for name in by_tiles:
                tables[name] = measure_table(paths[:listed], results, name, count)
        for name, table in tables.items():
            ranked = count if name == DEFAULT else len(table)
            table.attrs = {"folder": str(self.folder), "measure": name}
            table.attrs |= {"images": count, "ranked": ranked}
            if name != DEFAULT and self.settings.has_own_tiles:
                table.attrs["index_window"] = self.settings.window
        return {name: tables[name].iloc[:top] for name in names}

    def matches(
        self,
        image: ImageLike | Query,
        path: FilePath,
        *,
        region: LabelsLike | None = None,
        epsilon: float | None = None,
        **options: Unpack[ImageOptions],
    ) -> tuple[Floats, Floats]:
        """Map where a query and one of its results match.

        Parameters
        ----------
        image, region, **options
            As for `prepare`.
        path
            A file of the folder.
        epsilon
            How far apart alike tiles may be. The default comes from the probes.

        Returns
        -------
        on_query, on_result : ndarray
            A value from 0 to 1 for each tile, or NaN. Each map covers its whole image.

        Examples
        --------
        >>> from tempfile import mkdtemp
        >>> from skimage import data
        >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
        >>> on_query, on_result = index.matches(data.moon(), "moon.png")
        >>> float(on_result.min())
        1.0
        """
        query, name = self.prepare(image, region, **options), self._name(path)
        if query.sheet.kind == "channels":
            query = query.arranged_as(self.settings.picture(self._path(name)).channel_names)
        return query.matches(self._tiles(name), epsilon)

    def cells(
        self,
        image: ImageLike | Query,
        path: FilePath,
        *,
        region: LabelsLike | None = None,
        **options: Unpack[ImageOptions],
    ) -> pd.DataFrame:
        """Find where a result has cells like the one that `region` covers in the query.

        Parameters
        ----------
        image, region, **options
            As for `prepare`.
        path
            A file of the folder. Of a stack, four evenly spaced planes are searched.

        Returns
        -------
        DataFrame
            A row for each cell, best first: the result's axes, such as `y` and `x`, then `radius`
            in its pixels, and `score`, a correlation.

        Examples
        --------
        >>> from tempfile import mkdtemp
        >>> from skimage import data
        >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
        >>> coin = np.hypot(*(np.indices((303, 384)).T - (124, 45)).T) < 20
        >>> table = index.cells(data.coins(), "coins.png", region=coin)
        >>> list(table), len(table) > 10
        (['y', 'x', 'radius', 'score'], True)
        """
        if (cell := self.prepare(image, region, **options).cell) is None:
            raise InputError("Give a region that covers one cell, and under a tenth of the image.")
        picture = self.settings.picture(self._path(self._name(path)))
        columns = [*picture.axes, "radius", "score"]
        return best_first(pd.DataFrame(cell.places_in(picture), columns=columns))

    def duplicates(
        self, other: "FolderIndex | FilePath | None" = None, *, progress: Progress = silent
    ) -> pd.DataFrame:
        """Find the groups of copies. Nothing is deleted.

        A copy may be recompressed, resized, turned by right angles, mirrored or in another depth.

        Parameters
        ----------
        other
            Another folder or its index, for only the groups that have images in both.
        progress
            Called with the share done.

        Returns
        -------
        DataFrame
            The columns `group`, from 1, `path`, and `keep`, which suggests the largest file of each
            group as the one that has lost least.

        Examples
        --------
        >>> from tempfile import mkdtemp
        >>> from skimage import data
        >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
        >>> copies = index.duplicates()
        >>> [Path(path).name for path in copies["path"]]
        ['chessboard_GRAY.png', 'chessboard_RGB.png']
        """
        indexes = [self]
        if other is not None:
            if not isinstance(other, FolderIndex):
                other = FolderIndex(other, self._store.path.parent, **self.settings.options)
            outer, inner = sorted([self._prefix, other._prefix])
            if inner.startswith(outer):
                raise InputError("One folder lies in the other. Look in the outer one alone.")
            indexes.append(other)
        sides = [index._current(progress) for index in indexes]
        paths = [*itertools.chain(*map(FolderIndex._paths, indexes, sides))]
        read = self.settings.picture
        groups = copy_groups(
            sides, lambda row, size: read(paths[row], size), part(progress, 0.5, 1)
        )
        table = path_table([paths[row] for group in groups for row in group])
        table.insert(0, "group", np.repeat(np.arange(len(groups)) + 1, list(map(len, groups))))
        sizes = table["path"].map(size_of).groupby(table["group"])
        table["keep"] = sizes.rank("first", ascending=False) == 1
        return table

    def outliers(self, *, progress: Progress = silent) -> pd.DataFrame:
        """Score every image by how unlike the rest of the folder it is.

        Parameters
        ----------
        progress
            Called with the share done.

        Returns
        -------
        DataFrame
            The columns `path`, `score` and `reason`, the highest score first. The score counts
            robust standard deviations from what is usual in this folder. From 2.5 on, the reason
            is "empty", "saturated", "out of focus" or "another kind of image".

        Examples
        --------
        >>> from tempfile import mkdtemp
        >>> from skimage import data
        >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
        >>> list(index.outliers())
        ['path', 'score', 'reason']
        """
        catalogue = self._current(progress)
        scores, reasons = outlier_scores(catalogue, part(progress, 0.5, 1))
        return best_first(path_table(self._paths(catalogue), score=scores, reason=reasons))

    def pick(self, count: int = 10, *, progress: Progress = silent) -> pd.DataFrame:
        """Pick images to annotate, which together cover the folder.

        Empty, saturated and blurred images are passed over. One classifier must take the picks, so
        if the folder mixes grey, colour, channels or pixel sizes, they are of the commonest kind.

        Parameters
        ----------
        count
            How many images to pick.
        progress
            Called with the share done.

        Returns
        -------
        DataFrame
            The columns `path`, the most useful first, and `stands_for`: how many images are
            nearest to that one.

        Examples
        --------
        >>> from tempfile import mkdtemp
        >>> from skimage import data
        >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
        >>> index.pick(3).shape
        (3, 2)
        """
        if count < 1:
            raise InputError(f"Pick 1 or more images, not {count}.")
        catalogue = self._current(progress)
        sound = np.isin(outlier_scores(catalogue, part(progress, 0.5, 1))[1], (USUAL, OTHER_KIND))
        among = commonest_kind(catalogue.kinds)
        chosen, sizes = covering(catalogue.points[among], count, sound[among])
        paths = [self._path(catalogue.names[row]) for row in among[chosen]]
        return path_table(paths, stands_for=sizes)

    def map(self, *, progress: Progress = silent) -> pd.DataFrame:
        """Give each image a point in the plane, with alike ones close together.

        Parameters
        ----------
        progress
            Called with the share done.

        Returns
        -------
        DataFrame
            The columns `path`, `x` and `y`.

        Examples
        --------
        >>> from tempfile import mkdtemp
        >>> from skimage import data
        >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
        >>> list(index.map())
        ['path', 'x', 'y']
        """
        catalogue = self._current(progress)
        # A folder of one image has one axis.
        x, y = catalogue.points.take([0, 1], axis=1, mode="clip").T
        return path_table(self._paths(catalogue), x=x, y=y)

    def thumbnails(self, paths: Iterable[FilePath]) -> list[bytes | None]:
        """Fetch small pictures of some files from the index.

        Parameters
        ----------
        paths
            Files of the folder.

        Returns
        -------
        list of bytes or None
            A JPEG of each, or None for a file that the index does not hold.

        Examples
        --------
        >>> from tempfile import mkdtemp
        >>> from skimage import data
        >>> index = FolderIndex(data.__path__[0], cache=mkdtemp())
        >>> index.thumbnails(index.map()["path"])[0][6:10]
        b'JFIF'
        """
        return [self._store.thumbnail(self._name(path)) for path in paths]

    def _path(self, name: str) -> str:
        return self._prefix + name.replace("/", os.sep)

    def _paths(self, catalogue: Catalogue) -> list[str]:
        return list(map(self._path, catalogue.names))

    def _name(self, path: FilePath) -> str:
        """Name a file whose path is absolute, from the working directory, or from the folder."""
        given = Path(path)
        for whole in (given, absolute(given.parent) / given.name):
            if whole.is_relative_to(self.folder):
                return whole.relative_to(self.folder).as_posix()
        if given.is_absolute() or not is_image(self.folder / given):
            raise InputError(f"{path} is not in {self.folder}. Name a file among the results.")
        return given.as_posix()

    def _nearness(
        self, query: Query, names: list[str], options: Any, progress: Progress
    ) -> list[Nearness]:
        """Measure each pair as `compare` does, or by the index's own tiles if those were chosen."""
        if self.settings.has_own_tiles:
            sought = Space.of(query.sought_tiles)
            options = options | {"budget": options["budget"] or PAIR_BUDGET}

            def by_own_tiles(name: str) -> Nearness:
                points = kept.pop(name, None)
                points = self._tiles(name).points if points is None else points
                theirs = replace(sought, points=points.reshape(-1, sought.points.shape[1]))
                return nearness(sought, theirs, **options)

            kept = self._store.points({name: stamp_of(self._path(name)) for name in names})
            return run_each(by_own_tiles, names, progress)

        def by_compare(name: str) -> Nearness:
            try:
                pair = query.compared_with(self.settings.picture(self._path(name)))
            except InputError:  # The two have other channels.
                return Nearness(dict.fromkeys(options["measures"], MeasureValue(math.nan)))
            return pair.nearness(**options)

        return run_each(by_compare, names, progress)

    def _tiles(self, name: str) -> Description:
        path = self._path(name)
        return self._described.get((name, stamp_of(path)), lambda: self.settings.query(path).tiles)

    def _catalogue(self, progress: Progress) -> Catalogue:
        """Give what the index holds, having finished it if no update has."""
        if not (self._loaded and self._loaded.revision == (self._store.revision() or "")):
            self._loaded = None  # Two would not fit where one does.
            self._loaded = self._store.catalogue()
        if not self._loaded.revision:
            self.update(progress=progress)
            self._loaded = self._store.catalogue()
        if not self._loaded.names:
            raise InputError(f"There is no readable image in {self.folder}. Choose another.")
        return self._loaded

    def _current(self, progress: Progress) -> Catalogue:
        """Bring all of the index up to date, as an answer about the whole folder needs."""
        updating = part(progress, 0, 0.5)
        self.update(progress=updating)
        return self._catalogue(updating)

    def _ranked(
        self, query: Query, marks: Sequence[list[str]], top: int | None, progress: Progress
    ) -> tuple[Any, Floats, int]:
        """Give the names and scores of the `top` images by likeness, and how many were ranked."""
        changing: list[str] = []
        for attempt in itertools.count():
            catalogue = self._catalogue(progress)
            right, wrong, left_out = (
                [catalogue.rows[name] for name in names if name in catalogue.rows]
                for names in (*marks[:2], marks[2] + changing)
            )
            scores = query.scores(catalogue, right, wrong, left_out)
            count = len(scores) - len(set(left_out))
            order = np.argsort(-scores, kind="stable")[:count][:top]
            stamps = {catalogue.names[row]: catalogue.stamps[row] for row in order.tolist()}
            stale = [name for name in stamps if stamp_of(self._path(name)) != stamps[name]]
            if not stale:
                break
            del catalogue
            if attempt < _UPDATES_A_QUERY:
                self.update(progress=progress)  # Where one file has changed, others often have.
            else:
                changing += stale
        return np.array(list(stamps), object), scores[order], count
