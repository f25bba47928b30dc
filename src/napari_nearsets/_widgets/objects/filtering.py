"""The histogram of a column, and the limits that choose which objects to keep."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyqtgraph
from qtpy.QtCore import QSignalBlocker, Signal
from qtpy.QtWidgets import QCheckBox, QComboBox, QLineEdit

from ...core.arrays import Floats, Mask
from ...objects.measurements import outside_limits
from ..controls.forms import Form, row, tip
from ..controls.readouts import LINE_COLOURS, Plot
from ..controls.table import Column

_MOST_BINS = 50
_NO_LIMITS = (-math.inf, math.inf)


class Filter(Form):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._table, self._span, self.limits = pd.DataFrame(), (0.0, 1.0), _NO_LIMITS
        self._categories: list[str] = []
        self.column: QComboBox = tip(QComboBox(), "The column to plot, and to filter by.")
        self.plot = Plot("", "Drag the lines inwards to mark the objects outside them.", 100)
        self.plot.showLabel("bottom", False)
        self.bars = pyqtgraph.BarGraphItem(x0=[], x1=[], height=[], brush=LINE_COLOURS[1], pen=None)
        pen = pyqtgraph.mkPen(LINE_COLOURS[0], width=3)
        self.region = pyqtgraph.LinearRegionItem(brush=(230, 159, 0, 25), pen=pen)
        for item in (self.bars, self.region):
            self.plot.addItem(item)
        self.ends = [QLineEdit(), QLineEdit()]
        for end, text in zip(self.ends, ("from", "to"), strict=True):
            end.setPlaceholderText(text)
            end.editingFinished.connect(self._read_ends)
            tip(end, "Objects beyond this value are marked. Leave it empty for no limit.")
        self.border: QCheckBox = tip(
            QCheckBox("Not on the border"),
            "Mark the objects that the image's border may have cut off.",
        )
        self.add(self.column, "Histogram")
        self.add(self.plot)
        self.add(row(*self.ends, self.border), "Keep")
        self.column.activated.connect(self._change_column)
        self.region.sigRegionChangeFinished.connect(self._read_region)
        self.border.toggled.connect(self.changed)

    def set_table(self, table: pd.DataFrame, columns: Mapping[str, Column]) -> None:
        chosen, self._table = self.column.currentData(), table
        names = [name for name in columns if name != "label"]
        if chosen not in names:
            self.limits = _NO_LIMITS
            chosen = next((name for name in names if name in ("area", "volume")), None)
        self.column.clear()
        for name in names:
            self.column.addItem(columns[name].title, name)
        self.column.setCurrentIndex(names.index(chosen) if chosen in names else -1)
        self._draw()

    def reset(self) -> None:
        self.limits = _NO_LIMITS
        with QSignalBlocker(self.border):
            self.border.setChecked(False)
        self._draw()

    def unwanted(self) -> Mask:
        """Tell for each row whether it is marked. An object with no value in the column is not."""
        table = self._table.assign(**{str(self.column.currentData()): self._values()})
        return outside_limits(table, self.chosen) if len(table) else np.zeros(0, bool)

    @property
    def chosen(self) -> dict[str, list[float | None]]:
        """The limits, as a job's settings hold them."""
        ends = [end if math.isfinite(end) else None for end in self.limits]
        limits = {self.column.currentData(): ends} if self.limits != _NO_LIMITS else {}
        return limits | ({"touches_rim": [0, 0]} if self.border.isChecked() else {})

    def _values(self) -> Floats:
        """Texts, such as the names of classes, are numbered in order."""
        self._categories = []
        if (name := self.column.currentData()) not in self._table:
            return np.zeros(len(self._table))
        column = self._table[name]
        if column.dtype.kind in "iuf":
            return np.asarray(column.to_numpy(float, na_value=np.nan))
        column = column.map({True: "yes", False: "no"}) if column.dtype == bool else column
        codes, names = pd.factorize(column.map(str, na_action="ignore"), sort=True)
        self._categories = list(names)
        return np.where(codes < 0, np.nan, codes)

    def _draw(self) -> None:
        values = self._values()
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0, 0)
        if self._categories or high - low <= 1e-9 * abs(high):
            edges = np.arange(round(high - low) + 2) + low - 0.5
        else:
            edges = np.linspace(low, high, 1 + min(_MOST_BINS, 5 + math.isqrt(2 * len(values))))
        self.bars.setOpts(x0=edges[:-1], x1=edges[1:], height=np.histogram(values, edges)[0])
        ticks = [list(enumerate(self._categories))] if self._categories else None
        self.plot.getAxis("bottom").setTicks(ticks)
        self._span = float(edges[0]), float(edges[-1])
        self.plot.setXRange(*self._span, padding=0.04)
        with QSignalBlocker(self.region):
            self.region.setBounds(self._span)
            self.region.setRegion(np.clip(self.limits, *self._span))
        for end, limit in zip(self.ends, self.limits, strict=True):
            end.setText(f"{limit:.10g}" if math.isfinite(limit) else "")

    def _set_limits(self, low: float, high: float) -> None:
        before, self.limits = self.limits, (low, high)
        self._draw()
        if before != self.limits:
            self.changed.emit()

    def _change_column(self) -> None:
        self._set_limits(*_NO_LIMITS)

    def _read_region(self) -> None:
        digits = 3 - math.floor(math.log10(self._span[1] - self._span[0]))
        low, high = self.region.getRegion()
        self._set_limits(
            round(low, digits) if low > self._span[0] else -math.inf,
            round(high, digits) if high < self._span[1] else math.inf,
        )

    def _read_ends(self) -> None:
        """What is no number is put back as it was."""
        try:
            texts = (end.text().strip() for end in self.ends)
            low, high = (float(text or none) for text, none in zip(texts, _NO_LIMITS, strict=True))
        except ValueError:
            low, high = self.limits
        self._set_limits(*(self.limits if math.isnan(low) or math.isnan(high) else (low, high)))
