"""Choosing a file's reader, and one of the images in the file.

An image within a file has the path of the file followed by its name, as a well has in a zarr
store: `slide.czi/Scene 2`. So every call that takes a path can take one image of many.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from .failures import FilePath, MissingReader, naming_the_file
from .photos import PHOTO_SUFFIXES, read_photo
from .raster import Raster, Scene
from .tiffs import TIFF_SUFFIXES, tiff_scenes
from .zarrs import is_zarr, zarr_scenes

# Each of these suffixes is read by the module of `formats` that is named.
_FORMATS = {".czi": "czi", ".nd2": "nd2", ".lif": "lif", ".dcm": "dicom", ".dicom": "dicom"}
_FORMATS |= dict.fromkeys((".mrc", ".mrcs", ".map", ".rec"), "mrc")
_FORMATS |= dict.fromkeys((".nii", ".nii.gz"), "nifti")
IMAGE_SUFFIXES = frozenset({*_FORMATS, *TIFF_SUFFIXES, *PHOTO_SUFFIXES})

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]')


def suffix_of(path: FilePath) -> str:
    """Give a path's suffix in lower case, with both parts of ".nii.gz"."""
    path = path if isinstance(path, Path) else Path(path)
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()


def split_scene(path: FilePath) -> tuple[Path, str | None]:
    """Give the file or store that a path leads to, and the name of the image within it, if any."""
    whole = Path(path)
    return (whole.parent, whole.name) if whole.parent.is_file() else (whole, None)


def scene_names(path: FilePath) -> list[str]:
    """List the scenes, series or wells in a file.

    Parameters
    ----------
    path
        A file or a zarr store.

    Returns
    -------
    list of str
        Their names. One without a name has its number.

    Examples
    --------
    >>> import tempfile
    >>> from napari_nearsets import write_labels
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = f"{folder.name}/a.tif"
    >>> write_labels(path, [[0, 1], [1, 0]], names={1: "cell"})
    >>> scene_names(path)
    ['0']
    >>> folder.cleanup()
    """
    with open_scenes(Path(path)) as scenes:
        return list(scenes)


@contextmanager
def open_scenes(
    path: Path, as_labels: bool = False, reduce_to: int | None = None
) -> Iterator[dict[str, Scene]]:
    """Open the images of a file, by distinct names that are safe as file names on any system."""
    with naming_the_file(path), _open(path, as_labels, reduce_to) as scenes:
        if not scenes:
            raise InputError("it holds no image")
        if path.is_dir():  # A store's images have real paths.
            yield {scene.name or "0": scene for scene in scenes}
            return
        names = [_UNSAFE.sub("_", scene.name or "").strip(". ")[:100] for scene in scenes]
        if not all(names) or len(set(map(str.lower, names))) < len(names):
            names = [f"{k} {name}".strip() for k, name in enumerate(names)]
        yield dict(zip(names, scenes, strict=True))


def chosen(scenes: dict[str, Scene], scene: str | int | None, path: Path) -> Scene:
    names = list(scenes)
    if isinstance(scene, str) and scene in scenes:
        return scenes[scene]
    number = "0" if scene is None and len(names) == 1 else str(scene)
    if number.isdecimal() and int(number) < len(names):
        return scenes[names[int(number)]]
    problem = f"it holds {len(names):,} images" if scene is None else f"it has no image {scene!r}"
    listed = ", ".join(names[:12]) + ", …" * bool(names[12:])
    raise InputError(f'{problem}; name one of {listed}, as in "{path / names[0]}"')


def _open(
    path: Path, as_labels: bool, reduce_to: int | None
) -> AbstractContextManager[list[Scene]]:
    if path.is_dir():
        if is_zarr(path):
            return nullcontext(zarr_scenes(path, as_labels))
        if not (files := [*dicom_files(path)]):
            raise InputError("it is a folder, and no zarr store; name an image within it")
        return _single(_reader("dicom").read_volume, path, files, as_labels)
    start, suffix = _start_of(path), suffix_of(path)
    if name := _format_of(suffix, start):
        reader = _reader(name)
        return (
            _single(reader.read, path, as_labels)
            if hasattr(reader, "read")
            else reader.scenes(path)
        )
    if suffix in TIFF_SUFFIXES or start[:4] in _TIFF_STARTS:  # Pillow would give only one page.
        return tiff_scenes(path, as_labels)
    return _single(read_photo, path, as_labels, reduce_to)


def _single(read: Callable[..., Raster], *arguments: object) -> AbstractContextManager[list[Scene]]:
    return nullcontext([Scene(None, [partial(read, *arguments)])])


def dicom_files(folder: Path) -> Iterator[Path]:
    """Yield the DICOM files directly in a folder, but for its table of contents."""
    for path in sorted(folder.iterdir()):
        if path.name[0] == "." or path.name == "DICOMDIR" or not path.is_file():
            continue
        suffix = suffix_of(path)
        if _format_of(suffix, b"" if suffix in IMAGE_SUFFIXES else _start_of(path)) == "dicom":
            yield path


def _start_of(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        return file.read(132)


def _format_of(suffix: str, start: bytes) -> str | None:
    """Name a file's reader, if it needs one. Scanners write DICOM under any name."""
    return _FORMATS.get(suffix, "dicom" if start[128:] == b"DICM" else None)


def _reader(name: str) -> Any:
    try:
        return import_module(f".formats.{name}", __package__)
    except ModuleNotFoundError as error:
        raise MissingReader("formats", error.name) from error
