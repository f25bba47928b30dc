"""What strokes say of each label's looks, to apply to other images and to keep."""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import AnyArray, Integers, Singles
from ..core.boxes import Box, assemble
from ..core.errors import InputError
from ..core.exposure import Exposure
from ..core.image_kind import ImageKind
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..io.sources import as_labels, as_picture
from ..probes.selection import ProbeChoice
from .examples import Examples, gather_examples
from .fill import Contradiction, Fill
from .fitting import Model, fit
from .prediction import ClassifierPrediction, as_probabilities
from .pyramid import FeatureSettings, Pyramid

_FEWEST_CONTRADICTING = 3  # examples, and
_CONTRADICTING_SHARE = 0.1  # this share of a stroke, before it is pointed out
_RARE = 0.35  # of the image
_SAME_COLOUR, _OTHER_BRIGHTNESS, _OTHER_TEXTURE = 0.95, 1.25, 1.5


@dataclass(frozen=True, eq=False)
class Classifier:
    """Get one from `learn`, `load_classifier` or `Propagator.learn`. It never changes."""

    model: Model
    examples: Mapping[str, Examples]
    """Those of each image that it has learned from, by the image's name."""
    settings: FeatureSettings
    kind: ImageKind
    exposure: Exposure
    names: Mapping[int, str] = field(default_factory=dict)
    """What the labels stand for, where the user has said."""
    contradictions: Mapping[str, tuple[Contradiction, ...]] = field(default_factory=dict)
    """For each image, the strokes that look like another label than their own."""

    @property
    def labels(self) -> Integers:
        return self.model.labels

    @property
    def window(self) -> int:
        """The tile size that counts most. `weights` has them all."""
        return self.settings.windows[int(self.model.weights.argmax())]

    @property
    def weights(self) -> dict[str, float]:
        """How much each tile size, and any chosen probes, count: by strokes that were left out."""
        names = [f"{window} px" for window in self.settings.plain_windows]
        names += [", ".join(self.settings.probes)] if self.settings.probes else []
        return dict(zip(names, self.model.weights.tolist(), strict=True))

    @property
    def keeps_scale(self) -> bool:
        """Whether new images keep the first one's gain, and are not scaled by what they show."""
        return self.exposure.rule != "follow"

    def __str__(self) -> str:
        used = [f"{name} ({weight:.0%})" for name, weight in self.weights.items() if weight]
        text = f"Goes by {', '.join(used)}."
        if self.exposure.rule == "keep":
            text += (
                " Only brightness tells some labels apart, so it keeps its own scale: "
                "other images need the same exposure."
            )
        return text

    @property
    def background(self) -> int:
        """The label named "background"; else the lowest, unless it is rare; else the commonest."""
        named = [label for label, name in self.names.items() if name.casefold() == "background"]
        shares = self.model.shares
        return int([*named, self.labels[0 if shares[0] > _RARE else shares.argmax()]][0])

    def named(self, names: Mapping[int, str]) -> "Classifier":
        return replace(self, names={int(label): str(name) for label, name in names.items() if name})

    def apply(self, image: Any, *, progress: Progress = silent, **options: Any) -> AnyArray:
        """Label an image of any size, but of the same kind and magnification.

        The `options` are those of `as_picture`. The result of a lazy image is a dask array.
        """
        return self.fill(image, **options).to_array(progress)

    def fill(self, image: Any, **options: Any) -> Fill:
        """The same as a fill, which can draw any part of itself and knows where it is uncertain."""
        return Fill(self._prediction(image, options), self.labels, classifier=self)

    def probabilities(self, image: Any, *, progress: Progress = silent, **options: Any) -> AnyArray:
        """The estimated probability of each of `labels`, as (labels, *shape); NaN where missing."""
        prediction, count = self._prediction(image, options), len(self.labels)
        return assemble(
            lambda box: as_probabilities(prediction.scores(box[1:])),
            (count, *prediction.picture.shape),
            np.float32,
            lazy=prediction.picture.is_lazy,
            side=(count, *prediction.block_shape),
            progress=progress,
        )

    def objects(
        self,
        image: Any,
        *,
        background: int | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> AnyArray:
        """The separate objects of an image, numbered as by `segment_objects`."""
        from .segmenting import objects_of

        return objects_of(self.fill(image, **options), background, None, progress).labels

    def updated(
        self,
        image: Any,
        scribbles: Any,
        *,
        name: str | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> "Classifier":
        """A classifier that has also learned from these strokes.

        They replace any earlier strokes on an image of the same `name`, by default a file's.
        """
        picture = self.prepare(image, **options)
        painted = as_labels(scribbles, picture.shape, "scribbles")
        found = gather_examples(picture, painted, describer(picture, self.settings), progress)
        return self.with_examples(name or _name_of(image, self.examples), found)

    def with_examples(self, name: str, examples: Examples | None) -> "Classifier":
        """Fitted anew, with these as the examples of one image, or without that image."""
        every = {key: at for key, at in {**self.examples, name: examples}.items() if at is not None}
        return fit_classifier(every, self.settings, self.kind, self.exposure).named(self.names)

    def prepare(self, image: Any, **options: Any) -> Picture:
        """An image with this classifier's channels, on its scale."""
        return self.exposure.applied_to(self.kind.matched(as_picture(image, **options)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to one file, whole or not at all. The usual suffix is `.nearsets`."""
        from .storage import save_classifier

        save_classifier(self, path)

    def _prediction(self, image: Any, options: dict[str, Any]) -> ClassifierPrediction:
        picture = self.prepare(image, **options)
        return ClassifierPrediction(picture, self.model, describer(picture, self.settings))


def learn(
    images: Any,
    scribbles: Any,
    *,
    names: Mapping[int, str] | None = None,
    window: int | None = None,
    probes: ProbeChoice = None,
    plain: bool = True,
    progress: Progress = silent,
    **options: Any,
) -> Classifier:
    """A classifier from strokes on one image, or on each of a list of images.

    Parameters
    ----------
    images, **options
        As for `as_picture`.
    scribbles
        For each image, labels of its shape, or their file, with 0 where nothing is painted.
    names
        What the labels stand for, such as `{1: "background", 2: "nucleus"}`.
    window, probes, plain
        As for `Propagator`. By default the strokes choose the tile sizes.

    Examples
    --------
    >>> stripes = np.repeat([[0.0, 1.0, 0.0, 1.0]], 20, axis=1)
    >>> scribbles = np.zeros((1, 80), np.uint8)
    >>> scribbles[0, 5:15], scribbles[0, 25:35] = 1, 2
    >>> learn(stripes, scribbles).apply(1 - stripes)[0, 10::20]
    array([2, 1, 2, 1], dtype=uint8)
    """
    if not _is_list_of_images(images):
        images, scribbles = [images], [scribbles]
    if not (_is_list_of_images(scribbles) and len(images) == len(scribbles) > 0):
        raise InputError("Give one image and its scribbles, or two lists of equal length.")
    settings = FeatureSettings.of(window, probes, plain)
    pictures = [as_picture(image, **options) for image in images]
    painted = [
        as_labels(at, one.shape, "scribbles") for at, one in zip(scribbles, pictures, strict=True)
    ]
    # The image with the most labels sets the scale: another may be an empty field.
    counts = [len(np.unique(np.asarray(at[at > 0]))) for at in painted]
    order = sorted(range(len(images)), key=lambda k: -counts[k])[: max(1, sum(map(bool, counts)))]
    kind, exposure = ImageKind.of(pictures[order[0]]), Exposure.of(pictures[order[0]])
    examples: dict[str, Examples] = {}
    for done, k in enumerate(order):
        picture = exposure.applied_to(kind.matched(pictures[k]))
        share = part(progress, done / len(order), (done + 1) / len(order))
        found = gather_examples(picture, painted[k], describer(picture, settings), share)
        examples[_name_of(images[k], examples, unique=True)] = found
        exposure = exposure if done else exposure_for(found, exposure, settings, kind)
    return checked(fit_classifier(examples, settings, kind, exposure)).named(names or {})


def describer(picture: Picture, settings: FeatureSettings) -> Callable[[Box, Progress], Pyramid]:
    return partial(_describe_block, picture, settings)


def _describe_block(
    picture: Picture, settings: FeatureSettings, box: Box, progress: Progress
) -> Pyramid:
    return Pyramid.of(picture[box], settings, progress)


def fit_classifier(
    examples: Mapping[str, Examples], settings: FeatureSettings, kind: ImageKind, exposure: Exposure
) -> Classifier:
    # In order of name, so that the order in which images were painted changes nothing.
    examples = dict(sorted(examples.items()))
    model, suspect = fit(Examples.joined(list(examples.values())), settings)
    ends = np.cumsum([len(own.labels) for own in examples.values()])
    found = map(_contradictions, examples.values(), np.split(suspect, ends[:-1]))
    return Classifier(
        model, examples, settings, kind, exposure, {}, dict(zip(examples, found, strict=True))
    )


def checked(classifier: Classifier) -> Classifier:
    if len(classifier.labels) < 2:
        raise InputError("A classifier needs two labels. Mark the background too, in another.")
    return classifier


def exposure_for(
    examples: Examples, exposure: Exposure, settings: FeatureSettings, kind: ImageKind
) -> Exposure:
    """The gain is kept if two kinds of object differ only in how far they stand out.

    Scaled by what it shows, an image with only the dim kind would pass for one with the bright.
    """
    labels = np.unique(examples.labels[examples.labels > 0])
    if len(labels) < 3 or not settings.plain:
        return exposure
    features = examples.features[min(1, len(settings.plain_windows) - 1)]
    typical = np.array(
        [np.median(features[:, examples.labels == at], axis=1) for at in [0, *labels]]
    )
    contrasts = typical[1:, : kind.bands] - typical[0, : kind.bands]
    lengths = np.linalg.norm(contrasts, axis=1)
    textures: Singles = (typical[1:, kind.bands :] ** 2).sum(axis=1) + 1e-9
    for dim, bright in itertools.combinations(np.argsort(lengths)[1:], 2):
        same_colour = (
            contrasts[dim] @ contrasts[bright] > _SAME_COLOUR * lengths[dim] * lengths[bright]
        )
        gain, rougher = lengths[bright] / max(lengths[dim], 1e-9), textures[bright] / textures[dim]
        if (
            same_colour
            and gain > _OTHER_BRIGHTNESS
            and 1 / _OTHER_TEXTURE < rougher < _OTHER_TEXTURE * gain
        ):
            return exposure.keeping_gain()
    return exposure


def _contradictions(examples: Examples, suspect: Any) -> tuple[Contradiction, ...]:
    found = []
    for stroke in np.unique(examples.strokes[suspect]):
        own = (examples.strokes == stroke) & (examples.labels > 0)
        wrong = np.flatnonzero(own & suspect)
        if len(wrong) >= max(_FEWEST_CONTRADICTING, _CONTRADICTING_SHARE * own.sum()):
            middle = wrong[len(wrong) // 2]
            position = tuple(examples.positions[:, middle].tolist())
            found.append(Contradiction(int(examples.labels[middle]), position))
    return tuple(found)


def _is_list_of_images(items: Any) -> bool:
    """Rather than one image, which may itself be a list of rows."""
    return isinstance(items, list | tuple) and not any(isinstance(at, list | tuple) for at in items)


def _name_of(image: Any, taken: Sequence[str] | Mapping[str, Any], unique: bool = False) -> str:
    """A file goes by its own name, without the folders, which would tell of the user's machine."""
    if isinstance(image, str | os.PathLike) and not (unique and os.path.basename(image) in taken):  # noqa: PTH119
        return os.path.basename(image)  # noqa: PTH119
    return next(name for k in itertools.count(1) if (name := f"image {k}") not in taken)
