"""Where a folder's indexes are kept: one file for each choice of probes."""

from pathlib import Path

from ..core.errors import InputError
from ..io.cache import absolute, cache_folder, digest
from ..io.reading import FilePath
from .store import delete


def index_file(folder: Path, cache: FilePath | None, choice: str) -> Path:
    if cache_folder(cache) == folder:
        raise InputError("The index is never kept among the images. Choose another cache folder.")
    return cache_folder(cache) / f"index-{digest(folder)}-{digest(choice)}.sqlite"


def index_files(folder: FilePath | None = None, cache: FilePath | None = None) -> list[Path]:
    """The indexes of one folder, which need not exist any more, or of all folders."""
    of_folder = "?" * len(digest("")) if folder is None else digest(absolute(folder))
    return sorted(cache_folder(cache).glob(f"index-{of_folder}-*.sqlite"))


def clear(folder: FilePath | None = None, cache: FilePath | None = None) -> None:
    for path in index_files(folder, cache):
        delete(path)
