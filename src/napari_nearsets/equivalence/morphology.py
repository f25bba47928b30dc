"""Perceptual dilation and erosion, and the Near Set Index (Henry and Peters, 2010)."""

from typing import Any, Literal

import numpy as np

from ..images.arrays import AnyArray, Floats, Integers, Mask
from ..images.sources import as_labels, segment_of
from .quotient import QuotientSet

Entropy = Literal["shannon", "pal"]


def dilate(quotient: QuotientSet, mask: Any, *, enrichment: float = 0.0) -> AnyArray:
    """Every class that meets the segment, whole, under its own number; 0 elsewhere.

    On a photograph that is nearly everything. With `enrichment`, a class must be at least that
    many times as common in the segment as in the image: 1 keeps the over-represented ones.
    """
    kept = dilated_classes(class_counts(quotient, mask), quotient.count_pixels(), enrichment)
    return quotient.description.to_pixels(kept[quotient.tile_labels] * quotient.tile_labels)


def dilated_classes(inside: Integers, overall: Integers, enrichment: float) -> Mask:
    """Whether `dilate` keeps each class, from its pixels in the segment and in the image."""
    if not enrichment >= 0:
        raise ValueError(f"The enrichment must be 0 or more, not {enrichment}.")
    common = inside / inside.sum() >= enrichment * (overall / overall.sum()) * (1 - 1e-12)
    kept: Mask = (inside > 0) & common
    return kept


def erode(quotient: QuotientSet, mask: Any) -> AnyArray:
    """Each class cut down to the segment: it has the segment's outline, and shows its make-up."""
    segment = _segment(quotient, mask)
    class_counts(quotient, segment)  # refuses an empty segment
    return quotient.labels * segment


def nsi(quotient: QuotientSet, mask: Any, *, entropy: Entropy = "shannon") -> float:
    """The Near Set Index: the entropy of the classes within a segment. Lower is purer.

    >>> from napari_nearsets import describe, quotient_set
    >>> quotient = quotient_set(describe(np.array([[0.1, 0.1, 0.9, 0.9]]), window=1))
    >>> nsi(quotient, [[1, 1, 0, 0]]), nsi(quotient, [[0, 1, 1, 0]])
    (0.0, 1.0)
    """
    return nsi_of_counts(class_counts(quotient, mask), entropy)


def nsi_of_counts(counts: Integers, entropy: Entropy = "shannon") -> float:
    return float(entropy_terms(counts[counts > 0] / counts.sum(), entropy).sum()) + 0.0


def entropy_terms(shares: Floats, entropy: Entropy) -> Floats:
    """What each class, by its share of a segment (above 0), adds to the segment's NSI."""
    if entropy not in ("shannon", "pal"):
        raise ValueError(f"The entropy must be 'shannon' or 'pal', not {entropy!r}.")
    terms: Floats = shares * (np.exp(1 - shares) if entropy == "pal" else -np.log2(shares))
    return terms


def class_counts(quotient: QuotientSet, mask: Any) -> Integers:
    """The segment's pixels in each class. An empty segment is an error."""
    counts = quotient.count_pixels(_segment(quotient, mask))
    if not counts.any():
        raise ValueError("The segment is empty. Paint or choose one that covers part of the image.")
    return counts


def _segment(quotient: QuotientSet, mask: Any) -> AnyArray:
    return segment_of(as_labels(mask, quotient.description.grid.image_shape))
