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
from .scale import Scale, detail_scale
from .segments import Segments

Levels = int | Literal["auto"] | None

_TILES_PER_LENGTH = 10, 16  # in a scene, and among small objects
_FEWEST_TILES_PER_LENGTH = 2.5
_MANY_OBJECTS = 30
_WIDTHS_PER_LENGTH = 3
_MOST_TILES = 32_000_000


@dataclass(frozen=True, eq=False)
class ImageModel:
    """An image's classes, the size of its detail, and what a border costs where."""

    quotient: QuotientSet
    scale: Scale
    prices: NDArray[np.int16]
    cell: int
    """The side, in pixels, of the square that has one price."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.quotient.description.grid.image_shape

    @property
    def window(self) -> int:
        return self.quotient.description.window

    def caveat(self, segments: Segments) -> str | None:
        """Why the description length of these segments cannot be trusted, if it cannot."""
        if self.quotient.count < 2:
            return "All of the image looks alike to these probes. Try others, or more levels."
        if len(segments.labels) > _MANY_OBJECTS and segments.labels[0] == 0:
            # By area, or the specks that a threshold leaves would pass for the objects.
            areas = segments.pixels[1:]
            usual = np.quantile(areas, 0.5, weights=areas, method="inverted_cdf")
            width = 2 * math.sqrt(usual / math.pi)
            on_background = segments.pixels[0] > segments.pixels.sum() / 4
            if on_background and width < self.scale.length / _WIDTHS_PER_LENGTH:
                return (
                    f"These objects, about {width:.0f} pixels wide, are far smaller than the "
                    "detail found in the image. If they are real, set the object width."
                )
        widest = max(1, int(self.scale.length / _FEWEST_TILES_PER_LENGTH))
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
    object_width: float | None = None,
    progress: Progress = silent,
) -> ImageModel:
    """Without a `window`, tiles follow the size of the detail, as far as memory allows."""
    progress(0.0)
    picture = picture.stretched()
    scale = detail_scale(picture) if object_width is None else Scale.of_objects(object_width)
    if window is None:
        tiles = float(np.interp(scale.objects, (0, 1), _TILES_PER_LENGTH))
        window = choose_window(picture.shape, scale.length / tiles, most=_MOST_TILES)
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
    prices, cell = border_prices(description, scale, part(progress, 0.7, 1))
    return ImageModel(quotient, scale, prices, cell)
