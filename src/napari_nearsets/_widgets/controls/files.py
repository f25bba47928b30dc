"""Choosing files and folders, and showing a file on the desktop."""

import os
import sys
from pathlib import Path

from qtpy.QtCore import QProcess, QUrl, Signal
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog, QLineEdit, QWidget

from ...core.errors import InputError
from ...io.reading import IMAGE_SUFFIXES
from .forms import Form, button, row, tip

PREVIOUS_KEY, NEXT_KEY = "PageUp", "PageDown"
"""For stepping through a folder."""


class FolderPicker(Form):
    changed = Signal()

    def __init__(self, name: str, help: str) -> None:
        """Unlike magicgui's `FileEdit`, it does not report each half-typed path."""
        super().__init__()
        self._name, self._value = name, ""
        self.line: QLineEdit = tip(QLineEdit(), help)
        self.line.setPlaceholderText("a folder")
        self.add(row(self.line, button("Choose…", help, self.ask)), name)
        self.line.editingFinished.connect(lambda: setattr(self, "value", self.line.text().strip()))
        self.line.returnPressed.connect(self.setFocus)  # or the box would swallow the keys

    @property
    def value(self) -> str:
        return self._value

    @value.setter
    def value(self, folder: str | os.PathLike[str]) -> None:
        if os.fspath(folder) != self._value:
            self._value = os.fspath(folder)
            self.line.setText(self._value)
            self.changed.emit()

    def ask(self) -> None:
        self.value = QFileDialog.getExistingDirectory(self, self._name, self.value) or self.value


def ask_where_to_save(parent: QWidget, title: str, name: str) -> Path | None:
    """A save dialog for files of the suggested name's type, which asks before it replaces one."""
    suffix = Path(name).suffix
    dialog = QFileDialog(parent, title, name, f"{suffix[1:].upper()} (*{suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    chosen = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    return Path(chosen[0]) if chosen else None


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
