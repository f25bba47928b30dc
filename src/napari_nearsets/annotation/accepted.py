"""Finding objects again without undoing what the user has done to the last ones."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Integers
from ..objects.segmentation import Objects

_SPECK = 0.1  # of the median object's size


@dataclass(frozen=True, eq=False)
class Renewal:
    labels: Integers
    proposed: Integers
    """The objects among them that the user has yet to judge, and those that they deleted."""
    confidence: dict[int, float]
    """By label. That of the user's own objects is 1."""


def accepted_of(labels: Integers, proposed: Integers) -> Integers:
    """The objects that are not exactly as they were proposed: drawn, corrected or accepted."""
    differs = labels != proposed
    return np.where(np.isin(labels, np.union1d(labels[differs], proposed[differs])), labels, 0)


def _without_specks(accepted: Integers, labels: Integers) -> Integers:
    """A slip of the brush is kept, but must not tell the search what objects are like."""
    values, sizes = np.unique(labels[labels != 0], return_counts=True)
    specks = values[sizes < _SPECK * np.median(sizes)] if len(sizes) else values
    return np.where(np.isin(accepted, specks), 0, accepted)


def renew(
    labels: Integers,
    proposed: Integers,
    find: Callable[[Integers | None], Objects],
    taken: Collection[int] | Integers = (),
) -> Renewal:
    """Replace the proposed objects by what `find` gives when it is told the accepted ones.

    Those keep their pixels and labels, and what was deleted stays so. No new label is `taken`.
    """
    accepted = accepted_of(labels, proposed)
    deleted = np.where(labels == 0, proposed, 0)
    examples = _without_specks(accepted, labels)
    found = find(examples if examples.any() else None)
    new, count = np.asarray(found.labels), len(found.confidence) + 1
    settled = (accepted != 0) | (deleted != 0)
    sizes, lost = (np.bincount(at, minlength=count) for at in (new.ravel(), new[settled]))
    kept = np.flatnonzero((2 * lost < sizes)[1:]) + 1
    own = np.unique(accepted[accepted != 0])
    used = np.concatenate([own, np.unique(deleted[settled]), np.fromiter(taken, np.int64)])
    numbers = np.zeros(count, np.uint32)
    numbers[kept] = np.setdiff1d(np.arange(1, len(kept) + len(used) + 1), used)[: len(kept)]
    new = np.where(settled, 0, numbers.take(new))
    confidence = dict(zip(numbers[kept].tolist(), found.confidence[kept - 1].tolist(), strict=True))
    return Renewal(new + accepted, new + deleted, confidence | dict.fromkeys(own.tolist(), 1.0))
