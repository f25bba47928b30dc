"""Which raw values count as black and white."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import AnyArray, load
from .sampling import inspected, sampled

ValueRange = tuple[float, float]

_WELL_USED_16_BITS = 16_384


def default_range(bands: Sequence[AnyArray]) -> ValueRange:
    """One range for bands of one type, each of shape (..., height, width)."""
    dtype = bands[0].dtype
    if dtype == np.bool_:
        return 0.0, 1.0
    if dtype == np.uint8:
        return 0.0, 255.0
    parts = load([band[index] for band in bands for index in sampled(band.shape)])
    values = _finite(np.concatenate([part.ravel() for part in parts]))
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


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    return values[np.isfinite(values)] if values.dtype.kind == "f" else values


def _extremes(bands: Sequence[AnyArray]) -> ValueRange:
    ends = []
    for band in bands:
        for index in inspected(band.shape):
            values = _finite(load([band[index]])[0])
            ends += [float(values.min()), float(values.max())] if values.size else []
    return (min(ends), max(ends)) if ends else (0.0, 1.0)
