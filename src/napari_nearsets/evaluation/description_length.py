"""Scores of segments by the image alone: their NSI, and the description length.

The description length is what it costs, in bits a pixel, to tell an image by its segments.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..core.arrays import AnyArray, Floats, Mask
from ..core.boxes import read_box
from ..core.errors import InputError
from ..core.filters import spatial_axes
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..probes.selection import Parameters, ProbeChoice
from ..sets.morphology import Entropy, describe_for_nsi, entropy_terms
from ..sets.quotient import DEFAULT_LEVELS, QuotientSet, quotient_set
from .contingency import LEFT_OUT, ContingencyTable, Longs
from .contrast import FULL_COST, border_costs
from .tally import Block, as_plane

Levels = int | Literal["auto"] | None

_DETAIL_SHARE = 0.1  # A scene has no size of its own, so its detail is this share of its side.
_FEWEST_TILES_PER_LENGTH = 2.5
_EDGE_BITS = 7.0  # An edge where the image is flat costs this, times the detail's length.
_EDGE_SHARES = 4  # An edge has a cost on each side and is charged in halves, so sums are whole.
_FOREIGN_RATIO = 1.5
_SMALLEST_PATCH = 3  # A tile is shown as foreign if so many of the nine round it are.


class DescriptionLength(NamedTuple):
    """The two parts of a description length."""

    contents: float
    """The classes of the pixels, given their segments: the NSI, averaged by area."""
    borders: float
    """The outlines, which are cheap along the image's own edges."""


class Segments(NamedTuple):
    """An entry for each segment, in order of label. `Evaluation.segments` explains them."""

    label: Longs
    area: Floats
    cost: Floats
    nsi: Floats
    classes: Longs
    foreign: Floats


@dataclass(frozen=True, eq=False)
class ImageModel:
    """An image's classes, and what a border costs where. It serves any number of labellings."""

    quotient: QuotientSet
    class_sizes: Longs
    length: float
    """The size of the image's detail, in pixels."""
    costs: NDArray[np.int16]
    cell: int
    """The side, in pixels, of the square that has one cost."""

    @classmethod
    def of(
        cls,
        picture: Picture,
        window: int | None = None,
        probes: ProbeChoice = None,
        parameters: Parameters | None = None,
        levels: Levels = "auto",
        progress: Progress = silent,
    ) -> "ImageModel":
        """Without a `window`, tiles follow the size of the detail, as far as memory allows."""
        length = max(1.0, _DETAIL_SHARE * math.sqrt(math.prod(picture.shape[-2:])))
        description = describe_for_nsi(picture, window, probes, parameters, part(progress, 0, 0.6))
        if not description.present.any():
            raise InputError("Every pixel of the image is NaN or transparent, so none is scored.")
        quotient = quotient_set(description, levels=DEFAULT_LEVELS if levels == "auto" else levels)
        costs = border_costs(description, length, part(progress, 0.7, 1))
        return cls(quotient, quotient.count_pixels().astype(np.int64), length, *costs)

    @property
    def caveat(self) -> str | None:
        """Why the description length cannot be trusted, if it cannot."""
        if self.quotient.count < 2:
            return "All of the image looks alike to these probes. Try others, or more levels."
        window = self.quotient.description.window
        if window > (widest := max(1, int(self.length / _FEWEST_TILES_PER_LENGTH))):
            return (
                f"Tiles of {window} pixels are too coarse for this image's detail. "
                f"Use a window (tile size) of {widest} or less."
            )
        return None

    def count_classes(self, block: Block) -> ContingencyTable:
        """Count a block's pixels by label and class."""
        classes = self.quotient.description.grid.at_pixels(self.quotient.tile_labels, block.box)
        return ContingencyTable.of_pixels(block.labels, as_plane(classes.astype(np.int64)))

    def count_borders(self, block: Block) -> ContingencyTable:
        """Add up the costs of the edges between labels, by label, times `_EDGE_SHARES`."""
        edges = []
        for axis, step in spatial_axes(self.quotient.description.geometry.steps):
            sides, pixels = block.edges(axis)
            costs = np.sum([self.costs[*at[:-2], *at[-2:] // self.cell] for at in pixels], 0, float)
            # The longer a step, the smaller the face that it crosses is beside a pixel's volume.
            costs = np.rint(costs / step).astype(np.int64)
            # Two segments share the cost of an edge, but one on the background pays all of it.
            edges += [
                (one, costs * (one != 0) * (other != LEFT_OUT) * (1 + (other == 0)))
                for one, other in (sides, sides[::-1])
            ]
        owners, shares = map(np.concatenate, zip(*edges, strict=True))
        return ContingencyTable.of(owners, np.zeros_like(owners), shares[:, None])

    def score(
        self,
        classes: ContingencyTable,
        borders: ContingencyTable,
        entropy: Entropy,
        pixel_area: float,
    ) -> tuple[Segments, DescriptionLength]:
        """Score the segments by the tables of `count_classes` and `count_borders`."""
        labels, pixels = classes.labels[classes.starts], classes.by_label(classes.counts)
        shares, costs = classes.counts / classes.spread(pixels), np.zeros(len(labels))
        bits = borders.counts * (_EDGE_BITS * self.length / (_EDGE_SHARES * FULL_COST))
        costs[labels.searchsorted(borders.labels)] = bits / pixels.sum()
        nsi = {name: classes.by_label(entropy_terms(shares, name)) for name in {entropy, "shannon"}}
        foreign = classes.by_label(classes.counts * self._is_foreign(classes)) / pixels
        count = np.diff(classes.starts, append=len(shares))
        return (
            Segments(labels, pixels * pixel_area, costs, nsi[entropy] + 0.0, count, foreign),
            DescriptionLength(float((nsi["shannon"] * pixels).sum() / pixels.sum()), costs.sum()),
        )

    def foreign_tiles(self, labels: AnyArray, classes: ContingencyTable) -> NDArray[np.uint8]:
        """Return 1 for each tile whose class is foreign to the segment at its middle."""
        grid, foreign = self.quotient.description.grid, classes[self._is_foreign(classes)]
        middles = np.empty(grid.shape, np.int64)
        for box in grid.blocks():
            block = read_box(labels, box)
            for axis in (-2, -1):
                places = np.arange(0, block.shape[axis], grid.window) + grid.window // 2
                block = block.take(places, axis, mode="clip")
            middles[grid.tiles_of(box)] = block

        def keys(segments: Longs, tile_classes: AnyArray) -> Longs:
            return np.asarray(
                classes.labels.searchsorted(segments) * len(self.class_sizes) + tile_classes
            )

        tiles = np.isin(
            keys(middles, self.quotient.tile_labels), keys(foreign.labels, foreign.others)
        ).view(np.uint8)
        # A lone tile is the texture's doing, and would hide the patches that matter.
        around = ndimage.correlate(tiles, np.ones((3, 3)), mode="constant", axes=(-2, -1))
        return np.asarray(tiles * (around >= _SMALLEST_PATCH))

    def _is_foreign(self, classes: ContingencyTable) -> Mask:
        """Tell which classes are clearly more common outside their segment than inside it."""
        inside = classes.spread(classes.by_label(classes.counts)).astype(np.float64)
        outside = self.class_sizes.sum() - inside
        elsewhere = self.class_sizes[classes.others] - classes.counts
        return np.asarray(elsewhere * inside > _FOREIGN_RATIO * classes.counts * outside)
