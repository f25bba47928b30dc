"""What strokes and outlined objects have taught, to apply to other images and to keep."""

import itertools
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from ..core.arrays import AnyArray, Integers, Mask
from ..core.boxes import assemble
from ..core.cache import fingerprint
from ..core.errors import DownloadNeeded, InputError
from ..core.exposure import Exposure
from ..core.image_kind import ImageKind
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..io.failures import FilePath
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from ..objects.learning import cover_of_strokes, finder_for
from ..objects.marks import Lesson, lessons_in, marks_of
from ..objects.model import as_objects, named_background
from .examples import Examples, gather_examples
from .fill import Contradiction, Fill
from .finding import segmenter_for
from .fitting import Model, fit
from .prediction import ClassifierPrediction, as_probabilities
from .pyramid import Features, FeatureSettings
from .storage import Learned, read_classifier, write_classifier
from .strokes import NothingPainted, check_background

_FEWEST_SUSPECTS, _SUSPECT_SHARE = 3, 0.1
"""A stroke is pointed out once so many of its examples, and this share of them, are suspect."""
_ONLY_OBJECTS = "This classifier has seen no strokes, so it gives no classes. Ask for objects."
_RARE = 0.35
"""A label with less than this share of the image is not taken for the background."""


@dataclass(frozen=True, eq=False)
class Classifier(Learned):
    """What strokes and outlined objects have taught. It never changes.

    Get one from `learn`, `load_classifier` or `Propagator.learn`.

    Examples
    --------
    >>> from napari_nearsets import learn
    >>> image = np.repeat([[0.0, 1.0]], 20, axis=1)
    >>> classifier = learn(image, np.repeat([[1, 0, 2, 0]], 10, axis=1))
    >>> classifier.labels, classifier.background
    (array([1, 2]), 1)
    """

    contradictions: Mapping[str, tuple[Contradiction, ...]] = field(default_factory=dict)
    """For each image, the strokes that look like another label than their own."""

    @property
    def labels(self) -> Integers:
        """The labels that it gives, ascending. There are none if it has seen no strokes."""
        return self.model.labels

    @property
    def window(self) -> int:
        """The tile size that counts most. `weights` has them all."""
        return self.settings.windows[self.model.weights.argmax()]

    @property
    def weights(self) -> dict[str, float]:
        """How much each tile size, and any chosen probes, count."""
        names = [f"{window} px" for window in self.settings.plain_windows]
        names.append(", ".join(self.settings.probes or ()))
        return dict(zip(names, self.model.weights.tolist(), strict=False))

    @property
    def keeps_scale(self) -> bool:
        """Whether new images keep the first one's gain, and are not scaled by what they show."""
        return self.exposure.rule != "follow"

    @property
    def background(self) -> int:
        """The label named "background"; else the lowest, unless it is rare; else the commonest.

        In a crowded field the background is rare too, so the lowest label also stays the background
        if the objects are seen to lie under the other. Strokes of one label alone mark objects, and
        the background is then 0.
        """
        if (named := named_background(self.names)) is not None:
            return named
        if not (shares := self.model.shares)[1:].size:
            return 0
        lowest, commonest = int(self.labels[0]), int(self.labels[shares.argmax()])
        if shares[0] > _RARE:
            return lowest
        cover = cover_of_strokes(self.all_lessons)
        return lowest if cover.get(lowest, 1) < cover.get(commonest, 0) else commonest

    @property
    def all_lessons(self) -> list[Lesson]:
        """The marked parts of all images, from which the object network learns."""
        return [lesson for lessons in self.lessons.values() for lesson in lessons]

    @property
    def fingerprint(self) -> str:
        """A short text that changes with anything that decides its results. Saving keeps it."""
        settings = self.settings
        parts: tuple[object, ...] = (
            self.model,
            settings,
            settings.keys,
            self.kind,
            self.exposure,
            self.names,
        )
        parts += (self.object_classes,) * bool(self.object_classes)
        return fingerprint(*parts, *sorted(lesson.key for lesson in self.all_lessons))

    def __str__(self) -> str:
        used = [f"{name} ({weight:.0%})" for name, weight in self.weights.items() if weight]
        text = f"Goes by {', '.join(used)}." if used else "Finds objects only."
        if count := sum(int(lesson.marks.max(initial=0)) for lesson in self.all_lessons):
            text += f" It has learned from {count:,} outlined objects."
        if self.object_classes and (classes := self.object_classes.names):
            text += f" It sorts objects into {', '.join(classes)}."
        if self.exposure.rule == "keep":
            text += (
                " Only brightness tells some labels apart, so it keeps its own scale: "
                "other images need the same exposure."
            )
        return text

    def named(self, names: Mapping[int, str]) -> "Classifier":
        """Give the labels new names.

        Parameters
        ----------
        names
            What the labels stand for. Labels that are left out lose their names.

        Returns
        -------
        Classifier

        Examples
        --------
        >>> from napari_nearsets import learn
        >>> learn([[0, 0, 9, 9]], [[1, 0, 0, 2]]).named({2: "background"}).background
        2
        """
        return replace(self, names={int(label): str(name) for label, name in names.items() if name})

    def apply(
        self, image: ImageLike, *, progress: Progress = silent, **options: Unpack[ImageOptions]
    ) -> AnyArray:
        """Label an image.

        Parameters
        ----------
        image, **options
            As for `as_picture`. It may have any size, but needs the channels and the magnification
            that were learned from. Channels that were chosen then are chosen again.
        progress
            Called with the share of the work that is done.

        Returns
        -------
        array
            Labels of the image's shape, with 0 at missing pixels; a dask array if it is lazy.

        Examples
        --------
        >>> from napari_nearsets import learn
        >>> image = np.repeat([[0.0, 1.0]], 20, axis=1)
        >>> learn(image, np.repeat([[1, 0, 0, 2]], 10, axis=1)).apply(1 - image)[0, 5::25]
        array([2, 1], dtype=uint8)
        """
        return self.fill(image, **options).to_array(progress)

    def fill(
        self, image: ImageLike, scribbles: LabelsLike | None = None, **options: Unpack[ImageOptions]
    ) -> Fill:
        """Label an image as `apply` does, but only those parts that are later asked for.

        Parameters
        ----------
        image, **options
            As for `apply`.
        scribbles
            Strokes on this image. They keep their label and count nearby, but teach nothing.

        Returns
        -------
        Fill
            It can draw any part of itself, and knows where it is uncertain.

        Examples
        --------
        >>> from napari_nearsets import learn
        >>> image = np.repeat([[0.0, 1.0]], 20, axis=1)
        >>> classifier = learn(image, np.repeat([[1, 0, 0, 2]], 10, axis=1))
        >>> classifier.fill(image, np.repeat([[0, 0, 0, 7]], 10, axis=1)).to_array()[0, 5::10]
        array([1, 1, 2, 7])
        """
        picture = self.prepare(image, **options)
        painted = None if scribbles is None else as_labels(scribbles, picture.shape, "scribbles")
        return fill_by(self, Features(picture, self.settings), painted)

    def probabilities(
        self, image: ImageLike, *, progress: Progress = silent, **options: Unpack[ImageOptions]
    ) -> AnyArray:
        """Estimate the probability of each label at each pixel.

        Parameters
        ----------
        image, progress, **options
            As for `apply`.

        Returns
        -------
        array
            A map for each of `labels`, as (labels, *shape), with NaN at missing pixels.

        Examples
        --------
        >>> from napari_nearsets import learn
        >>> image = np.repeat([[0.0, 1.0]], 20, axis=1)
        >>> learn(image, np.repeat([[1, 0, 0, 2]], 10, axis=1)).probabilities(image).shape
        (2, 1, 40)
        """
        picture, count = checked(self).prepare(image, **options), len(self.labels)
        prediction = ClassifierPrediction(Features(picture, self.settings), self.model)
        return assemble(
            lambda box: as_probabilities(prediction.scores(box[1:])),
            (count, *picture.shape),
            np.float32,
            lazy=picture.is_lazy,
            side=(count, *prediction.block_shape),
            progress=progress,
        )

    def objects(
        self,
        image: ImageLike,
        *,
        background: int | None = None,
        diameter: float | None = None,
        progress: Progress = silent,
        **options: Unpack[ImageOptions],
    ) -> AnyArray:
        """Find the separate objects of an image.

        If it has seen only strokes, the object network first learns from those, for some seconds.

        Parameters
        ----------
        image, progress, **options
            As for `apply`.
        background
            The label that is no object. By default it is the classifier's `background`.
        diameter
            As for `segment_objects`.

        Returns
        -------
        array
            Objects numbered from 1, with 0 for the background, as from `segment_objects`.

        Examples
        --------
        >>> from napari_nearsets import learn
        >>> from skimage import data
        >>> coins, scribbles = data.coins()[:95], np.zeros((95, 384), np.uint8)
        >>> scribbles[88:91, 20:360], scribbles[52:55, 32:58] = 1, 2
        >>> int(learn(coins, scribbles).objects(coins).max())
        6
        """
        check_background(self.labels, background)
        picture, background = self.channels_of(image, **options), background or self.background
        finder = finder_for(self.all_lessons, background, self.finder, part(progress, 0, 0.5))
        fill = self.fill(picture) if len(self.labels) > 1 else None
        segmenter = segmenter_for(picture, finder, None, fill, background)
        return segmenter.objects(diameter, part(progress, 0.5, 1)).labels

    def updated(
        self,
        image: ImageLike,
        scribbles: LabelsLike | None = None,
        *,
        objects: LabelsLike | None = None,
        accepted: LabelsLike | None = None,
        name: str | None = None,
        progress: Progress = silent,
        **options: Unpack[ImageOptions],
    ) -> "Classifier":
        """Learn from one more image.

        Parameters
        ----------
        image, progress, **options
            As for `apply`.
        scribbles, objects, accepted
            As for `learn`.
        name
            The examples replace any earlier ones under this name. By default they replace only
            those on a file of the same name and the same pixels.

        Returns
        -------
        Classifier
            A new one.

        Examples
        --------
        >>> from napari_nearsets import learn
        >>> list(learn([[0, 9, 5]], [[1, 2, 0]]).updated([[0, 9, 5]], [[0, 0, 3]]).examples)
        ['image 1', 'image 2']
        """
        picture = self.channels_of(image, **options)
        painted, marks = read_marks(picture, scribbles, objects, accepted)
        features, classifier = Features(self.prepare(picture), self.settings), self
        lessons = tuple(lessons_in(picture, marks))
        name = name or free_name(image, self._other_images(image, features.fingerprint(), lessons))
        if painted is not None or not (marks > 0).any():
            strokes = as_labels(0 * marks if painted is None else painted)
            classifier = self.with_examples(name, gather_examples(features, strokes, progress))
        return trained(replace(classifier, lessons={**self.lessons, name: lessons}), progress)

    def with_examples(self, name: str, examples: Examples | None) -> "Classifier":
        """Fit anew, with other examples for one image.

        Parameters
        ----------
        name
            The image's name in `examples`.
        examples
            Its new examples, or None to forget the image.

        Returns
        -------
        Classifier

        Examples
        --------
        >>> from napari_nearsets import learn
        >>> both = learn([[0, 9, 5]], [[1, 2, 0]]).updated([[0, 9, 5]], [[0, 0, 3]])
        >>> both.with_examples("image 2", None).labels
        array([1, 2])
        """
        every = {**self.examples, name: examples}
        kept = {image: sample for image, sample in every.items() if sample}
        fitted = fit_classifier(kept, self.settings, self.kind, self.exposure)
        others = "names", "lessons", "finder", "object_classes"
        return replace(fitted, **{name: getattr(self, name) for name in others})

    def prepare(self, image: ImageLike, **options: Unpack[ImageOptions]) -> Picture:
        """Choose this classifier's channels of an image, and put them on its scale.

        Parameters
        ----------
        image, **options
            As for `apply`.

        Returns
        -------
        Picture

        Examples
        --------
        >>> from napari_nearsets import learn
        >>> image = np.random.default_rng(0).random((1, 4, 3))
        >>> learn(image, [[1, 0, 0, 2]], channels=["red"]).prepare(image).channel_names
        ('red',)
        """
        self._check_probes()
        return self.exposure.applied_to(self.channels_of(image, **options))

    def channels_of(self, image: ImageLike, **options: Unpack[ImageOptions]) -> Picture:
        """Choose this classifier's channels of an image, as they are.

        Parameters
        ----------
        image, **options
            As for `apply`.

        Returns
        -------
        Picture

        Examples
        --------
        >>> from napari_nearsets import learn
        >>> learn([[0, 9]], [[1, 2]]).channels_of([[0, 0, 5]]).shape
        (1, 3)
        """
        return self.kind.matched(as_picture(image, **options))

    def save(self, path: FilePath) -> None:
        """Write it to one file, whole or not at all.

        Parameters
        ----------
        path
            Its usual suffix is `.nearsets`.

        Examples
        --------
        >>> from napari_nearsets import learn
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     learn([[0, 9]], [[1, 2]]).save(f"{folder}/cells.nearsets")
        """
        write_classifier(path, self)

    def _other_images(self, image: object, checksum: str, lessons: Sequence[Lesson]) -> set[str]:
        """Name the images that it knows, but for those with the pixels of a file."""
        same = {name for name, examples in self.examples.items() if examples.image == checksum}
        for name, known in self.lessons.items():
            if any(np.array_equal(a.pixels, b.pixels) for a in known for b in lessons):
                same.add(name)
        every = {*self.examples, *self.lessons}
        return every - same if isinstance(image, str | os.PathLike) else every

    def _check_probes(self) -> None:
        if self.probe_keys not in (None, keys := self.settings.lasting_keys):
            raise InputError(
                "This classifier learned with other versions of its probes "
                f"({', '.join(self.probe_keys or ())}) than are registered now "
                f"({', '.join(keys)}). Register those, or learn from the strokes again."
            )


def load_classifier(path: FilePath) -> Classifier:
    """Read what `Classifier.save` wrote. The file holds numbers and text, and never any code.

    Parameters
    ----------
    path
        A `.nearsets` file. Any probes of your own that it uses must be registered first, with the
        versions that they had.

    Returns
    -------
    Classifier

    Examples
    --------
    >>> from napari_nearsets import learn
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     learn([[0, 9]], [[1, 2]], names={2: "cell"}).save(f"{folder}/cells.nearsets")
    ...     load_classifier(f"{folder}/cells.nearsets").names
    {2: 'cell'}
    """
    classifier = Classifier(**vars(read_classifier(path)))
    with suppress(DownloadNeeded):  # The download is offered when the classifier is first used.
        classifier._check_probes()
    return classifier


def fit_classifier(
    examples: Mapping[str, Examples], settings: FeatureSettings, kind: ImageKind, exposure: Exposure
) -> Classifier:
    # Sorting by name makes the order in which the images were painted change nothing.
    examples, keys = dict(sorted(examples.items())), settings.lasting_keys
    if not examples:
        nothing = Model(np.empty(0, int), (), np.empty(0), np.empty(0, np.float32), np.empty(0))
        return Classifier(nothing, {}, settings, kind, exposure, keys)
    model, suspect = fit(Examples.joined([*examples.values()]), settings)
    contradictions = {}
    for name, sample in examples.items():
        in_image, suspect = np.split(suspect, [len(sample.labels)])
        contradictions[name] = tuple(_contradictions(sample, in_image))
    return Classifier(
        model, examples, settings, kind, exposure, keys, contradictions=contradictions
    )


def blank_classifier(picture: Picture) -> Classifier:
    """Make one for images like this, which has not learned anything yet."""
    return fit_classifier(
        {}, FeatureSettings.of(None, None, True), ImageKind.of(picture), Exposure.of(picture)
    )


def fill_by(
    classifier: Classifier, features: Features, painted: AnyArray | None, name: str = ""
) -> Fill:
    """Make a classifier's fill of a prepared image, which it may know by `name`."""
    if not len(labels := classifier.labels):
        raise NothingPainted(_ONLY_OBJECTS)
    if painted is not None and labels.max() > np.iinfo(painted.dtype).max:
        painted = painted.astype(labels.dtype)
    prediction = ClassifierPrediction(features, classifier.model, painted)
    return Fill(prediction, labels, painted, classifier, classifier.contradictions.get(name, ()))


def checked(classifier: Classifier) -> Classifier:
    """Refuse a classifier that would give every pixel the same label."""
    if not len(classifier.labels):
        raise InputError(_ONLY_OBJECTS)
    if len(classifier.labels) < 2:
        raise InputError("A classifier needs two labels. Mark the background too, in another.")
    return classifier


def _contradictions(examples: Examples, suspect: Mask) -> Iterator[Contradiction]:
    for stroke in np.unique(examples.strokes[suspect]):
        members = (examples.strokes == stroke) & (examples.labels > 0)
        wrong = np.flatnonzero(members & suspect)
        if len(wrong) >= max(_FEWEST_SUSPECTS, _SUSPECT_SHARE * members.sum()):
            middle = wrong[len(wrong) // 2]
            position = tuple(examples.positions[:, middle].tolist())
            yield Contradiction(int(examples.labels[middle]), position)


def read_marks(
    picture: Picture,
    scribbles: LabelsLike | None,
    objects: LabelsLike | None,
    accepted: LabelsLike | None,
) -> tuple[AnyArray | None, AnyArray]:
    """Read an image's strokes, and all that is marked on it."""
    if objects is not None and accepted is not None:
        raise InputError("Give an image's `objects` if all are outlined, or else `accepted` ones.")
    painted = None if scribbles is None else as_labels(scribbles, picture.shape, "scribbles")
    given = accepted if objects is None else objects
    outlined = None if given is None else as_objects(given, picture).labels
    marks = marks_of(outlined, painted, is_complete=objects is not None)
    if marks is None:
        raise InputError("There is nothing to learn from. Give scribbles or outlined objects.")
    return painted, marks


def with_lessons(
    classifier: Classifier, name: str, picture: Picture, marks: AnyArray | None
) -> Classifier:
    """Keep what is marked on an image under its name, for the object network to learn from."""
    lessons = () if marks is None else tuple(lessons_in(classifier.channels_of(picture), marks))
    return replace(classifier, lessons={**classifier.lessons, name: lessons})


def trained(
    classifier: Classifier, progress: Progress, background: int | None = None
) -> Classifier:
    """Let the object network learn now if objects are outlined. Strokes may be for areas alone."""
    lessons = classifier.all_lessons
    if not any(lesson.marks.max() > 0 for lesson in lessons):
        if classifier.object_classes and not len(classifier.labels):
            return classifier
        if not len(classifier.labels):
            raise NothingPainted("Nothing is painted or outlined, so there is nothing to learn.")
        return checked(classifier)
    finder = finder_for(lessons, background or classifier.background, classifier.finder, progress)
    return replace(classifier, finder=finder)


def free_name(image: object, taken: Collection[str]) -> str:
    """Name an image. A file goes by its name alone, as its folders tell of the user's machine."""
    if not isinstance(image, str | os.PathLike):
        return next(name for k in itertools.count(1) if (name := f"image {k}") not in taken)
    names = (Path(image).name + f" ({k})" * (k > 1) for k in itertools.count(1))
    return next(name for name in names if name not in taken)
