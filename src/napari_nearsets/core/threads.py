"""Running work that releases the GIL on several threads.

numba's own `parallel=True` can abort the process when it is called off napari's main thread.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar, cast

from threadpoolctl import ThreadpoolController

from .errors import InputError
from .progress import Cancelled, Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")

_REPORT_SECONDS = 0.03
_chosen_count: int | None = None
_own_count: ContextVar[int | None] = ContextVar("thread_count", default=None)
_blas_lock, _blas_limit, _blas_users = threading.Lock(), ExitStack(), 0


def set_threads(count: int | None) -> None:
    """Set how many threads a computation may use.

    Parameters
    ----------
    count
        None means one for each core that the process may use.

    Examples
    --------
    >>> set_threads(None)
    """
    global _chosen_count
    if count is not None and count < 1:
        raise InputError(f"The number of threads must be 1 or more, not {count}.")
    _chosen_count = count


def thread_count() -> int:
    return _own_count.get() or _chosen_count or _usable_cores()


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Give the calling thread's work only a share of the threads, or with None all of them."""
    token = _own_count.set(count)
    try:
        yield
    finally:
        _own_count.reset(token)


@cache
def _usable_cores() -> int:
    """Count the cores that this process may use, which on a shared machine are not all."""
    from joblib import cpu_count  # It is slow to import.

    return int(cpu_count())


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep matrix products on the calling threads, since the library's own would fight with ours.

    The limit holds for the whole process, so it is lifted only when its last user leaves.
    """
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def run_each(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress = silent
) -> list[Result]:
    """Give the `work` of each item, in order. Cancelling waits only for the items in hand."""

    def in_one_slice(item: Item) -> Generator[None, None, Result]:
        yield
        return work(item)

    return run_in_slices(in_one_slice, items, progress)


def run_in_slices(
    work: Callable[[Item], Generator[None, None, Result]],
    items: Sequence[Item],
    progress: Progress = silent,
) -> list[Result]:
    """Run long work as `run_each` does. It yields where it may stop, and returns its result."""
    progress(0.0)
    workers = min(thread_count(), len(items))
    if workers <= 1:
        results: list[Result] = []
        for item in items:
            results.append(_finish(work(item), lambda: progress(len(results) / len(items))))
        progress(1.0)
        return results
    stopped = threading.Event()

    def go_on() -> None:
        if stopped.is_set():
            raise Cancelled

    pool = ThreadPoolExecutor(workers, "nearsets", _own_count.set, (_own_count.get(),))
    try:
        futures = [pool.submit(_finish, work(item), go_on) for item in items]
        pending = set(futures)
        while pending:
            finished, pending = wait(pending, _REPORT_SECONDS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
            progress(1 - len(pending) / len(items))
        return [future.result() for future in futures]
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def side_by_side(
    work: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    threads_for: Callable[[Item], int],
    threads: int,
    progress: Progress = silent,
) -> Generator[Result, None, None]:
    """Yield the `work` of each item in order, running as many as leave each its `threads_for`.

    Unlike in `run_each`, the work reports its own progress, and is cancelled through that.
    """
    shares: dict[int, float] = {}
    stopped, waiting, ended = threading.Event(), deque(range(len(items))), 0
    running: dict[Future[Result], tuple[int, int]] = {}
    in_order: deque[Future[Result]] = deque()

    def run(number: int, count: int) -> Result:
        def report(done: float) -> None:
            if stopped.is_set():
                raise Cancelled
            shares[number] = done

        with using_threads(count):
            return work(items[number], report)

    pool = ThreadPoolExecutor(threads, "nearsets")
    try:
        while waiting or in_order:
            progress((ended + sum(shares.copy().values())) / len(items))
            while waiting and (free := threads - sum(count for _, count in running.values())):
                # The last few items share out the threads that would otherwise be idle.
                count = min(threads, max(threads_for(items[waiting[0]]), free // len(waiting)))
                if count > free:
                    break
                in_order.append(future := pool.submit(run, number := waiting.popleft(), count))
                running[future] = number, count
            for future in wait(running, _REPORT_SECONDS, FIRST_COMPLETED).done:
                shares.pop(running.pop(future)[0], None)
                ended += 1
            while in_order and in_order[0] not in running:
                yield in_order.popleft().result()
    finally:
        stopped.set()
        # A generator that is dropped may be closed on the viewer's thread, which must not wait.
        pool.shutdown(not isinstance(sys.exception(), GeneratorExit))


def _finish(slices: Generator[None, None, Result], between: Callable[[], None]) -> Result:
    while True:
        try:
            next(slices)
        except StopIteration as end:
            return cast(Result, end.value)
        between()
