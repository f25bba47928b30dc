"""Other processes, for work that threads cannot share or stop."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager


@contextmanager
def helper_processes(count: int) -> Iterator[Executor]:
    """Unlike Python's own pool, this does not run the user's script again, nor wait at the end."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(count, env={"OPENBLAS_NUM_THREADS": "1"})
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
