"""Fitting a tolerance classifier at each scale, and weighing each by strokes that are left out."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Integers, Mask, Singles
from ..core.sampling import spread_evenly
from .examples import Examples, distinct_labels
from .likeness import discriminant_axes, softmax, tolerant_shares
from .pyramid import FeatureSettings

SHARPNESS = 2
"""The factor from scores to the logarithms of probabilities."""

_SHRINKAGE = 0.05
"""What is added to the variance of each standardised feature within a label."""
_EPSILON, _AXES = 1.3, 8
"""The tolerance, in standard deviations within a label, and how many directions it spans."""
_COMPARED = 64
"""A tile is compared with so many examples of each label."""
_FOLDS = 3
_MOST_EVIDENCE = 8
"""No scale is trusted beyond these log-odds."""
_LOSS_SHARE, _LOSS_MARGIN = 0.5, 0.002
"""A scale's weight falls e-fold for this share of the best loss, plus this margin, that it adds."""
_LEAST_WEIGHT = 0.05
_SHORTEST_STROKE, _TILES_A_STROKE, _COARSENESS_LOSS = 5, 4, 0.045
"""A stroke should span so many tiles. Each doubling of the tile beyond that adds this loss."""
_SHARE_WEIGHT, _LOG_SHARE_WEIGHT, _RAREST = 0.36, 0.12, 0.02
"""A label's bias weighs its share of the image, and the logarithm of that from `_RAREST` up."""
_SUSPECT_GAP, _TYPICAL_GAP = 2.0, 1.0
"""A suspect's label trails a rival's score by the first, and it is within the second of the
rival's median log share."""
_SOUND_SHARE, _SHORTEST_SLIP = 0.15, 2
"""A stroke has slipped if over this share of it is sound, and so many examples are suspect."""
_MOST_SUSPECT = 0.25
"""If more than this share of a label's examples are suspect, the label has a second look."""


@dataclass(frozen=True, eq=False)
class ScaleModel:
    """Scores tiles by the share of each label's examples that they are tolerant with."""

    axes: Singles
    """(axes, features): turns a tile's features into a point, in a space where ε is 1."""
    points: tuple[Singles, ...]
    """For each label, the (axes, examples) points of some of its examples."""

    @classmethod
    def fit(cls, features: Singles, truth: Integers, spreads: Singles) -> "ScaleModel":
        """Fit it to (features, examples), whose labels in `truth` count from 0."""
        groups = [features[:, truth == k] for k in range(truth.max() + 1)]
        axes = discriminant_axes([group / spreads[:, None] for group in groups], _SHRINKAGE)
        axes = axes[:_AXES] / (spreads * _EPSILON)
        compared = (group[:, spread_evenly(group.shape[1], _COMPARED)] for group in groups)
        return cls(axes, tuple(axes @ group for group in compared))

    def log_shares(self, features: Singles) -> Singles:
        # einsum keeps off BLAS's threads, which would fight with those of other blocks.
        shares = tolerant_shares(np.einsum("af,fn->an", self.axes, features), self.points)
        return np.log(shares, out=shares)

    def scores(self, features: Singles) -> Singles:
        """Score (labels, tiles): 0 for the likeliest label, and less for the others."""
        return _scores(self.log_shares(features))


@dataclass(frozen=True, eq=False)
class Model:
    """A label's score is the weighted sum of its scores at each scale, and its bias."""

    labels: Integers
    scales: tuple[ScaleModel, ...]
    weights: Floats
    biases: Singles
    shares: Floats
    """How much of the images each label has, before the biases."""


def fit(examples: Examples, settings: FeatureSettings) -> tuple[Model, Mask]:
    """Fit a model, and tell which examples look like another label and were left out of it."""
    labels, is_painted = distinct_labels(examples.labels), examples.labels > 0
    painted, anywhere = examples[is_painted], examples[~is_painted]
    truth, length = labels.searchsorted(painted.labels), _stroke_length(painted)
    by_scale = list(
        zip(painted.features, map(_spreads, examples.features, anywhere.features), strict=True)
    )

    def validate(trusted: Mask) -> tuple[Floats, Floats, Floats]:
        """Weigh the scales, and give each example's scores and log shares while it is held out."""
        folds = np.zeros(len(truth), np.intp)
        folds[trusted] = _folds(painted.strokes[trusted], truth[trusted])
        held_out = [_cross_validated(*scale, truth, folds, trusted) for scale in by_scale]
        scores = np.array([_scores(log_shares.copy()) for log_shares in held_out])
        weights = _weights(scores[..., trusted], truth[trusted], settings, length)
        return weights, np.tensordot(weights, scores, 1), np.tensordot(weights, held_out, 1)

    weights, scores, log_shares = validate(np.ones(len(truth), bool))
    trusted = ~_suspects(scores, log_shares, truth, painted.strokes)
    if not trusted.all():
        weights = validate(trusted)[0]
    scales = tuple(
        ScaleModel.fit(features[:, trusted], truth[trusted], spreads)
        for features, spreads in by_scale
    )
    # Strokes say nothing of how common a label is, and without a prior a rare one spreads.
    scores = np.tensordot(weights, [*map(ScaleModel.scores, scales, anywhere.features)], 1)
    shares = np.bincount(scores.argmax(axis=0), minlength=len(labels)) / scores.shape[1]
    biases = _SHARE_WEIGHT * shares + _LOG_SHARE_WEIGHT * np.log(shares.clip(_RAREST))
    suspect = is_painted.copy()
    suspect[is_painted] = ~trusted
    return Model(labels, scales, weights, biases.astype(np.float32), shares), suspect


def _scores(log_shares: Singles) -> Singles:
    """Turn log shares, in place, into scores whose differences are bounded."""
    log_shares -= log_shares.max(axis=0)
    log_shares *= 1 / _MOST_EVIDENCE
    np.tanh(log_shares, out=log_shares)
    log_shares *= _MOST_EVIDENCE / SHARPNESS
    return log_shares


def _spreads(features: Singles, anywhere: Singles) -> Singles:
    """Estimate each feature's standard deviation over the image."""
    spreads: Singles = anywhere.std(axis=1)
    # Objects may be too rare for the sample to meet, and a flat feature must not swamp the rest.
    return spreads.clip(0.3 * features.std(axis=1) + 0.01 * spreads.max() + 1e-6)


def _folds(strokes: Integers, truth: Integers) -> Integers:
    """Deal whole strokes into folds, since a pixel's neighbours are no test of it.

    A label's only stroke is cut into parts.
    """
    folds = np.empty(len(truth), np.intp)
    for label in np.unique(truth):
        numbers = np.unique(strokes[truth == label], return_inverse=True)[1]
        parts = np.arange(len(numbers)) * _FOLDS // len(numbers)
        folds[truth == label] = numbers % _FOLDS if numbers.any() else parts
    return folds


def _cross_validated(
    features: Singles, spreads: Singles, truth: Integers, folds: Integers, trusted: Mask
) -> Singles:
    """Give each example's log shares, by a model of the trusted ones in the other folds."""
    log_shares = np.empty((truth.max() + 1, len(truth)), np.float32)
    for fold in np.unique(folds):
        tested = folds == fold
        # A label that is a single pixel has nothing to spare.
        kept = trusted & (~tested | ~np.isin(truth, truth[trusted & ~tested]))
        model = ScaleModel.fit(features[:, kept], truth[kept], spreads)
        log_shares[:, tested] = model.log_shares(features[:, tested])
    return log_shares


def _stroke_length(painted: Examples) -> int:
    """Measure each label's longest stroke, in pixels, and give the least of those lengths."""
    longest: dict[int, int] = {}
    for stroke in np.unique(painted.strokes):
        members = painted.strokes == stroke
        label, extent = painted.labels[members][0], np.ptp(painted.positions[-2:, members], axis=1)
        longest[label] = max(longest.get(label, _SHORTEST_STROKE), int(np.hypot(*extent)))
    return min(longest.values())


def _weights(
    scores: Singles, truth: Integers, settings: FeatureSettings, stroke_length: int
) -> Floats:
    """Weigh each scale by its class-balanced squared error, and by how far it is too coarse."""
    right = np.array([softmax(one.copy())[truth, np.arange(len(truth))] for one in scores])
    losses = (1 - right) ** 2 @ (1 / np.bincount(truth)[truth]) / (truth.max() + 1)
    # Short strokes mark small objects, which coarse tiles would swell. Cross-validation misses
    # that whenever the background's strokes are far from the objects.
    coarseness = np.multiply(settings.windows, _TILES_A_STROKE / stroke_length)
    losses += _COARSENESS_LOSS * np.log2(coarseness).clip(0)
    weights: Floats = np.exp((losses.min() - losses) / (_LOSS_SHARE * losses.min() + _LOSS_MARGIN))
    # Other things being equal, probes that the user has chosen count as much as all the rest.
    weights[len(settings.plain_windows) :] *= len(weights)
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    weights /= weights.sum()
    return weights


def _suspects(scores: Floats, log_shares: Floats, truth: Integers, strokes: Integers) -> Mask:
    """Find the examples that look like typical ones of another label, and not like their own.

    A correction also disagrees with the other strokes, but lies where they have said little.
    """
    every, rivals = np.arange(len(truth)), scores.argmax(axis=0)
    typical = np.array([np.median(row[truth == k]) for k, row in enumerate(log_shares)])
    suspect: Mask = scores[rivals, every] - scores[truth, every] > _SUSPECT_GAP
    suspect &= log_shares[rivals, every] > typical[rivals] - _TYPICAL_GAP
    # Where a stroke that is sound elsewhere has slipped, the outline that it crossed misleads too.
    is_sound = (rivals == truth) & (log_shares[truth, every] > typical[truth] - _TYPICAL_GAP)
    has_slipped = np.bincount(strokes, is_sound) > _SOUND_SHARE * np.bincount(strokes)
    has_slipped &= np.bincount(strokes, suspect) >= _SHORTEST_SLIP

    def if_few(chosen: Mask) -> Mask:
        is_few: Mask = np.bincount(truth, chosen) <= _MOST_SUSPECT * np.bincount(truth)
        return chosen & is_few[truth]

    return if_few(suspect) | if_few(suspect | has_slipped[strokes] & ~is_sound)
