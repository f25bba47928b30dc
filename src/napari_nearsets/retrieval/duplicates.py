"""Copies: proposed by their layouts, however they are turned, and confirmed on their pixels."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.cluster.hierarchy import DisjointSet

from ..core.arrays import Singles
from ..core.errors import InputError
from ..core.progress import Progress, part
from ..core.resampling import resize, resized
from ..io.reading import read_image
from .layouts import SIDE
from .neighbours import nearest_neighbours
from .signatures import Vectors
from .store import Catalogue
from .working import shown_planes

_NEIGHBOURS = 8
_LEAST_CORRELATION = 0.95  # of two layouts, for their files to be read
_COMPARED_SIDE = 256
_KEPT = 128
_MOST_STRETCH = 0.03
# What may remain of two images' difference: overall as a share of their standard deviation, and in
# the worst spot as a share of their range.
_MOST_OVERALL, _MOST_LOCAL = 0.2, 0.12


@dataclass(frozen=True, eq=False)
class _Sample:
    shape: tuple[int, ...]
    planes: Singles
    """(bands, planes, height, width), square whatever the image's proportions."""


def copy_groups(
    sides: Sequence[Catalogue], path_of: Callable[[int], str], progress: Progress
) -> list[list[int]]:
    """The groups of copies in one catalogue, or those with members in both of two.

    The rows of the second are numbered on from the first's.
    """
    layouts = np.concatenate([side.layouts for side in sides])
    digests = np.concatenate([side.digests for side in sides])
    joined = DisjointSet(range(len(layouts)))
    sample = lru_cache(_KEPT)(lambda row: _sample(path_of(row)))
    # A crowd of equal images would fill each other's neighbours, so one stands for them all.
    _, firsts, crowds = np.unique(digests, return_index=True, return_inverse=True)
    pairs = [(int(first), row) for row, first in enumerate(firsts[crowds]) if first != row]
    alike = _alike(layouts[firsts], part(progress, 0, 0.5))
    pairs += [(int(firsts[a]), int(firsts[b])) for a, b in alike]
    for done, (a, b) in enumerate(sorted(pairs)):
        progress(0.5 + 0.5 * done / len(pairs))
        if not joined.connected(a, b) and _are_copies(sample(a), sample(b)):
            joined.merge(a, b)
    groups = sorted(sorted(group) for group in joined.subsets() if len(group) > 1)
    return [at for at in groups if len(sides) == 1 or at[0] < len(sides[0].names) <= at[-1]]


def _turns(planes: NDArray[Any]) -> Iterator[tuple[bool, NDArray[Any]]]:
    """The eight turns and mirrorings of the last two axes, each with whether it swaps them."""
    for swapped, view in ((False, planes), (True, planes.swapaxes(-1, -2))):
        for down, across in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            yield swapped, view[..., ::down, ::across]


def _alike(layouts: Vectors, progress: Progress) -> set[tuple[int, int]]:
    grey = layouts.reshape(-1, SIDE, SIDE, 3).sum(axis=-1)
    grey /= np.sqrt((grey**2).sum(axis=(1, 2), keepdims=True)) + 1e-9
    # Mirroring only changes the signs of the cosine transform, and turning also transposes it.
    sizes = np.abs(fft.dctn(grey, axes=(1, 2), norm="ortho"))
    both = np.maximum(sizes, sizes.swapaxes(1, 2)), np.minimum(sizes, sizes.swapaxes(1, 2))
    points = np.where(np.tri(SIDE, dtype=bool), *both).reshape(len(grey), -1)
    pairs: set[tuple[int, int]] = set()
    for others in nearest_neighbours(points, _NEIGHBOURS + 1, progress).T:
        best = np.max([np.einsum("iyx,iyx->i", grey, at) for _, at in _turns(grey[others])], axis=0)
        rows = np.flatnonzero(best > _LEAST_CORRELATION)
        pairs |= {
            (min(at), max(at)) for at in zip(rows.tolist(), others[rows].tolist(), strict=True)
        }
    return pairs


def _sample(path: str) -> _Sample | None:
    """None if the file has gone or been spoilt since it was indexed."""
    try:
        picture = read_image(path, reduce_to=2 * _COMPARED_SIDE)
        # Shrinking clips to the range, and that is not the same for two depths of one image.
        picture = picture.with_range(
            [(a - 50 * (b - a), b + 50 * (b - a)) for a, b in picture.ranges]
        )
        side = min(_COMPARED_SIDE, *picture.shape[-2:])
        small = [resized(picture[at], (side, side)).bands for at in shown_planes(picture)]
    except InputError:
        return None
    planes = np.nan_to_num(np.array(small, np.float32), posinf=0, neginf=0).swapaxes(0, 1)
    if picture.kind == "channels":  # each has a gain of its own
        planes = np.array([(at - at.min()) / (at.std() or 1) for at in planes])
    return _Sample(picture.shape, planes)


def _are_copies(a: _Sample | None, b: _Sample | None) -> bool:
    if a is None or b is None or a.planes.shape[:2] != b.planes.shape[:2]:
        return False
    if math.prod(a.shape[:-2]) != math.prod(b.shape[:-2]):
        return False
    if a.shape == b.shape and np.array_equal(a.planes, b.planes):
        return True
    side = min(a.planes.shape[-1], b.planes.shape[-1])
    x, y = _standardised(a.planes, side), _standardised(b.planes, side)
    slack = _MOST_STRETCH + 1 / side
    for swapped, turned in _turns(y):
        aspect = (b.shape[-2] / b.shape[-1]) ** (-1 if swapped else 1)
        if abs(math.log(aspect * a.shape[-1] / a.shape[-2])) > slack or not x.any():
            continue
        difference = x - turned
        if difference.std() < _MOST_OVERALL:
            spots = ndimage.uniform_filter(difference, 3, axes=(-2, -1))
            if np.abs(spots).max() < _MOST_LOCAL * np.ptp(x):
                return True
    return False


def _standardised(planes: Singles, side: int) -> Singles:
    """Without gain, offset, and the finest grain, which JPEG and resizing do not keep."""
    small = resize(planes - planes.min(), (side, side))
    smooth = ndimage.gaussian_filter(small, 1.0, axes=(-2, -1))
    return np.asarray((smooth - smooth.mean()) / (smooth.std() or 1))
