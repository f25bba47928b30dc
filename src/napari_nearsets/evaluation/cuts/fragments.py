"""A mask broken into the basins of its peaks. Every candidate object is a union of those."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ...core.arrays import Integers, Mask, Singles
from ...core.filters import depth_of, gaussian
from .field import Field

BACKGROUND, OUTSIDE = -1, -2
"""What a fragment borders on, where that is no other fragment."""

_SMOOTHING = 0.12  # σ of the depth, in radii
_DEEP = 0.6  # in radii; deeper than that, only the likeness parts objects


@dataclass(frozen=True, eq=False)
class Borders:
    """A row for each fragment and each thing that it touches, in order of fragment."""

    fragment: Integers
    other: Integers
    area: Singles
    edge: Singles
    """Summed over the area, as is `beyond`."""
    beyond: Singles
    """The likeness of the pixels on the other side."""
    neck: Singles
    """The greatest depth along it."""
    saddle: Singles
    """The greatest height along it."""


@dataclass(frozen=True, eq=False)
class Fragments:
    """The pieces of some masks. Pieces of different masks may overlap, and share no border."""

    pixels: Integers
    """Flat indices into the field, in order of fragment."""
    sizes: Integers
    depth: Singles
    """The fragment of each of `pixels`."""
    peaks: Singles
    """The greatest height in each fragment."""
    borders: Borders

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    @classmethod
    def joined(cls, parts: Sequence["Fragments"]) -> "Fragments":
        offsets = np.cumsum([0] + [len(part.sizes) for part in parts])
        borders = {
            column.name: np.concatenate([getattr(part.borders, column.name) for part in parts])
            for column in fields(Borders)
        }
        shift = np.repeat(offsets[:-1], [len(part.borders.area) for part in parts])
        borders["fragment"] += shift
        borders["other"] += shift * (borders["other"] >= 0)
        pixels, sizes, depth, peaks = (
            np.concatenate([getattr(part, column.name) for part in parts])
            for column in fields(cls)[:-1]
        )
        return cls(pixels, sizes, depth, peaks, Borders(**borders))


def fragments_of(field: Field, mask: Mask, labels: Integers | None = None) -> list[Fragments]:
    """The mask broken at its necks, and again at its seams of low likeness.

    With `labels`, only the first, and no fragment holds two of those.
    """
    depth = depth_of(mask, field.steps)
    smooth = gaussian(depth, _SMOOTHING * field.radius, field.steps)
    heights = [smooth]
    if labels is None:
        heights.append(field.likeness.clip(1e-3) * np.minimum(smooth, _DEEP * field.radius))
    return [_break(field, mask, depth, height, labels) for height in heights]


def _break(
    field: Field, mask: Mask, depth: Singles, height: Singles, labels: Integers | None
) -> Fragments:
    # Neighbours are found by adding to flat indices, so every array gets a margin of one pixel.
    padded_shape = tuple(length + 2 for length in mask.shape)
    strides = [math.prod(padded_shape[axis + 1 :]) for axis in range(mask.ndim)]
    pixels, places = np.flatnonzero(mask), np.flatnonzero(np.pad(mask, 1))
    heights = np.full(math.prod(padded_shape), -np.inf, np.float32)
    heights[places] = own_height = height.take(pixels).astype(np.float32)
    straight = [sign * stride for stride in strides for sign in (-1, 1)]
    diagonal = [a * strides[-2] + b for a, b in itertools.product((-1, 1), repeat=2)]

    # Each pixel climbs to its highest neighbour. On a level it goes to an earlier one.
    best, uphill = own_height.copy(), places.copy()
    for offset in straight + diagonal:
        there = heights.take(places + offset)
        higher = there >= best if offset < 0 else there > best
        np.copyto(uphill, places + offset, where=higher)
        np.maximum(best, there, out=best)
    owners = np.full(padded_shape, OUTSIDE, np.int32)
    owners[(slice(1, -1),) * mask.ndim] = BACKGROUND
    owners = owners.ravel()
    owners[places] = np.arange(len(places))
    summit = owners.take(uphill)
    while not np.array_equal(further := summit.take(summit), summit):
        summit = further
    owner = (np.cumsum(summit == np.arange(len(summit))) - 1).take(summit)
    if labels is not None:
        numbers = np.unique(labels.take(pixels), return_inverse=True)[1]
        owner = np.unique(numbers * len(owner) + owner, return_inverse=True)[1]
    owners[places] = owner
    sizes = np.bincount(owner)

    likeness = np.pad(field.likeness, 1, "edge").ravel()
    faces = []
    for offset, step in zip(straight, np.repeat(field.steps, 2), strict=True):
        others = owners.take(places + offset)
        face_pixels = np.flatnonzero(others != owner)
        area = np.full(len(face_pixels), math.prod(field.steps) / step, np.float32)
        faces.append((face_pixels, others[face_pixels], area, places[face_pixels] + offset))
    face_pixels, others, areas, beyond = map(np.concatenate, zip(*faces, strict=True))
    keys = owner[face_pixels] * (len(sizes) + 2) + (others - OUTSIDE)
    order = keys.argsort(kind="stable")
    face_pixels, others, areas, beyond = (
        column[order] for column in (face_pixels, others, areas, beyond)
    )
    first = np.flatnonzero(np.diff(keys[order], prepend=-1))
    borders = Borders(
        owner[face_pixels[first]],
        others[first].astype(np.int64),
        np.add.reduceat(areas, first),
        np.add.reduceat(areas * field.edges.take(pixels[face_pixels]), first),
        np.add.reduceat(areas * likeness.take(beyond), first),
        np.maximum.reduceat(depth.take(pixels[face_pixels]), first),
        np.maximum.reduceat(np.minimum(own_height[face_pixels], heights.take(beyond)), first),
    )
    order = owner.argsort(kind="stable")
    peaks = np.maximum.reduceat(own_height[order], np.cumsum(sizes) - sizes)
    return Fragments(pixels[order], sizes, depth.take(pixels[order]), peaks, borders)


def spans(starts: Integers, lengths: Integers) -> Integers:
    """The ranges from each start, one after another.

    >>> spans(np.array([5, 0]), np.array([2, 3]))
    array([5, 6, 0, 1, 2])
    """
    ends = np.cumsum(lengths)
    return np.asarray(np.arange(lengths.sum()) + np.repeat(starts - ends + lengths, lengths))
