"""A folder as a whole: the images least like the rest, and the few that best stand for it."""

import itertools

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import cdist

from ..core.arrays import Floats, Integers, Mask, Singles
from ..core.image_kind import ImageKind
from ..core.picture import Picture
from ..core.progress import Progress
from ..core.resampling import resize
from .neighbours import nearest_neighbours
from .signatures import Vectors
from .store import Catalogue
from .working import Pixels, grey_of, present, shown_planes

USUAL, OTHER_KIND = "like the rest", "another kind of image"

_OUTLYING = 2.5
"""From this score on an image is given a reason."""
# Both are for structure, saturation, steepness, detail and distance, in that order.
_REASONS = "empty", "saturated", "out of focus", "out of focus", OTHER_KIND
_LEAST_SPREADS = [0.6], [0.6], [0.1], [0.1], [0.04]
"""They keep a trifle from standing out among images that are all but equal."""
_FINE_TEXTURE = np.log(0.4)  # An image with more structure is not empty, however fine its grain.
_NEIGHBOURS = 20
_ROWS_AT_ONCE = 64
_SIDE = 512
_TINY = 1e-12
_CANDIDATES = 2000
# With plain distances most picks go to the commonest look, of which one example teaches enough.
_POWER = 4
_SAME_SIZE = 1.2  # Pixels within this factor of one size are all close enough for a classifier.


def quality_of(picture: Picture, pixels: Pixels) -> Vectors:
    """Measure the logarithms of steepness, detail, structure and saturation, whatever the gain.

    Steepness is how much of its rise over 8 pixels the steepest edge makes in 2, and detail is the
    grain at half size over that at a quarter: blur lowers both. Structure is the variance of the
    image over that of its grain, which for noise alone is 1/8.
    Saturation is the share of pixels at the highest value. Shrinking would hide all that, so they
    come from the busiest part of the middle plane, at its own size.
    """
    planes = shown_planes(picture)
    plane = picture[planes[len(planes) // 2]]
    starts = ([*dict.fromkeys(max(0, n - _SIDE) * k // 2 for k in (1, 0, 2))] for n in plane.shape)
    crops = [plane[y : y + _SIDE, x : x + _SIDE] for y, x in itertools.product(*starts)]
    if crops[1:]:
        crops.sort(key=lambda crop: -np.nan_to_num(crop[::8, ::8].scaled()).std())
    crop = crops[0].loaded()
    bands = np.nan_to_num(np.array(crop.bands, np.float32), posinf=0, neginf=0)
    saturation = max(np.mean(band == band.max()) * (band.max() > band.min()) for band in bands)
    grey = bands.mean(axis=0)
    grey = np.pad(grey - grey.min(), [(0, max(0, 16 - length)) for length in grey.shape], "edge")
    grey /= grey.max() or 1
    smooth = ndimage.uniform_filter(grey, 3)
    grain = np.mean((grey - smooth) ** 2)
    # The whole image counts too, or one whose parts are all bare would pass for empty.
    whole = grey_of(pixels)
    steps = np.mean(np.diff(whole) ** 2) if whole.shape[1] > 1 else 0
    structure = max(
        smooth.var() / (grain + _TINY), whole[present(pixels)].var() / (steps + 0.5) / 8
    )
    coarser = _halved(smooth)
    coarsest = _halved(ndimage.uniform_filter(coarser, 3))
    steepness = _rise(smooth, 2) / _rise(smooth, 8)
    detail = np.sqrt(_grain(coarser) / _grain(coarsest))
    return np.log(np.add([steepness, detail, structure, saturation], 0.005)).astype(np.float32)


def outlier_scores(catalogue: Catalogue, progress: Progress) -> tuple[Floats, list[str]]:
    """Give each image's score, in robust standard deviations from the usual, and its reason."""
    return catalogue.cache.get("outliers", lambda: _outlier_scores(catalogue, progress))


def commonest_kind(kinds: dict[ImageKind, list[int]]) -> Integers:
    """Give the rows of the largest group of images that agree in channels and in pixel size."""

    def rows_like(kind: ImageKind) -> list[int]:
        return [row for other, rows in kinds.items() if _go_together(kind, other) for row in rows]

    frequent = sorted(kinds, key=lambda kind: -len(kinds[kind]))[:100]
    return np.sort(max(map(rows_like, frequent), key=len))


def covering(points: Vectors, count: int, eligible: Mask) -> tuple[list[int], Integers]:
    """Choose rows that each bring the images nearest to a chosen one, and count those of each.

    Rows that are not `eligible` have no weight, and come only when the others have run out.
    """
    rows = np.flatnonzero(eligible) if eligible.sum() >= count else np.arange(len(points))
    rows = rows[:: max(1, len(rows) // max(_CANDIDATES, count))]
    costs = cdist(points[rows], points[rows]).astype(np.float32) ** _POWER
    reach = np.full(len(rows), costs.max())
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        left = np.minimum(costs, reach).sum(axis=1)
        left[chosen] = np.inf
        chosen.append(int(left.argmin()))
        reach = np.minimum(reach, costs[chosen[-1]])
    nearest = cdist(points, points[rows[chosen]]).argmin(axis=1)
    return rows[chosen].tolist(), np.bincount(nearest, minlength=len(chosen))


def _outlier_scores(catalogue: Catalogue, progress: Progress) -> tuple[Floats, list[str]]:
    steepness, detail, structure, saturation = catalogue.qualities.T
    signatures = catalogue.signatures
    count = min(_NEIGHBOURS, max(1, len(signatures) // 4))
    nearest = nearest_neighbours(catalogue.points, count + 1, progress)
    # The main axes are the folder's, and miss just what sets a foreign image apart.
    distances = np.empty(len(signatures))
    for start in range(0, len(signatures), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        steps = signatures[nearest[rows]] - signatures[rows, None]
        distances[rows] = np.sqrt(np.vecdot(steps, steps)).sum(axis=1) / count
    figures = np.array([-structure, saturation, -steepness, -detail, distances])
    figures -= np.median(figures, 1, keepdims=True)
    figures /= np.maximum(1.4826 * np.median(np.abs(figures), 1, keepdims=True), _LEAST_SPREADS)
    figures[0] *= structure < _FINE_TEXTURE
    # A spoilt image is unlike the rest too, so the first reason that holds is the cause.
    reasons = np.select(list(figures >= _OUTLYING), _REASONS, USUAL)
    return figures.max(axis=0).clip(0), reasons.tolist()


def _go_together(a: ImageKind, b: ImageKind) -> bool:
    ours, theirs = (
        (one.kind, one.bands, one.kind == "channels" and set(map(str.casefold, one.channel_names)))
        for one in (a, b)
    )
    if a.pixel_width and b.pixel_width:
        return ours == theirs and 1 / _SAME_SIZE <= a.pixel_width / b.pixel_width <= _SAME_SIZE
    return ours == theirs and not b.pixel_width


def _halved(grey: Singles) -> Singles:
    return resize(grey, [length // 2 for length in grey.shape], method=Image.Resampling.BOX)


def _grain(grey: Singles) -> float:
    return float(np.mean((grey - ndimage.uniform_filter(grey, 3))[1:-1, 1:-1] ** 2)) + _TINY


def _rise(grey: Singles, step: int) -> float:
    """Give the most that an image changes over so many pixels."""
    down, across = grey[step:] - grey[:-step], grey[:, step:] - grey[:, :-step]
    return float(max(np.ptp(down), np.ptp(across))) + _TINY
