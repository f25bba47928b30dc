"""What strokes say of each label's looks, to apply to other images and to keep."""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ..core.arrays import AnyArray, Integers, Mask, Singles
from ..core.boxes import assemble
from ..core.cache import fingerprint
from ..core.errors import DownloadNeeded, InputError
from ..core.exposure import Exposure
from ..core.image_kind import ImageKind
from ..core.picture import Picture
from ..core.progress import Progress, each, silent
from ..io.failures import FilePath
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from ..objects.model import named_background
from ..probes.selection import ProbeChoice
from .examples import Examples, gather_examples
from .fill import Contradiction, Fill
from .finding import objects_of
from .fitting import fit
from .prediction import ClassifierPrediction, as_probabilities
from .pyramid import Features, FeatureSettings
from .storage import Learned, read_classifier, write_classifier

_FEWEST_SUSPECTS, _SUSPECT_SHARE = 3, 0.1
"""A stroke is pointed out once so many of its examples, and this share of them, are suspect."""
_RARE = 0.35
"""A label with less than this share of the image is not taken for the background."""
_SAME_COLOUR, _OTHER_BRIGHTNESS, _OTHER_TEXTURE = 0.95, 1.25, 1.5
"""The cosine above which two colours are one, and the ratios from which the others differ."""


@dataclass(frozen=True, eq=False)
class Classifier(Learned):
    """What strokes have taught of each label's looks. It never changes.

    Get one from `learn`, `load_classifier` or `Propagator.learn`.

    Examples
    --------
    >>> image = np.repeat([[0.0, 1.0]], 20, axis=1)
    >>> classifier = learn(image, np.repeat([[1, 0, 2, 0]], 10, axis=1))
    >>> classifier.labels, classifier.background
    (array([1, 2]), 1)
    """

    contradictions: Mapping[str, tuple[Contradiction, ...]] = field(default_factory=dict)
    """For each image, the strokes that look like another label than their own."""

    @property
    def labels(self) -> Integers:
        """The labels that it gives, ascending."""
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
        """The label named "background"; else the lowest, unless it is rare; else the commonest."""
        if (named := named_background(self.names)) is not None:
            return named
        shares = self.model.shares
        return int(self.labels[0 if shares[0] > _RARE else shares.argmax()])

    @property
    def fingerprint(self) -> str:
        """A short text that changes with anything that decides its results. Saving keeps it."""
        settings = self.settings
        return fingerprint(
            self.model, settings, settings.keys, self.kind, self.exposure, self.names
        )

    def __str__(self) -> str:
        used = [f"{name} ({weight:.0%})" for name, weight in self.weights.items() if weight]
        text = f"Goes by {', '.join(used)}."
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
        >>> image = np.repeat([[0.0, 1.0]], 20, axis=1)
        >>> learn(image, np.repeat([[1, 0, 0, 2]], 10, axis=1)).probabilities(image).shape
        (2, 1, 40)
        """
        picture, count = self.prepare(image, **options), len(self.labels)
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
        progress: Progress = silent,
        **options: Unpack[ImageOptions],
    ) -> AnyArray:
        """Find the separate objects of an image.

        Parameters
        ----------
        image, progress, **options
            As for `apply`.
        background
            The label that is no object. By default it is the classifier's `background`.

        Returns
        -------
        array
            Objects numbered from 1, with 0 for the background, as from `segment_objects`.

        Examples
        --------
        >>> from skimage import data
        >>> coins, scribbles = data.coins()[:95], np.zeros((95, 384), np.uint8)
        >>> scribbles[88:91, 20:360], scribbles[52:55, 32:58] = 1, 2
        >>> int(learn(coins, scribbles).objects(coins).max())
        6
        """
        background = self.background if background is None else background
        return objects_of(self.fill(image, **options), background, None, progress).labels

    def updated(
        self,
        image: ImageLike,
        scribbles: LabelsLike,
        *,
        name: str | None = None,
        progress: Progress = silent,
        **options: Unpack[ImageOptions],
    ) -> "Classifier":
        """Learn from more strokes.

        Parameters
        ----------
        image, progress, **options
            As for `apply`.
        scribbles
            Labels of the image's shape, or their file, with 0 where nothing is painted.
        name
            The strokes replace any earlier ones under this name. By default they replace only
            those on a file of the same name and the same pixels.

        Returns
        -------
        Classifier
            A new one, which has at least two labels.

        Examples
        --------
        >>> list(learn([[0, 9, 5]], [[1, 2, 0]]).updated([[0, 9, 5]], [[0, 0, 3]]).examples)
        ['image 1', 'image 2']
        """
        picture = self.prepare(image, **options)
        painted = as_labels(scribbles, picture.shape, "scribbles")
        examples = gather_examples(Features(picture, self.settings), painted, progress)
        name = name or _name_of(image, self.examples, examples)
        return checked(self.with_examples(name, examples))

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
        >>> both = learn([[0, 9, 5]], [[1, 2, 0]]).updated([[0, 9, 5]], [[0, 0, 3]])
        >>> both.with_examples("image 2", None).labels
        array([1, 2])
        """
        every = {**self.examples, name: examples}
        kept = {image: sample for image, sample in every.items() if sample}
        return fit_classifier(kept, self.settings, self.kind, self.exposure).named(self.names)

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
        >>> image = np.random.default_rng(0).random((1, 4, 3))
        >>> learn(image, [[1, 0, 0, 2]], channels=["red"]).prepare(image).channel_names
        ('red',)
        """
        self._check_probes()
        return self.exposure.applied_to(self.kind.matched(as_picture(image, **options)))

    def save(self, path: FilePath) -> None:
        """Write it to one file, whole or not at all.

        Parameters
        ----------
        path
            Its usual suffix is `.nearsets`.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     learn([[0, 9]], [[1, 2]]).save(f"{folder}/cells.nearsets")
        """
        write_classifier(path, self)

    def _check_probes(self) -> None:
        if self.probe_keys not in (None, keys := self.settings.lasting_keys):
            raise InputError(
                "This classifier learned with other versions of its probes "
                f"({', '.join(self.probe_keys or ())}) than are registered now "
                f"({', '.join(keys)}). Register those, or learn from the strokes again."
            )


def learn(
    images: ImageLike | Sequence[ImageLike],
    scribbles: LabelsLike | Sequence[LabelsLike],
    *,
    names: Mapping[int, str] | None = None,
    window: int | None = None,
    probes: ProbeChoice = None,
    plain: bool = True,
    progress: Progress = silent,
    **options: Unpack[ImageOptions],
) -> Classifier:
    """Fit a classifier to strokes on one image, or on each of a list of images.

    Parameters
    ----------
    images, **options
        As for `as_picture`. The classifier remembers which `channels` were chosen.
    scribbles
        For each image, labels of its shape, or their file, with 0 where nothing is painted.
    names
        What the labels stand for, such as `{1: "background", 2: "nucleus"}`.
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
    sources, strokes = _as_list(images), _as_list(scribbles)
    if not len(sources) == len(strokes) > 0:
        raise InputError("Give one image and its scribbles, or two lists of equal length.")
    settings, lessons = FeatureSettings.of(window, probes, plain), []
    for source, labels in zip(sources, strokes, strict=True):
        picture = as_picture(source, **options)
        painted = as_labels(labels, picture.shape, "scribbles")
        lessons.append((len(np.unique(np.asarray(painted[painted > 0]))), source, picture, painted))
    # The image with the most labels sets the scale, since another may be an empty field.
    lessons.sort(key=lambda lesson: -lesson[0])
    kind, exposure = ImageKind.of(lessons[0][2]), Exposure.of(lessons[0][2])
    examples: dict[str, Examples] = {}
    for (count, source, picture, painted), share in each(lessons, progress):
        if count or not examples:
            features = Features(exposure.applied_to(kind.matched(picture)), settings)
            sample = gather_examples(features, painted, share)
            exposure = exposure if examples else exposure_for(sample, exposure, settings, kind)
            examples[_name_of(source, examples)] = sample
    return checked(fit_classifier(examples, settings, kind, exposure)).named(names or {})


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
    examples = dict(sorted(examples.items()))
    model, suspect = fit(Examples.joined([*examples.values()]), settings)
    contradictions = {}
    for name, sample in examples.items():
        in_image, suspect = np.split(suspect, [len(sample.labels)])
        contradictions[name] = tuple(_contradictions(sample, in_image))
    keys = settings.lasting_keys
    return Classifier(model, examples, settings, kind, exposure, keys, {}, contradictions)


def fill_by(
    classifier: Classifier, features: Features, painted: AnyArray | None, name: str = ""
) -> Fill:
    """Make a classifier's fill of a prepared image, which it may know by `name`."""
    labels = classifier.labels
    if painted is not None and labels.max() > np.iinfo(painted.dtype).max:
        painted = painted.astype(labels.dtype)
    prediction = ClassifierPrediction(features, classifier.model, painted)
    return Fill(prediction, labels, painted, classifier, classifier.contradictions.get(name, ()))


def checked(classifier: Classifier) -> Classifier:
    """Refuse a classifier that would give every pixel the same label."""
    if len(classifier.labels) < 2:
        raise InputError("A classifier needs two labels. Mark the background too, in another.")
    return classifier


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


def _contradictions(examples: Examples, suspect: Mask) -> Iterator[Contradiction]:
    for stroke in np.unique(examples.strokes[suspect]):
        members = (examples.strokes == stroke) & (examples.labels > 0)
        wrong = np.flatnonzero(members & suspect)
        if len(wrong) >= max(_FEWEST_SUSPECTS, _SUSPECT_SHARE * members.sum()):
            middle = wrong[len(wrong) // 2]
            position = tuple(examples.positions[:, middle].tolist())
            yield Contradiction(int(examples.labels[middle]), position)


def _as_list(images: Any) -> Sequence[Any]:
    """Tell a list of images from one image, which may itself be a list of rows."""
    is_list = isinstance(images, list | tuple)
    return (
        images if is_list and not any(isinstance(row, list | tuple) for row in images) else [images]
    )


def _name_of(image: object, taken: Mapping[str, Examples], new: Examples | None = None) -> str:
    """Find a free name for an image, or the name under which the same file has `new`'s pixels.

    A file goes by its name alone, since its folders would tell of the user's machine.
    """
    if not isinstance(image, str | os.PathLike):
        return next(name for k in itertools.count(1) if (name := f"image {k}") not in taken)
    names = (Path(image).name + f" ({k})" * (k > 1) for k in itertools.count(1))
    return next(n for n in names if n not in taken or (new and new.image == taken[n].image))
