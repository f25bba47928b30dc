"""A few figures of how well an image was taken. They mean something only beside other images'."""

import numpy as np
from PIL import Image
from scipy import ndimage

from ..core.arrays import Singles
from ..core.picture import Picture
from ..core.resampling import resize
from .signatures import Vectors
from .working import Pixels, grey_of, present, shown_planes

QUALITIES = ("steepness", "detail", "structure", "saturation")

_SIDE = 512
_TINY = 1e-12


def quality_of(picture: Picture, pixels: Pixels) -> Vectors:
    """The logarithm of each of `QUALITIES`. None changes with gain or offset.

    Steepness is how much of its rise over 8 pixels the steepest edge makes in 2, and detail is the
    grain at half size over that at a quarter: blur lowers both. Structure is the variance of the
    image over that of its grain, which for noise alone is 1/8.
    Saturation is the share of pixels at the highest value. Shrinking would hide all that, so they
    come from the middle of the middle plane, at its own size.
    """
    planes = shown_planes(picture)
    middle = (slice(max(0, (at - _SIDE) // 2), (at + _SIDE) // 2) for at in picture.shape[-2:])
    crop = picture[(*planes[len(planes) // 2], *middle)].loaded()
    bands = np.nan_to_num(np.array(crop.bands, np.float32), posinf=0, neginf=0)
    at_top = max(np.mean(band == band.max()) * (band.max() > band.min()) for band in bands)
    grey = bands.mean(axis=0)
    grey = np.pad(grey - grey.min(), [(0, max(0, 16 - at)) for at in grey.shape], "edge")
    grey /= grey.max() or 1
    smooth = ndimage.uniform_filter(grey, 3)
    grain = np.mean((grey - smooth) ** 2)
    # The whole image has a say too, or one whose middle is bare would pass for empty.
    whole = grey_of(pixels)
    steps = np.mean(np.diff(whole) ** 2) if whole.shape[1] > 1 else 0
    structure = max(
        smooth.var() / (grain + _TINY), whole[present(pixels)].var() / (steps + 0.5) / 8
    )
    coarser = _halved(smooth)
    coarsest = _halved(ndimage.uniform_filter(coarser, 3))
    steepness = _rise(smooth, 2) / _rise(smooth, 8)
    detail = np.sqrt(_grain(coarser) / _grain(coarsest))
    return np.asarray(np.log(np.add([steepness, detail, structure, at_top], 0.005)), np.float32)


def _halved(grey: Singles) -> Singles:
    return resize(grey, [at // 2 for at in grey.shape], method=Image.Resampling.BOX)


def _grain(grey: Singles) -> float:
    return float(np.mean((grey - ndimage.uniform_filter(grey, 3))[1:-1, 1:-1] ** 2)) + _TINY


def _rise(grey: Singles, step: int) -> float:
    """The most that it changes over so many pixels."""
    down, across = grey[step:] - grey[:-step], grey[:, step:] - grey[:, :-step]
    return float(max(np.ptp(down), np.ptp(across))) + _TINY
