"""The confidence: the estimated probability that an object matches a true one at IoU 0.5.

A small perceptron, which `training/confidence.py` trains, weighs how each object agrees with an
opinion, and how the whole field does. It scores the proposals too, as each may be a missed object.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..core.arrays import Floats, Mask, Singles, shipped_arrays
from ..core.cache import fingerprint
from ..core.threads import one_blas_thread
from ..objects.search import SUMMARY_MAPS
from .contingency import ContingencyTable, Longs
from .opinion import Opinion
from .reference_scores import Matching
from .tally import positions_in

_COPIED = 0.95  # Two segmenters seldom agree above this IoU, so such an outline is our own.
_FEW = 3  # A field's averages start from so many middling objects, since few prove little.
_MOST_RULINGS, _CURVATURE = 300, 0.2
_PRIOR_SD = 1.5  # Before any ruling, this is how far a logit is taken to be off for this user.


class Ruling(NamedTuple):
    """What the user has found of an object or a proposal, with its row of probes at that time."""

    probes: Singles
    is_right: bool


class Outputs(NamedTuple):
    """Each has a value for each row of probes."""

    confidence: Floats
    objects: Floats
    """How many true objects the row stands for, with those nearby that nobody has outlined."""
    error: Floats
    """The mean of these is the mean error to expect of the field's F1."""


def probes_of(opinion: Opinion, tables: Sequence[ContingencyTable]) -> tuple[Matching, Singles]:
    """Describe each object by a row, and then each proposal, from the opinion's `counters`."""
    to_proposals, to_check = map(Matching.of, tables[:2])
    proposals, agreement, (fit, check_fit) = to_proposals.swapped, opinion.agreement, opinion.fits
    ours = _against(to_proposals, fit), _against(to_check, check_fit)
    # A proposal that lies on missing pixels alone is not among the targets.
    checked = _against(agreement, check_fit)[:, agreement.labels.searchsorted(proposals.labels)]
    theirs = _against(proposals, None), checked
    theirs[0][-1] = fit = fit[proposals.labels - 1]
    sure, is_found = (fit * (checked[0] > 0.5)) ** 2, theirs[0][0] > 0.5
    field = [
        _mean(fit),
        _mean(checked[0]),
        _mean(agreement.swapped.at_best(agreement.iou)),
        _mean(is_found, sure),
        _mean(theirs[0][0], sure * is_found),
        *(_mean(iou > 0.5) for iou, *_ in ours),
        _mean(ours[0][0] > _COPIED),
    ]
    sides = (to_proposals, ours, theirs, tables), (proposals, theirs, ours, opinion.own_tables)
    sizes = [np.log(side.areas) / opinion.geometry.spatial_ndim for side, *_ in sides]
    rows = []
    for number, (side, own, partners, (_, _, places, sums)) in enumerate(sides):
        positions, size = positions_in(places, side.labels)[:, -2:], sizes[number]
        margins = np.minimum(positions, opinion.maps.shape[-2:] - positions).min(1)
        columns = [
            number,
            opinion.geometry.spatial_ndim - 2,
            *field,
            *own[0],
            *own[1],
            side.at_best(partners[1][0][side.columns]),
            own[0][0] > _COPIED,
            *((size - _median(others)).clip(-1.5, 1.5) for others in sizes),
            np.minimum(size, 3),
            np.minimum(margins / np.exp(size), 1),
            *_of_maps(sums.sums[sums.labels.searchsorted(side.labels)].T, np.exp(size)),
        ]
        rows.append(np.array(np.broadcast_arrays(*columns), np.float32).T)
    return to_proposals, np.vstack(rows)


def outputs_for(probes: Singles, rulings: Sequence[Ruling] = ()) -> Outputs:
    """Score rows of probes. Those that are like a ruled one move towards its outcome."""
    with one_blas_thread():
        hidden, (logits, objects, error) = _forward(probes)
        # Objects and proposals learn apart, so accepting proposals cannot raise the objects.
        for is_proposal in (0, 1):
            ruled, chosen = (
                [it for it in rulings if it.probes[0] == is_proposal],
                probes[:, 0] == is_proposal,
            )
            if ruled and chosen.any():
                logits[chosen] += _adjustment(hidden[chosen], ruled)
    return Outputs(expit(logits), np.exp(objects), np.exp(error))


def _forward(probes: Singles) -> tuple[Singles, Floats]:
    weights = shipped_arrays(__name__, "confidence.npz")
    hidden = np.maximum(probes @ weights["first"] + weights["first_bias"], 0)
    return hidden, (hidden @ weights["last"] + weights["last_bias"]).T.astype(float)


def _adjustment(hidden: Singles, rulings: Sequence[Ruling]) -> Floats:
    """Spread the surprise of some rulings to rows that are like them, by a Gaussian process."""
    probes, is_right = map(np.array, zip(*rulings[-_MOST_RULINGS:], strict=True))
    ruled, (logits, *_) = _forward(probes)
    spread = hidden.var(0).sum() + 1

    def kernel(rows: Singles) -> Singles:
        squares = np.square(rows).sum(1)[:, None] - 2 * rows @ ruled.T + np.square(ruled).sum(1)
        return np.asarray(_PRIOR_SD**2 * np.exp(-squares.clip(0) / spread))

    # A ruling is taken as a noisy reading of the logit, as in one step of Newton's method.
    covariance = _CURVATURE * kernel(ruled) + np.eye(len(ruled))
    return np.asarray(kernel(hidden) @ np.linalg.solve(covariance, is_right - expit(logits)))


def model_key() -> str:
    """Give a fingerprint of the perceptron, since rulings are of use to no other."""
    return fingerprint(shipped_arrays(__name__, "confidence.npz"))


def _of_maps(sums: Longs, widths: Floats) -> Floats:
    """Turn the quantities of `MapSums` into values that do not depend on the magnification."""
    cuts = np.cumsum([1, SUMMARY_MAPS, SUMMARY_MAPS, 1, 1, SUMMARY_MAPS])
    pixels, total, squares, edges, touching, inside, outside = np.split(sums, cuts)
    mean, edges = total / pixels / 255, edges.clip(1)
    deviation = np.sqrt((squares / pixels / 255**2 - mean**2).clip(0))
    outline, step = (inside + outside) / edges / 510, (inside - outside) / edges / 255 * widths / 10
    # The last map is the likeness, whose changes matter in proportion to the object's own.
    contrast = np.abs(mean[-1] - 0.25) + 0.025
    outline[-1] -= 0.25
    for values in (deviation, outline, step):
        values[-1] /= contrast
    compactness = np.log(edges * widths / pixels)
    return np.vstack([mean, deviation, outline, step, touching / edges, compactness]).clip(-2, 3)


def _against(matching: Matching, fit: Floats | None) -> Floats:
    """Say how each object lies on the targets. The IoU comes first, and the target's fit last."""
    shared, columns = matching.shared, matching.columns
    within = matching.at_best(shared) / matching.areas
    covered = np.bincount(matching.rows, shared, len(within)) / matching.areas
    held = shared / matching.target_areas[columns]
    fits = 0 * held if fit is None else fit[matching.targets[columns] - 1]
    holding = np.bincount(matching.rows, held**2, len(within)) - matching.at_best(held**2)
    at_best = map(matching.at_best, (matching.iou, held, fits))
    return np.array([next(at_best), within, covered - within, holding.clip(max=1.5), *at_best])


def _mean(values: Floats | Mask, weights: Floats | None = None) -> float:
    weights = np.ones(len(values)) if weights is None else weights
    return float((weights @ values + _FEW / 2) / (weights.sum() + _FEW))


def _median(values: Floats) -> float:
    return float(np.median(values)) if len(values) else 0.0
