"""The change of exposure between two images, as far as a camera could have made it.

A free fit can explain a change itself away. So it is kept only if the images share detail, if it
is a gain and a modest offset, and if no large part of the scene refutes it by having stayed.
"""

from dataclasses import dataclass
from operator import mul
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.arrays import Floats, Singles, correlation

Allowed = bool | Literal["gain", "offset"]
"""Whether to allow for the exposure, or the one part of it to allow for."""

_SHARED_DETAIL = 0.5
_MOST_OFFSET = 0.25  # As a share of the range, where it works against the gain.
_MOST_BALANCE = 1.5  # The gains of two colours differ by at most this factor.
_REFUTING_SHARE = 0.25
_LEAST_MISFIT, _NOISE_WIDTHS = 0.004, 4


class Samples(NamedTuple):
    """Some pixels of one band, with each image in its own range."""

    values: Floats
    """(2, pixels), a little smoothed."""
    detail: Floats
    """The same, less their surroundings."""
    where: Floats
    """(2, pixels): down and across the first image, from -1 to 1."""
    noise: float
    """The standard deviation of their difference, by its finest grain."""


@dataclass(frozen=True)
class Response:
    """How one band of the second image is brought to the first's range and exposure."""

    gain: float
    factors: tuple[float, ...]
    """Of the first few `_terms`, for what the gain leaves."""

    def __call__(self, second: Any, y: Any, x: Any) -> Any:
        second = second * self.gain
        count = len(self.factors)
        return second + sum(map(mul, self.factors, _terms(second, y, x) if count > 1 else [1]))

    def as_line(self, samples: Samples) -> tuple[float, float]:
        """Give its slope and intercept in the middle of the image, over the values that occur."""
        ends = np.percentile(samples.values[1], [2, 98]) + np.array([0, 1e-3])
        low, high = self(ends, 0.0, 0.0)
        slope = float((high - low) / np.ptp(ends))
        return slope, float(low - slope * ends[0])


def fit_exposure(
    bands: list[Samples], unchanged: list[Response], black: list[float], allowed: Allowed
) -> list[Response]:
    """Choose the responses of one channel, or of three colours together.

    By the `unchanged` ones, equal raw values are equal. `black` is a raw 0 in the first's range.
    """
    if not allowed:
        return unchanged
    plain = zip(bands, unchanged, black, strict=True)
    if correlation(*np.hstack([band.detail for band in bands])) < _SHARED_DETAIL:
        return [_drifted(band, same, allowed != "gain") for band, same, _ in plain]
    fitted = [_fitted(*of_band, allowed) for of_band in plain]
    is_right = _is_a_cameras(bands, fitted, unchanged) and not _is_refuted(bands, fitted, unchanged)
    return fitted if is_right else unchanged


def _drifted(band: Samples, same: Response, has_offset: bool) -> Response:
    """With no detail to go by, only an offset within the noise is taken for the camera's."""
    offset = np.median(band.values[0] - same(band.values[1], *band.where))
    is_slight = has_offset and abs(offset) < 2 * band.noise
    return Response(same.gain, (same.factors[0] + float(offset) * is_slight,))


def _fitted(band: Samples, same: Response, black: float, allowed: Allowed) -> Response:
    first, second = band.values
    if allowed == "offset":
        return Response(same.gain, (float(np.median(first - same.gain * second)),))
    if allowed == "gain":
        ours, theirs = first - black, same(second, 0, 0) - black
        ratios, weights = ours / np.where(theirs, theirs, 1), theirs**2 + 1e-12
        gain = float(np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf"))
        return Response(gain * same.gain, (black + gain * (same.factors[0] - black),))
    norms = np.linalg.norm(band.detail, axis=1)
    gain = float(norms[0] / norms[1]) if correlation(*band.detail) > _SHARED_DETAIL else same.gain
    return Response(gain, _shading(first, gain * second, *band.where))


def _is_a_cameras(bands: list[Samples], fitted: list[Response], unchanged: list[Response]) -> bool:
    """Tell whether it is a gain about the dark end, with little change of colour balance."""
    gains, offsets = [], []
    for band, response, same in zip(bands, fitted, unchanged, strict=True):
        slope, intercept = response.as_line(band)
        # This is how far each end of the second's values is moved, in the wider of the two ranges.
        ends = np.percentile(band.values[1], [0.5, 99.5])
        dark, bright = (slope * ends + intercept - same(ends, 0, 0)) / max(1, same.gain)
        gains.append(slope / same.gain)
        # Ink that has turned grey is a gain too, but one that leaves white as it is.
        offsets.append(abs(dark) - abs(bright))
    return 0 < max(gains) < _MOST_BALANCE * min(gains) and max(offsets) < _MOST_OFFSET


def _is_refuted(bands: list[Samples], fitted: list[Response], unchanged: list[Response]) -> bool:
    """An exposure holds everywhere. So many pixels that fit only as they are speak against it."""
    ours, theirs = (
        np.linalg.norm(
            [
                (band.values[0] - response(band.values[1], *band.where))
                / (_LEAST_MISFIT + band.noise / _NOISE_WIDTHS)
                for band, response in zip(bands, responses, strict=True)
            ],
            axis=0,
        )
        for responses in (fitted, unchanged)
    )
    only_fitted, only_unchanged = (
        np.count_nonzero(other > 1.5 + 3 * one) for one, other in ((ours, theirs), (theirs, ours))
    )
    return bool(only_unchanged >= _REFUTING_SHARE * only_fitted)


def _terms(b: Any, y: Any, x: Any) -> list[Any]:
    """List the terms for an offset, uneven light and a bend in the response, the small first."""
    return [np.ones_like(y), y, y * y, x, x * x, b, y * b, x * b, b.clip(-0.2, 1.2) ** 2]


def _shading(a: Floats, b: Floats, y: Floats | Singles, x: Floats | Singles) -> tuple[float, ...]:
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
    return tuple(map(float, factors))
