"""The folder as a whole: its map, and the lists of its outliers, copies and images to annotate."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from magicgui.widgets import ComboBox, SpinBox
from qtpy.QtCore import Signal

from ...core.progress import Progress, part
from ...retrieval.index import FolderIndex
from ...retrieval.outliers import USUAL
from ...retrieval.report import path_table, picks_summary
from ..controls.files import FolderPicker
from ..controls.forms import Form, button, row, text_label, tip
from .folder_map import FolderMap
from .gallery import Gallery

OUTLIERS, COPIES, PICKS = "outliers", "copies", "to annotate"
_NAMED = 3


@dataclass(frozen=True, eq=False)
class Survey:
    points: pd.DataFrame
    table: pd.DataFrame
    captions: list[str]
    summary: str
    thumbnails: Callable[[list[str]], list[bytes | None]]


def survey(index: FolderIndex, listing: str, count: int, other: str, progress: Progress) -> Survey:
    """It runs off the main thread."""
    points, rest = index.map(progress=part(progress, 0, 0.2)), part(progress, 0.2, 1)
    second = FolderIndex(other) if other and listing == COPIES else None
    if listing == COPIES:
        table = index.duplicates(second, progress=rest)
        captions = [f"group {group:,}" for group in table["group"]]
        summary = f"Groups of copies{' across the two folders' * (second is not None)}: "
        summary += f"{table['group'].nunique():,}. Nothing is deleted."
    elif listing == PICKS:
        table = index.pick(count, progress=rest)
        captions = [f"stands for {size:,}" for size in table["stands_for"]]
        summary = picks_summary(table, len(points))
    else:
        table = index.outliers(progress=rest)
        table = table[table["reason"] != USUAL]
        captions = [reason.removesuffix(" of image") for reason in table["reason"]]
        summary = f"Unlike the rest: {len(table):,} of {len(points):,} images."
    own = set(points["path"])

    def thumbnails(paths: list[str]) -> list[bytes | None]:
        return [
            (index if second is None or at in own else second).thumbnails([at])[0] for at in paths
        ]

    if skipped := [Path(at).name for at in index.skipped]:
        more = f" and {len(skipped) - _NAMED:,} more" * (len(skipped) > _NAMED)
        summary += f" Could not be read: {', '.join(skipped[:_NAMED])}{more}."
    return Survey(points, table, captions, summary, thumbnails)


class Overview(Form):
    changed = Signal()
    open = Signal(str)
    annotate = Signal(list)
    save = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.survey: Survey | None = None
        self.table = path_table([])
        """What is listed: the survey's table, or what was lassoed."""
        help = "Images unlike the rest, groups of copies, or a few that together cover the folder."
        self.listing = ComboBox(label="List", choices=[OUTLIERS, COPIES, PICKS], tooltip=help)
        self.count = SpinBox(value=10, min=1, max=1000, tooltip="How many images to pick.")
        help = "List only the copies between the two folders, as of a training and a test set."
        self.other = FolderPicker("Also in", help)
        self.gallery: Gallery = tip(Gallery({}), "Click to open. Shift or Ctrl selects several.")
        self.gallery.setMinimumHeight(self.gallery.minimumHeight() // 2)
        self.map = FolderMap(self.gallery.thumbnail)
        help = "Step through the listed images in Annotate, or through those selected if several."
        self.hand_over = button("Annotate these", help, self._hand_over)
        self.save_button = button("Save CSV…", "Save this list.", self.save.emit)
        self.add(row(self.listing, self.count), "List")
        hint = "Click an image, or drag round several."
        for control in (self.other, self.map, text_label(hint, "font-style: italic"), self.gallery):
            self.add(control)
        self.grid.setRowStretch(self.grid.rowCount() - 1, 1)
        self.add(row(self.hand_over, self.save_button))
        for setting in (self.listing, self.count, self.other):
            setting.changed.connect(self._announce)
        self.gallery.loaded.connect(self.map.show_preview)
        self.gallery.stepped.connect(self._open_current)
        self.map.clicked.connect(self.open)
        self.map.lassoed.connect(self._list_lassoed)
        self.show_survey(None)

    def show_survey(self, found: Survey | None) -> None:
        self.survey = found
        self.count.enabled = self.listing.value == PICKS
        self.other.setEnabled(self.listing.value == COPIES)
        self.map.show_points(found.points if found else path_table([], x=[], y=[]))
        self._list_lassoed([])

    def _list_lassoed(self, paths: list[str]) -> None:
        """An empty lasso brings the survey's own list back."""
        found = self.survey
        if found and not paths:
            self.table, captions = found.table, found.captions
        else:
            self.table, captions = path_table(paths), ["lassoed"] * len(paths)
        self.gallery.show_ranking(
            self.table.assign(caption=captions), found.thumbnails if found else None
        )
        self.map.highlight(self.table["path"])
        for control in (self.hand_over, self.save_button):
            control.setEnabled(len(self.table) > 0)

    def _announce(self, *_: object) -> None:
        self.changed.emit()

    def _open_current(self) -> None:
        if path := self.gallery.current:
            self.open.emit(path)

    def _hand_over(self) -> None:
        selected = self.gallery.selected
        self.annotate.emit(selected if len(selected) > 1 else self.gallery.rows.paths)
