"""Which raw values count as black and white. This is the only place that decides it.

Everything follows from an image's `Spread`, which moves with its gain and offset and ignores
saturated specks. Where one rule gives way to another it does so gradually, so that a small change
in the data never makes a result jump.
"""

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

_TAIL = 0.001  # the share of the pixels that is clipped at each end
_SPECK_AND_AREA = 0.015, 0.05  # shares of the pixels at one extreme value
_NOISE_WIDTHS = 12  # a range spans at least so many standard deviations of the noise
_DIM_AND_BRIGHT = 1 / 16, 1 / 5  # shares of the type's range; 12-bit data has the first
_FLAT_AND_VARIED = 0.01, 0.03  # the spread as a share of the highest value
_MOST_OVERSHOOT = 0.25  # how far floats may leave [0, 1] before that range means nothing


@dataclass(frozen=True)
class Spread:
    """The values that an image shows, in its raw units."""

    low: float
    high: float
    median: float
    noise: float
    """The standard deviation of a pixel about its neighbours."""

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
        """One for each group."""
        return tuple(_measure(bands, self.alpha) for bands in self.groups)

    @cached_property
    def default(self) -> tuple[ValueRange, ...]:
        """For `describe`: the type's range for 8-bit data and photographs, and less if dim."""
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
        """For a job on one image: the same pixels whatever the type, gain and offset."""
        return self._by_band([spread.stretched for spread in self.spreads])

    def shared_with(self, other: "Intensity") -> tuple[tuple[ValueRange, ...], ...]:
        """For a pair: the ranges of this one and of the other that put both on one scale.

        A pale pair is stretched as a dim one is, or any two such images would look alike.
        """
        ours, theirs = [], []
        for k, (a, b) in enumerate(zip(self.spreads, other.spreads, strict=True)):
            full_a, full_b = (full_scale(side.groups[k][0].dtype) for side in (self, other))
            factor = _conversion(a, full_a, b, full_b)
            low, high = min(a.low, b.low * factor), max(a.high, b.high * factor)
            low, high = _blended(low, high, [full_a, full_b * factor], used=high - low)
            ours.append((low, high))
            theirs.append((low / factor, high / factor))
        return self._by_band(ours), other._by_band(theirs)

    def _by_band(self, ranges: Sequence[ValueRange]) -> tuple[ValueRange, ...]:
        return tuple(own for own, bands in zip(ranges, self.groups, strict=True) for _ in bands)


def full_scale(dtype: np.dtype[Any]) -> float:
    """What a photograph of this type has for white, or 0 if photographs do not come in it."""
    if dtype.kind == "u" and dtype.itemsize <= 2:
        return float(np.iinfo(dtype).max)
    return float(dtype.kind in "bf")


def checked_range(value_range: Any) -> ValueRange:
    limits = np.asarray(value_range, dtype=float)
    if limits.shape != (2,) or not np.isfinite(limits).all() or limits[0] >= limits[1]:
        raise InputError(f"A value range is two numbers, the lower first, not {value_range}.")
    return float(limits[0]), float(limits[1])


def _blended(low: float, high: float, full_scales: Sequence[float], used: float) -> ValueRange:
    """From the values shown towards a type's whole range, the more of that is `used`."""

    def suitability(full: float) -> float:
        bright = np.interp(used / full, _DIM_AND_BRIGHT, (0, 1))
        flat = np.interp((high - low) / (abs(high) or 1), _FLAT_AND_VARIED, (1, 0))
        inside = np.interp(max(high - full, -low) / full, (0, _MOST_OVERSHOOT), (1, 0))
        return float(max(bright, flat) * inside)

    weight, full = max(((suitability(at), at) for at in full_scales if at), default=(0, 0))
    return _never_empty((1 - weight) * low, (1 - weight) * high + weight * full)


def _conversion(a: Spread, full_a: float, b: Spread, full_b: float) -> float:
    """The factor from b's values to a's: 1, or that of their types if it brings them closer.

    The two differ at least 255-fold, so no change of exposure is mistaken for one of type.
    """
    top_a, top_b = (max(abs(side.low), abs(side.high)) for side in (a, b))
    if not (full_a and full_b and top_a and top_b):
        return 1.0
    return min((1.0, full_a / full_b), key=lambda factor: abs(np.log(factor * top_b / top_a)))


def _never_empty(low: float, high: float) -> ValueRange:
    return (low, high) if low < high else (min(low, 0.0), max(high, 0.0) or 1.0)


def _measure(bands: Sequence[AnyArray], alpha: AnyArray | None) -> Spread:
    shape = bands[0].shape
    boxes = sampled(shape)
    neighbours = [shifted(box, (0,) * (len(shape) - 1) + (1,)) for box in boxes]
    # The noise is judged by one band, on one sampled row in four.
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
    values.sort(kind="stable" if values.itemsize == 1 else None)  # a radix sort for 8 bits
    low, high = _robust_ends(values) if values.size else (0.0, 0.0)
    if low == high:  # sparse data can slip through a sample
        low, high = _extremes(bands)
    median = float(values[len(values) // 2]) if values.size else low
    return Spread(low, high, median, noise_of(_finite(np.concatenate(steps))))


def noise_of(differences: NDArray[Any]) -> float:
    """A pixel's standard deviation, from its differences with its neighbours."""
    # A high quantile, since in dim 8-bit data most neighbours are equal.
    return float(np.quantile(np.abs(differences), 0.9)) / 2.33 if differences.size else 0.0


def _robust_ends(values: NDArray[Any]) -> ValueRange:
    """Of sorted values. Specks share one extreme value, while real objects have a range of them."""
    start, stop = values.searchsorted(values[0], "right"), values.searchsorted(values[-1])
    lowest, highest = np.interp(
        np.array([start, len(values) - stop]) / len(values), _SPECK_AND_AREA, (0, 1)
    )
    kept = values[start * (lowest < 1) : stop if highest < 1 else None]
    if kept.size == 0 or kept[0] == kept[-1]:
        return float(values[0]), float(values[-1])
    tail = int(_TAIL * len(kept))
    low, high = float(kept[tail]), float(kept[-1 - tail])
    # A growing speck is let in by equal factors, since it may be a hundred times brighter.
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
