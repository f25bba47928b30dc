"""From the probabilities of tiles to the labels of pixels, with borders on the edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Singles
from ..core.boxes import Box, box_shape, crop, grown
from ..core.filters import neighbour_pairs
from ..core.grid import TileGrid
from ..core.kernels import bare_kernel, bare_step
from ..core.picture import Picture

Choices = NDArray[np.int32]
MISSING = -1

_RADIUS = 2
_TONE_RANGE = 0.09  # a tile whose tone is this far from a pixel's has a quarter of the weight
_REACH = 2.7  # and so has one this many tiles away
_CHROMA = 2.9  # how much more a difference in colour counts than one in brightness


def winners_of(probabilities: Singles) -> Choices:
    """The likeliest label at each place. `argmax` is slow along a first axis."""
    best, winners = probabilities[0].copy(), np.zeros(probabilities.shape[1:], np.int32)
    for candidate, own in enumerate(probabilities[1:], 1):
        winners[own > best] = candidate
        np.maximum(best, own, out=best)
    return winners


@dataclass(frozen=True, eq=False)
class TileProbabilities:
    """Each label's probability at each tile.

    A pixel near a border takes a weighted mean of the 5 × 5 tiles round it, in which those of its
    own tone count most (joint bilateral upsampling).
    """

    picture: Picture
    grid: TileGrid
    tones: Singles
    probabilities: Singles

    block_shape = None

    @cached_property
    def winners(self) -> Choices:
        return winners_of(self.probabilities)

    def choices(self, box: Box) -> Choices:
        out = np.empty(box_shape(box), np.int32)
        for index in np.ndindex(*out.shape[:-2]):
            plane = tuple(span.start + at for span, at in zip(box, index, strict=False))
            out[index] = self._in_plane(plane, box[-2:])
        return out

    def _in_plane(self, plane: tuple[int, ...], box: Box) -> Choices:
        window, pixels = self.grid.window, self.picture[*plane, *box].scaled(np.float32)
        tiles = grown(self.grid.tiles_of(box), _RADIUS, self.grid.shape)
        winners = np.ascontiguousarray(self.winners[plane][tiles])
        contested = np.zeros(winners.shape, bool)
        for offset in ((0, 1), (1, 0), (1, 1), (1, -1)):
            here, there = neighbour_pairs(offset)
            differs = winners[here] != winners[there]
            contested[here] |= differs
            contested[there] |= differs
        ys, xs = (
            np.arange(span.start, span.stop, span.step) - own.start * window
            for span, own in zip(box, tiles, strict=True)
        )
        tops, lefts = (
            np.searchsorted(places, np.arange(count + 1) * window)
            for places, count in zip((ys, xs), winners.shape, strict=True)
        )
        room = int(max(1, np.diff(tops).max() * np.diff(lefts).max()))
        layout = (ys + 0.5) / window, (xs + 0.5) / window, tops, lefts
        # A tile's pixels are gathered into short rows, along which the loops vectorise.
        shapes = (len(pixels), room), (2, room), (room,), (9, room), (len(pixels), 1)
        scratch = (*(np.empty(shape, np.float32) for shape in shapes), np.empty(9, np.int32))
        tones, probabilities = (
            np.ascontiguousarray(crop(maps, plane + tiles))
            for maps in (self.tones, self.probabilities)
        )
        out: Choices = winners.take(xs // window, 1).take(ys // window, 0)
        chroma = _CHROMA if self.picture.kind == "colour" else 1.0
        _settle_borders(
            out, pixels, layout, tones, probabilities, winners, contested, chroma, scratch
        )
        out[np.isnan(pixels[0])] = MISSING
        return out


@bare_kernel
def _settle_borders(
    out: Choices,
    pixels: Singles,
    layout: tuple[Floats, Floats, NDArray[np.intp], NDArray[np.intp]],
    tones: Singles,
    probabilities: Singles,
    winners: Choices,
    contested: NDArray[np.bool_],
    chroma: float,
    scratch: tuple[Any, ...],
) -> None:
    """Decide afresh the pixels of each contested tile.

    `layout` holds the places of the pixels' rows and columns in tiles, and the first of those in
    each row and column of tiles.
    """
    ys, xs, tops, lefts = layout
    rows, columns = winners.shape
    own, places, weights, sums, theirs, candidates = scratch
    first = 0 * rows  # for a literal 0, numba would compile each step once more
    for row in range(rows):
        for column in range(columns):
            top, bottom, left, right = tops[row], tops[row + 1], lefts[column], lefts[column + 1]
            if not contested[row, column] or top == bottom or left == right:
                continue
            size = first
            for y in range(top, bottom):
                for x in range(left, right):
                    _read_tone(own, size, pixels, y, x, chroma)
                    places[0, size] = (ys[y] - row - 0.5) / _REACH
                    places[1, size] = (xs[x] - column - 0.5) / _REACH
                    size += 1
            count = _list_candidates(candidates, winners, row, column)
            for k in range(count):
                for n in range(size):
                    sums[k, n] = 0
            for i in range(max(0, row - _RADIUS), min(rows, row + _RADIUS + 1)):
                for j in range(max(0, column - _RADIUS), min(columns, column + _RADIUS + 1)):
                    _read_tone(theirs, first, tones, i, j, chroma)
                    offset = np.float32((i - row) / _REACH), np.float32((j - column) / _REACH)
                    _weigh(weights, size, own, theirs, places, offset)
                    for k in range(count):
                        probability = probabilities[candidates[k], i, j]
                        for n in range(size):
                            sums[k, n] += probability * weights[n]
            size = 0
            for y in range(top, bottom):
                for x in range(left, right):
                    best = 0
                    for k in range(1, count):
                        best = k if sums[k, size] > sums[best, size] else best
                    out[y, x] = candidates[best]
                    size += 1


@bare_step
def _read_tone(out: Singles, at: int, bands: Singles, y: int, x: int, chroma: float) -> None:
    """A tone in units of `_TONE_RANGE`, with what the bands do not share stretched by `chroma`."""
    mean = 0.0
    for band in range(len(bands)):
        mean += bands[band, y, x]
    mean /= len(bands)
    scale = 1 / (_TONE_RANGE * np.sqrt(len(bands)))
    for band in range(len(bands)):
        out[band, at] = (mean + chroma * (bands[band, y, x] - mean)) * scale


@bare_step
def _list_candidates(candidates: Choices, winners: Choices, row: int, column: int) -> int:
    """List the winners of a tile and its eight neighbours, each once, and return their number."""
    count = 0
    for i in range(max(0, row - 1), min(winners.shape[0], row + 2)):
        for j in range(max(0, column - 1), min(winners.shape[1], column + 2)):
            is_new = True
            for k in range(count):
                is_new &= candidates[k] != winners[i, j]
            if is_new:
                candidates[count] = winners[i, j]
                count += 1
    return count


@bare_step
def _weigh(
    weights: Singles,
    size: int,
    own: Singles,
    theirs: Singles,
    places: Singles,
    offset: tuple[np.float32, np.float32],
) -> None:
    """One tile's weight at each pixel: 1 / [(1 + tone gap²)(1 + distance²)]²."""
    one = np.float32(1)
    for n in range(size):
        weights[n] = one
    for band in range(len(own)):
        tone = theirs[band, 0]
        for n in range(size):
            gap = own[band, n] - tone
            weights[n] += gap * gap
    for n in range(size):
        down, across = places[0, n] - offset[0], places[1, n] - offset[1]
        apart = weights[n] * (one + down * down + across * across)
        weights[n] = one / (apart * apart)
