"""Telling a copy by its coarse layout, which survives what disturbs texture: JPEG, and resizing."""

import numpy as np
from PIL import Image

from .signatures import Vectors
from .working import Pixels

_SIDE = 8
LAYOUT_LENGTH = 3 * _SIDE * _SIDE

_COPY_GAP = 0.02  # layouts that correlate better than 1 less this are taken for one picture
_LEAST_FACTOR = 0.02  # so that copies are still ordered by their signatures


def layout_of(pixels: Pixels) -> Vectors:
    """The picture as 8 × 8 colours less their mean, of unit length; zeros if it is flat."""
    small = Image.fromarray(pixels).convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BOX)
    colours = np.asarray(small, np.float32).reshape(-1, 3)
    colours -= colours.mean(axis=0)
    return np.asarray(colours.ravel() / (np.linalg.norm(colours) or 1), np.float32)


def with_copies_nearer(likeness: Vectors, layouts: Vectors, layout: Vectors) -> Vectors:
    """The likeness of each image, raised towards 1 for those that have the query's layout."""
    factor = np.clip((1 - layouts @ layout) / _COPY_GAP, _LEAST_FACTOR, 1)
    return np.asarray(1 - (1 - likeness) * factor, np.float32)
