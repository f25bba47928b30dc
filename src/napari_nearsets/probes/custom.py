"""A user's own function of a tile, as a probe."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from .block import Block
from .family import Probe, ProbeFamily
from .registry import register_family

UNVERSIONED = ", registration "
"""What follows this in a key holds only until the probe is registered again."""


@dataclass(frozen=True)
class TileFunction(ProbeFamily):
    probe: Probe
    function: Callable[[Floats], float] = field(repr=False)
    revision: str

    name = "custom"

    @property
    def probes(self) -> Sequence[Probe]:
        return (self.probe,)

    @property
    def key(self) -> str:
        return f"{self.probe.name} version {self.revision}"

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        pixels = block.pixels[0] if len(block.pixels) == 1 else np.moveaxis(block.pixels, 0, -1)
        values = np.zeros(block.grid.shape)
        for region in block.grid.blocks(block.window):
            if not np.isnan(block.grey[region]).all():
                values[block.grid.tiles_of(region)] = self._value(pixels[region].copy())
        return {self.probe.name: values}

    def _value(self, tile: Floats) -> float:
        try:
            value = float(self.function(tile))
        except Exception as error:
            raise InputError(f"The probe {self.probe.name!r} failed on a tile: {error}") from error
        if np.isnan(value):
            raise InputError(
                f"The probe {self.probe.name!r} gave NaN. Missing pixels are NaN: pass over them, "
                "as numpy.nanmean does."
            )
        return value


def register_probe(
    name: str, function: Callable[[Floats], float], *, help: str = "", version: str | None = None
) -> None:
    """Add a probe, for every function, command and widget. Registering again replaces it.

    Parameters
    ----------
    name, help
        What users choose it by, and a few words on what it tells.
    function
        Takes a tile's pixels in [0, 1], (height, width) if grey and (height, width, 3) if in
        colour, with NaN where they are missing. Its result is clipped to [0, 1].
    version
        Change it whenever the function changes. Without one, no cache outlives this registration,
        and a saved classifier cannot tell that the function has changed.

    Examples
    --------
    >>> register_probe("contrast", np.ptp, version="1")  # doctest: +SKIP
    """
    probe = Probe(name, help or name, "custom")
    register_family(
        TileFunction(probe, function, version or f"unstated{UNVERSIONED}{uuid.uuid4()}")
    )
