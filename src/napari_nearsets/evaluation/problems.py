"""What is wrong with some objects, the most useful to correct first, and how to correct each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.arrays import AnyArray, Floats, Integers
from ..core.boxes import enclosing, grown, union
from ..core.filters import neighbour_pairs, spatial_axes
from ..core.gaps import nearest_outside
from ..objects.editing import Edit, rejections
from ..objects.model import Objects, Verdict
from .contingency import ContingencyTable
from .reference_scores import Matching
from .tally import positions_in, read_longs

MERGE, SPLIT, NOT_AN_OBJECT, MISSED, OUTLINE = KINDS = (
    "two merged",
    "one split",
    "not an object",
    "missed",
    "poor outline",
)

COLUMNS = ["kind", "label", "position", "gain", "probability", "object", "target"]

_BARE = 0.3  # an object of which less is covered has nothing on the other side
_PIECE = 0.15  # of a matched object; a smaller piece is no second object
_LISTED = 0.35  # the least probability of a problem


@dataclass(frozen=True, eq=False)
class Evidence:
    """Objects beside their targets: a reference's objects, or those the image seems to hold."""

    matching: Matching
    labels: Integers
    """The label of each object in the segmentation, which for a mask is not its number."""
    places: ContingencyTable
    """The objects' table of `count_places`."""
    target_places: ContingencyTable
    confidence: Floats
    """The probability that each object is right. Against a reference, that is 0 or 1."""
    target_confidence: Floats


def find_problems(evidence: Evidence) -> pd.DataFrame:
    """List the problems, with the `COLUMNS` that `Evaluation.problems` explains."""
    matching, wrong, likely = evidence.matching, 1 - evidence.confidence, evidence.target_confidence
    rows, columns, shared = matching.rows, matching.columns, matching.shared
    count, targets = len(matching.labels), len(matching.targets)
    is_matched, is_found = matching.is_matched, matching.swapped.is_matched
    f1 = 2 * (1 - wrong).sum() / max(1, count + targets)

    def by_object(where: Any, weights: Any = 1.0) -> NDArray[Any]:
        return np.bincount(rows[where], np.broadcast_to(weights, rows.shape)[where], count)

    def by_target(where: Any, weights: Any = 1.0) -> NDArray[Any]:
        return np.bincount(columns[where], np.broadcast_to(weights, rows.shape)[where], targets)

    held = matching.holds & (~is_matched[rows] | (shared > _PIECE * matching.areas[rows]))
    inside = matching.lies_within & (
        ~is_found[columns] | (shared > _PIECE * matching.target_areas[columns])
    )
    holding, pieces = by_object(held), by_target(inside)
    is_merged, is_split = holding > 1, pieces > 1
    is_piece = by_object(inside & is_split[columns]) > 0
    is_bare = by_object(..., shared) < _BARE * matching.areas
    partner, partner_of = (side.at_best(side.columns, -1) for side in (matching, matching.swapped))

    is_lone = ~is_merged & ~is_piece
    is_redrawn = is_lone & ~is_bare & ~is_matched & ~np.append(is_found, True)[partner]
    is_claimed = np.isin(
        np.arange(targets), np.r_[partner[is_redrawn], columns[held & is_merged[rows]]]
    )
    is_missed = ~is_found & ~is_split & ~is_claimed
    # The matches that a cut adds, and those that a join takes away, are sums of probabilities.
    parted = by_object(held, likely[columns]) - is_matched * (1 - wrong)
    unfound = by_object(held & ~is_found[columns], likely[columns]) / (holding - is_matched).clip(1)
    joined = likely - by_target(inside, 1 - wrong[rows])
    piece_wrong = np.zeros(targets)
    np.maximum.at(piece_wrong, columns[inside], wrong[rows[inside]])
    # For each kind: where it holds; the place of the object and of the target, or -1; the
    # probability of the problem; and how many matches and objects its correction adds.
    ours, theirs, redrawn = np.arange(count), np.arange(targets), np.append(likely, 0)[partner]
    suspects: list[tuple[Any, ...]] = [
        (is_merged, ours, -1, np.maximum(wrong, unfound), parted, holding - 1),
        (is_split, partner_of, theirs, piece_wrong, joined, 1 - pieces),
        (is_lone & ~is_redrawn, ours, -1, wrong, wrong - 1, -1),
        (is_missed, -1, theirs, likely, likely, 1),
        (is_redrawn, ours, partner, wrong, redrawn + wrong - 1, 0),
    ]
    table = np.hstack(
        [
            np.array(np.broadcast_arrays(where, kind, *values)[1:], float)[:, where]
            for kind, (where, *values) in enumerate(suspects)
        ]
    )
    table = table[:, table[3] >= _LISTED]
    (kinds, row, column), (probability, matches, added) = table[:3].astype(int), table[3:]
    gain = 2 * matches - f1 * added
    objects, partners = np.append(matching.labels, 0)[row], np.append(matching.targets, 0)[column]
    names = np.array(KINDS, object)[kinds]
    on_target = (names == SPLIT) | (names == MISSED)
    positions = np.empty((len(kinds), evidence.places.sums.shape[1] - 1), np.int64)
    positions[on_target] = positions_in(evidence.target_places, partners[on_target])
    positions[~on_target] = positions_in(evidence.places, objects[~on_target])
    values = (
        *(names, np.append(evidence.labels, 0)[row], list(map(tuple, positions.tolist()))),
        *(gain / max(1, count + targets), probability, objects, partners),
    )
    # Of problems with about one gain, the larger comes first, as the eye would have it.
    areas = np.maximum(
        np.append(matching.areas, 0)[row], np.append(matching.target_areas, 0)[column]
    )
    order = np.lexsort((-areas, -np.round(gain, 1)))
    return pd.DataFrame(dict(zip(COLUMNS, values, strict=True))).take(order).reset_index(drop=True)


def involved(problem: Any, matching: Matching) -> tuple[list[int], list[int]]:
    """Return the objects and the targets that a row of the problems is about."""
    ours, theirs = [problem.object] * bool(problem.object), [problem.target] * bool(problem.target)
    pair_objects, pair_targets = matching.labels[matching.rows], matching.targets[matching.columns]
    if problem.kind == MERGE:
        theirs = pair_targets[matching.holds & (pair_objects == problem.object)].tolist()
    elif problem.kind == SPLIT:
        ours = pair_objects[matching.lies_within & (pair_targets == problem.target)].tolist()
    return ours, theirs


def verdicts_on(problem: Any, evidence: Evidence, edit: Edit) -> list[Verdict]:
    """Return the verdicts that a problem is none, so that its correction `edit` is not wanted."""
    if problem.kind == MISSED:
        return rejections(Edit(edit.box, edit.after != edit.before, 0 * edit.before))
    places = evidence.places[
        np.isin(evidence.places.labels, involved(problem, evidence.matching)[0])
    ]
    positions = map(tuple, positions_in(places, places.labels).tolist())
    return list(map(Verdict, positions, places.counts.tolist()))


def correction(problem: Any, evidence: Evidence, objects: Objects, targets: AnyArray) -> Edit:
    """Return the edit of the objects' source that puts a row of the problems right."""
    matching, steps = evidence.matching, objects.geometry.steps
    ours, theirs = involved(problem, matching)
    sides = (
        (objects.ids, ours, matching.labels, matching.areas),
        (targets, theirs, matching.targets, matching.target_areas),
    )
    boxes = [
        enclosing(array, chosen, int(areas[numbers.searchsorted(chosen)].sum()), problem.position)
        for array, chosen, numbers, areas in sides
        if chosen
    ]
    box = grown(union(boxes), 1, targets.shape)
    before, guide, source = (read_longs(a, box) for a in (objects.ids, targets, objects.source))
    is_ours, is_theirs = np.isin(before, ours), np.isin(guide, theirs)
    after = before.copy()  # New objects are numbered from -1 down.
    if problem.kind == MERGE:
        closest = guide[nearest_outside(~(is_theirs & is_ours), steps)]
        numbers = np.r_[problem.object, -np.arange(1, len(theirs))]
        after[is_ours] = numbers[np.searchsorted(theirs, closest[is_ours])]
    elif problem.kind == SPLIT:
        after[is_ours | (is_theirs & (after == 0))] = problem.object
    else:
        after[is_ours] = 0
        # Of another object that covers it, a missed one takes what is its own.
        after[is_theirs & ((after == 0) | (problem.kind == MISSED))] = problem.object or -1
    if objects.is_numbered:
        highest = evidence.labels.max(initial=objects.background)
        labels = np.where(after < 0, highest - after, problem.label)
    else:
        labels = np.array(problem.label or [*source[before > 0], *evidence.labels[:1], 1][0])
        changed = after != before
        for axis, _ in spatial_axes(steps):  # The objects of a class are apart only by a gap.
            here, there = neighbour_pairs((1,) + (0,) * (-1 - axis))
            touches = (after[here] != after[there]) & (after[there] != 0)
            after[here][touches & (changed[here] | changed[there])] = 0
    labels = np.where(after == 0, objects.background, labels)
    return Edit(box, source, np.where(after == before, source, labels))
