"""The bodies of a shape and the necks between them, from its depth below the outline."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from ..core.arrays import Integers, Singles
from ..core.filters import depth_of, gaussian, neighbour_pairs


@dataclass(frozen=True, eq=False)
class Basins:
    """Pieces broken up round each peak of their depth."""

    labels: Integers
    """From 1, with 0 for the background."""
    peaks: Singles
    """The greatest depth in each, by label."""
    necks: list[tuple[int, int, float]]
    """Two that touch within a piece, and the greatest depth between them. The widest are first."""

    @classmethod
    def of(cls, pieces: Integers, steps: tuple[float, ...]) -> "Basins":
        mask = pieces > 0
        inner = mask.copy()
        for here, there in _neighbours(pieces.ndim):
            is_contact = (pieces[here] != pieces[there]) & mask[here] & mask[there]
            inner[here] &= ~is_contact
            inner[there] &= ~is_contact
        depth = gaussian(depth_of(inner, steps), 1, steps) * mask
        summits = ndimage.label(mask & (depth == ndimage.maximum_filter(depth, 3)))[0]
        # Flooding is slow, and most pieces have one summit and need none.
        piece_of = np.zeros(summits.max() + 1, pieces.dtype)
        piece_of[summits[mask]] = pieces[mask]
        has_several = (np.bincount(piece_of[1:], minlength=pieces.max() + 1) > 1).take(pieces)
        flooded = watershed(-depth, summits, mask=has_several) if has_several.any() else 0 * summits
        # A flood may spill into a piece that touches its own.
        keys = flooded[mask].astype(np.int64) * (int(pieces.max()) + 1) + pieces[mask]
        labels = np.zeros(pieces.shape, np.int32)
        labels[mask] = np.unique(keys, return_inverse=True)[1] + 1
        peaks = np.zeros(labels.max() + 1, np.float32)
        np.maximum.at(peaks, labels[mask], depth[mask])

        faces = []
        for here, there in _neighbours(pieces.ndim):
            is_between = (labels[here] != labels[there]) & (pieces[here] == pieces[there])
            saddle = np.minimum(depth[here][is_between], depth[there][is_between])
            faces.append(
                (*np.sort([labels[here][is_between], labels[there][is_between]], axis=0), saddle)
            )
        one, other, saddles = map(np.concatenate, zip(*faces, strict=True))
        order = np.argsort(-saddles, kind="stable")
        pairs = (one.astype(np.int64) * len(peaks) + other)[order]
        widest = order[np.sort(np.unique(pairs, return_index=True)[1])]
        columns = (column[widest].tolist() for column in (one, other, saddles))
        return cls(labels, peaks, list(zip(*columns, strict=True)))

    def bodies(self, neck: float, slack: float, apart: tuple[int, ...] = ()) -> Integers:
        """For each basin, the deepest one of its body.

        Two bodies are one unless the depth between them is `slack` less than the share `neck` of
        the shallower. The basins that are to be `apart` always are.
        """
        parents, peaks = list(range(len(self.peaks))), self.peaks.tolist()

        def root(basin: int) -> int:
            while parents[basin] != basin:
                parents[basin] = parents[parents[basin]]
                basin = parents[basin]
            return basin

        for one, other, saddle in self.necks:
            lower, higher = sorted((root(one), root(other)), key=peaks.__getitem__)
            if saddle >= neck * peaks[lower] - slack and {lower, higher} != set(map(root, apart)):
                parents[lower] = higher
        return np.array([root(basin) for basin in range(len(parents))])


def _neighbours(ndim: int) -> Iterator[tuple[tuple[slice, ...], tuple[slice, ...]]]:
    return map(neighbour_pairs, np.eye(ndim, dtype=int).tolist())
