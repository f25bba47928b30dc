"""All 27 probes by a loop over tiles with NumPy and scikit-image: an oracle, and a peer."""

from functools import cache
from math import factorial

import numpy as np
from scipy import ndimage
from skimage.color import rgb2luv
from skimage.feature import graycomatrix

MOMENTS = (1, 1), (2, 0), (2, 2), (3, 1), (3, 3), (4, 0), (4, 2), (4, 4)
GAP = np.abs(np.subtract.outer(np.arange(8), np.arange(8)))


def edges(grey, sigma=1.0):
    gy, gx = (ndimage.gaussian_filter(grey, sigma, order=order) for order in ((1, 0), (0, 1)))
    length, angle = np.hypot(gx, gy), np.arctan2(gy, gx)
    direction, padded = np.round(angle / (np.pi / 4)) % 4, np.pad(length, 1, "edge")
    height, width = grey.shape
    is_edge = np.zeros(grey.shape, bool)
    for k, (dy, dx) in enumerate([(0, 1), (1, 1), (1, 0), (1, -1)]):
        ahead = padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]
        behind = padded[1 - dy : 1 - dy + height, 1 - dx : 1 - dx + width]
        is_edge |= (direction == k) & (length >= ahead - 1e-7) & (length > behind + 1e-7)
    return is_edge & (length > 0.02), np.arcsin(np.abs(np.sin(angle))) / (np.pi / 2)


@cache
def zernike_kernels(height, width):
    y, x = np.meshgrid(*((2 * np.arange(n) + 1 - n) / n for n in (height, width)), indexing="ij")
    inside = np.hypot(y, x) <= 1
    rho, phi = np.hypot(y, x)[inside], np.arctan2(y, x)[inside]
    kernels = []
    for n, m in MOMENTS:
        radial = sum(
            (-1) ** s
            * factorial(n - s)
            / (factorial(s) * factorial((n + m) // 2 - s) * factorial((n - m) // 2 - s))
            * rho ** (n - 2 * s)
            for s in range((n - m) // 2 + 1)
        )
        size = np.abs(radial).sum()
        kernels.append(radial * np.exp(-1j * m * phi) * (2 / size if size >= 1e-9 else 0))
    return inside, np.array(kernels)


def describe_tile(rgb, grey, levels, is_edge, orientation):
    means = rgb.mean(axis=(0, 1))
    lightness, u, v = rgb2luv(rgb).mean(axis=(0, 1))
    p = np.bincount(levels.ravel()) / levels.size
    p = p[p > 0]
    pairs = graycomatrix(levels // 32, [1], [0], levels=8)[..., 0, 0].astype(float)
    pairs[0, 0] += not pairs.any()
    pairs /= pairs.sum()
    inside, kernels = zernike_kernels(*grey.shape)
    return [
        grey.mean(),
        *means,
        *(means / means.sum() if means.any() else [1 / 3] * 3),
        *(lightness / 100, (u + 134) / 354, (v + 140) / 262),
        -(p * np.log2(p)).sum() / 8,
        ((p * np.exp(1 - p)).sum() - 1) / (np.exp(255 / 256) - 1),
        *(is_edge.any(), is_edge.mean(), orientation[is_edge].mean() if is_edge.any() else 0),
        *(pairs.max(), (GAP**2 * pairs).sum() / 49, (pairs**2).sum(), (pairs / (1 + GAP)).sum()),
        *np.abs(kernels @ (grey[inside] - grey[inside].mean())),
    ]


def describe(image, window):
    """For 8-bit RGB, in the order of the set "all"."""
    rgb = image / 255
    grey = rgb @ [0.299, 0.587, 0.114]
    levels = ((image @ np.array([299, 587, 114]) + 500) // 1000).astype(np.uint8)
    planes = rgb, grey, levels, *edges(grey)
    rows = [
        [
            describe_tile(*(plane[y : y + window, x : x + window] for plane in planes))
            for x in range(0, image.shape[1], window)
        ]
        for y in range(0, image.shape[0], window)
    ]
    return np.clip(rows, 0, 1)
