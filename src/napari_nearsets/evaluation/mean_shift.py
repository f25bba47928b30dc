"""Mean-shift segmentation (Comaniciu and Meer, IEEE TPAMI 24(5), 2002)."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..core.arrays import Integers, Singles
from ..core.errors import InputError, check_positive
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..io.sources import ImageLike, ImageOptions, as_picture
from ..probes.luv import to_luv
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
        check_positive(bandwidth, f"{name} bandwidth")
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


def regions_of_modes(modes: Singles, min_size: int) -> NDArray[np.int32]:
    """Label (height, width, 2 + bands) modes, given in bandwidths. NaN gets 0.

    Adjacent pixels fuse if their modes are within a bandwidth in space and in colour.
    """
    present = ~np.isnan(modes[..., 0])
    numbers = np.cumsum(present, dtype=np.int32).reshape(present.shape) - 1
    pairs, alike = [], []
    for one, next_one in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        both = present[one] & present[next_one]
        squares = (modes[one] - modes[next_one]) ** 2
        near = squares[..., :2].sum(axis=-1) < 1
        alike.append((near & (squares[..., 2:].sum(axis=-1) < 1))[both])
        pairs.append(np.stack([numbers[one][both], numbers[next_one][both]]))

    regions = _Regions(modes[present][:, 2:], np.concatenate(pairs, axis=1))
    regions.join(regions.neighbours[:, np.concatenate(alike)])
    while regions.join(regions.homes_for_small(min_size)):
        pass
    labels = np.zeros(present.shape, np.int32)
    labels[present] = regions.of_pixel + 1
    return labels


class _Regions:
    """A region adjacency graph that starts with a region for each pixel."""

    def __init__(self, colours: Singles, neighbours: Integers) -> None:
        self.of_pixel = np.arange(len(colours), dtype=np.int32)
        self.neighbours = neighbours
        self._sizes: NDArray[Any] = np.ones(len(colours))
        self._colour_sums = colours.T

    def join(self, pairs: Integers) -> bool:
        """Make one region of each pair in (2, n), and tell whether there was any."""
        if not pairs.size:
            return False
        shape = (len(self._sizes),) * 2
        graph = sparse.coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape)
        count, merged = connected_components(graph, directed=False)
        self.of_pixel = merged[self.of_pixel]
        self._sizes = np.bincount(merged, self._sizes)
        self._colour_sums = np.array([np.bincount(merged, band) for band in self._colour_sums])
        low, high = np.sort(merged[self.neighbours], axis=0)
        codes = np.unique((low * np.int64(count) + high)[low != high])
        self.neighbours = np.stack(np.divmod(codes, count))
        return True

    def homes_for_small(self, min_size: int) -> Integers:
        """Each small region with the neighbour that is nearest in mean colour."""
        pairs = np.concatenate([self.neighbours, self.neighbours[::-1]], axis=1)
        pairs = pairs[:, self._sizes[pairs[0]] < min_size]
        means = self._colour_sums / self._sizes
        distances = np.linalg.norm(means[:, pairs[0]] - means[:, pairs[1]], axis=0)
        order = np.lexsort((distances, pairs[0]))
        return pairs[:, order[np.diff(pairs[0, order], prepend=-1) > 0]]
