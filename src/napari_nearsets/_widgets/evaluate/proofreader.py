"""The list of problems, and going through it with three keys."""

import numpy as np
import pandas as pd
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QHeaderView

from ..._viewer.camera import go_close
from ..._viewer.labels import LabelsView
from ..._viewer.objects import ObjectsView
from ..._viewer.results import Results, plain_colours
from ..._viewer.workers import Job, background
from ...core.errors import InputError
from ...evaluation import problems
from ...evaluation.evaluation import Evaluation
from ...evaluation.overlays import REMOVED
from ..base import Panel
from ..controls.forms import Form, row, text_label
from ..controls.table import UP, Column, LabelTable
from .proposals import Proposal, take_back_verdict, verdicts_of
from .scoring import Scoring

NEXT_KEY, MEND_KEY, RIGHT_KEY = "G", "Y", "K"
_COLUMNS = {
    "rank": Column("No.", "{:d}", "The most useful to mend comes first."),
    "kind": Column("Problem", "{}", "What seems to be wrong."),
    "label": Column("Label", "{:.0f}", "The object's label. A missed one has 0."),
    "chance": Column("Chance ≈", "{:.0%}", "An estimate of how likely it is to be a real problem."),
}
_MENDS = {
    problems.MERGE: "Mend parts it along the yellow lines.",
    problems.SPLIT: "Mend joins the pieces within the yellow line.",
    problems.NOT_AN_OBJECT: "Mend deletes what is outlined in red.",
    problems.MISSED: "Mend adds what is outlined in yellow.",
    problems.OUTLINE: "Mend redraws it as the yellow line.",
}


class Proofreader(Form):
    moved = Signal()
    """It is going to a problem."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        self._panel, self._runner = panel, panel.new_runner()
        self._scored: tuple[Scoring, LabelsView, Evaluation] | None = None
        self.proposal: Proposal | None = None
        self._visited: set[object] = set()
        self.goes_on = False
        """Whether to go to the next problem as soon as there are new scores."""
        colours = plain_colours(*("red" if at == REMOVED else "yellow" for at in range(1, 256)))
        self._drawn = Results(panel.viewer, "mend", single=True, colormap=colours, opacity=1.0)
        self.next_button = panel.button(
            f"Next ({NEXT_KEY})", "Go to the next problem, and show its mend.", self.next
        )
        self.mend_button = panel.button(
            f"Mend ({MEND_KEY})", "Apply the mend as one undo step, and go on.", self._mend
        )
        self.right_button = panel.button(
            f"It is right ({RIGHT_KEY})",
            "Keep it as it is, and go on. The layer remembers, and objects like it gain trust.",
            self._confirm,
        )
        self.back_button = panel.button(
            "Take back", "Undo the last “It is right”.", self._take_back
        )
        self.about, self.table = text_label(), LabelTable("Click a row to see that problem.")
        self.about.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.table.keys = ["rank", "label"]
        self.table.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys to napari
        self.table.show_table(pd.DataFrame({name: [] for name in _COLUMNS}), _COLUMNS)
        self.table.sort_by("rank", UP)
        self.table.header.setDefaultSectionSize(66)
        self.table.header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.table.chosen.connect(lambda _: self._go_to(self.table.current["rank"] - 1))
        self.add(row(self.next_button, self.mend_button, self.right_button, self.back_button))
        self.add(self.about)
        self.add(self.table)
        self.keys = {
            NEXT_KEY: self.next_button,
            MEND_KEY: self.mend_button,
            RIGHT_KEY: self.right_button,
        }
        self._enable()

    def show_problems(self, scoring: Scoring, view: LabelsView, found: Evaluation) -> None:
        is_new = self._scored is None or self._scored[2] is not found
        self._scored = scoring, view, found
        if is_new:
            self._withdraw()
            table = found.problems.assign(rank=found.problems.index + 1)
            is_certain = bool(found.per_reference)
            self.table.show_table(table.drop(columns=["chance"] * is_certain), _COLUMNS)
        if self.goes_on:
            self.goes_on = False
            self._next()

    def clear(self) -> None:
        self._scored = None
        self._visited.clear()
        self.table.clear()
        self.put_away()

    def put_away(self) -> None:
        self._withdraw()
        self._drawn.clear()

    def keep_on_top(self) -> None:
        """An overlay that came later would cover the mend."""
        layers = self._panel.viewer.layers
        for layer in self._drawn.layers():
            if layer is not layers[-1]:
                selected = list(layers.selection)
                layers.move(layers.index(layer), len(layers))
                layers.selection = selected

    def next(self) -> None:
        """Go to the first problem not yet seen, once the scores are up to date."""
        self.goes_on = self._panel.is_refreshing
        if not self.goes_on:
            self._next()

    def go_to_label(self, label: int) -> None:
        if label and len(rows := np.flatnonzero(self.table.labels == label)):
            self.table.choose_row(int(rows[0]))

    def _next(self) -> None:
        table = self.table.rows.table
        if not len(table):
            return
        # By kind and place, as the rows move with each edit.
        keys = enumerate(zip(table["kind"], table["position"], strict=True))
        waiting = next((k for k, key in keys if key not in self._visited), None)
        if waiting is None:
            self._visited.clear()
            self.put_away()
            self.about.setText("You have seen them all. Next starts again from the top.")
        else:
            self.table.choose_row(waiting)

    def _go_to(self, problem: int) -> None:
        assert self._scored is not None
        self.moved.emit()
        self.proposal = None
        self._enable()
        self._runner.start(self._propose(problem, *self._scored))

    async def _propose(
        self, problem: int, scoring: Scoring, view: LabelsView, found: Evaluation
    ) -> None:
        def work(_: object) -> Proposal | None:
            with scoring.using() as evaluator:
                nowhere = (slice(0, 0),) * len(view.image_coords.shape)
                is_current = evaluator.update(view.read(), nowhere) is found
                return Proposal.of(problem, evaluator, found, view) if is_current else None

        proposal, viewer = await background(work), self._panel.viewer
        if proposal is None or view.layer not in viewer.layers:
            return
        self.proposal = proposal
        kind, position = proposal.problem["kind"], proposal.problem["position"]
        self._visited.add((kind, position))
        if label := int(proposal.problem["label"]):
            view.layer.selected_label = label
        viewer.layers.selection.active = view.layer  # for the brush, and for undo
        go_close(proposal.box, view.image_coords, viewer)
        self._drawn.show(view.layer, proposal.placed()).contour = 1
        doubt = "" if found.per_reference else "?"
        self.about.setText(f"{kind.capitalize()}{doubt or '.'} {_MENDS[kind]}")
        self._enable()

    def _mend(self) -> Job:
        assert self.proposal is not None
        proposal, layer = self.proposal, self.proposal.view.layer
        ObjectsView.of(layer, self._panel.viewer).check_writable(self._panel.viewer)
        if not layer.visible:
            raise InputError(f"“{layer.name}” is hidden. Show it, to edit it.")
        self._withdraw()
        return self._write(proposal)

    async def _write(self, proposal: Proposal) -> None:
        await proposal.write()
        self._panel.schedule()
        self.next()

    def _confirm(self) -> None:
        assert self.proposal is not None
        self.proposal.confirm()
        self._withdraw()
        self._panel.schedule()
        self.next()

    def _take_back(self) -> None:
        assert self._scored is not None
        take_back_verdict(self._scored[1])
        self._visited.clear()
        self._panel.schedule()

    def _withdraw(self) -> None:
        self._runner.cancel()
        self.proposal = None
        self._drawn.withdraw()
        self.table.highlight({})
        self.about.setText(_count(self._scored[2]) if self._scored else "")
        self._enable()

    def _enable(self) -> None:
        _, view, found = self._scored or (None, None, None)
        is_estimate = found is not None and not found.per_reference
        self.next_button.setEnabled(found is not None and len(found.problems) > 0)
        self.mend_button.setEnabled(self.proposal is not None)
        self.right_button.setEnabled(self.proposal is not None and is_estimate)
        self.back_button.setEnabled(view is not None and is_estimate and bool(verdicts_of(view)))


def _count(found: Evaluation) -> str:
    if found.object_scores is None:
        return "Problems are listed for separate objects only."
    which = "Differences from the reference" if found.per_reference else "Likely problems"
    return f"{which}: {len(found.problems):,}."
