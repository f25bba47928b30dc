"""Listing the images of a folder, and pairing them by name with their labels and references."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from ..core.errors import InputError
from ..evaluation.references import REFERENCE_SUFFIXES
from ..io.cache import absolute
from ..io.folders import images_in, is_our_result
from ..io.reading import OUTLINE_SUFFIXES
from ..io.scenes import IMAGE_SUFFIXES, suffix_of
from ..io.zarrs import is_zarr

ENDINGS = (
    *("_cp_masks", "_masks", "_mask", "_labels", "_label", "_gt", "_rois"),
    *(".labels", ".objects", ".accepted"),
)
"""What tools add to an image's name for its labels. Those with a dot are our own."""
_TRUTH = "_gt"
_BY_PRODUCTS = ("_flows", "_dp", "_outlines", "_cp_output", ".strokes", ".proposed")
_LABEL_SUFFIXES = frozenset({*IMAGE_SUFFIXES, *OUTLINE_SUFFIXES})


PROJECT_FILE = "nearsets-project.json"


@dataclass(frozen=True)
class Item:
    """One image of a run, with the files that belong to it."""

    image: Path
    labels: Path | None = None
    references: tuple[Path, ...] = ()
    name: str = ""
    """Its path within the folder, in a project."""
    segmenter: str = ""
    """Whose labels these are, if several are compared."""

    @property
    def files(self) -> list[Path]:
        return list(filter(None, (self.image, self.labels, *self.references)))

    def absolute(self) -> "Item":
        """Give the same item for a process with another working directory."""
        labels, references = self.labels and absolute(self.labels), map(absolute, self.references)
        return replace(self, image=absolute(self.image), labels=labels, references=(*references,))

    @property
    def names(self) -> dict[str, str]:
        """The first columns of its rows in a table."""
        labels = {"labels": str(self.labels)} if self.labels else {}
        segmenter = {"segmenter": self.segmenter} if self.segmenter else {}
        return {"image": self.name or str(self.image)} | labels | segmenter


def images_of(folder: Path, output: Path, leave_out: Collection[Path] = ()) -> dict[str, Path]:
    """Return the images to label, by their paths within the folder. No result is among them."""
    images, others = _images(folder, [output]), set(map(absolute, leave_out))
    if output.is_file() or absolute(folder).is_relative_to(absolute(output)):
        raise InputError(f"The output must be a folder of its own, not {output}.")
    named = {
        path.relative_to(folder).as_posix(): path for path in images if absolute(path) not in others
    }
    if not named:
        raise InputError(f"There are no images in {folder}.")
    return named


def images_by_name(folder: Path, others: Sequence[Path]) -> dict[str, list[Path]]:
    """Group a folder's images by their paths within it, without suffixes and in lower case."""
    named = defaultdict(list)
    for path in _images(folder, others):
        named[_stem(path.relative_to(folder)).casefold()].append(path)
    return named


def is_folder(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path)


def segmenters_of(labels: Sequence[Path]) -> dict[str, Path]:
    """Name the segmenters by as many parts of their paths as tell them apart. One needs no name."""
    if len(paths := {absolute(path): path for path in labels}) == 1:
        return {"": labels[0]}
    ends = ({"/".join(path.parts[-k:]): given for path, given in paths.items()} for k in count(1))
    return next(named for named in ends if len(named) == len(paths))


def pair_segmenters(
    images: Path, labels: Mapping[str, Path], references: Sequence[Path] = ()
) -> tuple[list[Item], dict[Path, str]]:
    """Pair the files of one segmenter or more, as `pair_files` does."""
    if not labels:
        raise InputError("Give the labels of at least one segmenter.")
    items: list[Item] = []
    left: dict[Path, str] = {}
    for name, folder in labels.items():
        own, unmatched = pair_files(images, folder, references, list(labels.values()))
        items += [replace(item, segmenter=name) for item in own]
        left |= {path: reason + f" ({name})" * bool(name) for path, reason in unmatched.items()}
    # An image's items come together, so that it is prepared only once.
    places = {image: k for k, image in enumerate(dict.fromkeys(item.image for item in items))}
    return sorted(items, key=lambda item: places[item.image]), left


def pair_files(
    images: Path, labels: Path, references: Sequence[Path] = (), others: Sequence[Path] = ()
) -> tuple[list[Item], dict[Path, str]]:
    """Return the files that belong together, and why each of the others has no partner.

    Single files are one item. In folders, they are paired by name.
    Names are paths within the folder, without suffixes and in any letter case: `day1/a.jpg` goes
    with `day1/a.png`, with `day1/a_cp_masks.tif` or another of the `ENDINGS`, and with
    `day1/a.jpg.labels.tif`. Among the images, only a file with such an ending is labels. Where
    labels and references share a folder, the references end in `_gt`. The files of `others`, which
    may lie within these folders, are left out.
    """
    folders = [images, labels, *references]
    for path in folders:
        if not (path.exists() or path.parent.is_file()):
            raise InputError(f"There is no file or folder {path}.")
        if is_folder(path) != is_folder(images):
            raise InputError(f"Give all files or all folders, not both {images} and {path}.")
    if not is_folder(images):
        return [Item(images, labels, tuple(references))], {}
    image_files = _images(images, [*folders, *others])
    among_images, among_labels = (
        [folder.resolve() == one.resolve() for folder in folders] for one in (images, labels)
    )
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
        by_image = defaultdict(list)
        for path in _files(folders[k], suffixes, [*folders, *others]):
            stem = _stem(path.relative_to(folders[k]))
            if among_images[k] and absolute(path) in are_images:
                continue
            is_truth = stem.casefold().endswith(_TRUTH)
            if among_labels[k] and any(among_labels[2:]) and is_truth != (k > 1):
                continue
            keys = [stem.casefold(), *_bare(stem, ENDINGS)]
            key = next((key for key in keys if key in folded), None)
            claimed = [] if key is None else exact.get(stem[: len(key)]) or folded[key]
            if len(claimed) == 1:
                by_image[claimed[0]].append(path)
            elif claimed:
                left[path] = f"several images have its name: {_listed(claimed)}"
            elif not _bare(stem, _BY_PRODUCTS):
                left[path] = "no image"
        return by_image

    labels_of = partners(1, _LABEL_SUFFIXES)
    if among_images[1] and not labels_of:
        raise InputError(
            "The images and the labels must be in different folders, unless the labels' names "
            "end in _masks, _cp_masks, _mask or _labels."
        )
    references_of = [partners(k, REFERENCE_SUFFIXES) for k in range(2, len(folders))]
    items = []
    for image in image_files:
        truths = tuple(path for files in references_of for path in files[image])
        items += [Item(image, path, truths) for path in labels_of[image]]
        if not labels_of[image]:
            left |= dict.fromkeys((image, *truths), "no labels")
            continue
        notes = ["no reference, so scored without one"] if references and not truths else []
        if labels_of[image][1:]:
            notes += [f"several labels, so a row for each: {_listed(labels_of[image])}"]
        notes += [
            f"several references in one folder, all used: {_listed(files[image])}"
            for files in references_of
            if files[image][1:]
        ]
        if notes:
            left[image] = "; ".join(notes)
    if not items:
        raise InputError(f"No image in {images} has labels of the same name in {labels}.")
    return items, left


def _keys(name: Path) -> set[str]:
    return {_stem(name), str(name)}


def _bare(stem: str, endings: Sequence[str]) -> list[str]:
    """Return the stem in lower case, without each of the endings that it has."""
    stem = stem.casefold()
    return [stem.removesuffix(ending) for ending in endings if stem.endswith(ending)]


def _listed(paths: Sequence[Path]) -> str:
    return ", ".join(path.name for path in paths)


def _stem(name: Path) -> str:
    """Drop a suffix, which may have two parts. A dot in a scene's name starts none."""
    suffix = suffix_of(name)
    is_known = suffix in REFERENCE_SUFFIXES or suffix == ".zarr"
    return str(name)[: -len(suffix)].removesuffix(".ome") if is_known else str(name)


def _images(folder: Path, folders: Sequence[Path]) -> list[Path]:
    return [
        path for path in _files(folder, IMAGE_SUFFIXES, folders) if not is_our_result(path.name)
    ]


def _files(folder: Path, suffixes: Collection[str], folders: Sequence[Path]) -> list[Path]:
    """List a folder's files, but not those of a project or another of the `folders` within it."""
    paths, root = images_in(folder, suffixes), folder.resolve()
    parents = {parent for path in paths for parent in path.relative_to(folder).parents[:-1]}
    inner = {parent for parent in parents if (folder / parent / PROJECT_FILE).exists()}
    inner |= {
        other.relative_to(root) for other in map(Path.resolve, folders) if root in other.parents
    }
    if (folder / PROJECT_FILE).exists():
        inner |= {
            parent for parent in parents if parent.parts[0].startswith(("annotations", "conflict"))
        }
    return [path for path in paths if inner.isdisjoint(path.relative_to(folder).parents)]
