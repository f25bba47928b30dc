"""How varied a tile's grey levels are."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.kernels import inlined, kernel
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
        shannon, pal = _entropies(block.levels, block.window)
        return {"shannon": shannon / 8, "pal": (pal - 1) / (math.exp(255 / 256) - 1)}


@inlined
def _terms(share: float) -> tuple[float, float]:
    return -share * math.log2(share), share * math.exp(1.0 - share)


@kernel
def _entropies(levels: NDArray[np.int16], window: int) -> Floats:
    height, width = levels.shape
    out = np.empty((2, -(-height // window), -(-width // window)))
    # Nearly all tiles are whole and most levels rare, so nearly all terms come from this table.
    whole = min(window, height) * min(window, width)
    table = np.empty((_TABULATED_COUNTS, 2))
    for count in range(1, _TABULATED_COUNTS):
        table[count, 0], table[count, 1] = _terms(count / whole)
    counts, seen = np.zeros(256, np.int64), np.empty(257, np.uint8)
    for row in range(out.shape[1]):
        for column in range(out.shape[2]):
            distinct = total = 0
            for y in range(row * window, min((row + 1) * window, height)):
                for level in levels[y, column * window : (column + 1) * window]:
                    if level >= 0:
                        seen[distinct] = level  # kept only if it is new, with no branch to miss
                        distinct += counts[np.uint8(level)] == 0
                        counts[np.uint8(level)] += 1
                        total += 1
            shannon = pal = 0.0
            for level in seen[:distinct]:
                count, counts[level] = counts[level], 0
                if total == whole and count < _TABULATED_COUNTS:
                    terms = table[count, 0], table[count, 1]
                else:
                    terms = _terms(count / total)
                shannon += terms[0]
                pal += terms[1]
            out[0, row, column], out[1, row, column] = shannon, pal
    return out
