"""Where a folder's indexes are kept: one file for each choice of probes."""

import hashlib
import os
from pathlib import Path

import platformdirs

from ..core.errors import InputError
from ..io.reading import FilePath
from .store import delete


def cache_folder(cache: FilePath | None = None) -> Path:
    """The folder given, or else the one in `NEARSETS_CACHE`, or else the user's cache folder."""
    chosen = cache or os.environ.get("NEARSETS_CACHE")
    return absolute(chosen or platformdirs.user_cache_path("napari-nearsets", appauthor=False))


def absolute(folder: FilePath) -> Path:
    return Path(os.path.realpath(Path(folder).expanduser()))


def index_file(folder: Path, cache: FilePath | None, choice: str) -> Path:
    if cache_folder(cache) == folder:
        raise InputError("The index is never kept among the images. Choose another cache folder.")
    return cache_folder(cache) / f"index-{_digest(folder)}-{_digest(choice)}.sqlite"


def index_files(folder: FilePath | None = None, cache: FilePath | None = None) -> list[Path]:
    """The indexes of one folder, which need not exist any more, or of all folders."""
    of_folder = "?" * len(_digest("")) if folder is None else _digest(absolute(folder))
    return sorted(cache_folder(cache).glob(f"index-{of_folder}-*.sqlite"))


def clear(folder: FilePath | None = None, cache: FilePath | None = None) -> None:
    for path in index_files(folder, cache):
        delete(path)


def _digest(text: FilePath) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
