"""The seeds, parents and children that a job's settings name: a channel, a file or a folder."""

from pathlib import Path

from ..core.cache import Cache, fingerprint
from ..core.errors import InputError
from ..core.picture import Picture
from ..io.sources import as_picture
from ..objects.model import Objects
from ..objects.relations import related
from ..objects.segmentation import Segmenter

ROLES = ("seeds", "within", "children")

_found = Cache()


def objects_from(source: str | None, picture: Picture) -> Objects | None:
    """Read the objects of a file, whose path is absolute, or else find those of a channel."""
    if source is None:
        return None
    if Path(source).is_absolute():
        return related(source, picture)
    try:
        channel = as_picture(picture, channels=source)
    except InputError as error:
        raise InputError(f"{error} There is no file or folder of that name either.") from None
    if channel.is_lazy:
        return Segmenter(channel).objects()
    # They are asked for when cells are grown, and again each time that those are measured.
    key = fingerprint(channel.bands, channel.geometry)
    return _found.get(key, lambda: Segmenter(channel).objects())
