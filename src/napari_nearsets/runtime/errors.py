"""Bad input is a `ValueError` that says what to do. Sometimes we can offer to do it."""

from collections.abc import Callable

from .progress import Progress


class Fixable(ValueError):
    """An error with a remedy that needs the user's consent, such as a download."""

    def __init__(self, message: str, offer: str, remedy: Callable[[Progress], None]) -> None:
        super().__init__(message)
        self.offer = offer
        """A few words for a button or a prompt."""
        self.remedy = remedy
