"""A folder's index in SQLite. It is only a cache: if it is damaged or out of date, it goes.

Each call has a connection of its own. So threads and processes can share the file, and one that is
killed loses only the write in hand.
"""

import json
import os
import secrets
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.cache import Cache
from ..core.errors import InputError
from ..core.image_kind import ImageKind
from ..io.cache import absolute, cache_folder, digest
from ..io.reading import FilePath
from .neighbours import principal_points
from .signatures import LAYOUT_LENGTH, LENGTH, SHAPE_LENGTH, UNRELATED_SHAPES, Vectors

Result = TypeVar("Result")

_PATIENCE_SECONDS = 30
_MOST_FOR_PRODUCTS = 2000
"""Up to so many images, the products of all pairs are kept for the next query."""
_ROOM_FOR_TILES = 2**28
"""The bytes of tiles that are kept. Later images are described again when they are needed."""
_ENDS = np.cumsum([LENGTH, SHAPE_LENGTH, LAYOUT_LENGTH, 4])
# A missing table gives the plain error. Any other code tells of the surroundings, not of the file.
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR
# The table `state` is named for the key, so that an index with another key counts as damaged.
# The large pages hold more than one image each, and `listing` spares an update reading them.
_SCHEMA = """
    PRAGMA page_size = 16384;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS files (name PRIMARY KEY, stamp, reason, kind, digest, vectors, jpeg);
    CREATE TABLE IF NOT EXISTS tiles (name, stamp, points, PRIMARY KEY (name));
    CREATE INDEX IF NOT EXISTS listing ON files (name, stamp, reason);
    CREATE TABLE IF NOT EXISTS state_{} AS SELECT NULL AS revision;
    COMMIT;
"""


class Entry(NamedTuple):
    """What is kept of one file. A file that cannot be read has a `reason` and nothing more."""

    name: str
    stamp: str
    reason: str = ""
    kind: ImageKind | None = None
    digest: int = 0
    vectors: Vectors | None = None
    """Its signature, shape, layout and qualities, end to end."""
    thumbnail: bytes | None = None
    points: Floats | None = None
    """Its tiles by chosen probes, which spare the nearness measures reading the file."""


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The readable images in memory, in the order of their names."""

    revision: str | None
    names: list[str]
    stamps: list[str]
    digests: Integers
    kinds: dict[ImageKind, list[int]]
    """The rows of each kind of image."""
    signatures: Vectors
    shapes: Vectors
    layouts: Vectors
    qualities: Vectors

    @cached_property
    def points(self) -> Vectors:
        return principal_points(self.signatures)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    @cached_property
    def cache(self) -> Cache:
        """What has been worked out from these images."""
        return Cache()

    def products(self, rows: Integers, columns: Integers | None, shape_weight: float) -> Vectors:
        """Give the likeness of some images to some others or, without `columns`, to all."""
        both = self.signatures, self.shapes
        if columns is not None and len(self.names) <= _MOST_FOR_PRODUCTS:
            known = self.cache.get("products", lambda: [matrix @ matrix.T for matrix in both])
            make_up, shape = (products[rows].take(columns, axis=1) for products in known)
        else:
            others = slice(None) if columns is None else columns
            make_up, shape = (matrix[rows] @ matrix[others].T for matrix in both)
        return mixed(make_up, shape, shape_weight)


def mixed(make_up: Vectors, shape: Vectors, shape_weight: float) -> Vectors:
    """Mix the products of signatures with those of shapes."""
    return make_up + np.float32(shape_weight) * (np.maximum(shape, UNRELATED_SHAPES) - make_up)


@dataclass(frozen=True)
class Store:
    """An index file. Names are kept as bytes, since not every file name is valid Unicode."""

    path: Path
    key: str
    """What was stored under another key is dropped."""

    def revision(self) -> str | None:
        """Give a text that is new after each change, or None until an update has run to its end."""
        revision: str | None = self._select(f"revision FROM state_{self.key}")[0][0]
        return revision

    def mark_complete(self) -> None:
        if not self.revision():  # An index that is read-only can then still be used.
            self._run(lambda db: self._set_revision(db, secrets.token_hex()))

    def stamps(self) -> dict[str, str]:
        """Give the stamp of every file that is known, whether it was described or skipped."""
        return {os.fsdecode(name): stamp for name, stamp in self._select("name, stamp FROM files")}

    def skipped(self) -> dict[str, str]:
        """Give the reason for each file that cannot be read."""
        rows = self._select("name, reason FROM files WHERE length(reason) ORDER BY name")
        return {os.fsdecode(name): os.fsdecode(reason) for name, reason in rows}

    def count(self) -> int:
        return int(self._select("count(*) FROM files WHERE NOT length(reason)")[0][0])

    def thumbnail(self, name: str) -> bytes | None:
        rows = self._select("max(jpeg) FROM files WHERE name = ?", os.fsencode(name))
        jpeg: bytes | None = rows[0][0]
        return jpeg

    def points(self, stamps: Mapping[str, str | None]) -> dict[str, Floats]:
        """Give some files' tile values, each in one row, where they are kept for that stamp."""
        select = "SELECT points FROM tiles WHERE name = ? AND stamp = ?"

        def read(db: sqlite3.Connection) -> dict[str, Floats]:
            return {
                name: _unpacked(blob, "<f8")
                for name, stamp in stamps.items()
                for (blob,) in db.execute(select, [os.fsencode(name), stamp])
            }

        return self._run(read)

    def catalogue(self) -> Catalogue:
        return self._run(self._catalogue)

    def write(self, entries: Sequence[Entry] = (), gone: Iterable[str] = ()) -> None:
        """Add or replace some entries, and drop the files that have gone."""
        outdated = [[os.fsencode(name)] for name in (*gone, *(entry.name for entry in entries))]

        def change(db: sqlite3.Connection) -> None:
            self._set_revision(db, None)
            for table in ("files", "tiles"):
                db.executemany(f"DELETE FROM {table} WHERE name = ?", outdated)
            for entry in entries:
                _insert(db, entry)

        if outdated:
            self._run(change)

    def _set_revision(self, db: sqlite3.Connection, revision: str | None) -> None:
        db.execute(f"UPDATE state_{self.key} SET revision = ?", [revision])

    def _select(self, query: str, *values: object) -> list[Any]:
        return self._run(lambda db: db.execute(f"SELECT {query}", values).fetchall())

    def _run(self, work: Callable[[sqlite3.Connection], Result], may_retry: bool = True) -> Result:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_PATIENCE_SECONDS)) as db, db:
                if db.execute("PRAGMA schema_version").fetchone() == (0,):
                    db.executescript(_SCHEMA.format(self.key))
                # Without syncing, only a power cut can damage the file, and it is then rebuilt.
                db.executescript(f"PRAGMA synchronous = OFF; SELECT * FROM state_{self.key}")
                return work(db)
        # Damaged bytes can also come out as text that is no UTF-8, or as the wrong type.
        except (sqlite3.DatabaseError, OSError, UnicodeError, TypeError, zlib.error) as error:
            if not may_retry:
                raise InputError(
                    f"Cannot use the index in {self.path.parent}: {error}. "
                    "Try again, or choose another cache folder."
                ) from error
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code in _DAMAGE and not isinstance(error, OSError):
                delete(self.path)
        return self._run(work, may_retry=False)

    def _catalogue(self, db: sqlite3.Connection) -> Catalogue:
        db.execute("BEGIN")  # The count, the rows and the revision must be of one moment.
        revision, count = db.execute(
            f"SELECT revision, (SELECT count(*) FROM files WHERE NOT length(reason)) "
            f"FROM state_{self.key}"
        ).fetchone()
        matrix, digests = np.empty((count, _ENDS[-1]), np.float32), np.empty(count, np.int64)
        names, stamps, rows_of = [], [], defaultdict(list)
        select = "SELECT name, stamp, kind, digest, vectors FROM files WHERE kind > '' ORDER BY 1"
        for row, (name, stamp, kind, pixels, vectors) in enumerate(db.execute(select)):
            matrix[row], digests[row] = _unpacked(vectors, "<f2"), pixels
            names.append(os.fsdecode(name))
            stamps.append(stamp)
            rows_of[kind].append(row)
        signatures, *others = np.split(matrix, _ENDS[:-1], axis=1)
        # Half precision has changed their lengths a little.
        signatures /= np.sqrt(np.vecdot(signatures, signatures))[:, None]
        kinds = {}
        for text, rows in rows_of.items():
            kind, bands, channels, *rest = json.loads(text)
            kinds[ImageKind(kind, bands, tuple(channels), *rest)] = rows
        return Catalogue(revision, names, stamps, digests, kinds, signatures, *others)


def index_file(folder: Path, cache: FilePath | None, choice: str) -> Path:
    """Name the file of a folder's index. Each `choice` of settings has its own."""
    if cache_folder(cache) == folder:
        raise InputError("The index is never kept among the images. Choose another cache folder.")
    return cache_folder(cache) / f"index-{digest(folder)}-{choice}.sqlite"


def index_files(folder: FilePath | None = None, cache: FilePath | None = None) -> list[Path]:
    """List the indexes of one folder, which need not exist any more, or of all folders."""
    pattern = digest(absolute(folder)) if folder else "?" * 16
    return sorted(cache_folder(cache).glob(f"index-{pattern}-*.sqlite"))


def delete(path: Path) -> None:
    """Remove an index file, and the journal that a killed process may have left."""
    try:
        for leftover in (Path(f"{path}-journal"), path):
            leftover.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot remove the index {path}: {error.strerror}.") from error


def _insert(db: sqlite3.Connection, entry: Entry) -> None:
    name, stamp, reason, kind, pixels, vectors, jpeg, points = entry
    key = os.fsencode(name), stamp
    row = os.fsencode(reason), kind and json.dumps(astuple(kind)), pixels, _packed(vectors, "<f2")
    db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", (*key, *row, jpeg))
    if blob := _packed(points, "<f8"):
        insert = "INSERT INTO tiles SELECT ?, ?, ? WHERE (SELECT count(*) FROM tiles) < ?"
        db.execute(insert, (*key, blob, _ROOM_FOR_TILES / len(blob)))


def _packed(values: Floats | Vectors | None, dtype: str) -> bytes | None:
    """Give an array's bytes with zlib's checksum, since SQLite does not check what a row holds."""
    return None if values is None else zlib.compress(values.astype(dtype).tobytes(), level=0)


def _unpacked(blob: bytes, dtype: str) -> Floats:
    return np.frombuffer(zlib.decompress(blob), dtype)
