"""Stepping through the tolerance classes of a clicked tile, or showing their union."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

from qtpy.QtCore import Qt, Signal

from ...core.arrays import Integers
from ...core.progress import Progress
from ...sets.browsing import ClassBrowser
from .basic import Form, button, check_box, row, text_label

_QUICK_TILES = 1500  # a class among so few comes as soon as their union would


@dataclass(frozen=True)
class Shown:
    tiles: Integers | None
    """None when only the text has changed."""
    number: int | None
    """Which class, from 0; None for the neighbourhood."""
    text: str


class ClassStepper(Form):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.number = 0
        self._kept: dict[Hashable, ClassBrowser] = {}
        self._key: Hashable = None
        self.previous = button("◀", "The class before.", lambda: self._step(-1))
        self.next = button("▶", "Another class that holds the same tile.", lambda: self._step(1))
        self.position = text_label()
        self.position.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.union = check_box(
            "All together (the neighbourhood)",
            "Every tile that is like the clicked one, though not all are like each other.",
        )
        for arrow in (self.previous, self.next):
            arrow.setFixedWidth(44)
        self.add("Class", row(self.previous, self.position, self.next))
        self.add("", self.union)
        self.union.toggled.connect(self.changed)
        self.display(None)

    def job(
        self, key: Hashable
    ) -> Callable[[Callable[[], ClassBrowser], Progress], Iterator[Shown]]:
        """The work that yields what to show. `key` names the tile, its description and ε."""
        if key != self._key:
            self._key, self._kept, self.number = key, {}, 0
        kept, number, union = self._kept, self.number, self.union.isChecked()

        def work(make: Callable[[], ClassBrowser], progress: Progress) -> Iterator[Shown]:
            fresh = key not in kept
            browser = kept[key] = make() if fresh else kept[key]
            if union or (fresh and len(browser.neighbourhood) > _QUICK_TILES):
                yield Shown(browser.neighbourhood, None, "all" if union else "all, for now…")
            if not union:
                found, tiles = browser.get(number, progress)
                total = f"{browser.count:,}" if browser.count else "many" if found else "…"
                yield Shown(tiles, found, f"{found + 1:,} of {total}")
                browser.try_counting(progress)
                total = f"{browser.count:,}" if browser.count else "many"
                yield Shown(None, found, f"{found + 1:,} of {total}")

        return work

    def forget(self) -> None:
        self._key, self._kept = None, {}
        self.display(None)

    def display(self, shown: Shown | None) -> None:
        self.position.setText("–" if shown is None else shown.text)
        stepping = shown is not None and shown.number is not None
        if shown is not None and shown.number is not None:
            self.number = shown.number
        self.previous.setEnabled(stepping and self.number > 0)
        self.next.setEnabled(stepping)

    def _step(self, change: int) -> None:
        self.number = max(0, self.number + change)
        self.changed.emit()
