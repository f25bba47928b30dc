"""From the modes that mean shift finds to regions: like modes fuse, and small regions merge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..core.arrays import Integers, Singles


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
