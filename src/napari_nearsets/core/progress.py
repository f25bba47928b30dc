"""Reporting progress, and cancelling through the same callback."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called in the caller's thread with the share of the work done. It raises to cancel."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop the call that reports to it."""


def silent(done: float) -> None:
    """The progress callback that shows nothing and never cancels."""


def part(progress: Progress, start: float, stop: float) -> Progress:
    """A callback for one step of a job, which covers `start` to `stop` of the whole."""
    return lambda done: progress(start + done * (stop - start))
