"""The class of the clicked spot, which every tab shows in the same way."""

from typing import Any

import numpy as np
from napari import Viewer
from napari.utils import DirectLabelColormap
from numpy.typing import NDArray

from ..._viewer.results import Results
from ..._viewer.workers import background
from ...sets.quotient import QuotientSet
from ..controls.cross import Cross
from .things import Things

_CLEAR, _LIT = (0, 0, 0, 0), (0, 0.9, 1, 0.35)
TINTED = "left as it is"
LOOKS = {  # Each has the colour of the class, and that of the rest.
    "dimmed": (_CLEAR, (0, 0, 0, 0.72)),
    "whitened": (_CLEAR, (1, 1, 1, 1)),
    "blackened": (_CLEAR, (0, 0, 0, 1)),
    TINTED: ((0, 0.9, 1, 0.55), _CLEAR),
}


class Spotlight:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer, self._class = viewer, Results(viewer, "class", single=True, opacity=1.0)
        self._cross = Cross(viewer)
        self.results: list[Results[Any]] = [self._class, self._cross]
        self.lit: tuple[Things, NDArray[np.uint8]] | None = None

    async def show(
        self, things: Things, members: NDArray[np.uint8], kind: str, look: str, **settings: Any
    ) -> None:
        """Light up the things whose `members` is 1."""
        image, description, tile = things.image, things.description, things.clicked
        assert tile is not None
        placed, table = await background(
            lambda _: (things.place(members), things.with_areas(description.summary(members, 1)))
        )
        settings |= things.settings | {"tile": tile, "shows": kind}
        name = f"{image.layer.name} {kind}"
        layer = self._class.show(image.layer, placed, settings, name=name, features=table)
        # A dim object would not stand out by the dimming of the others alone.
        own, rest = _LIT if things.objects and look == "dimmed" else LOOKS[look][0], LOOKS[look][1]
        if layer.colormap.name != (
            title := f"{things.noun}, the rest {look}"
        ):  # A new one is slow.
            # The rest is dimmed by giving label 0 a colour, so saved labels stay a plain mask.
            colours = {0: rest, 1: own, None: (1, 0.5, 0, 0.6)}
            layer.colormap = DirectLabelColormap(color_dict=colours, name=title)
        self._cross.mark(image, description.grid.centre(tile))
        self.lit = things, members
        for results in self.results:
            results.raise_to_top()

    async def show_equivalent(self, things: Things, quotient: QuotientSet, look: str) -> str:
        """Light up the clicked spot's equivalence class, if there is one, and say what it is."""
        if things.clicked is None:
            return ""
        label = int(quotient.tile_labels.flat[things.clicked])
        members = (quotient.tile_labels == label).ravel().view(np.uint8)
        await self.show(things, members, "equivalence class", look, levels=quotient.levels)
        return f"Class {label:,} of {quotient.count:,} has {things.count(members)}."

    def put_out(self) -> None:
        self.lit = None
        for results in self.results:
            results.withdraw()
