"""Filling in an image from a few strokes in each label."""

from typing import Any, Literal, get_args

from ..core.arrays import AnyArray
from ..core.errors import InputError
from ..core.progress import Progress, part, silent
from ..io.sources import as_labels, as_picture
from ..probes.selection import ProbeChoice
from .appearance import Appearance, default_window
from .classifier import Classifier, learn
from .fill import Fill
from .regions import spread
from .strokes import Strokes, read_strokes

Mode = Literal["regions", "everywhere"]


class Propagator:
    """An image made ready for strokes. It is described once, and each fill then costs little.

    Parameters
    ----------
    image, channel_axis, value_range
        A plane or a stack, in memory, lazy or in a file, as for `as_picture`.
    window
        The side of a tile in pixels. The default follows the image's size.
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
        if probes is None and not plain:
            raise InputError("Without the plain description, choose probes to describe tiles by.")
        window = default_window(picture.shape) if window is None else window
        self.appearance = Appearance.of(picture.stretched(), window, probes, plain, progress)
        self._probes = probes

    @property
    def window(self) -> int:
        return self.appearance.grid.window

    @property
    def nbytes(self) -> int:
        return self.appearance.nbytes

    def fill(self, scribbles: Any, *, mode: Mode = "regions", progress: Progress = silent) -> Fill:
        """The fill, which can draw any part of itself and knows where it is uncertain."""
        _check_mode(mode)
        painted, strokes = self._read(scribbles)
        if mode == "regions":
            prediction = spread(self.appearance, strokes, progress)
        else:
            prediction = learn(self.appearance, strokes, self._probes).predict(self.appearance)
        is_all_painted = sum(counts.sum() for counts in strokes.counts) == painted.size
        return Fill(prediction, strokes.labels, painted, is_all_painted)

    def propagate(
        self, scribbles: Any, *, mode: Mode = "regions", progress: Progress = silent
    ) -> AnyArray:
        """The label image that these scribbles give. See `propagate`."""
        fill = self.fill(scribbles, mode=mode, progress=part(progress, 0, 0.6))
        return fill.to_array(part(progress, 0.6, 1))

    def learn(self, scribbles: Any) -> Classifier:
        """What the strokes teach about each label's looks, to apply to other images."""
        _, strokes = self._read(scribbles)
        if len(strokes.labels) < 2:
            raise InputError("A classifier needs two labels. Mark the background too, in another.")
        return learn(self.appearance, strokes, self._probes)

    def _read(self, scribbles: Any) -> tuple[AnyArray, Strokes]:
        grid = self.appearance.grid
        painted = as_labels(scribbles, grid.image_shape, "scribbles")
        return painted, read_strokes(painted, grid)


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
    propagator = Propagator(
        picture, window=window, probes=probes, plain=plain, progress=part(progress, 0, 0.5)
    )
    return propagator.propagate(painted, mode=mode, progress=part(progress, 0.5, 1))


def _check_mode(mode: str) -> None:
    if mode not in get_args(Mode):
        raise InputError(f"The mode must be 'regions' or 'everywhere', not {mode!r}.")
