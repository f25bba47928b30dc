"""Colour in CIELUV, where equal distances look about equally different."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..images.arrays import Floats
from ..images.grid import tile_means
from ..runtime.kernels import inlined, kernel
from .block import Block
from .family import Probe, ProbeFamily

# Two interpolated tables stand in for a power and a cube root at each pixel. Every 8-bit value
# is a knot of the first; between knots both are right to a millionth of their range.
_ENCODED = np.linspace(0, 1, 255 * 16 + 1)
_LINEAR = np.where(_ENCODED > 0.04045, ((_ENCODED + 0.055) / 1.055) ** 2.4, _ENCODED / 12.92)
_LUMINANCE = np.linspace(0, 1, 16385)
_LIGHTNESS = np.where(_LUMINANCE > 0.008856, 116 * np.cbrt(_LUMINANCE) - 16, 903.3 * _LUMINANCE)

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
        lightness, u, v = (tile_means(band, block.window) for band in to_luv(*block.rgb))
        return {"luv_l": lightness / 100, "luv_u": (u + 134) / 354, "luv_v": (v + 140) / 262}


def to_luv(red: Floats, green: Floats, blue: Floats) -> Floats:
    """sRGB planes in [0, 1] as L*, u* and v* under D65, of shape (3, height, width)."""
    return _to_luv(red, green, blue, _LINEAR, _LIGHTNESS)


@inlined
def _interpolate(table: Floats, value: float) -> float:
    position = (value if value == value else 0.0) * (len(table) - 1)
    knot = np.uint64(min(position, len(table) - 2.0))
    low: float = table[knot]
    high: float = table[knot + np.uint64(1)]
    return low + (position - float(knot)) * (high - low)


@kernel
def _to_luv(red: Floats, green: Floats, blue: Floats, linear: Floats, lightness: Floats) -> Floats:
    luv = np.empty((3, red.shape[0], red.shape[1]))
    for row in range(red.shape[0]):
        for column in range(red.shape[1]):
            r = _interpolate(linear, red[row, column])
            g = _interpolate(linear, green[row, column])
            b = _interpolate(linear, blue[row, column])
            x = 0.412453 * r + 0.357580 * g + 0.180423 * b
            y = 0.212671 * r + 0.715160 * g + 0.072169 * b
            z = 0.019334 * r + 0.119193 * g + 0.950227 * b
            # Adding 0 × red carries the NaN of a missing pixel through.
            light = _interpolate(lightness, y) + 0.0 * red[row, column]
            scale = 1.0 / (x + 15.0 * y + 3.0 * z + 1e-16)
            luv[0, row, column] = light
            luv[1, row, column] = 13.0 * light * (4.0 * x * scale - _WHITE_U)
            luv[2, row, column] = 13.0 * light * (9.0 * y * scale - _WHITE_V)
    return luv
