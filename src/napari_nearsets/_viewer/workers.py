"""Background jobs, on napari's workers and in its activity dock.

A job is a coroutine. It runs on the main thread, where it may touch layers and widgets, and awaits
`background(work)` for anything slow. A cancelled job is never resumed, so it shows nothing stale.
"""

import atexit
import threading
import time
import types
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from napari.qt.threading import WorkerBase
from napari.utils import cancelable_progress
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QObject, QThreadPool, QTimer, Signal

from ..core.errors import InputError
from ..core.kernels import watch_compiling
from ..core.progress import Cancelled, Progress, silent

Result = TypeVar("Result")
Job = Coroutine[Any, Any, object]

_TICK_MS = 100
_QUIET_SECONDS = 0.4  # a shorter job shows no progress bar

atexit.register(WorkerBase.await_workers)  # napari waits for them only if its event loop ran


class Offer(InputError):
    """Something is missing that one press of a button supplies, on the main thread."""

    def __init__(self, message: str, button: str, act: Callable[[], object]) -> None:
        super().__init__(message)
        self.button, self.act = button, act


@types.coroutine
def background(work: Callable[[Progress], Result]) -> Generator[Any, Future[Result], Result]:
    """Await this to call `work(progress)` on a worker. It must not touch layers or Qt objects."""
    outcome = yield work
    return outcome.result()


async def pause() -> None:
    """Let the viewer answer between slow steps on the main thread, such as adding layers."""
    await background(lambda _: None)


async def finished(future: Future[Result]) -> Result:
    return await background(lambda _: future.result())


async def streamed(work: Callable[[Progress], Iterable[Result]]) -> AsyncIterator[Result]:
    """Iterate over work that yields its results one after another, on a worker."""
    report: Progress = silent

    def results() -> Iterator[list[Result]]:
        yield from ([result] for result in work(lambda done: report(done)))

    def advance(progress: Progress) -> list[Result]:
        nonlocal report
        report = progress
        return next(remaining, [])

    remaining = results()
    while latest := await background(advance):
        yield latest[0]


class _Worker(WorkerBase):  # type: ignore[misc]
    def __init__(self, function: Callable[[Progress], Any]) -> None:
        super().__init__()
        self.function, self.done, self.compiling = function, 0.0, False
        self.outcome: Future[Any] = Future()
        self.warned.connect(lambda warning: notification_manager.receive_warning(*warning))

    def start(self) -> None:
        # The pool has one thread a core. Adding one keeps long jobs from holding up a click.
        _pool().releaseThread()
        super().start()

    def work(self) -> None:
        try:
            with watch_compiling(partial(setattr, self, "compiling")):
                self.outcome.set_result(self.function(self._report))
        except Cancelled:
            pass
        except Exception as error:  # raised again in the job, with its traceback
            self.outcome.set_exception(error)
        finally:
            _pool().reserveThread()

    def _report(self, done: float) -> None:
        if self.abort_requested or not threading.main_thread().is_alive():
            raise Cancelled
        self.done = done


def _pool() -> Any:
    return QThreadPool.globalInstance()


class Runner(QObject):
    """Runs jobs one at a time. A worker starts only when the last has ended, even if cancelled."""

    progressed = Signal(float, bool)
    """The share done, and whether a kernel is being compiled."""
    ended = Signal()
    failed = Signal(object)
    """With an `InputError` or a `MemoryError`. Any other exception is a bug, and is raised."""
    cancel_requested = Signal()

    def __init__(self, parent: QObject, title: str = "") -> None:
        """Without a `title`, no progress is shown."""
        super().__init__(parent)
        self._title, self._started = title, 0.0
        self._jobs: deque[Any] = deque()
        self._worker: _Worker | None = None
        self._waiting: Callable[[Progress], Any] | None = None
        self._bar: Any = None
        self._ticks = QTimer(self)
        self._ticks.timeout.connect(self._show_progress)

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def start(self, job: Job) -> None:
        """Run it in place of the present ones."""
        self.cancel()
        self.enqueue(job)

    def enqueue(self, job: Job) -> None:
        """Run it after the present ones."""
        self._jobs.append(job)
        if len(self._jobs) == 1:
            self._started = time.monotonic()
            self._ticks.start(_TICK_MS)
            self._resume(None)

    def cancel(self) -> None:
        jobs, self._jobs, self._waiting = self._jobs, deque(), None
        if self._worker is not None:
            self._worker.quit()
        for job in jobs:
            if not job.cr_running:  # a job may cancel itself; `_resume` then closes it
                job.close()
        if jobs:
            self._end()

    def _resume(self, outcome: Future[Any] | None) -> None:
        jobs = self._jobs
        try:
            work = jobs[0].send(outcome)
        except StopIteration:
            pass
        except (InputError, MemoryError) as error:
            if jobs is self._jobs:
                self.failed.emit(error)
        except Exception:
            self.cancel()
            raise
        else:
            if jobs is self._jobs:
                self._waiting = work
                self._start_worker()
                return
        jobs.popleft().close()
        if not self._jobs:
            self._end()
        elif jobs is self._jobs:
            self._resume(None)

    def _start_worker(self) -> None:
        if self._worker is None and self._waiting is not None:
            self._worker, self._waiting = _Worker(self._waiting), None
            self._worker.finished.connect(self._collect)
            self._worker.start()

    def _collect(self) -> None:
        worker, self._worker = self._worker, None
        assert worker is not None
        outcome = worker.outcome
        # PySide keeps a worker for as long as its pool lives, so it must not hold any layers.
        del worker.function, worker.outcome
        if worker.abort_requested:
            self._start_worker()
        else:
            self._resume(outcome)

    def _show_progress(self) -> None:
        worker = self._worker
        if not (self._title and worker and time.monotonic() - self._started > _QUIET_SECONDS):
            return
        self.progressed.emit(worker.done, worker.compiling)
        # napari's bar processes events when it is made or moved, so the job may end meanwhile.
        bar = self._bar = self._bar or cancelable_progress(
            desc=self._title, total=100, bar_format="{elapsed}"
        )
        bar.update(round(100 * worker.done) - bar.n)
        if not self.busy:
            self._end()
        elif bar.is_canceled:
            self.cancel_requested.emit()

    def _end(self) -> None:
        bar, self._bar = self._bar, None
        self._ticks.stop()
        self.ended.emit()
        if bar is not None:
            bar.close()
