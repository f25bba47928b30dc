"""The results of a search: their gallery, what can be done with one, and their plot."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from magicgui.widgets import CheckBox
from qtpy.QtWidgets import QApplication, QMenu, QPlainTextEdit, QPushButton

from ..._viewer.workers import background
from ...core.errors import InputError
from ...retrieval.report import RANKINGS, csv_paths, printable, write_rankings
from ..base import Panel
from ..controls.files import reveal
from ..controls.forms import Fold, Form, button, row, tip
from ..controls.heat import legend
from ..controls.readouts import Plot
from .gallery import Gallery
from .state import QueryState

_PLOTTED_RANKS = 2500
"""The ranks are spaced geometrically, since a line through a hundred thousand points is slow."""


class Browser(Form):
    def __init__(
        self, panel: Panel, state: QueryState, actions: Mapping[str, Callable[[str], object]]
    ) -> None:
        """`actions` are the menu's first texts, each with what it does to a result's path."""
        help = "Click a result, or step with the arrow keys. Right-click for more."
        self.gallery: Gallery = tip(Gallery(state.marks), help)
        several = " Shift or Ctrl selects several; pressing again takes the mark off."
        self.right = button("✓ Right", "More like this." + several, lambda: self._mark(True))
        self.wrong = button("✗ Wrong", "Fewer like this." + several, lambda: self._mark(False))
        self.again = button("Rank again", "Rank the folder with your marks.", panel.schedule)
        more: QPushButton = tip(QPushButton("More"), "What to do with the selected result.")
        help = "Darken the parts of the result that do not match the query, and ring such cells."
        self.heat = CheckBox(text="Light up matches", tooltip=help, value=True)
        self.plot = Plot("rank", "Each ranking's scores, from its best image to its worst.", 170)
        help = "Save each ranking, best first."
        save = panel.save_button("Save CSV…", help, "ranking.csv", self.save)
        self.skipped: QPlainTextEdit = tip(
            QPlainTextEdit(readOnly=True, maximumHeight=90),  # type: ignore[call-overload]
            "Files that could not be read, and why.",
        )
        self.unread = Fold("Skipped files", self.skipped)
        super().__init__(
            self.gallery,
            row(self.right, self.wrong, self.again, more),
            row(self.heat),
            legend("matches"),
            Fold("Plot and CSV", self.plot, save),
            self.unread,
        )
        self.grid.setRowStretch(1, 1)
        self._state, self._act, self.menu = state, panel.act, QMenu(self)
        more.setMenu(self.menu)

        def clear_marks(_: str) -> None:
            state.marks.clear()
            panel.schedule()

        for text, action in {
            **actions,
            "Copy path": self._copy,
            "Show in file manager": reveal,
            "Clear all marks": clear_marks,
        }.items():
            self.gallery.addAction(self.menu.addAction(text, partial(self._on_current, action)))
        self.clear()

    def display(self, measure: str) -> None:
        """Show one of the state's rankings, and go to its first result."""
        search = self._state.search
        assert search
        self.setEnabled(True)
        self.again.setEnabled(False)
        self.gallery.rows.show(search.rankings[measure], search.index.thumbnails)
        self.gallery.go_to(0)
        count = len(search.rankings[measure])
        ranks = np.unique(np.geomspace(1, count + 1, _PLOTTED_RANKS, False).astype(int))[:count]
        lines = {
            RANKINGS[name]: ranking["score"].to_numpy()[ranks - 1]
            for name, ranking in search.rankings.items()
            if len(ranking) >= count
        }
        if "tHD" in lines:  # It runs to √l, and would flatten the others.
            lines["tHD ÷ √l"] = lines.pop("tHD") / search.query.tiles.diameter
        self.plot.set_lines(ranks, lines)
        self.skipped.setPlainText(
            "\n".join(printable(f"{path}: {why}") for path, why in search.skipped.items())
        )
        self.unread.setVisible(bool(search.skipped))

    def clear(self) -> None:
        self._state.search = None
        self.gallery.rows.show(pd.DataFrame())
        self.plot.set_lines([], {})
        self.unread.hide()
        self.setEnabled(False)

    async def save(self, path: Path) -> None:
        """Save a CSV for each ranking that was computed."""
        if not (search := self._state.search):
            raise InputError("There is no ranking yet.")
        for target in csv_paths(path, list(search.rankings)).values():
            if target != path and target.exists():  # The dialog has only asked about `path`.
                raise InputError(f"{target.name} exists already. Choose another name.")
        await background(lambda _: write_rankings(path, search.rankings))

    def _on_current(self, action: Callable[[str], object]) -> None:
        if path := self.gallery.current:
            self._act(action, path)

    def _mark(self, is_right: bool) -> None:
        paths, marks = self.gallery.selected, self._state.marks
        is_marked = all(marks.get(path) == is_right for path in paths)
        for path in paths:
            marks[path] = is_right
            if is_marked:
                del marks[path]
        self.again.setEnabled(True)
        self.gallery.repaint_cells()

    def _copy(self, path: str) -> None:
        QApplication.clipboard().setText("\n".join(self.gallery.selected or [path]))  # type: ignore[union-attr]
