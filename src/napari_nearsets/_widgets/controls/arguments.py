"""The types of the settings that widgets share. magicgui makes each one's control from its type."""

from typing import Annotated, Any

import numpy as np
from magicgui.widgets import FloatSpinBox
from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QDoubleSpinBox
from superqt import QDoubleSlider

from ...core.arrays import Floats
from .forms import Form, row, tip


class Number(FloatSpinBox):
    """A whole number from 1, with a unit. With `otherwise` it may be None, shown as that text."""

    def __init__(self, unit: str = "", otherwise: str = "", **options: Any) -> None:
        value = options.pop("value", None)
        super().__init__(value=value or 0, min=0 if otherwise else 1, step=1, **options)
        self.native.setDecimals(0)  # magicgui's box for integers can show no text
        self.native.setSuffix(unit)
        self.native.setSpecialValueText(otherwise)
        self.native.setKeyboardTracking(False)  # typing 25 must not first compute 2

    def get_value(self) -> Any:
        return int(super().get_value()) or None

    def set_value(self, value: Any) -> None:
        super().set_value(value or 0)

    def show_automatic(self, chosen: int) -> None:
        if self.value is None:
            self.native.setSpecialValueText(f"automatic: {chosen}{self.native.suffix()}")


def number(label: str, max: int, tooltip: str, **options: str) -> dict[str, Any]:
    """The options of a `Number`, for `Annotated`."""
    return {"widget_type": Number, "label": label, "max": max, "tooltip": tooltip} | options


def choice(label: str, choices: dict[str, Any], tooltip: str) -> dict[str, Any]:
    """Return the options of a drop-down, from its texts and their values."""
    return {"label": label, "choices": list(choices.items()), "tooltip": tooltip}


def tick(text: str, tooltip: str) -> dict[str, Any]:
    """Return the options of a check box."""
    return {"text": text, "tooltip": tooltip}


LARGEST_LABEL = 2**31 - 1
AUTOMATIC = {"otherwise": "automatic"}
_LABEL = number(
    "Label", LARGEST_LABEL, "One label of the layer, or all.", otherwise="all that is painted"
)
_TILE_SIZE = number(
    "Tile size",
    4096,
    "The image is cut into square tiles this wide (the window). Small ones keep fine detail; "
    "large ones see more texture, and are quicker.",
    unit=" px",
)
_LEVELS = number(
    "Levels", 256, "Into how many steps each probe is cut. More give more and smaller classes."
)

AutoTileSize = Annotated[int | None, _TILE_SIZE | AUTOMATIC]
AutoLevels = Annotated[int | None, _LEVELS | AUTOMATIC]
Label = Annotated[int | None, _LABEL]
_RING = number(
    "Ring",
    500,
    "Also measure a band of this width round each object.",
    unit=" px",
    otherwise="none",
)
Ring = Annotated[int | None, _RING]
Entropy = Annotated[
    Any, choice("Entropy", {"Shannon": "shannon", "Pal": "pal"}, "The formula of the NSI.")
]


class EpsilonSlider(Form):
    """A slider for ε that is finest where most of the image's distances lie."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._value: float | None = None
        self._stops, self._positions = np.array([0.0, 1.0]), np.array([0.0, 1.0])
        self.slider = QDoubleSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, 1)
        self.slider.setSingleStep(0.0025)
        self.slider.setPageStep(0.025)
        self.number = QDoubleSpinBox()
        self.number.setDecimals(3)
        self.number.setSingleStep(0.01)
        self.number.setKeyboardTracking(False)
        self.number.setFixedWidth(112)
        help = "How different two tiles may be and still count as alike (ε)."
        self.add(tip(row(self.slider, self.number), help), "Tolerance ε")
        self.slider.valueChanged.connect(self._slide)
        self.number.valueChanged.connect(lambda epsilon: setattr(self, "value", epsilon))

    @property
    def value(self) -> float | None:
        """None until the user sets it, which leaves the default to the probes."""
        return self._value

    @value.setter
    def value(self, epsilon: float | None) -> None:
        self._value = epsilon
        if epsilon is not None:
            self.display(epsilon)
        self.changed.emit()

    def reset(self) -> None:
        self.value = None

    def display(self, epsilon: float, stops: Floats | None = None) -> None:
        """Show the ε that a job used, on a slider that is laid over its `epsilon_stops`."""
        if stops is not None:
            self._stops, self._positions = stops, np.linspace(0, 1, len(stops))
        with QSignalBlocker(self.number), QSignalBlocker(self.slider):
            self.number.setValue(epsilon)
            if not (self.slider.isSliderDown() or self.slider.hasFocus()):
                self.slider.setValue(float(np.interp(epsilon, self._stops, self._positions)))

    def _slide(self, position: float) -> None:
        self.value = round(float(np.interp(position, self._positions, self._stops)), 3)
