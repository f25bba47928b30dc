"""Mean-shift segmentation (Comaniciu and Meer, IEEE TPAMI 24(5), 2002)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..images.arrays import shape_text
from ..images.picture import Picture
from ..images.sources import as_picture
from ..probes.luv import to_luv
from ..runtime.progress import Progress, part, silent
from .mode_regions import regions_of_modes
from .modes import MAX_SPATIAL, Singles, find_modes

MAX_PIXELS = 50_000_000
"""The most pixels in a plane that a segmenter takes: each needs all of it in memory."""


def mean_shift(
    image: Any,
    *,
    spatial: float = 7,
    colour: float = 15,
    min_size: int = 20,
    channel_axis: int | None = None,
    value_range: Any = None,
    progress: Progress = silent,
) -> NDArray[np.int32]:
    """Segment an image by the modes of its density in joint position and colour.

    Parameters
    ----------
    image, channel_axis, value_range
        As for `as_picture`. A stack is segmented plane by plane, and no label is in two planes.
    spatial
        The spatial bandwidth: the radius of the window, in pixels.
    colour
        The range bandwidth, in L*u*v*. Separate channels run from 0 to 100, as L* does.
    min_size
        A region of fewer pixels joins the neighbour that is most like it.

    Returns
    -------
    Connected regions numbered from 1, with 0 at missing pixels.

    Examples
    --------
    >>> mean_shift(np.array([[0.1, 0.12, 0.8, 0.82]]), min_size=1)
    array([[1, 1, 2, 2]], dtype=int32)
    """
    for name, bandwidth in (("spatial", spatial), ("colour", colour)):
        if not 0 < bandwidth < math.inf:
            raise ValueError(f"The {name} bandwidth must be above 0, not {bandwidth}.")
    if spatial > MAX_SPATIAL:
        raise ValueError(f"The spatial bandwidth may be up to {MAX_SPATIAL} pixels, not {spatial}.")
    if not min_size >= 0:
        raise ValueError(f"The smallest size must be 0 or more, not {min_size}.")
    picture = as_picture(image, channel_axis=channel_axis, value_range=value_range)
    check_size(picture)
    labels = np.empty(picture.shape, np.int32)
    planes, used = list(np.ndindex(*picture.shape[:-2])), 0
    for done, plane in enumerate(planes):
        share = part(progress, done / len(planes), (done + 1) / len(planes))
        modes = find_modes(_colours(picture[plane]), spatial, colour, part(share, 0, 0.9))
        regions = regions_of_modes(modes, min_size)
        labels[plane] = np.where(regions > 0, regions + used, 0)
        used += int(regions.max())
    progress(1.0)
    return labels


def check_size(picture: Picture) -> None:
    if math.prod(picture.shape[-2:]) > MAX_PIXELS:
        raise ValueError(
            f"An image of {shape_text(picture.shape)} is too large to segment: the limit is "
            f"{MAX_PIXELS:,} pixels a plane. Use a part of it, or a coarser level."
        )


def _colours(plane: Picture) -> Singles:
    pixels = plane.scaled()
    if plane.kind == "channels":
        return (100 * pixels).astype(np.float32)
    luv = to_luv(*pixels) if plane.kind == "colour" else to_luv(*[pixels[0]] * 3)[:1]
    return luv.astype(np.float32)
