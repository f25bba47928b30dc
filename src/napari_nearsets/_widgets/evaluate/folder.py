"""A row for each image of a folder, the worst first. A click opens that image."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView

from ..._viewer.camera import fit
from ..._viewer.results import is_unedited_result_of, remove_layers
from ..._viewer.workers import background, finished, pause, streamed
from ...core.errors import InputError
from ...core.progress import Progress
from ...evaluation.batch import Match, match_folders
from ...evaluation.folder_scores import FolderScores
from ...io.cache import absolute
from ...io.writing import write_table
from ..controls.files import NEXT_KEY, PREVIOUS_KEY, FolderPicker, ask_where_to_save
from ..controls.forms import Form, row, text_label, tip
from ..controls.table import UP, Column, LabelTable
from .open_labels import OpenLabels, as_mended
from .scoreboard import TITLES

if TYPE_CHECKING:
    from .widget import EvaluateWidget

_COLUMNS = {
    "name": Column("Labels", "{}", "The file that was scored."),
    "score": Column("Score", "{:.3f}", "The headline score of the file, as it is on disk."),
    "by": Column("By", "{}", "Which score that is, or why there is none."),
}
_REPORTED = {"precision": "precision", "recall": "recall", "ap": "AP", "pq": "PQ"}
_NAMED = 4
_SHOWING_SECONDS = 0.5


class FolderTool(Form):
    def __init__(self, panel: "EvaluateWidget") -> None:
        super().__init__()
        self._panel, self._runner = panel, panel.new_runner()
        self.found = FolderScores()
        self._scored: list[Match] = []
        self._names: dict[Match, Path] = {}
        """Those of the mended labels, within the folder that they are saved to."""
        self._folders: list[Path] = []
        self._opened: dict[Match, OpenLabels] = {}
        self._metadata: dict[Match, dict[str, Any]] = {}
        self.images = FolderPicker("Images", "A folder of images.")
        self.labels = FolderPicker("Labels", "Their segmentations, matched by file name.")
        self.references = FolderPicker("References", "Their ground truth, if you have any.")
        self.output = FolderPicker(
            "Save to", "Where labels that you mend are saved as you go. Choose it again to go on."
        )
        self.labels.line.setPlaceholderText("beside the images")
        self.references.line.setPlaceholderText("none")
        self.output.line.setPlaceholderText("for mended labels")
        for name in ("images", "labels", "references", "output"):
            setattr(panel.controls, f"folder_of_{name}", getattr(self, name))
            self.add(getattr(self, name))
        self.run_button = panel.button(
            "Score folder",
            "Score each image. Those that have not changed since the last time are not done again.",
            lambda: self._runner.start(self._score()),
        )
        self.save_buttons = [
            panel.button("Save CSV…", "Save a row for each image.", self._ask_to_save),
            panel.button(
                "Save summary…",
                "Save each score, pooled and as a mean over the images.",
                lambda: self._ask_to_save("summary"),
            ),
        ]
        self.summary = tip(text_label(), "Pooled scores count the objects of all images together.")
        self.table = LabelTable("Click a row to open that image, or step with Page Down and Up.")
        self.table.setMinimumHeight(110)
        self._show()
        self.table.header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.header.resizeSection(1, 54)
        self.table.sort_by("score", UP)
        self.table.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys to napari
        self.table.chosen.connect(lambda k: panel.act(self._open, self._scored[k]))
        self.output.changed.connect(lambda: panel.act(self._save_all))
        for control in (row(self.run_button, *self.save_buttons), self.table, self.summary):
            self.add(control)

    @property
    def keys(self) -> dict[str, Any]:
        return {
            PREVIOUS_KEY: lambda viewer: self.table.step(-1),
            NEXT_KEY: lambda viewer: self.table.step(1),
        }

    def export(self, path: Path, name: str = "scores") -> None:
        write_table(path, self.found.summary if name == "summary" else self.found.worst_first)
        self._panel.status.say(f"Saved {path.name}.")

    def _target(self, match: Match) -> Path | None:
        if not self.output.value or match not in self._names:
            return None
        output = absolute(self.output.value)
        if any(at.is_relative_to(output) or output.is_relative_to(at) for at in self._folders):
            raise InputError("Save to a folder apart from the images, labels and references.")
        return output / self._names[match]

    async def _save_all(self) -> None:
        for match, shown in list(self._opened.items()):
            shown.target = self._target(match) if match in self._names else shown.target
            await finished(shown.save())

    async def _score(self) -> None:
        if not self.images.value:
            raise InputError("Choose a folder of images first.")
        images, labels = Path(self.images.value), Path(self.labels.value or self.images.value)
        references = [Path(self.references.value)] if self.references.value else []
        options = self._panel.options()
        await self._save_all()
        matches, unmatched = await background(lambda _: match_folders(images, labels, references))
        if not matches:
            raise InputError(f"No image in {images} has labels of the same name in {labels}.")
        found = self.found = FolderScores(unmatched=unmatched)
        self._scored, self._names = [], _tiff_names(matches, labels)
        self._folders = [absolute(at) for at in (images, labels, *references)]
        self.table.highlight({})
        self._show(len(matches))
        originals = await background(
            lambda _: {as_mended(at, self._target(at)): at for at in matches}
        )

        def work(progress: Progress) -> Iterator[Match]:
            return found.scoring(list(originals), options, progress=progress)

        due = 0.0
        try:
            async for match in streamed(work):
                self._scored.append(originals[match])
                if time.monotonic() > due:
                    self._show(len(matches))
                    due = time.monotonic() + _SHOWING_SECONDS
        finally:
            self._show(len(matches))

    def _show(self, total: int = 0) -> None:
        found = FolderScores(
            self.found.records[: len(self._scored)], self.found.unmatched, dict(self.found.skipped)
        )
        table = {
            "label": range(len(self._scored)),
            "name": [match.labels.name for match in self._scored],
            "score": found.goodness,
            "by": [TITLES.get(at["headline"], at["caveat"]) for at in found.rows],
        }
        self.table.show_table(pd.DataFrame(table), _COLUMNS)
        for control in self.save_buttons:
            control.setEnabled(bool(self._scored))
        self.summary.setText(_summary(found, total) if total else "")

    async def _open(self, match: Match) -> None:
        viewer = self._panel.viewer
        await self._save_all()  # if that fails, the user is not led away from their work
        shown = self._opened.get(match)
        if shown is None or not all(at in viewer.layers for at in (*shown.images, shown.labels)):
            target = self._target(match)
            shown = self._opened[match] = await OpenLabels.of(viewer, as_mended(match, target))
            shown.target = target
            shown.labels.metadata.update(self._metadata.get(match, {}))
        for layer in (*shown.images, shown.labels):
            layer.visible = True
        self._panel.choose(shown.labels, shown.images, all_planes=True)
        self._panel.references.choose([at for at in shown.references if at in viewer.layers])
        fit([shown.labels], viewer)
        await pause()
        for other in set(self._opened) - {match}:
            self._close(other)

    def _close(self, match: Match) -> None:
        """Layers with work that is not saved are only hidden."""
        viewer, shown = self._panel.viewer, self._opened[match]
        layers = [shown.labels, *shown.references, *shown.images]
        if shown.labels in viewer.layers and shown.has_unsaved_work:
            for layer in layers:
                layer.visible = False
        else:
            made = [at for at in viewer.layers if is_unedited_result_of(at, shown.labels)]
            remove_layers(viewer, layers + made)
            self._metadata[match] = self._opened.pop(match).labels.metadata  # for its verdicts

    def _ask_to_save(self, name: str = "scores") -> None:
        if path := ask_where_to_save(self, f"Save the {name}", f"{name}.csv"):
            self.export(path, name)


def _tiff_names(matches: list[Match], folder: Path) -> dict[Match, Path]:
    """Each file's path within the folder. It keeps its old suffix only if it needs that."""
    names = {at: at.labels.relative_to(folder) for at in matches}
    uses = Counter(name.with_suffix("") for name in names.values())
    return {
        match: name.with_suffix(name.suffix * (uses[name.with_suffix("")] > 1) + ".tif")
        for match, name in names.items()
    }


def _summary(found: FolderScores, total: int) -> str:
    lines = [f"Scored: {len(found.rows):,} of {total:,}."]
    headlines, summary = {row["headline"] for row in found.rows}, found.summary.set_index("score")
    titles = {name: title for name, title in TITLES.items() if name in headlines}
    titles |= _REPORTED if "f1" in headlines else {}
    for column, heading in (("pooled", "Pooled"), ("mean", "Mean over images")):
        scores = summary[column].reindex(list(titles)).dropna()
        if listed := ", ".join(f"{titles[str(name)]} {at:.3f}" for name, at in scores.items()):
            lines.append(f"{heading}: {listed}.")
    left = [*(found.unmatched | found.skipped).items()]
    lines += [f"{path.name}: {why.rstrip('.')}." for path, why in left[:_NAMED]]
    if left[_NAMED:]:
        lines.append(f"And {len(left) - _NAMED:,} more, which nearsets evaluate lists.")
    return "\n".join(lines)
