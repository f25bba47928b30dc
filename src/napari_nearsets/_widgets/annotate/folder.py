"""Stepping through a folder, and labelling all of it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from qtpy.QtCore import QSignalBlocker, Qt

from ..._viewer.camera import fit
from ..._viewer.labels import FOUND_WITH
from ..._viewer.objects import ObjectsView, name_labels, objects_layer, show_objects
from ..._viewer.open_image import OpenImage, Place, places
from ..._viewer.workers import Offer, background, finished
from ...core.errors import InputError
from ...core.picture import Picture
from ...core.words import counted
from ...folders.labelling import Labelled, Labelling
from ...folders.project import folder_of, last_opened, note_opened
from ...folders.settings import Settings
from ...folders.work import SavedElsewhere, Saver, Work
from ...folders.workspace import ChangedImage, Workspace
from ...io.cache import absolute
from ...io.reading import read_levels
from ..controls.files import NEXT_KEY, PREVIOUS_KEY, FolderPicker, reveal
from ..controls.forms import Form, row, text_label, tip
from .state import AnnotateState

_UNSURE_KEY = "U"
_OUTCOMES = {
    "written": "labelled",
    "unchanged": "up to date",
    "kept": "left alone, as their files may hold edits",
    "skipped": "skipped",
}


class FolderTool(Form):
    def __init__(self, state: AnnotateState) -> None:
        super().__init__()
        self._state, panel = state, state.panel
        self._panel, self._labelling = panel, panel.new_runner()
        self._names: dict[int, str] = {}
        self._is_refused = False
        self._obstacle: InputError | None = None
        """Why no image of the folder is open."""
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
            lambda: self._go_to_least_sure(state.settings()),
        )
        self.label_all = panel.button(
            "Label all",
            "Label every image by what you have marked on all of them. Your own work stays.",
            lambda: self._labelling.start(self._label_all(state.settings())),
        )
        self.summary = text_label()
        self.filters = panel.button("", "", self._unfilter)
        for arrow in (self.previous, self.next):
            arrow.setFixedWidth(36)
        self.add(self.images)
        self.add(self.output)
        self.add(row(self.previous, self.position, self.next, self.least_sure))
        self.add(self.label_all)
        self.add(self.filters)
        self.add(self.summary)
        self.keys = {PREVIOUS_KEY: self.previous, NEXT_KEY: self.next, _UNSURE_KEY: self.least_sure}
        if place := state.place:
            self._show_folders(place.workspace.folder, place.workspace.output)
        self._wanted: list[Path] = []
        self.images.changed.connect(self._wanted.clear)
        for picker in (self.images, self.output):
            picker.changed.connect(lambda: panel.act(self._open))
        state.changed.connect(self.display)
        state.names.changed.connect(lambda: panel.act(self._save_names))
        self.display()

    @property
    def place(self) -> Place | None:
        return self._state.place

    @property
    def shown(self) -> OpenImage | None:
        return self._state.shown

    def work_through(self, images: Sequence[Path], output: Path | None) -> None:
        if not images:
            raise InputError("There are no images to work through.")
        paths, folder = [absolute(path.parent) / path.name for path in images], self.images.value
        if not (folder and all(path.is_relative_to(absolute(folder)) for path in paths)):
            folder = os.path.commonpath([path.parent for path in paths])
        self._show_folders(folder, output or self.output.value)
        self._wanted[:] = paths
        self._panel.act(self._open)

    def check_chosen(self) -> None:
        """Say what stops the folder, ask for its output, or offer to go on with the last one."""
        if self._obstacle and not self._state.image.layers:
            raise self._obstacle
        if self.images.value and not self.output.value and self.isVisibleTo(self._panel):
            raise Offer("Now choose a folder to save your work to.", "Choose…", self.output.ask)
        if not (self._panel.viewer.layers or self.output.value) and (last := last_opened()):
            output, name = last
            text = f"Open an image, or go on with your work in {output}."
            raise Offer(text, "Go on", lambda: self._go_on(output, name))

    def display(self) -> None:
        place = None if self._is_refused else self.place
        self.position.setText(f"{place.number + 1:,} of {len(place.queue):,}" if place else "–")
        for control in (self.previous, self.next, self.least_sure, self.label_all):
            control.setEnabled(place is not None)
        limits = place.settings.limits if place else {}
        self.filters.setText(f"Clear the filter by {', '.join(limits)}".replace("&", "&&"))
        tip(self.filters, f"Stop leaving out the objects beyond these limits: {dict(limits)}")
        self.show_row(self.filters, bool(limits))

    def _show_folders(self, images: str | Path, output: str | Path) -> None:
        for picker, folder in ((self.images, images), (self.output, output)):
            with QSignalBlocker(picker):
                picker.value = folder

    async def _go_on(self, output: Path, name: str) -> None:
        self._show_folders("", output)
        await self._open(name)

    def _save_names(self) -> None:
        names = self._state.names.value
        if self.shown and self.place and names != self._names:
            changed = {label for label, _ in names.items() ^ self._names.items()}
            self.place.workspace.save_names({label: names.get(label, "") for label in changed})
            self._names = names

    def _unfilter(self) -> None:
        if place := self.place:
            place.set_limits({})
        self.display()

    async def _open(self, name: str = "") -> None:
        if self.output.value and not self.images.value:  # A project knows its images.
            self._show_folders(folder_of(Path(self.output.value)) or "", self.output.value)
        if not (self.images.value and self.output.value):
            self._panel.schedule()
            return
        folder, output = absolute(self.images.value), absolute(self.output.value)
        if self.place:
            with suppress(SavedElsewhere):  # The user is told, and may be choosing the new place.
                await self._saved()
        await self._leave()
        self._labelling.cancel()
        self._is_refused = True  # The last folder stays the place, but is not the one on screen.
        self.display()
        try:
            workspace = await background(lambda _: Workspace(folder, output))
            settings = await background(lambda _: workspace.saved_settings())
        except InputError as error:
            raise self._stopped_by(error) from None
        by_path = {path: name for name, path in workspace.files.items()}
        if unknown := [path for path in self._wanted if path not in by_path]:
            raise InputError(f"{unknown[0]} is not among the images of {folder}.")
        queue = [by_path[path] for path in self._wanted] or list(workspace.files)
        places[self._panel.viewer], self._is_refused = Place(workspace, settings, queue), False
        if workspace.about():
            self._state.set_settings(settings)
        self._panel.controls.mode.value = "everywhere"
        await self._go_to(queue.index(name) if name in queue else 0)

    async def _step(self, change: int) -> None:
        if place := self.place:
            await self._go_to((place.number + change) % len(place.queue))

    async def _go_to_least_sure(self, settings: Settings) -> None:
        place = await self._saved()
        others = [name for name in place.queue if name != place.queue[place.number]]
        name = await background(lambda report: place.workspace.least_sure(settings, others, report))
        await self._go_to(place.queue.index(name))

    async def _saved(self) -> Place:
        """Raises if saving fails, so that the user is not led away from their work."""
        place = self.place
        assert place is not None
        if place.shown:
            with suppress(InputError):  # A view that is edge on says nothing new.
                self._state.settings()
            await finished(place.shown.save())
        return place

    async def _leave(self) -> None:
        if self.place and (shown := (place := await self._saved()).shown):
            place.shown = None
            shown.close()

    async def _go_to(self, number: int) -> None:
        place, state = await self._saved(), self._state
        workspace, name, before = place.workspace, place.queue[number], place.shown
        await self._leave()
        if before is None and not self._labelling.busy:
            self.summary.setText("")
        place.number = number  # Also if it cannot be read, so that the next step goes past it.
        self.display()

        def read(_: object) -> tuple[list[Picture], Work, Saver, dict[int, str]]:
            levels = list(map(place.settings.read, read_levels(workspace.files[name])))
            stored = workspace.stored(name, levels[0])
            work = workspace.to_show(name, levels[0], place.settings, stored)
            saver = Saver(levels[0].geometry, work)
            saver.attach(workspace, name, workspace.paths(name), stored)
            note_opened(workspace.output, name)
            return levels, work, saver, workspace.names()

        async def take_anyway() -> None:
            await background(lambda _: workspace.take_in(name))
            await self._go_to(number)

        try:
            levels, work, saver, self._names = await background(read)
        except ChangedImage as error:
            self._stopped_by(error)
            self._obstacle = Offer(f"{name} has changed.", "The annotations still fit", take_anyway)
            raise self._obstacle from None
        except InputError as error:
            raise self._stopped_by(error) from None
        self._obstacle = None
        shown = place.shown = OpenImage(state.viewer, name, levels, work, saver)
        strokes = shown.layers["strokes"]
        name_labels(strokes, self._names)
        strokes.brush_size = max(3, min(levels[0].shape[-2:]) // 80)
        if before:
            strokes.selected_label = before.layers["strokes"].selected_label
            strokes.brush_size = before.layers["strokes"].brush_size
        state.image.choose_as(shown.images, place.settings)
        state.paint_in(strokes)
        state.names.value = self._names
        state.settings()
        state.show_preview(
            not any(shown.layers[role] in state.viewer.layers for role in ("accepted", "objects"))
        )
        fit(shown.images, state.viewer)

    def _stopped_by(self, error: InputError) -> InputError:
        self.summary.setText(str(error))
        self._obstacle = error
        return error

    async def _label_all(self, settings: Settings) -> None:
        place = await self._saved()
        workspace = place.workspace
        self.summary.setText("Labelling. If it is stopped, Label all goes on from there.")
        known = set(workspace.files)
        try:
            await background(lambda _: workspace.list_again())
            done = await background(Labelling(workspace, settings).label_all)
        except InputError:
            self.summary.setText("")
            raise
        place.queue += [name for name in workspace.files if name not in known]
        self.display()
        self.summary.setText(_as_text(done))
        if done.tables:
            await self._show_counted(place, settings)
        shown = str(done.tables[0] if done.tables else workspace.records.folder)
        self._panel.status.say(f"Saved in {workspace.output}.", "Show", lambda: reveal(shown))

    async def _show_counted(self, place: Place, settings: Settings) -> None:
        """Show the open image's objects as the table has them."""
        shown, state, workspace = self.shown, self._state, place.workspace
        if shown is None:
            return
        await finished(shown.save())
        before = shown.layers["objects"].data.copy()

        def read(_: object) -> tuple[Work, Picture]:
            picture = settings.read(workspace.files[shown.name])
            stored = workspace.stored(shown.name, picture)
            return workspace.to_show(shown.name, picture, settings, stored), picture

        work, picture = await background(read)
        objects = work.objects(picture.geometry)
        if objects and shown is self.shown and (objects.labels != before).any():
            layer = objects_layer(state.image.value, state.viewer)
            await show_objects(ObjectsView.whole(layer, state.viewer), before, objects)
            layer.metadata[FOUND_WITH] = work.notes.get("found_with")
            state.show_preview(False)
            await finished(shown.save())  # So that the project is whole once Label all has ended.


def _as_text(done: Labelled) -> str:
    counts = (f"{count:,} {_OUTCOMES[name]}" for name, count in done.counts.items() if count)
    lines = [f"Images: {', '.join(counts)}."]
    if done.tables:
        objects, images = (path.name for path in done.tables)
        found = counted(done.objects or 0, "object")
        lines.append(f"{found}, in {objects}. The counts are in {images}.")
    return "\n".join(
        lines
        + [f"{path.name}: {why}" for path, why in [*(done.skipped | done.unmatched).items()][:3]]
    )
