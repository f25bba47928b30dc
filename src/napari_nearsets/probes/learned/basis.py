"""The fixed axes and vocabulary that make tokens short, and comparable between images."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ...core.arrays import Singles

FILE = Path(__file__).with_name("basis.npz")


@dataclass(frozen=True, eq=False)
class Basis:
    """The axes and kinds that `training/dinov2_basis.py` fits."""

    mean: Singles
    """The mean of tokens of unit length."""
    axes: Singles
    """(components, token's width): their principal axes, square to those that tell position."""
    spreads: Singles
    """The standard deviation of each component of a direction."""
    kinds: Singles
    """(kinds, components): typical directions, ordered so that neighbours look alike."""

    def directions(self, tokens: Singles) -> Singles:
        """Turn (rows, columns, width) tokens into (components, rows, columns) unit vectors."""
        centred = unit(tokens, axis=-1) - self.mean
        # einsum keeps off the BLAS threads, which would go on spinning in the way of torch's.
        return unit(np.einsum("kw,rcw->krc", self.axes, centred), axis=0)

    def kind_of(self, directions: Singles) -> Singles:
        """Give each direction its nearest kind's place in the vocabulary, from 0 to 1."""
        nearest = np.stack([(row.T @ self.kinds.T).argmax(1) for row in directions.swapaxes(0, 1)])
        places: Singles = ((nearest + 0.5) / len(self.kinds)).astype(np.float32)
        return places


def unit(vectors: Singles, axis: int) -> Singles:
    scaled: Singles = vectors / np.linalg.norm(vectors, axis=axis, keepdims=True).clip(1e-12)
    return scaled


@cache
def fitted_basis() -> Basis:
    with np.load(FILE) as arrays:
        return Basis(**arrays)
