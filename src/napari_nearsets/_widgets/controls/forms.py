"""Laying out magicgui's widgets and Qt's in one form, and the few plain Qt parts beside them."""

import html
from collections.abc import Callable, Mapping
from typing import Any

from magicgui.widgets import Widget
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QTabWidget,
    QWidget,
)
from superqt import QCollapsible
from superqt.utils import QSignalDebouncer

from ..._viewer.events import Subscriptions

_LABEL_WIDTH = 84
_NO_LIMIT = 2**24 - 1  # Qt's largest size


def tip(widget: Any, text: str) -> Any:
    """Give a widget a tooltip that wraps, and in which a user's text stays text."""
    widget.setToolTip(f"<qt>{html.escape(text)}</qt>")
    return widget


def text_label(text: str = "", style: str = "") -> QLabel:
    """Wrapping plain text that can be copied."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    label.setMinimumWidth(1)  # a long file name must not widen the dock
    label.setStyleSheet(style)
    return label


def button(text: str, help: str, pressed: Callable[[], object]) -> QPushButton:
    made: QPushButton = tip(QPushButton(text), help)
    made.clicked.connect(lambda: pressed())
    return made


def debounced(parent: QWidget, milliseconds: int, act: Callable[[], object]) -> Any:
    """It calls `act` so long after its last `throttle()`."""
    made = QSignalDebouncer(parent=parent)
    made.setTimeout(milliseconds)
    made.triggered.connect(act)
    return made


def row(*controls: Widget | QWidget) -> QWidget:
    made = QWidget()
    layout = QHBoxLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    for control in controls:
        layout.addWidget(_fitted(control))
    return made


class _WheelGuard(QObject):
    """Scrolling the dock must not change the settings that pass under the pointer."""

    def eventFilter(self, control: Any, event: Any) -> bool:
        if is_passing := event.type() == QEvent.Type.Wheel and not control.hasFocus():
            event.ignore()
        return bool(is_passing)


def _fitted(control: Widget | QWidget) -> QWidget:
    """The control's Qt widget, set up for a narrow dock."""
    widget = control if isinstance(control, QWidget) else control.native
    if isinstance(control, Widget) and control.tooltip:
        tip(widget, control.tooltip)
    if isinstance(widget, QAbstractButton | QComboBox):  # a click must leave the keys to napari
        widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    elif isinstance(widget, QAbstractSpinBox):
        widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    if isinstance(widget, QComboBox | QAbstractSpinBox):
        widget.installEventFilter(_WheelGuard(widget))
    if isinstance(widget, QComboBox):
        widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        widget.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return widget


class Form(QWidget):
    """Rows of a name and a control. Unlike in magicgui's container, nested forms line up."""

    def __init__(self, *controls: Widget | QWidget) -> None:
        super().__init__()
        self.grid = QGridLayout(self)  # QFormLayout would clip text that wraps
        self.grid.setContentsMargins(0, 0, 0, 0)
        self.grid.setColumnStretch(1, 1)
        self._rows: dict[Widget | QWidget, list[QWidget]] = {}
        for control in controls:
            self.add(control)

    def add(self, control: Widget | QWidget, name: str | None = None) -> None:
        """A magicgui widget brings its name. A Qt widget without one takes the whole row."""
        widget, row_number = _fitted(control), self.grid.rowCount()
        if name is None and isinstance(control, Widget):
            name = "" if isinstance(widget, QAbstractButton) else control.label
        self._rows[control] = [widget]
        if name is None:
            self.grid.addWidget(widget, row_number, 0, 1, 2)
            return
        label = QLabel(name)
        label.setMinimumWidth(_LABEL_WIDTH)
        label.setToolTip(widget.toolTip())
        self._rows[control].append(label)
        self.grid.addWidget(label, row_number, 0)
        self.grid.addWidget(widget, row_number, 1)

    def show_row(self, control: Widget | QWidget, shown: bool) -> None:
        for widget in self._rows[control]:
            widget.setVisible(shown)

    def listen(self, subscriptions: Subscriptions) -> None:
        """For a form that follows the viewer. It is called each time that its dock opens."""


class Scroll(QScrollArea):
    """Unless it `fills_the_dock`, it is no taller than what it holds."""

    fills_the_dock = True

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # it would swallow the page and arrow keys

    def event(self, event: Any) -> bool:
        may_differ = event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize)
        if may_differ and not self.fills_the_dock and (page := self.widget()):
            self.setMaximumHeight(page.heightForWidth(self.width()) + 2)
        return super().event(event)


class Tabs(QTabWidget):
    value = property(QTabWidget.currentIndex, QTabWidget.setCurrentIndex)

    def __init__(self, pages: Mapping[str, QWidget]) -> None:
        super().__init__()
        for title, page in pages.items():
            self.addTab(page, title)
        self.setStyleSheet("QTabWidget::pane { border: 0; top: 4px } QTabBar { background: none }")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys to napari


class Fold(QCollapsible):  # type: ignore[misc]
    """A form that is folded away under its title."""

    def __init__(self, title: str, *controls: Widget | QWidget) -> None:
        # superqt's arrows are pictures in one colour, while text follows napari's theme.
        super().__init__(title, expandedIcon=" ", collapsedIcon=" ")
        self._title, self.form = title, Form(*controls)
        self.toggle = tip(_fitted(self.toggleButton()), "Show or hide this part.")
        self.toggle.setStyleSheet("text-align: left; background: transparent; padding: 0")
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.content().hide()
        self.setContent(self.form)
        self.setDuration(0)
        self.toggled.connect(self._unfold)
        self._unfold(False)

    def _unfold(self, unfolded: bool) -> None:
        self.setText(f"{'▾' if unfolded else '▸'} {self._title}")
        self.form.setVisible(unfolded)
        self.form.setMaximumHeight(_NO_LIMIT)  # superqt would hold it to its present height
