"""The scores, and how the headline went over the last edits."""

from collections import deque

import numpy as np

from ...evaluation.description_length import DescriptionLength
from ...evaluation.evaluation import HIGHER_IS_BETTER, Evaluation
from ..controls.forms import Form, text_label, tip
from ..controls.readouts import BLANK, HEADLINE_STYLE, Plot, Readouts
from .state import EvaluateState, Scored

TITLES = {
    "description_length": "Description length",
    "covering": "Covering",
    "f1": "Object F1",
    "dice": "Dice",
    "mean_iou": "Mean IoU",
    "expected_f1": "Estimated F1 ≈",
    "nsi": "NSI",
}

_EDITS_KEPT = 50
_DECIMALS = 7  # an undo leaves rounding errors below that
_HEADLINE_HELP = (
    "The score to go by. With a reference it is the agreement, from 0 to 1. Without one, objects "
    "get an estimate of that from the image alone. Regions get their description length: the bits "
    "a pixel that it takes to describe the image by them. Lower is better, within one image. "
    "Areas get the Near Set Index of the most mixed one."
)
_REASONS = (  # For each part of the length, why an edit was for the worse, and for the better.
    ("the segments are more mixed", "the segments are purer"),
    ("more outline runs where no edge shows", "less outline runs where no edge shows"),
)
_READOUTS = {
    "regions": (
        "Regions",
        "Covering: how well each reference region is matched, up to 1. Probabilistic Rand index: "
        "the share of pixel pairs on which the two agree, up to 1. NPR: the same, with chance at "
        "0. VI, variation of information: the bits by which they differ, down to 0.",
    ),
    "objects": (
        "Objects",
        "Every label but 0 is an object, which matches if it overlaps one of the reference's by "
        "more than half (IoU). Dice is the overlap of all that is labelled. Both go up to 1.",
    ),
    "papers": (
        "Over IoUs",
        "AP, average precision: TP ÷ (TP + FP + FN), averaged over the IoUs 0.5 to 0.95. "
        "PQ, panoptic quality: F1 times the mean IoU of the matches. Both go up to 1.",
    ),
    "mistakes": (
        "Mistakes",
        "A merge is an object that holds several true ones; a split is the reverse.",
    ),
    "length": ("Length", "The description length, which needs no reference. Lower is better."),
    "nsi": (
        "Worst NSI",
        "The Near Set Index of the most mixed segment. It shows where to look, but is no goal: "
        "any segment gets purer by shrinking.",
    ),
}


class Scoreboard(Form):
    def __init__(self, state: EvaluateState) -> None:
        super().__init__()
        self.headline = tip(text_label(BLANK, HEADLINE_STYLE), _HEADLINE_HELP)
        self.words = tip(text_label(), "The headline as numbers of objects, or why there is none.")
        self.trend = tip(text_label(), "What the last edit did to the score.")
        self.readouts = Readouts(_READOUTS)
        self.plot = Plot("edits", "The headline score after each of the last edits.", height=110)
        self.history: deque[float] = deque(maxlen=_EDITS_KEPT)
        self._edits = 0
        self._name: str | None = None
        self._start, self._last_length = 0.0, DescriptionLength(0, 0)
        for part in (self.headline, self.words, self.trend):
            self.add(part)
        for label in (self.words, self.trend):  # so that the buttons below keep still
            label.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.details = Form(self.readouts, self.plot)
        """For the widget to place."""
        state.changed.connect(lambda scored: self._add(scored) if scored else self.clear())
        self.clear()

    def clear(self) -> None:
        """Blank the scores, and forget the edits: the next ones cannot be compared with them."""
        self.history.clear()
        self._edits = 0
        self.headline.setText(BLANK)
        self.words.clear()
        self.trend.clear()
        self._set_readouts({})
        self.plot.hide()

    def _add(self, scored: Scored) -> None:
        evaluation, plane = scored.evaluation, scored.scoring.image.coords.plane
        scope = "all planes, a label being one segment through them"
        if plane is not None:
            scope = f"plane {', '.join(map(str, plane))} only" * bool(plane)
        self._set_readouts(_texts(evaluation))
        name = evaluation.headline
        self.words.setText(
            " ".join(filter(None, (_in_words(evaluation), scope and f"Scored: {scope}.")))
        )
        if name != self._name:  # the kind has changed, and the scores cannot be compared
            self._name = name
            self.history.clear()
        if name is None:
            self.headline.setText("Cannot tell")
            self.trend.clear()
            self.history.clear()
            self.plot.hide()
            return
        self.history.append(getattr(evaluation, name))
        if len(self.history) == 1:
            self._start = self.history[0]
        self._edits += 1
        self.headline.setText(
            f"{TITLES[name]} {self.history[-1]:.{2 if name == 'expected_f1' else 4}f}"
        )
        self.trend.setText(self._trend(name, evaluation.length))
        self._last_length = evaluation.length
        edits = range(self._edits - len(self.history), self._edits)
        self.plot.set_lines(list(edits), {TITLES[name]: list(self.history)})
        self.plot.getAxis("bottom").setTickSpacing(levels=[(1 + len(edits) // 8, 0)])
        self.plot.setVisible(len(edits) > 1)

    def _trend(self, name: str, length: DescriptionLength) -> str:
        sign = 1 if name in HIGHER_IS_BETTER else -1
        if name == "nsi":
            return "Lower is purer, but any segment gets purer by shrinking."
        if len(self.history) < 2:
            return f"{'Higher' if sign > 0 else 'Lower'} is better."
        before = self.history[-2], self._start
        gain, in_all = (round(sign * (self.history[-1] - score), _DECIMALS) for score in before)
        text = "The last edit left it as it was"
        if gain:
            text = f"{'✓ Better' if gain > 0 else '✗ Worse'} by {abs(gain):.2g}"
        if gain and name == "expected_f1":
            text += ", by the estimate"
        if gain and name == "description_length":
            changes = np.subtract(self._last_length, length) * gain  # The greatest says why.
            text += f": {_REASONS[changes.argmax()][gain > 0]}"
        if len(self.history) > 2 and in_all:
            text += f". Since the start, {'better' if in_all > 0 else 'worse'} by {abs(in_all):.2g}"
        return f"{text}."

    def _set_readouts(self, texts: dict[str, str]) -> None:
        self.readouts.set_texts(texts)
        for key, label in self.readouts.labels.items():
            self.readouts.show_row(label, key in texts)


def _in_words(evaluation: Evaluation) -> str:
    if evaluation.headline == "expected_f1" and evaluation.expected:
        right, doubtful, missed = (f"{round(count):,}" for count in evaluation.expected.values())
        low, high = evaluation.expected_interval or (0, 1)
        return (
            f"Probably {low:.2f} to {high:.2f}. "
            f"About {right} right, {doubtful} doubtful and {missed} missed, by the image alone."
        )
    if evaluation.matchings and evaluation.kind != "regions":
        return _mistakes(evaluation) + "."
    if evaluation.headline == "description_length":
        return f"The most mixed segment has an NSI of {evaluation.nsi:.3f}."
    return evaluation.caveat or ""


def _mistakes(evaluation: Evaluation) -> str:
    counts = [len(labels) for labels in evaluation.missed]
    missed = " to ".join(f"{n:,}" for n in dict.fromkeys((min(counts), max(counts))))
    return f"{missed}\xa0missed, {len(evaluation.spurious):,}\xa0spurious"


def _listed(scores: dict[str, float | None]) -> str:
    return ", ".join(
        f"{name}\xa0{score:.3f}" for name, score in scores.items() if score is not None
    )


def _texts(evaluation: Evaluation) -> dict[str, str]:
    segments = evaluation.per_segment
    worst = segments.label[segments.nsi.argmax()]
    texts = {"nsi": f"{evaluation.nsi:.3f}, label {worst}. A pointer, not a goal."}
    if evaluation.per_reference and evaluation.kind == "regions":
        texts["length"] = f"{evaluation.description_length:.4f} bits"
    if evaluation.per_reference:
        rand = {"probabilistic Rand index": evaluation.pr, "normalised (NPR)": evaluation.npr}
        texts["regions"] = _listed({"covering": evaluation.covering} | rand | {"VI": evaluation.vi})
    if evaluation.matchings:
        shares = {"precision": evaluation.precision, "recall": evaluation.recall}
        texts["objects"] = _listed({"F1": evaluation.f1} | shares | {"Dice": evaluation.dice})
        texts["papers"] = _listed({"AP": evaluation.ap, "PQ": evaluation.pq})
        merges, splits = (
            f"{round(count or 0, 1):,g}" for count in (evaluation.merges, evaluation.splits)
        )
        texts["mistakes"] = f"{_mistakes(evaluation)}, {merges}\xa0merged, {splits}\xa0split"
    return texts
