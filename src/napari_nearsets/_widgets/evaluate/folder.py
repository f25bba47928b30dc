"""A row for each image of a folder, the worst first. A click opens that image."""

import time
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView

from ..._viewer.camera import fit
from ..._viewer.history import was_painted
from ..._viewer.objects import NAMES
from ..._viewer.open_image import OpenImage
from ..._viewer.opening import add_labels
from ..._viewer.workers import background, finished, pause, streamed
from ...core.errors import InputError
from ...core.progress import Progress
from ...evaluation.references import as_references
from ...folders.corrections import Corrections, read_for_correcting
from ...folders.pairing import Item, pair_segmenters, segmenters_of
from ...folders.records import Record
from ...folders.rulings import Rulings
from ...folders.run import Report
from ...folders.score_tables import FolderScores
from ...folders.scoring import Scoring
from ...folders.settings import Settings
from ...folders.work import Saver
from ...io.reading import read_levels
from ...io.sources import as_labels
from ...io.writing import write_table
from ..controls.files import NEXT_KEY, PREVIOUS_KEY, FolderPicker
from ..controls.forms import Form, debounced, row, text_label, tip
from ..controls.table import UP, Column, LabelTable
from .overlay import DISAGREEMENT
from .state import EvaluateState, Scored
from .summary import in_words, table_of

REVIEWED_KEY = "R"
_MOST_SEGMENTERS = 5
_SHOWING_SECONDS, _RESCORING_MS = 0.5, 1000


class FolderTool(Form):
    def __init__(self, state: EvaluateState) -> None:
        super().__init__()
        self._state, panel = state, state.panel
        self._runner, self._rescoring = panel.new_runner(), panel.new_runner()
        self.scores = FolderScores()
        self._job: Scoring | None = None
        self._items: list[Item] = []
        """The items of the table's rows, the worst first. They are the first segmenter's."""
        self._paired: tuple[list[Item], list[Path]] = [], []
        """All items of the last run, and its folders: of images, of labels, and then the rest."""
        self._corrections: Corrections | None = None
        self._rulings, self._reviewed = Rulings(), set[Item]()
        self._outdated: set[Item] = set()
        self._corrected: dict[Item, Record] = {}
        self._names = [""]
        """The segmenters, if there are several."""
        self._opened: dict[Item, OpenImage] = {}
        self._reference_counts: dict[Item, int] = {}
        """How many of an open image's `others` are references. The rest are other segmenters'."""
        self._as_shown = Settings()
        """The channels, axes and pixel size that the user has chosen on the open images."""
        self.images = FolderPicker("Images", "A folder of images.")
        self.labels = FolderPicker("Labels", "Their segmentations, matched by file name.")
        help = "Another segmenter's labels of the same images."
        self.others = [FolderPicker("Compare with", help) for _ in range(_MOST_SEGMENTERS - 1)]
        self.references = FolderPicker("References", "Their ground truth, if you have any.")
        self.output = FolderPicker(
            "Save to",
            "It gets the whole set of labels, with your corrections as you go, and review.csv. "
            "Choose it again to go on.",
        )
        self.labels.line.setPlaceholderText("beside the images")
        self.references.line.setPlaceholderText("none")
        self.output.line.setPlaceholderText("for corrected labels")
        pickers = self.images, self.labels, self.references, self.output, *self.others
        for number, picker in enumerate(pickers):
            setattr(panel.controls, f"folder_{number}", picker)
            self.add(picker)
        for picker in self.others:
            picker.line.setPlaceholderText("no other segmenter")
            picker.changed.connect(self._offer_another)
        self._offer_another()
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
                "Summary…",
                "Save each score, pooled and as a mean over the images with its interval.",
                "summary.csv",
                lambda path: write_table(path, self.scores.summary),
            ),
            panel.save_button(
                "Differences…",
                "Save the paired differences between the segmenters, with their intervals.",
                "differences.csv",
                lambda path: write_table(path, self.scores.differences),
            ),
        ]
        self.review_button = panel.button(
            f"Reviewed, next ({REVIEWED_KEY})",
            "Mark the open image as reviewed, and open the next that is not. On a reviewed one, "
            "this takes the mark away.",
            self._review,
        )
        self.summary = tip(
            text_label(),
            "Pooled scores count the objects of all images together. Intervals are in brackets.",
        )
        self.table = LabelTable("Click a row to open that image, or step with Page Down and Up.")
        self.table.setMinimumHeight(110)
        self._show()
        self.table.header.setDefaultSectionSize(64)
        self.table.header.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.sort_by("rank", UP)
        self.table.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the keys to napari.
        self.table.chosen.connect(lambda number: panel.act(self._open, self._items[number]))
        self.output.changed.connect(lambda: panel.act(self._save_all))
        rows = row(self.run_button, self.review_button), row(*self.save_buttons)
        for control in (*rows, self.summary, self.table):
            self.add(control)
        self._rescore_soon = debounced(self, _RESCORING_MS, self._start_rescoring)
        state.changed.connect(self._note_score)
        state.folder_of = self._folder_of

    @property
    def keys(self) -> dict[str, Any]:
        """Without rows of its own, it leaves the keys to a folder that is open in Annotate."""
        steps = {PREVIOUS_KEY: -1, NEXT_KEY: 1} if self._paired[0] else {}
        keys = {key: partial(self._step, change) for key, change in steps.items()}
        return {**keys, REVIEWED_KEY: self.review_button} if keys else {}

    def _offer_another(self) -> None:
        last = max((k for k, picker in enumerate(self.others) if picker.value), default=-1)
        for number, picker in enumerate(self.others):
            picker.setVisible(number <= last + 1)

    def _item_of(self, image: Image | None) -> Item | None:
        return next((item for item, shown in self._opened.items() if image in shown.images), None)

    def _folder_of(self, image: Image | None) -> tuple[Rulings, str] | None:
        if (item := self._item_of(image)) is None:
            return None
        names = self._corrections.items if self._corrections else {}
        return self._rulings, names.get(item, str(item.labels))

    def _own_items(self) -> list[Item]:
        """List those of the labels that are proof-read, and not of the segmenters compared with."""
        return [item for item in self._paired[0] if item.segmenter == self._names[0]]

    def _step(self, change: int, viewer: object) -> None:
        self.table.step(change)

    async def _save_all(self) -> None:
        """Save what is open to the folder that is chosen now. Raises if that fails."""
        items, folders = self._own_items(), self._paired[1]
        output, before = self.output.value, self._corrections
        for shown in self._opened.values():
            if self._state.image.layers:
                self._as_shown = shown.follow(self._as_shown, self._state.image.value)
        if items and not (before and before.output == Path(output)):
            self._corrections, self._reviewed = None, set()
            if output:
                savers = {item: self._opened[item].saver for item in set(items) & set(self._opened)}

                def start(_: object) -> tuple[Corrections, set[Item]]:
                    corrections = Corrections(items, folders, Path(output), self._as_shown)
                    for item, saver in savers.items():
                        corrections.attach(saver, item, None)
                        if before and before.is_corrected(item):
                            saver.start_afresh()
                    return corrections, set(filter(corrections.is_reviewed, items))

                self._corrections, self._reviewed = await background(start)
                self._rulings = Rulings(self._corrections)
                self._outdated |= set(items)
                self._rescore_soon.throttle()
        for shown in list(self._opened.values()):
            await finished(shown.save())

    async def _score(self) -> None:
        if not self.images.value:
            raise InputError("Choose a folder of images first.")
        images, own = Path(self.images.value), Path(self.labels.value or self.images.value)
        others = [Path(picker.value) for picker in self.others if picker.value]
        references = [Path(self.references.value)] if self.references.value else []
        self._rescoring.cancel()
        await self._save_all()
        named = segmenters_of([own, *others])
        items, unmatched = await background(lambda _: pair_segmenters(images, named, references))
        scores = self.scores = FolderScores(unmatched=unmatched)
        if (paired := (items, [images, own, *others, *references])) != self._paired:
            self._corrections, self._paired, self._rulings = None, paired, Rulings()
        self._items, self._names, self._job, self._corrected = [], list(named), None, {}
        self.table.highlight({})
        self._show()
        self._state.panel.bind_keys()
        try:
            await self._save_all()
        except InputError as error:
            self._paired = [], []
            self.summary.setText(str(error))
            raise
        settings, due = self._state.settings(), 0.0
        job = Scoring(
            replace(
                self._as_shown,
                window=settings.window,
                probes=settings.probes,
                options=settings.options,
            )
        )
        job.corrections = None if others else self._corrections
        try:
            async for _ in streamed(partial(job.run, items, scores)):
                if time.monotonic() > due:
                    self._show(ranks_again=True)
                    due = time.monotonic() + _SHOWING_SECONDS
        finally:
            self._job = job
            self._show(ranks_again=True)
        self._outdated |= set(self._items)
        self._start_rescoring()
        if self._items and (self._opened or not self._state.image.layers):
            # An image of the last run may have other references and rivals now.
            shown = self._item_of(self._state.image.picker.layer)
            listed = [self._items[number].image for number in self.table.labels]
            self.table.choose_row(
                listed.index(shown.image) if shown and shown.image in listed else 0
            )

    def _note_score(self, scored: Scored | None) -> None:
        if scored and self._corrections and (item := self._item_of(scored.scoring.image.layer)):
            self._outdated.add(item)
            self._rescore_soon.throttle()

    def _start_rescoring(self) -> None:
        if self._job and self._corrections and not self._rescoring.busy:
            self._rescoring.start(self._rescore(self._job, self._corrections))

    async def _rescore(self, job: Scoring, corrections: Corrections) -> None:
        """Bring the set of labels, its scores and its review up to date. Rows keep their order.

        Segmenters are compared by their own labels, so then only the review follows the edits.
        """
        job.corrections = corrections
        while items := [item for item in corrections.items if item in self._outdated]:
            self._outdated, report = set(), Report()
            for shown in list(self._opened.values()):
                await finished(shown.save())

            def work(
                progress: Progress, items: list[Item] = items, report: Report = report
            ) -> None:
                for item in job.run(items, report, progress):
                    corrections.complete(item)
                corrections.write_review(self.scores.records | self._corrected | report.records)

            try:
                await background(work)
            except BaseException:
                self._outdated |= set(items)
                raise
            self._corrected |= report.records
            if not self._names[1:]:
                self.scores.records.update(report.records)
                self.scores.skipped.update(report.skipped)
            self._show()

    async def _review(self) -> None:
        await self._save_all()
        item, corrections = self._item_of(self._state.image.picker.layer), self._corrections
        if corrections is None:
            raise InputError("Choose a folder to save to first. The marks are kept there.")
        if item not in corrections.items or item is None:
            raise InputError("Click a row first, to open that image.")
        await background(lambda _: corrections.set_reviewed(item, item not in self._reviewed))
        self._reviewed ^= {item}
        self._outdated.add(item)
        self._start_rescoring()
        self._show()
        listed, now = self.table.labels, self.table.current_row() or 0
        rows = np.roll(np.arange(len(listed)), -now)
        waiting = [row for row in rows if self._items[listed[row]] not in self._reviewed]
        if item in self._reviewed and waiting:
            self.table.choose_row(int(waiting[0]))

    def _show(self, ranks_again: bool = False) -> None:
        # A run may still be adding to its report.
        scores = replace(
            self.scores, records=dict(self.scores.records), skipped=dict(self.scores.skipped)
        )
        items = list(scores.records)
        if ranks_again:
            current = self._items[self.table.current["label"]] if self.table.current else None
            ranked = (items[number] for number in scores.worst_first.index)
            self._items = [item for item in ranked if item.segmenter == self._names[0]]
            self.table.current = {"label": self._items.index(current)} if current else {}
        table, columns = table_of(scores, self._items, self._names)
        text = in_words(scores, total) if (total := len(self._paired[0])) else ""
        if self._corrections:
            table["reviewed"] = [item in self._reviewed for item in self._items]
            columns["reviewed"] = Column("Reviewed", "{}", "Whether you have marked it so.")
            text = f"Reviewed: {len(self._reviewed):,} of {len(self._corrections.items):,}. {text}"
        self.table.show_table(pd.DataFrame(table), columns)
        self.table.header.resizeSection(0, 32)
        self.table.header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        for control in (*self.save_buttons, self.review_button):
            control.setEnabled(bool(self._items))
        self.save_buttons[-1].setVisible(len(self._names) > 1)
        self.summary.setText(text)

    async def _open(self, item: Item) -> None:
        state, viewer = self._state, self._state.viewer
        await self._save_all()  # If that fails, the user is not led away from their work.
        settings, corrections = self._as_shown, self._corrections
        for other, shown in list(self._opened.items()):
            if other.image == item.image and not self._holds_unsaved_work(shown):
                self._opened.pop(other).close()  # Its files may have changed since it was opened.
        if item not in self._opened:

            def read(_: object) -> Any:
                levels = list(map(settings.read, read_levels(item.image)))
                work, names = read_for_correcting(item, levels[0], corrections)
                saver = Saver(levels[0].geometry, work)
                if corrections:
                    corrections.attach(saver, item, work)
                shape = levels[0].shape
                references = [labels for labels, _ in as_references(item.references, shape, ignore)]
                others = [(it.segmenter, as_labels(it.files[1], shape)) for it in rivals]
                return levels, work, saver, names, [*zip(repeat("reference"), references), *others]

            ignore = state.settings().options["ignore"]
            same = (it for it in self.scores.records.copy() if it.image == item.image)
            rivals = [it for it in same if it.segmenter != item.segmenter]
            *opening, names, others = await background(read)
            shown = self._opened[item] = OpenImage(viewer, item.image.stem, *opening)
            shown.layers["labels"].metadata[NAMES] = names
            shown.others = [
                add_labels(viewer, labels, f"{shown.name} {name}", visible=False, **shown.place)
                for name, labels in others
            ]
            if rivals and not state.panel.controls.overlay.value:
                state.panel.controls.overlay.value = DISAGREEMENT
            self._reference_counts[item] = len(others) - len(rivals)
        shown = self._opened[item]
        for layer in (*shown.images, *shown.layers.values()):
            layer.visible = True
            if layer not in viewer.layers:
                viewer.layers.insert(0, layer)
        state.choose(shown.layers["labels"], shown.images)
        state.image.choose_as(shown.images, settings)
        count = self._reference_counts[item]
        state.references.choose([layer for layer in shown.others[:count] if layer in viewer.layers])
        for layer in shown.others[count : count + 1]:
            state.other.choose(layer if layer in viewer.layers else None)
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
