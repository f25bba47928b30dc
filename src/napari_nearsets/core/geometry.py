"""What an image's axes mean, and how large its pixels are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .errors import InputError


@dataclass(frozen=True)
class Geometry:
    """The axes and calibration of an image. Build one with `Geometry.of`, which checks it.

    >>> geometry = Geometry.of(4, spacing=(2.0, 0.5, 0.5), unit="µm")
    >>> geometry.axes, geometry.steps, geometry.pixel_size
    ('tzyx', (inf, 4.0, 1.0, 1.0), 0.5)
    """

    axes: str
    """A letter for each axis, ending in "yx" or "zyx". Time is "t", and any other series "q"."""
    spacing: tuple[float, ...]
    """The distance between pixels along each spatial axis."""
    unit: str | None = None
    """The unit of `spacing`; None if the image is not calibrated."""
    time_step: float | None = None
    """Seconds between time points, if known."""
    is_guessed: bool = field(default=False, compare=False)
    """Whether nothing said what a stack's leading axes are."""
    has_channels: bool = field(default=False, compare=False)
    """Whether the image has several separate channels, by which ImageJ counts its planes."""

    @classmethod
    def of(
        cls,
        ndim: int,
        axes: str | None = None,
        spacing: Sequence[float] | None = None,
        unit: str | None = None,
        time_step: float | None = None,
    ) -> "Geometry":
        """Check and build one. By default a stack is a volume, and a stack of those is in time."""
        names = ("q" * ndim + "tzyx")[-ndim:] if axes is None else axes.lower()
        series = names.removesuffix("yx").removesuffix("z")
        if len(names) != ndim or not names.endswith("yx") or series.strip("tq"):
            raise InputError(
                f"The axes {axes!r} do not fit an image with {ndim} axes besides its channels. "
                "Name each as t, q, z, y or x, with z, y and x last and in that order."
            )
        count = ndim - len(series)
        lengths = np.ones(count) if spacing is None else np.asarray(spacing, float)
        if lengths.shape != (count,) or not ((lengths > 0) & np.isfinite(lengths)).all():
            raise InputError(
                f"The spacing must be a number above 0 for each of {', '.join(names[-count:])}, "
                f"not {spacing}."
            )
        return cls(names, tuple(lengths.tolist()), unit, time_step, axes is None and ndim > 2)

    @property
    def spatial_ndim(self) -> int:
        return len(self.spacing)

    @property
    def series_ndim(self) -> int:
        """How many leading axes are not space. Nothing is connected or smoothed along them."""
        return len(self.axes) - len(self.spacing)

    @property
    def steps(self) -> tuple[float, ...]:
        """For every axis, the distance between pixels in the finest of a plane's: ∞ along time."""
        finest = min(self.spacing[-2:])
        return (math.inf,) * self.series_ndim + tuple(length / finest for length in self.spacing)

    @property
    def pixel_size(self) -> float:
        """The area of a pixel, or its volume."""
        return math.prod(self.spacing)

    def coarser(self, down: float, across: float) -> "Geometry":
        """Give the geometry of the same planes in larger pixels, such as tiles."""
        *depth, height, width = self.spacing
        return replace(self, spacing=(*depth, height * down, width * across))

    def sliced(self, index: Any) -> "Geometry":
        """Give the geometry of `image[index]`, for whole numbers, slices and an ellipsis."""
        parts = list(index) if isinstance(index, tuple) else [index]
        gap = parts.index(...) if ... in parts else len(parts)
        parts[gap : gap + 1] = [slice(None)] * (len(self.axes) - len(parts) + (... in parts))
        lengths = (None,) * self.series_ndim + self.spacing
        kept = [
            (name, length and length * abs(part.step or 1))
            for name, length, part in zip(self.axes, lengths, parts, strict=True)
            if isinstance(part, slice)
        ]
        spacing = tuple(length for _, length in kept if length)
        series = "".join(name for name, length in kept if not length)
        if len(spacing) < 2:
            raise InputError(
                "A part of a picture needs two spatial axes. Take a slice, not a line."
            )
        return replace(self, axes=series + "zyx"[-len(spacing) :], spacing=spacing)
