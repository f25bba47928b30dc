"""Keeping the best candidates that do not overlap, and drawing them at the image's resolution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from ..core.arrays import Floats, Integers, Mask, Singles
from ..core.resampling import resize
from .candidates import Candidates, ball_radius, of_labels, propose
from .confidence import MATCHES, Scorer, quality
from .field import Field, without_holes
from .probes import describe_objects

LEAST_CONFIDENCE = 0.5
_MOST_OVERLAP = 0.25
_SPECK = 0.6  # in radii


@dataclass(frozen=True, eq=False)
class Selection:
    labels: Integers
    """In the field's shape, numbered from 1."""
    confidence: Floats
    """For each label from 1."""
    scorer: Scorer


def select(
    field: Field,
    *,
    accepted: Integers | None = None,
    painted: Mask | None = None,
    least: float = LEAST_CONFIDENCE,
) -> Selection:
    """`accepted` objects stay as they are, and a `painted` pixel always gets an object."""
    candidates = propose(field)
    probes, examples = describe_objects(candidates), None
    labels, confidence = np.zeros(field.likeness.shape, np.int32), []
    if accepted is not None and accepted.any():
        given, _ = of_labels(field, accepted)
        examples, confidence = describe_objects(given), [1.0] * len(given)
        labels.put(given.pixels, np.repeat(np.arange(1, len(given) + 1), given.sizes))
    scorer = Scorer.of(probes, examples)
    probabilities = scorer.probabilities(probes)
    is_wanted = probabilities[:, MATCHES] > least
    if painted is not None:
        is_wanted |= _holds(candidates, painted)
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


def whole_pieces(field: Field, mask: Mask, painted: Mask | None, scorer: Scorer) -> Selection:
    """The connected parts of a mask, less its specks, for objects that the model does not know."""
    pieces = ndimage.label(without_holes(mask, field.radius))[0]
    is_kept = ball_radius(np.bincount(pieces.ravel()), field.steps) > _SPECK * field.radius
    if painted is not None:
        is_kept[pieces[painted]] = True
    is_kept[0] = False
    labels = (np.cumsum(is_kept) * is_kept).astype(np.int32).take(pieces)
    probabilities = scorer.probabilities(describe_objects(of_labels(field, labels)[0]))
    return Selection(labels, probabilities[:, MATCHES], scorer)


def _holds(candidates: Candidates, mask: Mask) -> Mask:
    fragments = candidates.fragments
    in_fragment = np.logical_or.reduceat(mask.take(fragments.pixels), fragments.starts)
    return np.asarray(np.logical_or.reduceat(in_fragment[candidates.members], candidates.starts))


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


def nearest(labels: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Each plane in another size."""
    if labels.shape[-2:] == shape[-2:]:
        return labels
    rows, columns = (
        resize(np.arange(old)[None], (1, new), None, Image.Resampling.NEAREST)[0].astype(np.intp)
        for old, new in zip(labels.shape[-2:], shape[-2:], strict=True)
    )
    return np.asarray(labels.take(rows, -2).take(columns, -1))
