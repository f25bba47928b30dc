"""What measurements are made from: sums over each object's pixels, gathered block by block."""

import itertools
import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.arrays import AnyArray, Floats, Integers
from ..core.boxes import Box, corner_of, map_blocks, read_box, within
from ..core.cache import Cache
from ..core.geometry import Geometry
from ..core.picture import Picture
from ..core.progress import Progress, silent

_BLOCK = (8, 1024, 1024)
_DIRECTIONS_SAMPLED = 7200

Terms = Iterable[tuple[str, NDArray[Any]]]
"""Named values to add up by object. Those named "min …" or "max …" give their extreme instead."""


@dataclass(frozen=True, eq=False)
class Sums:
    """The sums of each object at each time point, in order of time and then of label."""

    labels: Integers
    times: Integers
    """(series axes, objects)"""
    totals: dict[str, Floats]
    ndim: int

    @property
    def pixels(self) -> Integers:
        return self.totals["pixels"].astype(np.int64)

    @property
    def centroids(self) -> Floats:
        """(spatial axes, objects), in pixels."""
        return self._by_axis("place") / self.totals["pixels"]

    @property
    def positions(self) -> Integers:
        """(objects, all axes): the pixel at each centroid."""
        return np.vstack([self.times, np.rint(self.centroids)]).T.astype(np.int64)

    @property
    def bounds(self) -> Integers:
        """(2, spatial axes, objects): the first and the last pixel."""
        return np.array([self._by_axis("min place"), self._by_axis("max place")], np.int64)

    @property
    def covariances(self) -> Floats:
        """(objects, spatial axes, spatial axes), of the pixels' places."""
        axes, centroids = range(self.ndim), self.centroids
        products = [[self.totals[f"product {sorted((i, j))}"] for i in axes] for j in axes]
        return np.asarray(products / self.totals["pixels"] - centroids * centroids[:, None]).T

    def intensities(self, band: int) -> dict[str, Floats]:
        """Return a band's statistics, which are NaN for an object that lies on missing pixels."""
        seen = np.where(self.totals["seen"], self.totals["seen"], np.nan)
        mean = self.totals[f"sum {band}"] / seen
        return {
            "mean": mean,
            "std": np.sqrt((self.totals[f"squares {band}"] / seen - mean**2).clip(0)),
            "min": self.totals[f"min {band}"],
            "max": self.totals[f"max {band}"],
            "sum": mean * seen,
        }

    def _by_axis(self, name: str) -> Floats:
        return np.array([self.totals[f"{name} {axis}"] for axis in range(self.ndim)])


def sums_of(
    labels: AnyArray,
    geometry: Geometry,
    picture: Picture | None = None,
    progress: Progress = silent,
    kept: Cache | None = None,
) -> Sums:
    """Sum over numbered objects. `kept` serves later calls in which only the labels differ."""
    series, ndim = geometry.series_ndim, geometry.spatial_ndim

    def sum_block(box: Box, padded: Box) -> dict[str, NDArray[Any]]:
        # One pixel all round, of the next blocks or of nothing, makes neighbours flat offsets.
        spans = zip(within(box, padded), padded, strict=True)
        margins = [
            (1 - inner.start, 1 + inner.stop - outer.stop + outer.start) for inner, outer in spans
        ]
        block = np.pad(read_box(labels, padded)[(0,) * series], margins[series:])
        if kept is None:
            return _sum_block(block, box, geometry, picture)
        key = corner_of(box), zlib.crc32(block.ravel().data)
        return kept.get(key, lambda: _sum_block(block, box, geometry, picture))

    parts = map_blocks(
        sum_block,
        labels.shape,
        halo=[0] * series + [1] * ndim,
        side=(1,) * series + _BLOCK[-ndim:],
        progress=progress,
    )
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    numbers, times = joined.pop("label"), joined.pop("time")
    frames = np.ravel_multi_index(times.T, labels.shape[:series]) if series else 0
    keys = frames * len(numbers) + np.unique(numbers, return_inverse=True)[1]
    _, first, owners = np.unique(keys, return_index=True, return_inverse=True)
    return Sums(numbers[first], times[first].T, _reduced(joined.items(), owners, len(first)), ndim)


def _sum_block(
    block: Integers, box: Box, geometry: Geometry, picture: Picture | None
) -> dict[str, NDArray[Any]]:
    """Sum over the parts of objects in a block, which has a margin of one pixel."""
    series, inside = geometry.series_ndim, block[(slice(1, -1),) * block.ndim] != 0
    flat = np.flatnonzero(np.pad(inside, 1))
    labels = block.take(flat)
    owners, numbers = pd.factorize(labels.astype(np.result_type(labels.dtype.kind + "8")))
    corner = np.array(corner_of(box))

    def terms() -> Iterator[tuple[str, NDArray[Any]]]:
        yield "pixels", np.ones(len(flat))
        places = np.add(np.nonzero(inside), corner[series:, None], dtype=float)
        for axis, place in enumerate(places):
            yield from ((f"{name}place {axis}", place) for name in ("", "min ", "max "))
            for other in range(axis + 1):
                yield f"product {[other, axis]}", place * places[other]
        strides = np.array([math.prod(block.shape[axis + 1 :]) for axis in range(block.ndim)])
        boundary = np.zeros(len(flat))
        for offset, weight in _crofton_weights(geometry.spacing):
            boundary[block.take(flat + strides @ offset) != labels] += weight
        yield "boundary", boundary

    totals = _reduced(terms(), owners, len(numbers))
    if picture is not None:
        # Where there is no object, the image need not be read.
        part = picture[box].loaded() if len(flat) else picture[..., :0, :0].loaded()
        missing, chosen = part.missing(), np.flatnonzero(inside)
        is_seen = slice(None) if missing is None else ~missing.take(chosen)
        owners, chosen = owners[is_seen], chosen[is_seen]
        totals |= _reduced([("seen", np.ones(len(chosen)))], owners, len(numbers))
        for k, band in enumerate(part.bands):
            values = band.take(chosen).astype(float)
            named = [(f"{name} {k}", values) for name in ("sum", "min", "max")]
            totals |= _reduced([*named, (f"squares {k}", values**2)], owners, len(numbers))
    numbers = numbers if block.dtype.itemsize == 8 else numbers.astype(np.int64)
    return totals | {"label": numbers, "time": np.tile(corner[:series], (len(numbers), 1))}


def _reduced(terms: Terms, owners: Integers, count: int) -> dict[str, Floats]:
    totals = {}
    for name, values in terms:
        if pick := {"min": np.fmin, "max": np.fmax}.get(name[:3]):
            totals[name] = np.full(count, np.nan)
            pick.at(totals[name], owners, values)
        else:
            totals[name] = np.bincount(owners, values, count).astype(float)
    return totals


@cache
def _crofton_weights(spacing: tuple[float, ...]) -> list[tuple[Integers, float]]:
    """Return what a step out of an object, towards each neighbour, adds to its boundary.

    By Crofton's formula, each direction stands for those that are nearer to it than to another.
    For square pixels this is `skimage.measure.perimeter_crofton`, which takes no others.
    """
    offsets = np.array(list(filter(any, itertools.product((-1, 0, 1), repeat=len(spacing)))))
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
