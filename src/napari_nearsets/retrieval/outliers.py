"""The images least like the rest of their folder."""

import numpy as np

from ..core.arrays import Floats
from ..core.progress import Progress
from .neighbours import nearest_neighbours
from .signatures import Vectors

ODD = 2.5
"""From this score on an image is given a reason."""
USUAL, OTHER_KIND = "like the rest", "another kind of image"
REASONS = ("empty", "saturated", "out of focus", OTHER_KIND)

_NEIGHBOURS = 20
_FINE_TEXTURE = np.log(0.4)  # what has more structure is not empty, however fine its grain
_ROWS_AT_ONCE = 64


def oddness(
    signatures: Vectors, points: Vectors, qualities: Vectors, progress: Progress
) -> tuple[Floats, list[str]]:
    """Each image's score, in robust standard deviations from the folder's usual, and its reason."""
    steepness, detail, structure, saturation = qualities.T
    count = min(_NEIGHBOURS, max(1, len(points) // 4))
    nearest = nearest_neighbours(points, count + 1, progress)
    # The main axes are the folder's, and miss just what sets a foreign image apart.
    distances = np.empty(len(points))
    for start in range(0, len(points), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        steps = signatures[nearest[rows]] - signatures[rows, None]
        distances[rows] = np.sqrt(np.einsum("ijk,ijk->ij", steps, steps)).sum(axis=1) / count
    scores = np.array(
        [
            _deviations(-structure, 0.6) * (structure < _FINE_TEXTURE),
            _deviations(saturation, 0.6),
            np.maximum(_deviations(-steepness, 0.1), _deviations(-detail, 0.1)),
            _deviations(distances, 0.04),
        ]
    )
    # A spoilt image is unlike the rest too, so the first reason that holds is the cause.
    is_odd = scores >= ODD
    reasons = np.where(is_odd.any(axis=0), np.take(REASONS, is_odd.argmax(axis=0)), USUAL)
    return scores.max(axis=0).clip(0), reasons.tolist()


def _deviations(values: Floats | Vectors, least_spread: float) -> Floats:
    """`least_spread` keeps a trifle from standing out among images that are all but equal."""
    centred = values.astype(np.float64) - np.median(values)
    return np.asarray(centred / max(1.4826 * np.median(np.abs(centred)), least_spread))
