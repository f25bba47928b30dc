"""Shape, as the magnitudes of Zernike moments.

A Zernike polynomial up to order 4 is a sum of terms yᵃxᵇ, so all eight moments come from one small
table of ordinary moments. That costs five products a pixel, whatever the window.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import comb, factorial

import numpy as np
from numpy.polynomial.polynomial import polygrid2d, polyvander
from numpy.typing import NDArray

from ..core.arrays import Floats, Mask
from ..core.kernels import kernel
from .block import Block, reach_for
from .family import Probe, ProbeFamily

_MOMENTS = {  # (n, m): what it sees, and its spread
    (1, 1): ("A slope from one side to the other", 0.078),
    (2, 0): ("A spot in the middle", 0.049),
    (2, 2): ("A bar or a saddle", 0.045),
    (3, 1): ("A ripple across the tile", 0.028),
    (3, 3): ("Three lobes", 0.033),
    (4, 0): ("A ring", 0.022),
    (4, 2): ("A thin line", 0.021),
    (4, 4): ("A cross", 0.027),
}
_POWERS = 5


def _coefficients(n: int, m: int) -> NDArray[np.complex128]:
    """R_nm(ρ) e^(−imφ) = Σ_s c_s (x² + y²)^k (x − iy)^m, as the factor of each yᵃxᵇ."""
    factors = np.zeros((_POWERS, _POWERS), complex)
    for s in range((n - m) // 2 + 1):
        k = (n - m) // 2 - s
        radial = (-1) ** s * factorial(n - s) / (factorial(s) * factorial(k + m) * factorial(k))
        for p, q in itertools.product(range(k + 1), range(m + 1)):
            term = radial * comb(k, p) * comb(m, q) * (-1j) ** q
            factors[2 * p + q, 2 * (k - p) + m - q] += term
    return factors


@dataclass(frozen=True)
class Zernike(ProbeFamily):
    name = "zernike"
    probes = tuple(
        Probe(f"zernike_{n}_{m}", sees, "shape", spread)
        for (n, m), (sees, spread) in _MOMENTS.items()
    )

    def overlap(self, window: int) -> int:
        return reach_for(window)

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        grey = block.filled_grey(0, self.overlap(block.window))
        out = np.empty((len(_MOMENTS), *block.grid.shape))
        for (rows, height), (columns, width) in itertools.product(
            *(_runs(length, block.window) for length in grey.shape)
        ):
            _magnitudes(grey, block.window, rows, columns, *_disc(height, width), out)
        return {probe.name: values for probe, values in zip(self.probes, out, strict=True)}


def _runs(length: int, window: int) -> list[tuple[tuple[int, int], int]]:
    """The whole tiles along an axis, then the narrow one: from and to which, and how wide."""
    whole, rest = divmod(length, window)
    return [((0, whole), window)] * bool(whole) + [((whole, whole + 1), rest)] * bool(rest)


@lru_cache(maxsize=16)
def _disc(height: int, width: int) -> tuple[Mask, Floats, Floats, Floats]:
    """A tile's pixels with ρ ≤ 1, the powers of y and x, and the factors that give each value."""
    y, x = ((2 * np.arange(length) + 1 - length) / length for length in (height, width))
    inside = np.add.outer(y**2, x**2) <= 1
    factors = np.zeros((len(_MOMENTS), 2, _POWERS, _POWERS))
    for (n, m), out in zip(_MOMENTS, factors, strict=True):
        coefficients = _coefficients(n, m)
        values = polygrid2d(y, x, coefficients)[inside]
        if (size := np.abs(values).sum()) >= 1e-9:
            coefficients[0, 0] -= values.mean()  # the same as taking the mean grey off
            out[:] = coefficients.real / (size / 2), coefficients.imag / (size / 2)
    y_powers, x_powers = (np.ascontiguousarray(polyvander(at, _POWERS - 1), float) for at in (y, x))
    return inside, y_powers, x_powers, factors


@kernel
def _magnitudes(
    grey: Floats,
    window: int,
    rows: tuple[int, int],
    columns: tuple[int, int],
    inside: Mask,
    y_powers: Floats,
    x_powers: Floats,
    factors: Floats,
    out: Floats,
) -> None:
    height, width = inside.shape
    span = (columns[1] - columns[0]) * width
    discs = np.empty((height, span), np.bool_)
    for y in range(height):
        for x in range(span):
            discs[y, x] = inside[y, x % width]
    down, moments = np.empty((_POWERS, span)), np.empty((_POWERS, _POWERS))
    for row in range(rows[0], rows[1]):
        down[:] = 0.0
        for y in range(height):
            line, disc = grey[row * window + y, columns[0] * window :], discs[y]
            for a in range(_POWERS):
                sums, power = down[a], y_powers[y, a]
                for x in range(span):
                    sums[x] += line[x] * (power if disc[x] else 0.0)
        for tile in range(columns[1] - columns[0]):
            moments[:] = 0.0
            for x in range(width):
                for a in range(_POWERS):
                    for b in range(_POWERS - a):
                        moments[a, b] += down[a, tile * width + x] * x_powers[x, b]
            for k in range(len(factors)):
                real = imaginary = 0.0
                for a in range(_POWERS):
                    for b in range(_POWERS - a):
                        real += factors[k, 0, a, b] * moments[a, b]
                        imaginary += factors[k, 1, a, b] * moments[a, b]
                out[k, row, columns[0] + tile] = np.sqrt(real * real + imaginary * imaginary)
