"""From the votes of tiles to the labels of pixels, with borders where the image has them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..images.arrays import Floats
from ..images.blocks import Region
from ..runtime.kernels import bare_step, kernel
from .appearance import Appearance
from .maps import Maps, plane_of

Choices = NDArray[np.int32]
MISSING = -1

_RADIUS = 2


def winners_of(votes: Maps) -> Choices:
    """The candidate with the most votes at each tile. `argmax` is slow along a first axis."""
    best, winners = votes[0].copy(), np.zeros(votes.shape[1:], np.int32)
    for candidate, own in enumerate(votes[1:], 1):
        winners[own > best] = candidate
        np.maximum(best, own, out=best)
    return winners


@dataclass(frozen=True, eq=False)
class Ballot:
    """Each candidate's vote at each tile.

    A pixel near a border asks the 5 × 5 tiles round it, and trusts most those of its own tone.
    """

    appearance: Appearance
    votes: Maps

    @cached_property
    def winners(self) -> Choices:
        return winners_of(self.votes)

    def choices(self, plane: tuple[int, ...], region: Region) -> Choices:
        """The candidate of each pixel in a region, whose slices may have steps, or `MISSING`."""
        appearance, winners = self.appearance, self.winners[plane]
        pixels = appearance.picture[plane][region].scaled()
        ys, xs = (
            np.arange(*span.indices(length))
            for span, length in zip(region, appearance.grid.image_shape[-2:], strict=True)
        )
        contested = ndimage.maximum_filter(winners, 3) != ndimage.minimum_filter(winners, 3)
        tones = plane_of(appearance.plain.tones, plane)
        votes = plane_of(self.votes, plane)
        window, c = appearance.grid.window, appearance.constants
        chroma = c.pixel_chroma if appearance.plain.is_colour else 1.0
        tone_range = c.pixel_range / appearance.plain.gain + c.pixel_noise * appearance.plain.noise
        out: Choices = winners.take(ys // window, 0).take(xs // window, 1)
        scales = (tone_range, chroma, c.pixel_reach)
        tops, lefts = (
            np.searchsorted(places, np.arange(tiles + 1) * window)
            for places, tiles in zip((ys, xs), winners.shape, strict=True)
        )
        room = int(max(1, np.diff(tops).max() * np.diff(lefts).max()))
        layout = (ys + 0.5) / window, (xs + 0.5) / window, tops, lefts, room
        _recount(out, pixels, layout, tones, votes, winners, contested, scales)
        out[np.isnan(pixels[0])] = MISSING
        return out


@kernel
def _recount(
    out: Choices,
    pixels: Floats,
    layout: tuple[Floats, Floats, NDArray[np.intp], NDArray[np.intp], int],
    tones: Maps,
    votes: Maps,
    winners: Choices,
    contested: NDArray[np.bool_],
    scales: tuple[float, float, float],
) -> None:
    """Decide afresh the pixels of each contested tile.

    `layout` holds the places of the pixels' rows and columns in tiles, the first of those in each
    row and column of tiles, and the most pixels in a tile. NumPy's calls are slow to compile.
    """
    ys, xs, tops, lefts, room = layout
    tone_range, chroma, reach = scales
    rows, columns = winners.shape
    bands = len(tones)
    # A tile's pixels are gathered into short rows, along which the loops vectorise.
    own, places = np.empty((bands, room), np.float32), np.empty((2, room), np.float32)
    weights, tallies = np.empty(room, np.float32), np.empty((9, room), np.float32)
    theirs, candidates = np.empty((bands, 1), np.float32), np.empty(9, np.int32)
    for row in range(rows):
        for column in range(columns):
            top, bottom, left, right = tops[row], tops[row + 1], lefts[column], lefts[column + 1]
            if not contested[row, column] or top == bottom or left == right:
                continue
            size = 0
            for y in range(top, bottom):
                for x in range(left, right):
                    _read_tone(own, size, pixels, y, x, tone_range, chroma)
                    places[0, size] = (ys[y] - row - 0.5) / reach
                    places[1, size] = (xs[x] - column - 0.5) / reach
                    size += 1
            count = _nominate(candidates, winners, row, column)
            tallies[:count] = 0
            for i in range(max(0, row - _RADIUS), min(rows, row + _RADIUS + 1)):
                for j in range(max(0, column - _RADIUS), min(columns, column + _RADIUS + 1)):
                    _read_tone(theirs, 0, tones, i, j, tone_range, chroma)
                    offset = np.float32((i - row) / reach), np.float32((j - column) / reach)
                    _weigh(weights, size, own, theirs, places, offset)
                    for k in range(count):
                        vote = votes[candidates[k], i, j]
                        for n in range(size):
                            tallies[k, n] += vote * weights[n]
            size = 0
            for y in range(top, bottom):
                for x in range(left, right):
                    best = 0
                    for k in range(1, count):
                        best = k if tallies[k, size] > tallies[best, size] else best
                    out[y, x] = candidates[best]
                    size += 1


@bare_step
def _read_tone(
    out: Maps, at: int, bands: Maps | Floats, y: int, x: int, tone_range: float, chroma: float
) -> None:
    """A tone in units of `tone_range`, with what the bands do not share stretched by `chroma`."""
    mean = 0.0
    for band in range(len(bands)):
        mean += bands[band, y, x]
    mean /= len(bands)
    scale = 1 / (tone_range * np.sqrt(len(bands)))
    for band in range(len(bands)):
        out[band, at] = (mean + chroma * (bands[band, y, x] - mean)) * scale


@bare_step
def _nominate(candidates: Choices, winners: Choices, row: int, column: int) -> int:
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
    weights: Maps,
    size: int,
    own: Maps,
    theirs: Maps,
    places: Maps,
    offset: tuple[np.float32, np.float32],
) -> None:
    """One voter's say at each pixel: 1 / [(1 + tone gap²)(1 + distance²)]²."""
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
