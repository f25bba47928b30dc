"""Stepping back and forth through one tile's tolerance classes."""

from collections import deque
from collections.abc import Iterator

from ..core.arrays import Integers
from ..core.progress import Progress, silent
from .classes import count_classes, tolerance_classes
from .neighbourhood import neighbourhood
from .space import Space, Tiles

_REMEMBERED = 64


class ClassBrowser:
    """Finds the classes as they are asked for. One thread may use it at a time."""

    def __init__(self, tiles: Tiles, tile: int, epsilon: float | None) -> None:
        self._space, self._tile = Space.of(tiles), tile
        self.epsilon = self._space.checked_epsilon(epsilon)
        self.neighbourhood = neighbourhood(self._space, tile, epsilon=self.epsilon)
        self.count: int | None = None
        """How many classes there are, once that is known."""
        self._tried_counting = False
        self._listing: Iterator[Integers] | None = None
        self._recent: deque[Integers] = deque(maxlen=_REMEMBERED)
        self._listed = 0
        self._progress: Progress = silent

    def get(self, number: int, progress: Progress = silent) -> tuple[int, Integers]:
        """A class and its number from 0. Past the last comes the first again."""
        listing, self._listing, self._progress = self._listing, None, progress  # cancelling ends it
        if listing is None or number < self._listed - len(self._recent):
            self._recent.clear()
            self._listed = 0
            listing = tolerance_classes(
                self._space,
                epsilon=self.epsilon,
                containing=self._tile,
                progress=lambda done: self._progress(done),
            )
        while self._listed <= number:
            if (found := next(listing, None)) is None:
                self.count = self._listed
                return self.get(0, progress) if number else (0, self.neighbourhood)
            self._recent.append(found)
            self._listed += 1
        self._listing = listing
        return number, self._recent[number - self._listed]

    def try_counting(self, progress: Progress = silent) -> None:
        if self.count is None and not self._tried_counting:
            self.count = count_classes(
                self._space, epsilon=self.epsilon, containing=self._tile, progress=progress
            )
            self._tried_counting = True
