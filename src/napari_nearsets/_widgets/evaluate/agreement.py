"""With a reference: distances, scores over IoU, the table of classes and the confusion matrix."""

import numpy as np
from qtpy.QtWidgets import QHeaderView

from ..._viewer.workers import background
from ...evaluation.reference_scores import class_scores
from ...evaluation.surfaces import Surfaces
from ..controls.forms import Form
from ..controls.readouts import Plot, Readouts
from ..controls.table import Column, LabelTable
from .state import EvaluateState

_IOUS = np.arange(2, 20) / 20
_CLASSES = {
    "label": Column("Class", "{:d}", "Its label. All objects together count as class 1."),
    "iou": Column("IoU", "{:.3f}", "The pixels that both give it, over those that either does."),
    "dice": Column("Dice", "{:.3f}", "Twice the pixels that both give it, over the sum of theirs."),
}
_OUTLINES = {
    "hausdorff95": (
        "Hausdorff 95",
        "The distance within which 95% of each outline lies of the other.",
    ),
    "surface_dice": ("Surface Dice", "The share of both outlines that lies close to the other."),
}
_MOST_CLASSES = 64


class Agreement(Form):
    """It is filled in only while it is in view."""

    def __init__(self, state: EvaluateState) -> None:
        super().__init__()
        self._state = state
        help = "The scores of the objects, by how much two must overlap to match."
        self.plot = Plot("IoU that a match must be above", help)
        self.plot.setYRange(0, 1)
        self.classes = LabelTable("How well each class agrees with the first reference.")
        self.confusion = LabelTable("The confusion matrix: what each true class was labelled.")
        self.classes.header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.outlines, self._measuring = Readouts(_OUTLINES), state.panel.new_runner()
        for part in (self.outlines, self.plot, self.classes, self.confusion):
            self.add(part)
        state.changed.connect(self.showEvent)

    def showEvent(self, event: object) -> None:
        scored = self._state.scored if self.isVisible() else None
        evaluation = scored.evaluation if scored else None
        confusion = evaluation.confusion if evaluation and evaluation.kind == "classes" else None
        self.outlines.set_texts({})
        self.outlines.setVisible(bool(evaluation and evaluation.surfaces))
        self._measuring.cancel()
        if evaluation and evaluation.surfaces:
            self._measuring.start(self._measure(evaluation.surfaces))
        self.plot.setVisible(bool(evaluation and evaluation.matchings))
        for table in (self.classes, self.confusion):
            table.setVisible(confusion is not None)
        if evaluation and evaluation.matchings:
            scores = evaluation.at_iou(_IOUS).rename(columns={"f1": "F1"})
            self.plot.set_lines(
                _IOUS, {n: scores[n].to_numpy() for n in ("F1", "precision", "recall")}
            )
        if confusion is not None:
            self.classes.show_table(class_scores(confusion), _CLASSES)
            counts = confusion.iloc[:_MOST_CLASSES, :_MOST_CLASSES].rename(columns=str)
            columns = {"label": Column("True class", "{:d}", "The label in the reference.")} | {
                label: Column(
                    f"as {label}", "{:,d}", f"How many of its pixels were labelled {label}."
                )
                for label in map(str, counts)
            }
            self.confusion.show_table(counts.rename_axis("label").reset_index(), columns)
            self.confusion.resizeColumnsToContents()

    async def _measure(self, surfaces: Surfaces) -> None:
        (distance, dice), unit = (
            await background(lambda _: surfaces.scores),
            surfaces.geometry.unit or "px",
        )
        within = f"{dice:.3f}, within {surfaces.tolerance:.3g} {unit}"
        self.outlines.set_texts({"hausdorff95": f"{distance:.3g} {unit}", "surface_dice": within})
