"""Stepping back and forth through one tile's tolerance classes."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Integers
from ..core.progress import Progress, silent
from .classes import count_classes, tolerance_classes
from .neighbourhood import neighbourhood
from .space import Tiles


class ClassBrowser:
    """Finds one tile's classes as they are asked for. One thread may use it at a time."""

    def __init__(self, tiles: Tiles, tile: int, epsilon: float | None) -> None:
        self.neighbourhood = neighbourhood(tiles, tile, epsilon=epsilon)
        self.count: int | None = None
        """How many classes there are, once that is known."""
        self._progress: Progress = silent
        options: dict[str, Any] = {"epsilon": epsilon, "containing": tile}
        options["progress"] = lambda done: self._progress(done)
        self._list = partial(tolerance_classes, tiles, **options)
        self._count = cache(partial(count_classes, tiles, **options))
        self._listing: Iterator[Integers] | None = None
        self._seen: list[NDArray[np.uint8]] = []
        """Each class so far, as a bit for each tile of the neighbourhood."""

    def get(self, number: int, progress: Progress = silent) -> tuple[int, Integers]:
        """Give a class's number from 0, and its tiles. Past the last comes the first again."""
        self._progress, seen = progress, self._seen
        # Cancelling ends a listing for good, so it is put back only after a success.
        listing, self._listing = self._listing or islice(self._list(), len(seen), None), None
        for tiles in islice(listing, max(0, number + 1 - len(seen))):
            seen.append(np.packbits(np.isin(self.neighbourhood, tiles)))
        self._listing = listing
        if number >= len(seen):
            self.count, number = len(seen), 0
        return number, self.neighbourhood[np.unpackbits(seen[number]).nonzero() if seen else ()]

    def try_counting(self, progress: Progress = silent) -> None:
        """Set `count`, if the classes can be counted in a moment."""
        self._progress = progress
        self.count = self.count or self._count()
