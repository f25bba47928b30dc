"""Drawing the window once for a quick job, and not after each of its steps."""

import time
from collections.abc import Callable

from qtpy.QtCore import QCoreApplication, QEvent, QObject, QTimer
from qtpy.QtWidgets import QWidget

_LONGEST_SECONDS, _TICK_MS = 0.12, 2


class FrameHold(QObject):
    """Puts off the next frame until a widget is at rest, but only for a moment.

    A frame of napari's window can take longer than all the steps of a job, and it takes the GIL
    from their workers. Qt's `setUpdatesEnabled` is no help, as it then redraws the whole window.
    """

    def __init__(self, widget: QWidget, is_busy: Callable[[], bool]) -> None:
        super().__init__(widget)
        self._widget, self._is_busy, self._deadline = widget, is_busy, 0.0
        self._window: QWidget | None = None
        self._ticks = QTimer(self)
        self._ticks.timeout.connect(self._check)

    def hold(self) -> None:
        if self._window is None and self._is_busy() and (window := self._widget.window()):
            self._window, self._deadline = window, time.monotonic() + _LONGEST_SECONDS
            window.installEventFilter(self)
            self._ticks.start(_TICK_MS)

    def release(self) -> None:
        """Qt asks for no frame while one is due, so this must follow every `hold`."""
        if window := self._window:
            self._window = None
            self._ticks.stop()
            window.removeEventFilter(self)
            QCoreApplication.postEvent(window, QEvent(QEvent.Type.UpdateRequest))

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        return event is not None and event.type() == QEvent.Type.UpdateRequest

    def _check(self) -> None:
        if not self._is_busy() or time.monotonic() > self._deadline:
            self.release()
