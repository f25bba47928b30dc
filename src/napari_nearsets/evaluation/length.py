"""The description length: what it costs, in bits a pixel, to tell an image by its segments."""

from dataclasses import dataclass

import numpy as np

from ..images.arrays import Floats
from .contrast import FULL_PRICE
from .scale import Scale
from .tally import Tally

# Bits for an edge between pixels where the image is flat, for each pixel of the detail's length.
_SCENE_PRICE, _OBJECT_PRICE = 7.0, 2.5
_SHAPE_PRICE = 14.0
_MOST_IRREGULAR = 0.15  # in bits: about that of two discs which touch
_OBJECT_AREA = 16  # in squared lengths: a segment far larger is background, and has no shape


@dataclass(frozen=True)
class Length:
    """The three parts of a description length."""

    contents: float
    """The classes of the pixels, given their segments: the NSI, averaged by area."""
    borders: float
    """The outlines, which are cheap along the image's own edges."""
    shapes: float
    """Among small objects, how far each is from an ellipse."""

    @property
    def total(self) -> float:
        return self.contents + self.borders + self.shapes


def description_length(bits: Floats, border: int, moments: Tally, scale: Scale) -> Length:
    """From each segment's NSI times its area, and the counts of borders and shapes."""
    pixels = int(moments.counts.sum())
    price = _OBJECT_PRICE**scale.objects * _SCENE_PRICE ** (1 - scale.objects) * scale.length
    return Length(
        contents=float(bits.sum()) / pixels,
        borders=price * border / (2 * FULL_PRICE) / pixels,
        shapes=_SHAPE_PRICE * scale.objects * _irregular_area(moments, scale.length) / pixels,
    )


def _irregular_area(moments: Tally, length: float) -> float:
    """Areas, each weighted by how much larger the ellipse with the same moments is.

    Two like objects that touch have no edge between them and no difference in their classes.
    Their shape alone says that they are two.
    """
    area = moments.counts.astype(np.float64)
    y, x, yy, xy, xx = moments.sums[:, 1:].T / area
    # A pixel is a square and not a point: that adds a twelfth to each variance.
    spread = (yy - y * y + 1 / 12) * (xx - x * x + 1 / 12) - (xy - x * y) ** 2
    excess = np.log2(np.maximum(4 * np.pi * np.sqrt(spread.clip(0)) / area, 1))
    weights = area / (1 + area / (_OBJECT_AREA * length**2))
    return float(weights @ np.minimum(excess, _MOST_IRREGULAR))
