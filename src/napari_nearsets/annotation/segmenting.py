"""Separate objects from a few strokes, or from none."""

from typing import Any

from ..core.arrays import AnyArray
from ..core.progress import Progress, part, silent
from ..io.sources import as_labels, as_picture
from ..objects.segmentation import Objects, find_objects
from . import finding
from .fill import Fill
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
    """Find the objects of a classifier's fill, by default on that classifier's background."""
    background = fill.classifier.background if background is None else background
    return finding.objects_of(fill, background, accepted, progress)
