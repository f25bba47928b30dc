"""A row for each image of a folder, the worst first. A click opens that image."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView

from ..._viewer.camera import fit
from ..._viewer.labels import was_painted
from ..._viewer.objects import NAMES
from ..._viewer.open_image import OpenImage
from ..._viewer.opening import add_labels
from ..._viewer.workers import background, finished, pause, streamed
from ...core.errors import InputError
from ...evaluation.references import as_references
from ...folders.corrections import Corrections, read_for_correcting
from ...folders.pairing import Item, pair_files
from ...folders.scoring import FolderScores, Scoring
from ...folders.settings import Settings
from ...folders.work import Saver
from ...io.reading import read_levels
from ...io.writing import write_table
from ..controls.files import NEXT_KEY, PREVIOUS_KEY, FolderPicker
from ..controls.forms import Form, row, text_label, tip
from ..controls.table import UP, Column, LabelTable
from .scoreboard import TITLES
from .state import EvaluateState

_COLUMNS = {
    "name": Column("Labels", "{}", "The file that was scored."),
    "score": Column("Score", "{:.3f}", "The headline score of the file, as it is on disk."),
    "by": Column("By", "{}", "Which score that is, or why there is none."),
}
_REPORTED = {"precision": "precision", "recall": "recall", "ap": "AP", "pq": "PQ"}
_NAMED = 4
_SHOWING_SECONDS = 0.5


class FolderTool(Form):
    def __init__(self, state: EvaluateState) -> None:
        super().__init__()
        self._state, panel = state, state.panel
        self._runner = panel.new_runner()
        self.scores = FolderScores()
        self._items: list[Item] = []
        """The items of the table's rows, with the original labels."""
        self._paired: tuple[list[Item], list[Path]] = [], []
        """All items of the last run, and its folders: of images, of labels, and of references."""
        self._corrections: Corrections | None = None
        self._opened: dict[Item, OpenImage] = {}
        self._as_shown = Settings()
        """The channels, axes and pixel size that the user has chosen on the open images."""
        self.images = FolderPicker("Images", "A folder of images.")
        self.labels = FolderPicker("Labels", "Their segmentations, matched by file name.")
        self.references = FolderPicker("References", "Their ground truth, if you have any.")
        self.output = FolderPicker(
            "Save to",
            "Where labels that you correct are saved as you go. Choose it again to go on.",
        )
        self.labels.line.setPlaceholderText("beside the images")
        self.references.line.setPlaceholderText("none")
        self.output.line.setPlaceholderText("for corrected labels")
        for name in ("images", "labels", "references", "output"):
            setattr(panel.controls, f"folder_of_{name}", getattr(self, name))
            self.add(getattr(self, name))
        self.run_button = panel.button(
            "Score folder",
            "Score each image. Those that have not changed since the last time are not done again.",
            lambda: self._runner.start(self._score()),
        )
        self.save_buttons = [
            panel.save_button(
                "Save CSV…",
                "Save a row for each image.",
                "scores.csv",
                lambda path: write_table(path, self.scores.worst_first),
            ),
            panel.save_button(
                "Save summary…",
                "Save each score, pooled and as a mean over the images.",
                "summary.csv",
                lambda path: write_table(path, self.scores.summary),
            ),
        ]
        self.summary = tip(text_label(), "Pooled scores count the objects of all images together.")
        self.table = LabelTable("Click a row to open that image, or step with Page Down and Up.")
        self.table.setMinimumHeight(110)
        self._show()
        self.table.header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.header.resizeSection(1, 54)
        self.table.sort_by("score", UP)
        self.table.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the keys to napari.
        self.table.chosen.connect(lambda number: panel.act(self._open, self._items[number]))
        self.output.changed.connect(lambda: panel.act(self._save_all))
        for control in (row(self.run_button, *self.save_buttons), self.table, self.summary):
            self.add(control)

    @property
    def keys(self) -> dict[str, Any]:
        """Without rows of its own, it leaves the keys to a folder that is open in Annotate."""
        steps = {PREVIOUS_KEY: -1, NEXT_KEY: 1} if self._paired[0] else {}
        return {key: partial(self._step, change) for key, change in steps.items()}

    def _step(self, change: int, viewer: object) -> None:
        self.table.step(change)

    async def _save_all(self) -> None:
        """Save what is open to the folder that is chosen now. Raises if that fails."""
        (items, folders), output, before = self._paired, self.output.value, self._corrections
        for shown in self._opened.values():
            if self._state.image.layers:
                self._as_shown = shown.follow(self._as_shown, self._state.image.value)
        if items and not (before and before.output == Path(output)):
            self._corrections = None
            if output:
                corrections = await background(lambda _: Corrections(items, folders, Path(output)))
                self._corrections = corrections
                for item in set(items) & set(self._opened):
                    corrections.attach(saver := self._opened[item].saver, item, None)
                    if before and before.paths(item)["labels"].exists():
                        saver.start_afresh()
        for shown in list(self._opened.values()):
            await finished(shown.save())

    async def _score(self) -> None:
        if not self.images.value:
            raise InputError("Choose a folder of images first.")
        names = self.images.value, self.labels.value or self.images.value, self.references.value
        folders = list(map(Path, filter(None, names)))
        await self._save_all()
        items, unmatched = await background(
            lambda _: pair_files(folders[0], folders[1], folders[2:])
        )
        scores = self.scores = FolderScores(unmatched=unmatched)
        if (items, folders) != self._paired:
            self._corrections, self._paired = None, (items, folders)
        self._items = []
        self.table.highlight({})
        self._show()
        self._state.panel.bind_keys()
        try:
            await self._save_all()
        except InputError as error:
            self._paired = [], []
            self.summary.setText(str(error))
            raise
        corrections, due = self._corrections, 0.0
        settings = self._state.settings()
        job = Scoring(
            replace(
                self._as_shown,
                window=settings.window,
                probes=settings.probes,
                options=settings.options,
            )
        )
        originals = await background(
            lambda _: {corrections.latest(item) if corrections else item: item for item in items}
        )
        try:
            async for item in streamed(partial(job.run, list(originals), scores)):
                self._items.append(originals[item])
                if time.monotonic() > due:
                    self._show()
                    due = time.monotonic() + _SHOWING_SECONDS
        finally:
            self._show()

    def _show(self) -> None:
        # The run may be ahead of the rows, and is still adding to its report.
        records = dict(list(self.scores.records.items())[: len(self._items)])
        scores = replace(self.scores, records=records, skipped=dict(self.scores.skipped))
        table = {
            "label": range(len(self._items)),
            "name": [item.files[1].name for item in self._items],
            "score": scores.goodness,
            "by": [TITLES.get(row["headline"], row["caveat"]) for row in scores.rows],
        }
        self.table.show_table(pd.DataFrame(table), _COLUMNS)
        for control in self.save_buttons:
            control.setEnabled(bool(self._items))
        self.summary.setText(_summary(scores, total) if (total := len(self._paired[0])) else "")

    async def _open(self, item: Item) -> None:
        state, viewer = self._state, self._state.viewer
        await self._save_all()  # If that fails, the user is not led away from their work.
        shown, settings, corrections = self._opened.get(item), self._as_shown, self._corrections
        if shown and not self._holds_unsaved_work(shown):
            self._opened.pop(item).close()  # Its file may have changed since it was opened.
        if item not in self._opened:

            def read(_: object) -> Any:
                levels = list(map(settings.read, read_levels(item.image)))
                work, names = read_for_correcting(item, levels[0], corrections)
                saver = Saver(levels[0].geometry, work)
                if corrections:
                    corrections.attach(saver, item, work)
                return levels, work, saver, names, as_references(item.references, levels[0].shape)

            *opening, names, references = await background(read)
            shown = self._opened[item] = OpenImage(viewer, item.image.stem, *opening)
            shown.layers["labels"].metadata[NAMES] = names
            shown.others = [
                add_labels(viewer, labels, f"{shown.name} reference", visible=False, **shown.place)
                for labels, _ in references
            ]
        shown = self._opened[item]
        for layer in (*shown.images, *shown.layers.values()):
            layer.visible = True
            if layer not in viewer.layers:
                viewer.layers.insert(0, layer)
        state.choose(shown.layers["labels"], shown.images)
        state.image.choose_as(shown.images, settings)
        state.references.choose([layer for layer in shown.others if layer in viewer.layers])
        shown.follow(settings, state.image.value)
        fit(shown.images, viewer)
        await pause()
        for other in set(self._opened) - {item}:
            if self._holds_unsaved_work(shown := self._opened[other]):
                for layer in (*shown.images, *shown.layers.values(), *shown.others):
                    layer.visible = False
            else:
                self._opened.pop(other).close()

    def _holds_unsaved_work(self, shown: OpenImage) -> bool:
        """A reference that was painted on is never saved."""
        if shown.layers["labels"] not in self._state.viewer.layers:
            return False
        return shown.saver.has_changed(shown.work) or any(map(was_painted, shown.others))


def _summary(scores: FolderScores, total: int) -> str:
    lines = [f"Scored: {len(scores.rows):,} of {total:,}."]
    headlines, summary = {row["headline"] for row in scores.rows}, scores.summary.set_index("score")
    titles = {name: title for name, title in TITLES.items() if name in headlines}
    titles |= _REPORTED if "f1" in headlines else {}
    for column, heading in (("pooled", "Pooled"), ("mean", "Mean over images")):
        values = summary[column].reindex(list(titles)).dropna()
        if listed := ", ".join(
            f"{titles[str(name)]} {value:.3f}" for name, value in values.items()
        ):
            lines.append(f"{heading}: {listed}.")
    left = [*(scores.unmatched | scores.skipped).items()]
    lines += [f"{path.name}: {why.rstrip('.')}." for path, why in left[:_NAMED]]
    if left[_NAMED:]:
        lines.append(f"And {len(left) - _NAMED:,} more, which nearsets evaluate lists.")
    return "\n".join(lines)
