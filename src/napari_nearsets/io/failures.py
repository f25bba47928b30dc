"""Turning whatever a decoder raises into one line that names the file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import InputError

FilePath = str | os.PathLike[str]


class UnreadableFile(InputError):
    """A file that is missing, damaged or of a kind that is not read."""


class MissingReader(InputError):
    def __init__(self, extra: str, module: str | None) -> None:
        command = f'pip install "napari-nearsets[{extra}]"'
        super().__init__(f"its reader, {module}, is not installed; it comes with: {command}")


def cut_short(detail: str) -> InputError:
    return InputError(f"it is incomplete: {detail}; copy or save it again")


@contextmanager
def naming_the_file(path: FilePath) -> Iterator[None]:
    try:
        yield
    except UnreadableFile:
        raise
    except Exception as error:  # Decoders raise every kind of exception on a damaged file.
        reason = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
        if isinstance(error, MemoryError):
            reason = "it does not fit in the free memory; save it as zarr, in small chunks"
        elif not (isinstance(error, InputError) or getattr(error, "errno", None)):
            detail = reason[:200] or type(error).__name__
            reason = f"it is damaged, cut short, or not of the kind that its name says ({detail})"
        raise UnreadableFile(f"Cannot read {os.fspath(path)}: {reason}.") from error
