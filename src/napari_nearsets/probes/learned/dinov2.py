"""The patch tokens of DINOv2 (Oquab et al., 2023, arXiv:2304.07193) as probes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...core.arrays import Floats
from ...core.cache import fingerprint
from ...core.errors import InputError
from ..block import Block
from ..family import Probe, ProbeFamily
from .basis import fitted_basis, unit
from .patches import network_input, to_tiles
from .store import find_model, model_fingerprint

KIND = "dinov2_kind"
MAX_PATCHES = 4096

_FEWEST_PATCHES, _MOST_PATCHES = 256, 1024
_TILES_A_PATCH = 9


@dataclass(frozen=True)
class Dinov2(ProbeFamily):
    """What a tile shows, as a direction in the space of a network that has seen the whole plane.

    The components of the direction serve distances. Cut into levels, so many would put each tile in
    a class of its own, so quotient sets go by one more probe: the nearest of some typical kinds.
    """

    name: ClassVar[str] = "dinov2"

    model: str | os.PathLike[str] | None = None
    """A folder with the model's files, in place of the download."""
    patches: int | None = None
    """Into about how many patches a plane is cut. The default follows the number of tiles."""

    def __post_init__(self) -> None:
        if self.patches is not None and self.patches not in range(1, MAX_PATCHES + 1):
            raise InputError(
                f"Patches must be a whole number from 1 to {MAX_PATCHES}, not {self.patches!r}."
            )

    @property
    def probes(self) -> Sequence[Probe]:
        components = [
            Probe(
                f"dinov2_{number}",
                f"Component {number} of what the tile shows",
                "content",
                spread=round(spread / 2, 4),
                tolerance=1.0,
                resolution=0.0,
                part_of=self.name,
            )
            for number, spread in enumerate(fitted_basis().spreads.tolist(), 1)
        ]
        help = "Which kind of thing the tile shows"
        return [Probe(KIND, help, "content", resolution=4.0, part_of=self.name), *components]

    @property
    def weights(self) -> dict[str, float]:
        """The set's weights. A kind's number is no quantity, so it has no weight in distances."""
        return {probe.name: float(probe.name != KIND) for probe in self.probes}

    @property
    def key(self) -> str:
        model, basis = model_fingerprint(find_model(self.model)), fingerprint(fitted_basis())
        return f"Dinov2({model=}, {basis=}, patches={self.patches}) v{self.version}"

    def overlap(self, window: int) -> None:
        return None

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        folder, basis = find_model(self.model), fitted_basis()
        from .network import patch_tokens

        # Small tiles ask for detail, but the network's cost soon grows with the count's square.
        count = np.clip(block.grid.count // _TILES_A_PATCH, _FEWEST_PATCHES, _MOST_PATCHES)
        tokens = patch_tokens(folder, network_input(block.picture, self.patches or count))
        directions = unit(to_tiles(basis.directions(tokens), block.grid), axis=0)
        kinds = basis.kind_of(directions) if KIND in names else None
        return self.by_name([kinds, *(1 + directions.astype(float)) / 2])
