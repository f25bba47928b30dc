"""An estimate of how many objects are right, doubtful and missed, from the image alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import AnyArray, Mask, Singles
from ..core.boxes import read_box
from ..core.errors import check_positive
from ..core.picture import Picture
from ..core.progress import Progress, part
from ..objects.blockwise import busiest_block
from ..objects.model import CONFIDENCE, MAX_LAZY_PIXELS, Objects
from ..objects.search import nearest_level, zoom_of
from ..objects.segmentation import Segmenter
from ..probes.unet.targets import RADIUS, depths
from .confidence import Ruling, outputs_for, probes_of
from .opinion import Opinion
from .problems import Evidence
from .reference_scores import Matching, scores_of
from .tally import Overlaps, Tally, positions_in

TOO_LARGE = f"An estimate takes up to {MAX_LAZY_PIXELS:,} pixels. Use a part of the image."
_NO_OBJECTS = (
    "These labels are areas, not separate objects, so their F1 cannot be estimated. If they are "
    "meant as objects, set their kind."
)
_NOTHING_SEEN = "No objects can be seen in this image. Look at it, or give a reference."
_UNSURE = "The objects of this image are too hard to make out. Look at it, or give a reference."
# The first is Laplace's 90% range in mean errors. The second allows for unfamiliar kinds of image.
_ERRORS, _UNFAMILIAR = 2.3, 0.09
_WIDEST = 0.75  # A wider interval says nothing.
_SAME_SIZE = 0.4, 3  # Labels within these multiples of the size that we see are of the same things.
_LARGE_PART, _FEW_PARTS = 0.02, 3


@dataclass(frozen=True, eq=False)
class Outset:
    """A segmentation as it was first judged. What the user changes of it is a ruling."""

    overlaps: Overlaps
    """It counts against a copy of those labels."""
    matching: Matching
    probes: Singles
    offered: set[int] = field(default_factory=set)
    """The proposals that the user has been shown as corrections since."""


@dataclass(frozen=True, eq=False)
class Estimate:
    opinion: Opinion
    evidence: Evidence
    totals: dict[str, float]
    """The counts that `scores_of` takes."""
    probes: Singles
    rulings: list[Ruling]
    """What the user has said or changed of these labels."""

    def as_outset(self, labels: AnyArray) -> Outset:
        return Outset(Overlaps(np.array(labels)), self.evidence.matching, self.probes)

    def fields(self, is_kind_stated: bool, objects: Objects) -> dict[str, Any]:
        """Give the fields of an `Evaluation`."""
        if not is_kind_stated and self._is_of_areas(objects):
            return {"headline": "nsi", "caveat": _NO_OBJECTS}
        scores, matching = scores_of(self.totals), self.evidence.matching
        low, high = scores["expected_f1_low"], scores["expected_f1_high"]
        fields = {"totals": self.totals, "evidence": self.evidence}
        if len(matching.labels) and not len(matching.targets) and high > low:
            count = len(matching.labels)
            totals = {"right": 0, "doubtful": count, "missed": 0, "lowest": 0, "highest": count}
            return {"caveat": _NOTHING_SEEN, "totals": totals, "expected_interval": (0.0, 1.0)}
        if high - low > _WIDEST:
            return fields | {"caveat": _UNSURE, "expected_interval": (low, high)}
        return fields | {
            "headline": "expected_f1",
            "expected_f1": scores["expected_f1"],
            "expected_interval": (low, high),
            "expected": {name: self.totals[name] for name in ("right", "doubtful", "missed")},
        }

    def _is_of_areas(self, objects: Objects) -> bool:
        """Tell whether most of a mask, or of a few labels, is in large parts that we doubt."""
        areas, is_seen = self.evidence.matching.areas, self.evidence.matching.is_matched
        if objects.is_numbered and len(areas) > _FEW_PARTS:
            return False
        pixels = math.prod(objects.source.shape[objects.geometry.series_ndim :])
        # The confidence knows only objects, and can be high for a lawn. So a part that the network
        # has not seen too is doubted, unless the user has made it certain.
        is_doubted = self.evidence.confidence < np.where(is_seen, 0.5, 1)
        return bool(2 * areas[(areas > _LARGE_PART * pixels) & is_doubted].sum() > areas.sum())


class Estimator:
    """Finds the opinion by which to judge a segmentation of one picture."""

    def __init__(self, picture: Picture, object_width: float | None) -> None:
        check_positive(object_width, "width of the objects")
        self._picture, self._width = picture, object_width
        self._seen: list[float | None] = []
        self._last: tuple[float | None, Opinion] | None = None

    def opinion_on(self, labels: AnyArray, progress: Progress) -> Opinion:
        """Look for objects of the size that we see, unless the labels are of another size."""
        segmenter, width = Segmenter(self._picture), self._width
        if width is None:
            self._seen = self._seen or [segmenter.radius(part(progress, 0, 0.2))]
            seen, given = self._seen[0], _radius_of(read_box(labels, busiest_block(self._picture)))
            if given and not (seen and _SAME_SIZE[0] < given / seen < _SAME_SIZE[1]):
                seen = RADIUS / zoom_of(nearest_level(given))
            width = seen and 2 * seen
        if self._last is None or self._last[0] != width:
            self._last = width, Opinion.of(segmenter, width, part(progress, 0.2, 1))
        return self._last[1]


def estimate(
    opinion: Opinion,
    objects: Objects,
    tally: Tally,
    outset: Outset | None = None,
    taught: Sequence[Ruling] = (),
) -> Estimate:
    """Judge the objects that `tally` counts, with what the user has `taught` on other images."""
    tables = tally.tables(*opinion.counters)
    (matching, probes), places = probes_of(opinion, tables), tables[2]
    count, proposals = len(matching.labels), matching.swapped
    is_accepted = objects.has_verdict(positions_in(places, places.labels), places.counts)
    is_found = proposals.is_matched
    # A proposal that lies mostly on objects which the user has accepted is no other one.
    covered = np.bincount(
        proposals.rows, matching.shared * is_accepted[matching.rows], len(is_found)
    )
    is_settled = covered > 0.5 * proposals.areas
    if objects.verdicts or objects.proposed is not None:
        rejected = objects.rejected_among(np.asarray(opinion.proposals.source))
        is_settled |= np.isin(proposals.labels, rejected)
    rulings = _rulings(probes[:count], is_accepted, True)
    rulings += _rulings(probes[count:], is_settled & ~is_found, False)
    ceiling = np.ones(len(probes))
    if outset:
        before = Matching.of(*tally.tables(outset.overlaps)).swapped
        was_lacking = ~outset.matching.swapped.is_matched
        first, first_proposals = np.split(outset.probes, [len(before.labels)])
        rulings += _rulings(first, ~before.is_matched, False)
        rulings += _rulings(first_proposals, was_lacking & is_found, True)
        # Accepting a proposal wipes out the labels that spoke against it, but proves nothing.
        is_taken = was_lacking & is_found & np.isin(proposals.labels, [*outset.offered])
        takers = proposals.columns[proposals.best[is_taken]]
        ceiling[takers] = outputs_for(first_proposals[is_taken]).confidence

    confidence, true, error = outputs_for(probes, [*taught, *rulings])
    confidence = np.minimum(confidence, ceiling)
    is_known = np.r_[is_accepted, is_settled]
    confidence[is_known] = true[is_known] = np.flatnonzero(is_known) < count
    right = float(confidence[:count].sum())
    missed = max(0, float(true.sum()) - right)
    weight = right + count + missed
    f1 = 2 * right / weight if weight else 1
    margin = np.sum((_ERRORS * error + _UNFAMILIAR) * ~is_known) / max(1, len(error))
    totals = {"right": right, "doubtful": count - right, "missed": missed}
    totals |= {"lowest": weight * max(0, f1 - margin), "highest": weight * min(1, f1 + margin)}
    labels, own_places = objects.source_labels(matching.labels), opinion.own_tables[2]
    evidence = Evidence(matching, labels, places, own_places, *np.split(confidence, [count]))
    return Estimate(opinion, evidence, totals, probes, rulings)


def rated_objects(segmenter: Segmenter, diameter: float | None, progress: Progress) -> Objects:
    """Find objects, with the confidence that Evaluate would give them, if it would give any."""
    confidence: Any = np.nan
    if math.prod(segmenter.picture.shape) > MAX_LAZY_PIXELS:
        found = segmenter.objects(diameter, progress)
    else:
        opinion = Opinion.of(segmenter, diameter, progress)
        found, (matching, probes) = opinion.proposals, probes_of(opinion, opinion.own_tables)
        rated = pd.Series(outputs_for(probes).confidence[: len(matching.labels)], matching.labels)
        confidence = rated if found.diameter else np.nan
    return replace(found, features=pd.DataFrame({CONFIDENCE: confidence}, found.features.index))


def _rulings(probes: Singles, chosen: Mask, is_right: bool) -> list[Ruling]:
    return [Ruling(row, is_right) for row in probes[chosen]]


def _radius_of(labels: AnyArray) -> float | None:
    """Give the inscribed radius of a typical object in the fullest plane. Specks weigh little."""
    planes = labels.reshape(-1, *labels.shape[-2:])
    plane = planes[np.count_nonzero(planes, axis=(1, 2)).argmax()]
    if not plane.any():
        return None
    radii = depths((1 + pd.factorize(plane.ravel())[0]).reshape(plane.shape) * (plane > 0))[1]
    return float(np.quantile(radii, 0.5, weights=radii - 0.69, method="inverted_cdf"))
