"""Descriptions as points, between which distances are measured."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..probes.description import Description

SLACK = 1e-6
"""Added to every bound on a distance, for rounding."""

Tiles: TypeAlias = "Description | Space | ArrayLike"
"""A `Description`, or a plain (tiles, probes) array."""

_SAMPLED_PAIRS = 4096


@dataclass(frozen=True, eq=False)
class Space:
    """Tiles as points, with the greatest distance that two can have and their default ε."""

    points: Floats
    """A weighted row for each tile; NaN for a missing one."""
    diameter: float
    default_epsilon: float

    @classmethod
    def of(cls, tiles: Tiles) -> "Space":
        if isinstance(tiles, Space):
            return tiles
        if isinstance(tiles, Description):
            return cls(tiles.points, tiles.diameter, tiles.epsilon)
        points = np.ascontiguousarray(tiles, dtype=np.float64)
        if points.ndim != 2 or points.size == 0:
            raise InputError(
                f"Expected a Description or an array of shape (tiles, probes), not {points.shape}. "
                "Pass an image through describe() first."
            )
        points = np.where(np.isfinite(points).all(axis=1, keepdims=True), points, np.nan)
        diameter = math.sqrt(points.shape[1])
        return cls(points, diameter, diameter / 10)

    @property
    def present(self) -> Integers:
        """The numbers of the tiles that are not missing."""
        return np.flatnonzero(~np.isnan(self.points[:, 0]))

    @cached_property
    def present_points(self) -> Floats:
        gaps = np.isnan(self.points[:, 0])
        return self.points[~gaps] if gaps.any() else self.points

    def scattered(self, values: Floats) -> Floats:
        """Spread the values of the tiles that are present over all tiles, with NaN for the rest."""
        spread = np.full(len(self.points), np.nan)
        spread[self.present] = values
        return spread

    def checked_epsilon(self, epsilon: float | None) -> float:
        if epsilon is None:
            return self.default_epsilon
        if not 0 <= epsilon < math.inf:
            raise InputError(f"ε must be a number from 0 to {self.diameter:.4g}, not {epsilon}.")
        return float(epsilon)


def squared_reach(epsilon: float) -> float:
    """Give the greatest squared distance at which two tiles are tolerant."""
    return (epsilon + SLACK) ** 2


def epsilon_stops(*tiles: Tiles, count: int = 41) -> Floats:
    """Choose rising values of ε from 0 to √l, where the distances between these tiles are."""
    spaces = list(map(Space.of, tiles))
    random = np.random.default_rng(0)
    drawn = [
        space.points[random.integers(len(space.points), size=(2, _SAMPLED_PAIRS))]
        for space in spaces
    ]
    firsts, seconds = np.concatenate(drawn, axis=1)
    distances = np.linalg.norm(firsts - random.permutation(seconds), axis=1)
    distances = distances[distances > SLACK]
    even = np.linspace(0, 1, count)
    if distances.size == 0:
        return even * spaces[0].diameter
    # Useful classes hold a few percent of the tiles, so the low quantiles get most of the stops.
    # The even part keeps the stops apart where many distances are equal.
    stops: Floats = 0.8 * np.quantile(distances, even**2) + 0.2 * even * distances.max()
    stops[0], stops[-1] = 0.0, spaces[0].diameter
    return stops
