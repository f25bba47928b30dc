"""Saving Labels layers a moment after each change."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress

from napari import Viewer
from napari.layers import Labels
from napari.utils.notifications import show_error
from qtpy.QtCore import QObject, QTimer, Signal

from .events import DATA_EVENTS, Subscriptions

_SAVE_MS = 250


class Autosave(QObject):
    """It belongs to no dock, so that work is saved also while that is closed."""

    _failed = Signal(str)

    def __init__(
        self, viewer: Viewer, name: str, layers: Iterable[Labels], write: Callable[[], Future[None]]
    ) -> None:
        """`write` starts saving them in the background. It is also called if nothing changed."""
        super().__init__()
        self._name, self._write = name, write
        self._soon, self._hooks = QTimer(self), Subscriptions()
        self._soon.timeout.connect(self.save)
        self._failed.connect(self._complain)
        for layer in layers:
            self._hooks.connect(layer.events, DATA_EVENTS, lambda _: self._soon.start(_SAVE_MS))
        # Closing the viewer removes its layers, and no timer runs after that.
        viewer.layers.events.removed.connect(self._save_if_due)  # weakly: it goes with its layers

    def save(self) -> Future[None]:
        self._soon.stop()
        saving = self._write()
        saving.add_done_callback(self._check)
        return saving

    def stop(self) -> None:
        self._soon.stop()
        self._hooks.clear()

    def _save_if_due(self) -> None:
        if self._soon.isActive():
            self.save()

    def _check(self, saving: Future[None]) -> None:
        if error := saving.exception():
            with suppress(RuntimeError):  # Qt may be gone already
                self._failed.emit(f"Your work on {self._name} is not saved. {error}")

    def _complain(self, message: str) -> None:
        show_error(message)
