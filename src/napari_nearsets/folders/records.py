"""What a job has done so far, kept so that it can go on. `docs/formats.md` gives the format."""

import hashlib
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.cache import Cache, fingerprint
from ..io.scenes import split_scene
from ..io.stamps import stamp_of
from ..io.writing import make_folder, replacing

_digests = Cache()


@dataclass(frozen=True, eq=False)
class Record:
    key: str = ""
    """The fingerprint of all that the result depends on."""
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold."""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Records:
    """A file for each record, so that a process that is killed loses only the one in hand."""

    folder: Path

    def get(self, name: str) -> Record:
        """Return a record, or a blank one if it is absent or damaged."""
        try:
            with np.load(self._path(name)) as arrays:
                header = json.loads(str(arrays["header"]))
                tables = {
                    title: pd.DataFrame(arrays[title]).set_axis(columns, axis=1)
                    for title, columns in header["tables"].items()
                }
                return Record(header["key"], header["notes"], tables)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return Record()

    def put(self, name: str, record: Record) -> None:
        columns = {title: list(table) for title, table in record.tables.items()}
        header = {"name": name, "key": record.key, "notes": record.notes, "tables": columns}
        arrays: dict[str, Any] = {
            title: np.rec.fromarrays(
                [c.to_numpy(None if c.dtype.kind in "biuf" else str) for _, c in table.items()]
            )
            for title, table in record.tables.items()
        }
        make_folder(self.folder)
        with replacing(self._path(name)) as draft:
            np.savez(draft, header=json.dumps(header, default=np.generic.item), **arrays)

    def _path(self, name: str) -> Path:
        return self.folder / f"{fingerprint(name)}.npz"


def digest_of(path: Path) -> str | None:
    """Return a text that stands for the contents of a file or a store; None if there is none."""
    path = split_scene(path)[0]

    def read() -> str:
        digests = []
        for part in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            with part.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return fingerprint(digests)

    stamp = stamp_of(path)
    return stamp and _digests.get((path.absolute(), stamp), read)
