"""Gathering what several threads ask of one network into batches."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Singles


@dataclass(eq=False)
class _Request:
    given: Singles
    answer: Singles | None = None


class Batcher:
    """Lets threads call a function of batches with one array each.

    One batch runs at a time, and the arrays of one shape that arrive meanwhile make the next. So a
    lone caller never waits for company, and no caller needs to know of the others.
    """

    def __init__(self, run: Callable[[Singles], Singles], limit: int) -> None:
        self._run, self._limit = run, limit
        self._waiting: list[_Request] = []
        self._busy = False
        self._changed = threading.Condition()

    def __call__(self, given: Singles) -> Singles:
        own = _Request(given)
        with self._changed:
            self._waiting.append(own)
            try:
                self._changed.wait_for(lambda: own.answer is not None or not self._busy)
            finally:
                self._waiting.remove(own)
            if own.answer is not None:
                return own.answer
            self._busy = True
            alike = [r for r in self._waiting if r.answer is None and r.given.shape == given.shape]
        batch = [own, *alike][: self._limit]
        # If the batch fails, the others are still waiting, and each gets its own turn.
        try:
            answers = self._run(np.stack([request.given for request in batch]))
            for request, answer in zip(batch, answers, strict=True):
                request.answer = answer
        finally:
            with self._changed:
                self._busy = False
                self._changed.notify_all()
        assert own.answer is not None
        return own.answer
