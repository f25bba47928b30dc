"""Telling a copy by its coarse layout, which survives what disturbs texture: JPEG, and resizing."""

import hashlib

import numpy as np

from ..core.resampling import resize
from .signatures import Vectors
from .working import Pixels

SIDE = 8
LAYOUT_LENGTH = 3 * SIDE * SIDE

_COPY_GAP = 0.02  # layouts that correlate better than 1 less this are taken for one picture
_LEAST_FACTOR = 0.02  # so that copies are still ordered by their signatures


def layout_of(pixels: Pixels) -> Vectors:
    """The picture as 8 × 8 colours less their mean, of unit length; zeros if it is flat."""
    # In floats: the means of a dim image differ by less than a grey level.
    small = resize(np.moveaxis(pixels[..., :3], -1, 0), (SIDE, SIDE))
    colours = small.reshape(3, -1).T.astype(np.float64).round(3)
    colours = (colours - colours.mean(axis=0)).round(6)
    return np.asarray(colours.ravel() / (np.linalg.norm(colours) or 1), np.float32)


def digest_of(pixels: Pixels) -> int:
    """The same only for equal pixels."""
    digest = hashlib.sha1(pixels.tobytes(), usedforsecurity=False).digest()
    return int.from_bytes(digest[:7]) ^ len(pixels)


def with_copies_nearer(likeness: Vectors, layouts: Vectors, layout: Vectors) -> Vectors:
    """The likeness of each image, raised towards 1 for those that have the query's layout."""
    factor = np.clip((1 - layouts @ layout) / _COPY_GAP, _LEAST_FACTOR, 1)
    return np.asarray(1 - (1 - likeness) * factor, np.float32)
