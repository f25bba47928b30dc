"""Scores that follow the brush, and where to look next."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari import Viewer
from napari.layers import Image, Labels
from qtpy.QtWidgets import QFileDialog

from ..._viewer.coordinates import Coordinates
from ..._viewer.labels import LabelsView
from ..._viewer.layer_list import keeping_selection
from ..._viewer.opening import add_labels
from ..._viewer.results import Results
from ..._viewer.workers import background
from ...core.errors import InputError
from ...evaluation.evaluation import Evaluation
from ...evaluation.references import as_references
from ..base import Panel
from ..controls.forms import Fold, Form, Tabs
from .agreement import Agreement
from .chooser import Chooser
from .folder import FolderTool
from .overlay import DISAGREEMENT, OverlayChoice, draw, why_not
from .proofreader import Proofreader
from .scoreboard import Scoreboard
from .state import EvaluateState, Scored
from .table import SegmentList


class EvaluateWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(
            napari_viewer, "Evaluate", "Scores a segmentation, and helps to correct it."
        )
        self._overlay = Results(self.viewer, "evaluation", single=True)
        state = self.state = EvaluateState(self)
        self.image, self.labels, self.references = state.image, state.labels, state.references
        help = "Add the right answer from a label image or a BSDS .mat file."
        self.body.add(
            self.button("Open ground truth…", help, self._ask_for_reference), "References"
        )
        self.scores, self.agreement = Scoreboard(state), Agreement(state)
        self.proofreader, self.segments = Proofreader(state), SegmentList(state)
        self.details, self.folder = Form(self.scores.details, self.agreement), FolderTool(state)
        self.details.grid.setRowStretch(self.details.grid.rowCount(), 1)
        pages = {"Problems": self.proofreader, "Segments": self.segments, "Scores": self.details}
        self.tabs, self._tab_for = Tabs(pages | {"Folder": self.folder}), self.details
        self.body.add(self.references)
        actions = Form()
        self.add_settings(
            self.refresh,
            into=actions,
            image=self.image,
            labels=self.labels,
            references=self.references,
            other=state.other,
        )
        state.other.hide()
        self.chooser = Chooser(state)
        self.candidates = Fold("Choose among candidates", self.chooser)
        state.changed.connect(self._show)
        self.tabs.currentChanged.connect(lambda _: self.proofreader.tools.put_down())
        self.proofreader.table.chosen.connect(
            lambda _: self.tabs.setCurrentWidget(self.proofreader)
        )
        self.start(self.scores, self.tabs, actions, self.candidates, stretching=self.tabs)

    @property
    def evaluation(self) -> Evaluation | None:
        return self.state.scored.evaluation if self.state.scored else None

    def proof_read(
        self, labels: Labels, images: Sequence[Image] = (), *, all_planes: bool | None = None
    ) -> None:
        """Score a Labels layer on an image's channels, and go to its first problem."""
        self.state.choose(labels, images, all_planes)
        self.tabs.setCurrentWidget(self.proofreader)
        self.schedule()
        self.proofreader.next()

    def keys(self) -> dict[str, Any]:
        return self.proofreader.keys | self.folder.keys

    def listen(self) -> None:
        self.state.note_edit()

    def on_shown_or_hidden(self) -> None:
        self.proofreader.tools.put_down()

    async def refresh(
        self,
        image: object,
        labels: Labels | None,
        references: object,
        overlay: OverlayChoice = "",
        other: Labels | None = None,
    ) -> None:
        self.state.other.setVisible(overlay == DISAGREEMENT)
        self.state.follow_the_folder()
        scoring = self.state.scoring()
        if labels is None:
            text = "You need a segmentation. Open one, paint one, or “Choose among candidates”."
            raise self.image.offer_labels(text, self.labels.choose)
        scored = await self.state.score(labels)
        self.proofreader.go_on()
        if reason := why_not(overlay, scored.evaluation, other):
            self.status.warn(reason)
        if reason or not overlay:
            self._overlay.clear()
            return
        is_compared = overlay == DISAGREEMENT
        view = LabelsView.of(other, scoring.image, self.viewer) if other and is_compared else None
        placed, look = await background(lambda _: draw(overlay, scored, view))
        settings = scoring.image.settings | scoring.settings.evaluating(True)
        self._overlay.show(labels, placed, settings, part=overlay, **look)
        self.proofreader.table.outline.raise_to_top()  # The overlay would cover the correction.

    def clear(self) -> None:
        with suppress(InputError):  # If the image has gone, this lets go of its pixels.
            self.state.scoring()
        self.state.clear()
        self._overlay.clear()
        self.proofreader.goes_on = False

    async def open_reference(self, path: Path) -> None:
        """Add a file's segmentations as hidden layers, and tick them."""
        coords = Coordinates.of(self.image.value.layer, self.viewer)
        ignore = self.state.settings().options["ignore"]
        arrays = await background(lambda _: as_references(path, coords.layer_shape, ignore))
        options = {"name": f"{path.stem} reference", "visible": False, **coords.transform}
        self.labels.choose(self.labels.layer)  # Or a reference could become the segmentation.
        with keeping_selection(self.viewer):
            added = [add_labels(self.viewer, array, **options) for array, _ in arrays]
        self.references.choose([*self.references.layers, *added])

    def _show(self, scored: Scored | None) -> None:
        is_inferred = scored and not self.controls.kind.value
        inferred = f": {scored.evaluation.kind}" if scored and is_inferred else ""
        self.controls.kind.native.setItemText(0, f"automatic{inferred}")
        if scored:
            self.image.show_range(scored.scoring.image.whole_picture().stretched())
            tab = self.proofreader if scored.evaluation.evidence else self.segments
            if tab is not self._tab_for and self.tabs.currentWidget() is not self.folder:
                self._tab_for = tab
                self.tabs.setCurrentWidget(tab)

    def _ask_for_reference(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a reference")[0]:
            self.act(self.open_reference, Path(name))
