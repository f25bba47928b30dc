"""Many rival objects, since no one threshold and watershed suit all the objects of a field."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...core.arrays import Integers, Mask
from .field import Field
from .fragments import Fragments, fragments_of, spans

LEVELS = (0.12, 0.27, 0.46, 0.72, 1.1)

_SADDLES = (0.98, 0.94, 0.88, 0.8, 0.7, 0.55, 0.3)  # as shares of the lower peak
_SMALLEST, _LARGEST = 0.15, 5.0  # in radii


@dataclass(frozen=True, eq=False)
class Candidates:
    field: Field
    fragments: Fragments
    members: Integers
    """The fragments of each candidate, one candidate after another and ascending within each."""
    counts: Integers
    """How many fragments each has."""

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def sizes(self) -> Integers:
        return np.add.reduceat(self.fragments.sizes[self.members], self.starts)

    @cached_property
    def pixels(self) -> Integers:
        """The flat indices of each, one candidate after another."""
        fragments = self.fragments
        return fragments.pixels.take(
            spans(fragments.starts[self.members], fragments.sizes[self.members])
        )

    def __getitem__(self, chosen: Mask | Integers) -> "Candidates":
        members = self.members[spans(self.starts[chosen], self.counts[chosen])]
        return Candidates(self.field, self.fragments, members, self.counts[chosen])


def propose(field: Field, levels: Sequence[float] = LEVELS) -> Candidates:
    """At each level: the basins, their unions over ever lower saddles, and the whole."""
    parts = [part for level in levels for part in fragments_of(field, field.cut(level))]
    fragments = Fragments.joined(parts)
    count = len(fragments.sizes)
    groups: Integers = np.arange(count)
    members, counts, before = [], [], np.zeros(count, np.int64)
    for saddle in (*_SADDLES, None):
        groups = _merged(fragments, groups, saddle)
        sizes = np.bincount(groups)
        grew = np.flatnonzero(sizes[groups] != before)
        members.append(grew[groups[grew].argsort(kind="stable")])
        counts.append(sizes[np.unique(groups[grew])])
        before = sizes[groups]
    candidates = Candidates(field, fragments, np.concatenate(members), np.concatenate(counts))
    radii = ball_radius(candidates.sizes, field.steps) / field.radius
    return candidates[(radii > _SMALLEST) & (radii < _LARGEST)]


def of_labels(field: Field, labels: Integers) -> tuple[Candidates, Integers]:
    """Each label above 0 of an array in the field's shape as a candidate, and those labels."""
    (fragments,) = fragments_of(field, labels > 0, labels)
    numbers, counts = np.unique(labels.take(fragments.pixels[fragments.starts]), return_counts=True)
    return Candidates(field, fragments, np.arange(len(fragments.sizes)), counts), numbers


def ball_radius(pixels: Integers, steps: tuple[float, ...]) -> np.ndarray:
    """Return the radius of the disc or ball with so many pixels."""
    unit_ball = np.pi if len(steps) == 2 else 4 / 3 * np.pi
    return np.asarray((pixels * (np.prod(steps) / unit_ball)) ** (1 / len(steps)))


def _merged(fragments: Fragments, groups: Integers, saddle: float | None) -> Integers:
    """Each group joins the one over its highest saddle, if that is so high. None joins all."""
    borders, count = fragments.borders, int(groups.max(initial=-1)) + 1
    rows = np.flatnonzero(borders.other >= 0)
    rows = rows[groups[borders.fragment[rows]] != groups[borders.other[rows]]]
    if saddle is not None:
        peaks = np.zeros(count, np.float32)
        np.maximum.at(peaks, groups, fragments.peaks)
        rows = rows[np.lexsort((-borders.saddle[rows], groups[borders.fragment[rows]]))]
        rows = rows[np.diff(groups[borders.fragment[rows]], prepend=-1) > 0]
        rows = rows[borders.saddle[rows] > saddle * peaks[groups[borders.fragment[rows]]]]
    if not len(rows):
        return groups
    pairs = groups[borders.fragment[rows]], groups[borders.other[rows]]
    graph = sparse.coo_array((np.ones(len(rows), bool), pairs), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1][groups])
