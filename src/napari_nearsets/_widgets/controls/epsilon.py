"""A slider for ε that spends its length where the image's distances are."""

import numpy as np
from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QDoubleSpinBox, QHBoxLayout, QSlider, QWidget

from ...core.arrays import Floats
from .basic import tip

_STEPS = 400


class EpsilonSlider(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.value: float | None = None
        """None until the user sets it, which leaves the default to the probes."""
        self._stops = np.array([0.0, 1.0])
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, _STEPS)
        self.number = QDoubleSpinBox()
        self.number.setDecimals(3)
        self.number.setSingleStep(0.01)
        self.number.setKeyboardTracking(False)
        self.number.setFixedWidth(112)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.slider)
        layout.addWidget(self.number)
        tip(self, "How different two tiles may be and still count as alike (ε).")
        self.slider.valueChanged.connect(self._slide)
        self.number.valueChanged.connect(self.set_value)

    def set_value(self, epsilon: float | None) -> None:
        self.value = epsilon
        if epsilon is not None:
            self._display(epsilon)
        self.changed.emit()

    def reset(self) -> None:
        self.set_value(None)

    def fit(self, stops: Floats, epsilon: float) -> None:
        """Lay the slider over `epsilon_stops`, and show the ε that a job used."""
        self._stops = stops
        self._display(epsilon)

    def _slide(self, position: int) -> None:
        epsilon = np.interp(position, np.linspace(0, _STEPS, len(self._stops)), self._stops)
        self.set_value(round(float(epsilon), self.number.decimals()))

    def _display(self, epsilon: float) -> None:
        with QSignalBlocker(self.number), QSignalBlocker(self.slider):
            self.number.setValue(epsilon)
            if not (self.slider.isSliderDown() or self.slider.hasFocus()):
                positions = np.linspace(0, _STEPS, len(self._stops))
                self.slider.setValue(round(np.interp(epsilon, self._stops, positions)))
