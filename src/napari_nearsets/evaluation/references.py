"""Reference segmentations: reading them, and the agreement with them that chance would give."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy.io import loadmat

from ..core.arrays import AnyArray, shape_text
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.progress import Progress, silent
from ..core.resampling import resample_labels
from ..core.threads import run_each
from ..io.folders import images_in
from ..io.reading import IMAGE_SUFFIXES, OUTLINE_SUFFIXES, FilePath
from ..io.scenes import suffix_of
from ..io.sources import LabelsLike, as_labels
from ..objects.model import stated_background
from .contingency import Longs
from .reference_scores import agreement
from .tally import Overlaps, Tally

REFERENCE_SUFFIXES = frozenset({*IMAGE_SUFFIXES, *OUTLINE_SUFFIXES, ".mat"})
ReferencesLike: TypeAlias = LabelsLike | Sequence[LabelsLike] | None


def as_references(
    sources: ReferencesLike, shape: tuple[int, ...], ignore: int | None = None
) -> list[tuple[AnyArray, int | None]]:
    """Take arrays or files as references for an image, each with any background that it names."""
    return [
        (as_labels(source, shape, "references", min(0, ignore or 0)), stated_background(source))
        for source in _segmentations(sources)
    ]


def read_references(path: FilePath) -> list[AnyArray]:
    """Read the segmentations in a `.mat` file of BSDS."""
    try:
        contents = loadmat(os.fspath(path))
        if "segs" in contents:
            return list(contents["segs"].ravel())
        return [entry["Segmentation"][0, 0] for entry in contents["groundTruth"].ravel()]
    except Exception as error:  # the parser raises every kind of exception on a damaged file
        reason = getattr(error, "strerror", None) or "it holds no BSDS groundTruth or segs"
        raise InputError(f"Cannot read {os.fspath(path)}: {reason}.") from error


def expected_pr(
    references: Sequence[Overlaps],
    baseline: FilePath | Sequence[ReferencesLike],
    missing: AnyArray | None,
    progress: Progress = silent,
) -> float:
    """Return the PR that a reference of an arbitrary image gets, which is the zero of NPR.

    `baseline` is a folder with a file for each image, or a list with each image's references.
    """
    if not references:
        raise InputError("A baseline is for NPR, which needs references. Give some.")
    shape = references[0].others.shape
    if len(shape) > 2:
        raise InputError("NPR is for one plane. Choose a plane, or leave out the baseline.")
    images: Sequence[Any] = (
        images_in(baseline, REFERENCE_SUFFIXES)
        if isinstance(baseline, str | os.PathLike)
        else list(baseline)
    )
    if not images:
        raise InputError("The baseline has no segmentations. Give label images or .mat files.")

    def mean_pr(image: ReferencesLike) -> float:
        tables = [
            table
            for labels in _segmentations(image)
            for table in Tally(_fitted(as_labels(labels), shape), Geometry.of(2), missing).tables(
                *references
            )
        ]
        if not tables:
            raise InputError("An image of the baseline has no segmentation. Leave it out.")
        return float(np.mean([agreement(table).rand for table in tables]))

    return float(np.mean(run_each(mean_pr, images, progress)))


def _segmentations(sources: Any) -> list[Any]:
    if sources is None:
        return []
    if isinstance(sources, str | os.PathLike):
        return read_references(sources) if suffix_of(sources) == ".mat" else [sources]
    if isinstance(sources, list | tuple) and not _is_nested_image(sources):
        return [one for source in sources for one in _segmentations(source)]
    return [sources]


def _is_nested_image(items: Sequence[Any]) -> bool:
    """Tell whether a list is the rows of one image, and not several images."""
    first = items[0] if len(items) else None
    return isinstance(first, list | tuple) and bool(first) and isinstance(first[0], int | float)


def _fitted(labels: AnyArray, shape: tuple[int, ...]) -> Longs:
    """Transpose labels of the other orientation, and resize them by nearest neighbour."""
    if labels.ndim != 2:
        raise InputError(f"A baseline needs planes, but one is {shape_text(labels.shape)}.")
    if (labels.shape[0] - labels.shape[1]) * (shape[0] - shape[1]) < 0:
        labels = labels.T
    steps = np.divide(labels.shape, shape)
    to_labels = np.vstack([np.column_stack([np.diag(steps), (steps - 1) / 2]), [0, 0, 1]])
    return np.ascontiguousarray(resample_labels(labels, to_labels, shape), np.int64)
