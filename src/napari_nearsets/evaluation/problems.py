"""What is wrong with some objects, the most useful first, and how to mend each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import AnyArray, Floats, Integers, Mask
from ..core.boxes import Box, enclosing, grown, read_box
from ..core.gaps import nearest_outside
from ..objects.confidence import MATCHES, MERGED, PART, SPURIOUS
from .census import Census
from .matching import Matching

MERGE, SPLIT, NOT_AN_OBJECT, MISSED, OUTLINE = KINDS = (
    "two merged",
    "one split",
    "not an object",
    "missed",
    "poor outline",
)

_BARE = 0.3  # an object of which less is covered has nothing on the other side
_PIECE = 0.15  # of a matched object; a smaller piece is no second object
_LEAST_MISSED = 0.1  # the share of true objects that any segmenter is taken to miss
_LISTED = 0.5  # the least chance of a problem


@dataclass(frozen=True, eq=False)
class Mend:
    """New labels for a box of the segmentation."""

    box: Box
    values: Integers


def find_problems(
    matching: Matching,
    chances: Floats | None,
    target_chances: Floats,
    census: Census,
    target_census: Census,
) -> pd.DataFrame:
    """Without `chances` for our objects, the targets are the truth and each problem is certain.

    The columns are `kind`, `object` and `target` (0 for none), `position`, `chance` and `gain`:
    the rise in F1 to expect from the mend.
    """
    rows, columns, shared = matching.rows, matching.columns, matching.shared
    count, targets = len(matching.labels), len(matching.targets)
    is_match = matching.iou > 0.5
    is_matched, is_found = (
        np.isin(np.arange(count), rows[is_match]),
        np.isin(np.arange(targets), columns[is_match]),
    )
    wrong = 1.0 * ~is_matched if chances is None else 1 - chances[:, MATCHES]
    f1 = 2 * (1 - wrong).sum() / max(1, count + targets)

    def by_object(where: Any, weights: Any = None) -> Floats:
        return np.asarray(
            np.bincount(rows[where], None if weights is None else weights[where], count), float
        )

    def by_target(where: Any, weights: Any = None) -> Floats:
        return np.asarray(
            np.bincount(columns[where], None if weights is None else weights[where], targets), float
        )

    sure = target_chances[columns]
    held = matching.holds & (~is_matched[rows] | (shared > _PIECE * matching.areas[rows]))
    inside = matching.lies_within & (
        ~is_found[columns] | (shared > _PIECE * matching.target_areas[columns])
    )
    holding, pieces = by_object(held), by_target(inside)
    is_merged, is_split = holding > 1, pieces > 1
    is_piece = by_object(inside & is_split[columns]) > 0
    is_bare = by_object(..., shared) < _BARE * matching.areas
    # The pair with the greatest IoU comes last, and so is the one that stays.
    partner, order = np.full(count, -1), matching.iou.argsort()
    partner[rows[order]] = columns[order]
    partner_of = np.full(targets, -1)
    partner_of[columns[order]] = rows[order]
    partner_chance = np.append(target_chances, 0)[partner]

    def hinted(output: int) -> Floats:
        return np.ones(count) if chances is None else chances[:, output]

    is_lone = ~is_merged & ~is_piece
    is_redrawn = is_lone & ~is_bare & ~is_matched & ~np.append(is_found, True)[partner]
    is_extra = is_lone & ~is_redrawn & (~is_matched | (hinted(SPURIOUS) > 0.5) & (wrong > 0))
    is_claimed = np.isin(
        np.arange(targets), np.r_[partner[is_redrawn], columns[held & is_merged[rows]]]
    )
    is_missed = ~is_found & ~is_split & ~is_claimed
    merged_chance = by_object(held, sure) / holding.clip(1)
    piece_wrong = by_target(inside, np.maximum(wrong, hinted(PART))[rows]) / pieces.clip(1)
    missed_chance = np.ones(targets)
    if chances is not None:
        free = 1 - by_target(..., shared * (1 - wrong[rows])) / matching.target_areas
        missed_chance = free * _though_unlabelled(target_chances, is_missed)
    ours, theirs = np.arange(count), np.arange(targets)
    suspects = [
        _suspects(
            MERGE,
            is_merged,
            row=ours,
            chance=np.maximum(wrong, hinted(MERGED)),
            mends=merged_chance,
            matches=holding - is_matched,
            added=holding - 1,
        ),
        _suspects(
            SPLIT,
            is_split,
            row=partner_of,
            column=theirs,
            chance=piece_wrong,
            mends=target_chances,
            matches=1.0 - is_found,
            added=1 - pieces,
        ),
        _suspects(
            NOT_AN_OBJECT,
            is_extra,
            row=ours,
            chance=wrong,
            mends=wrong * (1 + hinted(SPURIOUS)) / 2,
            added=-1,
        ),
        _suspects(
            MISSED,
            is_missed,
            column=theirs,
            chance=missed_chance,
            mends=target_chances,
            matches=1,
            added=1,
        ),
        _suspects(
            OUTLINE,
            is_redrawn,
            row=ours,
            column=partner,
            chance=wrong,
            mends=partner_chance,
            matches=1,
        ),
    ]
    found = {name: np.concatenate([at[name] for at in suspects]) for name in suspects[0]}
    gain = found["chance"] * found["mends"] * (2 * found["matches"] - f1 * found["added"])
    # Of problems with about one gain, the larger comes first, as the eye would have it.
    areas = np.maximum(
        np.append(matching.areas, 0)[found["row"]],
        np.append(matching.target_areas, 0)[found["column"]],
    )
    order = np.lexsort((-areas, -np.round(gain, 1)))
    order = order[found["chance"][order] >= _LISTED]
    kinds, objects = found["kind"][order], np.append(matching.labels, 0)[found["row"][order]]
    partners = np.append(matching.targets, 0)[found["column"][order]]
    at_target = np.isin(kinds, [SPLIT, MISSED])
    positions = np.empty((len(order), census.places.sums.shape[1] - 1), np.int64)
    positions[at_target] = target_census.centres(partners[at_target])
    positions[~at_target] = census.centres(objects[~at_target])
    return pd.DataFrame(
        {
            "kind": kinds.astype(object),
            "object": objects,
            "target": partners,
            "position": list(zip(*positions.T.tolist(), strict=True)),
            "gain": gain[order] / max(1, count + targets),
            "chance": found["chance"][order],
        }
    )


def _suspects(kind: str, where: Mask, **given: Any) -> dict[str, Any]:
    """The columns of the problems of one kind, from those of all objects or all targets.

    `row` and `column` are places among the objects and the targets, or -1. `chance` is that of the
    problem, and `mends` that of its mend being right. The mend adds `matches`, and `added` objects.
    """
    columns: dict[str, Any] = {"kind": kind, "row": -1, "column": -1, "matches": 0, "added": 0}
    columns |= given
    return {name: np.broadcast_to(at, where.shape)[where] for name, at in columns.items()}


def _though_unlabelled(chances: Floats, is_missed: Mask) -> Floats:
    """By Bayes' rule: if a segmenter misses little, what it leaves out is less likely real."""
    sure = chances**3
    share = max(_LEAST_MISSED, sure[is_missed].sum() / max(sure.sum(), 1))
    return np.asarray(chances * share / (chances * share + 1 - chances))


def mended(
    problem: Any,
    matching: Matching,
    objects: AnyArray,
    targets: AnyArray,
    steps: tuple[float, ...],
    unused: int,
) -> Mend:
    """The objects with one problem mended. New ones are numbered from `unused`."""
    ours, theirs = [problem.object] * bool(problem.object), [problem.target] * bool(problem.target)
    pair_objects, pair_targets = matching.labels[matching.rows], matching.targets[matching.columns]
    if problem.kind == MERGE:
        theirs = pair_targets[matching.holds & (pair_objects == problem.object)].tolist()
    elif problem.kind == SPLIT:
        ours = pair_objects[matching.lies_within & (pair_targets == problem.target)].tolist()
    sides = (
        (objects, ours, matching.labels, matching.areas),
        (targets, theirs, matching.targets, matching.target_areas),
    )
    boxes = [
        enclosing(array, chosen, int(areas[numbers.searchsorted(chosen)].sum()), problem.position)
        for array, chosen, numbers, areas in sides
        if chosen
    ]
    box = tuple(
        slice(min(at.start for at in spans), max(at.stop for at in spans))
        for spans in zip(*boxes, strict=True)
    )
    box = grown(box, 1, objects.shape)
    values, guide = np.array(read_box(objects, box), np.int64), read_box(targets, box)
    is_ours, is_theirs = np.isin(values, ours), np.isin(guide, theirs)
    if problem.kind == MERGE:
        closest = guide[nearest_outside(~(is_theirs & is_ours), steps)]
        numbers = np.r_[problem.object, unused + np.arange(len(theirs) - 1)]
        values[is_ours] = numbers[np.searchsorted(theirs, closest[is_ours])]
    elif problem.kind == SPLIT:
        values[is_ours | (is_theirs & (values == 0))] = problem.object
    else:
        values[is_ours] = 0
        # Of another object that covers it, a missed one takes what is its own.
        values[is_theirs & ((values == 0) | (problem.kind == MISSED))] = problem.object or unused
    return Mend(box, values)
