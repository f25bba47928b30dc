"""Teaching the object network the user's own kind of object."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from ..core.arrays import Singles
from ..core.cache import Cache, fingerprint
from ..core.progress import Progress, each, part, silent
from ..core.sampling import spread_evenly
from ..probes.unet.network import Network, shipped_network
from ..probes.unet.targets import RADIUS, depths
from ..probes.unet.tuning import tuned
from .marks import BACKGROUND, UNKNOWN, Lesson, with_background
from .search import Search, level_for
from .sheets import Draft, balanced, drafts_of

_STEPS_AN_OBJECT, _FEWEST_STEPS, _MOST_STEPS = 6, 30, 200
_BORNE_OUT, _UNWANTED = 0.9, 0.2
_MOST_LESSONS, _ENOUGH, _LOOKED_AT = 24, 10, 4


@dataclass(frozen=True, eq=False)
class Finder:
    """A network, and the inscribed radius of the objects that it has learned from, if any."""

    network: Network = field(default_factory=shipped_network)
    radius: float | None = None
    explained: float = 0.0
    """How well the shipped network holds each of the strokes in one object, from 0 to 1."""
    is_selective: bool = False
    """Whether the user has struck out several of the shipped network's objects."""
    key: str = ""
    """A fingerprint of its lessons."""
    background: int | None = None
    """The label of the strokes that was taken for the background."""


_finders, _covers = Cache(), Cache()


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
        return replace(cast(Finder, known), background=background)

    def learn() -> Finder:
        chosen = [lessons[k] for k in spread_evenly(len(lessons), _MOST_LESSONS)]
        resolved = [Lesson(it.pixels, with_background(it.marks, background)) for it in chosen]
        only_strokes = all(np.all((it.marks < BACKGROUND) | (it.marks == UNKNOWN)) for it in chosen)
        return replace(learn_finder(resolved, only_strokes, progress), key=key)

    return replace(_finders.get(key, learn), background=background)


def cover_of_strokes(lessons: Sequence[Lesson]) -> dict[int, float]:
    """Tell how far the strokes of each label lie on what the shipped network takes for objects."""

    def covers(lesson: Lesson) -> "pd.Series[float]":
        search = Search(shipped_network(), lesson.pixels.astype(np.float32), (1, 1))
        view = search.view(level_for(search.typical_radius() or RADIUS))
        is_stroke = lesson.marks < BACKGROUND
        cover = view.cover(lesson.marks.shape)[is_stroke]
        return pd.Series(cover, BACKGROUND - lesson.marks[is_stroke])

    painted = sorted((it for it in lessons if (it.marks < BACKGROUND).any()), key=lambda it: it.key)
    parts = [_covers.get(it.key, partial(covers, it)) for it in painted[:_LOOKED_AT]]
    return dict(pd.concat(parts).groupby(level=0).mean()) if parts else {}


def key_of(lessons: Sequence[Lesson], background: int | None) -> str:
    """Give the `key` of the finder that some lessons would teach."""
    has_strokes = any((lesson.marks < BACKGROUND).any() for lesson in lessons)
    return fingerprint(sorted({it.key for it in lessons}), (background or 0) * has_strokes)


def learn_finder(
    lessons: Sequence[Lesson], only_strokes: bool, progress: Progress = silent
) -> Finder:
    """Train the shipped network on some lessons, for longer if they hold more objects."""
    drafts: list[Draft] = []
    outlined = [_radii_in(lesson) for lesson in lessons]
    radii, explained, sizes = np.concatenate(outlined), [], []
    struck, typical = 0, float(np.median(radii)) if len(radii) else None
    for (lesson, own), _ in each([*zip(lessons, outlined, strict=True)], part(progress, 0, 0.1)):
        search = Search(shipped_network(), lesson.pixels.astype(np.float32), (1, 1), lesson.marks)
        radius = float(np.median(own)) if len(own) > 2 else typical
        if radius is None or (len(radii) < _ENOUGH and search.strokes is not None):
            seen = search.typical_radius() or RADIUS
            explained.append(search.explained(search.view(level_for(seen))))
            radius = radius or seen
            sizes.append(radius)
        drafts += drafts_of(lesson, search, level_for(radius))
        struck += search.view(level_for(radius)).struck
    steps = int(np.clip(_STEPS_AN_OBJECT * len(radii), _FEWEST_STEPS, _MOST_STEPS))
    network = shipped_network()
    # Strokes that the network bears out have nothing to teach, and would only blur its outlines.
    is_borne_out = only_strokes and not struck and min(explained, default=0) > _BORNE_OUT
    if not is_borne_out and (sheets := balanced(drafts)):
        network = tuned(network, sheets, steps, part(progress, 0.1, 1))
        typical = typical or float(np.median(sizes))
    is_selective = struck > max(1, _UNWANTED * len(radii))
    return Finder(network, typical, min(explained, default=1.0), is_selective)


def _radii_in(lesson: Lesson) -> Singles:
    radii = depths(lesson.marks.clip(0))[1]
    return np.asarray(radii[radii > 1])  # A speck with no inner pixel tells nothing of the size.
