"""The objects that a click may mean, the likeliest first. Only the pixels round it are read."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..core.arrays import Mask
from ..core.boxes import (
    Box,
    bounding_box,
    box_at,
    box_shape,
    corner_of,
    grown,
    shifted,
    within,
)
from ..core.errors import InputError
from ..core.grid import checked_pixel
from ..core.resampling import nearest
from ..core.threads import one_blas_thread, run_each
from .flooding import objects_in_maps, redrawn
from .search import FINEST, LEAST_SIDE, View, level_for, zoom_of
from .segmentation import Segmenter

_LEVELS = (-2, 0, 2, 4, 6, 8)  # These are counted from the level of the typical object.
_CORES = (None, 0.7)  # The deeper one parts objects that touch broadly.
_SIZE_COST, _CENTRALITY, _TEMPERATURE, _MOST_OFFERED = 0.1, 1.0, 0.2, 4
_REACH = {2: 36, 3: 20}  # So many working pixels on each side of the click are looked at.
_LEAST_FOREGROUND, _LEAST_FIT = 0.2, 0.06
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
    centrality: float
    """The click's depth within the object, over that of its deepest pixel."""

    @cached_property
    def rough(self) -> ClickedObject:
        """Its working pixels as they are, which is quick."""
        shape = box_shape(self.box)
        mask = nearest(self.view.labels == 1, shape[-self.view.labels.ndim :]).reshape(shape)
        return ClickedObject(shifted(tight := bounding_box(mask), corner_of(self.box)), mask[tight])

    def drawn(self, pixel: tuple[int, ...]) -> ClickedObject:
        shape = box_shape(self.box)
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
    side = min(np.multiply(picture.shape, picture.geometry.steps)[-2:])
    levels = [level for level in levels if side * zoom_of(level) >= LEAST_SIDE] or levels[:1]

    def score(guess: _Guess) -> float:
        octaves = min(abs(math.log2(guess.view.radii[1] / typical)), 1.5)
        return float(guess.view.fit[1] - _SIZE_COST * octaves + _CENTRALITY * guess.centrality)

    def ranked(levels: list[int], ndim: int) -> list[_Guess]:
        """Put first the outline that agrees best with the likely ones, and leave out its like."""
        with one_blas_thread():
            made = run_each(lambda level: _guesses(segmenter, pixel, level, ndim), levels)
        guesses = [guess for of_level in made for guess in of_level]
        ious = np.eye(len(guesses))
        for one, other in itertools.combinations(range(len(guesses)), 2):
            ious[one, other] = ious[other, one] = _iou(guesses[one].rough, guesses[other].rough)
        kept: list[int] = []
        for number in np.argsort(-ious @ np.exp(np.array([*map(score, guesses)]) / _TEMPERATURE)):
            kept += [number] * bool((ious[number, kept] < _ALIKE).all())
        return [guesses[number] for number in kept[:_MOST_OFFERED]]

    guesses = ranked(levels, 2)
    if picture.geometry.spatial_ndim == 3:  # The plane tells the size, at a fraction of the cost.
        guesses = ranked([level_for(guess.view.radii[1]) for guess in guesses[:1]], 3)
    return run_each(lambda guess: guess.drawn(pixel), guesses)


def _guesses(segmenter: Segmenter, pixel: tuple[int, ...], level: int, ndim: int) -> list[_Guess]:
    picture = segmenter.picture
    reach = [math.ceil(_REACH[ndim] / zoom_of(level) / step) for step in picture.geometry.steps]
    box = grown(box_at(pixel), [0] * (len(pixel) - ndim) + reach[-ndim:], picture.shape)
    search = segmenter.search(box)
    maps = (search.plane(0) if len(search.shape) > ndim else search).maps(level)
    scales = np.divide(maps.shape[1:], search.shape[-ndim:])
    spot = tuple(((np.subtract(pixel, corner_of(box))[-ndim:] + 0.5) * scales).astype(int))
    if (foreground := float(maps[0][spot])) < _LEAST_FOREGROUND:
        return []
    guesses: list[_Guess] = []
    seeds = np.zeros(maps.shape[1:], np.int32)
    seeds[spot] = 1
    for core in _CORES[: 1 + (ndim == 2)]:
        labels = objects_in_maps(maps, seeds, min(0.5, 0.6 * foreground), core)
        if guesses and np.array_equal(labels == 1, guesses[0].view.labels == 1):
            return guesses * 2
        depth = ndimage.distance_transform_edt(np.pad(labels == 1, 1))
        centrality = float(depth[*np.add(spot, 1)] / depth.max())
        # What reaches all four sides of the box is its lighting, or a part of something larger.
        is_whole = not all(
            np.any(labels.take(end, axis) == 1) for axis in (-2, -1) for end in (0, -1)
        )
        if is_whole and (view := View.of(level, maps, labels, search.steps)).fit[1] > _LEAST_FIT:
            guesses.append(_Guess(view, box, centrality))
    return guesses


def _iou(one: ClickedObject, other: ClickedObject) -> float:
    common = tuple(
        slice(start := max(a.start, b.start), max(start, min(a.stop, b.stop)))
        for a, b in zip(one.box, other.box, strict=True)
    )
    shared = np.count_nonzero(
        one.mask[within(common, one.box)] & other.mask[within(common, other.box)]
    )
    return shared / (np.count_nonzero(one.mask) + np.count_nonzero(other.mask) - shared)
