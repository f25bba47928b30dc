"""Whether a classifier may scale each new image by what it shows."""

import itertools

import numpy as np

from ..core.arrays import Singles
from ..core.exposure import Exposure
from ..core.image_kind import ImageKind
from .examples import Examples
from .pyramid import FeatureSettings

_SAME_COLOUR, _OTHER_BRIGHTNESS, _OTHER_TEXTURE = 0.95, 1.25, 1.5
"""The cosine above which two colours are one, and the ratios from which the others differ."""


def exposure_for(
    examples: Examples, exposure: Exposure, settings: FeatureSettings, kind: ImageKind
) -> Exposure:
    """Keep the gain if two kinds of object differ only in how far they stand out.

    Scaled by what it shows, an image with only the dim kind would pass for one with the bright.
    """
    if not settings.plain:
        return exposure
    features = examples.features[min(1, len(settings.plain_windows) - 1)]
    groups = (features[:, examples.labels == label] for label in np.unique(examples.labels))
    anywhere, *typical = (np.median(group, axis=1) for group in groups)
    contrasts = (typical - anywhere)[:, : kind.bands]
    lengths = np.linalg.norm(contrasts, axis=1) + 1e-9
    textures: Singles = np.square(typical)[:, kind.bands :].sum(axis=1) + 1e-9
    # The label that stands out least is the background.
    for dim, bright in itertools.combinations(np.argsort(lengths)[1:], 2):
        gain, rougher = lengths[bright] / lengths[dim], textures[bright] / textures[dim]
        if (
            contrasts[dim] @ contrasts[bright] > _SAME_COLOUR * lengths[dim] * lengths[bright]
            and gain > _OTHER_BRIGHTNESS
            and 1 / _OTHER_TEXTURE < rougher < _OTHER_TEXTURE * gain
        ):
            return exposure.keeping_gain()
    return exposure
