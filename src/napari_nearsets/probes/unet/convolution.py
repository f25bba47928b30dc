"""3 × 3 convolutions of (images, height, width, channels), as NumPy's matrix products.

Down the image they use Winograd's minimal filtering (Lavin and Gray, 2016). Six mixtures of six
rows are each filtered across, and mixing the results gives four rows. That halves the products,
and it leaves each pixel's patch in one piece in memory, so that no patches are gathered.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.arrays import Singles

_BAND, _MIXTURES = 4, 6
_STRIP_VALUES, _LEAST_PIXELS = 2**13, 384  # A strip's mixtures then fit the processor's cache.


def _evaluation(count: int) -> Singles:
    """Give the matrix that takes a polynomial's coefficients to its values at six points.

    The last point is infinity. The others are those at which rounding does the least harm.
    """
    powers = np.vander([0, 1, -1, 2, -0.5], count, increasing=True)
    return np.vstack([powers, np.eye(count)[-1]], dtype=np.float32)


_OF_KERNEL, _OF_BAND = _evaluation(3), _evaluation(_BAND)
_OF_ROWS = np.linalg.inv(_evaluation(_MIXTURES)).T


def convolved(
    features: Singles, kernel: Singles, bias: Singles | None = None, floor: float = -np.inf
) -> Singles:
    """Filter with a (3, 3, inputs, outputs) kernel, add any bias, and raise values to the floor."""
    (count, height, width, _), outputs = features.shape, kernel.shape[-1]
    column = _in_one_column(features)
    filters = (_OF_KERNEL @ kernel.reshape(3, -1)).reshape(_MIXTURES, 1, -1, outputs)
    result = np.empty((len(column) // _BAND, _BAND, width * outputs), np.float32)
    # NumPy is much quicker with whole rows than with a scalar or with one pixel's values.
    floors = np.full(width * outputs, floor, np.float32)
    biases = np.zeros_like(floors) if bias is None else np.tile(bias, width)
    for strip, patches in _patches(column):
        bands = result[strip]
        filtered = np.empty((_MIXTURES, patches.shape[2], 3, outputs), np.float32)
        np.matmul(patches, filters, filtered.swapaxes(1, 2))
        mixtures = filtered.reshape(_MIXTURES, len(bands), -1).swapaxes(0, 1)
        np.matmul(_OF_BAND.T, mixtures[..., : width * outputs], bands)
        np.maximum(np.add(bands, biases, bands), floors, out=bands)
    rows = result.reshape(-1, width, outputs)[: count * (height + 1)]
    return rows.reshape(count, height + 1, width, outputs)[:, :height]


def kernel_gradient(features: Singles, slope: Singles) -> Singles:
    """Differentiate a loss by the kernel, given its `slope` by the convolution's outputs."""
    column, outputs = _in_one_column(slope), slope.shape[-1]
    # Each patch begins one row and one pixel before the output that it gives.
    width, rows = column.shape[1], len(column) - 2
    slopes = column.reshape(-1, outputs)[width + 1 :][: rows * width]
    bands = slopes.reshape(rows // _BAND, _BAND, -1)
    total = np.zeros((_MIXTURES, 3 * features.shape[-1], outputs), np.float32)
    for strip, patches in _patches(_in_one_column(features)):
        mixtures = (_OF_BAND @ bands[strip]).swapaxes(0, 1).reshape(_MIXTURES, -1, 3, outputs)
        total += (patches.swapaxes(2, 3) @ mixtures.swapaxes(1, 2)).sum(1)
    return (_OF_KERNEL.T @ total.reshape(_MIXTURES, -1)).reshape(3, 3, -1, outputs)


def _in_one_column(features: Singles) -> Singles:
    """Put the images below one another, with zeros round each, in whole bands and triples."""
    count, height, width, channels = features.shape
    rows = count * (height + 1)
    column = np.zeros((rows + -rows % _BAND + 2, (width + 4) // 3 * 3, channels), np.float32)
    column[:rows].reshape(count, height + 1, -1, channels)[:, 1:, 1 : width + 1] = features
    return column


def _patches(column: Singles) -> Iterator[tuple[slice, Singles]]:
    """Yield strips of bands, with the patches of three pixels along each of their mixtures.

    The patches are (mixtures, 3, pixels / 3, values). Those of every third pixel do not overlap,
    so BLAS takes them as a matrix where they lie. The next strip overwrites them.
    """
    _, width, channels = column.shape
    windows = sliding_window_view(column.reshape(len(column), -1), _MIXTURES, 0)[::_BAND]
    step = min(len(windows), -(-max(_LEAST_PIXELS, _STRIP_VALUES // channels) // width))
    store = np.zeros((_MIXTURES, (step * width + 2) * channels), np.float32)
    mixtures = store[:, : -2 * channels].reshape(_MIXTURES, step, -1).swapaxes(0, 1)
    patches = sliding_window_view(store, 3 * channels, 1)[:, ::channels]
    patches = patches.reshape(_MIXTURES, -1, 3, 3 * channels).swapaxes(1, 2)
    for first in range(0, len(windows), step):
        rows = windows[strip := slice(first, first + step)].swapaxes(1, 2)
        np.matmul(_OF_ROWS, rows, mixtures[: len(rows)])
        yield strip, patches[:, :, : len(rows) * width // 3]
