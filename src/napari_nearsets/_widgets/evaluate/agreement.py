"""With a reference: scores over IoU, the table of classes and the confusion matrix."""

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QHeaderView

from ...evaluation.evaluation import Evaluation
from ..controls.forms import Form
from ..controls.readouts import Plot
from ..controls.table import Column, LabelTable

_IOUS = np.arange(2, 20) / 20
_CLASSES = {
    "label": Column("Class", "{:d}", "Its label. All objects together count as class 1."),
    "iou": Column("IoU", "{:.3f}", "The pixels that both give it, over those that either does."),
    "dice": Column("Dice", "{:.3f}", "Twice the pixels that both give it, over the sum of theirs."),
}
_MOST_CLASSES = 64


class Agreement(Form):
    """It is filled in only while it is in view."""

    def __init__(self) -> None:
        super().__init__()
        help = "The scores of the objects, by how much two must overlap to match."
        self.plot = Plot("IoU that a match must be above", help)
        self.plot.setYRange(0, 1)
        self.classes = LabelTable("How well each class agrees with the first reference.")
        self.confusion = LabelTable("The confusion matrix: what each true class was labelled.")
        self.classes.header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for part in (self.plot, self.classes, self.confusion):
            self.add(part)
        self.show_evaluation(None)

    def show_evaluation(self, found: Evaluation | None) -> None:
        has_objects = found is not None and bool(found.matchings)
        has_classes = found is not None and found.classes is not None and found.kind == "classes"
        self.plot.setVisible(has_objects)
        self.classes.setVisible(has_classes)
        self.confusion.setVisible(has_classes)
        if found is not None and has_objects:
            at = found.at_iou(_IOUS)
            lines = {"F1": at["f1"], "precision": at["precision"], "recall": at["recall"]}
            self.plot.set_lines(_IOUS, {name: line.to_numpy() for name, line in lines.items()})
        if found is not None and has_classes:
            assert found.classes is not None
            assert found.confusion is not None
            self.classes.show_table(found.classes, _CLASSES)
            self._show_confusion(found.confusion.iloc[:_MOST_CLASSES, :_MOST_CLASSES])

    def _show_confusion(self, counts: pd.DataFrame) -> None:
        columns = {"label": Column("True class", "{:d}", "The label in the reference.")} | {
            str(at): Column(f"as {at}", "{:,d}", f"How many of its pixels were labelled {at}.")
            for at in counts
        }
        table = counts.rename(columns=str).rename_axis("label").reset_index()
        self.confusion.show_table(table, columns)
        self.confusion.resizeColumnsToContents()
