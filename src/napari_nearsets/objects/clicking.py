"""The objects that a click may mean, the likeliest first. Only the pixels round it are read."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Mask
from ..core.boxes import Box, bounding_box, box_at, corner_of, grown, shifted, union, within
from ..core.errors import InputError
from ..core.grid import checked_pixel
from ..core.threads import one_blas_thread, run_each
from .flooding import objects_in_maps, redrawn
from .search import FINEST, View, level_for, zoom_of
from .segmentation import Segmenter

_LEVELS = (-2, 0, 2, 4, 6)  # These are counted from the level of the typical object.
_SIZE_COST = 0.1
_REACH = {2: 36, 3: 20}  # So many working pixels on each side of the click are looked at.
_LEAST_FOREGROUND, _LEAST_FIT = 0.2, 0.1
_ALIKE = 0.85  # Two outlines with a greater IoU are offered as one.


@dataclass(frozen=True, eq=False)
class ClickedObject:
    box: Box
    mask: Mask
    """In the shape of the box."""


@dataclass(frozen=True, eq=False)
class _Guess:
    view: View
    box: Box

    def drawn(self, pixel: tuple[int, ...]) -> ClickedObject:
        shape = [span.stop - span.start for span in self.box]
        own = (self.view.labels == 1).astype(np.int32)
        mask = redrawn(own, self.view.maps, shape[-own.ndim :]).reshape(shape) > 0
        spot = tuple(np.subtract(pixel, corner_of(self.box)))
        mask[spot] = True
        pieces = ndimage.label(mask)[0]
        tight = bounding_box(mask := pieces == pieces[spot])
        box = shifted(tight, corner_of(self.box))
        return ClickedObject(box, mask[tight])


def objects_at(segmenter: Segmenter, position: tuple[float, ...]) -> list[ClickedObject]:
    """Outline the object under a click at several magnifications. There may be none."""
    picture = segmenter.picture
    pixel = checked_pixel(position, picture.shape)
    if np.any(picture[box_at(pixel)].loaded().missing()):
        raise InputError("The image has no data there.")
    typical = segmenter.typical_radius
    levels = sorted({max(FINEST, level_for(typical) + offset) for offset in _LEVELS})

    def score(guess: _Guess) -> float:
        octaves = abs(math.log2(guess.view.radii[1] / typical))
        return float(guess.view.fit[1] - _SIZE_COST * min(octaves, 1.5))

    def guesses(levels: list[int], ndim: int) -> list[_Guess]:
        with one_blas_thread():
            made = run_each(lambda level: _guess(segmenter, pixel, level, ndim), levels)
        return sorted(filter(None, made), key=score, reverse=True)

    ranked = guesses(levels, 2)
    if picture.geometry.spatial_ndim == 3:  # The plane tells the size, at a fraction of the cost.
        ranked = guesses([level_for(guess.view.radii[1]) for guess in ranked[:1]], 3)
    offered: list[ClickedObject] = []
    for drawn in (guess.drawn(pixel) for guess in ranked):
        if all(_iou(drawn, other) < _ALIKE for other in offered):
            offered.append(drawn)
    return offered


def _guess(segmenter: Segmenter, pixel: tuple[int, ...], level: int, ndim: int) -> _Guess | None:
    picture = segmenter.picture
    reach = [math.ceil(_REACH[ndim] / zoom_of(level) / step) for step in picture.geometry.steps]
    box = grown(box_at(pixel), [0] * (len(pixel) - ndim) + reach[-ndim:], picture.shape)
    search = segmenter.search(box)
    maps = (search.plane(0) if len(search.shape) > ndim else search).maps(level)
    scales = np.divide(maps.shape[1:], search.shape[-ndim:])
    spot = tuple(((np.subtract(pixel, corner_of(box))[-ndim:] + 0.5) * scales).astype(int))
    if (foreground := float(maps[0][spot])) < _LEAST_FOREGROUND:
        return None
    seeds = np.zeros(maps.shape[1:], np.int32)
    seeds[spot] = 1
    view = View.of(level, maps, objects_in_maps(maps, seeds, min(0.5, 0.6 * foreground)))
    return _Guess(view, box) if view.fit[1] > _LEAST_FIT else None


def _iou(one: ClickedObject, other: ClickedObject) -> float:
    box = union([one.box, other.box])
    counts = np.zeros([span.stop - span.start for span in box], np.uint8)
    for clicked in (one, other):
        counts[within(clicked.box, box)] += clicked.mask
    return np.count_nonzero(counts == 2) / np.count_nonzero(counts)
