"""Which parts of an image are read to learn its range of values.

They depend on its shape alone, so lazy data gets the answer that it would get in memory. However
large the image, they are bounded.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from .arrays import Integers
from .boxes import Box, blocks, box_at, box_shape, whole

_FEWEST_PLANES, _MOST_PLANES = 8, 32
_MOST_READ = 2**27  # More than the fewest planes are taken only within so many pixels.
_PIXELS_A_PLANE = 70_000
_MOST_INSPECTED = 2**30
_PATCHES, _PATCH_SIDE = 8, 512  # A huge plane is read in 8 × 8 patches of this side.


def sampled(shape: tuple[int, ...]) -> list[Box]:
    """Give boxes with steps that take pixels from all over some planes."""
    patches, planes = _patches(shape), _planes(shape)
    pixels = sum(math.prod(box_shape(patch)) for patch in patches)
    step = math.ceil(math.sqrt(pixels / _PIXELS_A_PLANE * max(1, len(planes) / _FEWEST_PLANES)))
    return [
        (*plane, *(slice(span.start, span.stop, step) for span in patch))
        for plane in planes
        for patch in patches
    ]


def inspected(shape: tuple[int, ...]) -> Iterator[Box]:
    """Give boxes that hold every pixel or, of a huge image, those round the sampled ones."""
    if math.prod(shape) <= _MOST_INSPECTED:
        return blocks(shape)
    is_patched = math.prod(shape[-2:]) > _MOST_INSPECTED
    pieces = _patches(shape) if is_patched else list(blocks(shape[-2:]))
    return ((*plane, *piece) for plane in _planes(shape) for piece in pieces)


def _planes(shape: tuple[int, ...]) -> list[Box]:
    """Choose evenly spaced planes: of a long stack, every other one at most."""
    count = math.prod(shape[:-2])
    affordable = min(_MOST_PLANES, count // 2, _MOST_READ // math.prod(shape[-2:]))
    chosen = np.linspace(0, count - 1, min(count, max(_FEWEST_PLANES, affordable))).round()
    return [box_at([*map(int, np.unravel_index(int(k), shape[:-2]))]) for k in chosen]


def _patches(shape: tuple[int, ...]) -> list[Box]:
    """Take all of a plane, unless even a few pixels from each chunk would take long to read."""
    if math.prod(shape[-2:]) <= _MOST_INSPECTED:
        return [whole(shape[-2:])]
    return list(itertools.product(*map(_spans, shape[-2:])))


def _spans(length: int) -> list[slice]:
    stride = max(_PATCH_SIDE, -(-length // _PATCHES))
    starts = range((stride - _PATCH_SIDE) // 2, length, stride)
    return [slice(start, min(start + _PATCH_SIDE, length)) for start in starts]


def spread_evenly(count: int, most: int) -> Integers:
    """Choose the indices of up to `most` among `count` things, from the first to the last."""
    return np.linspace(0, count - 1, min(most, count)).round().astype(np.intp)
