"""Which raw values count as black and white."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import AnyArray, load

ValueRange = tuple[float, float]

_SAMPLED_PLANES = 8
_SAMPLES_PER_PLANE = 1_000_000
_WELL_USED_16_BITS = 16_384


def default_range(bands: Sequence[AnyArray]) -> ValueRange:
    """One range for bands of one type, each of shape (..., height, width)."""
    dtype = bands[0].dtype
    if dtype == np.bool_:
        return 0.0, 1.0
    if dtype == np.uint8:
        return 0.0, 255.0
    planes = load([plane for band in bands for plane in _sampled_planes(band)])
    values = _finite(np.concatenate([plane.ravel() for plane in planes]))
    if values.size == 0 or values.min() == values.max():  # sparse data can slip through a sample
        low, high = least, most = _extremes(bands)
    else:
        low, high = np.percentile(values.astype(np.float64), [0.1, 99.9]).tolist()
        least, most = values.min(), values.max()
    if dtype.kind == "f" and least >= 0 and most <= 1:
        return 0.0, 1.0
    if dtype.kind == "u" and dtype.itemsize == 2:
        widened_from_8_bits = values.any() and not (values % 257).any()
        if high >= _WELL_USED_16_BITS or widened_from_8_bits:
            return 0.0, 65535.0
    if low == high:
        low, high = _extremes(bands)
    return (low, high) if low < high else (min(low, 0.0), max(high, 0.0) or 1.0)


def checked_range(value_range: Any) -> ValueRange:
    limits = np.asarray(value_range, dtype=float)
    if limits.shape != (2,) or not np.isfinite(limits).all() or limits[0] >= limits[1]:
        raise ValueError(f"A value range is two numbers, the lower first, not {value_range}.")
    return float(limits[0]), float(limits[1])


def _sampled_planes(band: AnyArray) -> list[AnyArray]:
    *leading, height, width = band.shape
    count = math.prod(leading)
    chosen = np.linspace(0, count - 1, min(count, _SAMPLED_PLANES)).round().astype(int)
    step = math.ceil(math.sqrt(height * width / _SAMPLES_PER_PLANE))
    every = slice(None, None, step)
    return [band[(*map(int, np.unravel_index(n, leading)), every, every)] for n in chosen]


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    return values[np.isfinite(values)] if values.dtype.kind == "f" else values


def _extremes(bands: Sequence[AnyArray]) -> ValueRange:
    ends = []
    for band in bands:
        if band.dtype.kind == "f":
            finite = np.isfinite(band)
            ends += [np.where(finite, band, np.inf).min(), np.where(finite, band, -np.inf).max()]
        else:
            ends += [band.min(), band.max()]
    found = _finite(np.array(load(ends), dtype=float))
    return (float(found.min()), float(found.max())) if found.size else (0.0, 1.0)
