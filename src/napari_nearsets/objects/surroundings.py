"""Intensities that no sum gives: each object's median, local background and ring."""

import itertools
import math
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage
from skimage.segmentation import expand_labels

from ..core.arrays import AnyArray, Floats, Integers
from ..core.boxes import BLOCK_SIDE, Box, box_at, box_shape, corner_of, grown, read_box
from ..core.cache import Cache
from ..core.picture import Picture
from ..core.progress import Progress, silent
from ..core.threads import run_each
from .sums import Sums

_GAP, _REACH = 2, 5  # The background is read so far from an object, and no closer to any.
_OFFSETS = [
    (round(_REACH * math.sin(turn)), round(_REACH * math.cos(turn)))
    for turn in np.arange(8) * math.pi / 4
]
_DEPTH, _LARGEST_BOX = 16, 2**28


def local_intensities(
    labels: AnyArray,
    sums: Sums,
    picture: Picture,
    ring: float | None = None,
    kept: Cache | None = None,
    progress: Progress = silent,
) -> dict[str, Floats]:
    """Give the "median", the "background" and any "ring" of each object, as (objects, bands)."""
    steps, series = picture.geometry.steps, picture.geometry.series_ndim
    margins = [math.ceil(2 * (ring or 0) / step) for step in steps]
    margins[-2:] = [max(margin, _REACH + _GAP) for margin in margins[-2:]]
    names = ["median", "background", *["ring"] * bool(ring)]
    columns = {name: np.full((len(sums.labels), len(picture.bands)), np.nan) for name in names}

    def measure(group: tuple[Box, Integers]) -> None:
        box, rows = grown(group[0], margins, labels.shape), group[1]
        if math.prod(box_shape(box)) <= _LARGEST_BOX:
            # pandas takes no other byte order than the machine's.
            block = read_box(labels, box)[(0,) * series].astype(labels.dtype.name, order="C")
            part = picture[*corner_of(box)[:series], *box[series:]]
            key = "local", str(box), ring, zlib.crc32(block.ravel().data)
            tables = (kept or Cache()).get(key, lambda: _tables(block, part.loaded(), ring))
            for name, table in zip(names, tables, strict=True):
                columns[name][rows] = table.reindex(sums.labels[rows])

    run_each(measure, list(_groups(sums)), progress)
    _borrow_from_neighbours(columns["background"], sums, picture.spacing)
    return columns


def _groups(sums: Sums) -> Iterator[tuple[Box, Integers]]:
    """Yield the rows of objects that begin close together, with a box that holds them whole."""
    (first, last), sides = sums.bounds, np.array([_DEPTH, BLOCK_SIDE, BLOCK_SIDE])[-sums.ndim :]
    is_huge = ((last - first)[-2:] > 4 * BLOCK_SIDE).any(axis=0)
    keys = [*sums.times, *first // sides[:, None], is_huge * sums.labels]
    for rows in pd.Series(sums.labels).groupby(keys).indices.values():
        spans = map(slice, first[:, rows].min(1).tolist(), (last[:, rows].max(1) + 1).tolist())
        yield (*box_at(sums.times[:, rows[0]].tolist()), *spans), np.asarray(rows)


def _tables(labels: Integers, picture: Picture, ring: float | None) -> list[pd.DataFrame]:
    missing = picture.missing()
    is_seen = np.True_ if missing is None else ~missing

    def by_owner(owners: Integers, places: Integers) -> Any:
        values = np.column_stack([band.take(places) for band in picture.bands]).astype(float)
        return pd.DataFrame(values).groupby(owners, sort=False)

    inside = np.flatnonzero((labels != 0) & is_seen)
    is_free = ~ndimage.maximum_filter(labels != 0, 2 * _GAP + 1, axes=(-2, -1)) & is_seen
    (height, width), owners, places = labels.shape[-2:], [], []
    padded = np.pad(labels, [(0, 0)] * (labels.ndim - 2) + [(_REACH, _REACH)] * 2)
    for y, x in np.add(_OFFSETS, _REACH):
        near = padded[..., y : y + height, x : x + width]
        places.append(np.flatnonzero(is_chosen := is_free & (near != 0)))
        owners.append(near[is_chosen])
    tables = [
        by_owner(labels.take(inside), inside).median(),
        by_owner(np.concatenate(owners), np.concatenate(places)).median(),
    ]
    if ring:
        wider = expand_labels(labels, ring, picture.geometry.steps)
        band = np.flatnonzero((wider != labels) & is_seen)
        tables.append(by_owner(wider.take(band), band).mean())
    return tables


def _borrow_from_neighbours(background: Floats, sums: Sums, spacing: tuple[float, ...]) -> None:
    """Give an object that others hem in the background of the nearest one that has any."""
    is_known = ~np.isnan(background[:, 0])
    if is_known.all():
        return
    from scipy.spatial import KDTree  # It is slow to import.

    points = sums.centroids.T * spacing
    times = itertools.groupby(range(len(points)), lambda row: sums.times[:, row].tolist())
    for rows in (np.array(list(group)) for _, group in times):
        known, hemmed = rows[is_known[rows]], rows[~is_known[rows]]
        if len(known):
            background[hemmed] = background[known[KDTree(points[known]).query(points[hemmed])[1]]]
