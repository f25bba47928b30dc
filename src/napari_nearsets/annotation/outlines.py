"""Moving each outline to halfway between the intensities on its two sides.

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

_WINDOW, _SIGMA = 8, 1.5
"""Intensities are compared within σ of so many tiles of this size."""
_STRENGTH, _SATURATION = 10, 0.25
"""A score changes by up to the first, once a pixel is this share of the contrast past halfway."""
_FEW = 0.02
"""A label with less of a neighbourhood has too few pixels to give its intensity."""


@dataclass(frozen=True, eq=False)
class LocalIntensities:
    """A block's intensities, with their mean and variance round each tile."""

    intensities: Singles
    steps: tuple[float, ...]
    mean: Singles
    variance: Singles

    @classmethod
    def of(cls, intensities: Singles, geometry: Geometry) -> "LocalIntensities":
        steps = geometry.coarser(_WINDOW, _WINDOW).steps
        mean = _local_mean(intensities, steps)
        variance = _local_mean(_dot(intensities, intensities), steps) - _dot(mean, mean)
        return cls(intensities, steps, mean, variance.clip(0) + 1e-5)

    def pull(self, mask: Mask) -> Singles:
        """Compute what to add to the score of a label that so far has the pixels of `mask`.

        It is positive where a pixel is nearer to the mask's local intensity than to the rest's.
        It fades where intensity does not explain the mask, as between two textures.
        """
        inside = mask.astype(np.float32)
        share = _local_mean(inside, self.steps)
        balance = share * (1 - share) + 1e-4
        covariance = _local_mean(self.intensities * inside, self.steps) - share * self.mean
        between = _dot(covariance, covariance) / balance + 1e-9
        explained = (between / self.variance).clip(0, 1)
        limit = _STRENGTH * explained**2 * balance / (balance + _FEW)
        # Along these slopes a pixel goes from 0 at the rest's intensity to 1 at the mask's.
        slopes = (covariance / between).astype(np.float32, copy=False)
        offset = share - 0.5 - _dot(slopes, self.mean)
        gain = limit / _SATURATION
        extent = [length / _WINDOW for length in mask.shape[-2:]]
        fine = resize(np.stack([limit, offset * gain, *(slopes * gain)]), mask.shape[-2:], extent)
        pull: Singles = _dot(fine[2:], self.intensities) + fine[1]
        np.maximum(np.minimum(pull, fine[0], out=pull), -fine[0], out=pull)
        return pull


def _local_mean(values: Singles, steps: tuple[float, ...]) -> Singles:
    return gaussian(tile_means(values, _WINDOW), _SIGMA, steps)


def _dot(a: Singles, b: Singles) -> Singles:
    return np.asarray(np.einsum("b...,b...->...", a, b))
