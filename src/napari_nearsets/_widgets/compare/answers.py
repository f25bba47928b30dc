"""The figures of a comparison: on screen, on the clipboard and in a file."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtWidgets import QApplication

from ..._viewer.workers import Runner, streamed
from ...comparison.images import Comparison
from ...comparison.relations import NEAR_CAVEAT
from ...comparison.result import MEASURES, Nearness
from ...core.errors import InputError
from ...io.writing import replacing
from ..controls.forms import Fold, Form, text_label, tip
from ..controls.readouts import Plot, Readouts
from .inputs import Input

_ROWS = {
    "nnm": (
        "Score (nNM)",
        "1 if each kind of tile is as common in one image as in the other; 0 if they share none.",
    ),
    "tnm": ("tNM", "From 0 to 1: how evenly the classes of alike tiles are shared by the two."),
    "thd": ("tHD", "Near its top when both images' tiles in each class look much the same."),
    "thm": ("tHM", "From 0 to 1: the share of classes whose two sides look the same on average."),
    "classes": ("Classes", "How many classes of alike tiles the two have together."),
}
_RELATIONS = {
    "weakly_near": ("Weakly near", "Some tile of each is the same under at least one probe."),
    "near": ("Near", f"One probe joins a class of each; {NEAR_CAVEAT}."),
    "tolerance_near": ("Within ε", "Tolerance near: some tile of each is within ε of the other."),
}


class Answers(Form):
    def __init__(self, sweep_runner: Runner) -> None:
        super().__init__()
        self._runner = sweep_runner
        self._plotted: Comparison | None = None
        self._plot_is_complete = False
        self.record: dict[str, Any] = {}
        self.figures = Readouts(_ROWS, headline="nnm")
        self.aspects = tip(text_label(), "The score by one kind of probe alone.")
        self.relations = Readouts(_RELATIONS)
        help = "The measures as ε grows. ≈ marks rough estimates; tHD is divided by √l."
        self.plot = Plot("ε", help, 170)
        self.details = Fold("As ε grows, and yes-or-no relations", self.plot, self.relations)
        self.add(self.figures)
        self.add(self.aspects, "Why")

    def clear(self) -> None:
        self.record = {}
        self.figures.set_texts({})
        self.relations.set_texts({})
        self.aspects.setText("–")

    def show_classes(self, shown: bool) -> None:
        """The measures over tolerance classes say little about two takes of one scene."""
        self.details.setVisible(shown)
        for name, label in self.figures.labels.items():
            self.figures.show_row(label, shown or name == "nnm")

    def show_nearness(self, result: Nearness, inputs: list[Input]) -> None:
        """Measures that are still to come show as dots."""
        texts = result.texts()
        self.figures.set_texts(dict.fromkeys(_ROWS, "…") | texts)
        self.record |= {
            "score": result.score,
            **result.to_dict(),
            "inputs": [at.settings for at in inputs],
        }

    def show_reasons(self, aspects: dict[str, float], relations: dict[str, bool]) -> None:
        self.aspects.setText(",  ".join(f"{name}\u00a0{at:.2f}" for name, at in aspects.items()))
        texts = {name: "yes" if holds else "no" for name, holds in relations.items()}
        if not relations["near"]:
            texts["near"] += f" ({NEAR_CAVEAT})"
        self.relations.set_texts(texts)
        self.record |= {"aspects": aspects, **relations}

    def keep_plot_for(self, pair: Comparison | None) -> None:
        """The plot holds for every ε, so it is blanked only for another comparison."""
        if pair is not self._plotted:
            self._runner.cancel()
            self._plotted = None
            self.plot.set_lines([], {})

    def plot_sweep(self, pair: Comparison) -> None:
        if pair is not self._plotted or not (self._runner.busy or self._plot_is_complete):
            self._runner.start(self._sweep(pair))

    async def _sweep(self, pair: Comparison) -> None:
        self._plotted, self._plot_is_complete = pair, False
        results = []
        async for result in streamed(pair.sweep):
            results.append(result)
            lines = {}
            for name, title in MEASURES.items():
                figures = [at.figures[name] for at in results]
                top = pair.x.description.diameter if name == "thd" else 1
                estimated = any(at.interval for at in figures)
                lines["≈ " * estimated + title] = np.divide([at.value for at in figures], top)
            self.plot.set_lines([at.settings["epsilon"] for at in results], lines)
        self._plot_is_complete = True

    def as_text(self) -> str:
        if not self.record:
            raise InputError("There is no result yet.")
        return json.dumps(self.record, indent=2, ensure_ascii=False)

    def copy(self) -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setText(self.as_text())

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(self.as_text(), encoding="utf-8", errors="backslashreplace")
