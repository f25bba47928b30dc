"""The description length: what it costs, in bits a pixel, to tell an image by its segments."""

from dataclasses import asdict, dataclass

import numpy as np

from ..core.arrays import Floats
from .contrast import FULL_PRICE
from .counting import EDGE_SHARES, Counts
from .segments import Segments

# Bits for an edge between pixels where the image is flat, for each pixel of the detail's length.
_PRICE = 7.0


@dataclass(frozen=True)
class DescriptionLength:
    """The two parts of a description length."""

    contents: float
    """The classes of the pixels, given their segments: the NSI, averaged by area."""
    borders: float
    """The outlines, which are cheap along the image's own edges."""

    @property
    def total(self) -> float:
        return self.contents + self.borders

    def most_changed(self, before: "DescriptionLength") -> str:
        """The name of the part that did most to move the total from `before`.

        >>> DescriptionLength(1.0, 0.6).most_changed(DescriptionLength(1.3, 0.2))
        'borders'
        """
        way = self.total - before.total
        return max(
            asdict(self), key=lambda part: way * (getattr(self, part) - getattr(before, part))
        )


def description_length(
    segments: Segments, counts: Counts, length: float
) -> tuple[DescriptionLength, Floats]:
    """The length, and what each segment's outline adds to it. `length` is that of the detail."""
    pixels, costs = int(segments.pixels.sum()), np.zeros(len(segments.labels))
    bits = counts.borders.counts * (_PRICE * length / (EDGE_SHARES * FULL_PRICE))
    costs[np.searchsorted(segments.labels, counts.borders.labels)] = bits / pixels
    return DescriptionLength(float(segments.bits.sum()) / pixels, float(costs.sum())), costs
