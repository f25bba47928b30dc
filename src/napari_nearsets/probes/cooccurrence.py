"""Texture from how often grey levels lie side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..core.kernels import bare_kernel
from .block import Block
from .family import Probe, ProbeFamily

_STEPS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}
_GAPS = np.abs(np.subtract.outer(np.arange(8.0), np.arange(8.0))).ravel()
_CONTRAST, _CLOSENESS = _GAPS**2 / 49, 1 / (1 + _GAPS)


@dataclass(frozen=True)
class Cooccurrence(ProbeFamily):
    """Pairs are `distance` pixels apart, at `angle` degrees anticlockwise from the right."""

    distance: int = 1
    angle: int = 0

    name = "glcm"
    probes = (
        Probe("glcm_max", "How much one pair of levels dominates", "texture", 0.29),
        Probe("glcm_contrast", "How sharply neighbouring pixels differ", "texture", 0.012),
        Probe("glcm_uniformity", "How regular the texture is", "texture", 0.33),
        Probe("glcm_homogeneity", "How smooth the texture is", "texture", 0.11),
    )

    def __post_init__(self) -> None:
        if self.angle not in _STEPS or not isinstance(self.distance, int) or self.distance < 1:
            raise InputError(
                "Co-occurrence takes a whole distance from 1, and an angle of 0, 45, 90 or 135."
            )

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        dy, dx = (self.distance * step for step in _STEPS[self.angle])
        statistics = np.empty((4, *block.grid.shape))
        _fill_statistics(block.levels, block.window, dy, dx, np.zeros(64, np.int64), statistics)
        return {probe.name: values for probe, values in zip(self.probes, statistics, strict=True)}


@bare_kernel
def _fill_statistics(
    levels: NDArray[np.int16], window: int, dy: int, dx: int, pairs: Integers, out: Floats
) -> None:
    height, width = levels.shape
    for row in range(out.shape[1]):
        top, bottom = row * window, min((row + 1) * window, height)
        for column in range(out.shape[2]):
            left, right = column * window, min((column + 1) * window, width)
            start, stop = left + max(0, -dx), right - max(0, dx)
            for y in range(top - dy, bottom):
                firsts, seconds = levels[y, start:], levels[y + dy, start + dx :]
                for x in range(stop - start):
                    if (firsts[x] | seconds[x]) >= 0:
                        pairs[np.uint8(firsts[x] >> 5 << 3 | seconds[x] >> 5)] += 1
            total = most = contrast = squares = closeness = 0.0
            for cell in range(64):
                count, pairs[cell] = float(pairs[cell]), 0
                total += count
                most = max(most, count)
                contrast += count * _CONTRAST[cell]
                squares += count * count
                closeness += count * _CLOSENESS[cell]
            if total == 0:  # a tile with no pair counts as flat
                total = most = squares = closeness = 1.0
            out[0, row, column] = most / total
            out[1, row, column] = contrast / total
            out[2, row, column] = squares / (total * total)
            out[3, row, column] = closeness / total
