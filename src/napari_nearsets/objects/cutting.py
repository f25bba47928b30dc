"""Where to part one object. Each function numbers the parts of a mask from 1."""

import itertools

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Integers, Mask
from ..core.gaps import fill_gaps
from .basins import Basins

_SLIVER = 0.03  # of the object: a smaller part is one that the line only grazed
_END_POINTS = 10  # over which the direction of a line's end is taken
_SLIGHT_NECK, _SLIGHT_SLACK = 0.98, 0.1
_FARTHEST_NECK = 1.5  # in depths of the bodies beside it


def parts_by_line(mask: Mask, points: Floats, view: Floats) -> Integers:
    """As seen in a `view`, which is the (axes, 2) matrix from the mask to the plane of the line."""
    seen = np.argwhere(mask) @ view
    corner = np.floor(seen.min(axis=0)) - 1
    pixels, line = np.floor(seen - corner + 0.5).astype(int), points @ view - corner
    shadow = np.zeros(pixels.max(axis=0) + 2, bool)
    shadow[*pixels.T] = True

    def within(points: Floats) -> Integers:
        pixels = np.floor(points + 0.5).astype(int)
        return np.asarray(pixels[((pixels >= 0) & (pixels < shadow.shape)).all(axis=1)])

    free = shadow.copy()
    free[*within(line).T] = False
    for end, earlier in ((line[0], line[:_END_POINTS][-1]), (line[-1], line[-_END_POINTS:][0])):
        if length := np.linalg.norm(end - earlier):  # go on until it leaves the shadow
            onward = within(
                end + np.outer(np.arange(2 * sum(shadow.shape)), end - earlier) / length / 2
            )
            if len(within(end[None])):
                free[*onward[np.logical_and.accumulate(shadow[*onward.T])].T] = False
    sides = ndimage.label(free)[0]
    is_kept = np.bincount(sides[*pixels.T], minlength=sides.max() + 1) >= _SLIVER * len(pixels)
    is_kept[0] = False
    sides = (np.cumsum(is_kept) * is_kept)[sides]
    parts = np.zeros(mask.shape, np.int32)
    parts[mask] = fill_gaps(sides, sides == 0)[*pixels.T]
    return parts


def parts_near(mask: Mask, spot: Integers, steps: tuple[float, ...]) -> Integers:
    """In two, at a neck that is narrow and close to the spot, or else straight through that."""
    basins = Basins.of(mask.astype(np.int32), steps)
    body_of = basins.bodies(_SLIGHT_NECK, _SLIGHT_SLACK)
    bodies, costs = body_of[basins.labels], {}
    for one, other, saddle in basins.necks:
        pair = tuple(sorted((int(body_of[one]), int(body_of[other]))))
        if pair[0] != pair[1] and pair not in costs:
            border = np.argwhere(ndimage.binary_dilation(bodies == pair[0]) & (bodies == pair[1]))
            depth = basins.peaks[list(pair)].min()
            distance = np.linalg.norm((border - spot) * steps, axis=1).min() / depth
            costs[pair] = saddle / depth + distance if distance <= _FARTHEST_NECK else np.inf
    if min(costs.values(), default=np.inf) == np.inf:
        return _parts_across(mask, spot, steps)
    pair = min(costs, key=costs.__getitem__)
    halves = basins.bodies(0, 0, apart=pair)
    return np.asarray(mask.astype(np.int32) + (halves[basins.labels] == halves[pair[0]]))


def _parts_across(mask: Mask, spot: Integers, steps: tuple[float, ...]) -> Integers:
    """By the line or plane through the spot that is smallest for what it cuts off."""
    places, reach = (np.argwhere(mask) - spot) * steps, 5 - mask.ndim
    best, side = np.inf, np.zeros(len(places), bool)
    for normal in itertools.product(
        range(reach + 1), *[range(-reach, reach + 1)] * (mask.ndim - 1)
    ):
        if np.gcd.reduce(normal) != 1:
            continue
        unit = np.divide(normal, np.linalg.norm(normal))
        heights, thickness = places @ unit, np.abs(unit * steps).max()
        section = (1 - np.abs(heights) / thickness).clip(0).sum() / thickness
        above = heights > 0
        smaller = min(above.sum(), (~above).sum())
        if smaller and (cost := section / smaller ** (1 - 1 / mask.ndim)) < best:
            best, side = cost, above
    parts = np.zeros(mask.shape, np.int32)
    parts[mask] = 1 + side
    return parts
