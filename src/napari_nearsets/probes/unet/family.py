"""The object network's maps as probes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats, Singles, check_fits
from ...core.errors import check_positive
from ...core.grid import tile_means
from ...core.resampling import resize
from ..block import Block
from ..family import Probe, ProbeFamily
from .inputs import Levels, raw_pixels
from .maps import object_maps
from .network import shipped_network
from .targets import RADIUS

_LARGEST = 2**26
_OCTAVES = 8  # The size probe runs from a radius of 1 pixel to one of 256.


@dataclass(frozen=True)
class ObjectMaps(ProbeFamily):
    """What the object network estimates of each pixel, having seen the whole plane."""

    name = "objects"
    probes = (
        Probe("object_foreground", "The estimated share that lies on objects", "objects", 0.35),
        Probe("object_depth", "How near the middle of an object it seems to be", "objects", 0.2),
        Probe("object_border", "The estimated share that lies on outlines", "objects", 0.1),
        Probe("object_size", "How large the objects there seem to be", "objects", 0.15),
    )

    diameter: float | None = None
    """The width of a typical object in pixels. By default the network's own map tells it."""

    def __post_init__(self) -> None:
        check_positive(self.diameter, "diameter in pixels")

    def overlap(self, window: int) -> None:
        return None

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        check_fits(block.picture.shape, _LARGEST, "the object probes")
        scaled = Levels.of_picture(block.picture).scaled(raw_pixels(block.picture))
        radius = self.diameter / 2 if self.diameter else _typical_radius(scaled)
        zoom = min(2, RADIUS / radius)
        maps = object_maps(shipped_network(), scaled, (1, 1), zoom)
        maps[3] = maps[0] * (maps[3] + math.log2(RADIUS / zoom)) / _OCTAVES
        return self.by_name(tile_means(resize(maps, scaled.shape[1:]), block.window))


def _typical_radius(scaled: Singles) -> float:
    _, depth, _, size = object_maps(shipped_network(), scaled, (1, 1), 0.5)
    return float(2 * RADIUS * 2 ** np.median(size[depth > 0.5])) if depth.max() > 0.5 else RADIUS
