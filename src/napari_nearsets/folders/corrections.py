"""A project of corrected labels. The originals are never written to."""

import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.arrays import is_lazy, with_room
from ..core.errors import InputError
from ..core.picture import Picture
from ..io.cache import absolute
from ..io.label_files import read_label_names
from ..io.sources import as_labels
from ..io.writing import make_folder, replacing, write_labels, write_table
from ..objects.model import MAX_LAZY_PIXELS
from .pairing import Item
from .project import Project, numbered, read_json
from .records import Record
from .settings import Settings
from .work import NOTES, Saver, Work

REVIEW = "review.csv"
_FIRST_COLUMNS = ["image", "labels", "reviewed", "corrected"]


class Corrections(Project):
    """Its inputs are a folder's labels, and it holds a TIFF of the same name for each."""

    def __init__(
        self, items: Sequence[Item], folders: Sequence[Path], output: Path, settings: Settings
    ) -> None:
        """`folders` are those of the images, the labels, and then any others that are read."""
        self.settings = settings
        inside = absolute(output)
        if any(
            f.is_relative_to(inside) or inside.is_relative_to(f) for f in map(absolute, folders)
        ):
            raise InputError("Save to a folder apart from the images, labels and references.")
        names = {item: item.files[1].relative_to(folders[1]) for item in items}
        # A file keeps its old suffix only if it needs that to differ from another.
        uses = Counter(name.with_suffix("") for name in names.values())
        self.items = {
            item: name.with_suffix(
                name.suffix * (uses[name.with_suffix("")] > 1) + ".tif"
            ).as_posix()
            for item, name in names.items()
        }
        super().__init__(folders[1], output, {self.items[item]: item.files[1] for item in items})

    def paths(self, item: Item) -> dict[str, Path]:
        name = self.items[item]
        return {"labels": self.output / name, NOTES: self.records.folder / f"{name}.json"}

    def notes(self, item: Item) -> dict[str, Any]:
        return read_json(self.paths(item)[NOTES])

    def is_corrected(self, item: Item) -> bool:
        return not self.owns(f"copy {self.items[item]}", self.paths(item)["labels"])

    def latest(self, item: Item) -> Item:
        """Return the item with its corrected labels, if it has any."""
        if not self.is_corrected(item):
            return item
        path = self.paths(item)["labels"]
        if self.is_replaced(self.items[item]):
            raise InputError(
                f"{item.labels} has changed since it was corrected. Choose another folder to save "
                f"to, or move {path} away."
            )
        return replace(item, labels=path)

    def complete(self, item: Item) -> None:
        """Copy labels that have not been corrected, so that the folder holds a whole set."""
        name, path = self.items[item], self.paths(item)["labels"]

        def write(draft: Path) -> Record:
            picture, original = self.settings.read(item.image), item.files[1]
            labels, names = as_labels(original, picture.shape), read_label_names(original)
            write_labels(draft, labels, geometry=picture.geometry, names=names)
            return Record()

        with self.locked("saving", -1):
            if not self.is_corrected(item) and (not path.exists() or self.is_replaced(name)):
                self.publish(f"copy {name}", path, write)
                self.take_in(name)

    def attach(self, saver: Saver, item: Item, opened: Work | None) -> None:
        """Have work saved here. If it was not `opened` from here, it replaces no work here."""
        name, paths = self.items[item], self.paths(item)
        self.complete(item)
        has_work = self.latest(item) != item or paths[NOTES].exists()
        # Corrections of 0.2.0 have no record, so they cannot be told from someone else's labels.
        if opened and not self.known_digest(name):
            copy = self.records.folder / "before" / name
            make_folder(copy.parent)
            with replacing(copy) as draft:
                shutil.copyfile(paths["labels"], draft)
        saver.attach(self, name, paths, opened if has_work else opened or Work())

    def is_reviewed(self, item: Item) -> bool:
        """A mark lapses when the original labels change."""
        key = self.records.get(f"reviewed {self.items[item]}").key
        return bool(key) and key == self.digest(self.items[item])

    def set_reviewed(self, item: Item, is_reviewed: bool) -> None:
        key = self.digest(self.items[item]) if is_reviewed else None
        self.records.put(f"reviewed {self.items[item]}", Record(key or ""))

    def write_review(self, records: Mapping[Item, Record]) -> None:
        """Write a row for each image, with its state and the scores that its record has."""
        rows = [
            item.names
            | records.get(item, Record(notes={"row": {}})).notes["row"]
            | {
                "labels": name,
                "reviewed": self.is_reviewed(item),
                "corrected": self.is_corrected(item),
            }
            for item, name in self.items.items()
        ]
        table = pd.DataFrame(rows)
        table = table[[*_FIRST_COLUMNS, *table.columns.drop(_FIRST_COLUMNS)]]

        def write(draft: Path) -> Record:
            write_table(draft, table)
            return Record()

        with self.locked("saving", -1):
            path = next(
                path for path in numbered(self.output / REVIEW) if self.owns(path.name, path)
            )
            self.publish(path.name, path, write)


def read_for_correcting(
    item: Item, picture: Picture, corrections: Corrections | None
) -> tuple[Work, dict[int, str]]:
    """Read an item's latest labels with room for more, its verdicts, and the labels' names."""
    path = (corrections.latest(item) if corrections else item).files[1]
    labels = as_labels(path, picture.shape)
    if not is_lazy(labels) or labels.size <= MAX_LAZY_PIXELS:
        labels = with_room(labels)
    notes = corrections.notes(item) if corrections else {}
    return Work({"labels": labels}, notes), read_label_names(path)
