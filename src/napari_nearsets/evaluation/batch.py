"""Matching the files of folders of images, labels and references by name."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError
from ..io.folders import images_in
from ..io.reading import OUTLINE_SUFFIXES
from ..io.scenes import IMAGE_SUFFIXES, suffix_of
from .references import REFERENCE_SUFFIXES


@dataclass(frozen=True)
class Match:
    image: Path
    labels: Path
    references: tuple[Path, ...]


def match_folders(
    images: Path, labels: Path, references: Sequence[Path] = ()
) -> tuple[list[Match], dict[Path, str]]:
    """The files that belong together, and why each of the others has no partner.

    Names are paths within the folder, without suffixes: `day1/a.jpg` goes with `day1/a.png`, and
    with `day1/a.jpg.labels.tif`, as `nearsets propagate` names its results.
    """
    folders = [images, labels, *references]
    if len({folder.resolve() for folder in folders[:2]}) < 2:
        raise InputError("The images and the labels must be in different folders.")
    image_files = _files(images, IMAGE_SUFFIXES, folders)
    owners = defaultdict(list)
    for image in image_files:
        name = image.relative_to(images)
        for key in {_stem(name), str(name), f"{name}.labels"}:
            owners[key].append(image)

    left: dict[Path, str] = {}

    def partners(folder: Path, suffixes: Collection[str]) -> dict[Path, list[Path]]:
        found = defaultdict(list)
        for path in _files(folder, suffixes, folders):
            claimed = owners.get(_stem(path.relative_to(folder)), [])
            if len(claimed) == 1:
                found[claimed[0]].append(path)
            else:
                left[path] = "several images have its name" if claimed else "no image"
        return found

    labels_of = partners(labels, {*IMAGE_SUFFIXES, *OUTLINE_SUFFIXES})
    references_of = [partners(folder, REFERENCE_SUFFIXES) for folder in references]
    matches = []
    for image in image_files:
        own = tuple(path for found in references_of for path in found[image])
        matches += [Match(image, path, own) for path in labels_of[image]]
        if not labels_of[image]:
            left |= dict.fromkeys((image, *own), "no labels")
        elif references and not own:
            left[image] = "no reference, so scored without one"
    return matches, left


def _stem(name: Path) -> str:
    """Without its suffix, which may have two parts. A dot in a scene's name starts none."""
    suffix = suffix_of(name)
    is_known = suffix in REFERENCE_SUFFIXES or suffix == ".zarr"
    return str(name)[: -len(suffix)].removesuffix(".ome") if is_known else str(name)


def _files(folder: Path, suffixes: Collection[str], folders: Sequence[Path]) -> list[Path]:
    """A folder's files, less those of any of the other `folders` that lies within it."""
    root = folder.resolve()
    inner = [other for other in map(Path.resolve, folders) if root in other.parents]
    return [
        path
        for path in images_in(folder, suffixes)
        if not any(map(path.parent.resolve().is_relative_to, inner))
    ]
