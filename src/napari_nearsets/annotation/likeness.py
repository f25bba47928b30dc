"""How much each tile looks like each label's painted tiles."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from ..core.arrays import Floats, Singles
from ..core.kernels import bare_kernel

_BATCH = 256  # The features and distances of so many tiles stay in the fastest cache.
_FARTHEST = np.float32(1e7)  # Its fourth power is still a float32.
_LEAST_SCORE = -30.0  # Below this logarithm, subnormal numbers would slow everything down.
_AXES = 12
_IDLE_WEIGHT = 0.2


def tolerant_shares(features: Singles, examples: Sequence[Singles]) -> Singles:
    """Give, for each label and tile, the share of the label's examples tolerant with the tile.

    Features are scaled so that ε is 1, and `examples` holds a (features, tiles) array for each
    label. Tolerance is graded, as (1 + 4 d²)⁻⁴, so that a tile which is tolerant with no example
    still leans to the label that is least far.
    """
    flat = np.ascontiguousarray(features.reshape(len(features), -1))
    shares = np.zeros((len(examples), flat.shape[1]), np.float32)
    for group, out in zip(examples, shares, strict=True):
        _tolerant_share(flat, np.ascontiguousarray(group.T), out, np.empty(_BATCH, np.float32))
    return shares.reshape(len(examples), *features.shape[1:])


def normalised(scores: Singles) -> Singles:
    """Scale each tile's scores, in place, to sum to 1 over the labels."""
    scores /= scores.sum(axis=0)
    return scores


def softmax(scores: Singles) -> Singles:
    """Turn logarithms, in place, into probabilities that sum to 1 over the labels."""
    scores -= scores.max(axis=0)
    return normalised(np.exp(np.maximum(scores, _LEAST_SCORE, out=scores), out=scores))


def discriminant_axes(groups: Sequence[Singles], shrinkage: float) -> Singles:
    """Find directions in which the labels differ much, and the tiles of one label little.

    This is the metric of Hastie and Tibshirani's discriminant adaptive nearest neighbours (IEEE
    Trans. PAMI 18(6), 1996). Directions in which the labels' means agree keep a small weight,
    since a label may have two looks, with another label's between them.

    `groups` holds (features, tiles) for each label, and `shrinkage` is added to their variances.
    """
    means, covariances = zip(*map(_moments, groups), strict=True)
    ridge = shrinkage * np.eye(len(means[0]))
    within, between = sum(covariances) / len(groups) + ridge, _moments(np.array(means).T)[1]
    # Among the directions that do not part the means, prefer those in which the strokes vary.
    ratios, directions = linalg.eigh(between - 1e-3 * ridge, within, check_finite=False)
    ratios, directions = ratios[::-1][:_AXES].clip(0), directions[:, ::-1][:, :_AXES]
    return np.asarray((directions * np.sqrt(_IDLE_WEIGHT + ratios / (1 + ratios))).T, np.float32)


def _moments(points: Singles) -> tuple[Floats, Floats]:
    """Compute the mean and the covariance. `np.cov` is too slow to start for so many calls."""
    mean = points.sum(axis=1, dtype=float) / points.shape[1]
    offsets = points - mean[:, None]
    return mean, offsets @ offsets.T / points.shape[1]


@bare_kernel
def _tolerant_share(features: Singles, examples: Singles, out: Singles, squares: Singles) -> None:
    """Add up one label's shares. The loops run along a batch of tiles, where they vectorise."""
    one, four = np.float32(1), np.float32(4)
    weight = np.float32(1 / len(examples))
    for start in range(0, features.shape[1], _BATCH):
        total = out[start : start + _BATCH]
        size = len(total)
        for example in range(len(examples)):
            for tile in range(size):
                squares[tile] = 0
            for feature in range(len(features)):
                line, value = features[feature, start : start + size], examples[example, feature]
                for tile in range(size):
                    gap = line[tile] - value
                    squares[tile] += gap * gap
            for tile in range(size):
                base = min(one + four * squares[tile], _FARTHEST)
                base *= base
                total[tile] += weight / (base * base)
