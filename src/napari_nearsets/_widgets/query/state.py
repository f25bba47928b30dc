"""One search, as the controls asked for it. It runs off the main thread."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._viewer.images import ImageView
from ..._viewer.labels import LabelsView
from ...core.errors import InputError
from ...core.progress import Progress
from ...io.reading import read_image
from ...io.sources import segment_of
from ...probes.selection import ProbeChoice
from ...retrieval.index import FolderIndex
from ...retrieval.report import DEFAULT, RANKINGS
from ...retrieval.settings import Query
from ...retrieval.working import display_pixels, on_sheet
from .display import ResultView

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

    def view_of(self, path: str) -> ResultView:
        cell = self.query.cell
        picture = read_image(path, reduce_to=None if cell else _SHOWN_SIDE // 2)
        pixels = display_pixels(picture, _SHOWN_SIDE**2)
        heat = self.index.matches(self.query, path, epsilon=self.epsilon)[1]
        radii = np.zeros(pixels.shape[:2], np.float32)
        if cell:
            with suppress(InputError):  # an image that is too large for that keeps its heat map
                found = cell.places_in(picture)
                places, zoom = on_sheet(picture, found[:, :-2], radii.shape)
                radii[*places.T] = zoom * found[:, -2]
        return ResultView(pixels, heat, radii)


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
