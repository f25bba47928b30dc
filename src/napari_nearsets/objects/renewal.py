"""Finding objects again without undoing what the user has done to the last ones."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.arrays import Integers
from .model import CONFIDENCE, Objects


def renew(known: Objects, fresh: Objects, taken: Collection[int] | Integers = ()) -> Objects:
    """Replace the proposed objects by `fresh` ones.

    The user's objects keep their pixels and labels, and what they rejected stays so. An object
    that is found again keeps its label, and no new one gets a label that is `taken`.
    """
    labels, confirmed = known.labels, known.confirmed
    proposed = np.zeros_like(labels) if known.proposed is None else known.proposed
    is_confirmed, deleted = np.isin(labels, confirmed), np.where(labels == 0, proposed, 0)

    new = np.asarray(fresh.labels)
    is_settled, sizes = is_confirmed | (deleted != 0), np.bincount(new.ravel())
    is_free = 2 * np.bincount(new[is_settled], minlength=len(sizes)) < sizes
    kept = np.setdiff1d(np.flatnonzero(is_free), [0, *known.rejected_among(new)])
    used = np.concatenate([confirmed, np.unique(deleted[is_settled]), [*taken]])
    renumbered = _earlier_labels(new, labels) * np.isin(np.arange(len(sizes)), kept)
    renumbered[np.isin(renumbered, used)] = 0
    others, used = kept[renumbered[kept] == 0], np.r_[used, renumbered]
    renumbered[others] = np.setdiff1d(np.arange(1, len(kept) + len(used) + 1), used)[: len(others)]
    new = renumbered.take(new) * ~is_settled

    features = fresh.features.reindex(kept).set_axis(renumbered[kept].astype(np.int64))
    theirs = pd.DataFrame({CONFIDENCE: 1.0}, np.unique(labels[is_confirmed]).astype(np.int64))
    # An object that only has a verdict is a proposal again when that is taken back.
    is_untouched = is_confirmed & ~np.isin(labels, known.corrected)
    return replace(
        fresh,
        source=np.where(is_confirmed, labels, new),
        proposed=np.where(is_untouched, labels, new + deleted),
        features=pd.concat([features, theirs]),
        verdicts=known.verdicts,
    )


def _earlier_labels(new: Integers, old: Integers) -> NDArray[np.uint32]:
    """Give each new label from 0 the old one with which its IoU is over a half, or else 0."""
    earlier, both = np.zeros(int(new.max()) + 1, np.uint32), (new != 0) & (old != 0)
    if both.any():
        shared = pd.DataFrame({"new": new[both], "old": old[both]}).value_counts()
        ours, theirs = (shared.index.get_level_values(name) for name in ("new", "old"))
        sizes = np.bincount(new.ravel())[ours] + pd.Series(old[old != 0]).value_counts()[theirs]
        is_same = 3 * shared.to_numpy() > np.asarray(sizes)
        earlier[ours[is_same]] = theirs[is_same]
    return earlier
