"""Distances between outlines: the 95th percentile of Hausdorff's, and the surface Dice.

An outline is the pixels of a class that have a neighbour outside it, as in Metrics Reloaded
(Maier-Hein et al., 2024) and MONAI.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Floats
from ..core.boxes import corner_of
from ..core.geometry import Geometry
from .contingency import LEFT_OUT, ContingencyTable, Longs
from .tally import Block


@dataclass(frozen=True)
class Outlines:
    """Counts the outer faces of each pixel, by its flat index and its class."""

    spatial_ndim: int
    background: int
    is_mask: bool
    """Whether all labels but the background are one class."""

    def __call__(self, block: Block) -> ContingencyTable:
        shape, places, classes = block.tally.labels.shape, [], []
        own = self._classes(block.labels).reshape((1,) * (len(shape) - 2) + block.labels.shape)
        for axis in range(-self.spatial_ndim, 0):
            labels, pixels = block.edges(axis)
            sides = self._classes(labels)
            is_outer = (sides[0] != sides[1]) & (sides != LEFT_OUT).all(0)
            places += list(pixels[..., is_outer])
            classes += list(sides[:, is_outer])
            # Beyond the image lies the background.
            for end in {0, shape[axis] - 1} & {block.box[axis].start, block.box[axis].stop - 1}:
                face = own.take([end - block.box[axis].start], axis)
                corner = np.array(corner_of(block.box))
                corner[axis] = end
                places.append(np.array(face.nonzero()) + corner[:, None])
                classes.append(face[face != 0])
        flat, kinds = np.ravel_multi_index(tuple(np.hstack(places)), shape), np.concatenate(classes)
        return ContingencyTable.of(
            flat, np.where(kinds, kinds, LEFT_OUT), np.ones((len(flat), 1), int)
        )

    def _classes(self, labels: Longs) -> Longs:
        return np.asarray(labels * (labels != self.background)).clip(LEFT_OUT, self.is_mask or None)


@dataclass(frozen=True, eq=False)
class Surfaces:
    """The `Outlines` of labels and of a reference. Distances are worked out when asked for."""

    tables: tuple[ContingencyTable, ContingencyTable]
    shape: tuple[int, ...]
    geometry: Geometry
    tolerance: float

    @cached_property
    def scores(self) -> tuple[float, float]:
        """Hausdorff 95 and surface Dice. An outline with no partner is as far off as can be."""
        spacing, series = self.geometry.spacing, self.geometry.series_ndim
        farthest = math.hypot(*np.multiply(self.shape[series:], spacing))
        steps = np.array([2 * farthest] * series + [*spacing])

        def distances(points: Floats, others: Floats) -> Floats:
            return np.asarray(KDTree(others, balanced_tree=False).query(points)[0]).clip(
                0, farthest
            )

        rows: list[tuple[Any, Any]] = []
        for label in np.union1d(*(table.others for table in self.tables)):
            ours, theirs = (
                np.transpose(np.unravel_index(table.labels[table.others == label], self.shape))
                * steps
                for table in self.tables
            )
            both = distances(ours, theirs), distances(theirs, ours)
            is_near = np.concatenate(both) <= self.tolerance * (1 + 1e-9)
            rows.append((max(np.percentile(one, 95) for one in both if len(one)), is_near.mean()))
        hausdorff, dice = np.mean(rows or [(0, 1)], 0).tolist()
        return hausdorff, dice
