"""Describing files on threads, in other processes or on a cluster. Only the caller writes."""

from collections.abc import Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing import current_process
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..core.cluster import OTHER_WORKER, connected, tasks_in_hand
from ..core.errors import InputError
from ..core.progress import Progress
from ..core.threads import thread_count
from .neighbours import POLL_SECONDS, helper_processes
from .settings import IndexSettings
from .store import Entry, Store

if TYPE_CHECKING:
    from distributed import Client

Files = list[tuple[str, str]]
"""Names of files, with their stamps."""

_FILES_PER_TASK = 8
_FILES_PER_WRITE = 32
_FILES_PER_PROCESS = 200  # Fewer do not repay the start of a process.
_MOST_PROCESSES = 15  # Each takes about 200 MB.


def describe_files(
    files: Files,
    folder: Path,
    settings: IndexSettings,
    store: Store,
    progress: Progress,
    scheduler: "str | Client | None" = None,
    may_start_processes: bool = False,
) -> None:
    """Put the files' entries in the store. If a helper process fails, some are left out."""
    helpers = min(thread_count() - 1, len(files) // _FILES_PER_PROCESS, _MOST_PROCESSES)
    # Chosen probes may be known to this process alone, or hold a network. A daemon may start none.
    if settings.probes or current_process().daemon or not may_start_processes:
        helpers = 0
    waiting, done = files[::-1], 0
    entries: list[Entry] = []
    running: dict[Future[list[Entry]], Executor] = {}
    with suppress(BrokenExecutor, OSError), _executors(scheduler, helpers) as idle:
        try:
            while waiting or running:
                while waiting and idle:
                    executor = idle.pop()
                    # A thread takes one file at a time, so that cancelling waits for no more.
                    key = None if isinstance(executor, ThreadPoolExecutor) else settings.key
                    size = min(_FILES_PER_TASK if key else 1, len(waiting))
                    batch = [waiting.pop() for _ in range(size)]
                    running[executor.submit(_describe, batch, folder, settings, key)] = executor
                for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                    idle.append(running.pop(future))
                    entries += future.result()
                progress((done + len(entries)) / len(files))
                if len(entries) >= _FILES_PER_WRITE:
                    store.write(entries)
                    done, entries = done + len(entries), []
        finally:
            for future in running:
                future.cancel()
            store.write(entries)


@contextmanager
def _executors(scheduler: "str | Client | None", helpers: int) -> Iterator[list[Executor]]:
    """Give each executor as many times as it should have tasks in hand."""
    if scheduler:
        with connected(scheduler) as client:
            yield [client.get_executor(pure=False)] * tasks_in_hand(client)
    elif helpers:
        # Half of an image's time holds the GIL, so processes take the place of all threads but
        # one, which works while they start.
        with ThreadPoolExecutor(1) as thread, helper_processes(helpers) as processes:
            yield 2 * [thread, *[processes] * helpers]
    else:
        with ThreadPoolExecutor(thread_count()) as threads:
            yield 2 * thread_count() * cast(list[Executor], [threads])


def _describe(files: Files, folder: Path, settings: IndexSettings, key: str | None) -> list[Entry]:
    """Describe some files. A worker elsewhere is given the `key` that its own must equal."""
    if key and key != replace(settings).key:
        raise InputError(OTHER_WORKER)
    if key and not folder.is_dir():
        raise InputError(f"A worker cannot see {folder}. Mount it at that path on every machine.")
    return [settings.entry(folder, *file) for file in files]
