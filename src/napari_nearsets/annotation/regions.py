"""*Regions*: each label spreads from its strokes, through what looks like them."""

import math
from typing import Any

import numpy as np
from scipy import ndimage

from ..images.arrays import Integers, Mask
from ..images.gaps import nearest_outside
from ..runtime.progress import Progress, silent
from .appearance import FITTED_TILES, Appearance
from .borders import winners_of
from .contrast import Contrast
from .likeness import features_at, normalised, tolerant_shares
from .maps import Maps
from .metric import telling_axes
from .paths import path_costs
from .smoothing import smoothed
from .strokes import Strokes

_EXAMPLES = 96
_MEASURED, _PROBE_EXAMPLES = 256, 32  # tiles of each label: to fit the metric, and to compare with
_TRUSTED = 0.5
_OVERRULING = 1.5
_LEAST_VOTE = -30.0  # as a logarithm: subnormal numbers would slow the smoothing down


def spread(appearance: Appearance, strokes: Strokes, progress: Progress = silent) -> Maps:
    """Each label's vote at each tile."""
    c = appearance.constants
    opinion = None if appearance.chosen is None else _chosen_likeness(appearance, strokes)
    likeness = _likeness(appearance, strokes, opinion)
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
    votes = _chances(scores)
    for own, tiles in zip(votes, strokes.tiles, strict=True):
        own.flat[tiles] += c.stroke_weight
    votes = smoothed(votes, contrast, c.smoothing, c.smoothing_border)
    if opinion is not None:
        # Smoothing carries votes over borders that only the probes see, so they speak once more.
        opinion = smoothed(opinion, contrast, c.probe_smoothing, c.probe_smoothing_border)
        votes *= np.power(opinion + np.float32(1e-9), c.probe_vote_power)
    _overrule_islands(votes, strokes, opinion)
    return normalised(votes)


def _overrule_islands(votes: Maps, strokes: Strokes, opinion: Maps | None) -> None:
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
            if opinion is not None:
                is_island &= ~_goes_on_outside(pieces, opinion[k])
            adrift |= is_island[pieces]
    if adrift.any() and not adrift.all():
        places = np.nonzero(adrift)
        heirs: Any = winners[nearest_outside(adrift)][places]
        votes[heirs, *places] = _OVERRULING * votes[winners[places], *places]


def _goes_on_outside(pieces: Integers, likeness: Maps) -> Mask:
    """For each piece, whether it meets the image's edge and looks like its label to the probes.

    That is what a background does, when something in front cuts it in two.
    """
    trusted: Mask = np.bincount(pieces.ravel(), likeness.ravel() - _TRUSTED) > 0
    rim = np.union1d(pieces[..., [0, -1], :], pieces[..., [0, -1]])
    return trusted & np.isin(np.arange(len(trusted)), rim)


def _likeness(appearance: Appearance, strokes: Strokes, opinion: Maps | None) -> Maps:
    """The chance of each label at each tile, by the plain looks and the probes' `opinion`."""
    if opinion is not None and not appearance.recipe.plain:
        return opinion
    view = appearance.plain_view
    chances = tolerant_shares(view, features_at(view, strokes.examples(_EXAMPLES)))
    chances += appearance.constants.floor
    if opinion is not None:
        chances *= opinion
    return normalised(chances)


def _chosen_likeness(appearance: Appearance, strokes: Strokes) -> Maps:
    """The same by the chosen probes, of which there may be many that tell nothing here."""
    c, view = appearance.constants, appearance.chosen_view
    groups = features_at(view, strokes.examples(_MEASURED))
    axes = telling_axes([group.astype(np.float64) for group in groups], c.probe_shrinkage)
    scaled = (axes * math.sqrt(c.probe_shrinkage) / c.probe_epsilon).astype(np.float32)
    points = np.tensordot(scaled, view, 1)
    shares = tolerant_shares(points, features_at(points, strokes.examples(_PROBE_EXAMPLES)))
    return _chances(c.probe_power * np.log(shares + c.floor))


def _chances(scores: Maps) -> Maps:
    """Logarithms, in place, as shares that sum to 1 over the labels."""
    scores -= scores.max(axis=0)
    return normalised(np.exp(np.maximum(scores, _LEAST_VOTE, out=scores), out=scores))
