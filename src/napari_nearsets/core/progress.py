"""Reporting progress, and cancelling through the same callback."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

Item = TypeVar("Item")

Progress = Callable[[float], None]
"""Called in the caller's thread with the share of the work done. It raises to cancel."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop the call that reports to it."""


def silent(done: float) -> None:
    """The progress callback that shows nothing and never cancels."""


def part(progress: Progress, start: float, stop: float) -> Progress:
    """A callback for one step of a job, which covers `start` to `stop` of the whole."""
    return lambda done: progress(start + done * (stop - start))


def each(items: Collection[Item], progress: Progress) -> Iterator[tuple[Item, Progress]]:
    """Yield each item with the callback for its equal share of a job, which is told of its start.

    >>> [item for item, _ in each("ab", print)]
    0.0
    0.5
    ['a', 'b']
    """
    for done, item in enumerate(items):
        progress(done / len(items))
        yield item, part(progress, done / len(items), (done + 1) / len(items))
