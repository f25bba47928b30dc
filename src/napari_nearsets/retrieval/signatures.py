"""A signature sums up an image's tiles in one unit vector, so that a folder is one matrix.

It depends on its image alone, never on the folder: adding files changes no other signature.
"""

import zlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Mask
from ..core.grid import tile_means
from ..core.kernels import kernel
from ..probes.description import Description, describe
from ..probes.registry import balanced
from ..probes.selection import Column, default_epsilon
from .patterns import BINS, colour_counts, pattern_counts
from .working import Pixels, grey_of, present

Vectors = NDArray[np.float32]

LENGTH = 6 * BINS
WINDOW = 8
_COLOUR = ("luv_l", "luv_u", "luv_v", "norm_g", "norm_b")
_ROUGHNESS = ("edge_count", "shannon", "edge_orientation", "glcm_contrast")
PROBES = balanced(*_COLOUR, *_ROUGHNESS, "zernike_1_1", "zernike_2_2", "glcm_homogeneity")
VIEWS = {"joint": slice(0, 9), "texture": slice(5, 12)}
"""The columns of `PROBES` in which tiles are matched with landmarks."""

# The say of each histogram. Patterns vary least from image to image, so they are given the most.
_SAYS = np.array([1.6, 1.0, 1.0, 1.7, 4.7, 3.0])
_FINE_MARGIN, _COARSE_MARGIN = 2.0, 10.0  # grey levels
_ROWS_AT_ONCE = 256  # their temporaries fit the processor's cache


def histogram_signature(pixels: Pixels, region: Mask | None = None) -> Vectors:
    """The default: the roots of the shares of six partitions' classes, from pixels to tiles."""
    inside = present(pixels) if region is None else region
    points = tiles_within(describe(pixels, window=WINDOW, probes=PROBES), region)
    grey = grey_of(pixels)
    grey[~inside] = np.nan
    counts = np.vstack(
        [
            *(_nearest_counts(points[:, at], _landmarks()[view]) for view, at in VIEWS.items()),
            colour_counts(pixels, inside),
            pattern_counts(grey, _FINE_MARGIN),
            pattern_counts(tile_means(grey, 2), _COARSE_MARGIN),
        ]
    )
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    return unit(np.sqrt(_SAYS[:, None] * shares).ravel())


def histograms_holding(signatures: Vectors, part: Vectors, share: float) -> Vectors:
    """How much of `part` each image holds: 1 if it has as much of every class, or more.

    `share` is how much of its own image the part covers.
    """
    ceiling = part * np.float32(np.sqrt(share))
    held = np.empty(len(signatures), np.float32)
    for start in range(0, len(signatures), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        held[rows] = np.minimum(signatures[rows], ceiling) @ part
    return np.asarray(held / (ceiling @ part))


def wave_signature(description: Description, region: Mask | None = None) -> Vectors:
    """For any probes: the mean over the tiles of random waves about as long as ε.

    The product of two is then near the mean of exp(−d² / 2ε²) over their pairs of tiles, which is
    the share of tolerant pairs with a soft edge (random Fourier features).
    """
    phases = tiles_within(description, region).astype(np.float32) @ _waves(description.columns)
    return unit(np.concatenate([np.cos(phases).mean(axis=0), np.sin(phases).mean(axis=0)]))


def tiles_of_region(description: Description, region: Mask | None) -> Mask:
    """The tiles that a region mostly covers; for a small one, those that it covers most."""
    if region is None:
        return description.present
    covered = description.count_pixels(region)
    return np.asarray(description.present & (covered >= covered.max() / 2))


def tiles_within(description: Description, region: Mask | None) -> Floats:
    return description.points[tiles_of_region(description, region)]


def constants_key(columns: Sequence[Column] | None) -> int:
    """A checksum of the numbers behind the histograms, or behind the waves of these columns."""
    parts = [_SAYS, *_landmarks().values()] if columns is None else [_waves(columns)]
    return zlib.crc32(b"".join(part.tobytes() for part in parts))


@cache
def _landmarks() -> dict[str, Floats]:
    """Typical tiles, which `benchmarks/retrieval_landmarks.py` fits."""
    with files(__package__).joinpath("landmarks.npz").open("rb") as file, np.load(file) as stored:
        return {view: stored[view].astype(np.float64) for view in VIEWS}


@kernel
def _nearest_counts(points: Floats, landmarks: Floats) -> Floats:
    """A product of matrices would wake BLAS's threads, which then fight with the other files'."""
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


def _waves(columns: Sequence[Column]) -> Vectors:
    return _directions(len(columns)) / np.float32(default_epsilon(columns) or 1)


@cache
def _directions(axes: int) -> Vectors:
    return np.random.default_rng(0).standard_normal((axes, LENGTH // 2), np.float32)


def unit(vector: NDArray[np.floating]) -> Vectors:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)
