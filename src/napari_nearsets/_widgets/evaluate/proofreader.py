"""The list of problems, and going through it with three keys."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QHeaderView

from ..._viewer.labels import VERDICTS, set_verdicts
from ..._viewer.objects import ObjectsView, check_editable, first_free_label, forget_confidence
from ..._viewer.workers import Job, background
from ...core.boxes import read_box
from ...core.errors import InputError
from ...evaluation import problems
from ...evaluation.overlays import REMOVED, correction_marks
from ...objects.editing import Edit, labels_at
from ..controls.forms import Form, row, text_label
from ..controls.navigator import Highlight, Navigator
from ..controls.object_tools import ObjectTools
from ..controls.table import UP, Column
from .state import EvaluateState, Scored

NEXT_KEY, CORRECT_KEY, RIGHT_KEY = "G", "Y", "K"
_COLUMNS = {
    "rank": Column("No.", "{:d}", "The most useful to correct comes first."),
    "kind": Column("Problem", "{}", "What seems to be wrong."),
    "label": Column("Label", "{:.0f}", "The object's label. A missed one has 0."),
    "probability": Column(
        "Likely ≈", "{:.0%}", "An estimate of how likely it is to be a real problem."
    ),
}
_CORRECTIONS = {
    problems.MERGE: "Correct parts it along the yellow lines.",
    problems.SPLIT: "Correct joins the pieces within the yellow line.",
    problems.NOT_AN_OBJECT: "Correct deletes what is outlined in red.",
    problems.MISSED: "Correct adds what is outlined in yellow.",
    problems.OUTLINE: "Correct redraws it as the yellow line.",
}


class Proofreader(Form):
    def __init__(self, state: EvaluateState) -> None:
        super().__init__()
        self._state, panel = state, state.panel
        self.proposal: tuple[Any, Edit] | None = None
        """The problem that is shown, and its correction."""
        self.goes_on = False
        """Whether to go to the next problem as soon as there are new scores."""
        self._verdict_counts: list[int] = []
        self.next_button = panel.button(
            f"Next ({NEXT_KEY})", "Go to the next problem, and show its correction.", self.next
        )
        self.correct_button = panel.button(
            f"Correct ({CORRECT_KEY})", "Apply it as one undo step, and go on.", self._correct
        )
        self.right_button = panel.button(
            f"It is right ({RIGHT_KEY})",
            "Keep it as it is, and go on. The layer remembers, and objects like it gain trust.",
            self._confirm,
        )
        self.back_button = panel.button("Take back", "Undo the last verdict.", self._take_back)
        self.about = text_label()
        self.about.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        colours = tuple("red" if mark == REMOVED else "yellow" for mark in range(1, 256))
        help = "Click a row to see that problem."
        table = self.table = Navigator(panel, "correction", help, self._locate, colours)
        table.keys, table.identity = ["rank", "label"], ["kind", "position"]
        table.show_table(pd.DataFrame({name: [] for name in _COLUMNS}), _COLUMNS)
        table.sort_by("rank", UP)
        table.header.setDefaultSectionSize(66)
        table.header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.tools = ObjectTools(panel, self._view)
        buttons = self.next_button, self.correct_button, self.right_button
        for part in (row(*buttons, self.back_button), self.about, table, self.tools):
            self.add(part)
        self.keys = dict(zip((NEXT_KEY, CORRECT_KEY, RIGHT_KEY), buttons, strict=True))
        self.tools.picked.connect(lambda pixel: panel.act(self._pick, pixel))
        state.changed.connect(self._show)
        self._show(None)

    def next(self) -> None:
        """Go to the first problem not yet seen, once the scores are up to date."""
        self.goes_on = self._state.panel.is_refreshing
        if not self.goes_on:
            self._next()

    def go_on(self) -> None:
        if self.goes_on:
            self.goes_on = False
            self._next()

    def put_away(self) -> None:
        """Show no problem, but how many there are."""
        self.table.put_away()
        self._propose(None)
        scored, text = self._state.scored, ""
        if scored:
            evaluation, text = scored.evaluation, "Problems are listed for separate objects only."
            if evaluation.evidence:
                which = (
                    "Differences from the reference"
                    if evaluation.per_reference
                    else "Likely problems"
                )
                text = f"{which}: {len(evaluation.problems):,}."
        self.about.setText(text)

    def _show(self, scored: Scored | None) -> None:
        if scored:
            table, is_certain = scored.evaluation.problems, bool(scored.evaluation.per_reference)
            table = table.assign(rank=table.index + 1).drop(columns=["probability"] * is_certain)
            self.table.show_table(table, _COLUMNS)
        else:
            self.table.clear()
        self.put_away()

    def _next(self) -> None:
        if len(self.table.labels) and not self.table.next():
            self.put_away()
            self.about.setText("You have seen them all. Next starts again from the top.")

    def _view(self) -> ObjectsView:
        state = self._state
        if state.labels.layer is None:
            raise InputError("You need a segmentation. Open one, or paint one.")
        return ObjectsView.whole(state.labels.layer, state.viewer, state.image.value)

    def _pick(self, pixel: tuple[int, ...]) -> None:
        (label,) = labels_at(self._view().read(), np.array([pixel]))
        if label and len(rows := np.flatnonzero(self.table.labels == label)):
            self.table.choose_row(int(rows[0]))

    async def _locate(self, problem: Any) -> Highlight | None:
        scored = self._state.scored
        assert scored is not None
        self._propose(None)

        def work(_: object) -> Any:
            with scored.scoring.using() as evaluator:
                if evaluator.latest is not scored.evaluation:
                    return None, None
                edit = evaluator.correction(problem["rank"] - 1)
                objects = read_box(evaluator.objects.ids, edit.box)
                return edit, correction_marks(edit.before, edit.after, objects)

        (edit, marks), view = await background(work), scored.view
        if edit is None or view.layer not in self._state.viewer.layers:
            return None
        view.layer.selected_label = problem["label"] or view.layer.selected_label
        self._state.viewer.layers.selection.active = view.layer  # For the brush, and for undo.
        self._propose((problem, edit))
        kind, doubt = problem["kind"], "." if scored.evaluation.per_reference else "?"
        self.about.setText(f"{kind.capitalize()}{doubt} {_CORRECTIONS[kind]}")
        return Highlight(view.layer, view.image_coords, edit.box, marks)

    def _propose(self, proposal: tuple[Any, Edit] | None) -> None:
        self.proposal, scored = proposal, self._state.scored
        is_estimate = bool(scored and not scored.evaluation.per_reference)
        self.next_button.setEnabled(len(self.table.labels) > 0)
        self.correct_button.setEnabled(proposal is not None)
        self.right_button.setEnabled(proposal is not None and is_estimate)
        self.back_button.setEnabled(bool(scored and is_estimate and scored.view.verdicts))

    def _taken(self) -> tuple[Scored, Any, Edit]:
        scored, proposal = self._state.scored, self.proposal
        assert scored is not None
        assert proposal is not None
        self.put_away()
        return scored, *proposal

    def _correct(self) -> Job:
        check_editable(self._view().layer, self._state.viewer)
        return self._write(*self._taken())

    async def _write(self, scored: Scored, problem: Any, edit: Edit) -> None:
        view, highest = scored.view, int(scored.evaluation.per_segment.label.max())
        if not np.array_equal(read_box(view.read(), edit.box), edit.before):
            raise InputError(f"“{view.layer.name}” changed there meanwhile. Press Next.")
        if highest and (is_new := edit.after > highest).any():
            # Other planes, and the features of deleted objects, may have the next labels.
            edit = replace(
                edit, after=edit.after + is_new * (await first_free_label(view) - highest - 1)
            )
        await view.write(edit.after, edit.after != edit.before, preserve=False, box=edit.box)
        forget_confidence(view.layer, [edit])
        self._state.panel.schedule()
        self.next()

    def _confirm(self) -> None:
        scored, problem, edit = self._taken()
        assert scored.evaluation.evidence is not None
        verdicts = problems.verdicts_on(problem, scored.evaluation.evidence, edit)
        self._verdict_counts.append(len(verdicts))
        scored.view.add_verdicts(verdicts)
        self.next()

    def _take_back(self) -> None:
        layer, count = self._view().layer, self._verdict_counts.pop() if self._verdict_counts else 1
        self.table.start_again()
        set_verdicts(layer, layer.metadata.get(VERDICTS, [])[:-count])
