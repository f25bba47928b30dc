"""Copies: proposed by their layouts, however they are turned, and confirmed on their pixels."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.cluster.hierarchy import DisjointSet

from ..core.arrays import Integers, Singles, correlation
from ..core.cache import Cache
from ..core.errors import InputError
from ..core.grid import tile_sums
from ..core.intensity import with_headroom
from ..core.picture import Picture
from ..core.progress import Progress, each, part
from ..core.resampling import resize, resized
from .neighbours import nearest_neighbours
from .signatures import Vectors
from .store import Catalogue
from .working import shown_planes

_NEIGHBOURS = 8
_LEAST_DETAIL, _PART, _SAME_GRAIN, _NEARLY_ALL = 0.5, 16, 0.97, 0.9
_LEAST_CORRELATION = 0.92  # Two files are read only if their layouts correlate so well.
_COMPARED_SIDE = 256
_MOST_STRETCH = 0.03
# What may remain of two images' difference: overall as a share of their standard deviation, and in
# the worst spot as a share of their range.
_MOST_OVERALL, _MOST_LOCAL = 0.2, 0.12


class _Sample(NamedTuple):
    shape: tuple[int, ...]
    planes: Singles
    """(bands, planes, height, width), square whatever the image's proportions."""


def copy_groups(
    sides: Sequence[Catalogue], read: Callable[[int, int], Picture], progress: Progress
) -> list[list[int]]:
    """Find the groups of copies in one catalogue, or those with members in both of two.

    The rows of the second are numbered on from the first's. `read` gives a row's picture, which
    it may reduce to a shorter side of so many pixels.
    """
    layouts = np.concatenate([side.layouts for side in sides])
    digests = np.concatenate([side.digests for side in sides])
    joined, samples = DisjointSet(range(len(layouts))), Cache()

    def sample(row: int) -> _Sample:
        return samples.get(row, lambda: _sample(read(row, 2 * _COMPARED_SIDE)))

    # A crowd of equal images would fill each other's neighbours, so one stands for them all.
    _, firsts, crowds = np.unique(digests, return_index=True, return_inverse=True)
    grey = layouts[firsts].reshape(-1, 8, 8, 3).sum(axis=-1)
    # A white scale bar outweighs all of a dim field, but it lies in the margin.
    middle = grey[:, 1:-1, 1:-1] - grey[:, 1:-1, 1:-1].mean(axis=(1, 2), keepdims=True)
    both = each([grey, middle], part(progress, 0, 0.5))
    alike = firsts[np.concatenate([_alike(it, share) for it, share in both])]
    pairs = np.r_[np.c_[firsts[crowds], range(len(crowds))], alike]
    for (a, b), _ in each(np.unique(np.sort(pairs), axis=0).tolist(), part(progress, 0.5, 1)):
        with suppress(InputError):  # A file may have gone or been spoilt since it was indexed.
            if not joined.connected(a, b) and _are_copies(sample(a), sample(b)):
                joined.merge(a, b)
    groups = sorted(sorted(group) for group in joined.subsets() if len(group) > 1)
    return [rows for rows in groups if len(sides) == 1 or rows[0] < len(sides[0].names) <= rows[-1]]


def _turns(planes: NDArray[Any]) -> Iterator[tuple[bool, NDArray[Any]]]:
    """Yield the eight turns and mirrorings of the last two axes, with whether each swaps them."""
    for swapped, view in ((False, planes), (True, planes.swapaxes(-1, -2))):
        for down, across in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            yield swapped, view[..., ::down, ::across]


def _alike(grey: Vectors, progress: Progress) -> Integers:
    """Give the pairs of rows whose layouts agree in some turn."""
    grey = grey / (np.linalg.norm(grey, axis=(1, 2), keepdims=True) + 1e-9)
    # Mirroring only changes the signs of the cosine transform, and turning also transposes it.
    sizes = np.abs(fft.dctn(grey, axes=(1, 2), norm="ortho"))
    points = np.where(
        np.tri(grey.shape[1]), np.maximum(sizes, sizes.mT), np.minimum(sizes, sizes.mT)
    )
    pairs = []
    for others in nearest_neighbours(
        points.reshape(-1, grey.shape[1] ** 2), _NEIGHBOURS + 1, progress
    ).T:
        products = [np.einsum("iyx,iyx->i", grey, turned) for _, turned in _turns(grey[others])]
        pairs.append(np.c_[range(len(grey)), others][np.max(products, axis=0) > _LEAST_CORRELATION])
    return np.concatenate(pairs)


def _sample(picture: Picture) -> _Sample:
    # Shrinking clips to the range, and that is not the same for two depths of one image.
    picture = picture.with_range(with_headroom(picture.ranges))
    side = min(_COMPARED_SIDE, *picture.shape[-2:])
    small = [resized(picture[plane], (side, side)).bands for plane in shown_planes(picture)]
    planes = np.nan_to_num(np.array(small, np.float32), posinf=0, neginf=0).swapaxes(0, 1)
    if picture.kind == "channels":  # Each channel has a gain of its own.
        planes = np.array([(band - band.min()) / (band.std() or 1) for band in planes])
    return _Sample(picture.shape, planes)


def _are_copies(a: _Sample, b: _Sample) -> bool:
    if (len(a.planes), math.prod(a.shape[:-2])) != (len(b.planes), math.prod(b.shape[:-2])):
        return False
    if a.shape == b.shape and np.array_equal(a.planes, b.planes):
        return True
    side = min(a.planes.shape[-1], b.planes.shape[-1])
    x, y = _standardised(a.planes, side), _standardised(b.planes, side)
    inner = slice(side // 16, side - side // 16)
    slack = _MOST_STRETCH + 1 / side
    grains = [_grain(resize(it.planes - it.planes.min(), (side, side))) for it in (a, b)]
    for (swapped, turned), (_, grain) in zip(_turns(y), _turns(grains[1]), strict=True):
        aspect = (b.shape[-2] / b.shape[-1]) ** (-1 if swapped else 1)
        if abs(math.log(aspect * a.shape[-1] / a.shape[-2])) > slack or not x.any():
            continue
        difference = x - turned
        if difference.std() < _MOST_OVERALL:
            spots = ndimage.uniform_filter(difference, 3, axes=(-2, -1))
            # Faint cells count for nothing beside a vignette, so the detail must agree by itself.
            detail = correlation(
                *(_grain(_grain(it, 4), 4)[..., inner, inner].ravel() for it in (x, turned))
            )
            if np.abs(spots).max() < _MOST_LOCAL * np.ptp(x) and detail > _LEAST_DETAIL:
                return True
        if _share_grain(grains[0], grain):
            return True
    return False


def _grain(planes: Singles, sigma: float = 1.0) -> Singles:
    return np.asarray(planes - ndimage.gaussian_filter(planes, sigma, axes=(-2, -1)))


def _share_grain(x: Singles, y: Singles) -> bool:
    """Tell whether nearly every part has the very same noise, as a copy with a scale bar does."""
    xy, xx, yy = tile_sums(np.array([x * y, x * x, y * y]), _PART)
    is_flat = (xx == 0) & (yy == 0)
    is_same = xy > _SAME_GRAIN * np.sqrt(xx * yy)
    return bool(is_same.mean() > 0.5 and (is_same | is_flat).mean() > _NEARLY_ALL)


def _standardised(planes: Singles, side: int) -> Singles:
    """Take out gain, offset, and the finest grain, which JPEG and resizing do not keep."""
    small = resize(planes - planes.min(), (side, side))
    smooth = ndimage.gaussian_filter(small, 1.0, axes=(-2, -1))
    return np.asarray((smooth - smooth.mean()) / (smooth.std() or 1))
