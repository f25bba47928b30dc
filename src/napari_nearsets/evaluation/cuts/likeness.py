"""How much each pixel looks like the objects: 0 on the background, and 1 on a typical object."""

import math

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from ...core.arrays import Integers, Mask, Singles
from ...core.filters import gaussian
from ...core.gaps import fill_gaps
from ...core.grid import tile_sums
from ...core.intensity import noise_of
from ...core.picture import Picture
from ...core.resampling import resize
from .field import typical_radius

_SAMPLED = 60_000
_SHRINKAGE = 0.03
_BACKGROUND_RADII = 6  # the background's own brightness may change over so many radii
_SPILL = 0.5  # of the mask's area
_POOR_AND_GOOD = 0.55, 0.9  # the IoU with which intensity alone gives back a mask
_CLUMP = 9  # pixels; a smaller object may itself be noise
_SIGNIFICANCE = 8  # in standard errors
_NOISE_WIDTHS = 4.5  # by how much a smoothed object must stand out from its background


def intensities_of(picture: Picture) -> tuple[Singles, Mask]:
    """The scaled bands of one plane or volume with their gaps filled, and where those are."""
    intensities = picture.scaled(np.float32)
    missing = np.isnan(intensities[0])
    return fill_gaps(intensities, missing), missing


def foreground_score(
    intensities: Singles,
    mask: Mask,
    steps: tuple[float, ...],
    radius: float,
    probability: Singles | None = None,
) -> Singles:
    """Score each pixel from 0 (background) to 1 (a typical object), by Fisher's discriminant.

    It parts the intensities within a rough mask from those outside it. That keeps the dark seams
    between touching objects, which a classifier does not. Where intensity does not tell the objects
    from their background, a classifier's `probability` takes its place.
    """
    step = mask.size // _SAMPLED | 1
    inside = mask.ravel()[::step]
    if inside.all() or not inside.any():
        inside, step = mask.ravel(), 1
    if inside.all() or not inside.any():
        return mask.astype(np.float32)
    sample = gaussian(intensities, 1, steps[-2:]).reshape(len(intensities), -1)[:, ::step]
    groups = sample[:, ~inside], sample[:, inside]
    within = sum(np.atleast_2d(np.cov(group, bias=True)) for group in groups)
    within += (_SHRINKAGE * np.trace(within) + 1e-9) * np.eye(len(intensities))
    axis = np.linalg.solve(within, groups[1].mean(axis=1) - groups[0].mean(axis=1))
    signal = np.einsum("b,b...->...", axis.astype(np.float32), intensities)

    def over(background: Singles) -> tuple[Singles, int]:
        """The likeness, and how many sampled pixels outside the mask are like an object by it."""
        score = signal - background
        # A mask of tiny dots may be more than half background.
        middle, upper = np.percentile(score.ravel()[::step][inside], [50, 80])
        contrast = float(max(middle, 0.55 * upper))
        score *= 1 / contrast if contrast > 1e-9 else 0
        return score, int(np.count_nonzero(score.ravel()[::step][~inside] > 0.5))

    likeness, spilled = over(_background(signal, mask, round(_BACKGROUND_RADII * radius)))
    if (
        spilled > _SPILL * inside.sum()
    ):  # the background may have steps, as at the border of a tissue
        width = round(_BACKGROUND_RADII * radius)
        opened = ndimage.grey_opening(gaussian(signal, 1, steps[-2:]), width, axes=(-2, -1))
        stepped, left = over(opened + _background(signal - opened, mask, width))
        likeness = stepped if 3 * left < spilled else likeness
    if probability is None:
        return likeness
    is_object = gaussian(likeness, 1, steps[-2:]).ravel()[::step] > 0.5
    trust = np.interp(
        (is_object & inside).sum() / (is_object | inside).sum(), _POOR_AND_GOOD, (0, 1)
    )
    return np.asarray(trust * likeness + (1 - trust) * probability, np.float32)


def standing_out(
    signal: Singles, steps: tuple[float, ...], noise: float, widest: int | None = None
) -> Mask:
    """A rough mask of what is brighter than its background. Of an empty field it is empty.

    Whatever is wider than `widest` pixels counts as background.
    """
    smooth = gaussian(signal, 1, steps[-2:])
    step = smooth.size // _SAMPLED | 1
    if widest:
        smooth -= ndimage.grey_opening(smooth, widest, axes=(-2, -1))
    else:  # uneven light can outweigh the objects, so the background is taken off before the cut
        mask: Mask = smooth > threshold_otsu(smooth.ravel()[::step])
        reach = round(
            min(_BACKGROUND_RADII * typical_radius(mask, steps), max(mask.shape[-2:]) / 8)
        )
        smooth -= _background(smooth, mask, reach) if mask.mean() < 0.3 else _floor(smooth, reach)
    sample = smooth.ravel()[::step]
    level = threshold_otsu(sample)
    background = np.median(sample[sample <= level])
    least = background + _NOISE_WIDTHS * noise / (2 * np.sqrt(np.pi))  # what smoothing leaves of it
    mask = smooth > max(level, least)
    if level < least:  # some noise passes any level, but only a pixel or two at a time
        pieces = ndimage.label(mask)[0]
        mask &= (
            ndimage.maximum(smooth, pieces, np.arange(pieces.max() + 1))
            > 1.4 * least - 0.4 * background
        )[pieces]
    return mask


def is_significant(labels: Integers | Mask, likeness: Singles, area: float = math.inf) -> Mask:
    """For each label, whether it stands out from the rest by more than noise could.

    A threshold picks the higher noise all over a sprawling region, so beyond the `area` that was
    looked for, more pixels are no more evidence.
    """
    sums, counts = (np.bincount(labels.ravel(), weights) for weights in (likeness.ravel(), None))
    rows, owners = (
        array.reshape(-1, array.shape[-1])[:: 1 + array.size // 50_000]
        for array in (likeness, labels)
    )
    is_background = (owners == 0) | (counts.take(owners.astype(np.intp)) < _CLUMP)
    noise = noise_of(np.diff(rows)[is_background[:, 1:] & is_background[:, :-1]])
    background = sums[0] / max(1, counts[0])
    peaks = np.zeros(len(sums), np.float32)  # left out, so that a hot pixel is no object
    np.maximum.at(peaks, labels[labels > 0].astype(np.intp), likeness[labels > 0])
    error = noise * np.maximum(np.sqrt(counts), counts / math.sqrt(area))
    return np.asarray(sums - peaks - background * (counts - 1) > _SIGNIFICANCE * error)


def _background(signal: Singles, mask: Mask, window: int) -> Singles:
    """The mean outside the mask within about `window` pixels, or farther where there is none."""
    window = max(window, 8)
    outside = ~ndimage.maximum_filter(mask, 3, axes=(-2, -1))
    outside = outside if outside.any() else ~mask
    sums, counts = (
        gaussian(tile_sums(values, window, np.float32), 0.8, (1, 1))
        for values in (signal * outside, outside)
    )
    prior = 0.02 * window**2
    means = (sums + prior * sums.sum() / max(counts.sum(), 1e-9)) / (counts + prior)
    return resize(means, mask.shape[-2:], [length / window for length in mask.shape[-2:]])


def _floor(signal: Singles, window: int) -> Singles:
    """A slope that runs under the signal, for when the background is not yet known."""
    grid = np.indices(signal.shape[-2:], np.float32)
    terms = np.stack([np.ones_like(grid[0]), *(grid / max(signal.shape))])
    step = max(1, window // 4)
    rows = terms[:, ::step, ::step].reshape(3, -1).T
    values = signal.reshape(-1, *signal.shape[-2:]).min(axis=0)[::step, ::step].ravel()
    low = np.ones(len(values), bool)
    for _ in range(3):
        factors = np.linalg.lstsq(rows[low], values[low])[0]
        rest = values - rows @ factors
        low = rest <= np.median(rest)
    return np.asarray(np.tensordot(factors, terms, 1), np.float32)
