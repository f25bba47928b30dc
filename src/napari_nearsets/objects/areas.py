"""The connected parts of a fill: the rival source of objects, for glands and other large things."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Integers, Singles
from ..core.filters import depth_of, without_holes
from .search import Search, level_for

_SPECK = 0.6  # A part is a speck if a disc of its size has under this share of the typical radius.
_LEAST_WITHIN, _NEARLY_ALL, _LEAST_COVER, _MOST_SMALLER = 0.22, 0.9, 0.45, 8


@dataclass(frozen=True, eq=False)
class Areas:
    labels: Integers
    fit: Floats
    """The mean likeness of each label from 1."""
    radius: float
    """The inscribed radius of a typical one."""

    @classmethod
    def of(cls, likeness: Singles, search: Search) -> "Areas":
        """Take the parts where `likeness` is over a half, less holes and specks with no stroke."""
        mask, steps = likeness > 0.5, tuple(search.steps)
        pieces, count = ndimage.label(mask)
        if not count:
            return cls(pieces, np.empty(0), 0)
        radii = np.zeros(count + 1, np.float32)
        np.maximum.at(radii, pieces[mask], depth_of(mask, steps)[mask])
        # Weighing the parts by their width lets neither specks nor one large blot decide.
        weights = np.sqrt(np.bincount(pieces.ravel())) * radii
        radius = float(np.quantile(radii, 0.5, weights=weights, method="inverted_cdf"))
        pieces = ndimage.label(without_holes(mask, radius))[0]
        sizes = np.bincount(pieces.ravel())
        is_kept = sizes * math.prod(steps) > math.pi * (_SPECK * radius) ** mask.ndim
        if search.strokes is not None:
            is_kept[pieces[search.strokes > 0]] = True
        is_kept[0] = False
        means = np.bincount(pieces.ravel(), likeness.ravel()) / sizes.clip(1)
        numbers = np.cumsum(is_kept, dtype=np.int32) * is_kept
        return cls(numbers.take(pieces), means[is_kept], radius)


def prefers_areas(likeness: Singles, untaught: Search) -> bool:
    """Tell whether a fill's parts are the objects that the strokes mean, and not the network's.

    The shipped network of `untaught` has failed if its objects lie outside the fill, or are mere
    specks in and round it. But a fill that joins all the strokes shows a sheet of cells.
    """
    if not (radius := untaught.typical_radius()):
        return True
    view = untaught.view(level_for(radius))
    cover = view.cover(likeness.shape)
    within, filled = float(cover[likeness > 0.5].sum()), np.count_nonzero(likeness > 0.5)
    if within < _LEAST_WITHIN * cover.sum():
        return True
    areas, strokes = Areas.of(likeness, untaught), untaught.strokes
    is_sheet = (
        strokes is not None and len(np.unique(areas.labels[strokes > 0])) == 1 < strokes.max()
    )
    is_partial = within < min(_LEAST_COVER * filled, _NEARLY_ALL * cover.sum())
    return bool(is_partial and not is_sheet and areas.radius > _MOST_SMALLER * radius)
