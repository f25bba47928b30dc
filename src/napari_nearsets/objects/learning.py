"""Teaching the object network the user's own kind of object."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
from scipy import ndimage

from ..core.arrays import Integers, Singles
from ..core.cache import Cache, fingerprint
from ..core.progress import Progress, each, part, silent
from ..core.resampling import nearest, resize_space
from ..core.sampling import spread_evenly
from ..probes.unet.inputs import network_inputs
from ..probes.unet.maps import working_shape
from ..probes.unet.network import Network, shipped_network
from ..probes.unet.targets import RADIUS, depths, targets
from ..probes.unet.tuning import CROP, Sheet, tuned
from .marks import BACKGROUND, UNKNOWN, Lesson, with_background
from .search import Search, View, level_for, zoom_of

_STEPS_AN_OBJECT, _FEWEST_STEPS, _MOST_STEPS = 6, 30, 240
_MOST_LESSONS, _ENOUGH = 24, 10
_BACKGROUND_INTEREST, _DELETED = 0.3, 0.4
_STRUCK_OUT = 0.2  # An object with this share under strokes of the background is none at all.
_ZOOMS = (1, 0.75, 1.3)
_HELD = 0.2  # Where nothing is marked, the network is held to what it said, with this weight.


@dataclass(frozen=True, eq=False)
class Finder:
    """A network, and the inscribed radius of the objects that it has learned from, if any."""

    network: Network = field(default_factory=shipped_network)
    radius: float | None = None
    explained: float = 0.0
    """How well the shipped network holds each of the strokes in one object, from 0 to 1."""
    key: str = ""
    """A fingerprint of its lessons."""


_finders = Cache()


def finder_for(
    lessons: Sequence[Lesson],
    background: int | None = None,
    known: Finder | None = None,
    progress: Progress = silent,
) -> Finder:
    """Learn from lessons in any order, unless a `known` or a recent finder is of the same."""
    if not lessons:
        return Finder()
    lessons = sorted({lesson.key: lesson for lesson in lessons}.values(), key=lambda it: it.key)
    if (key := key_of(lessons, background)) == (known and known.key):
        return cast(Finder, known)

    def learn() -> Finder:
        chosen = [lessons[k] for k in spread_evenly(len(lessons), _MOST_LESSONS)]
        resolved = [Lesson(it.pixels, with_background(it.marks, background)) for it in chosen]
        return replace(learn_finder(resolved, progress), key=key)

    return _finders.get(key, learn)


def key_of(lessons: Sequence[Lesson], background: int | None) -> str:
    """Give the `key` of the finder that some lessons would teach."""
    has_strokes = any((lesson.marks < BACKGROUND).any() for lesson in lessons)
    return fingerprint(sorted({it.key for it in lessons}), (background or 0) * has_strokes)


def learn_finder(lessons: Sequence[Lesson], progress: Progress = silent) -> Finder:
    """Train the shipped network on some lessons, for longer if they hold more objects."""
    sheets: list[Sheet] = []
    outlined = [_radii_in(lesson) for lesson in lessons]
    radii, explained = np.concatenate(outlined), []
    typical = float(np.median(radii)) if len(radii) else None
    for (lesson, own), _ in each([*zip(lessons, outlined, strict=True)], part(progress, 0, 0.1)):
        search = Search(shipped_network(), lesson.pixels.astype(np.float32), (1, 1), lesson.marks)
        if len(radii) < _ENOUGH:
            radius = search.typical_radius() or RADIUS
            explained.append(search.explained(search.view(level_for(radius))))
        radius = float(np.median(own)) if len(own) > 2 else typical or radius
        sheets += _sheets(lesson, search, level_for(radius))
    steps = int(np.clip(_STEPS_AN_OBJECT * len(radii), _FEWEST_STEPS, _MOST_STEPS))
    network = tuned(shipped_network(), sheets, steps, part(progress, 0.1, 1))
    return Finder(network, typical, min(explained, default=1.0))


def _radii_in(lesson: Lesson) -> Singles:
    objects = lesson.marks.clip(0)
    radii = depths(objects)[1]
    return np.asarray(radii[radii > 1])  # A speck with no inner pixel tells nothing of the size.


def _sheets(lesson: Lesson, search: Search, level: int) -> Iterator[Sheet]:
    """Prepare a lesson at a few magnifications round that which suits its objects."""
    view = search.view(level) if (lesson.marks == UNKNOWN).any() else None
    for factor in _ZOOMS:
        shape = working_shape(lesson.marks.shape, (1, 1), zoom_of(level) * factor)
        marks = nearest(lesson.marks, shape)
        if view is None:
            wanted, weights = targets(marks.clip(0)), np.ones(shape, np.float32)
            interest = np.where(marks > 0, 1, _BACKGROUND_INTEREST).astype(np.float32)
        else:
            wanted, weights, interest = _partly_known(marks, view, factor)
        inputs = network_inputs(resize_space(lesson.pixels, shape))
        padding = [(0, max(0, CROP - length)) for length in shape]
        layers = np.pad(np.dstack([inputs, wanted, weights]), [*padding, (0, 0)], "symmetric")
        if interest.any():
            yield Sheet(layers, np.pad(interest, padding))


def _partly_known(marks: Integers, view: View, factor: float) -> tuple[Singles, Singles, Singles]:
    """Give the wanted maps, their weights and the interest, from sparse marks and a first view."""
    objects, is_stroke, is_background = marks.clip(0), marks < BACKGROUND, marks == BACKGROUND
    before = np.moveaxis(resize_space(view.maps, marks.shape), 0, -1).copy()
    before[..., 3] += np.log2(factor)
    # Just outside an outlined object lies either the background or another object's border.
    others = nearest(view.labels, marks.shape)
    struck = np.bincount(others.ravel(), is_background.ravel()) / np.bincount(others.ravel()).clip(
        1
    )
    is_background |= (others > 0) & (marks == UNKNOWN) & (struck > _STRUCK_OUT).take(others)
    confidence = view.confidence.take(others) * (marks == UNKNOWN) * ~is_background
    labels = np.where(objects > 0, objects, (others + objects.max()) * (confidence > 0))
    is_object = ndimage.binary_dilation(objects > 0, iterations=2)
    wanted = np.where((is_object | is_background)[..., None], targets(labels), before)
    wanted[is_stroke, :3] = np.maximum(wanted[is_stroke, :3], (1, 0.7, 0)) * (1, 1, 0)
    is_object |= is_stroke
    # A few deletions must not teach that there are no objects, so the surest ones count too.
    is_deleted = is_background & (before[..., 0] > 0.5)
    if not is_object.any() and confidence.any():
        is_object = confidence >= np.median(confidence[confidence > 0])
    weights = np.where(is_object | is_background, 1, _HELD).astype(np.float32)
    weights[is_deleted] = min(1, _DELETED * (1 + is_object.sum()) / (1 + is_deleted.sum()))
    interest = is_object + _BACKGROUND_INTEREST * is_background + is_deleted * weights
    return wanted, weights, interest.astype(np.float32)
