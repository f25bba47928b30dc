"""What every widget does alike: its layout, its job, its messages, and when it listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtWidgets import QDockWidget, QFrame, QOpenGLWidget, QScrollArea, QVBoxLayout, QWidget

from .._viewer.events import Subscriptions, on_click, unwrapped
from .._viewer.jobs import Jobs
from .._viewer.results import Results
from ..core.errors import DownloadNeeded, InputError
from ..core.progress import Progress
from .controls.basic import Control, Fold, Form, hint, timer
from .controls.status import Offer, Status

_GATHER_MS = 15
# napari's dark theme leaves an empty one invisible.
_TICK_BOXES = "QAbstractItemView::indicator:unchecked { border: 1px solid gray; margin: 1px }"
_REMOVALS = ("removed", "end_batch")


class Panel(QWidget):
    """A dock widget. A subclass fills `body` and `more`, implements `refresh`, and calls `start`.

    It listens to the viewer only while it is open, so a closed one costs nothing.
    """

    def __init__(self, napari_viewer: Viewer, introduction: str) -> None:
        super().__init__()
        self.viewer: Viewer = unwrapped(napari_viewer)
        self.results = Results(self.viewer)
        self.subscriptions = Subscriptions()
        self.status = Status()
        self.jobs = self.new_jobs()
        self.jobs.failed.connect(lambda _: self.forget())
        self.body = Form()
        self.more = Fold("More settings")
        self.in_front = True
        """False behind another tab, where a widget leaves the canvas and the clicks alone."""
        self._listening = False
        self._warm_up = Jobs(self)
        self._gather = timer(self, _GATHER_MS, self._refresh)
        self.status.cancelled.connect(self._cancel)

        page = QWidget()
        self.column = QVBoxLayout(page)
        self.column.setContentsMargins(6, 4, 6, 4)
        for part in (hint(introduction), self.body, self.status, self.more):
            self.column.addWidget(part)
        self.column.addStretch()
        scroll = QScrollArea()
        scroll.setWidget(page)
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        outer = QVBoxLayout(self)
        outer.setContentsMargins(0, 0, 0, 0)
        outer.addWidget(scroll)
        self._sought: QWidget = page
        self._scrolling = timer(self, _GATHER_MS, lambda: scroll.ensureWidgetVisible(self._sought))
        self.page = page
        self.setMinimumWidth(340)
        self.setStyleSheet(_TICK_BOXES)
        self.more.toggle.clicked.connect(lambda: self.scroll_to(self.more))

    # For subclasses to implement

    def refresh(self) -> None:
        """Read the controls and start the job. A `InputError` becomes the status message."""
        raise NotImplementedError

    def forget(self) -> None:
        """Blank the readouts: the inputs are now ones that give no result."""

    def listen(self) -> None:
        """Hook into the viewer through `subscriptions`. Called each time the dock opens."""

    def restage(self) -> None:
        """Take the canvas, or give it up: `in_front` has changed."""

    @staticmethod
    def warm_up(progress: Progress) -> None:
        """Do the widget's work on a tiny image, so that it is compiled before the first click."""

    # For subclasses to call

    def start(self) -> None:
        """Begin listening, and compute the first result."""
        if self._listening:
            return
        self._listening = True
        for control in self.findChildren(Control):
            control.listen(self.subscriptions)
        self.listen()
        self.subscriptions.connect(
            self.viewer.layers.events, _REMOVALS, self._claim_context, "first"
        )
        self.schedule()
        self._warm_up.start(self.warm_up, lambda _: None)

    def add_output(self, widget: QWidget, stretch: int = 0) -> None:
        """Put a readout, table or plot below the status, above the folded settings."""
        if isinstance(widget, Fold):
            widget.toggle.clicked.connect(lambda: self.scroll_to(widget))
        self.column.insertWidget(self.column.indexOf(self.more), widget, stretch)

    def scroll_to(self, widget: QWidget) -> None:
        """Once it has been laid out."""
        self._sought = widget
        self._scrolling.start()

    def new_jobs(self) -> Jobs:
        """A runner for work beside the main job. Its failure leaves the main result as good."""
        jobs = Jobs(self)
        jobs.progressed.connect(self.status.show_progress)
        jobs.ended.connect(self.status.hide_progress)
        jobs.failed.connect(self._complain)
        return jobs

    def refresh_on(self, *signals: Any) -> None:
        for signal in signals:
            signal.connect(self.schedule)

    def schedule(self, *_: object) -> None:
        """Drop the job in hand, and refresh once this burst of changes has passed."""
        self.jobs.cancel()
        if self._listening and not self._gather.isActive():
            self._gather.start()

    def listen_to_clicks(self, clicked: Callable[[tuple[float, ...], list[Layer]], None]) -> None:
        def relay(position: tuple[float, ...], layers: list[Layer]) -> None:
            if self.in_front:
                with self.showing_errors():
                    clicked(position, layers)

        self.subscriptions.append(self.viewer.mouse_drag_callbacks, on_click(relay))

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Round a button's or a click's work on the main thread. The result in view stays."""
        try:
            yield
        except InputError as error:
            self.status.warn(str(error))

    def guarded(self, act: Callable[[], object]) -> Callable[[], object]:
        """`act` within `showing_errors`, for a button."""
        return self.showing_errors()(act)

    @property
    def busy(self) -> bool:
        return self._gather.isActive() or any(jobs.busy for jobs in self.findChildren(Jobs))

    # The dock's life

    def sizeHint(self) -> QSize:
        return QSize(380, 640)

    def event(self, event: QEvent | None) -> bool:
        # Closing a dock hides its widget and orphans it; no close event comes.
        if event is not None and not event.spontaneous() and hasattr(self, "page"):
            dock = self.parent()
            orphaned = event.type() == QEvent.Type.ParentChange and dock is None
            if orphaned or event.type() in (QEvent.Type.Hide, QEvent.Type.DeferredDelete):
                self._stop()
            elif event.type() == QEvent.Type.Show:
                self._come_forward(True)
                self.start()
            elif event.type() == QEvent.Type.ParentChange and isinstance(dock, QDockWidget):
                dock.visibilityChanged.connect(self._come_forward)
        return super().event(event)

    def _come_forward(self, in_front: bool) -> None:
        if in_front != self.in_front:
            self.in_front = in_front
            self.restage()

    def _claim_context(self, event: object) -> None:
        """napari 0.10 frees a removed layer's textures in whichever OpenGL context is current.

        In another than the canvas's, that can crash it, and results come and go all the time.
        """
        window: QObject = self
        while (parent := window.parent()) is not None:
            window = parent
        if canvas := window.findChild(QOpenGLWidget):
            canvas.makeCurrent()

    def _stop(self) -> None:
        self._listening = False
        self.subscriptions.clear()
        self._come_forward(False)
        self._halt()

    def _halt(self) -> None:
        self._gather.stop()
        for jobs in self.findChildren(Jobs):
            jobs.cancel()

    def _cancel(self) -> None:
        self._halt()
        self.status.say("Cancelled.", "Run again", self.schedule)

    def _refresh(self) -> None:
        self.status.say("")
        try:
            self.refresh()
        except InputError as error:
            self.forget()
            self._complain(error)

    def _complain(self, error: Exception) -> None:
        if isinstance(error, Offer):
            self.status.say(str(error), error.button, self.guarded(error.act))
        elif isinstance(error, DownloadNeeded):
            download = error.download
            self.status.warn(
                str(error), error.offer, lambda: self.jobs.start(download, self.schedule)
            )
        elif isinstance(error, MemoryError):
            self.status.warn("There is not enough memory. Use larger tiles, or a smaller image.")
        else:
            self.status.warn(str(error))
