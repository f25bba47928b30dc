"""Named figures, small plots, and saving them."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import pyqtgraph

from .forms import Form, text_label, tip

BLANK = "–"
HEADLINE_STYLE = "font-size: 16px; font-weight: bold"
# Okabe and Ito's colours, which suit colour-blind eyes and both of napari's themes.
LINE_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00", "#0072b2")


class Readouts(Form):
    """Rows of a name and a figure, made from each key's (name, tooltip)."""

    def __init__(self, rows: Mapping[str, tuple[str, str]], headline: str | None = None) -> None:
        super().__init__()
        self.labels = {key: tip(text_label(BLANK), help) for key, (_, help) in rows.items()}
        for key, (name, _) in rows.items():
            self.add(self.labels[key], name)
        if headline:
            self.labels[headline].setStyleSheet(HEADLINE_STYLE)

    def set_texts(self, texts: Mapping[str, str]) -> None:
        """Rows that are not named go blank."""
        for key, label in self.labels.items():
            label.setText(texts.get(key, BLANK))

    def __getitem__(self, key: str) -> str:
        return str(self.labels[key].text())


class Plot(pyqtgraph.PlotWidget):  # type: ignore[misc]
    """A small plot of named lines, which lets the mouse wheel scroll the dock."""

    def __init__(self, x_name: str, help: str, height: int = 150) -> None:
        super().__init__(background=None, enableMenu=False)
        self.setStyleSheet("background: transparent")  # or it keeps its first theme's colour
        self.setFixedHeight(height)
        self.setMinimumWidth(200)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setLabel("bottom", x_name)
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
        self.lines: dict[str, Any] = {}
        tip(self, help)

    def set_lines(self, x: Sequence[float] | Any, lines: Mapping[str, Any]) -> None:
        """The names are shown as rich text, so they must not be a user's."""
        if list(lines) != list(self.lines):
            self.getPlotItem().clear()
            self.lines = {
                name: self.plot(name=name, pen=pyqtgraph.mkPen(colour, width=2), antialias=True)
                for name, colour in zip(lines, cycle(LINE_COLOURS))
            }
            # The title serves as the legend: in so small a plot a real one covers the lines.
            named = zip(lines, cycle(LINE_COLOURS))
            keys = [f'<span style="color: {colour}">━ {name}</span>' for name, colour in named]
            self.setTitle(" &nbsp; ".join(keys) if len(lines) > 1 else None, size="9pt")
        for name, y in lines.items():
            self.lines[name].setData(x, y, connect="finite")

    def paintEvent(self, event: Any) -> None:
        ink = self.palette().color(self.foregroundRole())  # which follows napari's theme
        for axis in map(self.getAxis, ("left", "bottom")):
            if axis.textPen().color() != ink:
                axis.setPen(ink)
                axis.setTextPen(ink)
        super().paintEvent(event)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()
