"""Finding objects again without undoing what the user has done to the last ones."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.arrays import Integers
from .model import CONFIDENCE, Objects

_SPECK = 0.1  # An object below this share of the median size is a slip of the brush.


def renew(
    known: Objects,
    find: Callable[[Integers | None], Objects],
    taken: Collection[int] | Integers = (),
) -> Objects:
    """Replace the proposed objects by what `find` gives when it is told the user's own.

    The user's objects keep their pixels and labels, and what they rejected stays so. No new
    object gets a label that is `taken`.
    """
    labels, confirmed = known.labels, known.confirmed
    proposed = np.zeros_like(labels) if known.proposed is None else known.proposed
    is_confirmed, deleted = np.isin(labels, confirmed), np.where(labels == 0, proposed, 0)

    # A speck is kept, but must not tell the search what objects are like.
    numbers, sizes = np.unique(labels[labels != 0], return_counts=True)
    examples = np.intersect1d(confirmed, numbers[sizes >= _SPECK * np.median([*sizes] or 0)])
    fresh = find(labels * np.isin(labels, examples) if len(examples) else None)

    new = np.asarray(fresh.labels)
    is_settled, sizes = is_confirmed | (deleted != 0), np.bincount(new.ravel())
    is_free = 2 * np.bincount(new[is_settled], minlength=len(sizes)) < sizes
    kept = np.setdiff1d(np.flatnonzero(is_free), [0, *known.rejected_among(new)])
    used = np.concatenate([confirmed, np.unique(deleted[is_settled]), [*taken]])
    renumbered = np.zeros(len(sizes), np.uint32)
    renumbered[kept] = np.setdiff1d(np.arange(1, len(kept) + len(used) + 1), used)[: len(kept)]
    new = renumbered.take(new) * ~is_settled

    features = fresh.features.reindex(kept).set_axis(renumbered[kept].astype(np.int64))
    theirs = pd.DataFrame({CONFIDENCE: 1.0}, np.intersect1d(confirmed, numbers).astype(np.int64))
    # An object that only has a verdict is a proposal again when that is taken back.
    is_untouched = is_confirmed & ~np.isin(labels, known.corrected)
    return replace(
        fresh,
        source=np.where(is_confirmed, labels, new),
        proposed=np.where(is_untouched, labels, new + deleted),
        features=pd.concat([features, theirs]),
        verdicts=known.verdicts,
    )
