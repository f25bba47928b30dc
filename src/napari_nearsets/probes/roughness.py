"""Fine texture, from the differences between neighbouring pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.grid import tile_means
from .block import Block, reach_for
from .family import Probe, ProbeFamily


@dataclass(frozen=True)
class Roughness(ProbeFamily):
    """Means of square roots, which let faint texture count beside one strong edge."""

    name = "roughness"
    probes = (
        Probe("rough_across", "How much it changes from left to right", "texture", 0.09),
        Probe("rough_down", "How much it changes from top to bottom", "texture", 0.09),
        Probe("rough_spots", "How speckled it is", "texture", 0.08),
    )

    def overlap(self, window: int) -> int:
        return reach_for(1, margin=1)

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        grey = block.filled_grey(1, self.overlap(block.window)).astype(np.float32)
        left, right, above, below = grey[1:-1, :-2], grey[1:-1, 2:], grey[:-2, 1:-1], grey[2:, 1:-1]
        bend = (left + right + above + below) / 2 - 2 * grey[1:-1, 1:-1]
        changes = np.stack([right - left, below - above, bend])
        np.sqrt(np.abs(changes, out=changes), out=changes)
        if block.has_gaps:
            changes[:, np.isnan(block.grey)] = np.nan
        means = tile_means(changes, block.window)
        return {probe.name: values for probe, values in zip(self.probes, means, strict=True)}
