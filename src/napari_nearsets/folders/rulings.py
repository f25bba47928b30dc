"""What proof-reading each of a folder's images has shown, for the estimate on the others."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..evaluation.confidence import Ruling, model_key
from .project import Project
from .records import Record

_MOST = 600


class Rulings:
    """They are kept in the records of a project, if there is one, and are no more than a cache."""

    def __init__(self, project: Project | None = None) -> None:
        self.project = project

    def of_others(self, name: str) -> list[Ruling]:
        others = (own for other, own in list(self._by_image.items()) if other != name)
        return [ruling for own in others for ruling in own][-_MOST:]

    def keep(self, name: str, rulings: Sequence[Ruling]) -> None:
        self._by_image[name] = rulings = rulings[-_MOST:]
        table = pd.DataFrame([np.r_[is_right, probes] for probes, is_right in rulings])
        if self.project:
            with suppress(InputError):
                record = Record(model_key(), tables={"rulings": table} if rulings else {})
                self.project.records.put(f"rulings {name}", record)

    @cached_property
    def _by_image(self) -> dict[str, Sequence[Ruling]]:
        project, key = self.project, model_key()
        records = (
            {name: project.records.get(f"rulings {name}") for name in project.files}
            if project
            else {}
        )
        return {
            name: [Ruling(row[1:], bool(row[0])) for row in record.tables["rulings"].to_numpy("f4")]
            for name, record in records.items()
            if record.key == key and record.tables
        }
