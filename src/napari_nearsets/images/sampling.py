"""Which parts of an image are read to learn its value range.

They depend on its shape alone, so lazy data gets the answer that it would get in memory. However
large the image, they are bounded.
"""

import math
from collections.abc import Iterator

import numpy as np

from .blocks import Plane, blocks

Index = tuple[int | slice, ...]

_FEWEST_PLANES, _MOST_PLANES = 8, 32
_MOST_READ = 2**27  # pixels, in more than the fewest planes
_PIXELS_A_PLANE = 1_000_000
_MOST_INSPECTED = 2**30  # pixels
_PATCHES, _PATCH_SIDE = 8, 512  # how many along each axis of a plane that has more, and how wide


def sampled(shape: tuple[int, ...]) -> list[Index]:
    """Up to a million pixels from all over each of some planes, and eight million in all."""
    patches = _patches(shape)
    pixels = sum(math.prod(span.stop - span.start for span in patch) for patch in patches)
    planes = _planes(shape)
    step = math.ceil(math.sqrt(pixels / _PIXELS_A_PLANE * max(1, len(planes) / _FEWEST_PLANES)))
    return [
        (*plane, *(slice(span.start, span.stop, step) for span in patch))
        for plane in planes
        for patch in patches
    ]


def inspected(shape: tuple[int, ...]) -> Iterator[Index]:
    """Pieces that hold every pixel or, of a larger image, every pixel round the sampled ones."""
    if math.prod(shape) <= _MOST_INSPECTED:
        return ((*plane, *region) for plane, region in blocks(shape))
    is_patched = math.prod(shape[-2:]) > _MOST_INSPECTED
    pieces = _patches(shape) if is_patched else [region for _, region in blocks(shape[-2:])]
    return ((*plane, *piece) for plane in _planes(shape) for piece in pieces)


def _planes(shape: tuple[int, ...]) -> list[Plane]:
    """Evenly spaced from the first to the last: of a long stack, every other one at most."""
    count = math.prod(shape[:-2])
    affordable = min(_MOST_PLANES, count // 2, _MOST_READ // math.prod(shape[-2:]))
    chosen = np.linspace(0, count - 1, min(count, max(_FEWEST_PLANES, affordable))).round()
    return [tuple(map(int, np.unravel_index(int(number), shape[:-2]))) for number in chosen]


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
