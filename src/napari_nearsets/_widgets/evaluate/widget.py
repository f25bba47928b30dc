"""Scores that follow the brush, and where to look next."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from napari import Viewer

from ..._viewer.camera import look_at
from ..._viewer.frames import Frame, Placed
from ..._viewer.labels import LabelsView
from ..._viewer.results import Overlay
from ...core.arrays import AnyArray
from ...core.errors import InputError
from ...core.progress import Progress, part
from ...evaluation.evaluation import Evaluation
from ...evaluation.references import as_references
from ...io.writing import write_table
from ..base import Panel
from ..controls.basic import Fold, Form, button, choice, optional_box, row
from ..controls.layers import LayerPicker, is_labels
from ..controls.painted import image_picker, no_labels
from ..controls.probes import ProbePicker
from ..controls.readouts import ask_where_to_save
from ..controls.settings import entropy_choice, levels_box, window_box
from .chooser import Chooser
from .overlay import ERRORS, OUTLINE_WIDTH, OVERLAYS, Drawing, draw, looks, outline
from .references import ReferencePicker
from .scoreboard import Scoreboard
from .scoring import Scoring, Unscored
from .table import SegmentTable


class EvaluateWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Scores a segmentation as you paint it.")
        self.evaluation: Evaluation | None = None
        self._scoring: Scoring | None = None
        self._view: LabelsView | None = None
        self._unscored = Unscored()
        self._overlay, self._outline = Overlay(self.results), Overlay(self.results)
        self._locating, self._opening = self.new_jobs(), self.new_jobs()

        self.image = image_picker(self.viewer)
        self.labels = LayerPicker(self.viewer, "Labels", is_labels, "The segmentation to score.")
        self.references = ReferencePicker(self.viewer, self.labels)
        self.overlay = choice(
            OVERLAYS,
            "Foreign tiles look more like the rest of the image than like their segment. "
            "By NSI, brighter is more mixed. Missed objects are those of the first reference.",
        )
        self.scores, self.table = Scoreboard(), SegmentTable()
        self.next_button = button(
            "Next worst", "Go to the next segment down the table.", self.table.next_worst
        )
        self.export_button = button(
            "Save CSV…", "Save the table as a CSV file.", self._ask_to_export
        )
        self.chooser = Chooser(self, self._current_scoring)
        self.candidates = Fold("Choose among candidates")
        self.probes = ProbePicker(self.image)
        self.tile_size, self.levels = window_box(), levels_box()
        self.object_width = optional_box(
            10_000,
            "automatic",
            "How wide the image's many small objects are, if it has such.",
            " px",
        )
        self.entropy = entropy_choice()
        self._lay_out()

        self.labels.changed.connect(self._start_layer)
        self.labels.touched.connect(self._edited)
        self.references.file_chosen.connect(self.open_reference)
        self.table.chosen.connect(self._go_to)
        self.chooser.chosen.connect(self.labels.choose)
        self.refresh_on(
            *(self.image.changed, self.probes.changed, self.references.changed),
            *(box.valueChanged for box in (self.tile_size, self.levels, self.object_width)),
            *(box.currentIndexChanged for box in (self.overlay, self.entropy)),
        )
        self.start()

    def _lay_out(self) -> None:
        for control in (self.image, self.labels, self.references, self.probes):
            self.body.add(None, control)
        actions = Form()
        actions.add(None, row(self.next_button, self.export_button))
        actions.add("Show", self.overlay)
        self.candidates.add(None, self.chooser)
        self.add_output(self.scores)
        self.add_output(self.table, stretch=1)
        self.add_output(actions)
        self.add_output(self.candidates)
        self.more.add("Tile size", self.tile_size)
        self.more.add("Levels", self.levels)
        self.more.add("Object width", self.object_width)
        self.more.add("Entropy", self.entropy)
        self.more.add(None, self.references.details)
        self.more.add(None, self.image.details)

    def listen(self) -> None:
        self._unscored.note()

    def restage(self) -> None:
        self._stop_pointing()

    def forget(self) -> None:
        self._blank()
        self._overlay.remove()

    def refresh(self) -> None:
        scoring = self._current_scoring()
        if (layer := self.labels.layer) is None:
            text = "You need a segmentation. Open one, paint one, or “Choose among candidates”."
            raise no_labels(text, self.image, self.viewer, self.labels.choose)
        view = LabelsView.of(layer, scoring.source, self.viewer)
        region, role = self._unscored.region(view), self.overlay.currentData()
        if role == ERRORS and not scoring.references:
            self.status.warn("Missed and spurious objects need a reference. Tick or open one.")
            role = None
        if role is None:
            self._overlay.remove()

        def work(progress: Progress) -> Iterator[Evaluation | Drawing]:
            evaluator, labels = scoring.evaluator(part(progress, 0, 0.7)), view.read()
            found = evaluator.update(labels, region, progress=part(progress, 0.7, 1))
            yield found
            if role is not None:
                yield draw(role, scoring.source, evaluator, found, labels)

        self.jobs.stream(work, lambda found: self._show(found, scoring, view))

    def open_reference(self, path: Path) -> None:
        """Add a file's segmentations as hidden layers, and tick them."""
        with self.showing_errors():
            frame = Frame.of(self.image.source().layer, self.viewer)

            def add(arrays: tuple[AnyArray, ...]) -> None:
                selected = list(self.viewer.layers.selection)
                options = {"name": f"{path.stem} reference", "visible": False, **frame.transform}
                # Or a reference could become the segmentation.
                self.labels.choose(self.labels.layer)
                added = [self.viewer.add_labels(array, **options) for array in arrays]
                self.viewer.layers.selection = selected
                self.references.choose([*self.references.layers, *added])

            self._opening.start(lambda _: as_references(path, frame.layer_shape).labels, add)

    def export(self, path: Path) -> None:
        """Save the table, in the order shown."""
        with self.showing_errors():
            inputs = [layer.source.path for layer in self.viewer.layers if layer.source.path]
            write_table(path, self.table.rows.table, inputs=inputs)
            self.status.say(f"Saved {path.name}.")

    def _current_scoring(self) -> Scoring:
        """The last one if nothing but the labels has changed, so that a stroke stays cheap."""
        try:
            scoring = self._read_controls()
        except InputError:
            self._start_scoring(None)
            raise
        if self._scoring is not None and self._scoring.key == scoring.key:
            return self._scoring
        self._start_scoring(scoring)
        return scoring

    def _read_controls(self) -> Scoring:
        source, picker = self.image.source(), self.references
        options = {
            "window": self.tile_size.value() or None,
            "probes": self.probes.value(),
            "levels": self.levels.value() or "auto",
            "object_width": self.object_width.value() or None,
            "entropy": self.entropy.currentData(),
            "ignore_zero": picker.ignore_zero.isChecked(),
            "baseline": picker.baseline if picker.layers else None,
        }
        views = [LabelsView.of(layer, source, self.viewer) for layer in picker.layers]
        return Scoring(source, views, picker.revision if views else 0, options)

    def _start_scoring(self, scoring: Scoring | None) -> None:
        self._scoring = scoring
        self._blank()
        self.chooser.clear()

    def _start_layer(self) -> None:
        self._blank()
        self.schedule()

    def _blank(self) -> None:
        self.evaluation = self._view = None
        self._unscored.note()
        self._stop_pointing()
        self.scores.clear()
        self.table.clear()
        for control in (self.next_button, self.export_button):
            control.setEnabled(False)

    def _edited(self, event: Any) -> None:
        # A brush fires this at each move, and names its box once it is lifted.
        if event.type != "labels_update":
            self._unscored.note(event)
            self.schedule()

    def _show(self, found: Evaluation | Drawing, scoring: Scoring, view: LabelsView) -> None:
        if isinstance(found, Drawing):
            settings = scoring.source.settings | scoring.options
            self._overlay.show(
                view.layer, found.role, found.placed, settings=settings, **looks(found)
            )
            return
        self._unscored.clear()
        self._view = view
        if found is self.evaluation:
            return
        self.evaluation = found
        self._stop_pointing()
        self.scores.add(found, scoring.scope)
        self.table.set_table(found.segments)
        self.image.show_range(scoring.source.whole_picture())
        for control in (self.next_button, self.export_button):
            control.setEnabled(True)

    def _go_to(self, label: int) -> None:
        if self._view is None or self.evaluation is None:
            return
        view, segments = self._view, self.evaluation.per_segment
        frame = view.image_frame
        width = int(segments.pixels[segments.labels == label][0]) ** (1 / len(frame.shape))
        view.layer.selected_label = label
        self.viewer.layers.selection.active = view.layer

        def point_out(found: tuple[tuple[int, ...], Placed] | None) -> None:
            if found is not None and view.layer in self.viewer.layers:
                look_at(found[0], width, frame, self.viewer)
                style = {"colormap": {1: "yellow", None: "transparent"}, "opacity": 1.0}
                layer = self._outline.show(view.layer, "outline", found[1], style=style)
                layer.contour = OUTLINE_WIDTH

        self._locating.start(lambda _: outline(label, view), point_out)

    def _stop_pointing(self) -> None:
        self._locating.cancel()
        self._outline.remove()

    def _ask_to_export(self) -> None:
        if path := ask_where_to_save(self, "Save the table", "segments.csv"):
            self.export(path)
