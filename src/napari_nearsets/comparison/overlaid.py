"""Two aligned images, read box by box on the first's pixels and at the first's exposure."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Mask, Singles
from ..core.boxes import Box, box_shape
from ..core.filters import gaussian
from ..core.gaps import fill_gaps
from ..core.intensity import full_scale
from ..core.picture import Picture, on_one_scale
from .alignment import Alignment, inside

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_FITTED_PIXELS = 20_000
_CLEAR_DETAIL = 3  # times the usual


@dataclass(frozen=True, eq=False)
class Patch:
    """A box of both images, each as (bands, ...)."""

    box: Box
    a: Singles
    b: Singles
    valid: Mask


@dataclass(frozen=True, eq=False)
class Overlaid:
    a: Picture
    b: Picture
    alignment: Alignment
    gains: Floats | None = None
    shading: Floats | None = None
    """For each band, the factors of `_terms`: what a gain leaves of tone and uneven light."""

    def read(self, box: Box) -> Patch:
        """Each at its own exposure."""
        places = self.alignment.places(box)
        valid = inside(places, self.b.shape)
        a, gaps = self._values(self.a, box)
        if not valid.any():
            return Patch(box, a, a, valid)
        source = tuple(
            slice(max(0, math.floor(at.min()) - 2), min(length, math.ceil(at.max()) + 3))
            for at, length in zip(places, self.b.shape, strict=True)
        )
        for at, span in zip(places, source, strict=True):
            at -= span.start
        b, holes = self._values(self.b, source)
        zoom = np.linalg.norm(self.alignment.matrix[:-1, :-1], axis=1)
        if zoom.max() > 1.3:  # or finer detail than the first can show would alias
            b = gaussian(b, 0.4, (1 / zoom).tolist())
        b = np.array([ndimage.map_coordinates(at, places, order=1, mode="nearest") for at in b])
        if holes.any():
            valid &= ~ndimage.map_coordinates(holes, places, order=0, mode="nearest")
        return Patch(box, a, b, valid & ~gaps)

    def matched(self, patch: Patch) -> Patch:
        """With the second at the first's exposure, and equal to it where either is saturated."""
        assert self.gains is not None
        assert self.shading is not None
        b, where = np.empty_like(patch.b), self._where(patch.box)
        for k, (ours, theirs) in enumerate(zip(patch.a, patch.b, strict=True)):
            gained = theirs * float(self.gains[k])
            tone, (level, slope, bend, *light) = gained.clip(-0.2, 1.2), self.shading[k].tolist()
            flat, steep = level, slope
            for at, (tilt, bow, gain) in zip(
                where, np.reshape(light, (-1, 3)).tolist(), strict=True
            ):
                flat, steep = flat + at * (tilt + bow * at), steep + gain * at
            b[k] = gained + flat + gained * steep + bend * tone * tone
            hidden = (theirs >= _ceiling(self.b, k)) & (ours > b[k])
            hidden |= (ours >= _ceiling(self.a, k)) & (b[k] > ours)
            np.copyto(b[k], ours, where=hidden | ~patch.valid)
        return replace(patch, b=b)

    def with_exposure(self, patches: list[Patch]) -> "Overlaid":
        """Fitted to what agrees in some patches, which must have valid pixels."""
        every = max(1, sum(int(at.valid.sum()) for at in patches) // _FITTED_PIXELS) | 1
        steps, columns = self.a.geometry.steps, []
        for patch in patches:
            both = np.array([patch.a, patch.b]) * patch.valid
            picked: Any = np.unravel_index(np.flatnonzero(patch.valid)[::every], patch.valid.shape)
            fine, wide = (
                gaussian(both, sigma, steps)[..., *picked]
                / gaussian(patch.valid.astype(np.float32), sigma, steps)[picked]
                for sigma in (1.5, 4)
            )
            shape = box_shape(patch.box)
            where = np.array([np.broadcast_to(at, shape)[picked] for at in self._where(patch.box)])
            columns.append((fine, fine - wide, where))
        values, detail, where = (np.concatenate(at, -1) for at in zip(*columns, strict=True))
        gains = np.array(
            [_gain(*detail[:, k]) or self._plain_gain(k) for k in range(values.shape[1])]
        )
        shading = [_shading(a, gain * b, where) for a, b, gain in zip(*values, gains, strict=True)]
        return replace(self, gains=gains, shading=np.array(shading))

    def _values(self, picture: Picture, box: Box) -> tuple[Singles, Mask]:
        """Unclipped, since what is new may be the brightest thing in its image."""
        crop = picture[box].loaded()
        values = np.empty((len(crop.bands), *crop.shape), np.float32)
        for band, (low, high), out in zip(crop.bands, crop.ranges, values, strict=True):
            np.subtract(band, low, out, dtype=np.result_type(band.dtype, np.float32))
            out /= high - low
        if len(self.a.bands) != len(self.b.bands) and picture.kind == "colour":
            values = np.tensordot(LUMA, values, 1)[None]
        gaps = crop.missing()
        gaps = np.zeros(crop.shape, bool) if gaps is None else np.asarray(gaps)
        return fill_gaps(values, gaps), gaps

    def _where(self, box: Box) -> tuple[Singles, ...]:
        """Down and across the first image, from -1 to 1."""
        spans = zip(box[-2:], self.a.shape[-2:], strict=True)
        return np.ix_(*(np.arange(at.start, at.stop, dtype="f") * 2 / n - 1 for at, n in spans))

    def _plain_gain(self, band: int) -> float:
        """That which keeps equal raw values equal."""
        own = self.a, self.b
        shared = on_one_scale(*(replace(at, given_ranges=None) for at in own))
        a, b, shared_a, shared_b = (np.ptp(at.ranges[band]) for at in (*own, *shared))
        return float(b / shared_b * shared_a / a)


def _ceiling(picture: Picture, band: int) -> float:
    """The scaled value from which the band counts as saturated."""
    dtype, (low, high) = picture.bands[band].dtype, picture.ranges[band]
    full = full_scale(dtype) if dtype.kind == "u" else 0
    return (0.98 * full - low) / (high - low) if full else math.inf


def _gain(a: Floats, b: Floats) -> float | None:
    """The usual ratio of the detail that both show. What only one shows has no say."""
    strong = [np.abs(at) > max(_CLEAR_DETAIL * np.median(np.abs(at)), 1e-3) for at in (a, b)]
    shared = strong[0] & strong[1] & (a * b > 0)
    if shared.sum() < 0.2 * min(at.sum() for at in strong) + 10:
        is_busy = a @ b > 0.5 * math.sqrt((a @ a) * (b @ b))  # detail all over, so none stands out
        return float(math.sqrt((a @ a) / (b @ b))) if is_busy else None
    ratios, weights = a[shared] / b[shared], np.sqrt(a[shared] * b[shared])
    return float(np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf"))


def _terms(b: Floats, where: Floats) -> Floats:
    light = [term for at in where for term in (at, at * at, at * b)]
    return np.array([np.ones_like(b), b, b.clip(-0.2, 1.2) ** 2, *light], float)


def _shading(a: Floats, b: Floats, where: Floats) -> Floats:
    """A trimmed fit of what is left between the two."""
    terms, left = _terms(b, where), a - b
    factors = np.zeros(len(terms))
    factors[0] = np.median(left)
    ridge = np.diag([1e-9] + [1e-3] * (len(terms) - 1)) * len(b)
    brightness = np.minimum(*(np.abs(at - np.median(at)) for at in (a, b)))
    for _ in range(6):
        misfit = left - factors @ terms
        reach = 7 * np.median(np.abs(misfit)) + 0.1 * brightness + 1e-3
        weighted = terms * np.maximum(0, 1 - (misfit / reach) ** 2) ** 2
        factors = np.linalg.solve(weighted @ terms.T + ridge, weighted @ left)
    return factors
