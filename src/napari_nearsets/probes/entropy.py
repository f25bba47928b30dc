"""How varied a tile's grey levels are."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.kernels import bare_kernel, inlined
from .block import Block
from .family import Probe, ProbeFamily

_TABULATED_COUNTS = 64


@dataclass(frozen=True)
class Entropy(ProbeFamily):
    name = "entropy"
    probes = (
        Probe("shannon", "Variety of grey levels (Shannon's entropy)", "texture", 0.215),
        Probe("pal", "Variety of grey levels (Pal's entropy)", "texture", 0.2),
    )

    def describe(self, block: Block, names: Sequence[str]) -> Mapping[str, Floats]:
        shannon, pal = np.zeros((2, *block.grid.shape))
        # Nearly all tiles are whole and most levels rare, so nearly all terms come from a table.
        whole = math.prod(min(block.window, length) for length in block.levels.shape)
        scratch = np.zeros(256, np.int64), np.empty(257, np.uint8)
        table = np.empty((_TABULATED_COUNTS, 2))
        _sum_terms(block.levels, block.window, whole, table, *scratch, shannon, pal)
        return {"shannon": shannon / 8, "pal": (pal - 1) / (math.exp(255 / 256) - 1)}


@inlined
def _terms(share: float) -> tuple[float, float]:
    return -share * math.log2(share), share * math.exp(1.0 - share)


@bare_kernel
def _sum_terms(
    levels: NDArray[np.int16],
    window: int,
    whole: int,
    table: Floats,
    counts: Integers,
    seen: NDArray[np.uint8],
    shannon: Floats,
    pal: Floats,
) -> None:
    height, width = levels.shape
    for count in range(1, _TABULATED_COUNTS):
        table[count, 0], table[count, 1] = _terms(count / whole)
    for row in range(shannon.shape[0]):
        for column in range(shannon.shape[1]):
            distinct = total = 0
            for y in range(row * window, min((row + 1) * window, height)):
                for x in range(column * window, min((column + 1) * window, width)):
                    level = levels[y, np.uint64(x)]
                    if level >= 0:
                        seen[distinct] = level  # kept only if it is new, with no branch to miss
                        distinct += counts[np.uint8(level)] == 0
                        counts[np.uint8(level)] += 1
                        total += 1
            bits = gain = 0.0
            for k in range(distinct):
                count, counts[seen[k]] = counts[seen[k]], 0
                if total == whole and count < _TABULATED_COUNTS:
                    terms = table[count, 0], table[count, 1]
                else:
                    terms = _terms(count / total)
                bits += terms[0]
                gain += terms[1]
            shannon[row, column], pal[row, column] = bits, gain
