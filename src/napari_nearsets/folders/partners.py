"""One image's own file, where a job's settings name a folder of seeds, parents or children."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.cache import Cache
from ..core.errors import InputError
from ..io.stamps import stamp_of
from .pairing import is_folder, pair_files
from .related import ROLES
from .settings import Settings


def with_partners(settings: Settings, images: Path, image: Path, cache: Cache) -> Settings:
    """Put in each folder's place its file for an image, which is one of the folder `images`."""

    def partner(folder: Path) -> str:
        key = images, folder, folder.stat().st_mtime_ns
        items, unmatched = cache.get(key, lambda: pair_files(images, folder))
        for item in items:
            if item.image == image:
                return str(item.labels)
        raise InputError(f"In {folder}, {unmatched.get(image, 'no file has its name')}.")

    sources = {role: Path(it) for role in ROLES if (it := getattr(settings, role))}
    files: dict[str, Any] = {
        role: partner(path)
        for role, path in sources.items()
        if path.is_absolute() and is_folder(path)
    }
    return replace(settings, **files) if files else settings


def stamps_of(settings: Settings) -> list[str | None]:
    """Stamp the files of one image's partners, so that a change to one is noticed."""
    return [stamp_of(source) for role in ROLES if (source := getattr(settings, role))]
