"""Two aligned images, read box by box on the first's pixels and at the first's exposure."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.arrays import Mask, Singles
from ..core.boxes import Box
from ..core.gaps import fill_gaps
from ..core.intensity import HEADROOM, LUMA, ValueRange, saturation_level, with_headroom
from ..core.picture import Picture
from .alignment import Alignment, inside
from .exposure import Allowed, Response, Samples, fit_exposure
from .sliding import interpolated, smoothed

_FITTED_PIXELS = 20_000


class Patch(NamedTuple):
    """A box of both images, each as (bands, ...)."""

    a: Singles
    b: Singles
    valid: Mask
    where: tuple[Singles, ...]
    """Down and across the first image, from -1 to 1."""
    blur: float
    """The variance by which interpolating has blurred the second, in square pixels."""


@dataclass(frozen=True, eq=False)
class Overlaid:
    """The second image laid on the first."""

    a: Picture
    b: Picture
    alignment: Alignment
    in_grey: bool = False
    """Whether a colour image is compared with a grey one, and so by its brightness alone."""
    responses: tuple[Response, ...] = ()
    exposures: tuple[tuple[float, float], ...] = ()
    """For each band, the gain and the offset that take the first's raw values to the second's."""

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
            b = smoothed(b, 0.4, 1 / zoom)
        b = interpolated(b, places)
        if holes.any():
            valid &= ~ndimage.map_coordinates(holes, places, order=0, mode="nearest")
        spans = zip(box[-2:], self.a.shape[-2:], strict=True)
        where = np.ix_(*(np.r_[span].astype(np.float32) * 2 / length - 1 for span, length in spans))
        fractions = places[-2:, ..., ::4, ::4] % 1
        return Patch(a, b, valid & ~gaps, where, float(np.mean(fractions * (1 - fractions))))

    def matched(self, patch: Patch) -> Patch:
        """Bring the second to the first's exposure, and make it equal where that saturated one."""
        bands = []
        for k, (response, same) in enumerate(zip(self.responses, self.unchanged, strict=True)):
            first, second = patch.a[k], response(patch.b[k], *patch.where).astype(np.float32)
            hidden = ~patch.valid
            if response != same:
                top_a, top_b = (
                    saturation_level(p.bands[k % len(p.bands)].dtype, _range_of(p, k))
                    for p in (self.a, self.b)
                )
                hidden |= np.where(first > second, patch.b[k] >= top_b, first >= top_a)
            bands.append(np.where(hidden, first, second))
        return patch._replace(b=np.array(bands))

    @cached_property
    def unchanged(self) -> list[Response]:
        """For each band, the response by which equal raw values are equal, whatever their types."""
        responses = []
        for k in range(self.bands):
            factor = self.a.intensity.factor_from(self.b.intensity, k * (self.a.kind == "channels"))
            (low, high), theirs = (np.array(_range_of(p, k)) for p in (self.a, self.b))
            start, stop = (factor * theirs - low) / (high - low)
            responses.append(Response(float(stop - start), (float(start),)))
        return responses

    @property
    def bands(self) -> int:
        return 1 if self.in_grey else max(len(self.a.bands), len(self.b.bands))

    def as_it_is(self) -> "Overlaid":
        """Give the pair with each image's own colours and exposure."""
        coloured = replace(self, in_grey=False)
        return replace(coloured, responses=tuple(coloured.unchanged))

    def with_exposure(self, patches: list[Patch], allowed: Allowed) -> "Overlaid":
        """Fit the exposure to what agrees in some patches, which must have valid pixels."""
        every = max(1, sum(patch.valid.sum() for patch in patches) // _FITTED_PIXELS) | 1
        steps, samples = self.a.geometry.steps, []
        for a, b, valid, where, _ in patches:
            picked, both = (..., *np.argwhere(valid)[::every].T), np.array([a, b])
            fine, wide = (
                smoothed(both * valid, sigma, steps)[picked] / smoothed(valid, sigma, steps)[picked]
                for sigma in (1.5, 4)
            )
            places = np.array(np.broadcast_arrays(*where, valid))[picked][:2]
            samples.append((fine, fine - wide, both[picked] - fine, places))
        values, detail, grain, places = (
            np.concatenate(it, -1) for it in zip(*samples, strict=True)
        )
        bands, black = [], []
        for k, same in enumerate(self.unchanged):
            noise = 1.48 * np.median(np.abs(grain[0, k] - same.gain * grain[1, k]))
            bands.append(Samples(values[:, k], detail[:, k], places, float(noise)))
            low, high = _range_of(self.a, k)
            black.append(-low / (high - low))
        size, responses = 1 if self.a.kind == "channels" else len(bands), []
        for group in (slice(k, k + size) for k in range(0, len(bands), size)):
            responses += fit_exposure(bands[group], self.unchanged[group], black[group], allowed)
        exposures = []
        for k, (response, same) in enumerate(zip(responses, self.unchanged, strict=True)):
            slope, intercept = response.as_line(bands[k]) if response != same else (0, 0)
            if not slope:
                exposures.append((1.0, 0.0))
                continue
            zero = same.gain * (black[k] - intercept) / slope + same.factors[0]
            span = np.ptp(_range_of(self.a, k))
            exposures.append((same.gain / slope, float((zero - black[k]) * span)))
        return replace(self, responses=tuple(responses), exposures=tuple(exposures))

    def _values(self, crop: Picture) -> tuple[Singles, Mask]:
        """Scale a crop without clipping, since what is new may be the brightest thing in it."""
        values = crop.with_range(with_headroom(crop.ranges)).scaled(np.float32)
        values *= 2 * HEADROOM + 1
        values -= HEADROOM
        if crop.kind == "colour" and self.in_grey:
            values = np.tensordot(np.array([LUMA], np.float32), values, 1)
        if len(values) < self.bands:
            values = values.repeat(self.bands, axis=0)
        gaps = np.isnan(values[0])
        return fill_gaps(values, gaps), gaps


def _range_of(picture: Picture, band: int) -> ValueRange:
    """Give a band's range. Beside a colour image, a grey one's only band stands for all three."""
    return picture.ranges[band % len(picture.bands)]
