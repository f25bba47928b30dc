"""Making a classifier from strokes and outlined objects on any number of images."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from ..core.errors import InputError
from ..core.exposure import Exposure
from ..core.image_kind import ImageKind
from ..core.progress import Progress, each, part, silent
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_picture
from ..objects.marks import Lesson, lessons_in
from ..probes.selection import ProbeChoice
from .classifier import Classifier, fit_classifier, free_name, read_marks, trained
from .classifying import with_class_examples
from .examples import Examples, gather_examples
from .pyramid import Features, FeatureSettings
from .scaling import exposure_for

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


def _as_list(images: Any) -> Sequence[Any]:
    """Tell a list of images from one image, which may itself be a list of rows."""
    is_list = isinstance(images, list | tuple)
    return (
        images if is_list and not any(isinstance(row, list | tuple) for row in images) else [images]
    )
