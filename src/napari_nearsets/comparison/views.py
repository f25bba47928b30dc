"""Ways to look at a pair, as 8-bit colour images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Singles

Colours = NDArray[np.uint8]
"""As (..., height, width, 3)."""

# Green, magenta, then blue, yellow, cyan and red.
_TINTS = np.array([[0, 1, 0], [1, 0, 1], [0, 0.4, 1], [1, 1, 0], [0, 1, 1], [1, 0, 0]], np.float32)


def in_colour(bands: Singles, is_channels: bool = False) -> Colours:
    """From (bands, ...) between 0 and 1. What is missing is black."""
    values: Any = np.moveaxis(np.nan_to_num(bands).clip(0, 1), 0, -1)
    if is_channels:
        values = (values @ np.resize(_TINTS, (len(bands), 3))).clip(0, 1)
    return np.broadcast_to((values * 255 + 0.5).astype(np.uint8), (*bands.shape[1:], 3))


def two_colours(first: Colours, second: Colours) -> Colours:
    """Magenta where the first is brighter, green where the second is, and else grey."""
    a, b = (at.mean(axis=-1, dtype=np.float32).astype(np.uint8) for at in (first, second))
    return np.stack([a, b, a], axis=-1)


def wiped(first: Colours, second: Colours, share: float) -> Colours:
    """The first up to that share of the width, then a line, and the second beyond."""
    cut = round(share * first.shape[-2])
    both = np.concatenate([first[..., :cut, :], second[..., cut:, :]], axis=-2)
    both[..., cut : cut + 1 + both.shape[-2] // 400, :] = 86, 180, 233
    return both
