"""Scores that follow the brush, and where to look next."""

from pathlib import Path
from typing import Annotated, Any

from napari import Viewer
from napari.layers import Labels, Layer
from qtpy.QtWidgets import QFileDialog

from ..._viewer.camera import look_at
from ..._viewer.coordinates import Coordinates
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.results import Results, is_result
from ..._viewer.workers import background
from ...evaluation.evaluation import Evaluation
from ...evaluation.references import as_references
from ...io.writing import write_table
from ...probes.selection import ProbeChoice
from ..base import Panel
from ..controls.arguments import AUTOMATIC, AutoLevels, AutoTileSize, Entropy, number, tick
from ..controls.files import FolderPicker, ask_where_to_save
from ..controls.forms import Fold, Form, row
from ..controls.image import ImagePicker
from ..controls.layers import LayerList, LayerPicker, is_labels
from ..controls.probes import ProbePicker
from .chooser import Chooser
from .overlay import ERRORS, OUTLINE_WIDTH, OverlayChoice, draw, outline
from .scoreboard import Scoreboard
from .scoring import Scoring, Unscored
from .table import SegmentTable

_WIDTH = AUTOMATIC | number(
    "Object width", 10_000, "How wide the image's many small objects are, if any.", unit=" px"
)
_IGNORE_ZERO = tick(
    "0 in a reference is unlabelled",
    "Leave those pixels out of the comparison. Otherwise they are the background.",
)


class EvaluateWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Evaluate", "Scores a segmentation as you paint it.")
        self.evaluation: Evaluation | None = None
        self._scoring: Scoring | None = None
        self._view: LabelsView | None = None
        self._unscored, self._locating = Unscored(), self.new_runner()
        self._overlay = Results(self.viewer, "evaluation", single=True)
        yellow = {1: "yellow", None: "transparent"}
        self._outline = Results(self.viewer, "outline", single=True, colormap=yellow, opacity=1.0)

        self.image = ImagePicker(self.viewer)
        self.labels = LayerPicker(self.viewer, "Labels", is_labels, "The segmentation to score.")
        help = "Tick the layers that hold a right answer, if you have any."
        self.references = LayerList(self.viewer, "", self._may_be_reference, help)
        help = "Add the right answer from a label image or a BSDS .mat file."
        self.body.add(self.image)
        self.body.add(self.labels)
        self.body.add(
            self.button("Open ground truth…", help, self._ask_for_reference), "References"
        )
        help = "Other images' references. They show what agreement chance gives, which NPR needs."
        self.add_settings(
            self._read_scoring,
            image=self.image,
            references=self.references,
            probes=ProbePicker(self.image),
            baseline=FolderPicker("Baseline", help),
        )
        self.scores, self.table = Scoreboard(), SegmentTable()
        self.next_button = self.button(
            "Next worst", "Go to the next segment down the table.", self.table.next_worst
        )
        self.export_button = self.button("Save CSV…", "Save the table.", self._ask_to_export)
        actions = Form(row(self.next_button, self.export_button))
        self.add_settings(self.refresh, into=actions, labels=self.labels)
        self.chooser = Chooser(self, self._current_scoring)
        self.candidates = Fold("Choose among candidates", self.chooser)

        self.labels.changed.connect(self._clear_scores)
        self.labels.changed.connect(self.references.update_choices)
        self.labels.edited.connect(self._edited)
        self.references.edited.connect(self.schedule)
        self.table.chosen.connect(lambda label: self._locating.start(self._go_to(label)))
        self.chooser.chosen.connect(self.labels.choose)
        self.start(self.scores, self.table, actions, self.candidates, stretching=self.table)

    def listen(self) -> None:
        self._unscored.note()

    def on_shown_or_hidden(self) -> None:
        self._remove_outline()

    async def refresh(self, labels: Labels | None, overlay: OverlayChoice = "") -> None:
        scoring = self._current_scoring()
        if labels is None:
            text = "You need a segmentation. Open one, paint one, or “Choose among candidates”."
            raise self.image.offer_labels(text, self.labels.choose)
        image, view = scoring.image, LabelsView.of(labels, scoring.image, self.viewer)
        if overlay == ERRORS and not scoring.references:
            self.status.warn("Missed and spurious objects need a reference. Tick or open one.")
            overlay = ""
        region, evaluator = self._unscored.region(view), await background(scoring.evaluator)
        found = await background(
            lambda progress: evaluator.update(view.read(), region, progress=progress)
        )
        self._unscored.clear()
        self._view = view
        if found is not self.evaluation:
            self.evaluation = found
            self._remove_outline()
            self.scores.add_evaluation(found, scoring.scope)
            self.table.set_table(found.segments)
            self.image.show_range(image.whole_picture().stretched())
            for control in (self.next_button, self.export_button):
                control.setEnabled(True)
        if not overlay:
            self._overlay.clear()
            return
        placed, look = await background(
            lambda _: draw(overlay, image, evaluator, found, view.read())
        )
        self._overlay.show(labels, placed, image.settings | scoring.options, part=overlay, **look)

    def clear(self) -> None:
        self._clear_scores()
        self._overlay.clear()

    async def open_reference(self, path: Path) -> None:
        """Add a file's segmentations as hidden layers, and tick them."""
        coords = Coordinates.of(self.image.value.layer, self.viewer)
        arrays = await background(lambda _: as_references(path, coords.layer_shape).labels)
        selected = list(self.viewer.layers.selection)
        options = {"name": f"{path.stem} reference", "visible": False, **coords.transform}
        self.labels.choose(self.labels.layer)  # or a reference could become the segmentation
        added = [self.viewer.add_labels(array, **options) for array in arrays]
        self.viewer.layers.selection = selected
        self.references.choose([*self.references.layers, *added])

    def export(self, path: Path) -> None:
        """Save the table, in the order shown."""
        inputs = [layer.source.path for layer in self.viewer.layers if layer.source.path]
        write_table(path, self.table.rows.table, inputs=inputs)
        self.status.say(f"Saved {path.name}.")

    def _may_be_reference(self, layer: Layer) -> bool:
        return is_labels(layer) and not is_result(layer) and layer is not self.labels.layer

    def _read_scoring(
        self,
        image: ImageView,
        references: list[Labels],
        probes: ProbeChoice,
        *,
        window: AutoTileSize = None,
        levels: AutoLevels = None,
        object_width: Annotated[int | None, _WIDTH] = None,
        entropy: Entropy = "shannon",
        ignore_zero: Annotated[bool, _IGNORE_ZERO] = False,
        baseline: str = "",
    ) -> Scoring:
        views = [LabelsView.of(layer, image, self.viewer) for layer in references]
        options = {
            "window": window,
            "probes": probes,
            "levels": levels or "auto",
            "object_width": object_width,
            "entropy": entropy,
            "ignore_zero": ignore_zero,
            "baseline": Path(baseline) if baseline and views else None,
        }
        return Scoring(image, views, self.references.revision if views else None, options)

    def _current_scoring(self) -> Scoring:
        """The last one if only the labels have changed, so that a stroke stays cheap."""
        scoring: Scoring | None = None
        try:
            scoring = self.call(self._read_scoring)
        finally:
            if not (scoring and self._scoring and scoring.key == self._scoring.key):
                self._scoring = scoring
                self._clear_scores()
                self.chooser.clear()
        assert self._scoring is not None
        return self._scoring

    def _clear_scores(self) -> None:
        self.evaluation = self._view = None
        self._unscored.note()
        self._remove_outline()
        self.scores.clear()
        self.table.clear()
        for control in (self.next_button, self.export_button):
            control.setEnabled(False)

    def _edited(self, event: Any) -> None:
        self._unscored.note(event)
        self.schedule()

    async def _go_to(self, label: int) -> None:
        if self._view is None or self.evaluation is None:
            return
        view, coords, segments = self._view, self._view.image_coords, self.evaluation.per_segment
        width = int(segments.pixels[segments.labels == label][0]) ** (1 / len(coords.shape))
        view.layer.selected_label = label
        self.viewer.layers.selection.active = view.layer
        found = await background(lambda _: outline(label, view))
        if found is not None and view.layer in self.viewer.layers:
            look_at(found[0], width, coords, self.viewer)
            self._outline.show(view.layer, found[1]).contour = OUTLINE_WIDTH

    def _remove_outline(self) -> None:
        self._locating.cancel()
        self._outline.clear()

    def _ask_for_reference(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a reference")[0]:
            self.act(self.open_reference, Path(name))

    def _ask_to_export(self) -> None:
        if path := ask_where_to_save(self, "Save the table", "segments.csv"):
            self.export(path)
