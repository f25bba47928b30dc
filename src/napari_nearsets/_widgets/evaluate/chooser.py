"""Choosing among candidates: those of a sweep, or the Labels layers that are open."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from magicgui.widgets import ComboBox, LineEdit
from napari.layers import Labels
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from ..._viewer.coordinates import Placed
from ..._viewer.events import Subscriptions
from ..._viewer.labels import LabelsView
from ..._viewer.opening import add_labels
from ..._viewer.results import Results, is_result
from ..._viewer.workers import streamed
from ...core.errors import InputError
from ...core.progress import Progress, each
from ...evaluation.candidates import SWEEPS, best, ranking, sweep
from ...evaluation.evaluation import HIGHER_IS_BETTER, Evaluation
from ..controls.arguments import choice
from ..controls.forms import Form, debounced, row, text_label, tip
from ..controls.layers import EDIT_EVENTS, is_labels
from ..controls.readouts import BLANK, Plot
from .scoreboard import TITLES
from .state import EvaluateState, Scoring

_RERANK_MS = 200
_TICKED = Qt.CheckState.Checked
_PLOTTED = TITLES | {
    "nsi": "Worst NSI",
    "npr": "NPR",
    "pr": "PR",
    "vi": "VI",
    "precision": "Precision",
    "recall": "Recall",
    "ap": "AP",
    "pq": "PQ",
    "hausdorff95": "Hausdorff 95",
    "surface_dice": "Surface Dice",
    "segments": "Segments",
}


@dataclass(frozen=True)
class Candidate:
    name: str
    position: float
    """On the plot's axis."""
    evaluation: Evaluation
    labels: Placed | Labels
    scores: dict[str, float]


class Chooser(Form):
    def __init__(self, state: EvaluateState) -> None:
        super().__init__()
        self._state, panel = state, state.panel
        self._panel = panel
        self._runner, self._on_layers = panel.new_runner(), Subscriptions()
        self._ranked_by: Scoring | None = None
        self._shown = Results(panel.viewer, "candidate", single=True, opacity=1.0)
        self._rerank = debounced(self, _RERANK_MS, lambda: panel.act(self.run, False))
        self.candidates: list[Candidate] = []
        methods = {f"{method.title}: {method.setting}": name for name, method in SWEEPS.items()}
        help = "Try a segmenter with several values of one setting, or rank what you have."
        self.method = ComboBox(**choice("From", methods | {"The open Labels layers": ""}, help))
        self.values = LineEdit(label="Values", tooltip="The values to try, separated by commas.")
        panel.controls.method, panel.controls.values = self.method, self.values
        self.run_button = panel.button("Rank", "Make and score the candidates.", self.run)
        self.keep_button = panel.button(
            "Keep", "Make the marked candidate a layer of your own, and evaluate it.", self.keep
        )
        self.caption = text_label(style="font-style: italic")
        self.plot = Plot("", "Each candidate's score.", height=150)
        self.plotted: QListWidget = tip(QListWidget(), "Tick the scores to plot together.")
        self.plotted.setFlow(QListWidget.Flow.LeftToRight)
        self.plotted.setWrapping(True)
        self.plotted.setFixedHeight(66)
        self.plotted.itemChanged.connect(self._tick)
        self._ticked: set[str] = set()
        self.list: QListWidget = tip(QListWidget(), "Click a candidate to see it. ★ is the best.")
        self.list.setFixedHeight(120)
        buttons = row(self.run_button, self.keep_button)
        self._readouts = self.caption, self.plot, self.plotted, self.list
        for control in (self.method, self.values, buttons, *self._readouts):
            self.add(control)
        self.method.changed.connect(self._offer_values)
        self.values.native.returnPressed.connect(self.run_button.click)
        self.list.currentRowChanged.connect(self._browse)
        state.restarted.connect(self.clear)
        self._offer_values()

    def listen(self, subscriptions: Subscriptions) -> None:
        subscriptions.on_clear(self._on_layers.clear)
        subscriptions.on_clear(self._rerank.cancel)
        if any(isinstance(candidate.labels, Labels) for candidate in self.candidates):
            self.clear()  # they may have been edited while the dock was closed

    def clear(self) -> None:
        """Drop the candidates, and the layer that shows one."""
        self._runner.cancel()
        self._rerank.cancel()
        self._on_layers.clear()
        self._shown.clear()
        self.candidates, self._ranked_by = [], None
        with QSignalBlocker(self.list):
            self.list.clear()
        self.keep_button.setEnabled(False)
        for readout in self._readouts:
            readout.hide()

    def run(self, show_best: bool = True) -> None:
        scoring = self._state.scoring()
        self.clear()
        self._ranked_by = scoring
        self._runner.start(self._rank(scoring, self.method.value, show_best))

    def keep(self) -> None:
        candidate = self.candidates[self.list.currentRow()]
        layer = candidate.labels
        if isinstance(layer, Placed):
            self._shown.clear()
            image = self._state.scoring().image
            layer = add_labels(
                self._panel.viewer,
                layer.data,
                f"{image.layer.name} {candidate.name}",
                metadata={"nearsets": image.settings | {"by": candidate.name}},
                **layer.transform,
            )
        self._state.labels.choose(layer)

    async def _rank(self, scoring: Scoring, method: str, show_best: bool) -> None:
        await (self._score_sweep(scoring, method) if method else self._score_layers(scoring))
        winner = best([candidate.evaluation for candidate in self.candidates])
        if item := self.list.item(winner):
            item.setText(f"{item.text()}  ★")
        with QSignalBlocker(self.list):
            self.list.setCurrentRow(winner)
        self.keep_button.setEnabled(True)
        if show_best:
            self._browse(winner)
            self._panel.scroll_to(self.list)

    async def _score_sweep(self, scoring: Scoring, name: str) -> None:
        values, image, method = (
            sorted(set(parse_values(self.values.value))),
            scoring.image,
            SWEEPS[name],
        )
        self.plot.setLabel("bottom", method.setting)

        def work(progress: Progress) -> Iterator[Candidate]:
            for value, labels in sweep(image.picture(), name, values, progress=progress):
                title = f"{method.title}, {method.setting} {value:g}"
                with scoring.using() as evaluator:
                    evaluation = evaluator.score(labels)
                yield Candidate(
                    title, value, evaluation, image.coords.place(labels), evaluation.summary()
                )

        async for candidate in streamed(work):
            self._add(candidate)

    async def _score_layers(self, scoring: Scoring) -> None:
        viewer, references = self._panel.viewer, [view.layer for view in scoring.references]
        views, misfits = [], []
        for layer in viewer.layers:
            if is_labels(layer) and not is_result(layer) and layer not in references:
                try:
                    views.append((layer.name, LabelsView.of(layer, scoring.image, viewer)))
                except InputError:
                    misfits.append(layer.name)
        if not views:
            raise InputError("No Labels layer fits this image, references aside. Add some.")
        if misfits:
            self._panel.status.say(f"Left out, as they do not fit: {', '.join(misfits)}.")
        self._on_layers.connect(viewer.layers.events, ("removed", "renamed"), self._outdate)
        for _, view in views:
            self._on_layers.connect(view.layer.events, EDIT_EVENTS, self._outdate)
        self.plot.setLabel("bottom", "place in the list")

        def work(progress: Progress) -> Iterator[Candidate]:
            for (number, (name, view)), share in each(list(enumerate(views, 1)), progress):
                with scoring.using() as evaluator:
                    evaluation = evaluator.score(view.read(), progress=share)
                yield Candidate(name, number, evaluation, view.layer, evaluation.summary())

        async for candidate in streamed(work):
            self._add(candidate)

    def _outdate(self, event: object) -> None:
        self._runner.cancel()
        self.keep_button.setEnabled(False)
        self.list.setEnabled(False)
        self._rerank.throttle()

    def _add(self, candidate: Candidate) -> None:
        self.candidates.append(candidate)
        evaluations = [one.evaluation for one in self.candidates]
        if not any(evaluation.headline for evaluation in evaluations):
            return
        name, scores = ranking(evaluations)
        with QSignalBlocker(self.list):
            self.list.clear()
            for one, score in zip(self.candidates, scores, strict=True):
                unranked = f"{BLANK}   {one.name} (has no such score)"
                self.list.addItem(unranked if math.isnan(score) else f"{score:.4f}   {one.name}")
        self._offer_scores(name)
        aim = "higher" if name in HIGHER_IS_BETTER else "lower"
        self.caption.setText(f"{TITLES[name].rstrip(' ≈')}: {aim} is better.")
        for readout in self._readouts:
            readout.show()
        self.list.setEnabled(True)

    def _offer_scores(self, headline: str) -> None:
        """List the scores that any candidate has. Unless the user has chosen, plot the headline."""
        names = [name for name in _PLOTTED if any(name in one.scores for one in self.candidates)]
        ticked = self._ticked & set(names) or {headline}
        with QSignalBlocker(self.plotted):
            self.plotted.clear()
            for name in names:
                item = QListWidgetItem(_PLOTTED[name], self.plotted)
                item.setData(Qt.ItemDataRole.UserRole, name)
                item.setCheckState(_TICKED if name in ticked else Qt.CheckState.Unchecked)
        self._draw(ticked)

    def _tick(self) -> None:
        items = filter(None, map(self.plotted.item, range(self.plotted.count())))
        self._ticked = {
            it.data(Qt.ItemDataRole.UserRole) for it in items if it.checkState() == _TICKED
        }
        self._draw(self._ticked)

    def _draw(self, names: set[str]) -> None:
        lines = {}
        for name in filter(names.__contains__, _PLOTTED):
            values = np.array([one.scores.get(name, math.nan) for one in self.candidates])
            # Scores that are plotted together share the range from 0 to 1.
            top = math.ceil(np.nanmax(values, initial=1)) if len(names) > 1 else 1
            lines[_PLOTTED[name] + f" ÷ {top:,}" * (top > 1)] = values / top
        self.plot.set_lines([one.position for one in self.candidates], lines)
        for line in self.plot.lines.values():
            line.setSymbol("o")
            line.setSymbolSize(5)

    def _browse(self, index: int) -> None:
        if index < 0 or self._ranked_by is None:
            return
        candidate, image = self.candidates[index], self._ranked_by.image
        self.keep_button.setEnabled(True)
        if isinstance(candidate.labels, Labels):
            self._state.labels.choose(candidate.labels)
            return
        # The user may paint on what is shown, and the candidate must stay what was scored.
        copy = Placed(candidate.labels.data.copy(), candidate.labels.transform)
        settings = image.settings | {"by": candidate.name}
        # As outlines, so that it does not blend with the user's labels.
        self._shown.show(image.layer, copy, settings).contour = 2

    def _offer_values(self) -> None:
        self.clear()
        self.values.enabled = bool(name := self.method.value)
        self.values.value = ", ".join(f"{value:g}" for value in SWEEPS[name].values) if name else ""


def parse_values(text: str) -> list[float]:
    """Read numbers with commas, semicolons or spaces between them.

    "3,5 7" is refused, since that comma may be a decimal one.

    >>> parse_values("3, 7 11.5"), parse_values("3,7"), parse_values("3; 7")
    ([3.0, 7.0, 11.5], [3.0, 7.0], [3.0, 7.0])
    """
    words = re.split(r"[,;]?\s+|;", text.strip(" ,;"))
    try:
        return [float(word) for word in (words if words[1:] else words[0].split(","))]
    except ValueError:
        raise InputError(f"The values must be numbers, such as 3, 7.5, 11, not {text!r}.") from None
