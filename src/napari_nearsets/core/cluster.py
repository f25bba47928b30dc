"""The connection to a dask.distributed cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, TypeVar, cast

from .errors import InputError
from .progress import Progress, silent
from .threads import using_threads

Result = TypeVar("Result")

OTHER_WORKER = "A worker has another napari-nearsets or other probes. Install the same."
_CONNECT_SECONDS, _POLL_SECONDS = 10, 0.1


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """Connect to a scheduler's address. A client, or None, is given back as it is."""
    if scheduler is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise InputError(
            "A cluster needs dask.distributed: pip install 'napari-nearsets[cluster]'."
        ) from None
    scheme = scheduler.rpartition("://")[0] if isinstance(scheduler, str) else ""
    if scheme and scheme not in distributed.comm.registry.backends:
        raise InputError(
            f"{scheduler} is no scheduler's address. That begins with tcp:// or tls://, and is "
            "not its dashboard's."
        )
    try:
        with (
            distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
            if isinstance(scheduler, str)
            else nullcontext(scheduler)
        ) as client:
            yield client
    except distributed.KilledWorker as error:
        raise InputError(
            "Workers keep dying on the same files. Give them more memory, and run this again."
        ) from error
    except (OSError, distributed.CancelledError) as error:
        raise InputError(
            f"Cannot work on the cluster at {scheduler}: {error}. Check that its scheduler runs."
        ) from error


def tasks_in_hand(client: Any) -> int:
    """Say how many tasks keep a cluster busy. It may still be starting its workers."""
    return 2 * max(4, int(sum(client.nthreads().values())))


def run_on(client: Any, work: Callable[..., Result], progress: Progress) -> Result:
    """Call `work(progress=…)` on a cluster. A lost worker's is done again."""
    import distributed

    future = client.submit(_on_one_thread, work, pure=False)
    try:
        while True:
            progress(0.0)
            with suppress(TimeoutError):
                future.exception(_POLL_SECONDS)
                break
        return cast(Result, future.result())
    except distributed.KilledWorker:
        raise InputError("Workers keep dying on it. Give them more memory.") from None
    finally:
        future.release()


def _on_one_thread(work: Callable[..., Result]) -> Result:
    with using_threads(1):  # The cluster gives each of its threads a task.
        return work(progress=silent)
