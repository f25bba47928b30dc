"""Which raw values count as black and white, and how bands become grey or colour.

Everything follows from an image's `Spread`, which moves with its gain and offset and ignores
saturated specks. Where one rule gives way to another it does so gradually, so that a small change
in the data never makes a result jump.
"""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import AnyArray, load
from .boxes import read_box, shifted
from .errors import InputError
from .sampling import inspected, sampled

ValueRange = tuple[float, float]

LUMA = 0.299, 0.587, 0.114
"""The weights of red, green and blue in grey."""
HEADROOM = 50
"""How many times its own width `with_headroom` adds at each end of a range."""

_TAIL = 0.001
"""The share of the pixels that is clipped at each end."""
_SPECK_AND_AREA = 0.015, 0.05
"""Pixels at one extreme value are a speck below the first share, and an area above the second."""
_NOISE_WIDTHS = 12
"""A range spans at least so many standard deviations of the noise."""
_BODY = 0.8
"""A typical bright pixel is at this quantile of those that stand out from the noise."""
_DIM_AND_BRIGHT = 1 / 16, 1 / 5
"""The shares of its type's range that a dim and a bright image use. 12-bit data is dim."""
_FLAT_AND_VARIED = 0.01, 0.03
"""The spreads of a flat and a varied image, as shares of their highest values."""
_MOST_OVERSHOOT = 0.25
"""How far floats may leave [0, 1] before that range means nothing."""


@dataclass(frozen=True)
class Spread:
    """The values that an image shows, in its raw units."""

    low: float
    high: float
    median: float
    noise: float
    """The standard deviation of a pixel about its neighbours."""
    body: float
    """How far above the median a typical bright pixel lies, whatever a few far brighter ones do."""

    @property
    def stretched(self) -> ValueRange:
        """The range for a job on one image. An empty field does not fill it with noise."""
        span = self.high - self.low
        room = (min(max(span, _NOISE_WIDTHS * self.noise), 2 * span) - span) / 2
        return _never_empty(self.low - room, self.high + room)


@dataclass(frozen=True, eq=False)
class Intensity:
    """The ranges of a picture. Its planes and crops share it, and nothing is read until needed."""

    groups: tuple[tuple[AnyArray, ...], ...]
    """The bands, grouped by the range that they share: colours share one, and channels do not."""
    alpha: AnyArray | None = None

    @cached_property
    def spreads(self) -> tuple[Spread, ...]:
        """The spread of each group."""
        return tuple(_measure(bands, self.alpha) for bands in self.groups)

    @cached_property
    def default(self) -> tuple[ValueRange, ...]:
        """The ranges for `describe`: the type's for 8-bit data and photographs, and less if dim."""
        ranges = []
        for k, (band, *_) in enumerate(self.groups):
            full = full_scale(band.dtype)
            if full and band.dtype.itemsize == 1:
                ranges.append((0.0, full))
            else:
                low, high = self.spreads[k].low, self.spreads[k].high
                ranges.append(_blended(low, high, [full], used=high))
        return self._by_band(ranges)

    @property
    def stretched(self) -> tuple[ValueRange, ...]:
        """The ranges for a job on one image, which undo its type, gain and offset."""
        return self._by_band([spread.stretched for spread in self.spreads])

    def shared_with(self, other: "Intensity") -> tuple[tuple[ValueRange, ...], ...]:
        """Give the ranges of this image and of the other that put both on one scale.

        A pale pair is stretched as a dim one is, or any two such images would look alike.
        """
        ours, theirs = [], []
        for k, (a, b) in enumerate(zip(self.spreads, other.spreads, strict=True)):
            factor = self.factor_from(other, k)
            low, high = min(a.low, b.low * factor), max(a.high, b.high * factor)
            full_scales = self.full_scale(k), other.full_scale(k) * factor
            low, high = _blended(low, high, full_scales, used=high - low)
            ours.append((low, high))
            theirs.append((low / factor, high / factor))
        return self._by_band(ours), other._by_band(theirs)

    def full_scale(self, group: int) -> float:
        return full_scale(self.groups[group][0].dtype)

    def factor_from(self, other: "Intensity", group: int) -> float:
        """Give the factor that takes the other's raw values to ours, if their types differ."""
        a, b = self.spreads[group], other.spreads[group]
        tops = max(-a.low, a.high), max(-b.low, b.high)
        return type_factor(self.full_scale(group), other.full_scale(group), *tops)

    def _by_band(self, ranges: Sequence[ValueRange]) -> tuple[ValueRange, ...]:
        return tuple(ends for ends, bands in zip(ranges, self.groups, strict=True) for _ in bands)


def full_scale(dtype: np.dtype[Any]) -> float:
    """Give what a photograph of this type has for white, or 0 if photographs do not come in it."""
    if dtype.kind == "u" and dtype.itemsize <= 2:
        return float(np.iinfo(dtype).max)
    return float(dtype.kind in "bf")


def type_factor(full_a: float, full_b: float, size_a: float, size_b: float) -> float:
    """Give the factor from b's values to a's: 1, or that of their types if it brings them closer.

    The two differ at least 255-fold, so no change of exposure is mistaken for one of type.
    """
    if not (full_a and full_b and size_a and size_b):
        return 1.0
    return min(1.0, full_a / full_b, key=lambda factor: abs(np.log(factor * size_b / size_a)))


def with_headroom(ranges: Sequence[ValueRange]) -> list[ValueRange]:
    """Widen ranges for a job that must not clip what lies beyond them."""
    return [(a - HEADROOM * (b - a), b + HEADROOM * (b - a)) for a, b in ranges]


def saturation_level(dtype: np.dtype[Any], value_range: ValueRange) -> float:
    """Give the scaled value from which a band counts as saturated. Only camera counts can be."""
    low, high = value_range
    return (0.98 * (full_scale(dtype) * (dtype.kind == "u") or np.inf) - low) / (high - low)


def to_rgb(bands: NDArray[Any]) -> NDArray[np.uint8]:
    """Show scaled (bands, ...) as (..., 3) colours in 8 bits. What is missing is black.

    Separate channels go round the hues, and add up to white.

    >>> to_rgb(np.array([[1.0], [0.2]]))
    array([[255,  51,  51]], dtype=uint8)
    """
    count, values = len(bands), np.fmax(bands, 0).clip(max=1)
    if count not in (1, 3):
        tints = np.array([colorsys.hsv_to_rgb(k / count, 1, 1) for k in range(count)], bands.dtype)
        values = np.einsum("bc,b...->c...", tints / tints.sum(axis=0), values)
    levels = list((values * 255 + 0.5).astype(np.uint8))
    return np.stack((levels * 3)[:3], axis=-1)


def checked_range(value_range: Any) -> ValueRange:
    limits = np.asarray(value_range, dtype=float)
    if limits.shape != (2,) or not np.isfinite(limits).all() or limits[0] >= limits[1]:
        raise InputError(f"A value range is two numbers, the lower first, not {value_range}.")
    return float(limits[0]), float(limits[1])


def _blended(low: float, high: float, full_scales: Sequence[float], used: float) -> ValueRange:
    """Move from the values shown towards a type's whole range, the more of that is `used`."""

    def suitability(full: float) -> float:
        bright = np.interp(used / full, _DIM_AND_BRIGHT, (0, 1))
        flat = np.interp((high - low) / (abs(high) or 1), _FLAT_AND_VARIED, (1, 0))
        inside = np.interp(max(high - full, -low) / full, (0, _MOST_OVERSHOOT), (1, 0))
        return float(max(bright, flat) * inside)

    weight, full = max(((suitability(top), top) for top in full_scales if top), default=(0, 0))
    return _never_empty((1 - weight) * low, (1 - weight) * high + weight * full)


def _never_empty(low: float, high: float) -> ValueRange:
    return (low, high) if low < high else (min(low, 0.0), max(high, 0.0) or 1.0)


def _measure(bands: Sequence[AnyArray], alpha: AnyArray | None) -> Spread:
    shape = bands[0].shape
    boxes = sampled(shape)
    neighbours = [shifted(box, (0,) * (len(shape) - 1) + (1,)) for box in boxes]
    # The noise is measured in one band, on one sampled row in four.
    sparse = np.s_[..., ::4, :]
    parts = [band[box] for band in bands for box in boxes]
    parts += [bands[0][box][sparse] for box in neighbours]
    parts += [] if alpha is None else [alpha[box] for box in boxes]
    read, count = load(parts), len(boxes)
    samples, nexts = read[: count * len(bands)], read[count * len(bands) :][:count]
    steps = [
        np.subtract(after, here[sparse][..., : after.shape[-1]], dtype=float).ravel()
        for here, after in zip(samples, nexts, strict=False)
    ]
    if alpha is not None:
        samples = [part[read[k % count - count] != 0] for k, part in enumerate(samples)]
    values = _finite(np.concatenate([part.ravel() for part in samples]))
    values.sort(kind="stable" if values.itemsize == 1 else None)  # NumPy then sorts by radix.
    low, high = _robust_ends(values) if values.size else (0.0, 0.0)
    if low == high:  # Sparse data can slip through a sample.
        low, high = _extremes(bands)
    median = float(values[len(values) // 2]) if values.size else low
    noise = noise_of(_finite(np.concatenate(steps)))
    bright = values[values.searchsorted(median + _NOISE_WIDTHS / 2 * noise, "right") :]
    body = float(bright[int(_BODY * len(bright))]) - median if bright.size else 0.0
    return Spread(low, high, median, noise, body)


def noise_of(differences: NDArray[Any]) -> float:
    """Estimate a pixel's standard deviation from its differences with its neighbours."""
    # The quantile is high, since in dim 8-bit data most neighbours are equal.
    return float(np.quantile(np.abs(differences), 0.9)) / 2.33 if differences.size else 0.0


def _robust_ends(values: NDArray[Any]) -> ValueRange:
    """Find the ends of sorted values, without their specks.

    Specks, such as hot pixels, share one extreme value, while real objects have a range of them.
    """
    start, stop = values.searchsorted(values[0], "right"), values.searchsorted(values[-1])
    lowest, highest = np.interp(
        np.array([start, len(values) - stop]) / len(values), _SPECK_AND_AREA, (0, 1)
    )
    kept = values[start * (lowest < 1) : stop if highest < 1 else None]
    if kept.size == 0 or kept[0] == kept[-1]:
        return float(values[0]), float(values[-1])
    tail = int(_TAIL * len(kept))
    low, high = float(kept[tail]), float(kept[-1 - tail])
    # As a speck grows into an area, the range widens towards it geometrically and not linearly,
    # because the speck may be a hundred times brighter than the rest.
    span = high - low or float(kept[-1]) - float(kept[0])
    below, above = (1 + (low - float(values[0])) / span), (1 + (float(values[-1]) - high) / span)
    return float(low - span * (below**lowest - 1)), float(high + span * (above**highest - 1))


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    return values[np.isfinite(values)] if values.dtype.kind == "f" else values


def _extremes(bands: Sequence[AnyArray]) -> ValueRange:
    ends = []
    for band in bands:
        for box in inspected(band.shape):
            values = _finite(read_box(band, box))
            ends += [float(values.min()), float(values.max())] if values.size else []
    return (min(ends), max(ends)) if ends else (0.0, 1.0)
