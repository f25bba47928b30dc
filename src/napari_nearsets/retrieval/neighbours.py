"""The graph of each image's nearest neighbours in a whole folder."""

from collections.abc import Iterator
from concurrent.futures import Executor, wait
from contextlib import contextmanager

import numpy as np
from scipy.linalg import eigh

from ..core.arrays import Integers
from ..core.progress import Progress, silent
from ..core.threads import thread_count
from .signatures import Vectors

APPROXIMATE_FROM = 125_000
"""From so many points on, two graphs repay the time that pynndescent once takes to compile."""

_AXES, _SAMPLE = 64, 1500
_PRODUCTS_AT_ONCE = 2**23
_GROUP = 32
POLL_SECONDS = 0.05


@contextmanager
def helper_processes(count: int) -> Iterator[Executor]:
    """Start a pool that, unlike Python's, never runs the user's script again, and ends at once."""
    from joblib.externals.loky import ProcessPoolExecutor  # It is slow to import.

    pool = ProcessPoolExecutor(count, env={"OPENBLAS_NUM_THREADS": "1"})
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def principal_points(vectors: Vectors) -> Vectors:
    """Give the rows along the main axes of an even sample of them, the widest axis first."""
    sample = vectors[:: -(-len(vectors) // _SAMPLE)]
    centre = sample.mean(axis=0)
    sample = sample - centre
    last = len(sample) - 1
    _, weights = eigh(sample @ sample.T, subset_by_index=(max(0, last + 1 - _AXES), last))
    axes = np.linalg.qr(sample.T @ weights[:, ::-1])[0]
    return np.asarray(vectors @ axes - centre @ axes, np.float32)


def nearest_neighbours(points: Vectors, count: int, progress: Progress = silent) -> Integers:
    """Find the rows of the `count` points nearest to each, itself among them, in no order."""
    count = min(count, len(points))
    if len(points) < APPROXIMATE_FROM:
        return exact_neighbours(points, count, progress)
    # In a process of its own it can be cancelled, and its threads do not meet napari's.
    with helper_processes(1) as pool:
        future = pool.submit(_descended, points, count, thread_count())
        while not wait([future], POLL_SECONDS).done:
            progress(0.0)
        return np.asarray(future.result())


def _descended(points: Vectors, count: int, threads: int) -> Integers:
    from pynndescent import NNDescent  # Importing it takes seconds.

    graph = NNDescent(points, n_neighbors=max(15, count), random_state=0, n_jobs=threads)
    rows = graph.neighbor_graph[0][:, :count]
    return np.where(rows < 0, np.arange(len(points))[:, None], rows)  # It may find too few.


def exact_neighbours(points: Vectors, count: int, progress: Progress = silent) -> Integers:
    """Find the nearest points. Only the `count` groups whose best is nearest need be sorted."""
    groups = max(count, -(-len(points) // _GROUP))
    # The last column turns a product into −d²/2, but for a constant in each row.
    targets = np.zeros((groups * _GROUP, points.shape[1] + 1), np.float32)
    targets[:, -1] = -1e30
    targets[: len(points)] = np.column_stack([points, -0.5 * (points**2).sum(axis=1)])
    sources = np.column_stack([points, np.ones(len(points), np.float32)])
    nearest, step = np.empty((len(points), count), np.int64), -(-_PRODUCTS_AT_ONCE // len(targets))
    for start in range(0, len(points), step):
        progress(start / len(points))
        near = sources[start : start + step] @ targets.T
        best = near.reshape(len(near), _GROUP, groups).max(axis=1)
        chosen = np.argpartition(best, -count)[:, -count:]
        columns = (chosen[..., None] + groups * np.arange(_GROUP)).reshape(len(near), -1)
        kept = np.argpartition(np.take_along_axis(near, columns, 1), -count)[:, -count:]
        nearest[start : start + step] = np.take_along_axis(columns, kept, 1)
    return nearest
