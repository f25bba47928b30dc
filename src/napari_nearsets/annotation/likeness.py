"""How much each tile looks like each label's painted tiles."""

from collections.abc import Sequence

import numpy as np

from ..images.arrays import Integers
from ..runtime.kernels import kernel
from .maps import Maps

_BATCH = 256  # tiles whose features and distances stay in the fastest cache
_FARTHEST = np.float32(1e7)  # its fourth power is still a float32


def tolerant_shares(features: Maps, examples: Sequence[Maps]) -> Maps:
    """For each label and tile, the share of the label's examples that are tolerant with the tile.

    Features are scaled so that ε is 1, and `examples` holds a (features, tiles) array for each
    label. Tolerance is graded, as (1 + 4 d²)⁻⁴, so that a tile which is tolerant with no example
    still leans to the label that is least far.
    """
    flat = np.ascontiguousarray(features.reshape(len(features), -1))
    shares = np.empty((len(examples), flat.shape[1]), np.float32)
    for own, out in zip(examples, shares, strict=True):
        _tolerant_share(flat, np.ascontiguousarray(own.T), out)
    return shares.reshape(len(examples), *features.shape[1:])


def features_at(features: Maps, tiles: Sequence[Integers]) -> list[Maps]:
    """The features of each group of tiles."""
    flat = features.reshape(len(features), -1)
    return [flat[:, group] for group in tiles]


def normalised(scores: Maps) -> Maps:
    """Scale each tile's scores, in place, to sum to 1 over the labels."""
    scores /= scores.sum(axis=0)
    return scores


@kernel
def _tolerant_share(features: Maps, examples: Maps, out: Maps) -> None:
    """The loops run along a batch of tiles, where they vectorise whatever the features' number."""
    one, four = np.float32(1), np.float32(4)
    weight = np.float32(1 / len(examples))
    squares = np.empty(_BATCH, np.float32)
    for start in range(0, features.shape[1], _BATCH):
        total = out[start : start + _BATCH]
        total[:] = 0
        size = len(total)
        for example in range(len(examples)):
            squares[:] = 0
            for feature in range(len(features)):
                line, value = features[feature, start : start + size], examples[example, feature]
                for tile in range(size):
                    gap = line[tile] - value
                    squares[tile] += gap * gap
            for tile in range(size):
                base = min(one + four * squares[tile], _FARTHEST)
                base *= base
                total[tile] += weight / (base * base)
