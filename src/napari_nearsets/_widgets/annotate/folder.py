"""Stepping through a folder, and labelling all of it."""

import os
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from magicgui.widgets import ComboBox
from napari import Viewer
from qtpy.QtCore import Qt

from ..._viewer.camera import fit
from ..._viewer.workers import Offer, background, finished
from ...annotation.folder_run import Summary
from ...annotation.labelling import Labeller, Result
from ...annotation.workspace import Training, Workspace
from ...core.errors import InputError
from ...io.cache import absolute
from ...io.reading import read_levels
from ..controls.files import NEXT_KEY, PREVIOUS_KEY, FolderPicker, reveal
from ..controls.forms import Form, row, text_label
from .names import name_labels
from .open_image import OpenImage

if TYPE_CHECKING:
    from .widget import AnnotateWidget

_UNSURE_KEY = "U"


@dataclass
class _Place:
    workspace: Workspace
    queue: list[str]
    number: int = 0
    shown: OpenImage | None = None


_places: weakref.WeakKeyDictionary[Viewer, _Place] = weakref.WeakKeyDictionary()


class FolderTool(Form):
    def __init__(self, panel: "AnnotateWidget") -> None:
        super().__init__()
        self._panel, self._labelling = panel, panel.new_runner()
        self._wanted: list[Path] = []
        self.images = FolderPicker("Images", "The folder to annotate, with its subfolders.")
        self.output = FolderPicker(
            "Save to",
            "Where your strokes and labels are saved as you go. Choose it again to go on.",
        )
        self.previous = panel.button("◀", "The image before (Page Up).", lambda: self._step(-1))
        self.next = panel.button("▶", "The next image (Page Down).", lambda: self._step(1))
        self.position = text_label()
        self.position.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.least_sure = panel.button(
            f"Least sure ({_UNSURE_KEY})",
            "Go to the image without annotations that the classifier is least sure of.",
            lambda: self._go_to_least_sure(panel.training()),
        )
        self.label_all = panel.button(
            "Label all",
            "Label every image by the strokes on all of them. What you have accepted stays.",
            self._start_labelling,
        )
        self.result = ComboBox(
            choices=[("as classes", "labels"), ("as objects", "objects")],
            tooltip="A label for each kind of thing, or numbered objects with their measurements.",
        )
        self.summary = text_label()
        for arrow in (self.previous, self.next):
            arrow.setFixedWidth(36)
        self.add(self.images)
        self.add(self.output)
        self.add(row(self.previous, self.position, self.next, self.least_sure))
        self.add(row(self.label_all, self.result))
        self.add(self.summary)
        self.keys = {PREVIOUS_KEY: self.previous, NEXT_KEY: self.next, _UNSURE_KEY: self.least_sure}
        if place := self.place:
            self.images.value, self.output.value = place.workspace.folder, place.workspace.output
        self.images.changed.connect(self._wanted.clear)
        for picker in (self.images, self.output):
            picker.changed.connect(lambda: panel.act(self._open))
        self._display()

    @property
    def place(self) -> _Place | None:
        return _places.get(self._panel.viewer)

    @property
    def shown(self) -> OpenImage | None:
        """The folder's image, if that is what the widget works on."""
        shown, panel = self.place and self.place.shown, self._panel
        is_chosen = shown and panel.labels.layer is shown.strokes
        return shown if shown and is_chosen and panel.image.picker.layer in shown.images else None

    def work_through(self, images: Sequence[Path], output: Path | None) -> None:
        if not images:
            raise InputError("There are no images to work through.")
        paths, folder = [absolute(at.parent) / at.name for at in images], self.images.value
        if not (folder and all(at.is_relative_to(absolute(folder)) for at in paths)):
            folder = os.path.commonpath([at.parent for at in paths])
        for picker, value in ((self.images, folder), (self.output, output or self.output.value)):
            picker.blockSignals(True)
            picker.value = value
            picker.blockSignals(False)
        self._wanted[:] = paths
        self._panel.act(self._open)

    def check_chosen(self) -> None:
        if self.images.value and not self.output.value and self.isVisibleTo(self._panel):
            raise Offer("Now choose a folder to save your work to.", "Choose…", self.output.ask)

    def save_names(self) -> None:
        if shown := self.shown:
            shown.workspace.save_names(self._panel.names.value)

    async def _open(self) -> None:
        if not (self.images.value and self.output.value):
            self._panel.schedule()
            return
        folder, output = absolute(self.images.value), absolute(self.output.value)
        workspace = await background(lambda _: Workspace(folder, output))
        by_path = {path: name for name, path in workspace.images.items()}
        if unknown := [path for path in self._wanted if path not in by_path]:
            raise InputError(f"{unknown[0]} is not among the images of {folder}.")
        await self._leave()
        self._labelling.cancel()
        queue = [by_path[path] for path in self._wanted] or list(workspace.images)
        _places[self._panel.viewer] = _Place(workspace, queue)
        self._panel.controls.mode.value = "everywhere"
        self.summary.setText("")
        await self._go_to(0)

    async def _step(self, change: int) -> None:
        if place := self.place:
            await self._go_to((place.number + change) % len(place.queue))

    async def _go_to_least_sure(self, training: Training) -> None:
        place = await self._saved()
        others = [name for name in place.queue if name != place.queue[place.number]]
        name = await background(lambda at: place.workspace.least_sure(training, others, at))
        await self._go_to(place.queue.index(name))

    async def _saved(self) -> _Place:
        """Raises if saving fails, so that the user is not led away from their work."""
        place = self.place
        assert place is not None
        if place.shown:
            await finished(place.shown.save())
        return place

    async def _leave(self) -> None:
        if self.place and (shown := (place := await self._saved()).shown):
            place.shown = None
            shown.close()

    async def _go_to(self, number: int) -> None:
        place, panel = await self._saved(), self._panel
        workspace, name, before = place.workspace, place.queue[number], place.shown
        await self._leave()
        if before is None and not self._labelling.busy:
            self.summary.setText("")
        place.number = number  # also if it cannot be read, so that the next step goes past it
        self._display()
        try:
            levels = await background(lambda _: read_levels(workspace.images[name]))
            names = await background(lambda _: workspace.read_names())
            arrays = await background(lambda _: workspace.load(name, levels[0]))
        except InputError as error:
            self.summary.setText(str(error))  # the status will ask for an image
            raise
        shown = place.shown = OpenImage(panel.viewer, workspace, name, levels, arrays)
        name_labels(shown.strokes, names)
        if before:
            shown.strokes.selected_label = before.strokes.selected_label
            shown.strokes.brush_size = before.strokes.brush_size
        panel.image.choose(shown.images)
        panel.image.all_planes.value = len(levels[0].shape) > 2
        panel.paint_in(shown.strokes)
        panel.names.value = names
        panel.scribbles.show_preview(not shown.has_results)
        fit(shown.images, panel.viewer)

    def _start_labelling(self) -> None:
        panel = self._panel
        job = self._label_all(panel.training(), self.result.value, panel.scribbles.background)
        self._labelling.start(job)

    async def _label_all(self, training: Training, result: Result, behind: int | None) -> None:
        workspace = (await self._saved()).workspace
        classifier = await background(lambda at: workspace.classifier(training, None, at))
        if classifier and len(classifier.labels) < 2:
            raise InputError("Only one label is painted. Mark the background too, in another.")
        labeller = Labeller(classifier, result, behind if classifier else None)
        self.summary.setText("Labelling. If it is stopped, Label all goes on from there.")
        summary = await background(lambda at: workspace.label_all(labeller, at))
        self.summary.setText(_as_text(summary))
        shown = str(summary.tables[0] if summary.tables else workspace.output / "annotations")
        self._panel.status.say(f"Saved in {workspace.output}.", "Show", lambda: reveal(shown))

    def _display(self) -> None:
        place = self.place
        self.position.setText(f"{place.number + 1:,} of {len(place.queue):,}" if place else "–")
        for control in (self.previous, self.next, self.least_sure, self.label_all):
            control.setEnabled(place is not None)


def _as_text(summary: Summary) -> str:
    counts = {
        "labelled": summary.written,
        "up to date": summary.unchanged,
        "left alone, as their files may hold edits": summary.kept,
        "skipped": summary.skipped,
    }
    lines = [
        "Images: " + ", ".join(f"{len(at):,} {text}" for text, at in counts.items() if at) + "."
    ]
    if summary.objects is not None:
        objects, images = (at.name for at in summary.tables)
        lines.append(f"{summary.objects:,} objects, in {objects}. The counts are in {images}.")
    return "\n".join(lines + [f"{name}: {why}" for name, why in list(summary.skipped.items())[:3]])
