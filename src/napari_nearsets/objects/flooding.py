"""From the object network's maps to separate objects, and from those to the image's own pixels."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from skimage import measure
from skimage.segmentation import watershed

from ..core.arrays import Integers, Mask, Singles
from ..core.filters import inner_pixels, neighbour_pairs, without_holes
from ..core.resampling import nearest, resize_space

CORE = {2: 0.48, 3: 0.6}
"""The depth above which a pixel is in the core of an object, by the number of axes."""
# A volume's maps are means over its sections, and those through an object's cap see only a blur.
_FOREGROUND = {2: 0.5, 3: 0.7}
_WEAKEST_BORDER = 0.2
_COMPACTNESS = 0.15
_LEAST_PIXELS, _LARGEST_HOLE = 8, 2.5


def objects_in_maps(
    maps: Singles,
    seeds: Integers | None = None,
    least: float | None = None,
    core: float | None = None,
) -> Integers:
    """Grow each core over the pixels whose probability of being foreground is above `least`.

    Each of the numbered `seeds` gives one object, with its number. It takes over the cores that
    it touches, and the other objects are numbered after the last seed.
    """
    foreground, depth, border, _ = maps
    seeds = np.zeros(depth.shape, np.int32) if seeds is None else seeds
    least = least or _FOREGROUND[depth.ndim]
    is_seed, seeded = seeds > 0, int(seeds.max())
    mask = without_holes((foreground > least) | is_seed, _LARGEST_HOLE)
    cores, count = ndimage.label(mask & (depth > (core or CORE[depth.ndim])))
    if not count + seeded:
        return np.asarray(cores)
    numbers = np.arange(seeded, seeded + count + 1, dtype=np.int32)
    numbers[cores[is_seed]] = seeds[is_seed]
    # A core with two seeds is none, so that those share it out between them.
    numbers[cores[is_seed & (numbers.take(cores) != seeds)]] = numbers[0] = 0
    markers = np.where(is_seed, seeds, numbers.take(cores))
    # Where the maps show no border between two seeds, each takes what is nearer to it.
    labels = watershed(border - depth, markers, mask=mask, compactness=_COMPACTNESS * (seeded > 1))
    groups = _groups(labels, border, len(numbers) + seeded, seeded)
    is_kept = np.bincount(groups.take(labels).ravel(), minlength=len(groups)) >= _LEAST_PIXELS
    is_kept[: seeded + 1] = True
    return np.asarray((is_kept * (np.cumsum(is_kept, dtype=np.int32) - 1))[groups].take(labels))


def _groups(labels: Integers, border: Singles, count: int, seeded: int) -> Integers:
    """Give each label the least of those from which no border parts it. Seeds' stay apart."""
    sides, excesses = [], []
    for here, there in map(neighbour_pairs, np.eye(labels.ndim, dtype=int).tolist()):
        one, other = labels[here], labels[there]
        touch = (one != other) & (one > 0) & (other > 0)
        sides.append(np.sort([one[touch], other[touch]], axis=0))
        excesses.append(border[here][touch] + border[there][touch] - 2 * _WEAKEST_BORDER)
    excess = sparse.csr_array((np.hstack(excesses), tuple(np.hstack(sides))), (count, count))
    pieces = connected_components(excess < 0, directed=False)[1]
    groups: Integers = np.unique(pieces, return_index=True)[1][pieces].astype(np.int32)
    groups[: seeded + 1] = np.arange(seeded + 1)
    return groups


def redrawn(labels: Integers, maps: Singles, shape: Sequence[int]) -> Integers:
    """Draw objects in an image's own pixels, with outlines that are smooth there too."""
    large = nearest(labels, shape)
    if not labels.any() or all(np.less_equal(shape, np.multiply(labels.shape, 1.01))):
        return large
    inside = labels > 0
    # The foreground says where between two working pixels an outline runs.
    cover = np.where(inside, maps[0].clip(0.6), maps[0].clip(max=0.4))
    mask: Mask = resize_space(ndimage.gaussian_filter(cover, 0.6), shape) > 0.5
    is_inner = inner_pixels(labels, steps := (1,) * labels.ndim)
    markers = nearest(labels * (is_inner | (maps[1] > CORE[labels.ndim])), shape) * mask
    # Flooding is slow, so it only goes over the band along the outlines.
    band = mask & ~inner_pixels(markers > 0, steps)
    flooded = watershed(resize_space(maps[2] - maps[1], shape), markers * band, mask=band)
    flooded = np.where(markers > 0, markers, flooded)
    return np.asarray(np.where(flooded > 0, flooded, large * mask))


def largest_pieces(labels: Integers) -> Integers:
    """Keep one connected piece of each label. Rival outlines and resampling leave crumbs."""
    pieces, count = measure.label(labels, return_num=True, connectivity=1)
    if count <= np.count_nonzero(np.bincount(labels.ravel())[1:]):
        return labels
    owners, largest = np.zeros(count + 1, labels.dtype), np.zeros(labels.max() + 1, int)
    owners[pieces] = labels
    by_size = np.bincount(pieces.ravel()).argsort()
    largest[owners[by_size]] = by_size  # Of repeated places, the last one stays.
    return np.asarray((owners * np.isin(np.arange(count + 1), largest)).take(pieces))
