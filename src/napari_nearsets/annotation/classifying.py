"""Giving every object a class from a few examples of each."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from ..core.boxes import corner_of, read_box
from ..core.errors import InputError
from ..core.picture import Picture
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from ..objects.learning import Finder
from ..objects.marks import marks_of
from ..objects.model import Objects, as_objects
from ..objects.segmentation import Segmenter
from .classifier import Classifier, free_name
from .object_classes import class_names, classified, round_strokes, taught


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
        objects = with_class_marks(as_objects(outlined, picture), named or {})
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
        classes = taught(None, "", picture, objects := with_class_marks(objects, examples))
    if not (classes and classes.names):
        raise InputError("There are no examples of any class. Name a few objects of each.")
    table = classified(classes, picture, objects)
    return table.set_index(list(table.columns[:-1]))["class"]


def with_class_marks(objects: Objects, named: Mapping[int, str]) -> Objects:
    """Mark a pixel of each named label, at the first time point that has it."""
    boxes, marks = objects.table.drop_duplicates("label").set_index("label")["box"], []
    for label, name in named.items():
        if label not in boxes:
            raise InputError(f"No object has the label {label}, so it is no example of {name!r}.")
        pixel = np.argwhere(read_box(objects.labels, boxes[label]) == label)[0]
        marks.append((tuple((pixel + corner_of(boxes[label])).tolist()), str(name)))
    return replace(objects, class_marks=marks)
