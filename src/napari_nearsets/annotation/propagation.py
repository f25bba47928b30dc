"""Filling in an image from a few strokes in each label."""

from collections.abc import Callable
from math import prod
from typing import Any, Literal, get_args

import numpy as np

from ..core.arrays import AnyArray, is_lazy
from ..core.boxes import Box
from ..core.errors import InputError
from ..core.exposure import Exposure
from ..core.grid import TileGrid
from ..core.image_kind import ImageKind
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..io.sources import as_labels, as_picture
from ..probes.selection import ProbeChoice
from .appearance import Appearance, check_tile_count, default_window
from .classifier import Classifier, checked, exposure_for, fit_classifier
from .examples import gather_examples
from .fill import Fill
from .prediction import ClassifierPrediction
from .pyramid import FeatureSettings, Pyramid
from .regions import spread
from .strokes import NothingPainted, read_strokes

_KEPT_PIXELS = 2**25  # of described blocks
_BYTES_A_PIXEL = 32

Mode = Literal["regions", "everywhere"]


class Propagator:
    """An image made ready for strokes. It is described once, at the first fill, and
    each fill then costs little.

    Parameters
    ----------
    image, channel_axis, value_range
        A plane or a stack, in memory, lazy or in a file, as for `as_picture`.
    window
        The side of a tile in pixels. By default it follows the image's size for *regions*, and
        the strokes choose it for *everywhere*.
    probes
        Probes, as for `describe`, to use together with the plain description of tone and texture.
    plain
        False to compare tiles by `probes` alone.

    Examples
    --------
    >>> import numpy as np
    >>> stripes = np.repeat([[0.0, 1.0, 0.0, 1.0]], 20, axis=1)
    >>> scribbles = np.zeros((1, 80), np.uint8)
    >>> scribbles[0, 5:15], scribbles[0, 25:35] = 1, 2
    >>> propagator = Propagator(stripes)
    >>> propagator.propagate(scribbles, mode="everywhere")[0, 10::20]
    array([1, 2, 1, 2], dtype=uint8)
    >>> propagator.learn(scribbles).apply(1 - stripes)[0, 10::20]
    array([2, 1, 2, 1], dtype=uint8)
    """

    def __init__(
        self,
        image: Any,
        *,
        window: int | None = None,
        probes: ProbeChoice = None,
        plain: bool = True,
        channel_axis: int | None = None,
        value_range: Any = None,
        progress: Progress = silent,
    ) -> None:
        picture = as_picture(image, channel_axis=channel_axis, value_range=value_range)
        self._original, self.picture = picture, picture.stretched()
        self._settings = FeatureSettings.of(window, probes, plain)
        self.window = default_window(picture.shape) if window is None else window
        """The tile size for *regions*. For *everywhere* the strokes choose: see `Fill.window`."""
        check_tile_count(TileGrid(picture.shape, self.window))
        self._appearance: Appearance | None = None
        self._pyramids: dict[str, Pyramid] = {}
        progress(1.0)

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, once it has been used."""
        return _BYTES_A_PIXEL * min(prod(self.picture.shape), _KEPT_PIXELS)

    def fill(
        self,
        scribbles: Any,
        *,
        mode: Mode = "regions",
        start: Classifier | None = None,
        name: str = "image",
        progress: Progress = silent,
    ) -> Fill:
        """The fill, which can draw any part of itself and knows where it is uncertain.

        For *everywhere*, `start` and `name` are as for `learn`.
        """
        _check_mode(mode)
        painted = as_labels(scribbles, self.picture.shape, "scribbles")
        if mode == "regions":
            strokes = read_strokes(painted, TileGrid(painted.shape, self.window))
            prediction = spread(
                self._described(part(progress, 0, 0.5)), strokes, part(progress, 0.5, 1)
            )
            is_all_painted = sum(counts.sum() for counts in strokes.counts) == painted.size
            return Fill(prediction, strokes.labels, painted, is_all_painted)
        picture, classifier = self._learn(painted, start, name, progress)
        if classifier.labels.max() > np.iinfo(painted.dtype).max:
            painted = painted.astype(classifier.labels.dtype)
        return Fill(
            ClassifierPrediction(
                picture, classifier.model, self._describer(picture, classifier.settings), painted
            ),
            classifier.labels,
            painted,
            not is_lazy(painted) and bool(painted.all()),
            classifier,
            classifier.contradictions.get(name, ()),
        )

    def propagate(
        self, scribbles: Any, *, mode: Mode = "regions", progress: Progress = silent
    ) -> AnyArray:
        """The label image that these scribbles give. See `propagate`."""
        fill = self.fill(scribbles, mode=mode, progress=part(progress, 0, 0.6))
        return fill.to_array(part(progress, 0.6, 1))

    def learn(
        self,
        scribbles: Any,
        *,
        start: Classifier | None = None,
        name: str = "image",
        progress: Progress = silent,
    ) -> Classifier:
        """A classifier from the strokes, to apply to other images.

        With `start`, it also holds that classifier's strokes, but for any on the image `name`.
        """
        painted = as_labels(scribbles, self.picture.shape, "scribbles")
        return checked(self._learn(painted, start, name, progress)[1])

    def _learn(
        self, painted: AnyArray, start: Classifier | None, name: str, progress: Progress
    ) -> tuple[Picture, Classifier]:
        if start is None or set(start.examples) == {name}:
            picture, settings, kind = self.picture, self._settings, ImageKind.of(self.picture)
            found = gather_examples(picture, painted, self._describer(picture, settings), progress)
            exposure = exposure_for(found, Exposure.of(self._original), settings, kind)
            classifier = fit_classifier({name: found}, settings, kind, exposure)
            return picture, classifier.named(start.names if start else {})
        picture = start.prepare(self._original)
        try:
            found = gather_examples(
                picture, painted, self._describer(picture, start.settings), progress
            )
        except NothingPainted:
            return picture, start.with_examples(name, None) if name in start.examples else start
        return picture, start.with_examples(name, found)

    def _described(self, progress: Progress) -> Appearance:
        settings = self._settings
        self._appearance = self._appearance or Appearance.of(
            self.picture, self.window, settings.probes, settings.plain, progress
        )
        return self._appearance

    def _describer(
        self, picture: Picture, settings: FeatureSettings
    ) -> Callable[[Box, Progress], Pyramid]:
        """One that keeps what it describes, for the next stroke."""

        def pyramid_of(box: Box, progress: Progress) -> Pyramid:
            key = repr((box, picture.ranges, picture.channel_names, settings))
            if (pyramid := self._pyramids.get(key)) is None:
                pyramid = Pyramid.of(picture[box], settings, progress)
                if sum(at.missing.size for at in list(self._pyramids.values())) > _KEPT_PIXELS:
                    self._pyramids.popitem()  # the earliest stay, since those are the painted ones
                self._pyramids[key] = pyramid
            return pyramid

        return pyramid_of


def propagate(
    image: Any,
    scribbles: Any,
    *,
    mode: Mode = "regions",
    window: int | None = None,
    probes: ProbeChoice = None,
    plain: bool = True,
    channel_axis: int | None = None,
    value_range: Any = None,
    progress: Progress = silent,
) -> AnyArray:
    """Give every pixel one of the labels that are painted in `scribbles`.

    Parameters
    ----------
    image, window, probes, plain, channel_axis, value_range
        As for `Propagator`.
    scribbles
        A label image of the image's shape, or its file, with 0 where nothing is painted.
        In a stack, strokes on a few planes are enough.
    mode
        With "regions" a label spreads from its strokes. With "everywhere" it takes all that looks
        like them, however far away.

    Returns
    -------
    Labels of the scribbles' shape and type; a dask array if either input is lazy. Painted pixels
    keep their label. Other pixels that are missing from the image get 0.

    Examples
    --------
    >>> import numpy as np
    >>> propagate(np.array([[0, 0, 0, 200, 200]], np.uint8), [[1, 0, 0, 0, 2]])
    array([[1, 1, 1, 2, 2]])
    """
    _check_mode(mode)
    picture = as_picture(image, channel_axis=channel_axis, value_range=value_range)
    painted = as_labels(scribbles, picture.shape, "scribbles")
    propagator = Propagator(picture, window=window, probes=probes, plain=plain)
    return propagator.propagate(painted, mode=mode, progress=progress)


def _check_mode(mode: str) -> None:
    if mode not in get_args(Mode):
        raise InputError(f"The mode must be 'regions' or 'everywhere', not {mode!r}.")
