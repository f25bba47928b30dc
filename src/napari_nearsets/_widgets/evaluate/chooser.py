"""Choosing among candidates: those of a sweep, or the Labels layers that are open."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QSignalBlocker, Signal
from qtpy.QtWidgets import QLineEdit, QListWidget

from ..._viewer.events import Subscriptions
from ..._viewer.frames import Placed
from ..._viewer.labels import LabelsView
from ..._viewer.results import Overlay, is_result
from ...core.errors import InputError
from ...core.progress import Progress, part
from ...evaluation.candidates import SWEEPS, best, sweep
from ...evaluation.evaluation import HIGHER_IS_BETTER, Evaluation
from ..base import Panel
from ..controls.basic import Control, button, choice, hint, row, timer, tip
from ..controls.layers import is_labels
from ..controls.readouts import Plot
from .references import EDIT_EVENTS
from .scoreboard import TITLES
from .scoring import Scoring

_RERANK_MS = 200


@dataclass(frozen=True)
class Candidate:
    name: str
    position: float
    """On the plot's axis."""
    evaluation: Evaluation
    labels: Placed | Labels


class Chooser(Control):
    chosen = Signal(object)
    """With a Labels layer that should be the segmentation from now on."""

    def __init__(self, panel: Panel, scoring: Callable[[], Scoring]) -> None:
        super().__init__()
        self._panel, self._scoring = panel, scoring
        self._jobs = panel.new_jobs()
        self._on_layers = Subscriptions()
        self._ranked_by: Scoring | None = None
        self._shown = Overlay(panel.results)
        self._rerank = timer(self, _RERANK_MS, lambda: self.run(show_best=False))
        self.candidates: list[Candidate] = []
        sweeps = {f"{found.title}: {found.setting}": name for name, found in SWEEPS.items()}
        self.method = choice(
            sweeps | {"The open Labels layers": None},
            "Try a segmenter with several values of one setting, or rank what you have.",
        )
        self.values = tip(QLineEdit(), "The values to try, with commas between them.")
        self.run_button = button("Rank", "Make and score the candidates.", self.run)
        self.keep_button = button(
            "Keep", "Make the marked candidate a layer of your own, and evaluate it.", self.keep
        )
        self.caption = hint()
        self.plot = Plot("", "Each candidate's score.", height=120)
        self.list: QListWidget = tip(QListWidget(), "Click a candidate to see it. ★ is the best.")
        self.list.setFixedHeight(120)
        self.add("From", self.method)
        self.add("Values", self.values)
        self.add(None, row(self.run_button, self.keep_button))
        self.add(None, self.caption)
        self.add(None, self.plot)
        self.add(None, self.list)
        self.method.currentIndexChanged.connect(self._offer_values)
        self.values.returnPressed.connect(self.run)
        self.list.currentRowChanged.connect(self._browse)
        self._offer_values()
        self.clear()

    def listen(self, subscriptions: Subscriptions) -> None:
        subscriptions.on_clear(self._on_layers.clear)
        subscriptions.on_clear(self._rerank.stop)
        if any(isinstance(candidate.labels, Labels) for candidate in self.candidates):
            self.clear()  # they may have been edited while nobody listened

    def clear(self) -> None:
        """Drop the candidates, and the layer that shows one."""
        self._jobs.cancel()
        self._rerank.stop()
        self._on_layers.clear()
        self._shown.remove()
        self.candidates, self._ranked_by = [], None
        with QSignalBlocker(self.list):
            self.list.clear()
        self.keep_button.setEnabled(False)
        for readout in (self.caption, self.plot, self.list):
            readout.hide()

    def run(self, *, show_best: bool = True) -> None:
        self.clear()
        with self._panel.showing_errors():
            self._ranked_by = scoring = self._scoring()
            name = self.method.currentData()
            work = self._open_layers(scoring) if name is None else self._sweep(scoring, name)

            def then_finish(progress: Progress) -> Iterator[Candidate | None]:
                yield from work(progress)
                yield None

            self._jobs.stream(
                then_finish, lambda found: self._add(found) if found else self._finish(show_best)
            )

    def keep(self) -> None:
        candidate = self.candidates[self.list.currentRow()]
        layer = candidate.labels
        if isinstance(layer, Placed) and self._ranked_by is not None:
            self._shown.remove()
            layer = self._panel.viewer.add_labels(
                layer.data.copy(),
                name=f"{self._ranked_by.source.layer.name} {candidate.name}",
                metadata={"nearsets": self._ranked_by.source.settings | {"by": candidate.name}},
                **layer.transform,
            )
        self.chosen.emit(layer)

    def _sweep(self, scoring: Scoring, name: str) -> Callable[[Progress], Iterator[Candidate]]:
        values, source = sorted(set(parse_values(self.values.text()))), scoring.source
        self.plot.setLabel("bottom", SWEEPS[name].setting)

        def work(progress: Progress) -> Iterator[Candidate]:
            evaluator = scoring.evaluator(part(progress, 0, 0.1))
            rest = part(progress, 0.1, 1)
            for value, labels in sweep(source.picture(), name, values, progress=rest):
                title = f"{SWEEPS[name].title}, {SWEEPS[name].setting} {value:g}"
                yield Candidate(title, value, evaluator.score(labels), source.frame.place(labels))

        return work

    def _open_layers(self, scoring: Scoring) -> Callable[[Progress], Iterator[Candidate]]:
        viewer, references = self._panel.viewer, [view.layer for view in scoring.references]
        views, misfits = [], []
        for layer in viewer.layers:
            if is_labels(layer) and not is_result(layer) and layer not in references:
                try:
                    views.append((layer.name, LabelsView.of(layer, scoring.source, viewer)))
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
            evaluator = scoring.evaluator(part(progress, 0, 0.3))
            ends = np.linspace(0.3, 1, len(views) + 1)
            for k, (name, view) in enumerate(views):
                found = evaluator.score(view.read(), progress=part(progress, *ends[k : k + 2]))
                yield Candidate(name, k + 1, found, view.layer)

        return work

    def _outdate(self, event: object) -> None:
        self._jobs.cancel()
        self.keep_button.setEnabled(False)
        self.list.setEnabled(False)
        self._rerank.start()

    def _add(self, candidate: Candidate) -> None:
        name = candidate.evaluation.headline or "description_length"
        self.candidates.append(candidate)
        scores = [getattr(one.evaluation, name) for one in self.candidates]
        self.list.addItem(f"{scores[-1]:.4f}   {candidate.name}")
        self.plot.set_lines([one.position for one in self.candidates], {TITLES[name]: scores})
        self.plot.lines[TITLES[name]].setSymbol("o")
        self.plot.lines[TITLES[name]].setSymbolSize(5)
        aim = "higher" if name in HIGHER_IS_BETTER else "lower"
        self.caption.setText(f"{TITLES[name]}: {aim} is better.")
        self.caption.show()
        self.plot.show()
        self.list.show()
        self.list.setEnabled(True)

    def _finish(self, show_best: bool) -> None:
        with self._panel.showing_errors():
            winner = best([candidate.evaluation for candidate in self.candidates])
            if item := self.list.item(winner):
                item.setText(f"{item.text()}  ★")
            with QSignalBlocker(self.list):
                self.list.setCurrentRow(winner)
            self.keep_button.setEnabled(True)
            if show_best:
                self._browse(winner)
                self._panel.scroll_to(self.list)

    def _browse(self, index: int) -> None:
        if index < 0 or self._ranked_by is None:
            return
        candidate, source = self.candidates[index], self._ranked_by.source
        self.keep_button.setEnabled(True)
        if isinstance(candidate.labels, Labels):
            self.chosen.emit(candidate.labels)
            return
        # The user may paint on what is shown, and the candidate must stay what was scored.
        copy = Placed(candidate.labels.data.copy(), candidate.labels.transform)
        settings = source.settings | {"by": candidate.name}
        layer = self._shown.show(source.layer, "candidate", copy, settings=settings)
        layer.contour, layer.opacity = 2, 1.0  # outlines, so as not to blend with the user's labels

    def _offer_values(self) -> None:
        name = self.method.currentData()
        self.clear()
        self.show_row(self.values, name is not None)
        if name is not None:
            self.values.setText(", ".join(f"{value:g}" for value in SWEEPS[name].values))


def parse_values(text: str) -> list[float]:
    """Numbers with commas, semicolons or spaces between them.

    Beside spaces or semicolons, a comma within a number would be a decimal one, or else a slip.

    >>> parse_values("3, 7 11.5"), parse_values("3,7"), parse_values("3; 7")
    ([3.0, 7.0, 11.5], [3.0, 7.0], [3.0, 7.0])
    """
    words = re.split(r"[,;]?\s+|;", text.strip(" ,;"))
    try:
        return [float(word) for word in (words if words[1:] else words[0].split(","))]
    except ValueError:
        raise InputError(f"The values must be numbers, such as 3, 7.5, 11, not {text!r}.") from None
