"""The errors that are the user's to put right. Any other exception is a bug."""

import copyreg
import math
from collections.abc import Callable
from typing import Any

from .progress import Progress


class InputError(ValueError):
    """Bad input. The message says what is wrong and what to do, and is shown as it stands."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Come back from a cluster's worker, whatever arguments a subclass is made with."""
        return copyreg.__newobj__, (type(self), *self.args), vars(self)  # type: ignore[attr-defined]


class DownloadNeeded(InputError):
    """A file is missing that can be fetched, if the user agrees."""

    def __init__(self, message: str, offer: str, download: Callable[[Progress], None]) -> None:
        super().__init__(message)
        self.offer = offer
        """A few words for a button or a prompt."""
        self.download = download


def check_positive(value: float | None, what: str) -> None:
    """Refuse a setting that is given, but is no finite number above 0."""
    if value is not None and not 0 < value < math.inf:
        raise InputError(f"The {what} must be a number above 0, not {value}.")
