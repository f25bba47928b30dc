"""Stepping through the tolerance classes of a clicked tile, or showing their union."""

from collections.abc import Awaitable, Callable
from functools import partial

import numpy as np
from magicgui.widgets import CheckBox
from numpy.typing import NDArray
from qtpy.QtCore import Qt, Signal

from ..._viewer.workers import background
from ...core.arrays import Floats, Integers
from ...sets.browsing import ClassBrowser
from .forms import Form, button, row, text_label

_QUICK_TILES = 1500  # Among more, a class takes so long that the neighbourhood is shown first.


class ClassStepper(Form):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._kept: tuple[object, ClassBrowser] | None
        self.number = 0
        """The class that is shown or asked for, from 0."""
        self.previous = button("◀", "The class before.", partial(self._step, -1))
        self.next = button("▶", "Another class that holds the same tile.", partial(self._step, 1))
        self.position = text_label()
        self.position.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.union = CheckBox(
            text="All together (the neighbourhood)",
            tooltip="Every tile that is like the clicked one, though not all are like each other.",
        )
        for arrow in (self.previous, self.next):
            arrow.setFixedWidth(44)
        self.add(row(self.previous, self.position, self.next), "Class")
        self.add(self.union)
        self.union.native.toggled.connect(self.changed)
        self.clear()

    async def browse(
        self,
        source: object,
        points: Floats,
        tile: int,
        epsilon: float,
        show: Callable[[NDArray[np.uint8], str], Awaitable[None]],
    ) -> None:
        """Await `show` with a 1 for each tile of a class or the neighbourhood, and which it is.

        `source` stands for the points. Always await this in the same runner.
        """

        async def show_tiles(tiles: Integers, kind: str) -> None:
            await show(np.bincount(tiles, minlength=len(points)).astype(np.uint8), kind)

        key = source, tile, epsilon
        is_new = not (self._kept and self._kept[0] == key)
        if not self._kept or is_new:
            self._kept = key, await background(lambda _: ClassBrowser(points, tile, epsilon))
            self.number = 0
        browser, union = self._kept[1], self.union.value
        if union or (is_new and len(browser.neighbourhood) > _QUICK_TILES):
            await show_tiles(browser.neighbourhood, "neighbourhood")
            self._display("all" if union else "all, for now…")
        if not union:
            self.number, tiles = await background(partial(browser.get, self.number))
            await show_tiles(tiles, "tolerance class")
            self._display(browser.count or ("many" if self.number else "…"), is_class=True)
            await background(browser.try_counting)
            self._display(browser.count or "many", is_class=True)

    def clear(self) -> None:
        self._kept = None
        self._display("–")

    def _display(self, text: str | int, is_class: bool = False) -> None:
        text = f"{text:,}" if isinstance(text, int) else text
        self.position.setText(f"{self.number + 1:,} of " * is_class + text)
        self.previous.setEnabled(is_class and self.number > 0)
        self.next.setEnabled(is_class)

    def _step(self, change: int) -> None:
        self.number = max(0, self.number + change)
        self.changed.emit()
