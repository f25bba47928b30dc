"""How strong a border lies between neighbouring tiles."""

from dataclasses import dataclass

import numpy as np

from .maps import Maps

STEPS = ((0, 1), (1, -1), (1, 0), (1, 1))
"""Half of a tile's eight neighbours, as (rows, columns). The other half lie opposite."""
RIGHT, DOWN_LEFT, DOWN, DOWN_RIGHT = range(4)


@dataclass(frozen=True, eq=False)
class Contrast:
    """Squared contrast from each tile to a neighbour, with 1 for the image's average step."""

    within: Maps
    """To the neighbour at each of `STEPS`, for a step of unit length."""
    between: Maps
    """To the same tile of the next plane, along each of a stack's leading axes."""


def measure_contrast(features: Maps, salience: Maps) -> Contrast:
    """The change of `features` from tile to tile, multiplied by the `salience` of the place."""
    leading = salience.ndim - 2
    steps = [(0,) * leading + step for step in STEPS]
    steps += [tuple(step) for step in np.eye(leading, salience.ndim, dtype=int)]
    maps = np.zeros((len(steps), *salience.shape), np.float32)
    for step, out in zip(steps, maps, strict=True):
        here, there = _pairs(step)
        scale = (salience[here] + salience[there]) ** 2 / int(np.abs(step).sum())
        out[here] = _squared_change(features, step) * scale
    average = float(np.sqrt(maps[[RIGHT, DOWN]]).mean())
    if average > 1e-7:
        maps /= average**2
    return Contrast(maps[: len(STEPS)], maps[len(STEPS) :])


def slope(features: Maps) -> Maps:
    """How fast the features change at each tile of each plane, with a mean of 1."""
    squares = np.zeros(features.shape[1:], np.float32)
    for flat_step in (STEPS[RIGHT], STEPS[DOWN]):
        step = (0,) * (squares.ndim - 2) + flat_step
        change = _squared_change(features, step)
        for side in _pairs(step):
            squares[side] += change
    lengths: Maps = np.sqrt(squares)
    return lengths / np.float32(max(float(lengths.mean()), 1e-7))


def _pairs(step: tuple[int, ...]) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The tiles that have a neighbour at `step`, and those neighbours."""
    spans = {0: slice(None), 1: slice(None, -1), -1: slice(1, None)}
    return tuple(spans[move] for move in step), tuple(spans[-move] for move in step)


def _squared_change(features: Maps, step: tuple[int, ...]) -> Maps:
    here, there = _pairs(step)
    total: Maps = np.zeros_like(features[0][here])
    for feature in features:
        total += (feature[there] - feature[here]) ** 2
    return total
