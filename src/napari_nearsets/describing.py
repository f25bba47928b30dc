"""The public `describe`, which hands over to tiles or to objects."""

from typing import TYPE_CHECKING, Unpack

from .core.progress import Progress, silent
from .io.sources import ImageLike, ImageOptions, LabelsLike, as_picture
from .probes.description import DEFAULT_WINDOW, Description, describe_tiles
from .probes.selection import Parameters, ProbeChoice

if TYPE_CHECKING:
    from .objects.model import Objects


def describe(
    image: ImageLike,
    *,
    objects: "LabelsLike | Objects | None" = None,
    window: int = DEFAULT_WINDOW,
    probes: ProbeChoice = None,
    parameters: Parameters | None = None,
    progress: Progress = silent,
    **options: Unpack[ImageOptions],
) -> Description:
    """Give each tile of an image, or each of its objects, its probe values.

    Parameters
    ----------
    image, **options
        A plane or a stack, in memory, lazy or in a file, as for `as_picture`.
    objects
        Labels, as for `as_objects`. Each object then takes the place of a tile, in order of time
        and then of label.
    window
        The side of a tile in pixels.
    probes
        Names of probes or sets, or a mapping from them to weights. The default is the mean colour,
        or the mean brightness of each channel. For objects it is the set "appearance", which adds
        their size, shape and texture.
    parameters
        Parameters by family, such as `{"edge": {"scale": 2}, "glcm": {"angle": 90}}`.
    progress
        Called with the share of the work that is done.

    Returns
    -------
    Description

    Examples
    --------
    >>> import numpy as np
    >>> image = np.array([[0, 0, 255], [0, 102, 255]], np.uint8)
    >>> describe(image, window=2, probes=["grey"]).values
    array([[[0.1],
            [1. ]]])
    >>> describe(image, objects=[[0, 0, 7], [0, 3, 7]], probes=["grey"]).to_frame()
       label  grey
    0      3   0.4
    1      7   1.0
    """
    picture = as_picture(image, **options)
    if objects is None:
        return describe_tiles(picture, window, probes, parameters, progress)
    from .objects.description import describe_objects  # Tiles need neither pandas nor this.
    from .objects.model import as_objects

    return describe_objects(picture, as_objects(objects, picture), probes, parameters, progress)
