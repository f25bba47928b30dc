"""Keeping the best candidates that do not overlap, and drawing them at the image's resolution."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...core.arrays import Floats, Integers, Singles
from ...core.resampling import nearest, resize
from .candidates import propose
from .confidence import MATCHES, Scorer, quality
from .field import Field
from .probes import describe_objects

_LEAST_CONFIDENCE = 0.3
_MOST_OVERLAP = 0.25


@dataclass(frozen=True, eq=False)
class Selection:
    labels: Integers
    """In the field's shape, numbered from 1."""
    confidence: Floats
    """For each label from 1."""
    scorer: Scorer


def select(field: Field) -> Selection:
    candidates = propose(field)
    probes, labels = describe_objects(candidates), np.zeros(field.likeness.shape, np.int32)
    scorer, confidence = Scorer.of(probes), []
    probabilities = scorer.probabilities(probes)
    is_wanted = probabilities[:, MATCHES] > _LEAST_CONFIDENCE
    order = np.flatnonzero(is_wanted)
    order = order[np.argsort(-quality(probabilities[order]), kind="stable")]
    kept, flat = candidates[order], labels.ravel()
    stops = np.cumsum(kept.sizes).tolist()
    for start, stop, probability in zip(
        [0, *stops], stops, probabilities[order, MATCHES].tolist(), strict=False
    ):
        pixels = kept.pixels[start:stop]
        taken = flat.take(pixels)
        if np.count_nonzero(taken) <= _MOST_OVERLAP * (stop - start):
            confidence.append(probability)
            flat[pixels[taken == 0]] = len(confidence)
    return Selection(labels, np.array(confidence), scorer)


def at_resolution(labels: Integers, field: Field, likeness: Singles) -> Integers:
    """The field's labels, redrawn on the image's `likeness` at each outline's own level."""
    shape = likeness.shape[-2:]
    if labels.shape[-2:] == shape or not labels.any():
        return nearest(labels, shape)
    # The outline lies between an object's last pixels and the background's first.
    grown = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 3, axes=(-2, -1)))
    is_outline = (grown > 0) & ~ndimage.minimum_filter(labels > 0, 3, axes=(-2, -1))
    sums, counts = (
        np.bincount(grown[is_outline], weights, labels.max() + 1)
        for weights in (field.likeness[is_outline], None)
    )
    owners, cover = nearest(grown, shape), resize(labels > 0, shape)
    contrast = (likeness - (sums / counts.clip(1)).astype(np.float32)[owners]).clip(-0.45, 0.45)
    return np.where(cover + contrast > 0.5, owners, 0)
