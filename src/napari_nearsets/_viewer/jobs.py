"""Work off the main thread, whose result is dropped once it is out of date."""

import queue
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from qtpy.QtCore import QObject, QTimer, Signal

from ..core.errors import InputError
from ..core.kernels import watch_compiling
from ..core.progress import Cancelled, Progress

Result = TypeVar("Result")

_POLL_MS = 10
_QUIET_SECONDS = 0.4


@dataclass
class _Job:
    """All that the two threads share. The worker never touches a Qt object."""

    deliver: Callable[[Any], object]
    started: float = field(default_factory=time.monotonic)
    results: queue.SimpleQueue[Any] = field(default_factory=queue.SimpleQueue)
    done: float = 0.0
    compiling: bool = False
    cancelled: bool = False

    def report(self, done: float) -> None:
        if self.cancelled or not threading.main_thread().is_alive():
            raise Cancelled
        self.done = done

    def run(self, work: Callable[[Progress], Iterable[Any]]) -> None:
        self.report(0.0)
        with watch_compiling(lambda compiling: setattr(self, "compiling", compiling)):
            for result in work(self.report):
                self.results.put(result)
                self.report(self.done)


class Jobs(QObject):
    """Runs one job at a time, always on the same thread. A new job cancels the one before."""

    progressed = Signal(float, bool)
    """The share done and whether a kernel is compiling, once the job has taken a while."""
    ended = Signal()
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="nearsets-job")
        self._current: tuple[_Job, Future[None]] | None = None
        self._poll = QTimer(self)
        self._poll.setInterval(_POLL_MS)
        self._poll.timeout.connect(self._collect)

    @property
    def busy(self) -> bool:
        return self._current is not None

    def start(
        self, work: Callable[[Progress], Result], deliver: Callable[[Result], object]
    ) -> None:
        """Run `work` in the background, then `deliver` its result on the main thread."""
        self.stream(lambda progress: [work(progress)], deliver)

    def stream(
        self, work: Callable[[Progress], Iterable[Result]], deliver: Callable[[Result], object]
    ) -> None:
        """The same for work that yields its results one after another."""
        self.cancel()
        job = _Job(deliver)
        self._current = job, self._thread.submit(job.run, work)
        self._poll.start()

    def cancel(self) -> None:
        if self._current is not None:
            self._current[0].cancelled = True
            self._current = None
            self._poll.stop()
            self.ended.emit()

    def _collect(self) -> None:
        if self._current is None:
            return
        job, future = self._current
        finished = future.done()
        try:
            while not (job.cancelled or job.results.empty()):
                job.deliver(job.results.get())
            if finished and not job.cancelled:
                self.cancel()
                future.result()
        except (InputError, MemoryError) as error:
            self.cancel()
            self.failed.emit(error)
        if not job.cancelled and time.monotonic() - job.started > _QUIET_SECONDS:
            self.progressed.emit(job.done, job.compiling)
