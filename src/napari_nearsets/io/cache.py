"""The user's cache folder, and names for what is kept there."""

import hashlib
import os
from pathlib import Path

import platformdirs

from .failures import FilePath


def cache_folder(cache: FilePath | None = None) -> Path:
    """The folder given, or else the one in `NEARSETS_CACHE`, or else the user's cache folder."""
    chosen = cache or os.environ.get("NEARSETS_CACHE")
    return absolute(chosen or platformdirs.user_cache_path("napari-nearsets", appauthor=False))


def absolute(folder: FilePath) -> Path:
    return Path(os.path.realpath(Path(folder).expanduser()))


def digest(text: FilePath) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
