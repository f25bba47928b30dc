"""*Regions*: each label spreads from its strokes, through what looks like them."""

import math

import numpy as np
from scipy import ndimage

from ..runtime.progress import Progress, silent
from .appearance import FITTED_TILES, Appearance
from .borders import winners_of
from .contrast import Contrast
from .likeness import features_at, normalised, tolerant_shares
from .maps import Maps
from .paths import path_costs
from .smoothing import smoothed
from .strokes import Strokes

_EXAMPLES = 96
_OVERRULING = 1.5
_LEAST_VOTE = -30.0  # as a logarithm: subnormal numbers would slow the smoothing down


def spread(appearance: Appearance, strokes: Strokes, progress: Progress = silent) -> Maps:
    """Each label's vote at each tile."""
    c = appearance.constants
    likeness = _likeness(appearance, strokes)
    # Crossing the image costs the same however finely it is tiled; so does crossing a border.
    stride = min(1.0, math.sqrt(FITTED_TILES / math.prod(appearance.grid.shape[-2:])))
    contrast = appearance.contrast
    borders = Contrast(contrast.within * c.border_cost, contrast.between * c.border_cost)
    scores = np.log(likeness)
    for k, sources in enumerate(strokes.tiles):
        progress(k / len(scores))
        tolls = stride * (c.step_cost - c.foreign_cost * scores[k])
        costs = path_costs(sources, tolls, c.change_cost * likeness[k], borders)
        scores[k] *= c.likeness_power
        scores[k] -= c.distance_power * np.log(costs + c.distance_offset)
    scores -= scores.max(axis=0)
    votes = normalised(np.exp(np.maximum(scores, _LEAST_VOTE, out=scores), out=scores))
    for own, tiles in zip(votes, strokes.tiles, strict=True):
        own.flat[tiles] += c.stroke_weight
    votes = smoothed(votes, contrast, c.smoothing, c.smoothing_border)
    _overrule_islands(votes, strokes)
    return normalised(votes)


def _overrule_islands(votes: Maps, strokes: Strokes) -> None:
    """Hand what a label has won out of touch with its strokes to the nearest label in touch.

    The overruled label stays a close second, so that such places show as doubtful.
    """
    winners = winners_of(votes)
    adrift = np.zeros(winners.shape, bool)
    touching = np.ones((3,) * winners.ndim)
    for k, tiles in enumerate(strokes.tiles):
        held = winners == k
        held.flat[tiles] = True
        pieces, count = ndimage.label(held, touching)
        if count > 1:
            is_island = np.ones(count + 1, bool)
            is_island[0] = is_island[pieces.flat[tiles]] = False
            adrift |= is_island[pieces]
    if adrift.any() and not adrift.all():
        nearest = ndimage.distance_transform_edt(
            adrift, return_distances=False, return_indices=True
        )
        places = np.nonzero(adrift)
        heirs = winners[*nearest[:, *places]]
        votes[heirs, *places] = _OVERRULING * votes[winners[places], *places]


def _likeness(appearance: Appearance, strokes: Strokes) -> Maps:
    """The chance of each label at each tile, by looks alone. Each view is one more witness."""
    examples = strokes.examples(_EXAMPLES)
    chances = np.ones((len(examples), *appearance.grid.shape), np.float32)
    for view in appearance.views:
        chances *= tolerant_shares(view, features_at(view, examples)) + appearance.constants.floor
    return normalised(chances)
