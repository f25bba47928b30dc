"""Plain controls, each made in one line, with a tooltip."""

import html
from collections.abc import Callable, Mapping
from typing import Any

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QSpinBox,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ..._viewer.events import Subscriptions

_LABEL_WIDTH = 84  # the same in every form, so that nested ones line up


def tip(widget: Any, text: str) -> Any:
    """Give a widget a tooltip that wraps, and in which a user's text stays text."""
    widget.setToolTip(f"<qt>{html.escape(text)}</qt>")
    return widget


def leave_focus(widget: QWidget) -> None:
    """Keep a click from taking the keys away from the canvas."""
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)


def text_label(text: str = "") -> QLabel:
    """Wrapping plain text that can be copied."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    label.setMinimumWidth(1)  # a long file name must not widen the dock
    return label


def hint(text: str = "") -> QLabel:
    label = text_label(text)
    label.setStyleSheet("font-style: italic")
    return label


def button(text: str, help: str, pressed: Callable[[], object]) -> QPushButton:
    made = QPushButton(text)
    leave_focus(made)
    made.clicked.connect(lambda: pressed())
    tip(made, help)
    return made


def check_box(text: str, help: str, checked: bool = False) -> QCheckBox:
    made = QCheckBox(text)
    leave_focus(made)
    made.setChecked(checked)
    tip(made, help)
    return made


def spin_box(low: int, high: int, value: int, help: str, suffix: str = "") -> QSpinBox:
    made = QSpinBox()
    made.setRange(low, high)
    made.setValue(value)
    made.setSuffix(suffix)
    made.setKeyboardTracking(False)  # typing 25 must not first compute 2
    tip(made, help)
    return made


def optional_box(high: int, otherwise: str, help: str, suffix: str = "") -> QSpinBox:
    """A number from 1, or at first 0, which reads as `otherwise`."""
    made = spin_box(0, high, 0, help, suffix)
    made.setSpecialValueText(otherwise)
    return made


def timer(parent: QWidget, milliseconds: int, act: Callable[[], object]) -> QTimer:
    """One that acts once, so long after it was last started."""
    made = QTimer(parent)
    made.setSingleShot(True)
    made.setInterval(milliseconds)
    made.timeout.connect(act)
    return made


def choice(options: Mapping[str, Any], help: str) -> QComboBox:
    """A drop-down of texts, whose `currentData()` is the chosen text's value."""
    made = QComboBox()
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    for text, value in options.items():
        made.addItem(text, value)
    tip(made, help)
    return made


def row(*widgets: QWidget) -> QWidget:
    made = QWidget()
    layout = QHBoxLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return made


class Form(QWidget):
    """Rows of a name and a control."""

    def __init__(self) -> None:
        super().__init__()
        # QFormLayout would clip text that wraps.
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setColumnStretch(1, 1)
        self._names: dict[QWidget, QLabel] = {}

    def add(self, name: str | None, control: QWidget) -> None:
        """Without a name, the control takes the whole row."""
        at = self._grid.rowCount()
        if name is None:
            self._grid.addWidget(control, at, 0, 1, 2)
            return
        label = self._names[control] = QLabel(name)
        label.setMinimumWidth(_LABEL_WIDTH)
        label.setToolTip(control.toolTip())
        self._grid.addWidget(label, at, 0)
        self._grid.addWidget(control, at, 1)

    def show_row(self, control: QWidget, shown: bool) -> None:
        control.setVisible(shown)
        self._names.get(control, control).setVisible(shown)


class Control(Form):
    """A control that follows the viewer while its widget is open."""

    def listen(self, subscriptions: Subscriptions) -> None:
        """Hook into the viewer, and catch up with what happened meanwhile."""
        raise NotImplementedError


class Fold(QWidget):
    """A form that is folded away under its title."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.form = Form()
        self.add = self.form.add
        self.toggle = QToolButton()
        leave_focus(self.toggle)
        self.toggle.setCheckable(True)
        self.toggle.setStyleSheet("background: transparent; border: none")
        tip(self.toggle, "Show or hide this part.")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.toggle)
        layout.addWidget(self.form)
        self._title = title
        self.toggle.toggled.connect(self._unfold)
        self._unfold(False)

    def _unfold(self, unfolded: bool) -> None:
        self.toggle.setText(f"{'▾' if unfolded else '▸'} {self._title}")
        self.form.setVisible(unfolded)
