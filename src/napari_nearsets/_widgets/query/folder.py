"""Choosing the folder to search, and showing one of its files on the desktop."""

import os
import sys
from pathlib import Path

from qtpy.QtCore import QProcess, QUrl, Signal
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog, QLineEdit, QWidget

from ...core.errors import InputError
from ...io.reading import IMAGE_SUFFIXES
from ..controls.basic import Form, button, row, tip


class FolderPicker(Form):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.line: QLineEdit = tip(
            QLineEdit(), "The folder to search, with its subfolders. Nothing is written there."
        )
        self.line.setPlaceholderText("a folder of images")
        self.browse = button("Choose…", "Choose the folder to search.", self._ask)
        self.add("Folder", row(self.line, self.browse))
        self.value = ""
        self.line.editingFinished.connect(lambda: self.choose(self.line.text().strip()))

    def choose(self, folder: str | os.PathLike[str]) -> None:
        if os.fspath(folder) != self.value:
            self.value = os.fspath(folder)
            self.line.setText(self.value)
            self.changed.emit()

    def _ask(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Folder to search", self.value):
            self.choose(folder)


def ask_for_image(parent: QWidget) -> str:
    """Empty if the user backs out."""
    kinds = " ".join(f"*{suffix}" for suffix in sorted(IMAGE_SUFFIXES))
    return QFileDialog.getOpenFileName(parent, "Query image", "", f"Images ({kinds});;All (*)")[0]


def reveal(path: str) -> None:
    """Open the file manager at the file, selected where the system has a way to ask for that."""
    commands = {"darwin": ("open", ["-R", path]), "win32": ("explorer", ["/select,", path])}
    if sys.platform in commands:
        opened = QProcess.startDetached(*commands[sys.platform])[0]
    else:
        opened = QDesktopServices.openUrl(QUrl.fromLocalFile(str(Path(path).parent)))
    if not opened:
        raise InputError("No file manager could be opened. Copy the path instead.")
