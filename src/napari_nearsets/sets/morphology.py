"""Perceptual dilation and erosion, and the Near Set Index (Henry and Peters, 2010)."""

import math
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..core.arrays import AnyArray, Floats, Integers
from ..core.errors import InputError
from ..core.grid import choose_window
from ..core.picture import Picture
from ..core.progress import Progress, silent
from ..io.sources import ImageLike, LabelsLike, as_labels, as_picture
from ..probes.description import Description, describe_tiles
from ..probes.selection import Parameters, ProbeChoice
from .quotient import QuotientSet, quotient_set

if TYPE_CHECKING:
    import pandas as pd

Entropy = Literal["shannon", "pal"]

_MOST_TILES, _TILES_A_SIDE = 32_000_000, 100


def default_window(shape: tuple[int, ...]) -> int:
    """Choose tiles of a hundredth of the image's side, unless those would make gigabytes.

    >>> default_window((321, 481)), default_window((3000, 4000))
    (4, 35)
    """
    return choose_window(shape, math.sqrt(math.prod(shape[-2:])) / _TILES_A_SIDE, most=_MOST_TILES)


def describe_for_nsi(
    picture: Picture,
    window: int | None = None,
    probes: ProbeChoice = None,
    parameters: Parameters | None = None,
    progress: Progress = silent,
) -> Description:
    """Describe a picture as every widget, call and command does that gives an NSI."""
    window = default_window(picture.shape) if window is None else window
    return describe_tiles(picture.stretched(), window, probes, parameters, progress)


class Makeup:
    """The classes that a segment is made of. An empty segment is an error."""

    def __init__(self, quotient: QuotientSet | ImageLike, mask: LabelsLike) -> None:
        if not isinstance(quotient, QuotientSet):
            quotient = quotient_set(describe_for_nsi(as_picture(quotient)))
        self.quotient = quotient
        self.segment = as_labels(mask, quotient.description.grid.image_shape) != 0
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
        """Count each class's pixels in the dilation: all of them, or none."""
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
        return self.quotient.labels * self.segment  # type: ignore[no-any-return]

    def table(self, pixels: Integers) -> "pd.DataFrame":
        """Give a row for each class, with its `pixels` in a result and those in the segment."""
        table = self.quotient.table().drop(columns="tiles")
        return table.assign(pixels=pixels, in_segment=self.inside)


def dilate(
    quotient: QuotientSet | ImageLike, mask: LabelsLike, *, enrichment: float = 0.0
) -> AnyArray:
    """Dilate a segment perceptually: take every class that meets it, wherever that class is.

    Parameters
    ----------
    quotient
        The classes of an image, from `quotient_set`. Or the image itself, for the classes that
        `evaluate`, the widgets and the commands use by default.
    mask
        The segment: all that is not 0 in an array, or a file, of the image's shape.
    enrichment
        A class must be at least so many times as common in the segment as in the image. With 0,
        a photograph's dilation is nearly everything; 1 keeps the over-represented classes.

    Returns
    -------
    array of int
        Each pixel's class where that is taken, and 0 elsewhere. It is lazy if the image was.

    Examples
    --------
    >>> from napari_nearsets import describe, quotient_set
    >>> quotient = quotient_set(describe(np.array([[0.1, 0.1, 0.9, 0.9]]), window=1))
    >>> dilate(quotient, [[0, 0, 1, 0]]).tolist()
    [[0, 0, 2, 2]]
    """
    makeup = Makeup(quotient, mask)
    return makeup.quotient.description.to_pixels(makeup.dilated_tiles(enrichment))


def erode(quotient: QuotientSet | ImageLike, mask: LabelsLike) -> AnyArray:
    """Erode a segment perceptually: cut each class down to it, which shows its make-up.

    Parameters
    ----------
    quotient
        The classes of an image, from `quotient_set`. Or the image itself, for the classes that
        `evaluate`, the widgets and the commands use by default.
    mask
        The segment: all that is not 0 in an array, or a file, of the image's shape.

    Returns
    -------
    array of int
        Each pixel's class within the segment, and 0 elsewhere. It is lazy if the image was.

    Examples
    --------
    >>> from napari_nearsets import describe, quotient_set
    >>> quotient = quotient_set(describe(np.array([[0.1, 0.1, 0.9, 0.9]]), window=1))
    >>> erode(quotient, [[0, 1, 1, 0]]).tolist()
    [[0, 1, 2, 0]]
    """
    return Makeup(quotient, mask).eroded()


def nsi(
    quotient: QuotientSet | ImageLike, mask: LabelsLike, *, entropy: Entropy = "shannon"
) -> float:
    """Measure the Near Set Index: the entropy of the classes within a segment.

    Parameters
    ----------
    quotient
        The classes of an image, from `quotient_set`. Or the image itself, for the classes that
        `evaluate`, the widgets and the commands use by default.
    mask
        The segment: all that is not 0 in an array, or a file, of the image's shape.
    entropy
        "shannon", in bits, or "pal".

    Returns
    -------
    float
        Lower is purer.

    Examples
    --------
    >>> from napari_nearsets import describe, quotient_set
    >>> quotient = quotient_set(describe(np.array([[0.1, 0.1, 0.9, 0.9]]), window=1))
    >>> nsi(quotient, [[1, 1, 0, 0]]), nsi(quotient, [[0, 1, 1, 0]])
    (0.0, 1.0)
    """
    return Makeup(quotient, mask).nsi(entropy)


def entropy_terms(shares: Floats, entropy: Entropy) -> Floats:
    """Give what each class, by its share of a segment (above 0), adds to the segment's NSI."""
    if entropy not in ("shannon", "pal"):
        raise InputError(f"The entropy must be 'shannon' or 'pal', not {entropy!r}.")
    terms: Floats = shares * (np.exp(1 - shares) if entropy == "pal" else -np.log2(shares))
    return terms
