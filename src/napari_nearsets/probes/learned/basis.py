"""The fixed axes and vocabulary that make tokens short, and comparable between images."""

import zlib
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np

from ...core.arrays import Singles

FILE = Path(__file__).with_name("basis.npz")


@dataclass(frozen=True, eq=False)
class Basis:
    """`benchmarks/learned_fit.py` fits these."""

    mean: Singles
    """The mean of tokens of unit length."""
    axes: Singles
    """(components, token's width): their principal axes, square to those that tell position."""
    spreads: Singles
    """The standard deviation of each component of a direction."""
    kinds: Singles
    """(kinds, components): typical directions, ordered so that neighbours look alike."""
    checksum: int = 0

    def directions(self, tokens: Singles) -> Singles:
        """(rows, columns, width) tokens as (components, rows, columns) unit vectors."""
        centred = unit(tokens, axis=-1) - self.mean
        # einsum keeps off the BLAS threads, which would go on spinning in the way of torch's.
        return unit(np.einsum("kw,rcw->krc", self.axes, centred), axis=0)

    def kind_of(self, directions: Singles) -> Singles:
        """The place in the vocabulary, from 0 to 1, of the kind nearest to each direction."""
        nearest = np.stack([(row.T @ self.kinds.T).argmax(1) for row in directions.swapaxes(0, 1)])
        places: Singles = ((nearest + 0.5) / len(self.kinds)).astype(np.float32)
        return places


def unit(vectors: Singles, axis: int) -> Singles:
    scaled: Singles = vectors / np.linalg.norm(vectors, axis=axis, keepdims=True).clip(1e-12)
    return scaled


@cache
def fitted_basis() -> Basis:
    content = FILE.read_bytes()
    with np.load(BytesIO(content), allow_pickle=False) as arrays:
        return Basis(**arrays, checksum=zlib.crc32(content))
