"""A widget's message, with a button or a progress bar under it."""

from collections.abc import Callable

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QLabel, QProgressBar, QStatusBar

from ...core.kernels import COMPILING
from ...retrieval.report import printable
from .forms import Form, button, row, text_label

_WARNING_STYLE = "border-left: 3px solid #e3a008; padding-left: 4px"
_STEPS = 1000
_SLOW_PERCENT, _DIRECT = 10, Qt.FindChildOption.FindDirectChildrenOnly


class Status(Form):
    """It keeps room for three lines, or one and a button, so that what is above keeps still."""

    cancelled = Signal()
    accepted = Signal(object)
    """With the `act` of an offer."""

    def __init__(self) -> None:
        super().__init__()
        self.message = text_label()
        self.message.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.action = button("", "Do what the message offers.", self._accept)
        self.bar = QProgressBar()
        self.cancel = button("Cancel", "Stop this computation.", self.cancelled.emit)
        self._act: Callable[[], object] | None = None
        self.add(self.message)
        self.add(row(self.action, self.bar, self.cancel))
        self.grid.setVerticalSpacing(2)
        self.grid.setContentsMargins(6, 0, 6, 2)
        self.setMinimumHeight(3 * self.fontMetrics().lineSpacing() + 8)
        self.say("")
        self.hide_progress()

    def text(self) -> str:
        return self.message.text()

    def say(self, text: str, offer: str = "", act: Callable[[], object] | None = None) -> None:
        """Show plain text and, with an `offer`, a button that calls `act`."""
        self.message.setStyleSheet("")
        self.message.setText(printable(text))
        self.action.setText(offer)
        self.action.setVisible(bool(offer))
        self._act = act

    def warn(self, text: str, offer: str = "", act: Callable[[], object] | None = None) -> None:
        self.say(text, offer, act)
        self.message.setStyleSheet(_WARNING_STYLE)

    def show_progress(self, done: float, compiling: bool) -> None:
        self.bar.setMaximum(_STEPS if done > 0 or compiling else 0)
        self.bar.setValue(int(done * _STEPS))
        self.bar.setFormat(COMPILING if compiling else "")
        self.bar.show()
        self.cancel.show()
        self._set_spinner_speed(_SLOW_PERCENT)

    def hide_progress(self) -> None:
        self.bar.hide()
        self.cancel.hide()
        self._set_spinner_speed(100)

    def _set_spinner_speed(self, percent: int) -> None:
        """Each frame of napari's activity sign composes the whole window anew.

        Without a graphics card, as on a remote desktop, that takes most of a core from the job.
        """
        window = self.window()
        if bar := window and window.findChild(QStatusBar, options=_DIRECT):
            for movie in filter(None, map(QLabel.movie, bar.findChildren(QLabel))):
                movie.setSpeed(percent)

    def _accept(self) -> None:
        act = self._act
        self.say("")
        self.accepted.emit(act)
