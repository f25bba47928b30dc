"""One search, as the controls asked for it. It runs off the main thread."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ...core.arrays import Floats
from ...core.progress import Progress
from ...io.reading import read_image
from ...io.sources import segment_of
from ...probes.selection import ProbeChoice
from ...retrieval.index import FolderIndex
from ...retrieval.report import DEFAULT, RANKINGS
from ...retrieval.settings import Query
from ...retrieval.working import Pixels, display_pixels

_ALWAYS_RESCANNED = 5000  # looking at so few files again is too quick to notice
_SHOWN_SIDE = 1500


@dataclass(frozen=True, eq=False)
class SearchResult:
    index: FolderIndex
    image: ImageView
    query: Query
    epsilon: float
    rankings: dict[str, pd.DataFrame]
    skipped: dict[str, str]

    def view_of(self, path: str) -> tuple[Pixels, Floats]:
        """A result's picture and heat map."""
        pixels = display_pixels(read_image(path, reduce_to=_SHOWN_SIDE // 2), _SHOWN_SIDE**2)
        return pixels, self.index.matches(self.query, path, epsilon=self.epsilon)[1]


def search(
    index: FolderIndex,
    image: ImageView,
    region: LabelsView | None,
    measure: str,
    progress: Progress,
    *,
    tolerance: float,
    **options: Any,
) -> SearchResult:
    """`tolerance` is ε as a multiple of the probes' default. `options` are for `rankings`."""
    query = index.prepare(image.picture(), region and segment_of(region.read()))
    epsilon = tolerance * query.tiles.epsilon
    # One search of a pair's classes gives the three measures that need them.
    names = {DEFAULT: [DEFAULT], "nnm": [DEFAULT, "nnm"]}.get(measure, list(RANKINGS))
    rankings = index.rankings(query, names, top=None, epsilon=epsilon, progress=progress, **options)
    return SearchResult(index, image, query, epsilon, rankings, index.skipped)


class Indexes:
    """Keeps the last index in memory, and updates it when needed."""

    def __init__(self) -> None:
        self._last: tuple[object, FolderIndex] | None = None

    def current(
        self, folder: str, probes: ProbeChoice, rescans: int, progress: Progress
    ) -> FolderIndex:
        """`rescans` counts the times that the user has asked to look for new files."""
        key = folder, probes, rescans
        if self._last is not None and self._last[0] == key:
            index = self._last[1]
            if len(index) > _ALWAYS_RESCANNED:
                return index
        else:
            self._last, index = None, FolderIndex(folder, probes=probes)
        index.update(progress=progress)
        self._last = key, index
        return index
