"""The sums over classes of which tNM, tHD and tHM are ratios."""

import math

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.kernels import bare_step, summing_kernel
from ..sets.cliques.bits import Words, pointer
from ..sets.space import squared_reach
from .pair import Pair, sides

CLASSES, SIZE, TNM, THD, THM = range(5)
RATIOS = {"tnm": (TNM, SIZE), "thd": (THD, SIZE), "thm": (THM, CLASSES)}
"""Each measure's numerator and denominator, as positions in an array of sums."""


def sums_of_sizes(sizes: Words, counts: Floats) -> Floats:
    """The sums that need only how many classes have each number of tiles from X and from Y."""
    in_x, in_y = sides(sizes)
    tiles = counts * (in_x + in_y)
    balance = np.minimum(in_x, in_y) / np.maximum(in_x, in_y)
    return np.array([counts.sum(), tiles.sum(), (tiles * balance).sum(), np.nan, np.nan])


class ClassSums:
    """Adds up batches of classes. One thread may use it at a time."""

    def __init__(self, pair: Pair, threshold: float, with_hausdorff: bool) -> None:
        self.sums = np.zeros(5)
        self._points, self._tiles = pair.points, np.array(sides(pair.weights))
        self._diameter = pair.spaces[0].diameter if with_hausdorff else math.nan
        self._reach = squared_reach(threshold)
        self._partners = np.zeros(len(pair.points), np.int64)
        self._gaps = np.full(len(pair.points), np.inf)

    def add(self, classes: Words, weights: Floats | None = None) -> int:
        """Add classes, each as its length and then its vertices. Gives the steps spent."""
        return _add_classes(
            classes,
            np.empty(0) if weights is None else weights,
            self._points,
            self._tiles,
            self._diameter,
            self._reach,
            self._partners,
            self._gaps,
            np.zeros(len(self._points), bool),
            np.zeros((2, self._points.shape[1] + 1)),
            self.sums,
        )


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
    at = before = length_before = number = steps = 0
    while at < len(classes):
        start, length = at + 1, classes[at]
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
        at, before, length_before, number = start + length, start, length, number + 1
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
    """The squared Hausdorff distance between a class's two sides, and the steps spent.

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
