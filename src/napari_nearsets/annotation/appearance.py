"""What the *regions* fill works out once for an image, so that each stroke costs little."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Singles, check_fits
from ..core.filters import edge_strength, gaussian
from ..core.grid import TileGrid, choose_window
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..describing import describe
from ..probes.derivatives import Roughness
from ..probes.description import Description
from ..probes.selection import ProbeChoice, default_set
from .edge_costs import EdgeCosts

FITTED_TILES = 10_000
"""About how many tiles a plane had when the constants were fitted."""
MAX_TILES = 8_000_000

_FINE_WINDOW = 8  # This leaves a whole tile inside a cell 20 px across.
_QUICK_TILES = 66_000
_OPPONENTS = np.array([[0.3, 0.59, 0.11], [0.5, -0.5, 0], [0.15, 0.15, -0.3]], np.float32)
"""From red, green and blue to lightness and two axes of chroma."""


@dataclass(frozen=True)
class Constants:
    """The numbers of the *regions* fill, which `training/regions.py` fits."""

    # How alike two tiles look: weights beside a lightness of weight 1.
    chroma: float = 4.7
    hue: float = 5.41
    roughness: float = 1.7
    direction: float = 6.8
    surround: float = 1.28
    surround_scale: float = 0.734
    epsilon: float = 0.139

    # Where the image has edges.
    edge_chroma: float = 0.412
    edge_roughness: float = 2.18
    outline_scale: float = 1.41
    outline_power: float = 0.856

    # What a step from tile to tile costs a label.
    edge_cost: float = 2.01
    foreign_cost: float = 4.3

    # From likeness and distance to probabilities.
    likeness_power: float = 0.448
    distance_power: float = 2.75
    distance_offset: float = 0.535
    stroke_weight: float = 20.7
    smoothing: float = 304.0
    smoothing_edge: float = 0.15

    # The weight of chosen probes, in units of their ε.
    probe_shrinkage: float = 0.01
    probe_epsilon: float = 2.0
    probe_power: float = 1.7
    probe_outline_power: float = 0.75
    probe_smoothing: float = 60.0
    probe_smoothing_edge: float = 0.18
    probe_final_power: float = 0.8


FITTED = Constants()


def annotation_grid(
    shape: tuple[int, ...],
    window: int | None = None,
    widest: int = _FINE_WINDOW,
    most_a_plane: int = _QUICK_TILES,
) -> TileGrid:
    """Lay tiles that are by default fine enough for small cells, and few enough to be quick.

    >>> [annotation_grid(shape).window for shape in [(321, 481), (2048, 2048), (3000, 4000)]]
    [4, 8, 14]
    """
    if window is None:
        pixels = shape[-2] * shape[-1]
        side = np.clip(math.sqrt(pixels / FITTED_TILES), 2 if pixels > 1024 else 1, widest)
        window = choose_window(shape, side, most=MAX_TILES / 2, most_a_plane=most_a_plane)
    grid, advice = TileGrid(shape, window), "Use larger tiles, or a part of the image."
    check_fits(grid.shape, MAX_TILES, f"annotating at window {window}", advice, "tiles")
    return grid


@dataclass(frozen=True, eq=False)
class Appearance:
    """The intensity and roughness of an image's tiles, any chosen probes, and what follows."""

    picture: Picture
    description: Description
    chosen: Singles | None = None
    """The maps of the chosen probes, weighted so that ε is 1."""
    plain: bool = True
    """Whether intensity and roughness count, and not the chosen probes alone."""
    constants: Constants = FITTED

    @classmethod
    def of(
        cls,
        picture: Picture,
        window: int,
        probes: ProbeChoice = None,
        plain: bool = True,
        progress: Progress = silent,
    ) -> "Appearance":
        chosen, halfway = None, 0.0 if probes is None else 0.7
        if probes is not None:
            extra = describe(picture, window=window, probes=probes, progress=part(progress, 0, 0.7))
            chosen = extra.maps() / (extra.epsilon or 1)
        names = [default_set(picture.kind == "colour"), *(probe.name for probe in Roughness.probes)]
        usual = describe(picture, window=window, probes=names, progress=part(progress, halfway, 1))
        return cls(picture, usual, chosen, plain)

    @property
    def grid(self) -> TileGrid:
        return self.description.grid

    @property
    def steps(self) -> tuple[float, ...]:
        return self.description.steps

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, once a fill has used it."""
        return 4 * self.description.nbytes + getattr(self.chosen, "nbytes", 0)

    @cached_property
    def intensities(self) -> Singles:
        """The mean of each band."""
        intensities: Singles = self._maps[:, :-3].reshape(-1, *self.grid.shape)
        return intensities

    @cached_property
    def features(self) -> Singles:
        """Intensity and texture, weighted so that ε is 1."""
        c, (across, down, spots) = self.constants, self._maps[:, -3:].swapaxes(0, 1)
        # Texture needs more pixels than one tile has.
        textures = [(across + down) * (c.surround / 2), spots * c.surround]
        textures.append((across - down) * c.direction)
        surround = gaussian(np.concatenate(textures), c.surround_scale, self.steps)
        return np.concatenate([self._look, surround]) / c.epsilon

    @cached_property
    def edge_costs(self) -> EdgeCosts:
        c = self.constants
        if self.chosen is not None and not self.plain:
            return EdgeCosts.of(self.chosen, self.steps)
        # A true border shows at a coarser scale too.
        salience = (self._edges(self._look, c.outline_scale) + 0.1) ** c.outline_power
        if self.chosen is not None:
            salience *= (self._edges(self.chosen) + 0.5) ** c.probe_outline_power
        return EdgeCosts.of(self._weighted(c.edge_chroma, c.edge_roughness), self.steps, salience)

    def _edges(self, maps: Singles, sigma: float = 0) -> Singles:
        strength = edge_strength(maps, self.steps, sigma)
        return strength / max(float(strength.mean()), 1e-7)

    @cached_property
    def _maps(self) -> Singles:
        """The maps as (channels, probes, ...). The last three probes are those of roughness."""
        channels = len(self.picture.bands) if self.picture.kind == "channels" else 1
        return self.description.maps().reshape(channels, -1, *self.grid.shape)

    @cached_property
    def _look(self) -> Singles:
        look = self._weighted(self.constants.chroma, self.constants.roughness)
        if self.picture.kind != "colour":
            return look
        lifted = self.intensities + 0.02  # Otherwise the noise of dark tiles would pass for a hue.
        return np.concatenate([look, lifted / lifted.sum(axis=0) * self.constants.hue])

    def _weighted(self, chroma: float, roughness: float) -> Singles:
        bands = self.intensities
        if self.picture.kind == "colour":
            bands = np.tensordot(_OPPONENTS, bands, 1)
            bands[1:] *= chroma
        return np.concatenate([bands, self._maps[:, -3:].mean(1) * roughness])
