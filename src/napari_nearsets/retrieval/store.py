"""Signatures and thumbnails in SQLite. It is only a cache: if it is damaged, it goes.

Each call is one transaction on a connection of its own. So threads and processes can share the
file, and one that is killed loses only the call in hand.
"""

import json
import os
import sqlite3
import time
import uuid
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..core.image_kind import ImageKind
from .layouts import LAYOUT_LENGTH
from .neighbours import principal_points
from .quality import QUALITIES
from .shapes import CHANCE, SHAPE_LENGTH
from .signatures import LENGTH, Vectors

Result = TypeVar("Result")

_PATIENCE_SECONDS = 60
_ATTEMPTS, _PAUSE_SECONDS = 3, 0.1
_MOST_FOR_PRODUCTS = 2000
_ROOM_FOR_TILES = 2**28  # bytes; images that come later are described again when they are needed
# Names are bytes, since not every file name is valid Unicode.
_TABLES = {
    "state": "key TEXT, birth TEXT, revision TEXT, complete INTEGER",
    "images": "name BLOB PRIMARY KEY, stamp TEXT, checksum INTEGER, vectors BLOB, "
    "digest INTEGER, kind TEXT",
    "thumbnails": "name BLOB PRIMARY KEY, jpeg BLOB",
    "tiles": "name BLOB PRIMARY KEY, stamp TEXT, checksum INTEGER, probes INTEGER, points BLOB",
    "skipped": "name BLOB PRIMARY KEY, stamp TEXT, reason BLOB",
}
# A missing table gives the plain error. Any other code tells of the surroundings, not of the file.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_ENDS = np.cumsum([LENGTH, SHAPE_LENGTH, LAYOUT_LENGTH, len(QUALITIES)])


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    stamp: str
    signature: Vectors
    shape: Vectors
    layout: Vectors
    quality: Vectors
    digest: int
    kind: ImageKind
    thumbnail: bytes
    points: Floats | None = None
    """Those of its tiles, by chosen probes. They spare the nearness measures reading the file."""


@dataclass(frozen=True)
class Skipped:
    name: str
    stamp: str
    reason: str


@dataclass(frozen=True)
class State:
    birth: str
    """New whenever the cache starts afresh."""
    revision: str
    """New whenever its images change."""
    complete: bool
    """Whether an update has run to its end since the birth."""


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The images in memory, in the order of their names."""

    state: State
    names: list[str]
    stamps: list[str]
    signatures: Vectors
    shapes: Vectors
    layouts: Vectors
    qualities: Vectors
    digests: Integers
    kinds: dict[ImageKind, list[int]]
    """The rows of each."""

    @cached_property
    def channels(self) -> dict[tuple[str, ...], list[int]]:
        """The rows that have each list of separate channels."""
        lists: dict[tuple[str, ...], list[int]] = {}
        for kind, rows in self.kinds.items():
            if kind.kind == "channels":
                lists.setdefault(kind.channel_names, []).extend(rows)
        return lists

    @cached_property
    def points(self) -> Vectors:
        return principal_points(self.signatures)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    def products(self, rows: Integers, columns: Integers | None, say: float) -> Vectors:
        """The likeness of those images to each other, or to all, when shape has that say."""
        if columns is not None and len(self.names) <= _MOST_FOR_PRODUCTS:
            both = [at[rows].take(columns, axis=1) for at in self._products]
        else:
            others = slice(None) if columns is None else columns
            both = [at[rows] @ at[others].T for at in (self.signatures, self.shapes)]
        return np.asarray((1 - say) * both[0] + say * np.maximum(both[1], CHANCE))

    @cached_property
    def _products(self) -> list[Vectors]:
        return [at @ at.T for at in (self.signatures, self.shapes)]

    def signature_of(self, name: str, stamp: str | None) -> Vectors | None:
        """None unless it is of the file as it is now."""
        row = self.rows.get(name)
        return None if row is None or self.stamps[row] != stamp else self.signatures[row].copy()


class Store:
    def __init__(self, path: Path, key: str) -> None:
        """What was stored under another `key` is dropped."""
        self.path = path
        self._key = key

    def state(self) -> State:
        return self._transact(_state)

    def stamps(self) -> dict[str, str]:
        """Of every file that is known, whether it was described or skipped."""
        both = "SELECT name, stamp FROM images UNION ALL SELECT name, stamp FROM skipped"
        return self._transact(lambda db: {os.fsdecode(name): at for name, at in db.execute(both)})

    def skipped(self) -> dict[str, str]:
        select = "SELECT name, reason FROM skipped ORDER BY name"
        return self._transact(
            lambda db: {os.fsdecode(name): os.fsdecode(why) for name, why in db.execute(select)}
        )

    def count(self) -> int:
        return self._transact(_count)

    def catalogue(self) -> Catalogue:
        return self._transact(_catalogue)

    def thumbnails(self, names: Sequence[str]) -> list[bytes | None]:
        def read(db: sqlite3.Connection) -> list[bytes | None]:
            select = "SELECT jpeg FROM thumbnails WHERE name = ?"
            rows = (db.execute(select, [os.fsencode(name)]).fetchone() for name in names)
            return [row and row[0] for row in rows]

        return self._transact(read)

    def points(self, name: str, stamp: str | None) -> Floats | None:
        """Those of a file's tiles, if they were kept, and are of the file as it is now."""
        select = "SELECT checksum, probes, points FROM tiles WHERE name = ? AND stamp = ?"
        row = self._transact(lambda db: db.execute(select, [os.fsencode(name), stamp]).fetchone())
        if row is None or row[0] != _checksum(os.fsencode(name), row[2], str(row[1])):
            return None
        return np.frombuffer(row[2], "<f8").reshape(-1, row[1]).copy()

    def write(self, entries: Sequence[Entry | Skipped] = (), gone: Iterable[str] = ()) -> None:
        outdated = [[os.fsencode(name)] for name in (*gone, *(entry.name for entry in entries))]

        def change(db: sqlite3.Connection) -> None:
            dropped = db.executemany("DELETE FROM images WHERE name = ?", outdated).rowcount
            for table in ("thumbnails", "tiles", "skipped"):
                db.executemany(f"DELETE FROM {table} WHERE name = ?", outdated)
            for entry in entries:
                _insert(db, entry)
            if dropped or any(isinstance(entry, Entry) for entry in entries):
                db.execute("UPDATE state SET revision = ?", [uuid.uuid4().hex])

        if outdated:
            self._transact(change, writing=True)

    def finish(self, birth: str) -> bool:
        """Note that an update has ended; or say no, if the cache started afresh during it."""
        if (state := self.state()).complete:  # so an index that is read-only can still be used
            return state.birth == birth
        mark = "UPDATE state SET complete = 1 WHERE birth = ?"
        return self._transact(lambda db: db.execute(mark, [birth]).rowcount > 0, writing=True)

    def _transact(
        self, work: Callable[[sqlite3.Connection], Result], writing: bool = False
    ) -> Result:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with closing(sqlite3.connect(self.path, _PATIENCE_SECONDS)) as db, db:
                    self._begin(db, writing)
                    return work(db)
            # Damaged bytes can also come out as text that is no UTF-8, or as the wrong type.
            except (sqlite3.DatabaseError, OSError, UnicodeError, TypeError) as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                if attempt == _ATTEMPTS or code == sqlite3.SQLITE_BUSY:  # which has waited already
                    raise InputError(
                        f"Cannot use the index in {self.path.parent}: {error}. "
                        "Try again, or choose another cache folder."
                    ) from error
                if code in _DAMAGE and not isinstance(error, OSError):
                    delete(self.path)
                else:
                    time.sleep(_PAUSE_SECONDS)
        raise AssertionError

    def _begin(self, db: sqlite3.Connection, writing: bool) -> None:
        # Only a power cut can then damage the file, and a damaged file is rebuilt.
        db.execute("PRAGMA synchronous = OFF")
        db.execute("PRAGMA page_size = 16384")  # a smaller page holds only one signature
        db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
        if self._is_ours(db):
            return
        db.rollback()
        db.execute("BEGIN IMMEDIATE")
        if not self._is_ours(db):  # unless another process has just done the same
            for table, columns in _TABLES.items():
                db.execute(f"DROP TABLE IF EXISTS {table}")
                db.execute(f"CREATE TABLE {table} ({columns})")
            birth = uuid.uuid4().hex
            db.execute("INSERT INTO state VALUES (?, ?, ?, 0)", [self._key, birth, birth])

    def _is_ours(self, db: sqlite3.Connection) -> bool:
        if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'state'").fetchone() is None:
            return False
        return db.execute("SELECT key FROM state").fetchall() == [(self._key,)]


def delete(path: Path) -> None:
    """Remove a store's file, and the journal that a killed process may have left."""
    try:
        for leftover in (path.with_name(f"{path.name}-journal"), path):
            leftover.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot remove the index {path}: {error.strerror}.") from error


def _state(db: sqlite3.Connection) -> State:
    birth, revision, complete = db.execute("SELECT birth, revision, complete FROM state").fetchone()
    return State(birth, revision, bool(complete))


def _count(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM images").fetchone()[0])


def _insert(db: sqlite3.Connection, entry: Entry | Skipped) -> None:
    name = os.fsencode(entry.name)
    if isinstance(entry, Skipped):
        reason = os.fsencode(entry.reason)
        db.execute("INSERT INTO skipped VALUES (?, ?, ?)", [name, entry.stamp, reason])
        return
    vectors = (
        np.concatenate([entry.signature, entry.shape, entry.layout, entry.quality])
        .astype("<f2")
        .tobytes()
    )
    kind = json.dumps(astuple(entry.kind))
    row = name, entry.stamp, _checksum(name, vectors, kind), vectors, entry.digest, kind
    db.execute("INSERT INTO images VALUES (?, ?, ?, ?, ?, ?)", row)
    db.execute("INSERT INTO thumbnails VALUES (?, ?)", [name, entry.thumbnail])
    (kept,) = db.execute("SELECT count(*) FROM tiles").fetchone()
    if entry.points is not None and kept * entry.points.nbytes < _ROOM_FOR_TILES:
        probes, points = entry.points.shape[1], entry.points.astype("<f8").tobytes()
        tiles = name, entry.stamp, _checksum(name, points, str(probes)), probes, points
        db.execute("INSERT INTO tiles VALUES (?, ?, ?, ?, ?)", tiles)


def _checksum(name: bytes, vectors: bytes, kind: str) -> int:
    return zlib.crc32(name + vectors + bytes(kind, "utf-8"))


def _catalogue(db: sqlite3.Connection) -> Catalogue:
    matrix = np.empty((_count(db), _ENDS[-1]), np.float32)
    names, stamps = [], []
    digests: list[int] = []
    of_kind: dict[str, list[int]] = {}
    rows = db.execute("SELECT * FROM images ORDER BY name")
    for out, (name, stamp, checksum, vectors, digest, kind) in zip(matrix, rows, strict=False):
        if _checksum(name, vectors, kind) != checksum:  # SQLite does not check what a row holds
            break
        out[:] = np.frombuffer(vectors, "<f2")
        of_kind.setdefault(kind, []).append(len(digests))
        names.append(os.fsdecode(name))
        stamps.append(stamp)
        digests.append(digest)
    if len(names) != len(matrix):
        raise sqlite3.DatabaseError("a signature is damaged")
    signatures, shapes, layouts, qualities = np.split(matrix, _ENDS[:-1], axis=1)
    # Half precision has changed their lengths a little.
    signatures /= np.sqrt(np.einsum("ij,ij->i", signatures, signatures))[:, None]
    kinds = {_kind(text): at for text, at in of_kind.items()}
    return Catalogue(
        _state(db), names, stamps, signatures, shapes, layouts, qualities, np.array(digests), kinds
    )


def _kind(text: str) -> ImageKind:
    kind, bands, names, *rest = json.loads(text)
    return ImageKind(kind, bands, tuple(names), *rest)
