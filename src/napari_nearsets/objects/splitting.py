"""Splitting a fill, in which a label is a kind of thing, or a mask into the separate things."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from ..core.arrays import Integers
from ..core.filters import connectivity
from ..core.geometry import Geometry
from ..core.progress import Progress, each, silent
from ..io.sources import LabelsLike, as_labels
from .basins import Basins
from .model import Objects, as_objects, connected_parts, in_memory

_NECK = 0.75  # A neck this much as wide as the body beside it, or narrower, parts two objects.
_NECK_SLACK = 0.5  # So many pixels allow for the steps of an outline.
_SPECK, _SPECK_SHARE = 16, 0.25


def split_objects(
    labels: LabelsLike | Objects,
    *,
    background: int | None = None,
    smallest: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    progress: Progress = silent,
) -> NDArray[np.uint32]:
    """Number the separate objects of a label image, parting round ones at their necks.

    No object holds two labels, or is in two time points.

    Parameters
    ----------
    labels, background
        Numbered objects, a mask or a fill, and the label that is no object: see `as_objects`.
    smallest
        Specks with fewer pixels than this are dropped, and holes with fewer are filled. The default
        is 16, or less where the objects themselves are small.
    axes, spacing
        As for `as_picture`.
    progress
        Called with the share done.

    Returns
    -------
    numpy.ndarray
        The objects, numbered from 1, with 0 for the background.

    Examples
    --------
    >>> split_objects([[1, 2, 1, 1, 2, 3, 1]])
    array([[0, 1, 0, 0, 2, 3, 0]], dtype=uint32)
    """
    if not isinstance(labels, Objects):
        source = in_memory(as_labels(labels))
        geometry = Geometry.of(max(2, source.ndim), axes, spacing)
        is_file = isinstance(labels, str | os.PathLike)  # A file may name its background.
        labels = as_objects(labels if is_file else source, geometry, background=background)
    geometry = labels.geometry
    pieces = connected_parts(
        in_memory(replace(labels, kind="objects", is_mask=False).labels), geometry
    )
    sizes = np.bincount(pieces.ravel(), minlength=2)
    if smallest is None:
        typical = np.quantile(sizes[1:], 0.5, weights=sizes[1:] + 1e-9, method="inverted_cdf")
        smallest = min(_SPECK, math.ceil(_SPECK_SHARE * typical))
    pieces[(sizes < smallest).take(pieces)] = 0
    objects, count = np.zeros(pieces.shape, np.uint32), 0
    for time, _ in each(list(np.ndindex(pieces.shape[: geometry.series_ndim])), progress):
        if pieces[time].any():
            whole = _without_pinholes(pieces[time], smallest)
            basins, mask = Basins.of(whole, geometry.steps[len(time) :]), whole > 0
            numbers, bodies = pd.factorize(basins.bodies(_NECK, _NECK_SLACK)[basins.labels[mask]])
            objects[time][mask], count = numbers + count + 1, count + len(bodies)
    return objects


def _without_pinholes(pieces: Integers, smallest: int) -> Integers:
    """Fill the small gaps of each plane that lie within one piece."""
    in_plane = connectivity((math.inf,) * (pieces.ndim - 2) + (1, 1))
    gaps, count = ndimage.label(pieces == 0, in_plane)
    is_small = np.bincount(gaps.ravel()) < smallest
    is_small[gaps[..., [0, -1], :]] = is_small[gaps[..., [0, -1]]] = is_small[0] = False
    places = np.flatnonzero(is_small.take(gaps))
    holes, width = np.tile(gaps.take(places), 4), pieces.shape[-1]
    beside = pieces.take(np.concatenate([places + step for step in (-width, -1, 1, width)]))
    highest = np.zeros(count + 1, pieces.dtype)
    np.maximum.at(highest, holes, beside)
    highest[holes[(beside != 0) & (beside != highest[holes])]] = 0
    return np.asarray(pieces + highest.take(gaps))
