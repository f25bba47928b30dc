"""The figures and plots of a comparison: on screen, on the clipboard and in a file."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QApplication

from ..._viewer.images import ImageView
from ..._viewer.workers import background, streamed
from ...comparison.images import Comparison, compare
from ...comparison.relations import NEAR_CAVEAT
from ...comparison.result import MEASURES
from ...core.errors import InputError
from ...core.progress import Progress, each
from ...io.writing import replacing
from ..base import Panel
from ..controls.forms import Fold, Form, row
from ..controls.readouts import Plot, Readouts
from .state import CompareState, at_plane, length_of

Lines = Iterator[tuple[Sequence[float], dict[str, Any]]]
"""A plot's x values and named lines, again each time that they have grown."""

_PLANES_AT_ONCE = 8
_ROWS = {
    "nnm": (
        "Score (nNM)",
        "1 if each kind of tile is as common in one image as in the other; 0 if they share none.",
    ),
    "tnm": ("tNM", "From 0 to 1: how evenly the classes of alike tiles are shared by the two."),
    "thd": ("tHD", "Near its top when both images' tiles in each class look much the same."),
    "thm": ("tHM", "From 0 to 1: the share of classes whose two sides look the same on average."),
    "classes": ("Classes", "How many classes of alike tiles the two have together."),
    "tiles": ("Tiles", "The score uses small tiles. Classes use larger ones, so as to be exact."),
    "why": ("Why", "The score by one kind of probe alone."),
}
_RELATIONS = {
    "weakly_near": ("Weakly near", "Some tile of each is the same under at least one probe."),
    "near": ("Near", f"One probe joins a class of each; {NEAR_CAVEAT}."),
    "tolerance_near": ("Within ε", "Tolerance near: some tile of each is within ε of the other."),
}


class StreamedPlot(Fold):
    """A folded plot that is drawn point by point, and only while it can be seen."""

    def __init__(self, panel: Panel, title: str, plot: Plot) -> None:
        super().__init__(title, plot)
        self.plot, self._runner = plot, panel.new_runner()
        self.follow(None)
        self.toggled.connect(self._start)

    def follow(self, key: object, work: Callable[[Progress], Lines] | None = None) -> None:
        """Draw what `work` yields, unless the plot is of this `key` already. None hides it."""
        if key is None or key != self._key:
            self._runner.cancel()
            self._key: object = key
            self._work = None if key is None else work
            self.plot.set_lines([], {})
        self.setHidden(key is None)
        self._start()

    def _start(self) -> None:
        if self._work and self.isExpanded() and not self._runner.busy:
            self._runner.start(self._draw(self._work))

    async def _draw(self, work: Callable[[Progress], Lines]) -> None:
        async for x, lines in streamed(work):
            self.plot.set_lines(x, lines)
        self._work = None


class StackPlot(StreamedPlot):
    """The score along a stack. A click goes to that plane."""

    def __init__(self, panel: Panel) -> None:
        help = (
            "Each plane's score against the one before, or against the first plane if you chose "
            "one. A dip is a change. Click to go there."
        )
        super().__init__(panel, "Along the stack", Plot("plane", help))
        self._dims = panel.viewer.dims
        self._stack: ImageView | None = None
        self.plot.scene().sigMouseClicked.connect(self._go_there)

    def show_stack(self, stack: ImageView, against: ImageView | None, **settings: Any) -> None:
        self._stack, planes = stack, range(0 if against else 1, length_of(stack))

        def work(progress: Progress) -> Lines:
            scores = []
            for k, step in each(planes, progress):
                pair = (against or at_plane(stack, k - 1)).picture(), at_plane(stack, k).picture()
                scores.append(compare(*pair, measures="nnm", progress=step, **settings).score)
                if k % _PLANES_AT_ONCE == 0 or k == planes[-1]:
                    yield list(planes[: len(scores)]), {"score": scores.copy()}

        key = at_plane(stack, 0).key, against and against.key, repr(settings)
        self.follow(key if planes.stop > 1 else None, work)

    def clear(self) -> None:
        self._stack = None
        self.follow(None)

    def _go_there(self, event: Any) -> None:
        assert self._stack  # Without one, the plot is hidden.
        plane = round(self.plot.getViewBox().mapSceneToView(event.scenePos()).x())
        coords = at_plane(self._stack, min(max(plane, 0), length_of(self._stack) - 1)).coords
        place, axis = coords.in_world((0, 0)), coords.order[0]
        self._dims.set_point(axis - len(place), place[axis])


class Answers(Form):
    """Shows the state's figures, and completes them with the measures over classes."""

    def __init__(self, panel: Panel, state: CompareState) -> None:
        self.figures, self.relations = Readouts(_ROWS, headline="nnm"), Readouts(_RELATIONS)
        self.exact = panel.button(
            "Exact",
            "Replace estimates (≈). It may take very long.",
            lambda: panel.runner.start(self.measure(exact=True)),
        )
        self.buttons = row(
            self.exact,
            panel.button("Copy", "Copy the figures and their settings.", self.copy),
            panel.save_button(
                "Save JSON…", "Save the figures and their settings.", "comparison.json", self.save
            ),
            panel.save_button(
                "Save figure…",
                "Save the pictures and numbers.",
                "comparison.png",
                state.save_figure,
            ),
        )
        super().__init__(self.figures, self.buttons)
        self._state, self._status = state, panel.status
        help = "The measures as ε grows. ≈ marks rough estimates; tHD is divided by √l."
        title = "As ε grows, and yes-or-no relations"
        self.details = StreamedPlot(panel, title, Plot("ε", help, 170))
        self.details.form.add(self.relations)

    def display(self) -> None:
        """Show the state. Measures that are still to come show as dots."""
        state, nearness = self._state, self._state.nearness
        why = ",  ".join(f"{name}\u00a0{score:.2f}" for name, score in state.aspects.items())
        texts = dict.fromkeys(_ROWS, "…") | nearness.texts() if nearness else {}
        if state.pair and nearness:
            fine, coarse = (
                sides[0].description.grid.count
                for sides in (state.pair.sides, state.pair.class_sides)
            )
            texts["tiles"] = f"{fine:,} for the score" + f", {coarse:,} for classes" * (
                coarse != fine
            )
        self.figures.set_texts(texts | {"why": why or "–"})
        self.relations.set_texts(
            {
                name: "yes" if holds else "no" + f" ({NEAR_CAVEAT})" * (name == "near")
                for name, holds in state.relations.items()
            }
        )
        self.buttons.setEnabled(bool(nearness))
        self.exact.setEnabled(bool(nearness and not nearness.exact))
        # The measures over tolerance classes say little about two images of one scene.
        for name, label in self.figures.labels.items():
            self.figures.show_row(label, not state.aligned or name in ("nnm", "why"))
        self.exact.setHidden(bool(state.aligned))
        self.details.follow(None if state.aligned else state.pair, partial(_sweep, state.pair))  # type: ignore[arg-type]

    async def measure(self, exact: bool = False) -> None:
        """Add the measures over classes to the score."""
        state = self._state
        if state.pair and state.nearness:
            epsilon = state.nearness.settings["epsilon"]
            work = partial(state.pair.nearness, epsilon=epsilon, exact=exact)
            try:
                state.nearness = await background(lambda progress: work(progress=progress))
            except InputError as error:  # With too many tiles for classes, the score still holds.
                self._status.warn(str(error))
            self.display()

    def copy(self) -> None:
        QApplication.clipboard().setText(self._state.as_json())  # type: ignore[union-attr]
        self._status.say("Copied.")

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(self._state.as_json(), "utf-8", "backslashreplace")


def _sweep(pair: Comparison, progress: Progress) -> Lines:
    results = []
    for result in pair.sweep(progress):
        results.append(result)
        lines = {}
        for name, title in MEASURES.items():
            figures = [result.figures[name] for result in results]
            top = pair.x.description.diameter if name == "thd" else 1
            is_estimate = any(figure.interval for figure in figures)
            lines["≈ " * is_estimate + title] = [figure.value / top for figure in figures]
        yield [result.settings["epsilon"] for result in results], lines
