"""The objects of an image: what finding, measuring, scoring and proof-reading all work on."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from skimage import measure

from ..core.arrays import AnyArray, Integers, Mask, check_fits, is_lazy
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.picture import Picture
from ..io.label_files import read_label_names
from ..io.sources import LabelsLike, as_labels
from .kinds import Kind, guess_kind
from .sums import Sums, sums_of

MAX_LAZY_PIXELS = 2**28
CONFIDENCE, MOTHER = "confidence_estimate", "mother"
_SPECK = 0.1  # An object below this share of the median size is a slip of the brush.


class Verdict(NamedTuple):
    """The user's word that an object is right, or that a place holds none.

    The first lapses when the object is edited, and the second when an object is put there.
    """

    position: tuple[int, ...]
    """The pixel at the object's centroid, or a pixel of the place."""
    pixels: int
    """The object's size, or 0 for a place that holds none."""


@dataclass(frozen=True, eq=False)
class Objects:
    """A label image read as separate objects, with what is known of each. See `as_objects`.

    Examples
    --------
    >>> objects = as_objects([[0, 7, 7, 0, 9, 0]])
    >>> objects.table[["label", "pixels", "status"]]
       label  pixels    status
    0      7       2  proposed
    1      9       1  proposed
    """

    source: AnyArray
    """The label image as it was given."""
    geometry: Geometry
    kind: Kind = "objects"
    background: int = 0
    """The label of `source` that is no object, besides 0."""
    is_mask: bool = False
    """Whether `source` has one label besides its background."""
    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each label's `confidence_estimate`, `class` and `mother`, where those are known."""
    proposed: AnyArray | None = None
    """The labels as we found them, if we did. What differs from them is the user's work."""
    verdicts: Sequence[Verdict] = ()
    diameter: float | None = None
    """The width in pixels of the objects that we looked for, if we found them."""
    class_marks: Sequence[tuple[tuple[int, ...], str]] = ()
    """The pixels that the user has clicked as examples of a class, each with its name."""

    @property
    def is_numbered(self) -> bool:
        """Whether a label of `source` is one object, and not each of its connected parts."""
        return not self.is_mask and self.kind != "classes"

    @property
    def labels(self) -> AnyArray:
        """A number for each object, and 0 for the background."""
        return self._numbered[0]

    @property
    def is_renumbered(self) -> bool:
        """Whether `labels` are new numbers, since several objects share a label of `source`."""
        return self._numbered[1] is not None

    @cached_property
    def ids(self) -> AnyArray:
        """The same, with no number in two time points. `source_labels` leads back."""
        if self._times == 1:
            return self.labels
        series, labels = self.geometry.series_ndim, in_memory(self.labels)
        shape = labels.shape[:series] + (1,) * self.geometry.spatial_ndim
        times = np.arange(self._times).reshape(shape)
        return np.where(labels > 0, labels.astype(np.int64) * self._times + times, 0)

    def source_labels(self, ids: Integers) -> Integers:
        """Return the label in `source` of each of some `ids`."""
        numbers, sources = ids // self._times, self._numbered[1]
        return numbers if sources is None else sources[numbers]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each object at each time point, with its `features`.

        `position` is the pixel at its centroid, and `box` has a slice for each axis. `status` is
        "accepted" after a verdict, "corrected" after an edit of what we found, or "proposed".
        """
        sums, series = sums_of(self.labels, self.geometry), series_columns(self.geometry)
        table = pd.DataFrame({"label": sums.labels, **dict(zip(series, sums.times, strict=True))})
        first, last = (np.vstack([sums.times, ends]).T for ends in sums.bounds)
        starts, stops = first.tolist(), (last + 1).tolist()
        table["pixels"] = sums.pixels
        table["position"] = list(map(tuple, sums.positions.tolist()))
        boxes = (tuple(map(slice, *ends)) for ends in zip(starts, stops, strict=True))
        table["box"] = pd.Series(boxes, dtype=object)
        table["status"] = self.status_of(sums)
        return table.join(self.features, on="label")

    def status_of(self, sums: Sums) -> NDArray[np.str_]:
        """Return the `status` of each object, from sums that have been made already."""
        return np.select(
            [self.has_verdict(sums.positions, sums.pixels), np.isin(sums.labels, self.corrected)],
            ["accepted", "corrected"],
            "proposed",
        )

    @cached_property
    def corrected(self) -> Integers:
        """The labels that are not exactly as we found them, or that the user has drawn."""
        if self.proposed is None:
            return np.empty(0, np.int64)
        differs = self.labels != self.proposed
        return np.setdiff1d(np.union1d(self.labels[differs], self.proposed[differs]), [0])

    @property
    def is_worked_on(self) -> bool:
        """Whether the user has given a verdict, or has changed anything that we found."""
        return bool(self.verdicts or len(self.corrected))

    @property
    def confirmed(self) -> Integers:
        """The labels that the user has accepted, corrected or drawn."""
        if not self.verdicts:
            return self.corrected
        return np.asarray(self.table["label"][self.table["status"] != "proposed"])

    @property
    def examples(self) -> Integers:
        """The `confirmed` labels that show what objects are like, which a speck does not."""
        numbers, sizes = np.unique(self.labels[self.labels != 0], return_counts=True)
        return np.intersect1d(self.confirmed, numbers[sizes >= _SPECK * np.median([*sizes] or 0)])

    def has_verdict(self, positions: Integers, pixels: Integers) -> Mask:
        """Tell which of some objects, by their centroids and sizes, the user has called right."""
        given = set(self.verdicts)
        accepted = np.isin(pixels, [verdict.pixels for verdict in given])
        objects = zip(positions[accepted].tolist(), pixels[accepted].tolist(), strict=True)
        accepted[accepted] = [(tuple(position), size) in given for position, size in objects]
        return accepted

    def rejected_among(self, others: Integers) -> Integers:
        """Return the labels of other objects that lie where the user has said that none is.

        That is on a verdict, or mostly on what the user has deleted of what we found.
        """
        places = [position for position, pixels in self.verdicts if not pixels]
        rejected = [others[place] for place in places if not self.labels[place]]
        if self.proposed is not None and len(self.corrected):
            deleted = others[(self.labels == 0) & (self.proposed != 0)]
            sizes = np.bincount(others.ravel())
            rejected += list(np.flatnonzero(2 * np.bincount(deleted, None, len(sizes)) > sizes))
        return np.setdiff1d(np.array(rejected, np.int64), [0])

    def without(self, unwanted: Integers) -> "Objects":
        """Return the objects as if some labels had never been found."""

        def cleared(labels: AnyArray) -> AnyArray:
            return labels * ~np.isin(labels, unwanted)

        if not len(unwanted):
            return self
        proposed = None if self.proposed is None else cleared(self.proposed)
        return replace(self, source=cleared(self.source), proposed=proposed)

    @property
    def _times(self) -> int:
        return math.prod(self.source.shape[: self.geometry.series_ndim])

    @cached_property
    def _numbered(self) -> tuple[AnyArray, Integers | None]:
        """The labels and, if they are new ones, the label in `source` of each."""
        labels = self.source * (self.source != self.background) if self.background else self.source
        if self.is_numbered:
            return labels, None
        labels = in_memory(labels)
        parts = connected_parts(labels, self.geometry)
        count, frames = parts.max(), parts.reshape(self._times, -1)
        if self.is_mask and count <= self._times and count == frames.any(axis=1).sum():
            return labels, None  # It is one object, which keeps its label.
        sources, flat = np.zeros(count + 1, np.int64), parts.ravel()
        starts = np.r_[
            0, 1 + np.flatnonzero(flat[1:] != flat[:-1])
        ]  # Runs are far fewer than pixels.
        sources[flat[starts]] = labels.flat[starts]
        return parts, sources


def as_objects(
    labels: LabelsLike | Objects,
    like: Picture | Geometry | None = None,
    *,
    kind: Kind | None = None,
    background: int | None = None,
) -> Objects:
    """Read any label image as objects: numbered ones, a mask, or a fill from strokes.

    The objects of a mask or a fill are its connected parts, whose pixels meet side by side.

    Parameters
    ----------
    labels
        An array, or a file of labels or outlines. `Objects` are returned as they are.
    like
        The picture that they belong to, or its geometry. By default a stack is a volume.
    kind
        "objects" or "regions" if a label is one thing, and "classes" if it is a kind of thing.
        By default that is guessed from how many pieces the labels have.
    background
        The label that is no object, besides 0. By default it is the one that a file names
        "background". Otherwise labels that do not lie on 0 have the one that surrounds them.

    Returns
    -------
    Objects
        Its `labels` number the objects, and its `table` has a row for each.

    Examples
    --------
    >>> as_objects([[1, 2, 1, 2, 2, 1]]).labels
    array([[0, 1, 0, 2, 2, 0]], dtype=int32)
    """
    if isinstance(labels, Objects):
        return labels
    if kind not in (None, *get_args(Kind)):
        raise InputError(f"The kind must be 'objects', 'classes' or 'regions', not {kind!r}.")
    source = as_labels(labels, like.shape if isinstance(like, Picture) else None)
    if source.ndim < 2:
        raise InputError("Labels need a height and a width, but these have fewer than two axes.")
    background = stated_background(labels) if background is None else background
    guess = guess_kind(source, background)
    geometry = like.geometry if isinstance(like, Picture) else like or Geometry.of(source.ndim)
    return Objects(source, geometry, kind or guess.kind, guess.background, guess.is_mask)


def approvals_of(table: pd.DataFrame) -> list[Verdict]:
    """Give the verdict that they are right to those rows of `Objects.table` that lack it."""
    new = table[table["status"] != "accepted"]
    return list(map(Verdict, new["position"], new["pixels"].tolist()))


def stated_background(labels: object) -> int | None:
    """Return the label that a file names "background", if it does."""
    if not isinstance(labels, str | os.PathLike):
        return None
    return named_background(read_label_names(labels))


def named_background(names: Mapping[int, str]) -> int | None:
    return next((label for label, name in names.items() if name.casefold() == "background"), None)


def connected_parts(labels: Integers, geometry: Geometry) -> Integers:
    """Number the connected pieces of each label but 0. None is in two time points."""
    parts, count = np.empty(labels.shape, np.int32), 0
    for time in np.ndindex(labels.shape[: geometry.series_ndim]):
        pieces, more = measure.label(labels[time], return_num=True, connectivity=1)
        parts[time], count = np.where(pieces, pieces + count, 0) if count else pieces, count + more
    return parts


def in_memory(labels: AnyArray) -> Integers:
    if is_lazy(labels):
        check_fits(labels.shape, MAX_LAZY_PIXELS, "labels in memory", "Use a part of the image.")
    return np.asarray(labels)


def series_columns(geometry: Geometry) -> list[str]:
    """Name the columns that give a row's time point: "t", or "q0" and "q1" if axes repeat."""
    axes = geometry.axes[: geometry.series_ndim]
    return [axis if axes.count(axis) == 1 else f"{axis}{k}" for k, axis in enumerate(axes)]
