"""An output folder that knows its images, its settings and the files that were written into it.

All of that is inside the folder, so it can be moved, copied or renamed. `docs/formats.md` gives the
format, which users' folders rely on.
"""

import itertools
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from ..core.errors import InputError
from ..io.cache import absolute, cache_folder
from ..io.failures import naming_the_file
from ..io.stamps import stamp_of
from ..io.writing import make_folder, replacing
from .pairing import PROJECT_FILE
from .records import Record, Records, digest_of

FORMAT, VERSION = "napari-nearsets project", 1
_LAST_OPENED = "last-project.json"
_COMPARED = 8  # So many files tell whether a folder in another place is the same one.


class Project:
    """The `output` of jobs on some named `files` of a `folder`. Any thread may use it."""

    def __init__(self, folder: Path, output: Path, files: Mapping[str, Path]) -> None:
        """Raises an `InputError` if the output belongs to other files."""
        self.folder, self.output, self.files = absolute(folder), output, files
        self.records = Records(output / "record")
        about = self.about()
        self._exists, self.was_lost = bool(about), False
        """`was_lost` is set if the output had gone when it was next written to."""
        if about.get("version", VERSION) > VERSION:
            raise InputError(f"{output} is from a newer napari-nearsets. Upgrade this one.")
        if about.get("folder", str(self.folder)) != str(self.folder) and not self._has_moved(about):
            raise InputError(
                f"{output} holds the work on other files, those of {about['folder']}. "
                f"Choose another folder to save the work on {folder} to."
            )

    def about(self) -> dict[str, Any]:
        """Read what the project says of itself. A new one says nothing."""
        return read_json(self.output / PROJECT_FILE)

    def remember(self, **facts: Any) -> None:
        """Add to what the project says of itself, which always includes where its files are."""
        place = {"folder": str(self.folder)}
        with suppress(ValueError):  # On Windows there is no way from one drive to another.
            place["from_here"] = os.path.relpath(self.folder, absolute(self.output))
        with self.locked("writing"):
            before = self.about()
            self.was_lost, self._exists = self.was_lost or (self._exists and not before), True
            if (about := before | {"format": FORMAT, "version": VERSION} | place | facts) != before:
                write_json(self.output / PROJECT_FILE, about)

    @contextmanager
    def locked(self, purpose: str, seconds: float = 60) -> Iterator[None]:
        """Keep out any other thread or process with that purpose. A crash frees the lock."""
        make_folder(self.records.folder)
        try:
            lock = FileLock(self.records.folder / f"{purpose}.lock").acquire(seconds)
        except (Timeout, PermissionError) as error:
            reason = error.strerror or "another run is at work there; wait for it to end"
            raise InputError(f"Cannot write to {self.output}: {reason}.") from None
        with lock:
            yield

    def known_digest(self, name: str) -> str | None:
        """Return the digest that an input had when it was last worked on."""
        return self.records.get(f"input {name}").key or None

    def digest(self, name: str) -> str | None:
        """Return an input's present digest. It is read only if it may have changed."""
        record, path = self.records.get(f"input {name}"), self.files[name]
        return record.key if record.notes == {"stamp": stamp_of(path)} else digest_of(path)

    def is_replaced(self, name: str) -> bool:
        """Tell whether an input has other contents than when it was last worked on."""
        return self.known_digest(name) not in (None, self.digest(name))

    def input_record(self, name: str) -> Record:
        """Describe an input as it is now."""
        return Record(self.digest(name) or "", {"stamp": stamp_of(self.files[name])})

    def take_in(self, name: str, record: Record | None = None) -> None:
        """Record that the work here is of an input as it is now, or as a `record` has it."""
        record = record or self.input_record(name)
        if record.key and self.records.get(f"input {name}").notes != record.notes:
            self.records.put(f"input {name}", record)
            self.remember(has_work=True)

    def owns(self, name: str, path: Path) -> bool:
        """Tell whether an output may be replaced: it is absent, or just as a run wrote it."""
        return not path.exists() or digest_of(path) in self.records.get(name).notes.get("wrote", ())

    def publish(self, name: str, path: Path, write: Callable[[Path], Record]) -> Record:
        """Replace an output by what `write` makes, and keep the record that it returns.

        The record comes first, and owns both the new file and the old. So wherever a run is
        stopped, the next one knows what it finds.
        """
        make_folder(path.parent)
        with replacing(path) as draft:
            record = write(draft)
            if not self.owns(name, path):
                raise InputError(f"{path} was changed meanwhile, so it is left as it is.")
            notes = {"wrote": [digest_of(draft), digest_of(path)]}
            self.records.put(name, record := replace(record, notes={**record.notes, **notes}))
        return record

    def _has_moved(self, about: Mapping[str, Any]) -> bool:
        """Tell whether our folder is the recorded one, or a copy of it, in another place."""
        known = ((name, digest) for name in self.files if (digest := self.known_digest(name)))
        agree = [self.digest(name) == digest for name, digest in itertools.islice(known, _COMPARED)]
        is_beside = absolute(self.output / about.get("from_here", "")) == self.folder
        return (
            not about.get("has_work")
            or (is_beside and bool(agree) and not Path(about["folder"]).exists())
            or 2 * sum(agree) > len(agree) - any(agree)
        )


def folder_of(output: Path) -> Path | None:
    """Return the folder of a project's inputs, if it is still beside it or where it was."""
    about = read_json(output / PROJECT_FILE)
    places = (absolute(output / about[key]) for key in ("from_here", "folder") if key in about)
    return next(filter(Path.exists, places), None)


def note_opened(output: Path, name: str) -> None:
    """Remember, for this user alone, the project and the image that they are working on."""
    with suppress(InputError):
        write_json(cache_folder() / _LAST_OPENED, {"output": str(output), "name": name})


def last_opened() -> tuple[Path, str] | None:
    with suppress(InputError, KeyError):
        last = read_json(cache_folder() / _LAST_OPENED)
        if folder_of(output := Path(last["output"])):
            return output, last["name"]
    return None


def numbered(path: Path) -> Iterator[Path]:
    """Yield the path, and then the same with -2, -3 and so on before its suffix."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))


def read_json(path: Path) -> dict[str, Any]:
    with naming_the_file(path):
        return dict(json.loads(path.read_bytes())) if path.exists() else {}


def write_json(path: Path, value: Mapping[Any, Any]) -> None:
    make_folder(path.parent)
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, default=_plain))


def _plain(value: Any) -> object:
    return value.item() if isinstance(value, np.generic) else list(value)
