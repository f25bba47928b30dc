"""What measurements are made from: sums over each object's pixels, gathered block by block."""

import itertools
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.arrays import AnyArray, Floats, Integers, Mask, load
from ..core.boxes import Box, blocks, grown, read_box, within
from ..core.geometry import Geometry
from ..core.picture import Picture
from ..core.progress import Progress
from ..core.threads import run_each

_BLOCK = (8, 1024, 1024)
_DIRECTIONS_SAMPLED = 7200


@dataclass(frozen=True, eq=False)
class Sums:
    """For each object at each time point, in order of time and then of label."""

    labels: Integers
    series: Integers
    """(series axes, objects)"""
    pixels: Integers
    centres: Floats
    """(spatial axes, objects), in pixels."""
    covariances: Floats
    """Of the pixels' places, as (objects, spatial axes, spatial axes)."""
    boundary: Floats
    """The perimeter or the surface area, in the geometry's unit."""
    touches_rim: Mask
    bands: list[dict[str, Floats]]
    classes: Integers | None


@dataclass(frozen=True, eq=False)
class _Moments:
    """Of some variables, over each of some groups of pixels."""

    counts: Floats
    means: Floats
    """(variables, groups)"""
    scatter: Floats
    """The summed products of deviations from the means, as (variables, variables, groups)."""

    @classmethod
    def of(cls, values: Floats, owners: Integers, count: int, weights: Any = None) -> "_Moments":
        def total(terms: Floats) -> Floats:
            return _total(owners, terms if weights is None else terms * weights, count)

        counts = _total(owners, weights, count)
        means = np.array([total(row) for row in values]) / np.maximum(counts, 1)
        deviations = values - means.take(owners, axis=1)
        scatter = np.empty((len(values), len(values), count))
        for i, j in itertools.combinations_with_replacement(range(len(values)), 2):
            scatter[i, j] = scatter[j, i] = total(deviations[i] * deviations[j])
        return cls(counts, means, scatter)

    @classmethod
    def pooled(cls, parts: Sequence["_Moments"], owners: Integers, count: int) -> "_Moments":
        """Scatter within the parts plus that between them: raw squares would lose precision."""
        counts, means, scatter = (
            np.concatenate([getattr(part, name) for part in parts], axis=-1)
            for name in ("counts", "means", "scatter")
        )
        between = cls.of(means, owners, count, counts)
        for index in np.ndindex(scatter.shape[:2]):
            between.scatter[index] += _total(owners, scatter[index], count)
        return between


@dataclass(frozen=True, eq=False)
class _Block:
    """The parts of objects that lie in one block."""

    labels: Integers
    places: _Moments
    boundary: Floats
    on_rim: Floats
    bands: list[tuple[_Moments, Floats, Floats]]
    """Each with its least and greatest values."""
    classes: pd.DataFrame | None
    """How many `pixels` of each `part` are of each `kind`."""


def sums_of(
    labels: AnyArray,
    geometry: Geometry,
    picture: Picture | None,
    classes: AnyArray | None,
    progress: Progress,
    kept: dict[Any, Any] | None = None,
) -> Sums:
    """`kept` carries the blocks' sums to a later call, for which only the labels may change."""
    series = geometry.series_ndim
    boxes = list(blocks(labels.shape, (1,) * series + _BLOCK[-geometry.spatial_ndim :]))

    def sum_block(box: Box) -> _Block:
        if kept is None:
            return _sum_block(box, labels, geometry, picture, classes)
        outer = grown(box, [0] * series + [1] * geometry.spatial_ndim, labels.shape)
        now, (before, block) = np.array(labels[outer]), kept.get(str(box), (None, None))
        if (checksum := zlib.crc32(now.ravel().data)) != before:
            block = _sum_block(box, labels, geometry, picture, classes)
            is_settled = np.array_equal(now, labels[outer])  # they may be painted on meanwhile
            kept[str(box)] = checksum if is_settled else None, block
        return cast(_Block, block)

    found = run_each(sum_block, boxes, progress)
    lengths = [len(block.labels) for block in found]
    starts = np.repeat([[span.start for span in box] for box in boxes], lengths, axis=0).T
    part_labels = np.concatenate([block.labels for block in found])
    time = np.ravel_multi_index(starts[:series], labels.shape[:series]) if series else 0
    keys = time * len(part_labels) + np.unique(part_labels, return_inverse=True)[1]
    _, first, owners = np.unique(keys, return_index=True, return_inverse=True)
    count = len(first)

    def pool(parts: list[Floats]) -> Floats:
        return _total(owners, np.concatenate(parts), count)

    places = _Moments.pooled([block.places for block in found], owners, count)
    bands = []
    for parts in zip(*(block.bands for block in found), strict=True):
        moments, lows, highs = zip(*parts, strict=True)
        values = _Moments.pooled(moments, owners, count)
        seen = np.where(values.counts > 0, values.counts, np.nan)
        total = values.means[0] * seen
        bands.append(
            {
                "mean": np.where(values.counts > 0, values.means[0], np.nan),
                "std": np.sqrt(values.scatter[0, 0] / seen),
                "min": _extreme(np.fmin, owners, np.concatenate(lows), count),
                "max": _extreme(np.fmax, owners, np.concatenate(highs), count),
                "sum": total,
            }
        )
    return Sums(
        part_labels[first],
        starts[:series, first],
        places.counts.astype(np.int64),
        places.means,
        np.moveaxis(places.scatter / places.counts, -1, 0),
        pool([block.boundary for block in found]),
        pool([block.on_rim for block in found]) > 0,
        bands,
        None if classes is None else _commonest_classes(found, owners, count),
    )


def _sum_block(
    box: Box,
    labels: AnyArray,
    geometry: Geometry,
    picture: Picture | None,
    classes: AnyArray | None,
) -> _Block:
    series, shape = geometry.series_ndim, labels.shape[geometry.series_ndim :]
    outer = grown(box, [0] * series + [1] * len(shape), labels.shape)
    around = read_box(labels, outer)[(0,) * series]
    around = around.astype(np.int64 if around.dtype.kind == "i" else around.dtype.newbyteorder("="))
    core = within(box, outer)[series:]
    # One pixel all round, of the next blocks or of nothing, so that neighbours are flat offsets.
    margins = [(1 - at.start, 1 - n + at.stop) for at, n in zip(core, around.shape, strict=True)]
    padded, inside = np.pad(around, margins), around[core] != 0
    flat = np.flatnonzero(np.pad(inside, 1))
    own = padded.take(flat)
    owners, values = pd.factorize(own)
    count = len(values)

    places = np.add(np.nonzero(inside), [[span.start] for span in box[series:]], dtype=float)
    on_rim, boundary = np.zeros(count), np.zeros(count)
    for axis, (at, length) in enumerate(zip(places, shape, strict=True), -len(shape)):
        if length > 1 or axis >= -2:  # a stack of one plane has no top or bottom to speak of
            on_rim[owners[(at == 0) | (at == length - 1)]] = 1
    strides = np.array([math.prod(padded.shape[k + 1 :]) for k in range(padded.ndim)])
    for offset, weight in _crofton_weights(geometry.spacing):
        is_crossing = padded.take(flat + strides @ offset) != own
        boundary += weight * np.bincount(owners[is_crossing], minlength=count)

    bands = []
    if picture is not None:
        has_any = count > 0  # or the image need not be read
        part = picture[box].loaded() if has_any else picture
        missing = part.missing() if has_any else None
        is_seen = slice(None) if missing is None else ~missing.reshape(inside.shape)[inside]
        for band in part.bands:
            raw = band.reshape(inside.shape)[inside][is_seen] if has_any else np.empty(0)
            raw, of = raw.astype(float), owners[is_seen]
            ends = (_extreme(pick, of, raw, count) for pick in (np.fmin, np.fmax))
            bands.append((_Moments.of(raw[None], of, count), next(ends), next(ends)))
    shares = None
    if classes is not None:
        kinds = load([classes[box]])[0].reshape(inside.shape)[inside].astype(np.int64)
        pairs = pd.DataFrame({"part": owners, "kind": kinds})[kinds != 0]
        shares = pairs.value_counts(sort=False).reset_index(name="pixels")
    labels = values if values.dtype == np.uint64 else values.astype(np.int64)
    return _Block(labels, _Moments.of(places, owners, count), boundary, on_rim, bands, shares)


def _commonest_classes(found: list[_Block], owners: Integers, count: int) -> Integers:
    offsets = np.cumsum([0] + [len(block.labels) for block in found])
    shares = pd.concat(
        block.classes.assign(part=owners[block.classes["part"].to_numpy(np.intp) + offset])
        for block, offset in zip(found, offsets, strict=False)
        if block.classes is not None
    )
    totals = shares.groupby(["part", "kind"], as_index=False).sum()
    best = totals.sort_values("pixels", ascending=False, kind="stable").drop_duplicates("part")
    kinds = np.zeros(count, np.int64)
    kinds[best["part"].to_numpy(np.intp)] = best["kind"]
    return kinds


@cache
def _crofton_weights(spacing: tuple[float, ...]) -> list[tuple[Integers, float]]:
    """What a step out of an object, towards each neighbour, adds to its perimeter or surface.

    By Crofton's formula, each direction stands for those that are nearer to it than to another.
    For square pixels this is `skimage.measure.perimeter_crofton`, which takes no others.
    """
    offsets = np.array([at for at in itertools.product((-1, 0, 1), repeat=len(spacing)) if any(at)])
    lengths = np.linalg.norm(offsets * spacing, axis=1)
    spread = (np.arange(_DIRECTIONS_SAMPLED) + 0.5) / _DIRECTIONS_SAMPLED
    if len(spacing) == 2:
        samples, factor = [np.sin(2 * np.pi * spread), np.cos(2 * np.pi * spread)], math.pi
    else:  # a spiral that covers the sphere evenly
        z, turn = 2 * spread - 1, np.pi * (1 + 5**0.5) * np.arange(len(spread))
        samples, factor = [z, *(np.sqrt(1 - z**2) * f(turn) for f in (np.sin, np.cos))], 4
    nearest = ((offsets * spacing / lengths[:, None]) @ np.array(samples)).argmax(axis=0)
    shares = np.bincount(nearest, minlength=len(offsets)) / len(spread)
    return list(zip(offsets, factor * shares * math.prod(spacing) / lengths, strict=True))


def _total(owners: Integers, weights: Floats | None, count: int) -> Floats:
    return np.bincount(owners, weights, minlength=count).astype(float)


def _extreme(pick: np.ufunc, owners: Integers, values: NDArray[Any], count: int) -> Floats:
    """NaN for a group with no values."""
    found = np.full(count, np.nan)
    pick.at(found, owners, values)
    return found
