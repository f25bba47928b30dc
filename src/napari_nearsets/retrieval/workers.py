"""Describing files on threads, in other processes or on a cluster. Only the caller writes."""

import time
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress
from dataclasses import astuple
from itertools import islice
from multiprocessing import current_process
from pathlib import Path
from typing import Any

from ..core.cluster import connected
from ..core.errors import InputError
from ..core.progress import Progress
from ..core.threads import run_each, thread_count
from .processes import helper_processes
from .settings import IndexSettings
from .store import Entry, Skipped

Batch = Sequence[tuple[str, str]]
"""Names of files, with their stamps."""
Batches = Generator[list[Entry | Skipped], None, None]

_FILES_PER_THREAD = 16  # in one batch
_FILES_PER_PROCESS = 200  # fewer do not repay its start
_MOST_PROCESSES = 15  # each takes about 200 MB
_POLL_SECONDS = 0.05
_BATCHES_PER_THREAD = 3  # enough to keep each busy, and few enough to bound the memory


def described(
    files: Batch, settings: IndexSettings, folder: Path, scheduler: Any, pulse: Progress
) -> Batches:
    """The files' entries, a batch at a time. `pulse` is called within a batch, and may cancel."""
    waiting = deque(files)
    if scheduler and files:
        yield from _on_cluster(waiting, settings, folder, scheduler)
    helpers = min(thread_count() - 1, len(waiting) // _FILES_PER_PROCESS, _MOST_PROCESSES)
    # Chosen probes may be known to this process alone, or hold a network. A daemon may start none.
    if helpers and settings.probes is None and not current_process().daemon:
        # If they fail, threads do what is left.
        with suppress(BrokenExecutor, OSError), helper_processes(helpers) as pool:
            yield from _in_processes(waiting, settings, folder, pool, helpers, pulse)
    while batch := _take(waiting, _FILES_PER_THREAD * thread_count()):
        yield run_each(lambda file: settings.entry(folder, *file), batch, pulse)


def _in_processes(
    waiting: deque[tuple[str, str]],
    settings: IndexSettings,
    folder: Path,
    pool: Executor,
    helpers: int,
    pulse: Progress,
) -> Batches:
    """Half of an image's time is spent in short calls from Python, which threads cannot share.

    This thread works too, so the helpers' start holds nothing up.
    """
    running: dict[Any, Batch] = {}
    try:
        while waiting or running:
            # Towards the end the batches shrink, so that all finish together.
            size = min(_FILES_PER_THREAD, 1 + len(waiting) // (4 * helpers + 4))
            while waiting and len(running) < 2 * helpers:
                batch = list(islice(waiting, size))  # taken only once the pool has it
                running[pool.submit(_describe_batch, *_task(settings, folder, batch))] = batch
                _take(waiting, size)
            if not waiting:
                time.sleep(_POLL_SECONDS / 5)
            entries = []
            for file in _take(waiting, size):
                pulse(0.0)
                entries.append(settings.entry(folder, *file))
            yield entries
            for future in [future for future in running if future.done()]:
                yield future.result()
                del running[future]
    finally:
        waiting.extend(file for batch in running.values() for file in batch)


def _on_cluster(
    waiting: deque[tuple[str, str]], settings: IndexSettings, folder: Path, scheduler: Any
) -> Batches:
    """Each batch's entries as they come, and none while waiting, so that the caller can cancel.

    `scheduler` is an address or a `distributed.Client`. It gives a dead worker's batches to others.
    """
    running: set[Any] = set()
    with connected(scheduler) as client:
        while waiting or running:
            most = _BATCHES_PER_THREAD * max(1, sum(client.nthreads().values()))
            while waiting and len(running) < most:
                task = _task(settings, folder, _take(waiting, _FILES_PER_THREAD))
                running.add(client.submit(_describe_batch, *task, pure=False))
            time.sleep(_POLL_SECONDS)
            done = {future for future in running if future.done()}
            running -= done
            yield [entry for future in done for entry in future.result()]


def _take(waiting: deque[tuple[str, str]], most: int) -> Batch:
    return [waiting.popleft() for _ in range(min(most, len(waiting)))]


def _task(settings: IndexSettings, folder: Path, batch: Batch) -> tuple[Any, ...]:
    return astuple(settings), settings.key, str(folder), batch


def _describe_batch(
    fields: tuple[Any, ...], key: str, folder: str, batch: Batch
) -> list[Entry | Skipped]:
    settings = IndexSettings(*fields)
    if settings.key != key:
        raise InputError("A worker has another napari-nearsets or other probes. Install the same.")
    if not Path(folder).is_dir():
        raise InputError(f"A worker cannot see {folder}. Mount it at that path on every machine.")
    return [settings.entry(Path(folder), name, stamp) for name, stamp in batch]
