"""What is worked out once for an image, so that each stroke costs little."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..description import Description, describe
from ..images.arrays import shape_text
from ..images.gaps import fill_gaps
from ..images.grid import TileGrid
from ..images.picture import Picture
from ..probes.selection import ProbeChoice
from ..runtime.progress import Progress, part, silent
from .constants import FITTED, Constants
from .contrast import Contrast, measure_contrast, slope
from .maps import Maps, blurred
from .plain import ACROSS, DOWN, SPOTS, Plain, describe_plainly

FITTED_TILES = 10_000
"""About how many tiles a plane had when the constants were fitted."""
MAX_TILES = 8_000_000

_FINE_WINDOW = 8  # leaves a whole tile inside a cell 20 px across
_QUICK_TILES = 66_000
_CONTEXT_SCALES = (1.0, 2.5)


def default_window(shape: tuple[int, ...]) -> int:
    """Tiles fine enough for small cells, and few enough for a quick answer to each stroke.

    >>> [default_window(shape) for shape in [(321, 481), (2048, 2048), (3000, 4000)]]
    [4, 8, 14]
    """
    pixels = shape[-2] * shape[-1]
    fitted = max(round(math.sqrt(pixels / FITTED_TILES)), 2 if pixels > 1024 else 1)
    quick = math.ceil(math.sqrt(pixels / _QUICK_TILES))
    return max(min(fitted, _FINE_WINDOW), quick, least_window(shape))


def least_window(shape: tuple[int, ...]) -> int:
    """The smallest that leaves a stack half of the tiles that it may have."""
    windows = range(1, max(shape[-2:]))
    return 1 + bisect_left(windows, True, key=lambda at: TileGrid(shape, at).count <= MAX_TILES / 2)


@dataclass(frozen=True)
class Recipe:
    """How to describe an image. The fields are the keywords of `Propagator`."""

    window: int | None = None
    probes: ProbeChoice = None
    plain: bool = True

    def __post_init__(self) -> None:
        if self.probes is None and not self.plain:
            raise ValueError("Without the plain description, choose probes to describe tiles by.")

    def appearance_of(self, picture: Picture, progress: Progress = silent) -> "Appearance":
        window = default_window(picture.shape) if self.window is None else self.window
        grid = TileGrid(picture.shape, window)
        if grid.count > MAX_TILES:
            raise ValueError(
                f"An image of {shape_text(picture.shape)} has {grid.count:,} tiles at window "
                f"{window}, and annotating takes {MAX_TILES:,} at most. "
                "Use larger tiles, or a part of the image."
            )
        chosen, halfway = None, 0.0
        if self.probes is not None:
            halfway = 0.7
            chosen = describe(
                picture, window=window, probes=self.probes, progress=part(progress, 0, halfway)
            )
        plain = describe_plainly(picture, grid, part(progress, halfway, 1))
        return Appearance(picture, grid, replace(self, window=window), plain, chosen)


@dataclass(frozen=True, eq=False)
class Appearance:
    """An image's plain description, the chosen probes' if any, and what follows from them."""

    picture: Picture
    grid: TileGrid
    recipe: Recipe
    plain: Plain
    chosen: Description | None = None
    constants: Constants = FITTED

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, once both kinds of fill have used it."""
        chosen = 0 if self.chosen is None else self.chosen.values.nbytes
        return 8 * (self.plain.tones.nbytes + self.plain.textures.nbytes) + 4 * chosen

    @cached_property
    def plain_view(self) -> Maps:
        """For *regions*: the plain description's features, scaled so that its ε is 1."""
        features = np.concatenate([self._look, self._surround, self._position()])
        return features / np.float32(self.constants.epsilon)

    @cached_property
    def chosen_view(self) -> Maps:
        """The same for the chosen probes."""
        assert self.chosen is not None
        maps = np.ascontiguousarray(self.chosen.points.T, np.float32)
        maps /= np.float32(self.chosen.epsilon or 1)
        return fill_gaps(maps.reshape(-1, *self.grid.shape), ~self.plain.present)

    @cached_property
    def features(self) -> list[Maps]:
        """For *everywhere*: features of the tile itself, then of ever wider surrounds.

        They are unweighted, and mean the same in any image.
        """
        chosen = [] if self.chosen is None else [self.chosen_view * (self.chosen.epsilon or 1)]
        if not self.recipe.plain:
            return chosen
        lightness, chromas, hues = self.plain.colours()
        textures = self.plain.textures.reshape(-1, *self.grid.shape)
        own = np.concatenate([lightness, chromas, textures])
        surrounds = [blurred(own, scale) for scale in _CONTEXT_SCALES]
        return [np.concatenate([own, hues, *chosen]), *surrounds]

    @cached_property
    def contrast(self) -> Contrast:
        """How strong a border lies between neighbouring tiles."""
        c = self.constants
        if not self.recipe.plain:
            return measure_contrast(self.chosen_view, np.ones(self.grid.shape, np.float32))
        sharp = self._weighted(c.border_chroma, c.border_hue, c.border_roughness)
        # A true border shows at a coarser scale too, and stands out from the edges round it.
        outline = slope(blurred(self._look, c.outline_scale))
        clutter = blurred(slope(sharp), c.clutter_scale)
        salience: Maps = np.power(outline + 0.1, c.outline_power)
        salience /= np.power(clutter + 0.1, c.clutter_power)
        if self.chosen is not None:
            salience *= np.power(slope(self.chosen_view) + 0.5, c.probe_outline_power)
        return measure_contrast(sharp, salience)

    def _weighted(self, chroma: float, hue: float, roughness: float) -> Maps:
        lightness, chromas, hues = self.plain.colours()
        gain, textures = self.plain.gain, self.plain.textures
        rough = (textures[ACROSS] + textures[DOWN] + textures[SPOTS]) * (math.sqrt(gain) / 3)
        return np.concatenate(
            [lightness * gain, chromas * (chroma * gain), hues * hue, rough * roughness]
        )

    @cached_property
    def _look(self) -> Maps:
        return self._weighted(self.constants.chroma, self.constants.hue, self.constants.roughness)

    @property
    def _surround(self) -> Maps:
        """Texture needs more pixels than one tile has."""
        c, gain = self.constants, self.plain.gain
        textures = self.plain.textures * math.sqrt(gain)
        maps = [
            self.plain.colours()[0] * (c.surround_tone * gain),
            (textures[ACROSS] + textures[DOWN]) * (c.surround / 2),
            textures[SPOTS] * c.surround,
            (textures[ACROSS] - textures[DOWN]) * c.grain,
        ]
        return blurred(np.concatenate(maps), c.surround_scale)

    def _position(self) -> Maps:
        """With these, a tile is compared above all with the nearer parts of each stroke."""
        rows, columns = self.grid.shape[-2:]
        places = np.indices(self.grid.shape, np.float32)[-2:]
        return places * np.float32(self.constants.position / math.sqrt(rows * columns))
