"""Separate objects from a few strokes, or from none."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from ..core.arrays import AnyArray
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from ..objects.learning import finder_for
from ..objects.marks import Lesson, lessons_in, marks_of
from ..objects.measurements import classes_of
from ..objects.model import Objects, as_objects
from ..objects.seeding import cells_round
from ..objects.splitting import split_objects
from .classifier import Classifier
from .fill import Fill
from .finding import segmenter_for
from .propagation import Propagator
from .strokes import check_background, check_labels

_SMALLEST_ADDED = 0.3  # An accepted area below this share of a typical object is a speck.


def segment_objects(
    image: ImageLike,
    scribbles: LabelsLike | None = None,
    *,
    background: int | None = None,
    accepted: LabelsLike | None = None,
    diameter: float | None = None,
    seeds: LabelsLike | Objects | None = None,
    progress: Progress = silent,
    **options: Unpack[ImageOptions],
) -> AnyArray:
    """Find the separate objects of an image.

    In a volume they are three-dimensional, and none is in two time points.

    Parameters
    ----------
    image, **options
        An array, a file's path or a `Picture`, with `channels`, `axes`, `spacing`, `unit` and the
        other options of `as_picture`.
    scribbles
        A stroke within each of a few objects, and in another label some on the background. Strokes
        of one label alone mark objects. The network learns from them for a few seconds.
    background
        The label of the background's strokes. See `Classifier.background` for the default.
    accepted
        Numbered objects that are known to be right. They are kept, and the network learns
        from them.
    diameter
        The width of a typical object in pixels, across its narrow side. By default it is found.
    seeds
        Labels, such as nuclei. Each gets one cell with its label, as far as the image shows it.
    progress
        Called with the share done.

    Returns
    -------
    array
        The objects, numbered from 1, with 0 for the background; a dask array for a lazy image.

    Examples
    --------
    >>> from skimage import data
    >>> int(segment_objects(data.coins()[90:230]).max())
    12
    """
    picture, fill, painted = as_picture(image, **options), None, None
    outlined = None if accepted is None else as_labels(accepted, picture.shape, "accepted objects")
    if scribbles is not None:
        painted = as_labels(scribbles, picture.shape, "scribbles")
        fill = Propagator(picture).fill(painted, mode="everywhere", progress=part(progress, 0, 0.1))
    marks = marks_of(outlined, painted)
    lessons = [] if marks is None else lessons_in(picture, marks)
    background = background_of(fill.classifier if fill else None, background, lessons)
    halfway = 0.8 * bool(lessons)
    finder = finder_for(lessons, background, None, part(progress, halfway / 8, halfway))
    segmenter = segmenter_for(picture, finder, marks, fill, background)
    rest = part(progress, halfway, 1)
    if seeds is not None:
        return cells_round(as_objects(seeds, picture), segmenter, diameter, rest)
    return segmenter.objects(diameter, rest).labels


def background_of(
    classifier: Classifier | None, stated: int | None, lessons: Sequence[Lesson] = ()
) -> int | None:
    """Tell which label of the strokes is no object, if any is."""
    if classifier is None:
        return stated
    check_background(classifier.labels, stated)
    return (
        stated
        or replace(classifier, lessons={"": (*classifier.all_lessons, *lessons)}).background
        or None
    )


def objects_in(
    picture: Picture,
    find: Callable[[Progress], Objects],
    fill: Fill | None,
    background: int | None = None,
    accepted: AnyArray | None = None,
    progress: Progress = silent,
) -> Objects:
    """Find objects, or take them from a fill by regions.

    `accepted` is a fill that the user has approved, so the objects keep to it wherever it is not 0.
    """
    approved = None
    if accepted is not None and accepted.any():
        approved = as_objects(accepted, picture, background=background)
        if approved.is_numbered and accepted.all():
            return _parts_of(approved)
    if fill and not fill.classifier:
        check_labels(fill.labels, background)
        objects = _parts_of(as_objects(fill.to_array(progress), picture, background=background))
    else:
        objects = find(progress)
    return objects if approved is None else _keeping_to(objects, approved)


def with_classes(objects: Objects, fill: Fill | None, background: int | None = None) -> Objects:
    """Give each object its class, if the fill has several kinds of object or names for them.

    An object that lies on the background alone has none.
    """
    if not (fill and fill.classifier):
        return objects
    background = background or fill.classifier.background
    if {*fill.classifier.names} <= {background} and np.count_nonzero(fill.labels != background) < 2:
        return objects
    labels = fill.to_array()
    labels = labels * (labels != background)
    classes = classes_of(objects, labels, fill.classifier.names).drop_duplicates("label")
    features = objects.features.drop(columns="class", errors="ignore")
    return replace(
        objects, features=features.join(classes.set_index("label")["class"], how="outer")
    )


def _parts_of(regions: Objects) -> Objects:
    """A label that is one thing stays whole. One that is many is parted at its necks."""
    labels = regions.labels if regions.is_numbered else split_objects(regions)
    return Objects(labels, regions.geometry)


def _keeping_to(objects: Objects, approved: Objects) -> Objects:
    """Drop the objects that lie on a fill's background, and add its areas that hold none."""
    labels, areas = np.asarray(objects.labels), split_objects(approved)
    sizes, area_sizes = np.bincount(labels.ravel(), minlength=2), np.bincount(areas.ravel())
    is_background = (approved.labels == 0) & (approved.source != 0)
    is_wrong = 2 * np.bincount(labels[is_background], minlength=len(sizes)) > sizes
    labels = labels * ~is_wrong[labels]
    is_added = area_sizes >= _SMALLEST_ADDED * np.median(sizes[1:])
    is_added[0] = is_added[areas[labels != 0]] = False
    numbers = is_added * (len(sizes) - 1 + np.cumsum(is_added))
    return replace(objects, source=labels + numbers.astype(labels.dtype)[areas])
