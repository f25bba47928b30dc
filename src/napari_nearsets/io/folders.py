"""Finding the images in and below a folder."""

import os
import re
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path

from ..core.errors import InputError
from ..core.progress import Progress, silent
from .failures import FilePath
from .photos import PHOTO_SUFFIXES
from .scenes import IMAGE_SUFFIXES, open_scenes, split_scene, suffix_of
from .tiffs import TIFF_SUFFIXES, master_of
from .zarrs import is_zarr

_RESULT = re.compile(
    r"\.(labels|objects|probabilities|strokes|accepted|proposed)\.(tif|ome\.zarr)$"
)


def images_in(folder: FilePath, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """List the path of each image in or below a folder, as `read_image` takes it.

    A zarr store is an image, and so is a set of OME-TIFFs, under the name of one of its files.
    A file with several scenes, series or wells gives one for each, such as `folder/a.czi/Scene 2`.
    Its path from the folder is safe as the name of an output, and no other image has it.
    A damaged file is listed, so that reading it tells what is wrong. In place of a folder,
    a file or a store gives its own images.

    Parameters
    ----------
    folder
        The folder to list, with its subfolders.
    suffixes
        Those of the files to take. By default, all that can be read as images.

    Returns
    -------
    list of Path
        The images, sorted.

    Examples
    --------
    >>> [path.name for path in images_in("plate")]  # doctest: +SKIP
    ['a.tif', 'b.tif']
    """
    if Path(folder).is_file() or is_zarr(Path(folder)):
        return [Path(folder, name) for name in _scenes(Path(folder), set())]
    paths = (Path(folder, name) for name in walk(Path(folder), suffixes))
    return sorted(path for path in paths if is_image(path))


def is_our_result(name: str) -> bool:
    """Tell whether a file is named as a folder run names its outputs, and so is no input."""
    return bool(_RESULT.search(name))


def is_image(path: Path) -> bool:
    """Whether it leads to a file or a zarr store, and not to a folder of them or to nothing."""
    return split_scene(path)[0].is_file() or is_zarr(path)


def walk(
    folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES, progress: Progress = silent
) -> Iterator[str]:
    """The names, from `folder`, of the stores and of the images in files with those `suffixes`.

    Links to folders are followed, each folder once. What is hidden is left out: a wastebasket,
    thumbnails, or the `._name.jpg` that macOS puts beside each file. A subfolder that cannot be
    listed is named too, with a slash at its end.
    """
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Choose a folder of images.")
    if is_zarr(folder):
        yield from _scenes(folder, set(), always_named=True)
        return
    endings = tuple(suffixes)
    seen = set(folder.resolve().parents)  # a link that leads upwards is a loop
    in_sets: set[Path] = set()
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
            name, is_folder = entry.name.lower(), os.path.isdir(entry)  # noqa: PTH112
            if name.startswith("."):
                continue
            if is_folder and not is_zarr(Path(entry)):
                # Links go last, so that a folder with two names is known by its own.
                enqueue = waiting.append if entry.is_symlink() else waiting.appendleft
                enqueue(f"{prefix}{entry.name}/")
            elif not is_folder and name.endswith(PHOTO_SUFFIXES) and name.endswith(endings):
                yield prefix + entry.name
            elif is_folder or name.endswith(endings):
                progress(0.0)
                for scene in _scenes(Path(entry), in_sets):
                    yield f"{prefix}{entry.name}/{scene}".rstrip("/")


def _scenes(path: Path, in_sets: set[Path], always_named: bool = False) -> list[str]:
    """The names of a file's images: "" if it has one, and none if it belongs to another's set."""
    if not is_image(path):  # opening a pipe would never end
        return [""]
    if path.resolve() in in_sets:
        return []
    try:
        with open_scenes(path) as scenes:
            if sets := [scene.files for scene in scenes.values() if len(scene.files) > 1]:
                in_sets.update(*sets)
            elif suffix_of(path) in TIFF_SUFFIXES and _is_part_of_a_set(path):
                return []
            if always_named:
                return [scene.name or "." for scene in scenes.values()]
            return list(scenes) if len(scenes) > 1 else [""]
    except InputError:
        return [""]


def _is_part_of_a_set(path: Path) -> bool:
    """Whether another TIFF, which may come later in the folder, has it among its planes."""
    master = master_of(path)
    if master is None or suffix_of(master) not in TIFF_SUFFIXES:
        return False
    with open_scenes(master) as scenes:
        return any(
            path.resolve() in scene.files and len(scene.files) > 1 for scene in scenes.values()
        )
