"""Mean brightness and colour."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from ..core.intensity import LUMA
from .block import Block
from .family import Probe, ProbeFamily


@dataclass(frozen=True)
class Colour(ProbeFamily):
    name = "colour"
    probes = (
        Probe("grey", "Mean brightness", "colour", 0.24),
        Probe("red", "Mean red", "colour", 0.26, needs_colour=True),
        Probe("green", "Mean green", "colour", 0.25, needs_colour=True),
        Probe("blue", "Mean blue", "colour", 0.26, needs_colour=True),
        Probe("norm_r", "Red's share, whatever the light", "colour", 0.11, needs_colour=True),
        Probe("norm_g", "Green's share, whatever the light", "colour", 0.076, needs_colour=True),
        Probe("norm_b", "Blue's share, whatever the light", "colour", 0.09, needs_colour=True),
    )

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        red, green, blue = bands = ([*block.means] * 3)[:3]
        values = [sum(map(np.multiply, LUMA, bands)), *bands]
        if any(name.startswith("norm") for name in names):
            total = red + green + blue
            values += [*np.divide(bands, total, np.full(np.shape(bands), 1 / 3), where=total > 0)]
        return self.by_name(values)
