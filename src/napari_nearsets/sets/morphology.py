"""Perceptual dilation and erosion, and the Near Set Index (Henry and Peters, 2010)."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..core.arrays import AnyArray, Floats, Integers
from ..core.errors import InputError
from ..core.grid import choose_window
from ..io.sources import as_labels, segment_of
from .quotient import QuotientSet

if TYPE_CHECKING:
    import pandas as pd

Entropy = Literal["shannon", "pal"]

_MOST_TILES = 16_000_000


def default_window(shape: tuple[int, ...]) -> int:
    """The paper's 2 pixels, unless that would make gigabytes of tiles.

    >>> default_window((3000, 4000)), default_window((20_000, 20_000))
    (2, 5)
    """
    return choose_window(shape, 2, most=_MOST_TILES)


class Makeup:
    """The classes that a segment is made of. An empty segment is an error."""

    def __init__(self, quotient: QuotientSet, mask: Any) -> None:
        self.quotient = quotient
        self.segment = segment_of(as_labels(mask, quotient.description.grid.image_shape))
        self.inside, self.overall = quotient.count_pixels(self.segment), quotient.count_pixels()
        """Each class's pixels in the segment, and in the image."""
        if not self.inside.any():
            raise InputError(
                "The segment is empty. Paint or choose one that covers part of the image."
            )

    def nsi(self, entropy: Entropy = "shannon") -> float:
        shares = self.inside[self.inside > 0] / self.inside.sum()
        return float(entropy_terms(shares, entropy).sum()) + 0.0

    def reached(self, enrichment: float) -> Integers:
        """Each class's pixels in the dilation: all of them, or none."""
        if not enrichment >= 0:
            raise InputError(f"The enrichment must be 0 or more, not {enrichment}.")
        least = enrichment * (self.overall / self.overall.sum()) * (1 - 1e-12)
        return np.where(
            (self.inside > 0) & (self.inside / self.inside.sum() >= least), self.overall, 0
        )

    def dilated_tiles(self, enrichment: float) -> Integers:
        tiles = self.quotient.tile_labels
        return np.where(self.reached(enrichment)[tiles], tiles, 0)

    def eroded(self) -> AnyArray:
        return self.quotient.labels * self.segment

    def table(self, pixels: Integers) -> "pd.DataFrame":
        """A row for each class, with its `pixels` in a result and those in the segment."""
        table = self.quotient.table().drop(columns="tiles")
        return table.assign(pixels=pixels, in_segment=self.inside)


def dilate(quotient: QuotientSet, mask: Any, *, enrichment: float = 0.0) -> AnyArray:
    """Every class that meets the segment, whole, under its own number; 0 elsewhere.

    On a photograph that is nearly everything. With `enrichment`, a class must be at least that
    many times as common in the segment as in the image: 1 keeps the over-represented ones.
    """
    return quotient.description.to_pixels(Makeup(quotient, mask).dilated_tiles(enrichment))


def erode(quotient: QuotientSet, mask: Any) -> AnyArray:
    """Each class cut down to the segment: it has the segment's outline, and shows its make-up."""
    return Makeup(quotient, mask).eroded()


def nsi(quotient: QuotientSet, mask: Any, *, entropy: Entropy = "shannon") -> float:
    """The Near Set Index: the entropy of the classes within a segment. Lower is purer.

    >>> from napari_nearsets import describe, quotient_set
    >>> quotient = quotient_set(describe(np.array([[0.1, 0.1, 0.9, 0.9]]), window=1))
    >>> nsi(quotient, [[1, 1, 0, 0]]), nsi(quotient, [[0, 1, 1, 0]])
    (0.0, 1.0)
    """
    return Makeup(quotient, mask).nsi(entropy)


def entropy_terms(shares: Floats, entropy: Entropy) -> Floats:
    """What each class, by its share of a segment (above 0), adds to the segment's NSI."""
    if entropy not in ("shannon", "pal"):
        raise InputError(f"The entropy must be 'shannon' or 'pal', not {entropy!r}.")
    terms: Floats = shares * (np.exp(1 - shares) if entropy == "pal" else -np.log2(shares))
    return terms
