"""How large an image's detail is, read from its variogram."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.errors import InputError
from ..core.picture import Picture

_SCENE_SHARE = 0.1  # a scene has no size of its own, so its detail is this share of its side
_LAGS_PER_OCTAVE = 2
_SPAN = 3  # in lags: the variogram's rise is compared over about a threefold distance
_LEVEL_AND_RISING = 0.1, 0.22  # the later rise over the earlier one, for objects and for a scene
# A photograph may level off by chance at a few large parts, but hardly ever at many small ones.
# There, some later rise is allowed, as uneven light gives.
_FEW_AND_MANY_ACROSS, _LENIENCE = (12, 30), 0.14
_LEAST_RISE = 0.05
_SILL_SHARE = 0.8
_SAMPLED_PLANES = 4
_SAMPLED_PIXELS = 250_000
_SAMPLED_SHARE = 0.2
_FEWEST_LINES = 64


@dataclass(frozen=True)
class Scale:
    """The size of an image's detail. Enlarging the image enlarges it alike."""

    length: float
    """In pixels. For round objects it is about 0.8 of their width."""
    objects: float
    """1 for many objects of one size, 0 for a scene with parts of every size, or between."""

    @classmethod
    def of_objects(cls, width: float) -> "Scale":
        if not 0 < width < math.inf:
            raise InputError(f"The width of the objects must be above 0, not {width}.")
        return cls(max(1.0, _SILL_SHARE * width), 1.0)


def detail_scale(picture: Picture) -> Scale:
    """Pixels differ more the farther apart they are, until they are an object's width apart.

    Among many small objects that curve levels off, and where it does is their size. In a
    photograph it keeps rising. Only rises are compared, so noise, which lifts it all, is no matter.
    """
    side = math.sqrt(math.prod(picture.shape[-2:]))
    scene = Scale(max(1.0, _SCENE_SHARE * side), 0.0)
    # The lags count down from the image's size, so that they grow with an enlargement.
    longest = min(side / 3, max(picture.shape[-2:]) / 3)
    lags = longest / 2 ** np.arange(0, math.log2(longest * 2), 1 / _LAGS_PER_OCTAVE)[::-1]
    if len(lags) <= 2 * _SPAN:
        return scene
    curve = np.maximum.accumulate(_variogram(picture, lags))
    rises = curve[_SPAN:] - curve[:-_SPAN]
    before, after = rises[:-_SPAN], rises[_SPAN:]
    many = np.interp(side / lags[_SPAN:-_SPAN], _FEW_AND_MANY_ACROSS, (0, 1))
    later = after / np.maximum(before, 1e-30) - _LENIENCE * many
    levelling = np.interp(later, _LEVEL_AND_RISING, (1, 0))
    strength = levelling * (before - 2 * after) * (before > _LEAST_RISE * curve[-1])
    # Where it levels off twice, the first time is for the objects, the second for blotches.
    knee = int(np.argmax(strength * (0.1 + many)))
    if not strength[knee] > 0:
        return scene
    objects = float(levelling[knee])
    start, sill = curve[knee], curve[knee + _SPAN + 1]
    length = float(np.interp(start + _SILL_SHARE * (sill - start), curve, lags))
    return Scale(min(length, scene.length) ** objects * scene.length ** (1 - objects), objects)


def _variogram(picture: Picture, lags: Floats) -> Floats:
    """The mean squared difference of pixels that are `lags` apart, along some rows and columns."""
    whole = np.unique(np.concatenate([np.floor(lags), np.ceil(lags)]).clip(1).astype(int))
    sums, counts = np.zeros(len(whole)), np.zeros(len(whole))
    for lines in _sampled_lines(picture):
        has_gaps = np.isnan(lines).any()
        for k, lag in enumerate(whole[whole < len(lines)]):
            steps = (lines[lag:] - lines[:-lag]).ravel()
            steps = steps[~np.isnan(steps)] if has_gaps else steps
            sums[k] += np.einsum("i,i", steps, steps)
            counts[k] += steps.size
    return np.interp(lags, whole, sums / np.maximum(counts, 1))


def _sampled_lines(picture: Picture) -> list[NDArray[np.float32]]:
    """Arrays whose first axis runs along the lines, so that a lag is one shift in memory."""
    *leading, height, width = picture.shape
    total = math.prod(leading)
    count = min(total, _SAMPLED_PLANES)
    wanted = min(_SAMPLED_PIXELS / count, _SAMPLED_SHARE * height * width)
    down = math.ceil(height / max(_FEWEST_LINES, wanted / width))
    across = math.ceil(width / max(_FEWEST_LINES, wanted / height))
    lines = []
    for number in (2 * np.arange(count) + 1) * total // (2 * count):
        plane = picture[tuple(map(int, np.unravel_index(number, leading)))]
        lines += [plane[::down].scaled().T, plane[:, ::across].scaled().swapaxes(0, 1)]
    return [np.ascontiguousarray(line, np.float32) for line in lines]
