"""The connection to a dask.distributed cluster."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from .errors import InputError

_CONNECT_SECONDS = 10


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
