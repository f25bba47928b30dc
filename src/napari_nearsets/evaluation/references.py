"""Reference segmentations: reading them, and the agreement with them that chance would give."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from ..core.arrays import AnyArray, load, shape_text
from ..core.errors import InputError
from ..core.progress import Progress, silent
from ..core.resampling import resample_labels
from ..core.threads import run_each
from ..io.folders import images_in
from ..io.reading import IMAGE_SUFFIXES, OUTLINE_SUFFIXES, FilePath, read_labels
from ..io.sources import as_labels
from .agreement import compare_labels
from .contingency import LEFT_OUT, Longs

REFERENCE_SUFFIXES = frozenset({*IMAGE_SUFFIXES, *OUTLINE_SUFFIXES, ".mat"})


@dataclass(frozen=True, eq=False)
class References:
    """The references of one image."""

    labels: tuple[AnyArray, ...] = ()
    ignore_zero: bool = False
    """Whether 0 in them means "not labelled", and not "background"."""

    def scored(self, block: Longs) -> Longs:
        """Some of a reference's pixels, with those that take no part marked."""
        return np.where(block == 0, LEFT_OUT, block) if self.ignore_zero else block


def as_references(sources: Any, shape: tuple[int, ...], *, ignore_zero: bool = False) -> References:
    """An array or a file, or a list of them, as references for an image of `shape`."""
    found = _segmentations(sources)
    return References(tuple(as_labels(one, shape, "references") for one in found), ignore_zero)


def read_references(path: FilePath) -> list[AnyArray]:
    """The segmentations in a file: one in a label image, several in a `.mat` file of BSDS."""
    if Path(path).suffix.lower() != ".mat":
        return [read_labels(path)]
    try:
        contents = loadmat(os.fspath(path))
        if "segs" in contents:
            return list(contents["segs"].ravel())
        return [entry["Segmentation"][0, 0] for entry in contents["groundTruth"].ravel()]
    except Exception as error:  # the parser raises every kind of exception on a damaged file
        reason = getattr(error, "strerror", None) or "it holds no BSDS groundTruth or segs"
        raise InputError(f"Cannot read {os.fspath(path)}: {reason}.") from error


def expected_pr(
    references: References, baseline: Any, missing: AnyArray | None, progress: Progress = silent
) -> float:
    """The PR that a reference of an arbitrary image gets: NPR's zero.

    `baseline` is a folder with a file for each image, or a list with each image's references.
    """
    if not references.labels:
        raise InputError("A baseline is for NPR, which needs references. Give some.")
    shape = references.labels[0].shape
    if len(shape) > 2:
        raise InputError("NPR is for one plane. Choose a plane, or leave out the baseline.")
    images = (
        images_in(baseline, REFERENCE_SUFFIXES)
        if isinstance(baseline, str | os.PathLike)
        else list(baseline)
    )
    if not images:
        raise InputError("The baseline has no segmentations. Give label images or .mat files.")
    ours = [references.scored(np.array(r, np.int64, order="C")) for r in load(references.labels)]
    for reference in ours if missing is not None else ():
        reference[np.asarray(missing)] = LEFT_OUT

    def mean_pr(image: Any) -> float:
        theirs = [_fitted(as_labels(one), shape) for one in _segmentations(image)]
        if not theirs:
            raise InputError("An image of the baseline has no segmentation. Leave it out.")
        return float(np.mean([one.rand for a in theirs for one in compare_labels(a, ours)]))

    return float(np.mean(run_each(mean_pr, images, progress)))


def _segmentations(sources: Any) -> list[Any]:
    if sources is None:
        return []
    if isinstance(sources, str | os.PathLike):
        is_outlines = Path(sources).suffix.lower() in OUTLINE_SUFFIXES  # which need the shape
        return [sources] if is_outlines else read_references(sources)
    if isinstance(sources, list | tuple) and not _is_nested_image(sources):
        return [one for source in sources for one in _segmentations(source)]
    return [sources]


def _is_nested_image(items: Any) -> bool:
    """Whether a list is the rows of one image, and not several images."""
    first = items[0] if len(items) else None
    return isinstance(first, list | tuple) and bool(first) and isinstance(first[0], int | float)


def _fitted(labels: AnyArray, shape: tuple[int, ...]) -> Longs:
    """Transposed if it has the other orientation, and resized by nearest neighbour."""
    if labels.ndim != 2:
        raise InputError(f"A baseline needs planes, but one is {shape_text(labels.shape)}.")
    if (labels.shape[0] - labels.shape[1]) * (shape[0] - shape[1]) < 0:
        labels = labels.T
    steps = np.divide(labels.shape, shape)
    to_labels = np.vstack([np.column_stack([np.diag(steps), (steps - 1) / 2]), [0, 0, 1]])
    return np.ascontiguousarray(resample_labels(labels, to_labels, shape), np.int64)
