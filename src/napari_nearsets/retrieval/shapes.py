"""Which way the edges run in each part of an image: the shape of what it shows."""

import numpy as np
from scipy import ndimage

from ..core.resampling import resize
from .signatures import Vectors, unit
from .working import Pixels, grey_of

_SIDE, _BLOCK, _CELLS, _DIRECTIONS = 128, 4, 8, 9
SHAPE_LENGTH = _CELLS * _CELLS * _DIRECTIONS
_FAINT = 0.3  # a cell with less than this share of the usual edges is not scaled up in full
_COMMON, _REACH = 0.6, 1.5  # how much is taken off of what cells share, and over how many
_NEAREST, _SAY_BY_DISTANCE, _MOST_SAY = 3, 2.7, 0.55
CHANCE = 0.1
"""Unrelated shapes have products up to this, so any that is less counts as this."""

_BLOCKS = _SIDE // _BLOCK
_BLOCK_OF = np.add.outer(*(np.arange(_SIDE) // _BLOCK * step for step in (_BLOCKS, 1))).ravel()
# Each block is shared between the two nearest cells, so that a small shift changes little.
_CENTRES = (np.arange(_BLOCKS) + 0.5) * _CELLS / _BLOCKS - 0.5
_SHARES = np.maximum(0, 1 - np.abs(_CENTRES - np.arange(_CELLS)[:, None]))
_SHARES /= _SHARES.sum(axis=1, keepdims=True)


def shape_signature(pixels: Pixels) -> Vectors:
    """Histograms of oriented gradients less their mean, of unit length; zeros if it is flat."""
    down, across = np.gradient(resize(grey_of(pixels), (_SIDE, _SIDE)).round(2))
    strength = np.sqrt(down**2 + across**2).ravel()
    direction = (np.arctan2(down, across).ravel() / np.pi + 1) * _DIRECTIONS
    below = direction.astype(np.intp)
    upper = strength * (direction - below)
    sums = sum(
        np.bincount(_BLOCK_OF * _DIRECTIONS + at % _DIRECTIONS, weight, _BLOCKS**2 * _DIRECTIONS)
        for at, weight in ((below, strength - upper), (below + 1, upper))
    )
    rows = np.einsum("ay,yxd->axd", _SHARES, np.reshape(sums, (_BLOCKS, _BLOCKS, -1)))
    cells = np.einsum("bx,axd->abd", _SHARES, rows).clip(0)
    totals = cells.sum(axis=-1, keepdims=True)
    roots = np.sqrt(cells / (totals + _FAINT * totals.mean() + 1e-9))
    roots -= roots.mean()
    # Broad trends, such as a horizon, are in many images and would drown the outlines.
    roots -= _COMMON * ndimage.gaussian_filter(roots, _REACH, axes=(0, 1))
    roots -= _COMMON * roots.mean(axis=-1, keepdims=True)
    return unit(roots.ravel())


def say_of_shape(likeness: Vectors) -> float:
    """How much shape counts, given each image's likeness to the query by make-up.

    Where some are of much the same make-up, as micrographs and scenes are, layout is mostly chance.
    Where none is, as with objects on all sorts of grounds, shape is the better guide.
    """
    count = min(_NEAREST + 1, len(likeness))
    # The very nearest is often the query itself.
    nearest = np.sort(np.partition(likeness, -count)[-count:])[: max(1, count - 1)]
    return float(np.clip(_SAY_BY_DISTANCE * (1 - nearest.mean()), 0, _MOST_SAY))
