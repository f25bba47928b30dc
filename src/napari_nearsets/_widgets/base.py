"""What every widget does alike: its settings, its jobs, its messages, and when it listens."""

import inspect
import weakref
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from magicgui.signature import magic_signature
from napari import Viewer
from napari.layers import Layer
from napari.utils.notifications import show_warning
from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtWidgets import (
    QDockWidget,
    QOpenGLWidget,
    QPushButton,
    QVBoxLayout,
    QWidget,
)
from superqt.utils import QSignalThrottler

from .._viewer.events import Subscriptions, on_click, unwrapped
from .._viewer.opening import files_in
from .._viewer.results import Results
from .._viewer.workers import Offer, Runner, background
from ..core.errors import DownloadNeeded, InputError
from ..core.progress import Progress
from ..io.writing import check_output
from .controls.files import ask_where_to_save
from .controls.forms import Fold, Form, Scroll, button, debounced, text_label
from .controls.frame import FrameHold
from .controls.image import ImagePicker
from .controls.status import Status

_GATHER_MS, _LAYOUT_MS = 2, 15
# napari's dark theme leaves an empty one invisible.
_TICK_BOXES = "QAbstractItemView::indicator:unchecked { border: 1px solid gray; margin: 1px }"

_kept_settings: weakref.WeakKeyDictionary[Viewer, dict[type, Any]] = weakref.WeakKeyDictionary()
_shared_keys: weakref.WeakKeyDictionary[Viewer, Mapping[str, Any]] = weakref.WeakKeyDictionary()


class Panel(QWidget):
    """A dock widget whose settings are the typed arguments of its `refresh` and other functions.

    It listens to the viewer only while it is open, so a closed one costs nothing.
    """

    works_behind = True
    """Whether it follows the viewer while another tab is in front, or catches up afterwards."""

    def __init__(self, napari_viewer: Viewer, title: str, introduction: str) -> None:
        super().__init__()
        self.viewer: Viewer = unwrapped(napari_viewer)
        self._title, self._listening, self._scheduled = title, False, False
        self._is_behindhand = False
        self.subscriptions, self._keys = Subscriptions(), Subscriptions()
        self.controls = SimpleNamespace()
        """By the names of their arguments. Their values are kept when the dock closes."""
        self.status, self.body, self.more = Status(), Form(), Fold("More settings")
        self.is_panning = self.in_front = False
        """False when closed or behind another tab, where a widget must leave the canvas alone."""
        self.only_in_front: list[Results] = []
        """Results that are hidden while the widget is not in front."""
        self.runner = self.new_runner()
        """It runs `refresh`, and is cancelled by any change."""
        self.actions_runner = self.new_runner()
        """It runs what the user asked for, in turn and to the end."""
        self._warm_up = Runner(self)
        self._frame = FrameHold(self, lambda: self.busy)
        self._gather = QSignalThrottler(QSignalThrottler.EmissionPolicy.Trailing, self)
        self._gather.setTimeout(_GATHER_MS)
        self._gather.triggered.connect(lambda: self.runner.start(self._refresh()))
        self.runner.failed.connect(lambda _: self.clear())
        self.status.cancelled.connect(self._cancel)
        self.status.accepted.connect(self.act)

        self._scroll, page = Scroll(), QWidget()
        self._column = QVBoxLayout(page)
        self._column.setContentsMargins(6, 4, 6, 4)
        if introduction:
            self._column.addWidget(text_label(introduction, "font-style: italic"))
        self._column.addWidget(self.body)
        self._scroll.setWidget(page)
        outer = QVBoxLayout(self)
        outer.setContentsMargins(0, 0, 0, 0)
        outer.addWidget(self._scroll, 1)
        outer.addWidget(self.status)  # so that no message or Cancel is ever scrolled away
        outer.addStretch()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # it hands every key on to napari
        self._sought: QWidget = page
        self._scrolling = debounced(
            self, _LAYOUT_MS, lambda: self._scroll.ensureWidgetVisible(self._sought)
        )
        self.page = page
        self.setMinimumWidth(340)
        self.setStyleSheet(_TICK_BOXES)

    # For subclasses to implement

    async def refresh(self, *settings: Any, **rare_settings: Any) -> None:
        """The widget's job. An `InputError` becomes the status message."""
        raise NotImplementedError

    def clear(self) -> None:
        """Blank the readouts, since the inputs give no result."""

    def listen(self) -> None:
        """Hook into the viewer through `subscriptions`. Called each time the dock opens."""

    def keys(self) -> Mapping[str, Callable[[Viewer], object] | QPushButton]:
        """What each key calls or presses. They are bound only while the widget is in front."""
        return {}

    def on_shown_or_hidden(self) -> None:
        """Called when `in_front` has changed."""

    def on_click(self, position: tuple[float, ...], layers: list[Layer]) -> object:
        """Called with the world position of a plain click and the layers there, as by `act`."""

    @staticmethod
    def warm_up(progress: Progress) -> None:
        """Do the widget's work on a tiny image, so that it is compiled before the first click."""

    # For subclasses to call

    def add_settings(
        self,
        function: Callable[..., object],
        *,
        into: Form | None = None,
        refreshes: bool = True,
        **ready_made: Any,
    ) -> None:
        """Give each of a function's arguments a control, but for positional-only ones.

        magicgui makes it from the argument's type, unless it is `ready_made`, with a
        `value` and a `changed` signal. Keyword-only arguments go under "More settings".
        """
        for name, argument in magic_signature(function).parameters.items():
            if argument.kind is argument.POSITIONAL_ONLY:
                continue
            control: Any = ready_made[name] if name in ready_made else argument.to_widget()
            setattr(self.controls, name, control)
            if refreshes:
                control.changed.connect(self.schedule)
            if name not in ready_made or control.parent() is None:
                is_rare = argument.kind is argument.KEYWORD_ONLY
                (self.more.form if is_rare else into or self.body).add(control)
        for picker in ready_made.values():
            if isinstance(picker, ImagePicker):
                self.more.form.add(picker.details)

    def call(self, function: Callable[..., Any], *given: object) -> Any:
        """Call it with these first arguments, and the present settings for the rest."""
        names = list(inspect.signature(function).parameters)[len(given) :]
        return function(*given, **{name: getattr(self.controls, name).value for name in names})

    def start(self, *outputs: QWidget, stretching: QWidget | None = None) -> None:
        """Put readouts below the body, take up the last settings, and compute a first result."""
        parts: list[QWidget] = [*outputs, self.more]
        for part in parts:
            self._column.addWidget(part, part is stretching)
            if isinstance(part, Fold):
                part.toggled.connect(lambda _, part=part: self.scroll_to(part))
        self._column.addStretch(stretching is None)
        self._scroll.fills_the_dock = stretching is not None
        self._open()
        controls = self._kept_controls()
        for name, value in _kept_settings.get(self.viewer, {}).get(type(self), {}).items():
            if controls[name].value != value:
                controls[name].value = value

    def bind_keys(self) -> None:
        """Call it when `keys` has changed."""
        self._keys.clear()
        shared = {key: partial(_press_shared, key) for key in _shared_keys.get(self.viewer, ())}
        keys = {**shared, **self.keys()}
        for key, target in keys.items() if self.in_front else ():
            pressed = partial(_press, target) if isinstance(target, QPushButton) else target
            self._keys.bind_key(self.viewer, key, pressed)

    def share_keys(self, keys: Mapping[str, QPushButton]) -> None:
        """Have keys work behind any of our other docks too, until this one closes."""
        _shared_keys[self.viewer] = keys
        self.subscriptions.on_clear(lambda: _shared_keys.pop(self.viewer, None))
        self.bind_keys()

    def hold_to_pan(self, viewer: Viewer) -> Iterator[None]:
        """Serve the space bar for a tool that takes drags, and for napari's brush as usual."""
        layer = viewer.layers.selection.active
        mode, self.is_panning = layer.mode if layer else "", True
        if layer is not None:
            layer.mode = "pan_zoom"
        yield
        self.is_panning = False
        if layer is not None:
            layer.mode = mode

    def scroll_to(self, widget: QWidget) -> None:
        self._sought = widget
        self._scrolling.throttle()  # it must be laid out first

    def new_runner(self) -> Runner:
        """For work beside `refresh`. Its failure is shown, and leaves the main result in place."""
        runner = Runner(self, self._title)
        runner.progressed.connect(self.status.show_progress)
        runner.ended.connect(self.status.hide_progress)
        runner.failed.connect(self._show_error)
        runner.cancel_requested.connect(self._cancel)
        return runner

    def schedule(self, *_: object) -> None:
        """Cancel `refresh`, and run it again once this burst of changes has passed."""
        self.runner.cancel()
        self._is_behindhand = not (self.in_front or self.works_behind)
        if self._listening and self._is_behindhand:
            self.clear()  # Its result may hold on to layers that are gone.
        elif self._listening:
            self._scheduled = True
            self._gather.throttle()

    def act(self, action: Callable[..., object], *arguments: object) -> None:
        """Call it and show its `InputError`. If it returns a job, that is run to its end."""
        try:
            if inspect.iscoroutine(job := action(*arguments)):
                self.actions_runner.enqueue(job)
            self._frame.hold()
        except InputError as error:
            self._show_error(error)

    def button(self, text: str, help: str, action: Callable[[], object]) -> QPushButton:
        return button(text, help, lambda: self.act(action))

    def save_button(
        self, text: str, help: str, name: str, write: Callable[[Path], object]
    ) -> QPushButton:
        """Make a button that asks for a file like `name`, and calls or awaits `write` with it.

        The file of an open layer is never replaced.
        """

        async def save(path: Path) -> None:
            check_output(path, files_in(self.viewer))
            if inspect.isawaitable(writing := write(path)):
                await writing
            self.status.say(f"Saved {path.name}.")

        return self.button(
            text, help, lambda: (path := ask_where_to_save(self, help, name)) and save(path)
        )

    def canvas(self) -> QOpenGLWidget | None:
        window: QObject = self
        while (parent := window.parent()) is not None:
            window = parent
        return window.findChild(QOpenGLWidget)

    @property
    def is_refreshing(self) -> bool:
        return self._scheduled or self.runner.busy

    @property
    def busy(self) -> bool:
        return self._scheduled or any(runner.busy for runner in self._runners())

    # Opening and closing

    def sizeHint(self) -> QSize:
        return QSize(380, 640)

    def event(self, event: QEvent | None) -> bool:
        # Closing a dock hides its widget and orphans it; no close event comes.
        if event is not None and not event.spontaneous() and hasattr(self, "page"):
            dock = self.parent()
            orphaned = event.type() == QEvent.Type.ParentChange and dock is None
            if orphaned or event.type() in (QEvent.Type.Hide, QEvent.Type.DeferredDelete):
                self._close()
            elif event.type() == QEvent.Type.Show:
                self._open()
            elif event.type() == QEvent.Type.ParentChange and isinstance(dock, QDockWidget):
                dock.visibilityChanged.connect(self._set_in_front)
        return super().event(event)

    def _open(self) -> None:
        self._set_in_front(True)
        if self._listening:
            return
        self._listening, viewer = True, self.viewer
        for form in self.findChildren(Form):
            form.listen(self.subscriptions)
        self.listen()
        self.subscriptions.append(viewer.mouse_drag_callbacks, on_click(self._relay_click))
        self.subscriptions.connect(viewer.layers.events, ("removing",), self._use_canvas_context)
        self.schedule()
        self._warm_up.start(self._run(self.warm_up))

    def _close(self) -> None:
        if self._listening:
            values = {name: control.value for name, control in self._kept_controls().items()}
            _kept_settings.setdefault(self.viewer, {})[type(self)] = values
        if self.actions_runner.busy:
            show_warning(f"{self._title} was closed before it had finished what you asked for.")
        self._listening = False
        self.subscriptions.clear()
        self._set_in_front(False)
        self._cancel_all()
        self._frame.release()

    def _kept_controls(self) -> dict[str, Any]:
        """Those with a value that can be set. Layers are not: a widget opens on the selected."""
        controls = vars(self.controls).items()
        settings = {name: getattr(control, "all_planes", control) for name, control in controls}
        return {
            name: control
            for name, control in settings.items()
            if getattr(type(control).value, "fset", None)
        }

    def _set_in_front(self, in_front: bool) -> None:
        if in_front != self.in_front:
            self.in_front = in_front
            for results in self.only_in_front:
                results.set_visible(in_front)
            self.bind_keys()
            self.on_shown_or_hidden()
            if in_front and self._is_behindhand:
                self.schedule()

    def _relay_click(self, position: tuple[float, ...], layers: list[Layer]) -> None:
        if self.in_front:
            self.act(self.on_click, position, layers)

    def _use_canvas_context(self, event: object) -> None:
        """napari 0.10 frees a removed layer's textures in whichever OpenGL context is current.

        It can crash if that is not the canvas's, and we remove result layers all the time.
        napari's own listeners always come before a plugin's, so `removed` would be too late.
        """
        if canvas := self.canvas():
            canvas.makeCurrent()

    def _runners(self) -> list[Runner]:
        return [child for child in self.children() if isinstance(child, Runner)]

    def _cancel_all(self) -> None:
        self._scheduled = False
        self._gather.cancel()
        for runner in self._runners():
            runner.cancel()

    def _cancel(self) -> None:
        self._cancel_all()
        self.status.say("Cancelled.", "Run again", self.schedule)

    async def _refresh(self) -> None:
        self._scheduled = False
        self.status.say("")
        await self.call(self.refresh)

    async def _run(self, work: Callable[[Progress], None], then_refresh: bool = False) -> None:
        await background(work)
        if then_refresh:
            self.schedule()

    def _show_error(self, error: Exception) -> None:
        if isinstance(error, Offer):
            self.status.say(str(error), error.button, error.act)
        elif isinstance(error, DownloadNeeded):
            download = error.download
            self.status.warn(str(error), error.offer, lambda: self._run(download, True))
        elif isinstance(error, MemoryError):
            self.status.warn("There is not enough memory. Use larger tiles, or a smaller image.")
        else:
            self.status.warn(str(error))


def _press(button: QPushButton, viewer: Viewer) -> None:
    button.click()


def _press_shared(key: str, viewer: Viewer) -> None:
    if button := _shared_keys.get(viewer, {}).get(key):  # Its dock may have closed.
        button.click()
