"""What the user has made for one image, and saving it without overwriting anyone else's."""

import zlib
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import AnyArray, is_lazy
from ..core.cache import fingerprint
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..io.writing import make_folder, write_labels
from ..objects.model import CONFIDENCE, MOTHER, Objects, Verdict
from .project import Project, numbered, write_json
from .records import digest_of

NOTES = "notes"
_NAMED = ("strokes", "accepted", "labels")
_writer = ThreadPoolExecutor(1)  # It saves in order, and to the end even if Python is leaving.


class SavedElsewhere(InputError):
    """The work is safe, but not where the user will look for it."""


@dataclass(frozen=True, eq=False)
class Work:
    """Label images by their roles, and notes on the objects among them."""

    arrays: Mapping[str, AnyArray] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Plain values: see `notes_on`."""

    @property
    def verdicts(self) -> tuple[Verdict, ...]:
        stored = self.notes.get("verdicts", ())
        return tuple(Verdict(tuple(map(round, place)), size) for place, size in stored)

    @property
    def class_marks(self) -> list[tuple[tuple[int, ...], str]]:
        return [(tuple(map(round, place)), name) for place, name in self.notes.get("classes", ())]

    @property
    def features(self) -> pd.DataFrame:
        features = pd.DataFrame(self.notes.get("features", {})).set_axis(
            self.notes.get("labels", [])
        )
        return features.astype({CONFIDENCE: float} if CONFIDENCE in features else {})

    def objects(self, geometry: Geometry) -> Objects | None:
        """Return the objects of the roles "objects" and "proposed", if there are or were any."""
        arrays = [self.arrays.get(role) for role in ("objects", "proposed")]
        filled = [array for array in arrays if array is not None and array.any()]
        if not filled:
            return None
        # A blank array has no file.
        labels, proposed = (0 * filled[0] if array is None else array for array in arrays)
        return Objects(
            labels,
            geometry,
            features=self.features,
            proposed=proposed,
            verdicts=self.verdicts,
            class_marks=self.class_marks,
        )


def notes_on(features: pd.DataFrame, **more: Any) -> dict[str, Any]:
    """Return the features that measuring cannot give again, and any more notes, as plain values."""
    kept = features.filter([CONFIDENCE, "class", MOTHER]).dropna(how="all").sort_index()
    columns = kept.astype(object).where(kept.notna(), None).to_dict("list")
    notes = {"labels": kept.index.tolist(), "features": len(kept) and columns, **more}
    return {name: value for name, value in notes.items() if value}


class Saver:
    """Saves one input's work as it changes, in the background, each file whole or not at all."""

    def __init__(self, geometry: Geometry, shown: Work) -> None:
        """`shown` is the work as it was opened, which is not saved until it changes."""
        self._geometry, self._seen = geometry, _checksums(shown)
        self._project: Project | None = None
        self._saved: dict[str, object] = {}

    def attach(
        self, project: Project, name: str, paths: Mapping[str, Path], stored: Work | None
    ) -> None:
        """Say where each role goes, and what was read from there. Other files are not ours."""
        self._project, self._name, self._paths = project, name, paths
        # The work is of the input as it is now, which may be moved or replaced while it is open.
        self._input = project.input_record(name)
        self._saved = _checksums(stored) if stored else {}
        self._digests = {role: stored and digest_of(path) for role, path in paths.items()}

    def start_afresh(self) -> None:
        """Have the work saved next time even if it does not change."""
        self._seen = {}

    def has_changed(self, work: Work) -> bool:
        return _checksums(work) != self._seen

    def save(self, work: Work, names: Mapping[int, str]) -> Future[None]:
        """The result raises an `InputError` if the work is not saved, or not in its usual place."""
        return _writer.submit(self._write, work, names)

    def _write(self, work: Work, names: Mapping[int, str]) -> None:
        # The user may be painting on the arrays, so they are copied first.
        arrays = {
            role: np.array(array) for role, array in work.arrays.items() if not is_lazy(array)
        }
        now = _checksums(Work(arrays, work.notes))
        if self._project is None or now == self._seen:
            return
        with self._project.locked("saving"):
            self._project.take_in(self._name, self._input)
            conflict = any(
                digest_of(path) not in (None, self._digests[role])
                for role, path in self._paths.items()
            )
            if conflict:
                output = self._project.output
                aside = next(path for path in numbered(output / "conflict") if not path.exists())
                self._paths = {
                    role: aside / path.relative_to(output) for role, path in self._paths.items()
                }
            for role, path in self._paths.items():
                if path.exists() or role == "labels":
                    is_due = now[role] != self._saved.get(role)
                else:  # A blank role gets no file.
                    is_due = bool(work.notes if role == NOTES else arrays[role].any())
                if not is_due:
                    continue
                if role == NOTES:
                    write_json(path, work.notes)
                else:
                    make_folder(path.parent)
                    stated = names if role in _NAMED else None
                    write_labels(path, arrays[role], geometry=self._geometry, names=stated)
                self._saved[role], self._digests[role] = now[role], digest_of(path)
        self._seen = now
        if self._project.was_lost:
            self._project.was_lost = False
            raise SavedElsewhere(
                f"{self._project.output} was moved or deleted while it was open. Your work on "
                f"{self._name} is saved in a new folder of that name, without that on other images."
            )
        if conflict:
            raise SavedElsewhere(
                f"Other work on {self._name} was saved meanwhile. It is left as it is, and yours "
                f"goes to {aside} from now on."
            )


def wait_for_saving() -> None:
    _writer.submit(lambda: None).result()


def _checksums(work: Work) -> dict[str, object]:
    arrays = ((role, array) for role, array in work.arrays.items() if not is_lazy(array))
    sums: dict[str, object] = {
        role: zlib.crc32(np.ascontiguousarray(array).data) for role, array in arrays
    }
    return sums | {NOTES: fingerprint(work.notes)}
