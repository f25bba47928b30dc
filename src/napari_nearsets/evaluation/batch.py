"""Matching the files of folders of images, labels and references by name."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError
from ..io.cache import absolute
from ..io.folders import images_in
from ..io.reading import OUTLINE_SUFFIXES
from ..io.scenes import IMAGE_SUFFIXES, suffix_of
from .references import REFERENCE_SUFFIXES

ENDINGS = (
    *("_cp_masks", "_masks", "_mask", "_labels", "_label", "_gt", "_rois"),
    *(".labels", ".objects", ".accepted"),
)
"""What tools add to an image's name for its labels. Those with a dot are our own."""
_TRUTH = "_gt"
_BY_PRODUCTS = ("_flows", "_dp", "_outlines", "_cp_output", ".strokes", ".proposed")
_LABEL_SUFFIXES = frozenset({*IMAGE_SUFFIXES, *OUTLINE_SUFFIXES})


@dataclass(frozen=True)
class Match:
    image: Path
    labels: Path
    references: tuple[Path, ...]


def match_folders(
    images: Path, labels: Path, references: Sequence[Path] = ()
) -> tuple[list[Match], dict[Path, str]]:
    """The files that belong together, and why each of the others has no partner.

    Names are paths within the folder, without suffixes and in any letter case: `day1/a.jpg` goes
    with `day1/a.png`, with `day1/a_cp_masks.tif` or another of the `ENDINGS`, and with
    `day1/a.jpg.labels.tif`. Among the images, only a file with such an ending is labels. Where
    labels and references share a folder, the references end in `_gt`.
    """
    folders = [images, labels, *references]
    among_images, among_labels = (
        [folder.resolve() == at.resolve() for folder in folders] for at in (images, labels)
    )
    image_files = _files(images, IMAGE_SUFFIXES, folders)
    # A folder of images may hold masks also when those to score are elsewhere.
    names = {key.casefold() for image in image_files for key in _keys(image.relative_to(images))}
    image_files = [
        path
        for path in image_files
        if names.isdisjoint(_bare(_stem(path.relative_to(images)), (*ENDINGS, *_BY_PRODUCTS)))
    ]
    exact, folded = defaultdict(list), defaultdict(list)
    for image in image_files:
        for key in _keys(image.relative_to(images)):
            exact[key].append(image)
            folded[key.casefold()].append(image)

    left: dict[Path, str] = {}
    are_images = set(map(absolute, image_files))

    def partners(k: int, suffixes: Collection[str]) -> dict[Path, list[Path]]:
        found = defaultdict(list)
        for path in _files(folders[k], suffixes, folders):
            stem = _stem(path.relative_to(folders[k]))
            if among_images[k] and absolute(path) in are_images:
                continue
            is_truth = stem.casefold().endswith(_TRUTH)
            if among_labels[k] and any(among_labels[2:]) and is_truth != (k > 1):
                continue
            keys = [stem.casefold(), *_bare(stem, ENDINGS)]
            key = next((at for at in keys if at in folded), None)
            claimed = [] if key is None else exact.get(stem[: len(key)]) or folded[key]
            if len(claimed) == 1:
                found[claimed[0]].append(path)
            elif claimed:
                left[path] = f"several images have its name: {_listed(claimed)}"
            elif not _bare(stem, _BY_PRODUCTS):
                left[path] = "no image"
        return found

    labels_of = partners(1, _LABEL_SUFFIXES)
    if among_images[1] and not labels_of:
        raise InputError(
            "The images and the labels must be in different folders, unless the labels' names "
            "end in _masks, _cp_masks, _mask or _labels."
        )
    references_of = [partners(k, REFERENCE_SUFFIXES) for k in range(2, len(folders))]
    matches = []
    for image in image_files:
        own = tuple(path for found in references_of for path in found[image])
        matches += [Match(image, path, own) for path in labels_of[image]]
        if not labels_of[image]:
            left |= dict.fromkeys((image, *own), "no labels")
            continue
        notes = ["no reference, so scored without one"] if references and not own else []
        if labels_of[image][1:]:
            notes += [f"several labels, so a row for each: {_listed(labels_of[image])}"]
        notes += [
            f"several references in one folder, all used: {_listed(found[image])}"
            for found in references_of
            if found[image][1:]
        ]
        if notes:
            left[image] = "; ".join(notes)
    return matches, left


def _keys(name: Path) -> set[str]:
    return {_stem(name), str(name)}


def _bare(stem: str, endings: Sequence[str]) -> list[str]:
    """In lower case, without each of the endings that it has."""
    stem = stem.casefold()
    return [stem.removesuffix(at) for at in endings if stem.endswith(at)]


def _listed(paths: Sequence[Path]) -> str:
    return ", ".join(path.name for path in paths)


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
