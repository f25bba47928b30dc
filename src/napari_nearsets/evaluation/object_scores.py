"""The scores of a segmentation's objects, against references or against what the image shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import AnyArray, Floats
from ..core.boxes import Box
from ..core.progress import Progress, part, silent
from ..objects.confidence import MATCHES, MATCHES_CLOSELY
from .census import Census, Targets
from .contingency import Longs
from .expectation import Expectation, Judged, all_boxes
from .kept_labels import KeptLabels
from .matching import Matching
from .problems import MISSED, find_problems

# The shares of its confidence that an object loses for a sure rival, and for a loose outline.
_RIVALRY, _LOOSENESS = 0.6, 0.25


@dataclass(frozen=True)
class Verdict:
    """The user's word that something is right as it is. It lapses if that object is edited."""

    position: tuple[int, ...]
    """The centroid of the object, or of the place where one seemed to be missing."""
    pixels: int
    is_object: bool


@dataclass(frozen=True, eq=False)
class ObjectScores:
    """With `judged`, the one set of targets is what the image seems to hold."""

    census: Census
    target_census: Census
    """That of the first targets."""
    judged: Judged | None = None
    proposed: Floats | None = None
    """The confidence of each of those targets, from 1."""

    @cached_property
    def matchings(self) -> tuple[Matching, ...]:
        return tuple(map(Matching.of, self.census.overlaps))

    @cached_property
    def chances(self) -> Floats | None:
        """For each object that has a pixel to score."""
        if self.judged is None:
            return None
        matching = self.matchings[0]
        chances = self.judged.chances[self.judged.objects.searchsorted(matching.labels)]
        is_match, sure = matching.iou > 0.5, self.target_chances[matching.columns]
        # It cannot be right together with a proposal that it overlaps but does not match.
        is_rival = matching.holds | matching.lies_within
        rival = np.zeros(len(chances))
        np.maximum.at(rival, matching.rows[is_rival], sure[is_rival])
        rival[matching.rows[is_match]] = 0
        # People differ in where they draw an outline, so a narrow match may be none for this user.
        kept = (1 - _RIVALRY * rival) * (1 - _LOOSENESS * (1 - chances[:, MATCHES_CLOSELY]))
        chances[:, MATCHES] *= np.where(chances[:, MATCHES] < 1, kept, 1)
        return chances

    @cached_property
    def target_chances(self) -> Floats:
        targets = self.matchings[0].targets
        return np.ones(len(targets)) if self.proposed is None else self.proposed[targets - 1]

    @cached_property
    def expected(self) -> dict[str, float]:
        """About how many objects are right, how many are doubtful, and how many were missed."""
        assert self.chances is not None
        matching, confidence = self.matchings[0], self.chances[:, MATCHES]
        # A proposal counts once: with the objects within it, or else as missed.
        within, proposed = (matching.iou > 0.5) | matching.lies_within, self.target_chances
        missed = proposed - np.bincount(
            matching.columns[within], confidence[matching.rows[within]], len(proposed)
        )
        right = float(confidence.sum())
        # Unlikely proposals count in full here: they stand for objects that were not proposed.
        lacking = int(np.count_nonzero(proposed)) - right
        return {
            "right": right,
            "doubtful": len(confidence) - right,
            "missed": max(lacking, float(missed.clip(0).sum())),
        }

    @property
    def expected_f1(self) -> float:
        right, doubtful, missed = self.expected.values()
        return 2 * right / (2 * right + doubtful + missed) if right + doubtful + missed else 1.0

    @cached_property
    def problems(self) -> pd.DataFrame:
        return find_problems(
            self.matchings[0], self.chances, self.target_chances, self.census, self.target_census
        )

    def verdict_on(self, problem: Any) -> list[Verdict]:
        """That what a problem points at is right as it is."""
        matching, is_object = self.matchings[0], problem.kind != MISSED
        pieces = matching.rows[
            matching.lies_within & (matching.targets[matching.columns] == problem.target)
        ]
        ours = np.union1d(matching.labels[pieces], [problem.object])
        census, chosen = (
            (self.census, ours) if is_object else (self.target_census, np.array([problem.target]))
        )
        places = zip(census.centres(chosen).tolist(), census.areas(chosen).tolist(), strict=True)
        return [Verdict(tuple(centre), pixels, is_object) for centre, pixels in places]


class ObjectScorer:
    """Scores one segmentation's objects, and follows their edits."""

    def __init__(
        self,
        objects: AnyArray,
        targets: Sequence[Targets],
        target_census: Census,
        expectation: Expectation | None,
        progress: Progress = silent,
    ) -> None:
        self.objects, self.targets, self.expectation = objects, targets, expectation
        self._target_census = target_census
        self._census = Census.of(objects, targets, part(progress, 0, 0.3))
        self._kept: KeptLabels | None = None
        self._judged: Judged | None = None
        self._judged_with: tuple[int, ...] = ()
        if expectation is not None:
            self._judge = expectation.judge
            self._judged = self._judge_in(all_boxes(expectation.picture), part(progress, 0.3, 1))

    def keep(self) -> None:
        """Copy the objects, to tell later what has changed."""
        self._kept = KeptLabels(self.objects)
        self.objects = self._kept.array

    def update(self, objects: AnyArray, region: Sequence[slice] | None) -> None:
        assert self._kept is not None
        changes, boxes = [], []
        for edit in self._kept.edits(objects, region):
            changes.append(-Census.of_box(self._kept.array, self.targets, edit.box))
            self._kept.apply(edit)
            changes.append(Census.of_box(self._kept.array, self.targets, edit.box))
            boxes.append(edit.box)
        self.objects = self._kept.array
        if changes:
            change = Census.total(changes)
            self._census += change
            if self._judged is not None:
                # What is left of an object may lie far from the edit.
                left = np.intersect1d(change.places.labels, self._census.places.labels)
                fresh = self._judge_in(boxes)
                for label in np.setdiff1d(left, fresh.objects).tolist():
                    first = np.unravel_index(
                        np.argmax(np.asarray(self.objects == label)), self.objects.shape
                    )
                    fresh = fresh.replaced(
                        self._judge_in([tuple(slice(int(at), int(at) + 1) for at in first)]),
                        self._census.places.labels,
                    )
                self._judged = self._judged.replaced(fresh, self._census.places.labels)

    def scores(self, verdicts: Sequence[Verdict] = ()) -> ObjectScores:
        if self.expectation is None or self._judged is None:
            return ObjectScores(self._census, self._target_census)
        right = _meant_by([at for at in verdicts if at.is_object], self._census)
        rows = self._judged.objects.searchsorted(right)
        if tuple(right.tolist()) != self._judged_with:
            probes = self._judged.probes[rows]
            self._judge = self.expectation.judge.with_examples(probes[~np.isnan(probes[:, 0])])
            self._judged = Judged.of(self._judge, self._judged.objects, self._judged.probes)
            self._judged_with = tuple(right.tolist())
        chances, proposed = self._judged.chances.copy(), self.expectation.confidence.copy()
        chances[rows], chances[rows, MATCHES] = 0, 1
        overlaps = self._census.overlaps[0]
        # A proposal that lies mostly on an object which the user has vouched for is no other one.
        on_right = np.isin(overlaps.labels, right) & (overlaps.others > 0)
        covered = np.bincount(
            overlaps.others[on_right], overlaps.counts[on_right], len(proposed) + 1
        )[1:]
        proposed[covered > 0.5 * self._target_census.places.counts] = 0
        proposed[
            _meant_by([at for at in verdicts if not at.is_object], self._target_census) - 1
        ] = 0
        return ObjectScores(
            self._census, self._target_census, replace(self._judged, chances=chances), proposed
        )

    def _judge_in(self, boxes: list[Box], progress: Progress = silent) -> Judged:
        assert self.expectation is not None
        return Judged.within(
            self.expectation, self._judge, self.objects, boxes, self._census.areas, progress
        )


def _meant_by(verdicts: Sequence[Verdict], census: Census) -> Longs:
    """The objects that still have the place and size of a verdict."""
    labels = census.places.labels[np.isin(census.places.counts, [at.pixels for at in verdicts])]
    known = {(*at.position, at.pixels) for at in verdicts}
    keys = np.column_stack([census.centres(labels), census.areas(labels)]).tolist()
    return np.compress([tuple(key) in known for key in keys], labels)
