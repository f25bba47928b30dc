"""Two folders of pairs: the list of what changed most, from which each pair opens."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari.layers import Image
from qtpy.QtWidgets import QHeaderView

from ..._viewer.camera import fit
from ..._viewer.layer_list import remove_layers
from ..._viewer.opening import add_picture
from ..._viewer.workers import background
from ...core.errors import InputError
from ...core.words import counted
from ...folders.changes import differences_in_folders
from ...io.reading import read_image
from ...io.writing import write_table
from ..base import Panel
from ..controls.files import NEXT_KEY, PREVIOUS_KEY, FolderPicker
from ..controls.forms import Fold, row, text_label
from ..controls.table import Column, LabelTable

_COLUMNS = {
    "label": Column("Rank", "{}", "The pair that has changed most is 1."),
    "name": Column("Pair", "{}", "The first image's file."),
    "changed_share": Column("Changed", "{:.2%}", "The share of it that lies in regions."),
    "verdict": Column("Found", "{}", "Its regions, and what differs in all of it."),
}


class Pairs(Fold):
    def __init__(
        self,
        panel: Panel,
        options: Callable[[], dict[str, Any]],
        use: Callable[[list[Image], list[Image]], None],
    ) -> None:
        self.first = FolderPicker("First", "The folder of the earlier images, with its subfolders.")
        self.second = FolderPicker("Second", "The later images, under the same names.")
        self._running, self._opening = panel.new_runner(), panel.new_runner()
        self.run = panel.button(
            "Compare all",
            "List the pairs by how much has changed, with the present settings.",
            lambda: self._running.start(self._compare(options())),
        )
        self.table, self.summary = LabelTable("Click a pair to open it."), text_label()
        self.save = panel.save_button(
            "Save list…",
            "Save the list of pairs.",
            "pairs.csv",
            lambda path: write_table(path, self.table.rows.table.drop(columns=["name", "label"])),
        )
        parts = self.first, self.second, row(self.run, self.save), self.summary, self.table
        super().__init__("Folders of pairs", *parts)
        self._viewer, self._use, self._opened = panel.viewer, use, list[Image]()
        self._panel = panel
        self.save.setEnabled(False)
        self.table.chosen.connect(lambda _: self._opening.start(self._open()))

    @property
    def keys(self) -> dict[str, Any]:
        steps = {PREVIOUS_KEY: -1, NEXT_KEY: 1} if self.save.isEnabled() else {}
        return {key: lambda _, by=by: self.table.step(by) for key, by in steps.items()}

    async def _compare(self, options: dict[str, Any]) -> None:
        first, second = self.first.value, self.second.value
        if not (first and second):
            raise InputError("Choose both folders first.")
        done = await background(
            lambda progress: differences_in_folders(first, second, progress=progress, **options)
        )
        pairs = done.pairs
        names = [Path(path).relative_to(first).as_posix() for path in pairs["first"]]
        self.table.show_table(pairs.assign(name=names, label=range(1, len(pairs) + 1)), _COLUMNS)
        self.table.resizeColumnsToContents()
        self.table.header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        lines = [f"{(~pairs['is_unchanged']).sum():,} of {len(pairs):,} pairs differ."]
        left_out = [*(done.skipped | done.unmatched).items()]
        lines += [f"{counted(len(left_out), 'file is', 'files are')} left out."] * bool(left_out)
        self.summary.setText("\n".join(lines + [f"{it.name}: {why}" for it, why in left_out[:3]]))
        self.save.setEnabled(True)
        self._panel.bind_keys()
        self._panel.status.say("Click a pair to open it, and step on with Page Down.")

    async def _open(self) -> None:
        if (number := self.table.current_row()) is None:
            return
        pair = self.table.rows.table.iloc[number]
        pictures = await background(lambda _: [read_image(pair[it]) for it in ("first", "second")])
        remove_layers(self._viewer, self._opened)
        first, second = (
            add_picture(self._viewer, picture, f"{side}: {pair['name']}")
            for picture, side in zip(pictures, ("before", "after"), strict=True)
        )
        self._opened = [*first, *second]
        self._use(first, second)
        fit(first, self._viewer)
