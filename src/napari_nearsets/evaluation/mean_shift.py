"""Mean-shift segmentation (Comaniciu and Meer, IEEE TPAMI 24(5), 2002)."""

import math
from typing import Unpack

import numpy as np

from ..core.arrays import Singles
from ..core.errors import InputError
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..io.sources import ImageLike, ImageOptions, as_picture
from ..probes.luv import to_luv
from .mode_regions import regions_of_modes
from .modes import MAX_SPATIAL, find_modes
from .segmenting import Segmentation, segment_planes


def mean_shift(
    image: ImageLike,
    *,
    spatial: float = 7,
    colour: float = 15,
    min_size: int = 20,
    progress: Progress = silent,
    **options: Unpack[ImageOptions],
) -> Segmentation:
    """Segment an image by the modes of its density in joint position and colour.

    Parameters
    ----------
    image, **options
        As for `as_picture`. A stack is segmented plane by plane, and no label is in two planes.
    spatial
        The spatial bandwidth: the radius of the window, in pixels.
    colour
        The range bandwidth, in L*u*v*. Separate channels run from 0 to 100, as L* does.
    min_size
        A region of fewer pixels joins the neighbour that is most like it.

    Returns
    -------
    numpy.ndarray
        Connected regions numbered from 1, with 0 at missing pixels.

    Examples
    --------
    >>> mean_shift(np.array([[0.1, 0.12, 0.8, 0.82]]), min_size=1)
    array([[1, 1, 2, 2]], dtype=int32)
    """
    for name, bandwidth in (("spatial", spatial), ("colour", colour)):
        if not 0 < bandwidth < math.inf:
            raise InputError(f"The {name} bandwidth must be above 0, not {bandwidth}.")
    if spatial > MAX_SPATIAL:
        raise InputError(f"The spatial bandwidth may be up to {MAX_SPATIAL} pixels, not {spatial}.")
    if not min_size >= 0:
        raise InputError(f"The smallest size must be 0 or more, not {min_size}.")
    picture = as_picture(image, **options)

    def segment(plane: Picture, share: Progress) -> Segmentation:
        modes = find_modes(_colours(plane), spatial, colour, part(share, 0, 0.9))
        return regions_of_modes(modes, min_size)

    return segment_planes(picture, segment, progress)


def _colours(plane: Picture) -> Singles:
    pixels = plane.scaled()
    if plane.kind == "channels":
        return np.asarray(100 * pixels, np.float32)
    luv = to_luv(*pixels) if plane.kind == "colour" else to_luv(*[pixels[0]] * 3)[:1]
    return luv.astype(np.float32)
