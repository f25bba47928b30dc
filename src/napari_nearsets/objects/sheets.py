"""From a lesson's marks to the maps that the network should give, and each pixel's weight."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Integers, Mask, Singles
from ..core.resampling import nearest, resize_space
from ..probes.unet.inputs import network_inputs
from ..probes.unet.maps import working_shape
from ..probes.unet.targets import depths, targets
from ..probes.unet.tuning import CROP, Sheet
from .marks import BACKGROUND, UNKNOWN, Lesson
from .search import Search, View, zoom_of

_ZOOMS = (1, 0.75, 1.3)
_HELD = 0.2  # Where nothing is marked, the network is held to what it said, with this weight.
_BACKGROUND_INTEREST = 0.3
_DELETED = 0.4  # All deleted objects together weigh at most this share of the wanted ones.
_STRUCK_OUT = 0.2  # An object with this share under strokes of the background is none at all.
_STROKE_DEPTH = 0.7


@dataclass(frozen=True, eq=False)
class Draft:
    """A lesson at one magnification."""

    inputs: Singles
    wanted: Singles
    is_object: Mask
    is_background: Mask
    is_deleted: Mask
    """That part of the background which the network takes for objects."""


def drafts_of(lesson: Lesson, search: Search, level: int) -> Iterator[Draft]:
    """Prepare a lesson at a few magnifications round the level that suits its objects."""
    for factor in _ZOOMS:
        shape = working_shape(lesson.marks.shape, (1, 1), zoom_of(level) * factor)
        marks, inputs = (
            nearest(lesson.marks, shape),
            network_inputs(resize_space(lesson.pixels, shape)),
        )
        if (lesson.marks == UNKNOWN).any():
            yield _partly_known(inputs, marks, search.view(level), factor)
        else:
            yield Draft(inputs, targets(marks.clip(0)), marks > 0, marks <= 0, marks == UNKNOWN)


def balanced(drafts: Sequence[Draft]) -> list[Sheet]:
    """Weigh the pixels so that a few deletions cannot teach that there are no objects at all."""
    wanted = sum(np.count_nonzero(draft.is_object) for draft in drafts)
    deleted = sum(np.count_nonzero(draft.is_deleted) for draft in drafts)
    sheets, share = [], min(1, _DELETED * wanted / max(1, deleted))
    for draft in drafts if wanted else ():
        weights = np.where(draft.is_object | draft.is_background, 1, _HELD)
        interest = draft.is_object + _BACKGROUND_INTEREST * draft.is_background
        weights[draft.is_deleted] = interest[draft.is_deleted] = share
        padding = [(0, max(0, CROP - length)) for length in weights.shape]
        layers = np.dstack([draft.inputs, draft.wanted, weights.astype(np.float32)])
        if interest.any():
            layers = np.pad(layers, [*padding, (0, 0)], "symmetric")
            sheets.append(Sheet(layers, np.pad(interest.astype(np.float32), padding)))
    return sheets


def _partly_known(inputs: Singles, marks: Integers, view: View, factor: float) -> Draft:
    """Take the maps from the marks where there are any, and elsewhere from the network's view."""
    objects, is_stroke, is_background = marks.clip(0), marks < BACKGROUND, marks == BACKGROUND
    before = np.moveaxis(resize_space(view.maps, marks.shape), 0, -1).copy()
    before[..., 3] += np.log2(factor)
    others = nearest(view.labels, marks.shape)
    struck = np.bincount(others[is_background], minlength=len(view.areas)) / marks.size
    is_struck = (struck > _STRUCK_OUT * view.areas).take(others) & (others > 0)
    is_background |= is_struck & (marks == UNKNOWN)
    fit = view.fit.take(others) * ((marks == UNKNOWN) & ~is_background)
    # Just outside an outlined object lies either the background or another object's border.
    labels = np.where(objects > 0, objects, (others + objects.max()) * (fit > 0))
    is_object = ndimage.binary_dilation(objects > 0, iterations=2)
    wanted = np.where((is_object | is_background)[..., None], targets(labels), before)
    # A stroke may fill its object, so only its middle is known to lie deep within that.
    depth, radii = depths(strokes := ndimage.label(is_stroke)[0])
    middle = (depth / radii.take(strokes))[is_stroke]
    wanted[is_stroke, 0] = 1
    wanted[is_stroke, 1] = np.maximum(wanted[is_stroke, 1], _STROKE_DEPTH * middle)
    wanted[is_stroke, 2] *= middle < 0.5
    is_object |= is_stroke
    if not is_object.any() and fit.any():  # The surest objects stand for the wanted ones.
        is_object = fit >= np.median(fit[fit > 0])
    return Draft(inputs, wanted, is_object, is_background, is_background & (before[..., 0] > 0.5))
