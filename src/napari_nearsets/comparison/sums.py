"""The sums over classes of which tNM, tHD and tHM are ratios: exact, or from samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.kernels import bare_step, summing_kernel
from ..sets.cliques.bits import Words, pointer
from ..sets.cliques.sampling import REPEATS, Sample
from ..sets.space import squared_reach
from .matching import Pair, balance, unpacked
from .result import MeasureValue

CLASSES, SIZE, TNM, THD, THM = range(5)
RATIOS = {"tnm": [TNM, SIZE], "thd": [THD, SIZE], "thm": [THM, CLASSES]}
"""Each measure's numerator and denominator, as positions in an array of sums."""

_NARROWEST_TRUSTED = 16  # A sample with fewer nodes a level says little of its own error.
_UNSURE_MARGIN = 0.1


def sums_of_sizes(sizes: Words, counts: Floats) -> Floats:
    """Give the sums up to `TNM`, from how many classes have each number of tiles from X and Y."""
    in_x, in_y = unpacked(sizes)
    tiles = counts * (in_x + in_y)
    return np.array([counts.sum(), tiles.sum(), (tiles * balance(in_x, in_y)).sum()])


def exact_figures(totals: Floats, measures: Sequence[str]) -> dict[str, MeasureValue]:
    """Give the measures from the sums over all classes."""
    count = round(totals[CLASSES])
    return {
        name: MeasureValue(float(np.divide(*totals[RATIOS[name]])), classes=count)
        for name in measures
    }


@dataclass(eq=False)
class ClassSums:
    """Adds up batches of a pair's classes, on one thread. `replace` gives an empty copy."""

    pair: Pair
    measures: list[str]
    threshold: float

    def __post_init__(self) -> None:
        self.totals, count = np.zeros(5), len(self.pair.points)
        self._tiles = np.array(unpacked(self.pair.weights))
        self._partners, self._gaps = np.zeros(count, np.int64), np.full(count, np.inf)

    def add(self, classes: Words, weights: Floats | None = None) -> int:
        """Add classes, each as its length and then its vertices, and give the steps spent."""
        points = self.pair.points
        return _add_classes(
            classes,
            np.empty(0) if weights is None else weights,
            points,
            self._tiles,
            self.pair.top_of("thd") if "thd" in self.measures else math.nan,
            squared_reach(self.threshold),
            self._partners,
            self._gaps,
            np.zeros(len(points), bool),
            np.zeros((2, points.shape[1] + 1)),
            self.totals,
        )

    def of_one_class(self) -> dict[str, MeasureValue]:
        """Give the measures of a pair whose tiles are all tolerant with each other."""
        count = len(self.pair.points)
        # The Hausdorff distance is found soonest among vertices in a random order.
        self.add(np.r_[count, np.random.default_rng(0).permutation(count)])
        return exact_figures(self.totals, self.measures)

    def estimate(self, samples: Sequence[Sample]) -> dict[str, MeasureValue]:
        """Estimate the measures, with their intervals, from independent samples of the classes."""
        log_weights = np.concatenate([sample.log_weights for sample in samples])
        top, rows = log_weights.max(), []
        for sample in samples:
            self.totals = np.zeros(5)
            self.add(sample.classes, np.exp(sample.log_weights - top))
            rows.append(self.totals)
        totals, is_wide = np.transpose(rows), samples[0].width >= _NARROWEST_TRUSTED
        count = math.exp(min(top, 690)) * totals[CLASSES].mean()
        return {
            name: _pooled(
                totals[RATIOS[name]], self.pair.top_of(name), len(log_weights), is_wide, count
            )
            for name in self.measures
        }


def _pooled(ratios: Floats, top: float, drawn: int, is_wide: bool, classes: float) -> MeasureValue:
    """Pool the samples' numerators and denominators. The error is how far the samples disagree."""
    from scipy.special import stdtrit  # It is slow to import.

    numerators, denominators = ratios[:, ratios[1] > 0]
    value = float(numerators.sum() / denominators.sum())
    shares, errors = denominators / denominators.sum(), numerators / denominators - value
    effective, freedom = 1 / (shares @ shares), max(len(errors) - 1, 1)
    # A sample with a huge weight sets the value nearly alone, and so cannot disagree with it.
    # The plain spread of the samples' own values keeps that from looking like precision.
    weighted = shares**2 @ errors**2 * effective / max(effective - 1, 1)
    plain = errors @ errors / freedom / effective
    margin = max(stdtrit([max(effective - 1, 3), freedom], 0.975) * np.sqrt([weighted, plain]))
    margin = math.hypot(margin, 3 * top / drawn)  # This allows for a kind that no sample met.
    reliable = bool(is_wide and effective >= REPEATS / 4)
    if not reliable:
        margin = max(margin, _UNSURE_MARGIN * top * (2 - is_wide))
    interval = max(0.0, value - margin), min(top, value + margin)
    return MeasureValue(value, interval, reliable, classes)


@summing_kernel
def _add_classes(
    classes: Words,
    weights: Floats,
    points: Floats,
    tiles: Words,
    diameter: float,
    reach: float,
    partners: Words,
    gaps: Floats,
    inside: Mask,
    totals: Floats,
    sums: Floats,
) -> int:
    axes = points.shape[1]
    position = before = length_before = number = steps = 0
    while position < len(classes):
        start, length = position + 1, classes[position]
        # The search gives classes that begin alike one after another, so only the ends change.
        same = 0
        while same < min(length, length_before) and classes[start + same] == classes[before + same]:
            same += 1
        for k in range(same, length_before):
            _move(classes[before + k], -1, points, tiles, inside, totals)
        for k in range(same, length):
            _move(classes[start + k], 1, points, tiles, inside, totals)
        steps += (length + length_before - 2 * same) * (axes + 4) + length + 2 * axes
        in_x, in_y = totals[0, axes], totals[1, axes]
        weight = weights[number] if len(weights) else 1.0
        sums[CLASSES] += weight
        sums[SIZE] += weight * (in_x + in_y)
        if in_x and in_y:
            sums[TNM] += weight * (in_x + in_y) * (min(in_x, in_y) / max(in_x, in_y))
            apart = 0.0
            for axis in range(axes):
                apart += (totals[0, axis] / in_x - totals[1, axis] / in_y) ** 2
            sums[THM] += weight * (apart <= reach)
            if diameter == diameter:
                members = classes[start : start + length]
                farthest, cost = _hausdorff(members, points, tiles, inside, partners, gaps)
                sums[THD] += weight * (in_x + in_y) * (diameter - math.sqrt(farthest))
                steps += cost
        position, before, length_before, number = start + length, start, length, number + 1
    return steps


@bare_step
def _move(
    vertex: int, sign: int, points: Floats, tiles: Words, inside: Mask, totals: Floats
) -> None:
    """Put a vertex into the class or take it out: each side's summed points, then its tiles."""
    axes = points.shape[1]
    inside[vertex] = sign > 0
    for side in range(2):
        if tiles[side, vertex]:
            times = float(sign * tiles[side, vertex])
            total, point = pointer(totals, side * (axes + 1)), pointer(points, vertex * axes)
            for axis in range(axes):
                total[axis] += times * point[axis]
            total[axes] += times


@bare_step
def _hausdorff(
    members: Words, points: Floats, tiles: Words, inside: Mask, partners: Words, gaps: Floats
) -> tuple[float, int]:
    """Give the squared Hausdorff distance between a class's two sides, and the steps spent.

    Each vertex remembers a near partner on the other side. While that one is in the class, their
    gap bounds the vertex's own distance, and most vertices need no search at all.
    """
    axes, farthest, steps = points.shape[1], 0.0, 3 * len(members)
    likeliest, widest = 0, -1.0
    for k in range(len(members)):
        vertex = members[k]
        if not inside[partners[vertex]]:
            gaps[vertex] = np.inf
        if tiles[0, vertex] and tiles[1, vertex]:
            partners[vertex], gaps[vertex] = vertex, 0.0
        if widest < gaps[vertex] < np.inf:
            likeliest, widest = k, gaps[vertex]
    for turn in range(len(members) + 1):
        vertex = members[turn - 1 if turn else likeliest]
        if gaps[vertex] <= farthest:
            continue
        point, across = pointer(points, vertex * axes), pointer(tiles, 0)
        across = pointer(across, len(points) if tiles[0, vertex] else 0)
        for other in members:
            if across[other]:
                gap, theirs = 0.0, pointer(points, other * axes)
                for axis in range(axes):
                    gap += (point[axis] - theirs[axis]) ** 2
                steps += axes // 2 + 6
                if gap < gaps[vertex]:
                    partners[vertex], gaps[vertex] = other, gap
                    if gap <= farthest:
                        break
        farthest = max(farthest, gaps[vertex])
    return farthest, steps
