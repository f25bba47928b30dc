"""A likeness map, resampled so that its objects have about the size that the model knows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ...core.arrays import Integers, Mask, Singles
from ...core.boxes import Box
from ...core.filters import depth_of, edge_strength, gaussian, without_holes
from ...core.resampling import resize

_SMALLEST, _LARGEST = 4.5, 10.0  # radii, in working pixels, that need no resampling
_MOST_ENLARGED = 3
_DENOISING = 0.115  # σ, in radii
_LARGEST_HOLE = 1.5  # in radii
_MEASURED_PIXELS = 2**22
_BACKGROUND_LEVEL = 0.45


@dataclass(frozen=True, eq=False)
class Field:
    """One plane or volume. Lengths are in working pixels, which are square."""

    likeness: Singles
    """About 0 on the background and 1 on a typical object."""
    steps: tuple[float, ...]
    radius: float
    """The radius of a typical object."""

    @classmethod
    def of(cls, likeness: Singles, steps: tuple[float, ...], radius: float) -> "Field":
        """`steps` and `radius` are those of the image, in its finest pixels."""
        zoom = min(_MOST_ENLARGED, float(np.clip(radius, _SMALLEST, _LARGEST)) / radius)
        shape = [
            max(1, round(n * zoom * step))
            for n, step in zip(likeness.shape[-2:], steps[-2:], strict=True)
        ]
        if tuple(shape) != likeness.shape[-2:]:
            likeness = resize(likeness, shape)
        steps, radius = (*(step * zoom for step in steps[:-2]), 1.0, 1.0), radius * zoom
        return cls(gaussian(likeness, _DENOISING * radius, steps), steps, radius)

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, with the maps that follow from its likeness."""
        return 5 * self.likeness.nbytes

    @cached_property
    def edges(self) -> Singles:
        """The change in likeness over a radius."""
        return edge_strength(self.likeness[None], self.steps) * np.float32(self.radius)

    @cached_property
    def surround(self) -> Singles:
        """The mean likeness within about two radii."""
        return self._mean_within(self.likeness, 2)

    @cached_property
    def background(self) -> Singles:
        """The mean and standard deviation of the background within about four radii.

        A faint blob is an object on a clean background, and one of many on a cluttered one.
        """
        is_background = (self.likeness < _BACKGROUND_LEVEL).astype(np.float32)
        behind = self.likeness.clip(-1) * is_background
        share, mean, squares = (
            self._mean_within(values, 4) for values in (is_background, behind, behind * behind)
        )
        share += np.float32(1e-2)
        mean /= share
        return np.stack([mean, np.sqrt((squares / share - mean**2).clip(0))])

    def _mean_within(self, values: Singles, radii: float) -> Singles:
        sizes = [1 + 2 * round(radii * self.radius / step) for step in self.steps]
        return np.asarray(ndimage.uniform_filter(values, sizes))

    def crop(self, box: Box) -> "Field":
        """A part that has the whole's edges, surround and background, whatever it leaves out."""
        cropped = Field(np.ascontiguousarray(self.likeness[box]), self.steps, self.radius)
        for name in ("edges", "surround", "background"):
            vars(cropped)[name] = np.ascontiguousarray(getattr(self, name)[..., *box])
        return cropped

    def cut(self, level: float) -> Mask:
        return without_holes(self.likeness > level, _LARGEST_HOLE * self.radius)


def typical_radius(mask: Mask, steps: tuple[float, ...], pieces: Integers | None = None) -> float:
    """Return the radius of the largest ball in a typical piece, which touching hardly changes.

    Pieces are weighted by their width, so that neither specks nor one large blot decide.
    """
    if mask.size > _MEASURED_PIXELS and mask.ndim == 2:
        rows = mask.sum(axis=1)
        height = max(512, _MEASURED_PIXELS // mask.shape[1])
        top = int(np.convolve(rows, np.ones(min(height, len(rows))), "valid").argmax())
        mask, pieces = (
            mask[top : top + height],
            None if pieces is None else pieces[top : top + height],
        )
    pieces = ndimage.label(mask)[0] if pieces is None else pieces
    inside = np.flatnonzero(mask)
    if not len(inside):
        return _SMALLEST
    owners = np.unique(pieces.take(inside), return_inverse=True)[1]
    radii = np.zeros(owners.max() + 1, np.float32)
    np.maximum.at(radii, owners, depth_of(mask, steps).take(inside))
    return float(
        np.quantile(radii, 0.5, weights=np.sqrt(np.bincount(owners)) * radii, method="inverted_cdf")
    )
