"""Unit vectors that sum up an image's make-up, shape and layout, so that a folder is one matrix.

Each depends on its image alone, never on the folder: adding files changes no other signature.
"""

import hashlib
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..core.arrays import Floats, Mask, shipped_arrays
from ..core.grid import tile_means
from ..core.kernels import inlined, kernel
from ..core.resampling import resize
from ..describing import describe
from ..probes.description import Description
from ..probes.registry import balanced
from .working import Pixels, grey_of, present

Vectors = NDArray[np.float32]

BINS = 256
LENGTH = 6 * BINS
SHAPE_LENGTH = 8 * 8 * 9
LAYOUT_LENGTH = 8 * 8 * 3
UNRELATED_SHAPES = 0.1
"""Unrelated shapes have products up to this, so any that is less counts as this."""
WINDOW = 8
_COLOUR = ("luv_l", "luv_u", "luv_v", "norm_g", "norm_b")
_ROUGHNESS = ("edge_count", "shannon", "edge_orientation", "glcm_contrast")
PROBES = balanced(*_COLOUR, *_ROUGHNESS, "zernike_1_1", "zernike_2_2", "glcm_homogeneity")
VIEWS = {"joint": slice(0, 9), "texture": slice(5, 12)}
"""The columns of `PROBES` in which tiles are matched with landmarks."""

# Patterns vary least from image to image, so their histograms are given the most weight.
_WEIGHTS = np.array([1.6, 1.0, 1.0, 1.7, 4.7, 3.0])
_FINE_MARGIN, _COARSE_MARGIN = 2.0, 10.0  # These are in grey levels.
_ROWS_AT_ONCE = 256  # Their temporaries then fit the processor's cache.
_SHAPE_SIDE, _DIRECTIONS = 128, 9
_FAINT = 0.3
"""A cell with less than this share of the usual edges is not scaled up in full."""
_COMMON, _COMMON_SIGMA = 0.6, 1.5
"""How much is taken off of what neighbouring cells share, and over how many cells."""
_CELL_SHARES = resize(np.eye(_SHAPE_SIDE), (8, _SHAPE_SIDE))
"""Each pixel is shared between the two nearest cells, so that a small shift changes little."""


def histogram_signature(pixels: Pixels, region: Mask | None = None) -> Vectors:
    """Make the default signature: the roots of the shares of six partitions' classes."""
    inside = present(pixels) if region is None else region
    points = tiles_within(describe(pixels, window=WINDOW, probes=PROBES), region)
    grey = grey_of(pixels)
    grey[~inside] = np.nan
    counts = np.vstack(
        [
            *(_nearest_counts(points[:, VIEWS[view]], _landmarks()[view]) for view in VIEWS),
            colour_counts(pixels, inside),
            pattern_counts(grey, _FINE_MARGIN),
            pattern_counts(tile_means(grey, 2), _COARSE_MARGIN),
        ]
    )
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    return unit(np.sqrt(_WEIGHTS[:, None] * shares).ravel())


def histograms_holding(signatures: Vectors, part: Vectors, share: float) -> Vectors:
    """Tell how much of `part` each image holds: 1 if it has as much of every class, or more.

    `share` is how much of its own image the part covers.
    """
    ceiling = part * np.float32(np.sqrt(share))
    batches = np.array_split(signatures, 1 + len(signatures) // _ROWS_AT_ONCE)
    held = np.concatenate([np.minimum(batch, ceiling) @ part for batch in batches])
    shares: Vectors = held / (ceiling @ part)
    return shares


def wave_signature(description: Description, region: Mask | None = None) -> Vectors:
    """Make a signature for any probes: the mean over tiles of random waves about as long as ε.

    The product of two is then near the mean of exp(−d² / 2ε²) over their pairs of tiles, which is
    the share of tolerant pairs with a soft edge (random Fourier features).
    """
    waves = _directions(len(description.columns)) / np.float32(description.epsilon or 1)
    phases = tiles_within(description, region).astype(np.float32) @ waves
    return unit(np.concatenate([np.cos(phases).mean(axis=0), np.sin(phases).mean(axis=0)]))


def tiles_of_region(description: Description, region: Mask | None) -> Mask:
    """Mark the tiles that a region mostly covers; for a small one, those that it covers most."""
    if region is None:
        return description.present
    covered = description.count_pixels(region)
    return np.asarray(description.present & (covered >= covered.max() / 2))


def tiles_within(description: Description, region: Mask | None) -> Floats:
    return description.points[tiles_of_region(description, region)]


def shape_of(pixels: Pixels) -> Vectors:
    """Make histograms of oriented gradients in 8 × 8 cells, less their mean."""
    down, across = np.gradient(resize(grey_of(pixels), (_SHAPE_SIDE, _SHAPE_SIDE)).round(2))
    strength = np.sqrt(down**2 + across**2)
    direction = (np.arctan2(down, across) / np.pi + 1) * _DIRECTIONS
    below, votes = direction.astype(np.intp), np.zeros((_DIRECTIONS, *down.shape), np.float32)
    upper = strength * (direction - below)
    for bins, weights in ((below, strength - upper), (below + 1, upper)):
        np.put_along_axis(votes, bins[None] % _DIRECTIONS, weights, 0)
    cells = (_CELL_SHARES @ votes @ _CELL_SHARES.T).clip(0)
    totals = cells.sum(axis=0)
    roots = np.sqrt(cells / (totals + _FAINT * totals.mean() + 1e-9))
    roots -= roots.mean()
    # Broad trends, such as a horizon, are in many images and would drown the outlines.
    roots -= _COMMON * ndimage.gaussian_filter(roots, _COMMON_SIGMA, axes=(1, 2))
    return unit((roots - _COMMON * roots.mean(axis=0)).ravel())


def layout_of(pixels: Pixels) -> Vectors:
    """Reduce a picture to 8 × 8 colours less their mean, which survive JPEG and resizing."""
    # The colours are floats, since those of a dim image differ by less than a grey level.
    small = resize(np.moveaxis(pixels[..., :3], -1, 0), (8, 8))
    colours = small.reshape(3, -1).T.astype(float).round(3)
    return unit((colours - colours.mean(axis=0)).round(6).ravel())


def digest_of(pixels: Pixels) -> int:
    """Give a number that is the same only for equal pixels."""
    digest = hashlib.sha1(pixels.tobytes(), usedforsecurity=False).digest()
    return int.from_bytes(digest[:7]) ^ len(pixels)


def constants() -> list[object]:
    """List the numbers that come from a file or from NumPy's generator, for an index's key."""
    return [_landmarks(), _directions(1)]


@cache
def _landmarks() -> dict[str, Floats]:
    """Load the typical tiles, which `training/landmarks.py` fits."""
    stored = shipped_arrays(__name__, "landmarks.npz")
    return {view: stored[view].astype(np.float64) for view in VIEWS}


@kernel
def _nearest_counts(points: Floats, landmarks: Floats) -> Floats:
    """Count the points that are nearest to each landmark.

    A product of matrices would wake BLAS's threads, which then fight with those of other files.
    """
    axes = np.ascontiguousarray(landmarks.T)
    counts, squares = np.zeros(BINS), np.empty(BINS)
    for point in points:
        squares[:] = 0.0
        for axis in range(len(axes)):
            value = point[axis]
            for k in range(BINS):
                squares[k] += (axes[axis, k] - value) ** 2
        counts[squares.argmin()] += 1
    return counts


@inlined
def _colour_class(red: int, green: int, blue: int) -> int:
    """Give one of 16 hues × 4 saturations × 4 values."""
    top = max(red, green, blue)
    span = top - min(red, green, blue)
    if span == 0:
        return top >> 6
    if top == red:
        sixths = green - blue + (6 * span if green < blue else 0)
    elif top == green:
        sixths = blue - red + 2 * span
    else:
        sixths = red - green + 4 * span
    return 16 * int(16 * sixths / (6 * span)) + 4 * min(3, int(4 * span / top)) + (top >> 6)


@kernel
def colour_counts(pixels: Pixels, inside: Mask) -> Floats:
    """Count the pixels of each colour, and in a second row those where it changes both ways.

    The second row leaves out the flat sky or wall that fills the first.
    """
    height, width = inside.shape
    classes = np.empty((height, width), np.uint8)
    counts = np.zeros((2, BINS))
    for y in range(height):
        for x in range(width):
            red, green, blue = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
            colour = _colour_class(np.int64(red), np.int64(green), np.int64(blue))  # type: ignore[arg-type]
            classes[y, x] = colour
            if inside[y, x]:
                counts[0, colour] += 1
                if y >= 2 and x >= 2:
                    counts[1, colour] += (classes[y - 2, x] != colour) & (
                        classes[y, x - 2] != colour
                    )
    return counts


@kernel
def pattern_counts(grey: Floats, margin: float) -> Floats:
    """Count the pixels with each set of neighbours that are brighter by more than `margin`.

    These are local binary patterns. A pixel that is NaN is not counted, and is never brighter.
    """
    counts = np.zeros(BINS)
    for y in range(1, grey.shape[0] - 1):
        for x in range(1, grey.shape[1] - 1):
            bar = grey[y, x] + margin
            pattern = 0
            for dy, dx in ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)):
                pattern = 2 * pattern + (grey[y + dy, x + dx] > bar)
            counts[pattern] += bar == bar
    return counts


@cache
def _directions(axes: int) -> Vectors:
    return np.random.default_rng(0).standard_normal((axes, LENGTH // 2), np.float32)


def unit(vector: NDArray[np.floating]) -> Vectors:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)
