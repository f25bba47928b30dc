"""Finding a folder's image files, and telling whether one has changed."""

import os
import stat
from collections import deque
from pathlib import Path

from ..images.reading import IMAGE_SUFFIXES
from ..runtime.progress import Progress, silent

UNSETTLED = ""
"""The stamp of what cannot be looked at. Every update tries such a file again."""

_SUFFIXES = tuple(IMAGE_SUFFIXES)


def stamp_of(path: str | Path) -> str | None:
    """Text that changes whenever the file does; None if there is no such file."""
    try:
        found = os.stat(path)  # noqa: PTH116 - a Path for each file would double a scan's time
    except OSError:
        return UNSETTLED if os.path.lexists(path) else None
    if not stat.S_ISREG(found.st_mode):  # reading a pipe would never end
        return None
    # ctime tells of a replacement that kept the size and the date, as `cp -p` does.
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def scan(folder: Path, progress: Progress = silent) -> dict[str, str]:
    """The stamp of each image in or below `folder`, by its name from there.

    Links to folders are followed, each folder once. A subfolder that cannot be listed is named
    too, so that it is reported among the files that cannot be read.
    """
    if not folder.is_dir():
        raise ValueError(f"There is no folder {folder}. Choose a folder of images.")
    stamps: dict[str, str] = {}
    seen = set(folder.parents)  # a link that leads upwards is a loop
    waiting = deque([""])
    while waiting:
        progress(0.0)
        prefix = waiting.popleft()
        try:
            if (real := (folder / prefix).resolve()) in seen:
                continue
            seen.add(real)
            entries = sorted(os.scandir(folder / prefix), key=lambda entry: entry.name)
        except OSError as error:
            if not prefix:
                raise ValueError(f"Cannot list {folder}: {error.strerror}.") from error
            stamps[prefix.rstrip("/")] = UNSETTLED
            continue
        for entry in entries:
            name = prefix + entry.name
            if _is_folder(entry):
                # Links go last, so that a folder with two names is known by its own.
                (waiting.append if entry.is_symlink() else waiting.appendleft)(f"{name}/")
            elif _is_image_name(entry.name) and (stamp := stamp_of(entry.path)) is not None:
                stamps[name] = stamp
    return stamps


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False


def _is_image_name(name: str) -> bool:
    """macOS leaves a `._name.jpg` of metadata beside each file on a foreign disk."""
    return name.lower().endswith(_SUFFIXES) and not name.startswith("._")
