"""Shape, as the magnitudes of Zernike moments.

A Zernike polynomial up to order 4 is a sum of terms yᵃxᵇ, so all eight moments come from one small
table of ordinary moments. That costs five products a pixel, whatever the window.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyvander
from numpy.typing import NDArray

from ..core.arrays import Floats
from .block import Block, reach_for
from .family import Probe, ProbeFamily

_ORDER = 4


@dataclass(frozen=True)
class Zernike(ProbeFamily):
    name = "zernike"
    probes = (
        Probe("zernike_1_1", "A slope from one side to the other", "shape", 0.078),
        Probe("zernike_2_0", "A spot in the middle", "shape", 0.049),
        Probe("zernike_2_2", "A bar or a saddle", "shape", 0.045),
        Probe("zernike_3_1", "A ripple across the tile", "shape", 0.028),
        Probe("zernike_3_3", "Three lobes", "shape", 0.033),
        Probe("zernike_4_0", "A ring", "shape", 0.022),
        Probe("zernike_4_2", "A thin line", "shape", 0.021),
        Probe("zernike_4_4", "A cross", "shape", 0.027),
    )

    def overlap(self, window: int) -> int:
        return reach_for(window)

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        grey, window = block.filled_grey(0, self.overlap(block.window)), block.window
        # The narrow tiles at the bottom and the right have discs of their own.
        spans = (
            (slice(0, length - length % window), slice(length - length % window, length))
            for length in grey.shape
        )
        out = np.empty((len(self.probes), *block.grid.shape))
        for box in itertools.product(*spans):
            if grey[box].size:
                out[:, *block.grid.tiles_of(box)] = _magnitudes(grey[box], window)
        return self.by_name(out)


def _magnitudes(grey: Floats, window: int) -> Floats:
    """Compute the (moments, rows, columns) of a plane whose tiles all have one shape."""
    height, width = (min(window, length) for length in grey.shape)
    rows, columns = len(grey) // height, grey.shape[1] // width
    inside, y_powers, factors = _disc(height, width)
    # The products are made a row of tiles at a time, which is too little for BLAS to start threads.
    down = y_powers @ (grey.reshape(rows, height, -1) * np.tile(inside, columns))
    table = down.reshape(rows, -1, columns, width).swapaxes(2, 3).reshape(rows, -1, columns)
    real, imaginary = np.vsplit((factors @ table).swapaxes(0, 1) ** 2, 2)
    magnitudes: Floats = np.sqrt(real + imaginary)
    return magnitudes


def _polynomials(y: Floats, x: Floats) -> NDArray[np.complex128]:
    """Evaluate each R_nm(ρ) e^(−imφ) on a grid, in the order of the probes."""
    z, r = x - 1j * y[:, None], x**2 + y[:, None] ** 2
    lower = z, 2 * r - 1, z**2, (3 * r - 2) * z, z**3
    return np.stack([*lower, 6 * r**2 - 6 * r + 1, (4 * r - 3) * z**2, z**4])


@lru_cache(maxsize=16)
def _disc(height: int, width: int) -> tuple[Floats, NDArray[Any], Floats]:
    """Find a tile's pixels with ρ ≤ 1, the powers of y, and each moment's factors.

    The factors have the real parts and then the imaginary ones, for each power of y and column.
    """
    y, x = ((2 * np.arange(length) + 1 - length) / length for length in (height, width))
    inside, nodes = np.add.outer(y**2, x**2) <= 1, np.linspace(-1, 1, _ORDER + 1)
    inverse = np.linalg.inv(polyvander(nodes, _ORDER))
    factors = inverse @ _polynomials(nodes, nodes) @ inverse.T
    values = _polynomials(y, x)[:, inside]
    factors[:, 0, 0] -= values.mean(axis=1)  # This is the same as taking the mean grey off.
    sizes = np.abs(values).sum(axis=1)[:, None, None]
    factors = 2 * (sizes >= 1e-9) / sizes.clip(1e-9) * factors @ polyvander(x, _ORDER).T
    table = factors.reshape(len(sizes), -1)
    return inside.astype(float), polyvander(y, _ORDER).T, np.vstack([table.real, table.imag])
