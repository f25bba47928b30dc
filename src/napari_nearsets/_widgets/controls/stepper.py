"""Stepping through the tolerance classes of a clicked tile, or showing their union."""

from collections.abc import Awaitable, Callable, Hashable

from magicgui.widgets import CheckBox
from qtpy.QtCore import Qt, Signal

from ..._viewer.workers import background
from ...core.arrays import Integers
from ...sets.browsing import ClassBrowser
from .forms import Form, button, row, text_label

_QUICK_TILES = 1500  # among more, a class takes so long that the neighbourhood is shown first


class ClassStepper(Form):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.number = 0
        self._kept: tuple[Hashable, ClassBrowser] | None = None
        self.previous = button("◀", "The class before.", lambda: self._step(-1))
        self.next = button("▶", "Another class that holds the same tile.", lambda: self._step(1))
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
        key: Hashable,
        make: Callable[[], ClassBrowser],
        show: Callable[[Integers, int | None], Awaitable[None]],
    ) -> None:
        """Call `show` with the tiles and the number of a class, or None for the neighbourhood.

        `key` stands for the tile, its description and ε. Always await this in the same runner.
        """
        is_new = self._kept is None or self._kept[0] != key
        if self._kept is None or is_new:
            self._kept, self.number = (key, await background(lambda _: make())), 0
        browser, number, union = self._kept[1], self.number, self.union.value
        if union or (is_new and len(browser.neighbourhood) > _QUICK_TILES):
            await show(browser.neighbourhood, None)
            self._display("all" if union else "all, for now…")
        if not union:
            number, tiles = await background(lambda progress: browser.get(number, progress))
            await show(tiles, number)
            self._display("many" if number else "…", number, browser.count)
            await background(browser.try_counting)
            self._display("many", number, browser.count)

    def clear(self) -> None:
        self._kept = None
        self._display("–")

    def _display(self, text: str, number: int | None = None, count: int | None = None) -> None:
        if number is not None:
            self.number, text = number, f"{number + 1:,} of {f'{count:,}' if count else text}"
        self.position.setText(text)
        self.previous.setEnabled(bool(number))
        self.next.setEnabled(number is not None)

    def _step(self, change: int) -> None:
        self.number = max(0, self.number + change)
        self.changed.emit()
