"""Fine texture, slopes and thin lines, from the differences between neighbouring pixels.

The values are means of square roots, which let faint texture count beside one strong edge.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Singles
from ..core.grid import tile_means
from .block import Block, reach_for
from .family import Probe, ProbeFamily


class _Derivatives(ProbeFamily):
    @abstractmethod
    def strengths(self, grey: Singles) -> Singles:
        """Compute a map from 0 up for each probe, from grey with a margin of one pixel."""

    def overlap(self, window: int) -> int:
        return reach_for(1, margin=1)

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        maps = self.strengths(block.filled_grey(1, self.overlap(block.window)).astype(np.float32))
        if block.has_gaps:
            maps[:, np.isnan(block.grey)] = np.nan
        return self.by_name(tile_means(np.sqrt(maps, out=maps), block.window))


@dataclass(frozen=True)
class Roughness(_Derivatives):
    name = "roughness"
    probes = (
        Probe("rough_across", "How much it changes from left to right", "texture", 0.09),
        Probe("rough_down", "How much it changes from top to bottom", "texture", 0.09),
        Probe("rough_spots", "How speckled it is", "texture", 0.08),
    )

    def strengths(self, grey: Singles) -> Singles:
        left, right, above, below = grey[1:-1, :-2], grey[1:-1, 2:], grey[:-2, 1:-1], grey[2:, 1:-1]
        bend = (left + right + above + below) / 2 - 2 * grey[1:-1, 1:-1]
        changes: Singles = np.abs([right - left, below - above, bend])
        return changes


@dataclass(frozen=True)
class Ridges(_Derivatives):
    """The gradient's length and the Hessian's eigenvalues. Classifier files hold their values."""

    name = "ridges"
    probes = (
        Probe("slope", "How steeply the brightness changes", "edges", 0.08),
        Probe("valley", "Thin dark lines and spots", "edges", 0.09),
        Probe("ridge", "Thin bright lines and spots", "edges", 0.09),
    )

    def strengths(self, grey: Singles) -> Singles:
        rises = (grey[2:] - grey[:-2]) / 2
        across = (grey[1:-1, 2:] - grey[1:-1, :-2]) / 2
        twice = 2 * grey[1:-1, 1:-1]
        yy, xx = grey[2:, 1:-1] + grey[:-2, 1:-1] - twice, grey[1:-1, 2:] + grey[1:-1, :-2] - twice
        xy = (rises[:, 2:] - rises[:, :-2]) / 2
        mean, spread = (yy + xx) / 2, np.sqrt(((yy - xx) / 2) ** 2 + xy**2)
        slope = np.sqrt(rises[:, 1:-1] ** 2 + across**2)
        maps: Singles = np.stack([slope, spread + mean, spread - mean])
        return maps.clip(0, None, maps)
