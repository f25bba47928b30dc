"""A widget's one line of news: a message, or the progress of a long job."""

from collections.abc import Callable

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget

from ...core.errors import InputError
from ...core.kernels import COMPILING
from ...retrieval.report import printable
from .basic import button, hint, row, text_label

_WARNING_STYLE = "border-left: 3px solid #e3a008; padding-left: 4px"
_STEPS = 1000


class Offer(InputError):
    """Something is missing that one press of a button supplies, on the main thread."""

    def __init__(self, message: str, button: str, act: Callable[[], object]) -> None:
        super().__init__(message)
        self.button, self.act = button, act


class Status(QWidget):
    cancelled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.message = text_label()
        self.action = button("", "Do what the message offers.", self._act)
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.cancel = button("Cancel", "Stop this computation.", self.cancelled.emit)
        self.compiling = hint(COMPILING)
        self._progress = row(self.bar, self.cancel)
        self._on_action: Callable[[], object] | None = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in (self.message, self.action, self.compiling, self._progress):
            layout.addWidget(part)
            part.hide()

    def text(self) -> str:
        return self.message.text()

    def say(self, text: str, offer: str = "", act: Callable[[], object] | None = None) -> None:
        """Show plain text and, with an `offer`, a button that calls `act`."""
        self.message.setStyleSheet("")
        self.message.setText(printable(text))
        self.message.setVisible(bool(text))
        self.action.setText(offer)
        self.action.setVisible(bool(offer))
        self._on_action = act

    def warn(self, text: str, offer: str = "", act: Callable[[], object] | None = None) -> None:
        self.say(text, offer, act)
        self.message.setStyleSheet(_WARNING_STYLE)

    def show_progress(self, done: float, compiling: bool) -> None:
        self.bar.setMaximum(_STEPS if done > 0 and not compiling else 0)
        self.bar.setValue(int(done * _STEPS))
        self.compiling.setVisible(compiling)
        self._progress.show()

    def hide_progress(self) -> None:
        self.compiling.hide()
        self._progress.hide()

    def _act(self) -> None:
        act = self._on_action
        self.say("")
        if act is not None:
            act()
