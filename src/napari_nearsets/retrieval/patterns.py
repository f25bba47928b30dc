"""Counting the finest classes of an image: pixels of one colour, and 3 × 3 patterns of grey."""

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.kernels import inlined, kernel
from .working import Pixels

BINS = 256


@inlined
def _colour_class(red: int, green: int, blue: int) -> int:
    """One of 16 hues × 4 saturations × 4 values."""
    top = max(red, green, blue)
    span = top - min(red, green, blue)
    if span == 0:
        return top >> 6
    if top == red:
        sixths = green - blue + (6 * span if green < blue else 0)
    elif top == green:
        sixths = blue - red + 2 * span
    else:
        sixths = red - green + 4 * span
    return 16 * int(16 * sixths / (6 * span)) + 4 * min(3, int(4 * span / top)) + (top >> 6)


@kernel
def colour_counts(pixels: Pixels, inside: Mask) -> Floats:
    """(2, BINS): the pixels of each colour, and those of them where it changes both ways.

    The second row leaves out the flat sky or wall that fills the first.
    """
    height, width = inside.shape
    classes = np.empty((height, width), np.uint8)
    counts = np.zeros((2, BINS))
    for y in range(height):
        for x in range(width):
            red, green, blue = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
            own = _colour_class(np.int64(red), np.int64(green), np.int64(blue))  # type: ignore[arg-type]
            classes[y, x] = own
            if inside[y, x]:
                counts[0, own] += 1
                if y >= 2 and x >= 2:
                    counts[1, own] += (classes[y - 2, x] != own) & (classes[y, x - 2] != own)
    return counts


@kernel
def pattern_counts(grey: Floats, margin: float) -> Floats:
    """The pixels with each set of neighbours that are brighter by more than `margin`.

    These are local binary patterns. A pixel that is NaN is not counted, and is never brighter.
    """
    counts = np.zeros(BINS)
    for y in range(1, grey.shape[0] - 1):
        for x in range(1, grey.shape[1] - 1):
            bar = grey[y, x] + margin
            pattern = 0
            for dy, dx in ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)):
                pattern = 2 * pattern + (grey[y + dy, x + dx] > bar)
            counts[pattern] += bar == bar
    return counts
