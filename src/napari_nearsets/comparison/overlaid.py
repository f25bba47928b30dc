"""Two aligned images, read box by box on the first's pixels and at the first's exposure."""

import math
from dataclasses import dataclass, replace
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Mask, Singles
from ..core.boxes import Box
from ..core.filters import gaussian
from ..core.gaps import fill_gaps
from ..core.intensity import HEADROOM, LUMA, saturation_level, with_headroom
from ..core.picture import Picture
from .alignment import Alignment, correlation, inside

_FITTED_PIXELS = 20_000


class Patch(NamedTuple):
    """A box of both images, each as (bands, ...)."""

    a: Singles
    b: Singles
    valid: Mask
    where: tuple[Singles, ...]
    """Down and across the first image, from -1 to 1."""


@dataclass(frozen=True, eq=False)
class Overlaid:
    """The second image laid on the first."""

    a: Picture
    b: Picture
    alignment: Alignment
    exposures: tuple[tuple[float, list[float]], ...] = ()
    """For each band, the gain, and the factors of `_terms` for what that leaves."""

    def read(self, box: Box) -> Patch:
        """Read a box of both, each at its own exposure."""
        places = self.alignment.places(box)
        valid = inside(places, self.b.shape)
        source = []
        for row, length in zip(places, self.b.shape, strict=True):
            start = min(max(0, math.floor(row.min()) - 2), length - 1)
            source.append(slice(start, max(0, math.ceil(row.max())) + 3))
            row -= start
        (a, gaps), (b, holes) = self._values(self.a[box]), self._values(self.b[*source])
        zoom = np.linalg.norm(self.alignment.matrix[:-1, :-1], axis=1)
        if zoom.max() > 1.3:  # Finer detail than the first can show would alias.
            b = gaussian(b, 0.4, 1 / zoom)
        b = np.array([ndimage.map_coordinates(band, places, order=1, mode="nearest") for band in b])
        if holes.any():
            valid &= ~ndimage.map_coordinates(holes, places, order=0, mode="nearest")
        spans = zip(box[-2:], self.a.shape[-2:], strict=True)
        where = np.ix_(*(np.r_[span].astype(np.float32) * 2 / length - 1 for span, length in spans))
        return Patch(a, b, valid & ~gaps, where)

    def matched(self, patch: Patch) -> Patch:
        """Bring the second to the first's exposure, and make it equal where either is saturated."""
        bands = []
        for k, (gain, factors) in enumerate(self.exposures):
            first, second = patch.a[k], patch.b[k] * gain
            second += sum(map(mul, factors, _terms(second, *patch.where)))
            top_a, top_b = (
                saturation_level(p.bands[k].dtype, p.ranges[k]) for p in (self.a, self.b)
            )
            hidden = np.where(first > second, patch.b[k] >= top_b, first >= top_a)
            bands.append(np.where(hidden | ~patch.valid, first, second))
        return patch._replace(b=np.array(bands))

    def with_exposure(self, patches: list[Patch]) -> "Overlaid":
        """Fit the exposure to what agrees in some patches, which must have valid pixels."""
        every = max(1, sum(patch.valid.sum() for patch in patches) // _FITTED_PIXELS) | 1
        steps, samples = self.a.geometry.steps, []
        for a, b, valid, where in patches:
            picked = ..., *np.argwhere(valid)[::every].T
            fine, wide = (
                gaussian(np.array([a, b]) * valid, sigma, steps)[picked]
                / gaussian(valid, sigma, steps)[picked]
                for sigma in (1.5, 4)
            )
            samples.append(
                (fine, fine - wide, np.array(np.broadcast_arrays(*where, valid))[picked])
            )
        values, detail, places = (np.concatenate(part, -1) for part in zip(*samples, strict=True))
        exposures = []
        for k, (first, second) in enumerate(values.swapaxes(0, 1)):
            gain = self._gain(k, *detail[:, k])
            exposures.append((gain, _shading(first, gain * second, *places[:2])))
        return replace(self, exposures=tuple(exposures))

    def _values(self, crop: Picture) -> tuple[Singles, Mask]:
        """Scale a crop without clipping, since what is new may be the brightest thing in it."""
        values = crop.with_range(with_headroom(crop.ranges)).scaled(np.float32)
        values = values * (2 * HEADROOM + 1) - HEADROOM
        if crop.kind == "colour" and self.a.kind != self.b.kind:
            values = np.tensordot(np.array([LUMA], np.float32), values, 1)
        gaps = np.isnan(values[0])
        return fill_gaps(values, gaps), gaps

    def _gain(self, band: int, first: Floats, second: Floats) -> float:
        """Give the ratio of their detail or, if they share little, keep raw values equal."""
        if correlation(first, second) > 0.5:
            return float(np.linalg.norm(first) / np.linalg.norm(second))
        a, b = self.a, self.b
        factor = a.intensity.factor_from(b.intensity, band * (a.kind == "channels"))
        return float(factor * np.ptp(b.ranges[band]) / np.ptp(a.ranges[band]))


def _terms(b: Any, y: Any, x: Any) -> list[Any]:
    """List the terms for an offset, uneven light and a bend in the response, the small first."""
    return [np.ones_like(y), y, y * y, x, x * x, b, y * b, x * b, b.clip(-0.2, 1.2) ** 2]


def _shading(a: Floats, b: Floats, y: Floats, x: Floats) -> list[float]:
    """Fit `_terms` to what is left between the two, without the pixels that fit worst."""
    terms, residual = np.array(_terms(b, y, x), float), a - b
    misfit = residual - np.median(residual)
    ridge = np.diag([1e-9] + [1e-3] * 8) * len(b)
    # Uneven light changes the brightest and darkest pixels most, and they must not be left out.
    slack = 0.1 * np.minimum(abs(a - np.median(a)), abs(b - np.median(b))) + 1e-3
    for _ in range(6):
        reach = 7 * np.median(abs(misfit)) + slack
        weighted = terms * np.maximum(0, 1 - (misfit / reach) ** 2) ** 2
        factors = np.linalg.solve(weighted @ terms.T + ridge, weighted @ residual)
        misfit = residual - factors @ terms
    return list(map(float, factors))
