"""From the probabilities of tiles to the labels of pixels, with borders on the edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import measure

from ..core.arrays import Floats, Integers, Singles
from ..core.boxes import Box, box_shape, crop, grown
from ..core.grid import TileGrid
from ..core.kernels import bare_kernel, bare_step
from ..core.picture import Picture

Choices = NDArray[np.int32]
MISSING = -1

CRUMB = 12
"""A piece of a region is a crumb if it is no longer and no wider than this, in pixels."""
_RADIUS = 2
_INTENSITY_RANGE, _REACH = 0.09, 2.7
"""A tile has a quarter of the weight at a pixel this far away in intensity, or in tiles."""


def winners_of(probabilities: Singles) -> Choices:
    """Find the likeliest label at each place, faster than `argmax` does along a first axis."""
    best, winners = probabilities[0].copy(), np.zeros(probabilities.shape[1:], np.int32)
    for candidate, probability in enumerate(probabilities[1:], 1):
        winners[probability > best] = candidate
        np.maximum(best, probability, out=best)
    return winners


def without_crumbs(labels: Integers, painted: Integers | None) -> Integers:
    """Give each unpainted crumb of a plane to the labels round it. Grain leaves them at borders."""
    pieces = measure.label(labels, connectivity=2)
    is_crumb = np.array(
        [False, *(max(box_shape(box)) <= CRUMB for box in ndimage.find_objects(pieces))]
    )
    if painted is not None:
        is_crumb[pieces[painted != 0]] = False
    y, x = np.divmod(np.flatnonzero(is_crumb.take(pieces)), labels.shape[1])
    kept = np.pad(labels, 1)
    kept[y + 1, x + 1] = 0
    for dy, dx in [(0, 1), (2, 1), (1, 0), (1, 2)] * CRUMB:
        kept[y + 1, x + 1] = taken = kept[y + dy, x + dx]
        y, x = y[taken == 0], x[taken == 0]
    kept[y + 1, x + 1] = labels[y, x]  # These have only missing pixels round them.
    return kept[1:-1, 1:-1]


@dataclass(frozen=True, eq=False)
class TileProbabilities:
    """Each label's probability at each tile.

    A pixel near a border takes a weighted mean of the 5 × 5 tiles round it, in which those of its
    intensity count most (joint bilateral upsampling).
    """

    picture: Picture
    grid: TileGrid
    intensities: Singles
    probabilities: Singles
    owners: Choices | None = None
    """If each map stands for a group of labels: which of them is painted nearest to each tile."""

    block_shape = None

    @cached_property
    def winners(self) -> Choices:
        return winners_of(self.probabilities)

    def choices(self, box: Box) -> Choices:
        out = np.empty(box_shape(box), np.int32)
        for index in np.ndindex(out.shape[:-2]):
            plane = tuple(span.start + k for span, k in zip(box, index, strict=False))
            out[index] = self._in_plane(plane, box[-2:])
        if self.owners is None:
            return out
        labels = np.take_along_axis(self.grid.at_pixels(self.owners, box), out[None], 0)[0]
        return np.where(out == MISSING, MISSING, labels)

    def probability(self, choice: int, box: Box) -> Singles:
        maps = self.probabilities
        tiles = maps[choice] if self.owners is None else maps.sum(0, where=self.owners == choice)
        return np.where(
            np.isnan(self.picture[box].scaled()[0]), np.nan, self.grid.at_pixels(tiles, box)
        )

    def _in_plane(self, plane: tuple[int, ...], box: Box) -> Choices:
        window, pixels = self.grid.window, self.picture[*plane, *box].scaled(np.float32)
        tiles = grown(self.grid.tiles_of(box), _RADIUS, self.grid.shape)
        winners, intensities, probabilities = (
            np.ascontiguousarray(crop(maps, plane + tiles))
            for maps in (self.winners, self.intensities, self.probabilities)
        )
        ys, xs = (
            np.arange(span.start, span.stop, span.step) - tile_span.start * window
            for span, tile_span in zip(box, tiles, strict=True)
        )
        tops, lefts = (
            places.searchsorted(np.arange(count + 1) * window)
            for places, count in zip((ys, xs), winners.shape, strict=True)
        )
        layout = (ys + 0.5) / window - 0.5, (xs + 0.5) / window - 0.5, tops, lefts
        # A tile's pixels are gathered into short rows, along which the loops vectorise.
        room = np.diff(tops).max() * np.diff(lefts).max()
        scratch = tuple(np.empty((rows, room), np.float32) for rows in (len(pixels), 3, 9))
        out: Choices = winners.take(xs // window, 1).take(ys // window, 0)
        rivals = np.empty(9, np.int32)
        _settle_borders(out, pixels, layout, intensities, probabilities, winners, rivals, scratch)
        out[np.isnan(pixels[0])] = MISSING
        return out


@bare_kernel
def _settle_borders(
    out: Choices,
    pixels: Singles,
    layout: tuple[Floats, Floats, NDArray[np.intp], NDArray[np.intp]],
    intensities: Singles,
    probabilities: Singles,
    winners: Choices,
    rivals: Choices,
    scratch: tuple[Any, ...],
) -> None:
    """Decide afresh the pixels of each tile that has a neighbour with another winner.

    `layout` holds the places of the pixels' rows and columns in tiles, and the first of those in
    each row and column of tiles. A tile's weight is 1 / [(1 + intensity gap²)(1 + distance²)]².
    """
    ys, xs, tops, lefts = layout
    rows, columns = winners.shape
    values, lines, votes = scratch
    downs, acrosses, weights = lines[0], lines[1], lines[2]
    one, steepness = np.float32(1), np.float32(1 / (_INTENSITY_RANGE**2 * len(pixels)))
    for row in range(rows):
        for column in range(columns):
            count = _list_rivals(rivals, winners, row, column)
            if count == 1:
                continue
            size = 0
            for y in range(tops[row], tops[row + 1]):
                for x in range(lefts[column], lefts[column + 1]):
                    for band in range(len(pixels)):
                        values[band, size] = pixels[band, y, x]
                    for k in range(count):
                        votes[k, size] = 0
                    downs[size], acrosses[size] = (ys[y] - row) / _REACH, (xs[x] - column) / _REACH
                    size += 1
            for i in range(max(0, row - _RADIUS), min(rows, row + _RADIUS + 1)):
                for j in range(max(0, column - _RADIUS), min(columns, column + _RADIUS + 1)):
                    for n in range(size):
                        weights[n] = one
                    for band in range(len(pixels)):
                        intensity = intensities[band, i, j]
                        for n in range(size):
                            weights[n] += steepness * (values[band, n] - intensity) ** 2
                    dy, dx = np.float32((i - row) / _REACH), np.float32((j - column) / _REACH)
                    for n in range(size):
                        apart = weights[n] * (one + (downs[n] - dy) ** 2 + (acrosses[n] - dx) ** 2)
                        weights[n] = one / (apart * apart)
                    for k in range(count):
                        probability = probabilities[rivals[k], i, j]
                        for n in range(size):
                            votes[k, n] += probability * weights[n]
            size = 0
            for y in range(tops[row], tops[row + 1]):
                for x in range(lefts[column], lefts[column + 1]):
                    best = 0
                    for k in range(1, count):
                        best = k if votes[k, size] > votes[best, size] else best
                    out[y, x] = rivals[best]
                    size += 1


@bare_step
def _list_rivals(rivals: Choices, winners: Choices, row: int, column: int) -> int:
    """List the winners of a tile and its eight neighbours, each once, and return their number."""
    count = 0
    for i in range(max(0, row - 1), min(winners.shape[0], row + 2)):
        for j in range(max(0, column - 1), min(winners.shape[1], column + 2)):
            is_new = True
            for k in range(count):
                is_new &= rivals[k] != winners[i, j]
            if is_new:
                rivals[count] = winners[i, j]
                count += 1
    return count
