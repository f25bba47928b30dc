"""Labels as polygons along the pixels' borders, and polygons as the pixels whose centres they hold.

As in ImageJ and QuPath, a point is (x, y), and (0, 0) is the outer corner of the first pixel.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from skimage import measure

from ..core.arrays import Floats, Integers, Mask
from ..core.boxes import Box

Ring = Sequence[Sequence[float]]
"""The corners in order. The first need not be repeated."""
Polygon = list[Ring]
"""The outer ring, then one for each hole."""


@dataclass(frozen=True)
class Outline:
    """One object in one plane."""

    name: str
    polygons: list[Polygon]
    z: int | None = None
    t: int | None = None
    position: int | None = None
    """ImageJ's number for a plane, from 0, where it does not say what the planes are."""

    @property
    def rings(self) -> list[Ring]:
        return [ring for polygon in self.polygons for ring in polygon]


def trace(plane: Integers) -> dict[int, list[Polygon]]:
    """Trace the polygons of each label but 0. No ring touches itself, as GeoJSON requires."""
    pieces = np.pad(measure.label(plane, connectivity=1), 1)
    width, inside = pieces.shape[1], np.flatnonzero(pieces)
    # A pixel's sides run clockwise on screen: top, right, bottom, left.
    forward, outward = np.array([1, width, -1, -width]), np.array([-width, 1, width, -1])
    is_border = np.stack([pieces.take(inside + by) != pieces.take(inside) for by in outward], 1)
    rows, sides = np.nonzero(is_border)
    pixels = inside[rows]
    piece, ahead = pieces.take(pixels), pixels + forward[sides]
    turns_right = pieces.take(ahead) != piece
    turns_left = ~turns_right & (pieces.take(ahead + outward[sides]) == piece)
    next_pixels = np.where(turns_right, pixels, ahead + turns_left * outward[sides])
    next_sides = (sides + turns_right - turns_left) % 4
    following = np.searchsorted(4 * pixels + sides, 4 * next_pixels + next_sides)
    is_corner = turns_right | turns_left
    while not is_corner[following].all():  # This leaps over straight runs.
        following = np.where(is_corner[following], following, following[following])
    corners = np.flatnonzero(is_corner)
    y, x = np.divmod(pixels[corners], width)
    labels = plane[y - 1, x - 1].tolist()
    x, y = x - (sides[corners] >= 2), y - np.isin(sides[corners], (0, 3))  # Each side ends here.

    points = list(zip(x.tolist(), y.tolist(), strict=True))
    successors, owners = corners.searchsorted(following[corners]).tolist(), piece[corners].tolist()
    by_label: dict[int, list[Polygon]] = {}
    polygons: dict[int, Polygon] = {}
    for start, owner in enumerate(owners):
        if successors[start] < 0:
            continue
        if owner not in polygons:
            polygons[owner] = []
            by_label.setdefault(int(labels[start]), []).append(polygons[owner])
        loops: Any = _loops(start, successors, points)
        # A piece's first walk holds its outer ring, which reaches furthest to the left.
        polygons[owner] += sorted(loops, key=min)
    return dict(sorted(by_label.items()))


def _loops(
    corner: int, successors: list[int], points: list[tuple[int, int]]
) -> Iterator[list[tuple[int, int]]]:
    """Walk once round a border, using up its `successors`, and part it wherever it meets itself."""
    walked: dict[tuple[int, int], None] = {}
    while successors[corner] >= 0:
        if (point := points[corner]) in walked:
            loop = [walked.popitem()[0]]
            while loop[-1] != point:
                loop.append(walked.popitem()[0])
            yield loop[::-1]
        walked[point] = None
        following, successors[corner] = successors[corner], -1
        corner = following
    yield list(walked)


def fill(rings: Sequence[Ring], shape: Sequence[int]) -> tuple[Box, Mask]:
    """Find the pixels that lie within an odd number of rings, as a box and a mask in it."""
    corners: list[Floats] = [np.asarray(ring, float)[:, :2] - 0.5 for ring in rings]
    starts = np.concatenate(corners)
    ends = np.concatenate([part for ring in corners for part in (ring[1:], ring[:1])])
    if not np.isfinite(starts).all():
        raise ValueError("a corner is not a number")
    limits = np.ceil([starts.min(axis=0), starts.max(axis=0)]).clip(0, shape[::-1])
    (left, top), (right, bottom) = limits.astype(int).tolist()
    first, last = np.sort(np.ceil([starts[:, 1], ends[:, 1]]).clip(top, bottom).astype(int), 0)
    edges = np.repeat(np.arange(len(starts)), last - first)
    rows = np.arange(len(edges)) + (last - np.cumsum(last - first))[edges]
    (x0, y0), (x1, y1) = starts[edges].T, ends[edges].T
    columns = np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0)).clip(left, right).astype(int)
    crossings = np.zeros((bottom - top, right - left + 1), bool)
    np.logical_xor.at(crossings, (rows - top, columns - left), True)
    mask = np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
    return (slice(top, bottom), slice(left, right)), mask
