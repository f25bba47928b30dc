"""Finding the image files in and below a folder."""

import os
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path

from ..core.errors import InputError
from ..core.progress import Progress, silent
from .reading import IMAGE_SUFFIXES, FilePath


def files_in(folder: FilePath, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """The files of some kinds that `walk` finds, in order."""
    paths = (Path(folder, name) for name in walk(Path(folder), suffixes))
    return sorted(path for path in paths if path.is_file())


def walk(
    folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, progress: Progress = silent
) -> Iterator[str]:
    """The names, from `folder`, that end in one of the `suffixes` in any letter case.

    Links to folders are followed, each folder once. What is hidden is left out: a wastebasket,
    thumbnails, or the `._name.jpg` that macOS puts beside each file. A subfolder that cannot be
    listed is named too, with a slash at its end.
    """
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Choose a folder of images.")
    endings = tuple(suffixes)
    seen = set(folder.resolve().parents)  # a link that leads upwards is a loop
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
                raise InputError(f"Cannot list {folder}: {error.strerror}.") from error
            yield prefix
            continue
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if _is_folder(entry):
                # Links go last, so that a folder with two names is known by its own.
                enqueue = waiting.append if entry.is_symlink() else waiting.appendleft
                enqueue(f"{prefix}{entry.name}/")
            elif entry.name.lower().endswith(endings):
                yield prefix + entry.name


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False
