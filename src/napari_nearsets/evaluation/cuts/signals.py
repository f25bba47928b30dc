"""With no strokes to go by: in which way the objects of an image stand out."""

import math
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ...core.arrays import Mask, Singles
from ...core.picture import Picture
from .candidates import propose
from .confidence import MATCHES, network
from .field import Field, typical_radius
from .likeness import foreground_score, intensities_of, standing_out
from .probes import describe_objects

_TRIED_SIDE = 320
_MAY_HOLD_OBJECTS = 20  # the radius, in pixels, from which what stands out may be a tissue
_WIDTHS = 1.0, 0.5, 0.25  # of the objects in it, in its radii
_CLEAN = 0.45
_DARK_BACKGROUND = (
    0.72  # the share of a colour image's range above its median, if its objects shine
)


@dataclass(frozen=True, eq=False)
class Signal:
    """A mixture of the bands in which the objects are bright."""

    weights: Singles
    widest: int | None = None
    """Set where the objects lie on something wider that is bright too, such as their cells."""

    def mask(self, picture: Picture, intensities: Singles) -> Mask:
        """Roughly what stands out."""
        spreads, (low, high) = picture.intensity.spreads, np.transpose(picture.ranges)
        noises = np.array([spread.noise for spread in spreads]) / (high - low)
        mixed, noise = np.einsum("b,b...->...", self.weights, intensities), noises * self.weights
        return standing_out(mixed, picture.geometry.steps, math.hypot(*noise), self.widest)


def best_signal(picture: Picture) -> Signal:
    """The one that shows the most clean objects."""
    intensities = intensities_of(picture)[0]
    rivals = [Signal(weights) for weights in _likely_weights(picture, intensities)]
    trial = cache(partial(_Trial.of, picture, intensities))
    best = max(rivals, key=lambda rival: trial(rival).density) if rivals[1:] else rivals[0]
    radius = typical_radius(best.mask(picture, intensities), picture.geometry.steps)
    if radius < _MAY_HOLD_OBJECTS or trial(best).clean_share > _CLEAN:
        return best
    narrower = (replace(best, widest=round(share * radius)) for share in _WIDTHS)
    inner = max(narrower, key=lambda rival: trial(rival).clean_share)
    return inner if trial(inner).clean_share > _CLEAN else best


@dataclass(frozen=True)
class _Trial:
    """How the objects of a signal look, in the middle of what stands out."""

    density: float
    """Of the clean ones, each counted by its width."""
    clean_share: float
    """How much of all that stands out they are; 0 if all run off the image, as a tissue does."""

    @classmethod
    def of(cls, picture: Picture, intensities: Singles, signal: Signal) -> "_Trial":
        steps, mask = picture.geometry.steps, signal.mask(picture, intensities)
        radius = typical_radius(mask, steps)
        field = Field.of(foreground_score(intensities, mask, steps, radius), steps, radius)
        shape, bright = field.likeness.shape, np.argwhere(field.likeness > 0.5)
        middle = np.median(bright, axis=0).astype(int) if len(bright) else np.zeros(len(shape), int)
        starts = np.minimum(middle - _TRIED_SIDE // 2, np.subtract(shape, _TRIED_SIDE)).clip(0)
        box = tuple(slice(start, start + _TRIED_SIDE) for start in starts)
        field = Field(field.likeness[box].copy(), field.steps, field.radius)
        candidates = propose(field, [0.5])
        clean = candidates[network("alone")(describe_objects(candidates))[:, MATCHES] > 0.5]
        share = len(np.unique(clean.pixels)) / max(1, len(np.unique(candidates.fragments.pixels)))
        border = np.ones(field.likeness.shape, bool)
        border[..., 1:-1, 1:-1] = False
        are_cut = np.add.reduceat(border.take(clean.pixels), np.cumsum(clean.sizes) - clean.sizes)
        return cls(float(np.sqrt(clean.sizes).sum()) / border.size, 0.0 if are_cut.all() else share)


def _likely_weights(picture: Picture, intensities: Singles) -> list[Singles]:
    count = len(picture.bands)
    signals = list(np.eye(count)) + list(-np.eye(count))
    if picture.kind == "colour":
        # Stains of nuclei take up red light most, but red objects take up none.
        is_red = intensities[0].std() < 0.5 * intensities[1:].mean(axis=0).std()
        signals = [np.ones(3) / 3, -np.ones(3) / 3 if is_red else np.array([-1, 0.15, 0.15])]
    scores = []
    for signal in np.array(signals, np.float32):
        # The background is the most of most images, so the objects lie in the longer tail.
        sample = np.einsum(
            "b,bn->n",
            signal,
            intensities.reshape(count, -1)[:, :: intensities[0].size // 20_000 | 1],
        )
        low, middle, high = np.percentile(sample, [1, 50, 99])
        if low == high:  # a few dots on a flat background
            low, high = sample.min(), sample.max()
        scores.append((high - middle) / max(high - low, 1e-9))
    if picture.kind == "colour" and scores[0] < _DARK_BACKGROUND:
        # In a stained section the bright gaps are as compact as objects, and must not win.
        scores[0] = 0
    pairs = zip(np.array(signals, np.float32), scores, strict=True)
    return [weights for weights, score in pairs if score >= 0.55 * max(scores)]
