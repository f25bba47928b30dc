"""Slopes, and thin lines such as membranes, vessels and fibres."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.grid import tile_means
from .block import Block, reach_for
from .family import Probe, ProbeFamily


@dataclass(frozen=True)
class Ridges(ProbeFamily):
    """Roots of the gradient's length and of the Hessian's eigenvalues, whatever their direction."""

    name = "ridges"
    probes = (
        Probe("slope", "How steeply the brightness changes", "edges", 0.08),
        Probe("valley", "Thin dark lines and spots", "edges", 0.09),
        Probe("ridge", "Thin bright lines and spots", "edges", 0.09),
    )

    def overlap(self, window: int) -> int:
        return reach_for(1, margin=1)

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        grey = block.filled_grey(1, self.overlap(block.window)).astype(np.float32)
        rises = (grey[2:] - grey[:-2]) / 2
        across = (grey[1:-1, 2:] - grey[1:-1, :-2]) / 2
        twice = 2 * grey[1:-1, 1:-1]
        yy, xx = grey[2:, 1:-1] + grey[:-2, 1:-1] - twice, grey[1:-1, 2:] + grey[1:-1, :-2] - twice
        xy = (rises[:, 2:] - rises[:, :-2]) / 2
        mean, spread = (yy + xx) / 2, np.sqrt(((yy - xx) / 2) ** 2 + xy**2)
        slope = np.sqrt(rises[:, 1:-1] ** 2 + across**2)
        maps = np.stack([slope, spread + mean, spread - mean])
        np.sqrt(maps.clip(0, None, maps), out=maps)
        if block.has_gaps:
            maps[:, np.isnan(block.grey)] = np.nan
        means = tile_means(maps, block.window)
        return {probe.name: values for probe, values in zip(self.probes, means, strict=True)}
