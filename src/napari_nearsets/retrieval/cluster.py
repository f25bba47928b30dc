"""Describing files on a dask.distributed cluster. Only this process writes to the index."""

import itertools
import time
from collections.abc import Generator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from ..core.cluster import connected
from ..core.errors import InputError
from .settings import IndexSettings
from .store import Entry, Skipped

Batch = Sequence[tuple[str, str]]
"""Names of files, with their stamps."""

_POLL_SECONDS = 0.05
_BATCHES_PER_THREAD = 3  # enough to keep each busy, and few enough to bound the memory


def described_on_cluster(
    scheduler: Any, settings: IndexSettings, folder: Path, batches: Sequence[Batch]
) -> Generator[list[Entry | Skipped], None, None]:
    """Each batch's entries as they come, and none while waiting, so that the caller can cancel.

    `scheduler` is an address or a `distributed.Client`. It gives a dead worker's batches to others.
    """
    waiting = iter(batches)
    running: set[Any] = set()
    with connected(scheduler) as client:
        while True:
            room = _BATCHES_PER_THREAD * max(1, sum(client.nthreads().values())) - len(running)
            for batch in itertools.islice(waiting, max(0, room)):
                task = astuple(settings), settings.key, str(folder), batch
                running.add(client.submit(_describe_batch, *task, pure=False))
            if not running:
                return
            time.sleep(_POLL_SECONDS)
            done = {future for future in running if future.done()}
            running -= done
            yield [entry for future in done for entry in future.result()]


def _describe_batch(
    fields: tuple[Any, ...], key: str, folder: str, batch: Batch
) -> list[Entry | Skipped]:
    settings = IndexSettings(*fields)
    if settings.key != key:
        raise InputError("A worker has another napari-nearsets or other probes. Install the same.")
    if not Path(folder).is_dir():
        raise InputError(f"A worker cannot see {folder}. Mount it at that path on every machine.")
    return [settings.entry(Path(folder), name, stamp) for name, stamp in batch]
