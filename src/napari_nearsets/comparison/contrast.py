"""How far each spot is from all that lies close by in the other image, in units of the noise.

A spot is tolerant with the other image if its value lies within the range of the values close by
there. That forgives what is left of a misalignment, a softer focus and ragged edges.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Singles
from ..core.intensity import LUMA
from ..core.kernels import bare_kernel
from .overlaid import Patch
from .sliding import GREATEST, LEAST, nearby, smoothed

MARGIN = 16
"""How far the filters reach, in pixels."""
FRINGE = 2
"""In place of a direction, where the map is only the blur of a change beside it."""
_SIGMAS = 1.0, 2.5
_OUTLINE_WEIGHTS = 1.0, 0.5  # The finer of the two sizes draws the truer outline.
_LEVELS, _BINS = 64, 8
"""The noise is looked up at so many levels of brightness, and measured in so many bins of them."""
_LEAST_NOISE = 0.004  # Differences under this share of the range cannot be seen.
_ROUNDING = 0.75  # JPEG rounds the mean of a block to about a level, which no smoothing undoes.
_EDGE = 0.5  # From this local range on, grain is no noise but a ragged edge.
_OF_GRAIN, _OF_BLOTCHES, _MOST_BLOTCHY = (1.0, 0.5), 9, 0.02
"""Smoothed noise is at most so many times its grain or its blotches. More is change."""
_TAIL, _MOST_TAIL = 0.85, 3.0
_FEWEST_EDGES, _GAPS = 50, 1.0
_ALONG_EDGES, _RAGGEDNESS = 0.9, 1.5
_LEAST_RAGGED, _MOST_RAGGED = (0.05, 0.0), (0.15, 0.5)
"""The share of the local range that counts as noise, with tolerance and without."""
_WARINESS = 3.0  # With no tolerance, a change must stand out so many times more.
_COLOUR_LEAK = 0.2  # This share of an edge in brightness counts as one in colour.
_PLAIN_SHARE = np.float32(0.25)
_ONE_SIGN = 0.45  # A change has a direction if this share of it is in brightness.
_OUTLINE = 0.4  # A region begins at this share of the nearby peak.
_PEAK_REACH, _FILL_REACH = 5, 4
_OPPONENTS = np.array([LUMA, [0.5, -0.42, -0.08], [-0.17, -0.33, 0.5]], np.float32)


@dataclass(frozen=True, eq=False)
class Contrast:
    """The noise of a pair, by which its changes are measured."""

    steps: tuple[float, ...]
    is_colour: bool
    noise: Singles
    """The spread of the difference where nothing changed, as (sizes, bands, brightness levels)."""
    raggedness: Singles
    """The share of the local range that counts as noise, as (sizes, tolerant or not, bands)."""

    @classmethod
    def fit(
        cls, patches: Sequence[Patch], steps: tuple[float, ...], is_colour: bool, level: float
    ) -> "Contrast":
        """Measure the noise. One `level` of whole raw values is that share of the range."""
        samples = []
        for patch in patches:
            raw, *sizes = _sizes(patch, steps, is_colour)
            fine, coarse = (a - b for a, b in sizes)
            maps = [_levels(sizes[0], is_colour), raw[0] - raw[1] - fine, fine - coarse]
            maps += fine, coarse
            maps += chain(*(_excess(both, steps, is_colour) for both in sizes))
            some = np.argwhere(patch.valid)[:: 1 + 2 * (len(patches) // 2)].T
            samples.append([values[:, *some] for values in maps])
        levels, grain, blotches, *rest = np.abs(np.concatenate(samples, -1))
        residuals, excesses, textures = rest[:2], rest[2::2], rest[3::2]
        # Changes are smooth, so the finest grain tells how noise follows brightness even in them.
        profiles = np.array(list(map(_profile, levels, grain, textures[0])))
        relative = np.take_along_axis(profiles, levels.astype(int), 1)
        spreads = 1.48 * np.median(residuals / relative, axis=-1, keepdims=True)
        # The noise of cameras and JPEG has rare large values, which would each give a region.
        tails = _TAIL * np.quantile(residuals / relative, 0.99, axis=-1, keepdims=True)
        grainy, blotchy = np.median([grain / relative, blotches / relative], axis=-1).max(axis=1)
        most = np.maximum(grainy * np.c_[[*_OF_GRAIN]], min(_OF_BLOTCHES * blotchy, _MOST_BLOTCHY))
        spreads = tails.clip(spreads, _MOST_TAIL * spreads).clip(max=most[..., None])
        noise = np.hypot(spreads * profiles, max(_LEAST_NOISE, _ROUNDING * level))
        # Edges that jump by whole pixels also open and close thin gaps, where only one image has
        # an edge. The square keeps the slight misfit of a photograph's edges from counting.
        if (is_edge := textures[0][0] > _EDGE).sum() >= _FEWEST_EDGES:
            noise = np.hypot(noise, _GAPS * np.quantile(grain[0, is_edge], _ALONG_EDGES) ** 2)
        measure = np.vectorize(_raggedness, signature="(n),(n),(m)->()")
        shares = [measure(values, textures, noise) for values in (excesses, residuals)]
        raggedness = np.stack(shares, axis=1).clip(
            *np.array([_LEAST_RAGGED, _MOST_RAGGED])[..., None]
        )
        return cls(steps, is_colour, noise.astype(np.float32), raggedness.astype(np.float32))

    def of(self, patch: Patch) -> tuple[Singles, NDArray[np.int8]]:
        """Give the strength of change, and whether the second is brighter (1) or darker (-1)."""
        beyond, plain = np.zeros((2, *patch.valid.shape), np.float32)
        _, *sizes = _sizes(patch, self.steps, self.is_colour)
        levels = _levels(sizes[0], self.is_colour)
        by_size = zip(sizes, self.noise, self.raggedness, _OUTLINE_WEIGHTS, strict=True)
        for both, noises, shares, weight in by_size:
            excess, texture = _excess(both, self.steps, self.is_colour)
            squares = np.zeros((3, plain.size), np.float32)
            for band, maps in enumerate(zip(*both, excess, texture, levels, strict=True)):
                _add_squares(tuple(map(np.ravel, maps)), noises[band], shares[:, band], squares)
            tolerant, strict, unforgiven = squares.reshape(3, *plain.shape)
            # Where the edges of a pair agree exactly, nothing needs to be forgiven.
            np.maximum(beyond, np.maximum(tolerant, strict / _WARINESS**2), out=beyond)
            plain += weight * unforgiven
        # Tolerance tells whether there is a change, but eats into it, and smoothing spreads it.
        # Its true outline is where the plain difference is at about half its height.
        share = np.sqrt(plain / (nearby(plain, self.steps, _PEAK_REACH) + 1e-9))
        strength = np.sqrt(nearby(beyond * patch.valid, self.steps, _FILL_REACH))
        strength *= share
        strength[~patch.valid] = np.nan
        change = sizes[0][1] - sizes[0][0]
        net = change[0] if self.is_colour else change.sum(axis=0)
        directions = np.sign(net) * (np.abs(net) > _ONE_SIGN * np.abs(change).sum(axis=0))
        return strength, np.where(share < _OUTLINE, FRINGE, directions).astype(np.int8)


def _sizes(patch: Patch, steps: Sequence[float], is_colour: bool) -> Iterator[Singles]:
    """Yield both images as (2, bands, ...): as they are, and then smoothed to each size."""
    both = np.array([patch.a, patch.b])
    yield (both := np.einsum("oc,sc...->so...", _OPPONENTS, both) if is_colour else both)
    # The second has had some of its blur from being resampled, which would show in fine stripes.
    fine, coarse = np.square(_SIGMAS)
    sigmas = np.sqrt([fine + patch.blur, fine])
    yield (both := np.array([smoothed(*pair, steps) for pair in zip(both, sigmas, strict=True)]))
    yield smoothed(both, (coarse - fine) ** 0.5, steps)


def _excess(both: Singles, steps: Sequence[float], is_colour: bool) -> tuple[Singles, Singles]:
    """Give how far either lies beyond the other's range close by, and the range that both have."""
    low, spans = (nearby(both, steps, 1, which) for which in (LEAST, GREATEST))
    excess = np.empty_like(both[0])
    _measure_excess(both.reshape(2, -1), low.reshape(2, -1), spans.reshape(2, -1), excess.ravel())
    texture = np.minimum(*nearby(spans, steps))
    if is_colour:  # Cameras and JPEG keep colour less sharply than brightness.
        texture[1:] = (
            nearby(texture[1:].max(axis=0), steps, _FILL_REACH) + _COLOUR_LEAK * texture[0]
        )
    return excess, texture


@bare_kernel
def _measure_excess(both: Singles, low: Singles, high: Singles, excess: Singles) -> None:
    """Fill in the `excess`, and take `low` from `high`."""
    for k in range(len(excess)):
        a, b = both[0, k], both[1, k]
        beyond = max(a - high[1, k], b - high[0, k], low[1, k] - a, low[0, k] - b, np.float32(0))
        # A little of the plain difference fills in the outline, and changes within a texture.
        excess[k] = beyond + _PLAIN_SHARE * (abs(a - b) - beyond)
        high[0, k] -= low[0, k]
        high[1, k] -= low[1, k]


@bare_kernel
def _add_squares(maps: tuple[Any, ...], noise: Singles, shares: Singles, squares: Singles) -> None:
    """Add one band to three sums of squares in units of the noise.

    They are of the excess and of the plain difference, each with its share of the texture counted
    as noise, and of the plain difference with none.
    """
    a, b, excess, texture, levels = maps
    tolerant_share, strict_share = shares[0], shares[1]
    for k in range(len(a)):
        usual, difference = noise[levels[k]] ** 2, (a[k] - b[k]) ** 2
        squares[0, k] += excess[k] ** 2 / (usual + (tolerant_share * texture[k]) ** 2)
        squares[1, k] += difference / (usual + (strict_share * texture[k]) ** 2)
        squares[2, k] += difference / usual


def _raggedness(difference: Singles, texture: Singles, noise: Floats) -> float:
    """Measure by what share of their height the edges that both images have differ."""
    is_edge = texture > max(3 * noise.min(), np.quantile(texture, 0.7))
    if is_edge.sum() < _FEWEST_EDGES:
        return 0.0
    shares = (difference[is_edge] - noise.min()).clip(0) / texture[is_edge]
    return float(np.quantile(shares, _ALONG_EDGES)) * _RAGGEDNESS


def _levels(both: Singles, is_colour: bool) -> NDArray[np.uint8]:
    levels: NDArray[np.uint8] = (both.min(axis=0) * _LEVELS).clip(0, _LEVELS - 1).astype(np.uint8)
    return np.broadcast_to(levels[0], levels.shape) if is_colour else levels


def _profile(levels: Singles, grain: Singles, texture: Singles) -> Floats:
    """Give the grain at each level of brightness over its median, but never less than 1."""
    bins = np.where(texture > _EDGE, -1, levels // (_LEVELS // _BINS))
    known = [rows for rows in bins == np.c_[:_BINS] if rows.sum() >= 20] or [levels >= 0]
    centres = [levels[rows].mean() for rows in known]
    grain = grain + _LEAST_NOISE
    profile = np.interp(range(_LEVELS), centres, [np.median(grain[rows]) for rows in known])
    return np.asarray(profile / np.median(grain)).clip(1)
