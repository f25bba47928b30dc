"""Separate objects from a few strokes, or from none."""

from typing import Any

import numpy as np

from ..core.arrays import AnyArray, Singles
from ..core.boxes import Box, read_box
from ..core.errors import InputError
from ..core.progress import Progress, part, silent
from ..io.sources import as_labels, as_picture
from ..objects.segmentation import Foreground, Objects, find_objects
from .fill import Fill
from .prediction import ClassifierPrediction, as_probabilities
from .propagation import Propagator


def segment_objects(
    image: Any,
    scribbles: Any = None,
    *,
    background: int | None = None,
    accepted: Any = None,
    progress: Progress = silent,
    **options: Any,
) -> AnyArray:
    """Number the separate objects of an image from 1, with 0 for the background.

    In a volume they are three-dimensional, and none is in two time points. The result of a lazy
    image is a dask array.

    Parameters
    ----------
    image, **options
        As for `as_picture`.
    scribbles
        Strokes on a few objects, and in another label on the background. Without any, the objects
        are whatever stands out from its ground.
    background
        The label of the background's strokes. See `Classifier.background` for the default.
    accepted
        Numbered objects that are known to be right. They are kept, and the rest are chosen to be
        like them.

    Examples
    --------
    >>> from skimage import data
    >>> int(segment_objects(data.coins()[90:230]).max())
    12
    """
    picture = as_picture(image, **options)
    accepted = None if accepted is None else as_labels(accepted, picture.shape, "accepted objects")
    if scribbles is None:
        return find_objects(picture.stretched(), None, accepted, progress).labels
    fill = Propagator(picture).fill(scribbles, mode="everywhere", progress=part(progress, 0, 0.3))
    return objects_of(fill, background, accepted, part(progress, 0.3, 1)).labels


def objects_of(
    fill: Fill,
    background: int | None = None,
    accepted: AnyArray | None = None,
    progress: Progress = silent,
) -> Objects:
    """Those of a classifier's fill, with their confidence."""
    prediction, classifier = fill.prediction, fill.classifier
    assert classifier is not None
    assert isinstance(prediction, ClassifierPrediction)
    if len(fill.labels) < 2:
        raise InputError("Only one label is painted. Mark the background too, in another.")
    background = classifier.background if background is None else background
    if background not in fill.labels:
        raise InputError(f"No stroke has the label {background}. Choose a painted one.")

    def foreground_of(box: Box, tones: Singles) -> Foreground:
        ground = as_probabilities(prediction.scores(box))[fill.labels.searchsorted(background)]
        probability, painted = np.nan_to_num(1 - ground.reshape(tones.shape[1:])), None
        if fill.scribbles is not None:
            painted = read_box(fill.scribbles, box).reshape(probability.shape)
            painted = (painted != 0) & (painted != background)
        return Foreground(probability > 0.5, probability, painted)

    return find_objects(prediction.picture, foreground_of, accepted, progress)
