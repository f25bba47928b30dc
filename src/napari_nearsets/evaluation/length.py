"""The description length: what it costs, in bits a pixel, to tell an image by its segments."""

from dataclasses import asdict, dataclass

import numpy as np

from ..core.arrays import Floats
from .contingency import ContingencyTable
from .contrast import FULL_PRICE
from .counting import EDGE_SHARES, Counts
from .scale import Scale
from .segments import Segments

# Bits for an edge between pixels where the image is flat, for each pixel of the detail's length.
_SCENE_PRICE, _OBJECT_PRICE = 7.0, 2.5
_SHAPE_PRICE = 14.0
_MOST_IRREGULAR = 0.15  # in bits: about that of two discs which touch
_OBJECT_AREA = 16  # in squared lengths: a segment far larger is background, and has no shape


@dataclass(frozen=True)
class DescriptionLength:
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

    def most_changed(self, before: "DescriptionLength") -> str:
        """The name of the part that did most to move the total from `before`.

        >>> DescriptionLength(1.0, 0.6, 0.2).most_changed(DescriptionLength(1.3, 0.2, 0.2))
        'borders'
        """
        way = self.total - before.total
        return max(
            asdict(self), key=lambda part: way * (getattr(self, part) - getattr(before, part))
        )


def description_length(
    segments: Segments, counts: Counts, scale: Scale
) -> tuple[DescriptionLength, Floats]:
    """The length, and what each segment's outline and shape add to it."""
    pixels = int(segments.pixels.sum())
    price = _OBJECT_PRICE**scale.objects * _SCENE_PRICE ** (1 - scale.objects) * scale.length

    def by_segment(table: ContingencyTable, bits: Floats) -> Floats:
        rows = np.searchsorted(segments.labels, table.labels)
        return np.bincount(rows, bits, len(segments.labels)) / pixels

    borders = by_segment(counts.borders, counts.borders.counts * price / (EDGE_SHARES * FULL_PRICE))
    irregular = _irregular_areas(counts.moments, scale.length)
    shapes = by_segment(counts.moments, _SHAPE_PRICE * scale.objects * irregular)
    contents = float(segments.bits.sum()) / pixels
    return DescriptionLength(contents, float(borders.sum()), float(shapes.sum())), borders + shapes


def _irregular_areas(moments: ContingencyTable, length: float) -> Floats:
    """Each segment's ellipse of the same moments: its area, times how much larger it is.

    Two like objects that touch have no edge between them and no difference in their classes.
    Their shape alone says that they are two.
    """
    area = moments.counts.astype(np.float64)
    y, x, yy, xy, xx = moments.sums[:, 1:].T / area
    # A pixel is a square and not a point: that adds a twelfth to each variance.
    spread = (yy - y * y + 1 / 12) * (xx - x * x + 1 / 12) - (xy - x * y) ** 2
    ellipse = np.maximum(4 * np.pi * np.sqrt(spread.clip(0)), area)
    excess = np.log2(ellipse / area)
    weights = ellipse / (1 + ellipse / (_OBJECT_AREA * length**2))
    return np.asarray(weights * np.minimum(excess, _MOST_IRREGULAR))
