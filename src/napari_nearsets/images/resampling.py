"""Labels carried from one grid of pixels to another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import AnyArray, Floats, load
from .blocks import Plane, Region, drawn


def resample_labels(
    labels: AnyArray, to_labels: Floats, shape: tuple[int, ...], *, lazy: bool = False
) -> AnyArray:
    """An array of `shape` whose each pixel has the nearest label, or 0 beyond the labels.

    `to_labels` is the homogeneous matrix from the new array's indices to those of `labels`.
    Where the two grids are the same, the result is a view.
    """
    same_steps = labels.ndim == len(shape) and np.allclose(to_labels, np.eye(len(shape) + 1))
    if same_steps and all(np.greater_equal(labels.shape, shape)):
        return labels[tuple(map(slice, shape))]

    def sample(plane: Plane, region: Region) -> NDArray[Any]:
        box = [(at, at + 1) for at in plane] + [(span.start, span.stop) for span in region]
        block: NDArray[Any] = _sample(labels, to_labels, box)[(0,) * len(plane)]
        return block

    return drawn(sample, shape, labels.dtype, lazy=lazy)


def _sample(labels: AnyArray, to_labels: Floats, box: list[tuple[int, int]]) -> NDArray[Any]:
    steps = np.ix_(*(np.arange(*span) for span in box))
    inside: Any = True
    indices, needed = [], []
    for row, length in zip(to_labels[:-1], labels.shape, strict=True):
        # Terms that are zero are left out, so that unrotated axes stay one-dimensional.
        at = row[-1] + sum(f * step for f, step in zip(row, steps, strict=False) if abs(f) > 1e-12)
        # A pixel on a border goes to the earlier label, so that scale 2 repeats each label twice.
        nearest = np.ceil(at - 0.5 - 1e-6).astype(np.int64)
        inside = inside & (nearest >= 0) & (nearest < length)
        nearest = nearest.clip(0, length - 1)
        needed.append(slice(int(nearest.min()), int(nearest.max()) + 1))
        indices.append(nearest - nearest.min())
    (part,) = load([labels[tuple(needed)]])
    return np.broadcast_to(part[tuple(indices)] * inside, [stop - start for start, stop in box])
