"""Telling whether a folder's files have changed."""

import os
import stat
from pathlib import Path

from ..core.progress import Progress, silent
from .folders import is_our_result, walk
from .scenes import split_scene
from .zarrs import is_zarr

UNSETTLED = ""
"""The stamp of what cannot be looked at. Every update tries such a file again."""


def stamp_of(path: str | Path) -> str | None:
    """Text that changes whenever the file does; None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path for each file would double a scan's time
    except OSError:
        if Path(path).parent.is_file():  # a scene of that file
            return stamp_of(Path(path).parent)
        return UNSETTLED if os.path.lexists(path) else None
    if stat.S_ISDIR(status.st_mode) and is_zarr(Path(path)):
        return _stamp_of_store(path)
    if not stat.S_ISREG(status.st_mode):  # reading a pipe would never end
        return None
    # ctime tells of a replacement that kept the size and the date, as `cp -p` does.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _stamp_of_store(path: str | Path) -> str:
    try:
        statuses = _statuses_in(path)
    except OSError:  # it is being written
        return UNSETTLED
    total = sum(status.st_size + status.st_mtime_ns + status.st_ctime_ns for status in statuses)
    return f"{len(statuses)} {total}"


def _statuses_in(folder: str | Path) -> list[os.stat_result]:
    return [Path(root, name).stat() for root, _, names in os.walk(folder) for name in names]


def scan(folder: Path, progress: Progress = silent) -> dict[str, str]:
    """The stamp of each image in or below `folder`, by its name from there.

    A subfolder that cannot be listed is among them, so that it is reported as unreadable.
    """
    stamps = {
        name.rstrip("/"): UNSETTLED if name.endswith("/") else stamp_of(f"{folder}/{name}")
        for name in walk(folder, progress=progress)
        if not is_our_result(name)
    }
    return {name: stamp for name, stamp in stamps.items() if stamp is not None}


def size_of(path: str | Path) -> int:
    """Count the bytes of a file, of a scene's file or of a store. It is 0 if that has gone."""
    try:
        file = split_scene(Path(path))[0]
        statuses = _statuses_in(file) if file.is_dir() else [file.stat()]
        return sum(status.st_size for status in statuses)
    except OSError:
        return 0
