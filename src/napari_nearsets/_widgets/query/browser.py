"""The results: their gallery, what can be done with one, and their plot."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from magicgui.widgets import CheckBox
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QAction, QMenu, QPlainTextEdit, QPushButton

from ...retrieval.report import RANKINGS, printable
from ..controls.forms import Fold, Form, button, row, tip
from ..controls.heat import legend
from ..controls.readouts import Plot
from .gallery import Gallery
from .search import SearchResult

_PLOTTED_RANKS = 400


class Browser(Form):
    rerank = Signal()
    save = Signal()

    def __init__(self, actions: dict[str, Callable[[str], None]]) -> None:
        """`actions` are the menu's texts, each with what it does to the current result's path."""
        super().__init__()
        self.marks: dict[str, bool] = {}
        self.gallery: Gallery = tip(
            Gallery(self.marks),
            "Click a result, or step with the arrow keys. Right-click for more.",
        )
        several = " Shift or Ctrl selects several; pressing again takes the mark off."
        self.right = button("✓ Right", "More like this." + several, lambda: self._mark(True))
        self.wrong = button("✗ Wrong", "Fewer like this." + several, lambda: self._mark(False))
        self.again = button("Rank again", "Rank the folder with your marks.", self.rerank.emit)
        self.this: QPushButton = tip(QPushButton("More"), "What to do with the selected result.")
        self.menu = QMenu(self)
        self.this.setMenu(self.menu)
        for text, act in actions.items():
            self._offer(text, lambda act=act: self.gallery.current and act(self.gallery.current))  # type: ignore[misc]
        self._offer("Clear all marks", self._clear_marks)
        help = "Darken the parts of the result that do not match the query, and ring such cells."
        self.heat = CheckBox(text="Light up matches", tooltip=help, value=True)
        self.plot = Plot("rank", "Each ranking's scores, from its best image to its worst.", 170)
        self.save_button = button("Save CSV…", "Save each ranking, best first.", self.save.emit)
        self.scores = Fold("Plot and CSV", self.plot, self.save_button)
        self.skipped: QPlainTextEdit = tip(
            QPlainTextEdit(), "Files that could not be read, and why."
        )
        self.skipped.setReadOnly(True)
        self.skipped.setFixedHeight(90)
        self.unread = Fold("Skipped files", self.skipped)
        self.add(self.gallery)
        self.grid.setRowStretch(self.grid.rowCount() - 1, 1)
        buttons = row(self.right, self.wrong, self.again, self.this)
        for part in (buttons, row(self.heat), legend("matches"), self.scores, self.unread):
            self.add(part)
        self.clear()

    def show_found(self, found: SearchResult, measure: str) -> None:
        self.setEnabled(True)
        self.gallery.show_ranking(found.rankings[measure], found.index.thumbnails)
        count = len(found.rankings[measure])
        # The best ranks matter most, and a line through a hundred thousand points is slow.
        ranks = np.unique(np.geomspace(1, max(1, count), _PLOTTED_RANKS).round().astype(int))
        ranks = np.arange(1, count + 1) if count <= _PLOTTED_RANKS else ranks
        lines = {
            RANKINGS[name]: ranking["score"].to_numpy()[ranks - 1]
            for name, ranking in found.rankings.items()
            if len(ranking) >= count
        }
        if "tHD" in lines:  # it runs to √l, and would flatten the others
            lines["tHD ÷ √l"] = lines.pop("tHD") / found.query.tiles.diameter
        self.plot.set_lines(ranks, lines)
        self.skipped.setPlainText(
            "\n".join(printable(f"{path}: {why}") for path, why in found.skipped.items())
        )
        self.unread.setVisible(bool(found.skipped))
        self.again.setEnabled(False)

    def clear(self) -> None:
        self.gallery.show_ranking(pd.DataFrame(), None)
        self.plot.set_lines([], {})
        self.unread.hide()
        self.setEnabled(False)

    def _offer(self, text: str, act: Callable[[], object]) -> None:
        action = QAction(text, self)
        action.triggered.connect(lambda: act())
        self.menu.addAction(action)
        self.gallery.addAction(action)

    def _mark(self, is_right: bool) -> None:
        paths = self.gallery.selected
        if all(self.marks.get(path) == is_right for path in paths):
            for path in paths:
                del self.marks[path]
        else:
            self.marks.update(dict.fromkeys(paths, is_right))
        self.again.setEnabled(True)
        self.gallery.repaint_cells()

    def _clear_marks(self) -> None:
        self.marks.clear()
        self.rerank.emit()
