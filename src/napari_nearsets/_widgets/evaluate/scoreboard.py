"""The scores, and how the headline went over the last edits."""

from collections import deque

from ...evaluation.evaluation import HIGHER_IS_BETTER, Evaluation
from ...evaluation.length import DescriptionLength
from ..controls.forms import Form, text_label, tip
from ..controls.readouts import BLANK, HEADLINE_STYLE, Plot, Readouts

TITLES = {
    "description_length": "Description length",
    "covering": "Covering",
    "f1": "Object F1",
    "dice": "Dice",
    "mean_iou": "Mean IoU",
    "expected_f1": "Estimated F1 ≈",
}

_EDITS_KEPT = 50
_HEADLINE_HELP = (
    "The score to go by. Without a reference it is the description length: how many bits a pixel "
    "it takes to describe the image by these segments. Lower is better; compare it only within "
    "one image. With a reference it is the agreement, from 0 to 1."
)
_REASONS = {  # why an edit was for the worse, and for the better
    "contents": ("the segments are more mixed", "the segments are purer"),
    "borders": ("more outline runs where no edge shows", "less outline runs where no edge shows"),
}
_READOUTS = {
    "scope": ("Scored", "Which part of the stack the scores are for."),
    "regions": (
        "Regions",
        "Covering: how well each reference region is matched, up to 1. PR: the share of pixel "
        "pairs on which the two agree, up to 1. NPR: the same, with chance at 0. VI: the bits by "
        "which they differ, down to 0.",
    ),
    "objects": (
        "Objects",
        "Every label but 0 is an object, which matches if it overlaps one of the reference's by "
        "more than half (IoU). Dice is the overlap of all that is labelled. Both go up to 1.",
    ),
    "length": ("Length", "The description length, which needs no reference. Lower is better."),
    "nsi": (
        "Worst NSI",
        "The Near Set Index of the most mixed segment. It shows where to look, but is no goal: "
        "any segment gets purer by shrinking.",
    ),
}


class Scoreboard(Form):
    def __init__(self) -> None:
        super().__init__()
        self.headline = tip(text_label(BLANK, HEADLINE_STYLE), _HEADLINE_HELP)
        self.trend = tip(text_label(), "What the last edit did to the score.")
        self.readouts = Readouts(_READOUTS)
        self.plot = Plot("edits", "The headline score after each of the last edits.", height=110)
        self.history: deque[float] = deque(maxlen=_EDITS_KEPT)
        self._edits = 0
        self._start, self._last_length = 0.0, DescriptionLength(0, 0)
        for part in (self.headline, self.trend, self.readouts, self.plot):
            self.add(part)
        self.clear()

    def clear(self) -> None:
        """Blank the scores, and forget the edits: the next ones cannot be compared with them."""
        self.history.clear()
        self._edits = 0
        self.headline.setText(BLANK)
        self.trend.clear()
        self._set_readouts({})
        self.plot.hide()

    def add_evaluation(self, found: Evaluation, scope: str) -> None:
        self._set_readouts(_texts(found) | ({"scope": scope} if scope else {}))
        name = found.headline
        if name is None:
            self.headline.setText("No score to go by")
            self.trend.setText(f"{found.caveat} See “More settings”.")
            self.history.clear()
            self.plot.hide()
            return
        self.history.append(getattr(found, name))
        if len(self.history) == 1:
            self._start = self.history[0]
        self._edits += 1
        self.headline.setText(f"{TITLES[name]} {self.history[-1]:.4f}")
        self.trend.setText(self._trend(name, found.length))
        self._last_length = found.length
        edits = range(self._edits - len(self.history), self._edits)
        self.plot.set_lines(list(edits), {TITLES[name]: list(self.history)})
        self.plot.getAxis("bottom").setTickSpacing(levels=[(1 + len(edits) // 8, 0)])
        self.plot.setVisible(len(edits) > 1)

    def _trend(self, name: str, length: DescriptionLength) -> str:
        sign = 1 if name in HIGHER_IS_BETTER else -1
        if len(self.history) < 2:
            return f"{'Higher' if sign > 0 else 'Lower'} is better."
        gain, in_all = (sign * (self.history[-1] - at) for at in (self.history[-2], self._start))
        text = "The last edit left it as it was"
        if gain:
            text = f"{'✓ Better' if gain > 0 else '✗ Worse'} by {abs(gain):.2g}"
        if gain and name == "description_length":
            text += f": {_REASONS[length.most_changed(self._last_length)][gain > 0]}"
        if len(self.history) > 2 and in_all:
            text += f". Since the start, {'better' if in_all > 0 else 'worse'} by {abs(in_all):.2g}"
        return f"{text}."

    def _set_readouts(self, texts: dict[str, str]) -> None:
        self.readouts.set_texts(texts)
        for key, label in self.readouts.labels.items():
            self.readouts.show_row(label, key in texts)


def _texts(found: Evaluation) -> dict[str, str]:
    segments = found.per_segment
    worst = segments.labels[segments.nsi.argmax()]
    texts = {"nsi": f"{found.nsi:.3f}, label {worst}. A pointer, not a goal."}
    if found.per_reference and not found.caveat:
        texts["length"] = f"{found.description_length:.4f} bits"
    if found.per_reference:
        scores = {"covering": found.covering, "PR": found.pr, "NPR": found.npr, "VI": found.vi}
        shown = (f"{name}\xa0{value:.3f}" for name, value in scores.items() if value is not None)
        texts["regions"] = ", ".join(shown)
        counts = [len(labels) for labels in found.missed]
        missed = " to ".join(f"{n:,}" for n in dict.fromkeys((min(counts), max(counts))))
        texts["objects"] = (
            f"F1\xa0{found.f1:.3f}, Dice\xa0{found.dice:.3f}, "
            f"{missed}\xa0missed, {len(found.spurious):,}\xa0spurious"
        )
    return texts
