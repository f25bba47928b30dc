"""A project of corrected labels. The originals are never written to."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core.arrays import is_lazy, with_room
from ..core.errors import InputError
from ..core.picture import Picture
from ..io.cache import absolute
from ..io.label_files import read_label_names
from ..io.sources import as_labels
from ..io.writing import make_folder, replacing
from ..objects.model import MAX_LAZY_PIXELS
from .pairing import Item
from .project import Project, read_json
from .work import NOTES, Saver, Work


class Corrections(Project):
    """Its inputs are a folder's labels, and it holds a TIFF of the same name for each corrected."""

    def __init__(self, items: Sequence[Item], folders: Sequence[Path], output: Path) -> None:
        """`folders` are those of the images, the labels and any references."""
        inside = absolute(output)
        if any(
            f.is_relative_to(inside) or inside.is_relative_to(f) for f in map(absolute, folders)
        ):
            raise InputError("Save to a folder apart from the images, labels and references.")
        names = {item: item.files[1].relative_to(folders[1]) for item in items}
        # A file keeps its old suffix only if it needs that to differ from another.
        uses = Counter(name.with_suffix("") for name in names.values())
        self._names = {
            item: name.with_suffix(
                name.suffix * (uses[name.with_suffix("")] > 1) + ".tif"
            ).as_posix()
            for item, name in names.items()
        }
        super().__init__(folders[1], output, {self._names[item]: item.files[1] for item in items})

    def paths(self, item: Item) -> dict[str, Path]:
        name = self._names[item]
        return {"labels": self.output / name, NOTES: self.records.folder / f"{name}.json"}

    def latest(self, item: Item) -> Item:
        """Return the item with its corrected labels, if it has any."""
        path, name = self.paths(item)["labels"], self._names[item]
        if path.exists() and self.is_replaced(name):
            raise InputError(
                f"{item.labels} has changed since it was corrected. Choose another folder to save "
                f"to, or move {path} away."
            )
        return replace(item, labels=path) if path.exists() else item

    def attach(self, saver: Saver, item: Item, opened: Work | None) -> None:
        """Have work saved here. If it was not `opened` from here, it replaces nothing here."""
        stored, name = opened if self.latest(item) != item else None, self._names[item]
        # Corrections of 0.2.0 have no record, so they cannot be told from someone else's labels.
        if stored and not self.known_digest(name):
            copy = self.records.folder / "before" / name
            make_folder(copy.parent)
            with replacing(copy) as draft:
                shutil.copyfile(self.paths(item)["labels"], draft)
        saver.attach(self, name, self.paths(item), stored)


def read_for_correcting(
    item: Item, picture: Picture, corrections: Corrections | None
) -> tuple[Work, dict[int, str]]:
    """Read an item's latest labels with room for more, its verdicts, and the labels' names."""
    path = (corrections.latest(item) if corrections else item).files[1]
    labels = as_labels(path, picture.shape)
    if not is_lazy(labels) or labels.size <= MAX_LAZY_PIXELS:
        labels = with_room(labels)
    notes = read_json(corrections.paths(item)[NOTES]) if corrections else {}
    return Work({"labels": labels}, notes), read_label_names(path)
