"""Running work that releases the GIL on several threads.

numba's own `parallel=True` can abort the process when it is called off napari's main thread.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

from .progress import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")

_REPORT_SECONDS = 0.03
_chosen_count: int | None = None


def set_threads(count: int | None) -> None:
    """Set how many threads a computation may use. `None` means one for each core."""
    global _chosen_count
    if count is not None and count < 1:
        raise ValueError(f"The number of threads must be 1 or more, not {count}.")
    _chosen_count = count


def thread_count() -> int:
    return _chosen_count or os.cpu_count() or 1


def run_each(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress = silent
) -> list[Result]:
    """`work` of each item, in order. Cancelling waits only for the items in hand."""
    progress(0.0)
    workers = min(thread_count(), len(items))
    if workers <= 1:
        results = []
        for item in items:
            results.append(work(item))
            progress(len(results) / len(items))
        return results
    pool = ThreadPoolExecutor(workers, thread_name_prefix="nearsets")
    try:
        futures = [pool.submit(work, item) for item in items]
        pending = set(futures)
        while pending:
            finished, pending = wait(pending, _REPORT_SECONDS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
            progress(1 - len(pending) / len(items))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)
