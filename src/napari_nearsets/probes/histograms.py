"""Texture from a tile's histogram: of its grey levels, or of the pairs that lie side by side."""

import math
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
_GAPS = np.abs(np.arange(64) // 8 - np.arange(64) % 8)
_CONTRAST, _CLOSENESS = _GAPS**2 / 49, 1 / (1 + _GAPS)
_REMEMBERED_COUNTS = 64


@dataclass(frozen=True)
class Entropy(ProbeFamily):
    name = "entropy"
    probes = (
        Probe("shannon", "Variety of grey levels (Shannon's entropy)", "texture", 0.215),
        Probe("pal", "Variety of grey levels (Pal's entropy)", "texture", 0.2),
    )

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        shannon, pal = out = np.zeros((2, *block.grid.shape))
        scratch = np.zeros(256, int), np.empty(257, np.uint8), np.zeros((_REMEMBERED_COUNTS, 3))
        _sum_entropies(block.levels, block.window, *scratch, out)
        return {"shannon": shannon / 8, "pal": (pal - 1) / math.expm1(255 / 256)}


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
        is_whole = isinstance(self.distance, int | np.integer)
        if self.angle not in _STEPS or not is_whole or self.distance < 1:
            raise InputError(
                "Co-occurrence takes a whole distance from 1, and an angle of 0, 45, 90 or 135."
            )

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        dy, dx = (self.distance * step for step in _STEPS[self.angle])
        out = np.empty((4, *block.grid.shape))
        _fill_cooccurrence(block.levels, block.window, dy, dx, np.zeros(64, int), out)
        return self.by_name(out)


@bare_kernel
def _sum_entropies(
    levels: NDArray[np.int16],
    window: int,
    counts: Integers,
    seen: NDArray[np.uint8],
    terms: Floats,
    out: Floats,
) -> None:
    """Fill `out`. Logarithms are slow, so `terms` keeps recent shares with their two terms."""
    height, width = levels.shape
    for tile in range(out.shape[1] * out.shape[2]):
        row, column = tile // out.shape[2], tile % out.shape[2]
        distinct = total = 0
        for y in range(row * window, min((row + 1) * window, height)):
            for x in range(column * window, min((column + 1) * window, width)):
                level = levels[y, np.uint64(x)]
                if level >= 0:
                    seen[distinct] = level  # It stays only if it is new, with no branch to miss.
                    distinct += counts[np.uint8(level)] == 0
                    counts[np.uint8(level)] += 1
                    total += 1
        shannon = pal = 0.0
        for k in range(distinct):
            count, counts[seen[k]] = counts[seen[k]], 0
            share, slot = count * (1 / total), count % _REMEMBERED_COUNTS
            if terms[slot, 0] != share:
                terms[slot, 0], terms[slot, 1] = share, -math.log2(share)
                terms[slot, 2] = math.exp(1 - share)
            shannon += share * terms[slot, 1]
            pal += share * terms[slot, 2]
        out[0, row, column], out[1, row, column] = shannon, pal


@bare_kernel
def _fill_cooccurrence(
    levels: NDArray[np.int16], window: int, dy: int, dx: int, pairs: Integers, out: Floats
) -> None:
    height, width = levels.shape
    for tile in range(out.shape[1] * out.shape[2]):
        row, column = tile // out.shape[2], tile % out.shape[2]
        start = column * window + max(0, -dx)
        stop = min((column + 1) * window, width) - max(0, dx)
        for y in range(row * window - dy, min((row + 1) * window, height)):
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
        if total == 0:  # A tile with no pair counts as flat.
            total = most = squares = closeness = 1.0
        # numba takes far longer to compile a slice that is assigned than these four numbers.
        out[0, row, column], out[1, row, column] = most / total, contrast / total
        out[2, row, column], out[3, row, column] = squares / (total * total), closeness / total
