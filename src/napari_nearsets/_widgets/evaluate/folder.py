"""A row for each image of a folder, the worst first. A click opens that image."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from napari.layers import Labels, Layer
from qtpy.QtWidgets import QHeaderView

from ..._viewer.cache import checksum
from ..._viewer.calibration import layer_options
from ..._viewer.camera import fit
from ..._viewer.opening import add_labels, add_picture
from ..._viewer.workers import background, streamed
from ...core.errors import InputError
from ...core.progress import Progress
from ...evaluation.batch import Match, match_folders
from ...evaluation.folder_scores import FolderScores
from ...evaluation.references import as_references
from ...io.reading import read_levels
from ...io.sources import as_labels
from ...io.writing import write_table
from ..controls.files import FolderPicker, ask_where_to_save
from ..controls.forms import Form, row, text_label, tip
from ..controls.table import UP, Column, LabelTable
from .proposals import has_verdicts
from .scoreboard import TITLES

if TYPE_CHECKING:
    from .widget import EvaluateWidget

_COLUMNS = {
    "name": Column("Labels", "{}", "The file that was scored."),
    "score": Column("Score", "{:.3f}", "The headline score of the file, as it is on disk."),
    "by": Column("By", "{}", "Which score that is, or why there is none."),
}
_NAMED = 4


class FolderTool(Form):
    def __init__(self, panel: "EvaluateWidget") -> None:
        super().__init__()
        self._panel, self._runner = panel, panel.new_runner()
        self.found, self._matches = FolderScores(), list[Match]()
        self._opened: dict[Match, tuple[list[Layer], Labels, list[Labels]]] = {}
        self._checksums: dict[Labels, int | None] = {}
        self.images = FolderPicker("Images", "A folder of images.")
        self.labels = FolderPicker("Labels", "Their segmentations, matched by file name.")
        self.references = FolderPicker("References", "Their ground truth, if you have any.")
        self.labels.line.setPlaceholderText("beside the images")
        self.references.line.setPlaceholderText("none")
        for name in ("images", "labels", "references"):
            setattr(panel.controls, f"folder_of_{name}", getattr(self, name))
            self.add(getattr(self, name))
        self.run_button = panel.button(
            "Score folder",
            "Score each image. Those that have not changed since the last time are not done again.",
            lambda: self._runner.start(self._score()),
        )
        self.save_button = panel.button(
            "Save CSV…", "Save a row for each image.", self._ask_to_save
        )
        self.save_button.setEnabled(False)
        self.summary = tip(text_label(), "Pooled scores count the objects of all images together.")
        self.table = LabelTable("Click a row to open that image with its labels.")
        self.table.header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._show()
        self.table.sort_by("score", UP)
        self.table.chosen.connect(lambda k: panel.act(self._open, self._matches[k]))
        for control in (row(self.run_button, self.save_button), self.table, self.summary):
            self.add(control)

    def export(self, path: Path) -> None:
        write_table(path, self.found.worst_first)
        self._panel.status.say(f"Saved {path.name}.")

    async def _score(self) -> None:
        if not self.images.value:
            raise InputError("Choose a folder of images first.")
        images, labels = Path(self.images.value), Path(self.labels.value or self.images.value)
        references = [Path(self.references.value)] if self.references.value else []
        options = self._panel.options()
        matches, unmatched = await background(lambda _: match_folders(images, labels, references))
        if not matches:
            raise InputError(f"No image in {images} has labels of the same name in {labels}.")
        found = self.found = FolderScores(unmatched=unmatched)
        self._matches = []
        self.table.highlight({})
        self._show(len(matches))

        def work(progress: Progress) -> Iterator[Match]:
            return found.scoring(matches, options, progress=progress)

        async for match in streamed(work):
            self._matches.append(match)
            self._show(len(matches))
        self._show(len(matches))
        self._panel.scroll_to(self.summary)

    def _show(self, total: int = 0) -> None:
        found = self.found
        table = {
            "label": range(len(self._matches)),
            "name": [match.labels.name for match in self._matches],
            "score": found.goodness,
            "by": [TITLES.get(at["headline"], at["caveat"]) for at in found.rows],
        }
        self.table.show_table(pd.DataFrame(table), _COLUMNS)
        self.save_button.setEnabled(bool(self._matches))
        self.summary.setText(_summary(found, total) if total else "")

    async def _open(self, match: Match) -> None:
        viewer = self._panel.viewer
        images, labels, references = self._opened.get(match, ([], None, []))
        if labels is None or not all(at in viewer.layers for at in (*images, labels)):

            def read(_: object) -> tuple[Any, ...]:
                levels = read_levels(match.image)
                truths = as_references(match.references, levels[0].shape).labels
                return levels, as_labels(match.labels, levels[0].shape), truths

            levels, array, truths = await background(read)
            place = layer_options(levels[0].geometry)
            images = add_picture(viewer, levels, match.image.stem)
            name = f"{match.image.stem} reference"
            references = [add_labels(viewer, at, name, visible=False, **place) for at in truths]
            labels = add_labels(viewer, array, f"{match.image.stem} labels", opacity=0.3, **place)
            self._checksums |= {at: checksum(at.data) for at in (labels, *references)}
            self._opened[match] = images, labels, references
        for layer in (*images, labels):
            layer.visible = True
        self._panel.choose(labels, images, all_planes=True)
        self._panel.references.choose([at for at in references if at in viewer.layers])
        for other in set(self._opened) - {match}:
            self._close(other)
        fit([labels], viewer)

    def _close(self, match: Match) -> None:
        """Layers that hold any of the user's work are only hidden."""
        layers = self._panel.viewer.layers
        images, labels, references = self._opened[match]
        own = [at for at in (labels, *references) if at in layers]
        has_work = has_verdicts(labels) or any(
            self._checksums[at] is None or self._checksums[at] != checksum(at.data) for at in own
        )
        for layer in (*own, *(at for at in images if at in layers)):
            if has_work:
                layer.visible = False
            else:
                layers.remove(layer)
        if not has_work:
            del self._opened[match]
            for layer in (labels, *references):
                del self._checksums[layer]

    def _ask_to_save(self) -> None:
        if path := ask_where_to_save(self, "Save the scores", "scores.csv"):
            self.export(path)


def _summary(found: FolderScores, total: int) -> str:
    lines = [f"Scored: {len(found.rows):,} of {total:,}."]
    headlines = {row["headline"] for row in found.rows}
    for name, pooled, mean, *_ in found.summary.to_numpy().tolist():
        if name in headlines:
            whole = "" if pd.isna(pooled) else f"{pooled:.3f} pooled, "
            lines.append(f"{TITLES[name]} {whole}{mean:.3f} as a mean over the images.")
    left = [*(found.unmatched | found.skipped).items()]
    lines += [f"{path.name}: {why.rstrip('.')}." for path, why in left[:_NAMED]]
    if left[_NAMED:]:
        lines.append(f"And {len(left) - _NAMED:,} more, which nearsets evaluate lists.")
    return "\n".join(lines)
