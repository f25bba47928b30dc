"""Probes that need an outline: an object's size and shape, and how its brightness lies within it.

None of them changes with the image's gain or offset, so objects of different images compare.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from ..core.arrays import AnyArray, Floats, Mask
from .block import Block
from .family import Probe, ProbeFamily

if TYPE_CHECKING:
    import pandas as pd

OCTAVES = 10
"""The probe `size` runs from a diameter of one pixel to one of 1,024."""

_SURROUND = 3


def _probe(name: str, help: str, aspect: str, spread: float, resolution: float = 0) -> Probe:
    return Probe(name, help, aspect, spread, 0.7, resolution, needs_objects=True)


@dataclass(frozen=True)
class Shape(ProbeFamily):
    """It goes by whole objects, also in a volume, and so by their measurements and no block."""

    name = "outline"
    probes = (
        _probe("size", "The diameter, on a scale that doubles at each tenth", "size", 0.025, 1),
        _probe("elongation", "From round (0) to a line (1)", "shape", 0.14, 0.2),
        _probe("raggedness", "How much longer the outline is than a circle's", "shape", 0.11),
        _probe("concavity", "How far it is from filling the ellipse that fits it", "shape", 0.08),
    )

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        raise TypeError("Size and shape come from `of_measurements`.")

    def of_measurements(self, table: "pd.DataFrame", pixel: float) -> Mapping[str, Floats]:
        """Compute them from a table of `measure`, whose unit has pixels of that width."""
        diameter, major, minor = (
            table[name].to_numpy() / pixel
            for name in ("equivalent_diameter", "axis_major_length", "axis_minor_length")
        )
        is_volume = "sphericity" in table
        roundness = table["sphericity" if is_volume else "circularity"].to_numpy()
        # One pixel more keeps the ratios of specks finite.
        filled = ((diameter + 1) ** 2 / ((major + 1) * (minor + 1))).clip(max=1)
        elongation = 1 - (minor + 1) / (major + 1)
        return self.by_name(
            [np.log2(diameter) / OCTAVES, elongation, 1 - roundness, np.sqrt(1 - filled)]
        )


@dataclass(frozen=True)
class Profile(ProbeFamily):
    """Its blocks are columns of squares, with one object in each."""

    name = "profile"
    probes = (
        _probe("standing_out", "From darker than its surround (0) to brighter (1)", "tone", 0.15),
        _probe("dome", "From dark in the middle (0) to bright there (1)", "tone", 0.12),
        _probe("border", "From a dark line along its outline (0) to a bright one", "tone", 0.1),
        _probe("spots", "From a few dark spots (0) to a few bright ones (1)", "texture", 0.17),
        _probe("grain", "How fast the brightness changes within it", "texture", 0.04),
        _probe("fineness", "How fine that grain is", "texture", 0.06),
        _probe("sharpness", "How sharp its outline is beside that grain", "edges", 0.075),
        _probe("surround", "How uneven its surround is beside its inside", "texture", 0.1),
    )

    def overlap(self, window: int) -> int:
        return _SURROUND

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        side = block.window
        grey = block.filled_grey(0, _SURROUND).astype(np.float32).reshape(-1, side, side)
        inside = ~np.isnan(block.grey).reshape(grey.shape)
        near = ndimage.maximum_filter(inside, 2 * _SURROUND + 1, axes=(1, 2))
        core = ndimage.minimum_filter(inside, 3, axes=(1, 2))
        depth = ndimage.distance_transform_cdt(inside.reshape(-1, side)).reshape(grey.shape)
        # A speck has no core, so there its outline stands in.
        core |= inside & ~core.any(axis=(1, 2), keepdims=True)
        ring, outline = near & ~inside, inside & (depth == 1)

        def mean(values: AnyArray, where: Mask) -> AnyArray:
            total = np.einsum("nyx,nyx->n", values, where.astype(np.float32))
            return np.asarray(total / where.sum(axis=(1, 2)).clip(1), np.float32)[:, None, None]

        def share(one: AnyArray, other: AnyArray) -> AnyArray:
            return np.asarray((one + 1e-7) / (one + other + 2e-7))

        grey -= mean(grey, inside)
        squares, behind = np.square(grey), mean(grey, ring)
        spread = np.sqrt(mean(squares, inside)) + 1e-6
        unit = np.hypot(spread, behind)
        depth = np.asarray(depth - mean(depth.astype(np.float32), inside))
        dome = mean(depth * grey, inside) / (spread * np.sqrt(mean(depth**2, inside)) + 1e-9)
        line = mean(grey, outline) - (mean(grey, core) + behind) / 2
        down, across = (np.gradient(grey, axis=axis) for axis in (1, 2))
        slope = np.sqrt(np.square(down) + np.square(across))
        bend = np.abs(grey - ndimage.uniform_filter(grey, 3, axes=(1, 2)))
        skew = mean(squares * grey, inside) / spread**3
        signed = -behind / unit, dome, np.tanh(line / unit), np.tanh(skew)
        shares = (
            share(mean(slope, core), spread / 2),
            share(mean(bend, core), mean(slope, core) / 2),
            share(mean(slope, outline), mean(slope, core)),
            share(np.sqrt(mean((grey - behind) ** 2, ring)), spread),
        )
        return self.by_name(values[:, 0] for values in (*((1 + s) / 2 for s in signed), *shares))
