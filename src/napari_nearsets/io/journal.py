"""What a job on many files has done so far, so that it can resume. It is kept in the cache."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from .cache import cache_folder, digest
from .stamps import UNSETTLED, stamp_of
from .writing import replacing


@dataclass(frozen=True, eq=False)
class Record:
    key: str
    """Stands for all that the result depends on: see `key_of`."""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Anything else that JSON can hold."""


def key_of(settings: object, *files: Path) -> str:
    """Text that changes with the settings' `repr` and with any of the files."""
    stamps = [stamp_of(file) for file in files]
    return UNSETTLED if UNSETTLED in stamps else digest(repr((settings, stamps)))


class Journal:
    """A file for each record, so that a process that is killed loses only the one in hand."""

    def __init__(self, job: str) -> None:
        self._folder = cache_folder() / "journals" / job

    def get(self, name: str, key: str | None = None) -> Record | None:
        """None if there is none, if it is damaged, or if it is not of that `key`."""
        try:
            kept = json.loads(self._file(name).read_bytes())
            tables = {at: pd.DataFrame(columns) for at, columns in kept["tables"].items()}
            record = Record(kept["key"], tables, kept["notes"])
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return record if key is None or key == record.key != UNSETTLED else None

    def put(self, name: str, record: Record) -> None:
        tables = {at: table.to_dict("list") for at, table in record.tables.items()}
        text = json.dumps({"key": record.key, "tables": tables, "notes": record.notes}, default=str)
        self._folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._file(name)) as draft:
            draft.write_text(text)

    def _file(self, name: str) -> Path:
        return self._folder / f"{digest(name)}.json"
