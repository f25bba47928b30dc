"""The objects that the network sees in an image, as a second opinion on anyone's labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.arrays import AnyArray, Bytes, Floats
from ..core.geometry import Geometry
from ..core.progress import Progress, part, silent
from ..objects.fit import FIT
from ..objects.model import Objects
from ..objects.search import SUMMARY_MAPS
from ..objects.segmentation import Segmenter
from .contingency import LEFT_OUT, ContingencyTable, runs
from .reference_scores import Matching
from .tally import Block, Counter, Overlaps, Tally, count_places


@dataclass(frozen=True, eq=False)
class Opinion:
    """It does not depend on the labels that it is held against, so edits leave it as it is."""

    proposals: Objects
    """What Find objects gives. Corrections follow these outlines."""
    check: Objects
    """What the image gives when mirrored and smaller. Where the two differ, the network guesses."""
    maps: Bytes
    """The mean of the two searches' `Search.summary`."""

    @classmethod
    def of(
        cls, segmenter: Segmenter, diameter: float | None = None, progress: Progress = silent
    ) -> "Opinion":
        maps = np.zeros((SUMMARY_MAPS, *segmenter.picture.shape), np.uint8)
        proposals = check = segmenter.objects(diameter, part(progress, 0, 0.65), maps)
        if proposals.diameter:  # Otherwise there are none, or they are the parts of a fill.
            finder = replace(segmenter.finder, network=segmenter.finder.network.mirrored())
            check = replace(segmenter, finder=finder, coarser=1).objects(
                proposals.diameter, part(progress, 0.65, 1), maps
            )
        return cls(proposals, check, maps)

    @property
    def geometry(self) -> Geometry:
        return self.proposals.geometry

    @cached_property
    def fits(self) -> list[Floats]:
        """The fit of each proposal from label 1, and of each object of the check."""
        return [np.asarray(objects.features[FIT]) for objects in (self.proposals, self.check)]

    @cached_property
    def counters(self) -> tuple[Counter, ...]:
        """They give all that is needed to judge a segmentation, and follow its edits."""
        overlaps = (Overlaps(objects.source) for objects in (self.proposals, self.check))
        return (*overlaps, count_places, MapSums(self.maps))

    @cached_property
    def own_tables(self) -> list[ContingencyTable]:
        """What the `counters` give for the proposals."""
        return Tally(self.proposals.source, self.geometry, None).tables(*self.counters)

    @cached_property
    def agreement(self) -> Matching:
        """The proposals against the check."""
        return Matching.of(self.own_tables[1])


@dataclass(frozen=True, eq=False)
class MapSums:
    """Adds up some maps within each object, and along its outline in each plane.

    The quantities are the pixels, each map's sum and its sum of squares; then the outline's edges,
    those on another object, and each map's sum just inside and just outside.
    """

    maps: AnyArray

    def __call__(self, block: Block) -> ContingencyTable:
        starts, lengths = runs(block.labels, block.labels)
        values = self.maps[:, *block.box].reshape(len(self.maps), -1).astype(np.int32)
        inner = np.vstack([lengths, *(np.add.reduceat(v, starts, 1) for v in (values, values**2))])
        owners, sums = [block.labels.take(starts)], [np.pad(inner, ((0, 1 + len(inner)), (0, 0)))]
        for labels, pixels in map(block.edges, (-2, -1)):
            sides = [self.maps[:, *side] for side in pixels]
            for own in (0, 1):
                outer = np.vstack(
                    [labels[own] > 0, labels[1 - own] > 0, sides[own], sides[1 - own]]
                )
                owners.append(labels[own])
                sums.append(np.pad(outer, ((len(inner), 0), (0, 0))))
        keys = np.concatenate(owners)
        return ContingencyTable.of(keys, LEFT_OUT * (keys == 0), np.hstack(sums).T)
