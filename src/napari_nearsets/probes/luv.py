"""Colour in CIELUV, where equal distances look about equally different."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from ..core.arrays import Floats
from ..core.grid import tile_means
from ..core.kernels import inlined, summing_kernel
from .block import Block
from .family import Probe, ProbeFamily


def _polynomial(function: Callable[[Floats], Floats], low: float) -> tuple[float, ...]:
    """Fit the factors, highest power first, that follow `function` from `low` to 1."""
    fitted = Chebyshev.interpolate(function, 8, (low, 1)).convert(kind=Polynomial)
    return tuple(fitted.coef[::-1])


# A power or a cube root at each pixel would take longer than all other probes together. Polynomials
# in a square root vectorise, and are right to a ten-millionth.
_GAMMA = _polynomial(lambda root: ((root**2 + 0.055) / 1.055) ** 2.4, 0.04045**0.5)
_CUBE_ROOT = _polynomial(lambda fourth_root: fourth_root ** (4 / 3), 0.008856**0.25)

_D65_SUM = 0.95047 + 15 + 3 * 1.08883
_WHITE_U, _WHITE_V = 4 * 0.95047 / _D65_SUM, 9 / _D65_SUM


@dataclass(frozen=True)
class Luv(ProbeFamily):
    name = "luv"
    probes = (
        Probe("luv_l", "Lightness as the eye sees it", "colour", 0.245),
        Probe("luv_u", "From green to red", "colour", 0.065, needs_colour=True),
        Probe("luv_v", "From blue to yellow", "colour", 0.083, needs_colour=True),
    )

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        lightness, u, v = tile_means(to_luv(*block.rgb), block.window)
        return {"luv_l": lightness / 100, "luv_u": (u + 134) / 354, "luv_v": (v + 140) / 262}


@inlined
def _horner(factors: tuple[float, ...], x: float) -> float:
    value = 0.0
    for factor in factors:
        value = value * x + factor
    return value


@inlined
def _linear(encoded: float) -> float:
    curved = _horner(_GAMMA, math.sqrt(encoded))
    return curved if encoded > 0.04045 else encoded * (1 / 12.92)


def to_luv(red: Floats, green: Floats, blue: Floats) -> Floats:
    """Convert sRGB planes in [0, 1] to L*, u* and v* under D65, of shape (3, height, width)."""
    luv = np.empty((3, *red.shape))
    _fill_luv(red.ravel(), green.ravel(), blue.ravel(), *luv.reshape(3, -1))
    return luv


@summing_kernel
def _fill_luv(
    reds: Floats, greens: Floats, blues: Floats, lights: Floats, us: Floats, vs: Floats
) -> None:
    for k in range(len(reds)):
        r, g, b = _linear(reds[k]), _linear(greens[k]), _linear(blues[k])
        x = 0.412453 * r + 0.357580 * g + 0.180423 * b
        y = 0.212671 * r + 0.715160 * g + 0.072169 * b
        z = 0.019334 * r + 0.119193 * g + 0.950227 * b
        curved = 116.0 * _horner(_CUBE_ROOT, math.sqrt(math.sqrt(y))) - 16.0
        light = curved if y > 0.008856 else 903.3 * y
        scale = 1.0 / (x + 15.0 * y + 3.0 * z + 1e-16)
        lights[k] = light
        us[k] = 13.0 * light * (4.0 * x * scale - _WHITE_U)
        vs[k] = 13.0 * light * (9.0 * y * scale - _WHITE_V)
