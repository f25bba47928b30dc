"""Which parts of an image are read to learn its value range.

They depend on its shape alone, so lazy data gets the answer that it would get in memory. However
large the image, they are bounded.
"""

import math
from collections.abc import Iterator

import numpy as np

from .blocks import Plane, blocks

Index = tuple[int | slice, ...]

_PLANES = 8
_PIXELS_A_PLANE = 1_000_000
_MOST_INSPECTED = 2**30  # pixels
_PATCHES, _PATCH_SIDE = 8, 512  # how many along each axis of a plane that has more, and how wide


def spread_planes(shape: tuple[int, ...], most: int) -> list[Plane]:
    """Evenly spaced planes, from the first to the last."""
    count = math.prod(shape[:-2])
    chosen = np.linspace(0, count - 1, min(count, most)).round().astype(int)
    return [tuple(map(int, np.unravel_index(number, shape[:-2]))) for number in chosen]


def sampled(shape: tuple[int, ...]) -> list[Index]:
    """About a million pixels from all over each of a few planes."""
    patches = _patches(shape)
    pixels = sum(math.prod(span.stop - span.start for span in patch) for patch in patches)
    step = math.ceil(math.sqrt(pixels / _PIXELS_A_PLANE))
    return [
        (*plane, *(slice(span.start, span.stop, step) for span in patch))
        for plane in spread_planes(shape, _PLANES)
        for patch in patches
    ]


def inspected(shape: tuple[int, ...]) -> Iterator[Index]:
    """Pieces that hold every pixel or, of a larger image, every pixel round the sampled ones."""
    if math.prod(shape) <= _MOST_INSPECTED:
        return ((*plane, *region) for plane, region in blocks(shape))
    planes = spread_planes(shape, _PLANES)
    return ((*plane, *patch) for plane in planes for patch in _patches(shape))


def _patches(shape: tuple[int, ...]) -> list[tuple[slice, slice]]:
    """All of a plane, unless even a few pixels from each of its chunks would take long to read."""
    height, width = shape[-2:]
    if height * width <= _MOST_INSPECTED:
        return [(slice(0, height), slice(0, width))]
    rows, columns = (
        [slice(start, min(start + _PATCH_SIDE, length)) for start in _starts(length)]
        for length in (height, width)
    )
    return [(down, across) for down in rows for across in columns]


def _starts(length: int) -> range:
    stride = max(_PATCH_SIDE, -(-length // _PATCHES))
    return range((stride - _PATCH_SIDE) // 2, length, stride)
