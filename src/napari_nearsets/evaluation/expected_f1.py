"""An estimate of how many objects are right, doubtful and missed, from the image alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import ndimage

from ..core.arrays import AnyArray, Floats, Mask, Singles
from ..core.boxes import Box, blocks, box_at
from ..core.errors import InputError
from ..core.picture import Picture
from ..core.progress import Progress, part
from ..core.threads import run_each
from ..objects.model import MAX_LAZY_PIXELS, Objects
from .contingency import ContingencyTable, Longs
from .cuts.confidence import MATCHES, MATCHES_CLOSELY, SPURIOUS
from .expectation import Expectation, is_explained, lies_on, standing_out_in
from .problems import Evidence
from .reference_scores import Matching
from .tally import Overlaps, Tally, count_places, positions_in

_TOO_LARGE = f"An estimate takes up to {MAX_LAZY_PIXELS:,} pixels. Use a part of the image."
_NO_ESTIMATE = "so their quality cannot be estimated. Give a reference to score them."
_UNLIKE = f"These objects do not stand out by brightness or colour, {_NO_ESTIMATE}"
_NO_OBJECTS = f"These classes are areas or networks, not separate objects, {_NO_ESTIMATE}"
_ODD_SHAPES = f"These objects follow the image, but none is compact like a nucleus, {_NO_ESTIMATE}"
_LARGEST_PART = 0.35  # More of the labels than this in parts that cross the image are no objects.
# An object loses these shares of its confidence for a sure rival, and for a loose outline.
_RIVALRY, _LOOSENESS = 0.6, 0.25
_SIDE = 1024


class NoEstimate(Exception):
    """The labels are of a kind that cannot be estimated. The message tells the user why."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """The evidence about some objects, and what an estimate after the next edit can use again."""

    expectation: Expectation
    overlaps: Overlaps
    """It counts the objects against the expectation's proposals."""
    proposal_places: ContingencyTable
    signatures: Longs
    """For each object, a number that changes with its size or place, whatever its label."""
    probes: Singles
    outputs: Floats
    """The scorer's, for each object."""
    examples: bytes = b""
    """The signatures of the accepted objects from which those outputs have gained."""


class Estimator:
    """Estimates the quality of any segmentations of one scaled picture."""

    def __init__(self, picture: Picture, object_width: float | None) -> None:
        if object_width is not None and not 0 < object_width < math.inf:
            raise InputError(f"The width of the objects must be above 0, not {object_width}.")
        self._picture, self._radius = picture, object_width and object_width / 2
        self._of_image: Expectation | None = None

    def estimate(
        self,
        objects: Objects,
        tally: Tally,
        last: Estimate | None,
        edited: Sequence[Box],
        progress: Progress,
    ) -> tuple[Estimate, Evidence]:
        """Score the objects that `tally` counts. After a `last` estimate, only the edited ones."""
        if math.prod(self._picture.shape) > MAX_LAZY_PIXELS:
            raise NoEstimate(_TOO_LARGE)
        if not objects.is_numbered and _is_sprawling(objects.ids):
            raise NoEstimate(_NO_OBJECTS)
        sparse = tuple(slice(None, None, 1 + length // 256) for length in self._picture.shape)
        if last and lies_on(np.asarray(objects.ids[sparse]) > 0, last.expectation.rough[sparse]):
            return _estimated(last, objects, objects.ids, tally, edited, progress)

        ids = np.asarray(objects.ids)
        labelled, share = ids > 0, part(progress, 0, 0.7)
        # Go by the image alone where that will do, so that all its segmentations are scored alike.
        if lies_on(labelled, self._standing_out):
            expectation = self._of_image = self._of_image or Expectation.of(
                self._picture, self._standing_out, self._radius, share
            )
        elif is_explained(self._picture, labelled):
            expectation = Expectation.of(self._picture, labelled, self._radius, share)
        else:
            raise NoEstimate(_UNLIKE)
        (places,) = Tally(expectation.proposals, objects.geometry, None).tables(count_places)
        nothing = np.empty((0, len(expectation.scorer.typical)), np.float32)
        outputs = expectation.scorer.probabilities(nothing)
        first = Estimate(
            expectation,
            Overlaps(expectation.proposals),
            places,
            places.labels[:0],
            nothing,
            outputs,
        )
        axes = zip(objects.geometry.axes[:-2], ids.shape, strict=False)
        sides = [length if axis == "z" else 1 for axis, length in axes]
        everywhere = list(blocks(ids.shape, (*sides, _SIDE, _SIDE)))
        estimate, evidence = _estimated(
            first, objects, ids, tally, everywhere, part(progress, 0.7, 1)
        )
        # Objects that are just what stands out, and yet hardly ever seem right, are of odd shapes.
        right, doubtful, _ = expected_counts(evidence).values()
        if (
            doubtful > max(2.5, 10 * right)
            and (labelled & expectation.rough).sum() > 0.7 * (labelled | expectation.rough).sum()
            and doubtful < 1.2 * ndimage.label(labelled)[1]
        ):
            tally.forget(first.overlaps)
            raise NoEstimate(_ODD_SHAPES)
        return estimate, evidence

    @cached_property
    def _standing_out(self) -> Mask:
        return standing_out_in(self._picture)


def expected_counts(evidence: Evidence) -> dict[str, float]:
    """Estimate how many objects are right, how many are doubtful, and how many were missed."""
    assert evidence.probabilities is not None
    matching, confidence = evidence.matching, evidence.probabilities[:, MATCHES]
    # A proposal counts once: with the objects within it, or else as missed.
    within, proposed = (matching.iou > 0.5) | matching.lies_within, evidence.target_probabilities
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


def _estimated(
    last: Estimate,
    objects: Objects,
    ids: AnyArray,
    tally: Tally,
    edited: Sequence[Box],
    progress: Progress,
) -> tuple[Estimate, Evidence]:
    """Describe the objects in the edited boxes and any that are new, and weigh up all of them."""
    expectation, (overlaps, places) = last.expectation, tally.tables(last.overlaps, count_places)
    signatures = places.sums @ np.random.default_rng(0).integers(2**62, size=places.sums.shape[1])
    _, rows, old_rows = np.intersect1d(signatures, last.signatures, return_indices=True)
    probes = np.full((len(signatures), last.probes.shape[1]), np.nan, np.float32)
    outputs = np.zeros((len(signatures), last.outputs.shape[1]))
    probes[rows], outputs[rows] = last.probes[old_rows], last.outputs[old_rows]
    is_known, is_fresh = np.zeros((2, len(signatures)), bool)
    is_known[rows] = True

    def take(numbers: Longs, described: Singles) -> None:
        is_scored = np.isin(numbers, places.labels)  # Others lie on missing pixels alone.
        rows = places.labels.searchsorted(numbers[is_scored])
        probes[rows], is_known[rows], is_fresh[rows] = described[is_scored], True, True

    describe = partial(expectation.describe, ids, places=places)
    for described in reversed(run_each(describe, edited, progress)):
        take(*described)
    for row in np.flatnonzero(~is_known):  # What is left of an object may lie far from the edit.
        if not is_known[row]:
            pixel = np.unravel_index(np.argmax(np.asarray(ids == places.labels[row])), ids.shape)
            take(*describe(box_at(np.array(pixel).tolist())))

    is_accepted = objects.has_verdict(positions_in(places, places.labels), places.counts)
    is_lost, examples = np.isnan(probes[:, 0]), signatures[is_accepted].tobytes()
    is_fresh |= examples != last.examples
    scorer = expectation.scorer.with_examples(probes[is_accepted & ~is_lost])
    outputs[is_fresh] = scorer.probabilities(np.nan_to_num(probes[is_fresh]))
    outputs[is_lost], outputs[is_lost, SPURIOUS] = 0, 1

    matching, probabilities = Matching.of(overlaps), outputs.copy()
    proposed = expectation.confidence[matching.targets - 1]
    # A proposal that lies mostly on objects which the user has accepted is no other one.
    covered = np.bincount(
        matching.columns, matching.shared * is_accepted[matching.rows], len(proposed)
    )
    is_rejected = np.isin(matching.targets, objects.rejected_among(expectation.proposals))
    proposed[is_rejected | (covered > 0.5 * matching.target_areas)] = 0
    # An object cannot be right together with a proposal that it overlaps but does not match.
    rival, is_rival = np.zeros(len(outputs)), matching.holds | matching.lies_within
    np.maximum.at(rival, matching.rows[is_rival], proposed[matching.columns[is_rival]])
    rival[matching.rows[matching.iou > 0.5]] = 0
    # People differ in where they draw an outline, so a narrow match may be none for this user.
    looseness = 1 - outputs[:, MATCHES_CLOSELY]
    probabilities[:, MATCHES] *= (1 - _RIVALRY * rival) * (1 - _LOOSENESS * looseness)
    probabilities[is_accepted], probabilities[is_accepted, MATCHES] = 0, 1
    labels = objects.source_labels(matching.labels)
    return (
        replace(last, signatures=signatures, probes=probes, outputs=outputs, examples=examples),
        Evidence(matching, labels, places, last.proposal_places, proposed, probabilities),
    )


def _is_sprawling(objects: AnyArray) -> bool:
    """Tell whether much of what is labelled is in parts that reach over most of a plane."""
    planes = np.asarray(objects).reshape(-1, *objects.shape[-2:])
    plane = planes[np.count_nonzero(planes, axis=(1, 2)).argmax()]
    wide = np.concatenate(
        [
            np.intersect1d(rows[: 1 + len(rows) // 6], rows[-1 - len(rows) // 6 :])
            for rows in (plane, plane.T)
        ]
    )
    return bool(np.isin(plane, wide[wide > 0]).sum() > _LARGEST_PART * np.count_nonzero(plane))
