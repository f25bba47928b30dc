"""Spreading votes between tiles, but not across the image's borders.

This is the fast global smoother of Min et al. (IEEE Trans. Image Processing 23(12), 2014): it
approximates (I + L) u = q, for a weighted Laplacian L, by tridiagonal systems along rows and
columns in turn. Nothing is factorised, so time and memory grow only with the number of tiles.
"""

import numpy as np

from ..runtime.kernels import kernel
from .contrast import DOWN, RIGHT, Contrast
from .maps import Maps

# Each round is a quarter as strong as the last, and wipes out the streaks that it left.
_ROUNDS = (16 / 21, 4 / 21, 1 / 21)


def smoothed(votes: Maps, contrast: Contrast, strength: float, border: float) -> Maps:
    """Smooth each plane of each label's votes. A contrast of `border` quarters the coupling."""
    across, down = strength / (1 + contrast.within[[RIGHT, DOWN]] / np.float32(border)) ** 2
    out = np.empty_like(votes)
    for plane in np.ndindex(*votes.shape[1:-2]):
        # The kernel solves down columns, many at once, so rows are solved transposed.
        maps, turned = votes[:, *plane], np.ascontiguousarray(across[plane].T)
        for share in _ROUNDS:
            for couplings in (turned, down[plane]):
                maps = maps.swapaxes(1, 2).copy()
                _solve_columns(maps, couplings * np.float32(share))
        out[:, *plane] = maps
    return out


@kernel
def _solve_columns(maps: Maps, couplings: Maps) -> None:
    """Thomas's algorithm in place. `couplings[y]` ties row y to row y + 1."""
    rows, columns = couplings.shape
    one = np.float32(1)
    couplings[rows - 1] = 0
    pivots, carries = np.empty_like(couplings), np.empty_like(couplings)
    for y in range(rows):
        for x in range(columns):
            above = couplings[y - 1, x] * (one - carries[y - 1, x]) if y else np.float32(0)
            pivots[y, x] = one / (one + couplings[y, x] + above)
            carries[y, x] = couplings[y, x] * pivots[y, x]
    for values in maps:
        for x in range(columns):
            values[0, x] *= pivots[0, x]
        for y in range(1, rows):
            line, last, ties, pivot = values[y], values[y - 1], couplings[y - 1], pivots[y]
            for x in range(columns):
                line[x] = (line[x] + ties[x] * last[x]) * pivot[x]
        for y in range(rows - 2, -1, -1):
            line, last, carry = values[y], values[y + 1], carries[y]
            for x in range(columns):
                line[x] += carry[x] * last[x]
