"""Moving each outline to halfway between the tones on its two sides.

Strokes lie well inside their areas, so they do not say where an outline runs, and a classifier
would put it anywhere on the slope: far out round a bright object, and far in on a dim one.
"""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Mask, Singles
from ..core.filters import gaussian
from ..core.geometry import Geometry
from ..core.grid import tile_means
from ..core.resampling import resize

_WINDOW, _SIGMA = 8, 1.5  # tones are compared within σ of so many tiles
_STRENGTH = 10  # the most that a score changes
_SATURATION = 0.25  # how far beyond halfway a pixel must be for that, as a share of the contrast
_FEW = 0.02  # a label with less of a neighbourhood has too few pixels to give its tone


@dataclass(frozen=True, eq=False)
class LocalTones:
    """A block's tones, with their mean and variance round each tile."""

    tones: Singles
    steps: tuple[float, ...]
    mean: Singles
    variance: Singles

    @classmethod
    def of(cls, tones: Singles, geometry: Geometry) -> "LocalTones":
        steps = geometry.coarser(_WINDOW, _WINDOW).steps
        mean = _local_mean(tones, steps)
        variance = _local_mean(_dot(tones, tones), steps) - _dot(mean, mean)
        return cls(tones, steps, mean, variance.clip(0) + np.float32(1e-5))

    def pull(self, mask: Mask) -> Singles:
        """What to add to a label's score, where `mask` is what it has so far.

        It is positive at pixels that are nearer to the mask's local tone than to that of the rest.
        It fades where tone does not explain the mask, as between two textures.
        """
        inside = mask.astype(np.float32)
        share = _local_mean(inside, self.steps)
        balance = share * (1 - share) + np.float32(1e-4)
        covariance = _local_mean(self.tones * inside, self.steps) - share * self.mean
        between = _dot(covariance, covariance) / balance + np.float32(1e-9)
        explained = (between / self.variance).clip(0, 1)
        limit = _STRENGTH * explained**2 * balance / (balance + _FEW)
        # Along these slopes a pixel goes from 0 at the rest's tone to 1 at the mask's.
        slopes = (covariance / between).astype(np.float32, copy=False)
        offset = share - 0.5 - _dot(slopes, self.mean)
        gain = limit / _SATURATION
        extent = [length / _WINDOW for length in mask.shape[-2:]]
        fine = resize(np.stack([limit, offset * gain, *(slopes * gain)]), mask.shape[-2:], extent)
        pull = _dot(fine[2:], self.tones) + fine[1]
        return np.asarray(np.maximum(np.minimum(pull, fine[0], out=pull), -fine[0], out=pull))


def _local_mean(values: Singles, steps: tuple[float, ...]) -> Singles:
    return gaussian(tile_means(values, _WINDOW), _SIGMA, steps)


def _dot(a: Singles, b: Singles) -> Singles:
    return np.asarray(np.einsum("b...,b...->...", a, b))
