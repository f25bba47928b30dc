"""What scoring needs to know of an image. It is worked out once, for any number of labellings."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..core.boxes import Box
from ..core.errors import InputError
from ..core.grid import choose_window
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..probes.description import describe
from ..probes.selection import Parameters, ProbeChoice
from ..sets.quotient import DEFAULT_LEVELS, QuotientSet, quotient_set
from .contingency import Longs
from .contrast import border_prices

Levels = int | Literal["auto"] | None

_DETAIL_SHARE = 0.1  # a scene has no size of its own, so its detail is this share of its side
_TILES_PER_LENGTH, _FEWEST_TILES_PER_LENGTH = 10, 2.5
_MOST_TILES = 32_000_000


@dataclass(frozen=True, eq=False)
class ImageModel:
    """An image's classes, the size of its detail, and what a border costs where."""

    quotient: QuotientSet
    length: float
    """The size of its detail, in pixels."""
    prices: NDArray[np.int16]
    cell: int
    """The side, in pixels, of the square that has one price."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.quotient.description.grid.image_shape

    @property
    def window(self) -> int:
        return self.quotient.description.window

    @property
    def caveat(self) -> str | None:
        """Why the description length cannot be trusted, if it cannot."""
        if self.quotient.count < 2:
            return "All of the image looks alike to these probes. Try others, or more levels."
        widest = max(1, int(self.length / _FEWEST_TILES_PER_LENGTH))
        if self.window > widest:
            return (
                f"Tiles of {self.window} pixels are too coarse for this image's detail. "
                f"Use a window (tile size) of {widest} or less."
            )
        return None

    def classes(self, box: Box) -> Longs:
        """The class of each pixel in a box."""
        grid = self.quotient.description.grid
        return grid.at_pixels(self.quotient.tile_labels, box).astype(np.int64)


def measure_image(
    picture: Picture,
    *,
    window: int | None = None,
    probes: ProbeChoice = None,
    parameters: Parameters | None = None,
    levels: Levels = "auto",
    progress: Progress = silent,
) -> ImageModel:
    """Without a `window`, tiles follow the size of the detail, as far as memory allows."""
    progress(0.0)
    picture = picture.stretched()
    length = max(1.0, _DETAIL_SHARE * math.sqrt(math.prod(picture.shape[-2:])))
    if window is None:
        window = choose_window(picture.shape, length / _TILES_PER_LENGTH, most=_MOST_TILES)
    description = describe(
        picture,
        window=window,
        probes=probes,
        parameters=parameters,
        progress=part(progress, 0.1, 0.6),
    )
    if not description.present.any():
        raise InputError("Every pixel of the image is NaN or transparent: there is none to score.")
    quotient = quotient_set(description, levels=DEFAULT_LEVELS if levels == "auto" else levels)
    prices, cell = border_prices(description, length, part(progress, 0.7, 1))
    return ImageModel(quotient, length, prices, cell)
