"""The measures from samples of the classes, with honest intervals."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Floats
from ..sets.cliques.sampling import REPEATS, Sample
from .pair import Pair
from .result import MeasureValue
from .sums import CLASSES, RATIOS, ClassSums

_NARROWEST_TRUSTED = 16  # nodes a level
_UNSURE_MARGIN = 0.1


def estimate(
    pair: Pair, samples: Sequence[Sample], measures: Sequence[str], threshold: float
) -> tuple[dict[str, MeasureValue], int]:
    """Each measure, and the number of classes."""
    top = max(sample.log_weights.max(initial=-np.inf) for sample in samples)
    sums = np.empty((len(samples), 5))
    adder = ClassSums(pair, threshold, "thd" in measures)
    for sample, out in zip(samples, sums, strict=True):
        adder.add(sample.classes, np.exp(sample.log_weights - top))
        out[:], adder.sums[:] = adder.sums, 0
    drawn = sum(len(sample.log_weights) for sample in samples)
    is_wide = samples[0].width >= _NARROWEST_TRUSTED
    figures = {}
    for name in measures:
        numerators, denominators = sums[:, RATIOS[name]].T
        largest = pair.spaces[0].diameter if name == "thd" else 1.0
        figures[name] = _ratio(numerators, denominators, largest, drawn, is_wide)
    return figures, round(math.exp(min(top, 690)) * sums[:, CLASSES].mean())


def _ratio(
    numerators: Floats, denominators: Floats, largest: float, drawn: int, is_wide: bool
) -> MeasureValue:
    """Pool independent samples, and judge the error by how far they disagree."""
    from scipy.special import stdtrit

    value = float(numerators.sum() / denominators.sum())
    shares = denominators / denominators.sum()
    effective = 1 / (shares**2).sum()
    own = numerators[denominators > 0] / denominators[denominators > 0]
    # A sample with a huge weight sets the value nearly alone, and so cannot disagree with it.
    # The plain spread of the samples' own values keeps that from looking like precision.
    residuals = shares[denominators > 0] * (own - value)
    weighted = math.sqrt((residuals**2).sum() * effective / max(effective - 1, 1))
    plain = math.sqrt(((own - value) ** 2).sum() / max(len(own) - 1, 1) / effective)
    t_weighted, t_plain = stdtrit([max(effective - 1, 3), max(len(own) - 1, 1)], 0.975)
    margin = max(t_weighted * weighted, t_plain * plain)
    margin = math.hypot(margin, 3 * largest / drawn)  # for a kind of class that no sample met
    reliable = bool(is_wide and effective >= REPEATS / 4)
    if not reliable:
        margin = max(margin, _UNSURE_MARGIN * largest * (1 if is_wide else 2))
    return MeasureValue(value, (max(0.0, value - margin), min(largest, value + margin)), reliable)
