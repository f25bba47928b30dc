"""Making a classifier from strokes and outlined objects on any number of images."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from ..core.boxes import corner_of, read_box
from ..core.errors import InputError
from ..core.exposure import Exposure
from ..core.image_kind import ImageKind
from ..core.picture import Picture
from ..core.progress import Progress, each, part, silent
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from ..objects.learning import Finder
from ..objects.marks import Lesson, lessons_in, marks_of
from ..objects.model import Objects, as_objects
from ..objects.segmentation import Segmenter
from ..probes.selection import ProbeChoice
from .classifier import Classifier, exposure_for, fit_classifier, free_name, read_marks, trained
from .examples import Examples, gather_examples
from .object_classes import class_names, classified, round_strokes, taught
from .pyramid import Features, FeatureSettings

Annotations = LabelsLike | Sequence[LabelsLike | None] | None


def learn(
    images: ImageLike | Sequence[ImageLike],
    scribbles: Annotations = None,
    *,
    objects: Annotations = None,
    accepted: Annotations = None,
    names: Mapping[int, str] | None = None,
    classes: Mapping[int, str] | Sequence[Mapping[int, str] | None] | None = None,
    window: int | None = None,
    probes: ProbeChoice = None,
    plain: bool = True,
    progress: Progress = silent,
    **options: Unpack[ImageOptions],
) -> Classifier:
    """Learn from strokes or outlined objects on one image, or on each of a list of images.

    Parameters
    ----------
    images, **options
        As for `as_picture`. The classifier remembers which `channels` were chosen.
    scribbles
        For each image, labels of its shape, or their file, with 0 where nothing is painted.
    objects
        For each image or crop, labels in which every object is outlined. The object network learns
        from them for some seconds. Some forty objects are enough.
    accepted
        The same, where only some objects are outlined. In any list, None stands for nothing.
    names
        What the labels stand for, such as `{1: "background", 2: "nucleus"}`. Objects under
        the strokes of several named kinds are examples of those classes.
    classes
        For each image, the classes of some of its outlined objects, by label: `{7: "mitotic"}`.
    window, probes, plain
        As for `Propagator`. By default the strokes choose the tile sizes.
    progress
        Called with the share of the work that is done.

    Returns
    -------
    Classifier

    Examples
    --------
    >>> stripes = np.repeat([[0.0, 1.0, 0.0, 1.0]], 20, axis=1)
    >>> scribbles = np.zeros((1, 80), np.uint8)
    >>> scribbles[0, 5:15], scribbles[0, 25:35] = 1, 2
    >>> learn(stripes, scribbles).apply(1 - stripes)[0, 10::20]
    array([2, 1, 2, 1], dtype=uint8)
    """
    sources = _as_list(images)
    columns = [
        [None] * len(sources) if given is None else _as_list(given)
        for given in (scribbles, objects, accepted)
    ]
    given_classes = [None] * len(sources) if classes is None else _as_list(classes)
    if not sources or any(len(column) != len(sources) for column in (*columns, given_classes)):
        raise InputError("Give one image and its scribbles or objects, or lists of equal length.")
    settings, annotated = FeatureSettings.of(window, probes, plain), []
    for source, *given in zip(sources, *columns, strict=True):
        painted, marks = read_marks(picture := as_picture(source, **options), *given)
        count = 0 if painted is None else len(np.unique(np.asarray(painted[painted != 0])))
        annotated.append((count, source, picture, painted, marks))
    # The image with the most labels sets the scale, since another may be an empty field.
    annotated.sort(key=lambda entry: -entry[0])
    kind, exposure = ImageKind.of(annotated[0][2]), Exposure.of(annotated[0][2])
    examples: dict[str, Examples] = {}
    lessons: dict[str, tuple[Lesson, ...]] = {}
    for (count, source, picture, painted, marks), share in each(annotated, part(progress, 0, 0.1)):
        picture, name = kind.matched(picture), free_name(source, lessons)
        if parts := tuple(lessons_in(picture, marks)):
            lessons[name] = parts
        if count and painted is not None:
            sample = gather_examples(
                Features(exposure.applied_to(picture), settings), painted, share
            )
            exposure = exposure if examples else exposure_for(sample, exposure, settings, kind)
            examples[name] = sample
    classifier = fit_classifier(examples, settings, kind, exposure).named(names or {})
    classifier = trained(replace(classifier, lessons=lessons), part(progress, 0.1, 1))
    for source, strokes, complete, some, named in zip(
        sources, *columns, given_classes, strict=True
    ):
        picture = as_picture(source, **(options | {"channels": None}))
        outlined = some if complete is None else complete
        classifier = with_class_examples(classifier, picture, strokes, outlined, named or {})
    return classifier


def with_class_examples(
    classifier: Classifier,
    picture: Picture,
    strokes: LabelsLike | None,
    outlined: LabelsLike | None = None,
    named: Mapping[int, str] | None = None,
) -> Classifier:
    """Add the examples of classes on an image with all its channels, if it has any."""
    names = class_names(classifier.names, classifier.background) if strokes is not None else {}
    if not (names or named):
        return classifier
    painted = None if strokes is None else as_labels(strokes, picture.shape, "scribbles")
    if outlined is not None:
        objects = _with_marks(as_objects(outlined, picture), named or {})
    elif painted is not None and not named:
        picture, painted = round_strokes(picture, painted * np.isin(painted, list(names)))
        finder, chosen = classifier.finder or Finder(), classifier.channels_of(picture)
        objects = Segmenter(chosen, finder, marks_of(None, painted)).objects()
    else:
        raise InputError("`classes` go by the labels of `objects` or `accepted`. Give those too.")
    known = classifier.object_classes
    name = free_name(None, known.examples if known else ())
    return replace(classifier, object_classes=taught(known, name, picture, objects, painted, names))


def classify_objects(
    image: ImageLike,
    labels: LabelsLike | Objects,
    examples: Mapping[int, str] | Classifier,
    **options: Unpack[ImageOptions],
) -> "pd.Series[str]":
    """Give every object a class, from a few examples of each.

    Parameters
    ----------
    image, **options
        As for `as_picture`.
    labels
        The objects, as for `as_objects`.
    examples
        The class of some of them by label, such as `{7: "mitotic", 2: "interphase"}`. Or a
        classifier that has learned such classes on other images.

    Returns
    -------
    pandas.Series
        The class of each label, or of each label and time point.

    Examples
    --------
    >>> image, labels = [[0, 3, 0, 9, 0, 8, 0, 2, 0]], [[0, 1, 0, 2, 0, 3, 0, 4, 0]]
    >>> classify_objects(image, labels, {1: "dim", 2: "bright"}).to_dict()
    {1: 'dim', 2: 'bright', 3: 'bright', 4: 'dim'}
    """
    objects = as_objects(labels, picture := as_picture(image, **options))
    if isinstance(examples, Classifier):
        classes = examples.object_classes
    else:
        classes = taught(None, "", picture, objects := _with_marks(objects, examples))
    if not (classes and classes.names):
        raise InputError("There are no examples of any class. Name a few objects of each.")
    table = classified(classes, picture, objects)
    return table.set_index(list(table.columns[:-1]))["class"]


def _with_marks(objects: Objects, named: Mapping[int, str]) -> Objects:
    """Mark a pixel of each named label, at the first time point that has it."""
    boxes, marks = objects.table.drop_duplicates("label").set_index("label")["box"], []
    for label, name in named.items():
        if label not in boxes:
            raise InputError(f"No object has the label {label}, so it is no example of {name!r}.")
        pixel = np.argwhere(read_box(objects.labels, boxes[label]) == label)[0]
        marks.append((tuple((pixel + corner_of(boxes[label])).tolist()), str(name)))
    return replace(objects, class_marks=marks)


def _as_list(images: Any) -> Sequence[Any]:
    """Tell a list of images from one image, which may itself be a list of rows."""
    is_list = isinstance(images, list | tuple)
    return (
        images if is_list and not any(isinstance(row, list | tuple) for row in images) else [images]
    )
