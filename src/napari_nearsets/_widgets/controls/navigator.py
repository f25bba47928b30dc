"""A table whose rows lead to places: choose one, go there, and see it outlined."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from napari.layers import Layer
from numpy.typing import NDArray
from qtpy.QtCore import Qt, Signal

from ..._viewer.camera import go_close
from ..._viewer.coordinates import Coordinates
from ..._viewer.results import Results, plain_colours
from ..._viewer.workers import background
from ...core.boxes import Box
from ..base import Panel
from .table import LabelTable

OUTLINE = "outline"
"""The role of every navigator's layer ends in this."""


@dataclass(frozen=True, eq=False)
class Highlight:
    """Marks, from 1, in a box of a layer's working array."""

    source: Layer
    coords: Coordinates
    box: Box
    marks: NDArray[Any]


class Navigator(LabelTable):
    """A table that outlines its chosen row in the viewer, while its dock is in front."""

    arrived = Signal(object)
    """It shows a row's `Highlight`."""

    def __init__(
        self,
        panel: Panel,
        role: str,
        help: str,
        locate: Callable[[Any], Awaitable[Highlight | None]],
        colours: tuple[str, ...] = ("yellow",),
    ) -> None:
        """`locate` is awaited with a row of the table, and gives None if that has gone."""
        super().__init__(help)
        self._viewer, self._locate, self._runner = panel.viewer, locate, panel.new_runner()
        self._visited: set[tuple[Any, ...]] = set()
        self.identity = ["label"]
        """The columns by which `next` knows a row again when the table has changed."""
        self.outline = Results(
            panel.viewer,
            f"{role} {OUTLINE}",
            single=True,
            colormap=plain_colours(*colours),
            opacity=1.0,
        )
        panel.only_in_front.append(self.outline)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the keys to napari.
        self.chosen.connect(lambda _: self.show_chosen(go_there=True))
        self.header.sortIndicatorChanged.connect(lambda *_: self.start_again())

    def next(self) -> bool:
        """Choose the first row that was not yet visited, and tell whether there was one."""
        rows = enumerate(self.rows.table.filter(self.identity).itertuples(index=False))
        row = next((row for row, identity in rows if identity not in self._visited), None)
        if row is None:
            self.start_again()
        else:
            self.choose_row(row)
        return row is not None

    def start_again(self) -> None:
        self._visited.clear()

    def show_chosen(self, go_there: bool = False) -> None:
        """Outline the chosen row, or nothing if none is chosen."""
        if (row := self.current_row()) is None:
            self._runner.cancel()
            self.outline.withdraw()
        else:
            table = self.rows.table.iloc[[row]]
            self._visited.update(table.filter(self.identity).itertuples(index=False))
            self._runner.start(self._show(table.astype(object).iloc[0], go_there))

    def put_away(self) -> None:
        """Choose no row."""
        self.highlight({})
        self.show_chosen()

    def clear(self) -> None:
        super().clear()
        self.start_again()
        self.put_away()
        self.outline.clear()

    async def _show(self, row: Any, go_there: bool) -> None:
        highlight = await self._locate(row)
        if highlight is None:
            return
        coords, box = highlight.coords, highlight.box
        placed = await background(lambda _: coords.place_box(highlight.marks, box))
        if highlight.source in self._viewer.layers:
            if go_there:
                go_close(box, coords, self._viewer)
            # napari cannot draw contours in 3-D, and warns if asked to.
            self.outline.show(highlight.source, placed).contour = self._viewer.dims.ndisplay == 2
            self.arrived.emit(highlight)
