"""How far each spot is from all that lies close by in the other image, in units of the noise.

A spot is tolerant with the other image if its value lies within the range of the values close by
there. That forgives what is left of a misalignment, a softer focus and ragged edges.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Singles
from ..core.filters import gaussian, neighbour_pairs
from .overlaid import LUMA, Patch

MARGIN = 16
"""How far the filters reach, in pixels."""
FRINGE = 2
"""In place of a direction, where the map is only the blur of a change beside it."""
_SIZES = 1.0, 2.5  # σ
_OUTLINE_WEIGHTS = 1.0, 0.5  # of each size; the finer draws the truer outline
_LEVELS, _BINS = 64, 8  # of brightness, at which the noise is looked up and measured
_LEAST_NOISE = 0.004  # of the range; smaller differences cannot be seen
_EDGE = 0.5  # a local range from which grain is no noise but a ragged edge
_RAGGEDNESS = 1.1  # times the ninth decile of the excess along shared edges
_TEXTURE = 0.05  # the share of the local range that counts as noise
_COLOUR_LEAK = 0.2  # the share of an edge in brightness that counts as one in colour
_PLAIN_SHARE = 0.25
_ONE_SIGN = 0.45  # the share of a change that must be in brightness for it to have a direction
_FOOT, _OUTLINE = 0.1, 0.4  # shares of the nearby peak: where the map rises, and a region begins
_PEAK_REACH, _FILL_REACH = 5, 3  # pixels
_OPPONENTS = np.array([LUMA, [0.5, -0.42, -0.08], [-0.17, -0.33, 0.5]], np.float32)


@dataclass(frozen=True, eq=False)
class Contrast:
    steps: tuple[float, ...]
    is_colour: bool
    noise: Singles
    """The spread of the difference where nothing changed, as (sizes, bands, brightness levels)."""

    @classmethod
    def fit(cls, patches: Sequence[Patch], steps: tuple[float, ...], is_colour: bool) -> "Contrast":
        samples = []
        for patch in patches:
            raw, *sizes = _sizes(patch, steps, is_colour)
            lefts = [a - b for a, b in sizes]
            maps = [_levels(sizes[0], is_colour), raw[0] - raw[1] - lefts[0], *lefts]
            maps += [at for both in sizes for at in _excess(both, steps, is_colour)]
            some = np.flatnonzero(patch.valid)[:: 1 + 2 * (len(patches) // 2)]
            samples.append([at.reshape(len(at), -1)[:, some] for at in maps])
        levels, grain, *rest = np.abs(np.concatenate(samples, -1))
        lefts, excesses = rest[: len(_SIZES)], rest[len(_SIZES) :]
        # Changes are smooth, so the finest grain tells how noise follows brightness even in them.
        profiles = np.array(list(map(_profile, levels, grain, excesses[1])))
        relative = np.take_along_axis(profiles, levels.astype(int), 1)
        spreads = 1.48 * np.median(lefts / relative, axis=-1)
        noise = np.hypot(spreads[..., None] * profiles, _LEAST_NOISE)
        by_size = zip(excesses[::2], excesses[1::2], noise.min(axis=-1), strict=True)
        ragged = np.array([list(map(_raggedness, *size)) for size in by_size])
        return cls(steps, is_colour, np.hypot(noise, ragged[..., None]).astype(np.float32))

    def of(self, patch: Patch) -> tuple[Singles, NDArray[np.int8]]:
        """The strength of change, and if the second is brighter (1), darker (-1) or neither."""
        beyond, plain = np.zeros((2, *patch.valid.shape), np.float32)
        _, *sizes = _sizes(patch, self.steps, self.is_colour)
        levels = _levels(sizes[0], self.is_colour)
        for both, noises, weight in zip(sizes, self.noise, _OUTLINE_WEIGHTS, strict=True):
            excess, texture = _excess(both, self.steps, self.is_colour)
            usual = np.array([own.take(at) for own, at in zip(noises**2, levels, strict=True)])
            np.maximum(beyond, (excess**2 / (usual + (_TEXTURE * texture) ** 2)).sum(0), out=beyond)
            plain += weight * ((both[0] - both[1]) ** 2 / usual).sum(axis=0)
        # Tolerance tells whether there is a change, but eats into it, and smoothing spreads it.
        # Its true outline is where the plain difference is at about half its height.
        share = np.sqrt(plain / (_peaks(plain, self.steps, _PEAK_REACH) + 1e-9))
        strength = np.sqrt(_peaks(beyond * patch.valid, self.steps, _FILL_REACH))
        strength *= ((share - _FOOT) / (1 - _FOOT)).clip(0)
        strength[~patch.valid] = np.nan
        change = sizes[0][1] - sizes[0][0]
        net = change[0] if self.is_colour else change.sum(axis=0)
        directions = np.sign(net) * (np.abs(net) > _ONE_SIGN * np.abs(change).sum(axis=0))
        return strength, np.where(share < _OUTLINE, FRINGE, directions).astype(np.int8)


def _sizes(patch: Patch, steps: Sequence[float], is_colour: bool) -> Iterator[Singles]:
    """Both images as (2, bands, ...): as they are, and then smoothed to each size."""
    both = np.array([patch.a, patch.b])
    yield (both := np.einsum("oc,sc...->so...", _OPPONENTS, both) if is_colour else both)
    for before, sigma in zip((0, *_SIZES), _SIZES, strict=False):
        yield (both := gaussian(both, (sigma**2 - before**2) ** 0.5, steps))


def _excess(both: Singles, steps: Sequence[float], is_colour: bool) -> tuple[Singles, Singles]:
    """How far either lies beyond the other's range close by, and the range that both have."""
    low, high = (_nearby(both, steps, pick) for pick in (np.minimum, np.maximum))
    excess = np.maximum(both - high[::-1], low[::-1] - both).max(axis=0).clip(0)
    # A little of the plain difference fills in the outline, and changes within a texture.
    excess += _PLAIN_SHARE * (np.abs(both[0] - both[1]) - excess)
    texture = _nearby(high - low, steps, np.maximum).min(axis=0)
    if is_colour:  # cameras and JPEG keep colour less sharply than brightness
        texture[1:] = (
            _peaks(texture[1:].max(axis=0), steps, _FILL_REACH) + _COLOUR_LEAK * texture[0]
        )
    return excess, texture


def _raggedness(excess: Singles, texture: Singles, noise: float) -> float:
    """How much the edges that both images have differ. No fainter change can be trusted."""
    edges = texture > 10 * noise
    if edges.sum() < 50:
        return 0.0
    return _RAGGEDNESS * float(np.quantile(excess[edges], 0.9))


def _levels(both: Singles, is_colour: bool) -> NDArray[np.uint8]:
    levels: NDArray[np.uint8] = (both.min(axis=0) * _LEVELS).clip(0, _LEVELS - 1).astype(np.uint8)
    return np.broadcast_to(levels[0], levels.shape) if is_colour else levels


def _profile(levels: Singles, grain: Singles, texture: Singles) -> Singles:
    """The grain at each level of brightness, over its median. It is never taken for less."""
    usual, bins = np.median(grain) + _LEAST_NOISE, levels // (_LEVELS // _BINS)
    bins[texture > _EDGE] = -1
    known = [at for at in (bins == k for k in range(_BINS)) if at.sum() >= 20] or [levels >= 0]
    centres = [levels[at].mean() for at in known]
    grains = [np.median(grain[at]) + _LEAST_NOISE for at in known]
    profile = np.interp(np.arange(_LEVELS), centres, grains) / usual
    return np.asarray(np.maximum(profile, 1), np.float32)


def _nearby(values: Singles, steps: Sequence[float], pick: np.ufunc) -> Singles:
    """The least or greatest within a pixel. Slices do this several times faster than ndimage."""
    for axis, step in enumerate(steps, -len(steps)):
        if step < 2:
            here, there = neighbour_pairs((1,) + (0,) * (-1 - axis))
            pairs, values = pick(values[here], values[there]), values.copy()
            values[here] = pairs
            pick(values[there], pairs, out=values[there])
    return values


def _peaks(values: Singles, steps: Sequence[float], reach: int) -> Singles:
    for done in range(reach):
        moves = [round((done + 1) / step) > round(done / step) for step in steps]
        values = _nearby(values, [1 if move else 2 for move in moves], np.maximum)
    return values
