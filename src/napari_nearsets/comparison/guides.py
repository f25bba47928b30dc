"""Small grey copies of a pair that hold only its detail, to align it by."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Mask, Singles
from ..core.filters import gaussian
from ..core.gaps import fill_gaps
from ..core.picture import Picture
from ..core.progress import Progress, part
from ..core.resampling import resized

_COARSEST, _FINEST, _LARGEST = 2**15, 2**18, 2**22  # pixels
_MOST_REDUCTION = 4  # beyond it, what is left of a misalignment nears a pixel
_SHORTEST_HALVED = 32


@dataclass(frozen=True, eq=False)
class Guide:
    detail: Singles
    """Without noise and shading, and with the same spread whatever the exposure."""
    present: Mask
    step: Floats
    """How many of the image's pixels one of these spans, along each axis."""
    steps: tuple[float, ...]
    """As `Geometry.steps`."""


def pyramid(a: Picture, b: Picture, zoom: Floats, progress: Progress) -> list[tuple[Guide, Guide]]:
    """Guides to both, the coarsest first. One of a's pixels spans `zoom` of b's."""
    pixels = math.prod(a.shape), math.prod(b.shape) / zoom.prod()
    wanted = min(math.sqrt(min(pixels) / _FINEST), _MOST_REDUCTION)
    factor = max(1, round(wanted), math.sqrt(max(pixels) / _LARGEST), 1 / zoom[-2:].min())
    greys = [
        _grey(a, np.full(2, factor), part(progress, 0, 0.5)),
        _grey(b, factor * zoom[-2:], part(progress, 0.5, 1)),
    ]
    steps = [np.divide(at.shape, grey.shape) for at, grey in zip((a, b), greys, strict=True)]
    levels = []
    while True:
        lengths = steps[0] * a.geometry.steps
        relative = tuple((lengths / lengths[-2:].min()).tolist())
        first, second = (_guide(*side, relative) for side in zip(greys, steps, strict=True))
        levels.append((first, second))
        shortest = np.minimum(greys[0].shape, greys[1].shape)
        halved = 1 + ((np.array(relative) < 1.5) & (shortest >= _SHORTEST_HALVED))
        if min(grey.size for grey in greys) <= _COARSEST or halved.max() == 1:
            return levels[::-1]
        greys, steps = [block_means(at, halved) for at in greys], [at * halved for at in steps]


def scaling(step: Floats) -> Floats:
    """From a reduced image's pixels to the image's, as a homogeneous matrix."""
    matrix = np.diag([*step, 1.0])
    matrix[:-1, -1] = (step - 1) / 2
    return matrix


def block_means(values: NDArray[Any], sides: NDArray[Any]) -> Singles:
    """Over blocks of the last axes. The rim repeats to fill the last block."""
    for axis, side in enumerate(sides.tolist(), values.ndim - len(sides)):
        starts = np.arange(0, values.shape[axis], side)
        values = sum(values.take(starts + k, axis, mode="clip") for k in range(side)) / side
    return values


def _grey(picture: Picture, factors: Floats, progress: Progress) -> Singles:
    height, width = np.maximum(1, np.round(picture.shape[-2:] / factors)).astype(int).tolist()
    small = resized(picture.stretched(), (height, width), progress)
    grey: Singles = small.scaled(np.float32).mean(axis=0)
    return grey


def _guide(grey: Singles, step: Floats, steps: tuple[float, ...]) -> Guide:
    gaps = np.isnan(grey)
    grey = fill_gaps(grey, gaps)
    detail = (gaussian(grey, 0.8, steps) - gaussian(grey, 3, steps)) * ~gaps
    spread = float(detail.std())
    # Compressed, so that one bright thing does not outweigh the rest of the scene.
    detail = np.arcsinh(detail / spread) if spread > 1e-6 else np.zeros_like(detail)
    return Guide(detail, ~gaps, step, steps)
