"""Scores that follow the brush, and where to look next."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from napari import Viewer
from napari.layers import Image, Labels, Layer
from qtpy.QtWidgets import QFileDialog

from ..._viewer.camera import go_close
from ..._viewer.coordinates import Coordinates
from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ..._viewer.objects import ObjectsView
from ..._viewer.opening import files_in
from ..._viewer.results import Results, is_result, plain_colours
from ..._viewer.workers import background
from ...core.boxes import box_at, grown
from ...core.errors import InputError
from ...core.progress import Progress
from ...evaluation.evaluation import Evaluation
from ...evaluation.references import as_references
from ...io.writing import write_table
from ...probes.selection import ProbeChoice
from ..base import Panel
from ..controls.arguments import AUTOMATIC, AutoLevels, AutoTileSize, Entropy, choice, number, tick
from ..controls.files import FolderPicker, ask_where_to_save
from ..controls.forms import Fold, Form, Tabs, row
from ..controls.image import ImagePicker
from ..controls.layers import LayerList, LayerPicker, is_labels
from ..controls.object_tools import ObjectTools
from ..controls.probes import ProbePicker
from .agreement import Agreement
from .chooser import Chooser
from .folder import FolderTool
from .overlay import OUTLINE_WIDTH, OverlayChoice, draw, outline, why_not
from .proofreader import Proofreader
from .proposals import verdicts_of
from .scoreboard import Scoreboard
from .scoring import Scoring, Unscored
from .table import SegmentTable

_WIDTH = AUTOMATIC | number(
    "Object width", 10_000, "How wide the image's many small objects are, if any.", unit=" px"
)
_KIND = choice(
    "Kind",
    {"automatic": "", "objects": "objects", "classes": "classes", "regions": "regions"},
    "Objects: a number for each, on a background. Classes: a few labels, each in many places; a "
    "mask is one class. Regions: a partition with no background. Each has its own score.",
)
_IGNORE_ZERO = tick(
    "0 in a reference is unlabelled",
    "Leave those pixels out of the comparison. Otherwise they are the background.",
)


class EvaluateWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Evaluate", "Scores a segmentation, and helps to mend it.")
        self.evaluation: Evaluation | None = None
        self._scoring: Scoring | None = None
        self._view: LabelsView | None = None
        self._unscored, self._locating = Unscored(), self.new_runner()
        self._overlay = Results(self.viewer, "evaluation", single=True)
        yellow = plain_colours("yellow")
        self._outline = Results(self.viewer, "outline", single=True, colormap=yellow, opacity=1.0)

        self.image = ImagePicker(self.viewer)
        self.labels = LayerPicker(self.viewer, "Labels", is_labels, "The segmentation to score.")
        help = "Tick the layers that hold a right answer, if you have any."
        self.references = LayerList(self.viewer, "", self._may_be_reference, help)
        help = "Add the right answer from a label image or a BSDS .mat file."
        self.body.add(self.image)
        self.body.add(self.labels)
        add_reference = self.button("Open ground truth…", help, self._ask_for_reference)
        help = "Other images' references. They show what agreement chance gives, which NPR needs."
        self.add_settings(
            self._read_options,
            probes=ProbePicker(self.image),
            baseline=FolderPicker("Baseline", help),
        )
        self.body.add(add_reference, "References")
        self.add_settings(self._read_scoring, image=self.image, references=self.references)
        self.scores, self.table, self.agreement = Scoreboard(), SegmentTable(), Agreement()
        self.proofreader = Proofreader(self)
        self.next_button = self.button(
            "Next worst", "Go to the next region down the table.", self.table.next_worst
        )
        self.export_button = self.button("Save CSV…", "Save the table.", self._ask_to_export)
        self.segments = Form(row(self.next_button, self.export_button), self.table)
        self.details = Form(self.scores.details, self.agreement)
        self.details.grid.setRowStretch(self.details.grid.rowCount(), 1)
        self.folder, self._filling = FolderTool(self), self.new_runner()
        self.tools = ObjectTools(self, self._objects)
        self.proofreader.add(self.tools)
        pages = {"Problems": self.proofreader, "Segments": self.segments, "Scores": self.details}
        self.tabs, self._tab_for = Tabs(pages | {"Folder": self.folder}), self.details
        actions = Form()
        self.add_settings(self.refresh, into=actions, labels=self.labels)
        self.chooser = Chooser(self, self._current_scoring)
        self.candidates = Fold("Choose among candidates", self.chooser)

        self.labels.changed.connect(self._clear_scores)
        self.labels.changed.connect(self.references.update_choices)
        self.labels.edited.connect(self._edited)
        self.references.edited.connect(self.schedule)
        self.table.chosen.connect(lambda label: self._locating.start(self._go_to(label)))
        self.chooser.chosen.connect(self.labels.choose)
        self.tabs.currentChanged.connect(lambda _: self._filling.start(self._fill_tab()))
        self.tabs.currentChanged.connect(lambda _: self.tools.put_down())
        self.tools.picked.connect(lambda label, _: self.proofreader.go_to_label(label))
        self.proofreader.moved.connect(lambda: self.tabs.setCurrentWidget(self.proofreader))
        self.start(self.scores, self.tabs, actions, self.candidates, stretching=self.tabs)

    def proof_read(
        self, labels: Labels, images: Sequence[Image] = (), *, all_planes: bool | None = None
    ) -> None:
        """Score a Labels layer on an image's channels, and go to its first problem."""
        self.choose(labels, images, all_planes=all_planes)
        self.tabs.setCurrentWidget(self.proofreader)
        self.schedule()
        self.proofreader.next()

    def choose(
        self, labels: Labels, images: Sequence[Image] = (), *, all_planes: bool | None = None
    ) -> None:
        """What is not given stays as it is. Another image's references are unticked."""
        if images and images[0] is not self.image.picker.layer:
            self.references.choose([])
        self.image.choose(images)
        if all_planes is not None and labels.ndim > 2:
            self.image.all_planes.value = all_planes
        self.labels.choose(labels)
        self.viewer.layers.selection.active = labels

    def options(self) -> dict[str, Any]:
        """The settings, as `evaluate` takes them."""
        options: dict[str, Any] = self.call(self._read_options)
        return options

    def keys(self) -> dict[str, Any]:
        return self.proofreader.keys | self.folder.keys

    def listen(self) -> None:
        self._unscored.note()

    def on_shown_or_hidden(self) -> None:
        self._remove_outline()
        self.proofreader.put_away()
        self.tools.put_down()

    async def refresh(self, labels: Labels | None, overlay: OverlayChoice = "") -> None:
        scoring = self._current_scoring()
        if labels is None:
            text = "You need a segmentation. Open one, paint one, or “Choose among candidates”."
            raise self.image.offer_labels(text, self.labels.choose)
        image, view = scoring.image, LabelsView.of(labels, scoring.image, self.viewer)
        region, verdicts = self._unscored.region(view), verdicts_of(view)

        def score(progress: Progress) -> Evaluation:
            with scoring.using(progress) as evaluator:
                if verdicts != evaluator.verdicts:
                    evaluator.verdicts = verdicts
                found = evaluator.update(view.read(), region, progress=progress)
                found.problems  # noqa: B018 - worked out here, off the main thread
                return found

        found = await background(score)
        self._unscored.clear()
        self._view = view
        if found is not self.evaluation:
            self._show(found, scoring)
        self.proofreader.show_problems(scoring, view, found)
        if reason := why_not(overlay, found):
            self.status.warn(reason)
        if reason or not overlay:
            self._overlay.clear()
            return

        def drawn(_: object) -> Any:
            with scoring.using() as evaluator:
                return draw(overlay, image, evaluator, found, view.read())

        placed, look = await background(drawn)
        self._overlay.show(labels, placed, image.settings | scoring.options, part=overlay, **look)
        self.proofreader.keep_on_top()

    def clear(self) -> None:
        self._clear_scores()
        self._overlay.clear()
        self.proofreader.goes_on = False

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
        inputs = files_in(self.viewer)
        table = self.table.rows.table.rename(columns={"confidence": "confidence_estimate"})
        write_table(path, table, inputs=inputs)
        self.status.say(f"Saved {path.name}.")

    def _objects(self) -> ObjectsView:
        if self.labels.layer is None:
            raise InputError("You need a segmentation. Open one, or paint one.")
        return ObjectsView.of(self.labels.layer, self.viewer, self.image.value)

    def _may_be_reference(self, layer: Layer) -> bool:
        return is_labels(layer) and not is_result(layer) and layer is not self.labels.layer

    def _show(self, found: Evaluation, scoring: Scoring) -> None:
        self.evaluation = found
        self._locating.cancel()
        self._outline.withdraw()
        self.scores.add_evaluation(found, scoring.scope)
        self.image.show_range(scoring.image.whole_picture().stretched())
        inferred = "" if scoring.options["kind"] else f": {found.kind}"
        self.controls.kind.native.setItemText(0, f"automatic{inferred}")
        self.next_button.setVisible(found.kind == "regions")
        tab = self.segments if found.object_scores is None else self.proofreader
        if tab is not self._tab_for and self.tabs.currentWidget() is not self.folder:
            self._tab_for = tab
            self.tabs.setCurrentWidget(tab)
        self._filling.start(self._fill_tab())

    async def _fill_tab(self) -> None:
        """Only the one in view: among many objects, their table would slow every edit."""
        found, tab = self.evaluation, self.tabs.currentWidget()
        self.agreement.show_evaluation(found if tab is self.details else None)
        is_shown = found is not None and tab is self.segments
        if found is not None and is_shown:
            self.table.set_table(
                await background(lambda _: found.segments), found.kind == "regions"
            )
        else:
            self.table.clear()
        for control in (self.next_button, self.export_button):
            control.setEnabled(is_shown)

    def _read_scoring(self, image: ImageView, references: list[Labels]) -> Scoring:
        views = [LabelsView.of(layer, image, self.viewer) for layer in references]
        options = self.options() | ({} if views else {"baseline": None})
        return Scoring(image, views, self.references.revision if views else None, options)

    def _read_options(
        self,
        kind: Annotated[str, _KIND] = "",
        *,
        probes: ProbeChoice,
        window: AutoTileSize = None,
        levels: AutoLevels = None,
        object_width: Annotated[int | None, _WIDTH] = None,
        entropy: Entropy = "shannon",
        ignore_zero: Annotated[bool, _IGNORE_ZERO] = False,
        baseline: str = "",
    ) -> dict[str, Any]:
        return {
            "kind": kind or None,
            "window": window,
            "probes": probes,
            "levels": levels or "auto",
            "object_width": object_width,
            "entropy": entropy,
            "ignore_zero": ignore_zero,
            "baseline": Path(baseline) if baseline else None,
        }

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
        self.proofreader.clear()
        self.controls.kind.native.setItemText(0, "automatic")
        self._filling.start(self._fill_tab())

    def _edited(self, event: Any) -> None:
        self._unscored.note(event)
        self.schedule()

    async def _go_to(self, label: int) -> None:
        if self._view is None or self.evaluation is None:
            return
        view, coords, segments = self._view, self._view.image_coords, self.evaluation.per_segment
        width = int(segments.pixels[segments.labels == label].sum()) ** (1 / len(coords.shape))
        view.layer.selected_label = label
        self.viewer.layers.selection.active = view.layer
        found = await background(lambda _: outline(label, view))
        if found is not None and view.layer in self.viewer.layers:
            go_close(grown(box_at(found[0]), round(width / 2), coords.shape), coords, self.viewer)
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
