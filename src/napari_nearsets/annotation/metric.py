"""A distance that is fitted to the strokes, so that what tells their labels apart counts most."""

import numpy as np
from scipy import linalg

from ..images.arrays import Floats

_AXES = 12
_IDLE_WEIGHT = 0.2


def telling_axes(groups: list[Floats], shrinkage: float) -> Floats:
    """Directions in which the labels differ much, and the tiles of one label little.

    This is the metric of Hastie and Tibshirani's discriminant adaptive nearest neighbours (IEEE
    Trans. PAMI 18(6), 1996). Directions in which the labels' means agree keep a small weight,
    since a label may have two looks, with another label's between them.

    `groups` holds (features, tiles) for each label, and `shrinkage` is added to their variances.
    """
    within = np.mean([_covariance(group) for group in groups], axis=0)
    within += shrinkage * np.eye(len(within))
    between = _covariance(np.stack([group.mean(axis=1) for group in groups], axis=1))
    # Among the directions that do not part the means, prefer those in which the strokes vary.
    ratios, directions = linalg.eigh(between - 1e-3 * shrinkage * np.eye(len(within)), within)
    ratios, directions = ratios[::-1][:_AXES].clip(0), directions[:, ::-1][:, :_AXES]
    axes: Floats = (directions * np.sqrt(_IDLE_WEIGHT + ratios / (1 + ratios))).T
    return axes


def _covariance(points: Floats) -> Floats:
    centred = points - points.mean(axis=1, keepdims=True)
    covariance: Floats = centred @ centred.T / points.shape[1]
    return covariance
