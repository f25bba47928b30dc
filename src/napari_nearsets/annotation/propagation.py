"""Filling in an image from a few strokes in each label."""

from dataclasses import replace
from typing import Literal, Unpack, get_args

from ..core.arrays import AnyArray
from ..core.cache import Cache
from ..core.errors import InputError
from ..core.exposure import Exposure
from ..core.image_kind import ImageKind
from ..core.progress import Progress, part, silent
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from ..objects.marks import marks_of
from ..probes.selection import ProbeChoice
from .appearance import Appearance, annotation_grid
from .classifier import Classifier, checked, fill_by, fit_classifier, with_lessons
from .examples import gather_examples
from .fill import Fill
from .pyramid import Features, FeatureSettings
from .regions import spread
from .scaling import exposure_for
from .strokes import NothingPainted, read_strokes

Mode = Literal["regions", "everywhere"]


class Propagator:
    """An image made ready for strokes. The first fill describes it, and later ones cost little.

    Parameters
    ----------
    image, **options
        A plane or a stack, in memory, lazy or in a file, as for `as_picture`.
    window
        The side of a tile in pixels. By default it follows the image's size for *regions*, and
        the strokes choose it for *everywhere*.
    probes
        Probes, as for `describe`, to use together with the plain description by intensity and
        texture.
    plain
        False to compare tiles by `probes` alone.
    progress
        Called with the share of the work that is done.

    Examples
    --------
    >>> import numpy as np
    >>> stripes = np.repeat([[0.0, 1.0, 0.0, 1.0]], 20, axis=1)
    >>> scribbles = np.zeros((1, 80), np.uint8)
    >>> scribbles[0, 5:15], scribbles[0, 25:35] = 1, 2
    >>> Propagator(stripes).propagate(scribbles, mode="everywhere")[0, 10::20]
    array([1, 2, 1, 2], dtype=uint8)
    """

    def __init__(
        self,
        image: ImageLike,
        *,
        window: int | None = None,
        probes: ProbeChoice = None,
        plain: bool = True,
        progress: Progress = silent,
        **options: Unpack[ImageOptions],
    ) -> None:
        self._original = as_picture(image, **options)
        self._grid = annotation_grid(self._original.shape, window)
        self.window = self._grid.window
        """The tile size for *regions*. For *everywhere* the strokes choose: see `Fill.window`."""
        self.picture = self._original.stretched()
        self._settings = FeatureSettings.of(window, probes, plain)
        self._cache = Cache()
        progress(1.0)

    def fill(
        self,
        scribbles: LabelsLike,
        *,
        mode: Mode = "regions",
        start: Classifier | None = None,
        name: str = "image",
        progress: Progress = silent,
    ) -> Fill:
        """Fill in from strokes, but only those parts of the image that are later asked for.

        Parameters
        ----------
        scribbles, mode, progress
            As for `propagate`.
        start, name
            For *everywhere*, as for `Propagator.learn`.

        Returns
        -------
        Fill
            It can draw any part of itself, and knows where it is uncertain.

        Examples
        --------
        >>> Propagator([[0, 0, 0, 9, 9]]).fill([[1, 0, 0, 0, 2]]).draw((slice(0, 1), slice(2, 4)))
        array([[1, 2]])
        """
        if mode not in get_args(Mode):
            raise InputError(f"The mode must be 'regions' or 'everywhere', not {mode!r}.")
        painted = as_labels(scribbles, self.picture.shape, "scribbles")
        if mode == "everywhere":
            return fill_by(*self._learn(painted, start, name, progress), painted, name)
        strokes, settings = read_strokes(painted, self._grid), self._settings
        appearance = self._cache.get(
            settings.keys,
            lambda: Appearance.of(
                self.picture, self.window, settings.probes, settings.plain, part(progress, 0, 0.5)
            ),
        )
        return Fill(spread(appearance, strokes, part(progress, 0.5, 1)), strokes.labels, painted)

    def propagate(
        self, scribbles: LabelsLike, *, mode: Mode = "regions", progress: Progress = silent
    ) -> AnyArray:
        """Give every pixel one of the painted labels.

        Parameters
        ----------
        scribbles, mode, progress
            As for `propagate`.

        Returns
        -------
        array
            Labels of the scribbles' shape and type.

        Examples
        --------
        >>> Propagator([[0, 0, 0, 9, 9]]).propagate([[1, 0, 0, 0, 2]])
        array([[1, 1, 1, 2, 2]])
        """
        fill = self.fill(scribbles, mode=mode, progress=part(progress, 0, 0.6))
        return fill.to_array(part(progress, 0.6, 1))

    def learn(
        self,
        scribbles: LabelsLike,
        *,
        start: Classifier | None = None,
        name: str = "image",
        progress: Progress = silent,
    ) -> Classifier:
        """Fit a classifier to the strokes, to apply to other images.

        Parameters
        ----------
        scribbles, progress
            As for `propagate`.
        start
            A classifier whose strokes count too.
        name
            This image's name. The strokes replace any that `start` has under it.

        Returns
        -------
        Classifier

        Examples
        --------
        >>> Propagator([[0, 0, 0, 9, 9]]).learn([[1, 0, 0, 0, 2]]).labels
        array([1, 2])
        """
        painted = as_labels(scribbles, self.picture.shape, "scribbles")
        classifier = checked(self._learn(painted, start, name, progress)[0])
        return with_lessons(classifier, name, self._original, marks_of(None, painted))

    def _learn(
        self, painted: AnyArray, start: Classifier | None, name: str, progress: Progress
    ) -> tuple[Classifier, Features]:
        if start is None or {*start.examples, *start.lessons} <= {name}:
            settings, kind = self._settings, ImageKind.of(self.picture)
            features = Features(self.picture, settings, self._cache)
            examples = gather_examples(features, painted, progress)
            exposure = exposure_for(examples, Exposure.of(self._original), settings, kind)
            classifier = fit_classifier({name: examples}, settings, kind, exposure)
            if start:
                classifier = replace(
                    classifier.named(start.names), object_classes=start.object_classes
                )
            return classifier, features
        features = Features(start.prepare(self._original), start.settings, self._cache)
        try:
            return start.with_examples(name, gather_examples(features, painted, progress)), features
        except NothingPainted:
            return start.with_examples(name, None) if name in start.examples else start, features


def propagate(
    image: ImageLike,
    scribbles: LabelsLike,
    *,
    mode: Mode = "regions",
    window: int | None = None,
    probes: ProbeChoice = None,
    plain: bool = True,
    progress: Progress = silent,
    **options: Unpack[ImageOptions],
) -> AnyArray:
    """Give every pixel one of the labels that are painted in `scribbles`.

    Parameters
    ----------
    image, window, probes, plain, **options
        As for `Propagator`.
    scribbles
        A label image of the image's shape, or its file, with 0 where nothing is painted.
        In a stack, strokes on a few planes are enough.
    mode
        With "regions" a label spreads from its strokes. With "everywhere" it takes all that looks
        like them, however far away.
    progress
        Called with the share of the work that is done.

    Returns
    -------
    array
        Labels of the scribbles' shape and type; a dask array if either input is lazy. Painted
        pixels keep their label. Other pixels that are missing from the image get 0.

    Examples
    --------
    >>> propagate([[0, 0, 0, 200, 200]], [[1, 0, 0, 0, 2]])
    array([[1, 1, 1, 2, 2]])
    """
    propagator = Propagator(image, window=window, probes=probes, plain=plain, **options)
    return propagator.propagate(scribbles, mode=mode, progress=progress)
