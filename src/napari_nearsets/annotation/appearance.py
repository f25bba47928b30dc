"""What the *regions* fill works out once for an image, so that each stroke costs little."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Singles, shape_text
from ..core.errors import InputError
from ..core.filters import edge_strength, gaussian
from ..core.grid import TileGrid, choose_window
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..probes.description import Description, describe
from ..probes.luv import to_luv
from ..probes.roughness import Roughness
from ..probes.selection import ProbeChoice, default_set
from .constants import FITTED, Constants
from .edge_costs import EdgeCosts

FITTED_TILES = 10_000
"""About how many tiles a plane had when the constants were fitted."""
MAX_TILES = 8_000_000

_FINE_WINDOW = 8  # leaves a whole tile inside a cell 20 px across
_QUICK_TILES = 66_000


def default_window(
    shape: tuple[int, ...], widest: int = _FINE_WINDOW, most_a_plane: int = _QUICK_TILES
) -> int:
    """Tiles fine enough for small cells, and few enough for a quick answer to each stroke.

    >>> [default_window(shape) for shape in [(321, 481), (2048, 2048), (3000, 4000)]]
    [4, 8, 14]
    """
    pixels = shape[-2] * shape[-1]
    side = np.clip(math.sqrt(pixels / FITTED_TILES), 2 if pixels > 1024 else 1, widest)
    return choose_window(shape, side, most=MAX_TILES / 2, most_a_plane=most_a_plane)


def check_tile_count(grid: TileGrid) -> None:
    if grid.count > MAX_TILES:
        raise InputError(
            f"An image of {shape_text(grid.image_shape)} has {grid.count:,} tiles at window "
            f"{grid.window}, and annotating takes {MAX_TILES:,} at most. "
            "Use larger tiles, or a part of the image."
        )


@dataclass(frozen=True, eq=False)
class Appearance:
    """The tone and roughness of an image's tiles, any chosen probes, and what follows from them."""

    picture: Picture
    description: Description
    chosen: Description | None = None
    plain: bool = True
    """Whether tone and roughness count, and not the chosen probes alone."""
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
        check_tile_count(TileGrid(picture.shape, window))
        chosen, halfway = None, 0.0 if probes is None else 0.7
        if probes is not None:
            chosen = describe(
                picture, window=window, probes=probes, progress=part(progress, 0, 0.7)
            )
        names = [default_set(picture), *(probe.name for probe in Roughness.probes)]
        own = describe(picture, window=window, probes=names, progress=part(progress, halfway, 1))
        return cls(picture, own, chosen, plain)

    @property
    def grid(self) -> TileGrid:
        return self.description.grid

    @property
    def steps(self) -> tuple[float, ...]:
        return self.description.steps

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, once a fill has used it."""
        return 4 * sum(at.values.nbytes for at in (self.description, self.chosen) if at)

    @cached_property
    def tones(self) -> Singles:
        """The mean of each band."""
        return self._maps[[at.probe.aspect == "colour" for at in self.description.columns]]

    @cached_property
    def features(self) -> Singles:
        """Tone and texture, weighted so that ε is 1."""
        c, (across, down, spots) = self.constants, self._roughness
        # Texture needs more pixels than one tile has.
        textures = [(across + down) * (c.surround / 2), spots * c.surround]
        textures.append((across - down) * c.direction)
        surround = gaussian(np.concatenate(textures), c.surround_scale, self.steps)
        return np.concatenate([self._look, surround]) / np.float32(c.epsilon)

    @cached_property
    def chosen_features(self) -> Singles:
        """The same for the chosen probes."""
        assert self.chosen is not None
        return self.chosen.maps() / np.float32(self.chosen.epsilon or 1)

    @cached_property
    def edge_costs(self) -> EdgeCosts:
        c = self.constants
        if not self.plain:
            return EdgeCosts.of(self.chosen_features, self.steps)
        sharp = self._weighted(c.edge_chroma, c.edge_roughness)
        # A true border shows at a coarser scale too, and stands out from the edges round it.
        clutter = gaussian(self._edges(sharp), c.clutter_scale, self.steps)
        salience = (self._edges(self._look, c.outline_scale) + 0.1) ** c.outline_power
        salience /= (clutter + 0.1) ** c.clutter_power
        if self.chosen is not None:
            salience *= (self._edges(self.chosen_features) + 0.5) ** c.probe_outline_power
        return EdgeCosts.of(sharp, self.steps, salience)

    def _edges(self, maps: Singles, sigma: float = 0) -> Singles:
        strength = edge_strength(maps, self.steps, sigma)
        return strength / np.float32(max(float(strength.mean()), 1e-7))

    @cached_property
    def _maps(self) -> Singles:
        return self.description.maps()

    @cached_property
    def _roughness(self) -> Singles:
        """(across, down and spots; channels; ...)."""
        names = np.array([column.probe.name for column in self.description.columns])
        return np.stack([self._maps[names == probe.name] for probe in Roughness.probes])

    @cached_property
    def _colours(self) -> tuple[Singles, Singles]:
        """Lightness, or the tone of each channel; and chroma, which only colour has."""
        if self.picture.kind != "colour":
            return self.tones, self.tones[:0]
        red, green, blue = self.tones.reshape(3, -1, self.tones.shape[-1]).astype(np.float64)
        luv = to_luv(red, green, blue).reshape(self.tones.shape).astype(np.float32)
        return luv[:1] / np.float32(100), luv[1:] / np.float32(300)

    @cached_property
    def _look(self) -> Singles:
        look = self._weighted(self.constants.chroma, self.constants.roughness)
        if self.picture.kind != "colour":
            return look
        lifted = self.tones + np.float32(0.02)  # or the noise of dark tiles would pass for a hue
        return np.concatenate([look, lifted / lifted.sum(axis=0) * self.constants.hue])

    def _weighted(self, chroma: float, roughness: float) -> Singles:
        lightness, chromas = self._colours
        return np.concatenate([lightness, chromas * chroma, self._roughness.mean(0) * roughness])
