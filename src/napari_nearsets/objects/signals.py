"""With no strokes to go by: in which way the objects of an image stand out."""

import numpy as np

from ..core.arrays import Mask, Singles
from ..core.picture import Picture
from .candidates import propose
from .confidence import MATCHES, network
from .field import Field, typical_radius
from .likeness import likeness_to, standing_out, tones_of
from .probes import describe_objects

_TRIED_SIDE = 320
_DARK_GROUND = 0.72  # the share of a colour image's range above its median, if its objects shine


def rough_mask(picture: Picture, tones: Singles, signal: Singles) -> Mask:
    """What stands out in a mixture of the bands."""
    spreads, (low, high) = picture.intensity.spreads, np.transpose(picture.ranges)
    noises = np.array([spread.noise for spread in spreads]) / (high - low)
    mixed = np.einsum("b,b...->...", signal, tones)
    return standing_out(mixed, picture.geometry.steps, float(np.linalg.norm(noises * signal)))


def best_signal(picture: Picture) -> Singles:
    """The weight of each band, in the mixture that shows the most clean objects."""
    count = len(picture.bands)
    signals = list(np.eye(count)) + list(-np.eye(count))
    steps, tones = picture.geometry.steps, tones_of(picture)[0]
    if picture.kind == "colour":
        # Stains of nuclei take up red light most, but red objects take up none.
        is_red = tones[0].std() < 0.5 * tones[1:].mean(axis=0).std()
        signals = [np.ones(3) / 3, -np.ones(3) / 3 if is_red else np.array([-1, 0.15, 0.15])]
    scores = []
    for signal in np.array(signals, np.float32):
        # The ground is the most of most images, so the objects lie in the longer tail.
        sample = np.einsum(
            "b,bn->n", signal, tones.reshape(count, -1)[:, :: tones[0].size // 20_000 | 1]
        )
        low, middle, high = np.percentile(sample, [1, 50, 99])
        if low == high:  # a few dots on a flat ground
            low, high = sample.min(), sample.max()
        scores.append((high - middle) / max(high - low, 1e-9))
    if picture.kind == "colour" and scores[0] < _DARK_GROUND:
        scores[0] = 0  # the gaps in a section are as clean as any object
    rivals = [at for at, score in zip(signals, scores, strict=True) if score > 0.55 * max(scores)]
    if len(rivals) < 2:
        return np.asarray(signals[int(np.argmax(scores))], np.float32)

    def cleanness(signal: Singles) -> float:
        mask = rough_mask(picture, tones, signal)
        radius = typical_radius(mask, steps)
        field = Field.of(likeness_to(tones, mask, steps, radius), steps, radius)
        middle = tuple(
            slice(max(0, (n - _TRIED_SIDE) // 2), (n + _TRIED_SIDE) // 2)
            for n in field.likeness.shape
        )
        candidates = propose(Field(field.likeness[middle].copy(), field.steps, field.radius), [0.5])
        odds = network("alone")(describe_objects(candidates))[:, MATCHES]
        return float(np.sqrt(candidates.sizes) @ (odds > 0.5)) / candidates.field.likeness.size

    return np.asarray(max(np.array(rivals, np.float32), key=cleanness))
