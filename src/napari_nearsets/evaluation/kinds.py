"""Telling objects, classes and regions apart, and finding the separate objects in any of them."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy import ndimage
from skimage import measure

from ..core.arrays import AnyArray, Integers, load
from ..core.boxes import blocks, read_box
from ..core.errors import InputError
from ..core.filters import connectivity
from ..core.geometry import Geometry

Kind = Literal["objects", "classes", "regions"]

_MOST_CLASSES = 16
_PLACES = 2.5  # the pieces that a class has on average; an object or a region has about one
_ON_BACKGROUND = 0.3  # the share of the outlines that run along 0
_SIDE, _TRIED = 1024, 12  # of the blocks that are looked at
_SPECK = 0.02  # of a label's largest piece


@dataclass(frozen=True)
class Form:
    """What a label image looks like."""

    kind: Kind
    is_mask: bool = False
    """Whether it has one label besides its background."""


def checked_kind(kind: str | None) -> Kind | None:
    for known in (None, *get_args(Kind)):
        if kind == known:
            return known
    raise InputError(f"The kind must be 'objects', 'classes' or 'regions', not {kind!r}.")


def form_of(labels: AnyArray) -> Form:
    """Judged by one block of one plane, since a tracked object is in many planes but is one thing.

    >>> dots = np.tile([[0, 1, 0, 2]], (1, 3))
    >>> [form_of(at).kind for at in (dots, measure.label(dots), np.array([[1, 1, 2, 3]]))]
    ['classes', 'objects', 'regions']
    """
    plane = _busiest_plane(labels)
    one, other = _sides_of_outlines(plane)
    values = np.union1d(np.r_[one, plane[0, 0]], other)
    on_zero = np.mean((one == 0) | (other == 0)) if one.size else 1
    has_zero = bool(values[0] == 0 and on_zero > _ON_BACKGROUND)
    if has_zero and len(values) <= 2:
        # The block may hold one object of many, so a mask is one by all its pixels.
        top = labels.max()
        is_mask = bool(load([(top > 0) & ((labels == 0) | (labels == top)).all()])[0])
        return Form("classes" if is_mask else "objects", is_mask)
    if len(values) <= _MOST_CLASSES + 1 and _places(plane) >= _PLACES:
        return Form("classes", len(values) == 2)
    return Form("objects" if has_zero else "regions")


def _busiest_plane(labels: AnyArray) -> Integers:
    """Of some blocks, each within a plane, that with the most outline."""
    boxes = list(blocks(labels.shape, _SIDE))
    planes = (
        read_box(labels, box).reshape(-1, box[-1].stop - box[-1].start)
        for box in boxes[:: 1 + len(boxes) // _TRIED]
    )
    return max(planes, key=lambda at: np.count_nonzero(at[:, 1:] != at[:, :-1]))


def _sides_of_outlines(plane: Integers) -> tuple[Integers, Integers]:
    """The two labels at each place where neighbours differ."""
    below, beside = plane[1:] != plane[:-1], plane[:, 1:] != plane[:, :-1]
    return (
        np.concatenate([plane[1:][below], plane[:, 1:][beside]]),
        np.concatenate([plane[:-1][below], plane[:, :-1][beside]]),
    )


def _places(plane: Integers) -> float:
    """How many pieces, specks aside, the labels have on average. The background's do not count."""
    pieces = measure.label(plane, background=-1, connectivity=2).ravel()
    starts = np.flatnonzero(np.diff(pieces, prepend=-1))  # of runs, which are far fewer than pixels
    _, first, numbers = np.unique(pieces[starts], return_index=True, return_inverse=True)
    sizes = np.bincount(numbers, np.diff(starts, append=plane.size)).astype(np.intp)
    owners = np.unique(plane.take(starts[first]), return_inverse=True)[1]
    largest = np.zeros(owners.max() + 1, np.intp)
    np.maximum.at(largest, owners, sizes)
    counts = np.bincount(owners[sizes >= _SPECK * largest[owners]])
    return (
        float(np.delete(counts, 0 if plane.min() == 0 else largest.argmax()).mean())
        if len(counts) > 1
        else 0.0
    )


def separate_objects(
    labels: AnyArray, geometry: Geometry, is_numbered: bool, background: int = 0
) -> AnyArray:
    """A number for each object, and 0 for the background. No object is in two time points.

    Classes fall into their connected parts. Each is numbered by its first pixel, so that an edit
    changes no other's number.
    """
    if is_numbered and not background and not geometry.series_ndim:
        return labels
    values = np.asarray(labels)
    if background:
        values = np.where(values == background, 0, values)
    if is_numbered:
        count = math.prod(values.shape[: geometry.series_ndim])
        times = np.arange(count).reshape(
            values.shape[: geometry.series_ndim] + (1,) * geometry.spatial_ndim
        )
        return np.where(values > 0, values.astype(np.int64) * count + times, 0)
    objects = np.zeros(values.shape, np.int64)
    for value in np.unique(values[values > 0]):
        pieces, count = ndimage.label(values == value, connectivity(geometry.steps))
        inside, firsts = np.flatnonzero(pieces), np.empty(count + 1, np.int64)
        firsts[pieces.take(inside[::-1])] = inside[::-1] + 1
        objects.put(inside, firsts[pieces.take(inside)])
    return objects
