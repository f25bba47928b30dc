"""Fitting a tolerance classifier at each scale, and judging each by strokes left out."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Integers, Mask, Singles
from .examples import Examples, check_label_count
from .likeness import discriminant_axes, softmax, tolerant_shares
from .pyramid import FeatureSettings
from .strokes import spread_evenly

SHARPNESS = 2
"""From scores to the logarithms of probabilities."""

_SHRINKAGE, _EPSILON, _AXES = 0.05, 1.3, 8
_COMPARED = 64  # examples of each label
_FOLDS = 3
_MOST_EVIDENCE = 8  # in log-odds; no scale is trusted beyond it
_LENIENCE, _LEAST_LENIENCE = 0.5, 0.002  # how much more loss than the best costs a factor of e
_LEAST_WEIGHT = 0.05
_SHORTEST = 5  # pixels
_TILES_A_STROKE, _TOO_COARSE = 4, 0.045  # and the loss for each doubling beyond that
_PRIOR, _LOG_PRIOR, _RAREST = 0.36, 0.12, 0.02
_CONTRADICTING = 2.0  # how far a stroke's own label must trail, in scores
_TYPICAL = 1.0  # how far below the median log share an example still is typical
_SOUND, _SHORTEST_SLIP = 0.15, 2  # a share of a stroke, and a number of its examples
_MOST_CONTRADICTING = 0.25  # of a label's examples; more are another look of that label


@dataclass(frozen=True, eq=False)
class ScaleModel:
    """Scores tiles by the share of each label's examples that they are tolerant with."""

    axes: Singles
    """(axes, features): turns a tile's features into a point, in a space where ε is 1."""
    points: tuple[Singles, ...]
    """For each label, the (axes, examples) points of some of its examples."""

    @classmethod
    def fit(cls, groups: list[Singles], spreads: Singles) -> "ScaleModel":
        axes = discriminant_axes([group / spreads[:, None] for group in groups], _SHRINKAGE)
        axes = axes[:_AXES] / (spreads * np.float32(_EPSILON))
        return cls(
            axes, tuple(axes @ at[:, spread_evenly(at.shape[1], _COMPARED)] for at in groups)
        )

    def log_shares(self, features: Singles) -> Singles:
        # einsum keeps off BLAS's threads, which would fight with those of other blocks.
        shares = tolerant_shares(np.einsum("af,fn->an", self.axes, features), self.points)
        return np.log(shares, out=shares)

    def scores(self, features: Singles) -> Singles:
        """(labels, tiles): 0 for the likeliest label, and less for the others."""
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
    """The model, and which examples contradict the rest and were left out of it."""
    labels = np.unique(examples.labels[examples.labels > 0])
    check_label_count(len(labels))
    is_painted, anywhere = examples.labels > 0, examples[examples.labels == 0]
    painted = examples[is_painted]
    truth = labels.searchsorted(painted.labels)
    spreads = list(map(_spreads, examples.features, anywhere.features))

    def fitted(scale: int, kept: Mask) -> ScaleModel:
        features = painted.features[scale]
        groups = [features[:, kept & (truth == k)] for k in range(len(labels))]
        return ScaleModel.fit(groups, spreads[scale])

    # A dab marks a small thing, which coarse tiles would swell. No stroke near it need show that.
    lengths = np.multiply(settings.windows, _TILES_A_STROKE)
    excess = np.log2(lengths / _stroke_length(painted)).clip(0)
    # Other things being equal, probes that the user has chosen count as much as all the rest.
    priors = np.ones(len(spreads))
    priors[len(settings.plain_windows) :] = len(spreads)

    def validated(trusted: Mask) -> tuple[Floats, Singles, Singles]:
        """The scales' weights, and their scores and log shares for examples that were left out."""
        held_out = np.empty((len(spreads), len(labels), len(truth)), np.float32)
        folds = np.zeros(len(truth), np.intp)
        folds[trusted] = _folds(painted.strokes[trusted], truth[trusted])
        for fold in np.unique(folds):
            # A label that is a single pixel has nothing to spare.
            others = trusted & (folds != fold)
            kept = others | trusted & ~np.isin(truth, truth[others])
            for scale, features in enumerate(painted.features):
                own = features[:, folds == fold]
                held_out[scale][:, folds == fold] = fitted(scale, kept).log_shares(own)
        scores = np.stack([_scores(own.copy()) for own in held_out])
        return _weights(scores, truth, trusted, excess, priors), scores, held_out

    weights, scores, log_shares = validated(np.ones(len(truth), bool))
    suspect = _contradicting(
        np.tensordot(weights, scores, 1),
        np.tensordot(weights, log_shares, 1),
        truth,
        painted.strokes,
    )
    if suspect.any():
        weights = validated(~suspect)[0]
    scales = tuple(fitted(scale, ~suspect) for scale in range(len(spreads)))
    # Strokes say nothing of how common a label is, and without a prior a rare one spreads.
    found = sum(
        w * at.scores(own) for w, at, own in zip(weights, scales, anywhere.features, strict=True)
    )
    shares = np.bincount(np.argmax(found, axis=0), minlength=len(labels)) / len(anywhere.labels)
    biases = _PRIOR * shares + _LOG_PRIOR * np.log(shares.clip(_RAREST))
    contradicting = np.zeros(len(is_painted), bool)
    contradicting[is_painted] = suspect
    return Model(labels, scales, weights, biases.astype(np.float32), shares), contradicting


def _scores(log_shares: Singles) -> Singles:
    log_shares -= log_shares.max(axis=0)
    log_shares *= 1 / _MOST_EVIDENCE
    np.tanh(log_shares, out=log_shares)
    log_shares *= _MOST_EVIDENCE / SHARPNESS
    return log_shares


def _spreads(features: Singles, anywhere: Singles) -> Singles:
    """Each feature's standard deviation over the image."""
    spreads: Singles = anywhere.std(axis=1)
    # Objects may be too rare for the sample to meet, and a flat feature must not swamp the rest.
    return spreads.clip(0.3 * features.std(axis=1) + 0.01 * spreads.max() + 1e-6)


def _stroke_length(painted: Examples) -> int:
    """The extent of a label's longest stroke, for the label whose is shortest."""
    longest: dict[int, int] = {}
    for stroke in np.unique(painted.strokes):
        own = painted.strokes == stroke
        label, extent = int(painted.labels[own][0]), np.ptp(painted.positions[-2:, own], axis=1)
        longest[label] = max(longest.get(label, _SHORTEST), int(np.hypot(*extent)))
    return min(longest.values())


def _folds(strokes: Integers, truth: Integers) -> Integers:
    """Whole strokes are left out together, since a pixel's neighbours are no test of it."""
    folds = np.empty(len(truth), np.intp)
    for label in np.unique(truth):
        own = np.unique(strokes[truth == label], return_inverse=True)[1]
        folds[truth == label] = (
            own % _FOLDS if own.any() else np.arange(len(own)) * _FOLDS // len(own)
        )
    return folds


def _weights(
    scores: Singles, truth: Integers, counted: Mask, excess: Floats, priors: Floats
) -> Floats:
    """Each scale's weight, from its class-balanced squared error and how far it is too coarse."""
    errors = (
        np.array([1 - softmax(own.copy())[truth, np.arange(len(truth))] for own in scores]) ** 2
    )
    losses = errors @ (counted / np.bincount(truth, counted)[truth]) / (truth.max() + 1)
    losses = losses + _TOO_COARSE * excess
    weights: Floats = np.exp((losses.min() - losses) / (_LENIENCE * losses.min() + _LEAST_LENIENCE))
    weights *= priors
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    return np.asarray(weights / weights.sum())


def _contradicting(scores: Floats, log_shares: Floats, truth: Integers, strokes: Integers) -> Mask:
    """Those that look like typical examples of another label, and not like their own.

    A correction also disagrees with the other strokes, but lies where they have said little.
    """
    every, rivals = np.arange(len(truth)), scores.argmax(axis=0)
    typical = np.array([np.median(own[truth == k]) for k, own in enumerate(log_shares)])
    suspect: Mask = scores[rivals, every] - scores[truth, every] > _CONTRADICTING
    suspect &= log_shares[rivals, every] > typical[rivals] - _TYPICAL
    # A stroke that is sound elsewhere has slipped, and the outline that it crossed misleads too.
    is_sound = (rivals == truth) & (log_shares[truth, every] > typical[truth] - _TYPICAL)
    has_slipped = np.bincount(strokes, is_sound) > _SOUND * np.bincount(strokes)
    has_slipped &= np.bincount(strokes, suspect) >= _SHORTEST_SLIP

    def if_few(chosen: Mask) -> Mask:
        few = np.bincount(truth, chosen) <= _MOST_CONTRADICTING * np.bincount(truth)
        return np.asarray(chosen & few[truth])

    return if_few(suspect) | if_few(suspect | has_slipped[strokes] & ~is_sound)
