"""The errors that are the user's to put right. Any other exception is a bug."""

from collections.abc import Callable

from .progress import Progress


class InputError(ValueError):
    """Bad input. The message says what is wrong and what to do, and is shown as it stands."""


class DownloadNeeded(InputError):
    """A file is missing that can be fetched, if the user agrees."""

    def __init__(self, message: str, offer: str, download: Callable[[Progress], None]) -> None:
        super().__init__(message)
        self.offer = offer
        """A few words for a button or a prompt."""
        self.download = download
