"""Any picture as 8-bit colour at one size, so that the files of a mixed folder compare."""

import colorsys
import io
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..images.arrays import Mask
from ..images.picture import Picture, picture_from_array
from ..images.resizing import resized, shape_within
from ..images.sources import as_labels

Pixels = NDArray[np.uint8]
"""(height, width, 3), or (height, width, 4) where some are missing and so transparent."""

THUMBNAIL_SIDE = 112


def working_shape(shape: tuple[int, ...], area: int) -> tuple[int, int]:
    """Height and width with about that area. Small images grow: texture changes with scale.

    >>> working_shape((256, 384), 128 * 192), working_shape((30, 20), 128 * 192)
    ((128, 192), (192, 128))
    """
    height, width = shape[-2:]
    factor = math.sqrt(area / (height * width))
    return min(area, max(1, round(height * factor))), min(area, max(1, round(width * factor)))


def working_pixels(picture: Picture, area: int) -> Pixels:
    """The picture at about that area; of a stack, the middle plane."""
    pixels = _as_pixels(resized(_middle_plane(picture), working_shape(picture.shape, area)))
    if not present(pixels).any():
        raise ValueError("The image is empty: its pixels are transparent or not numbers.")
    return pixels


def display_pixels(picture: Picture, most: int) -> Pixels:
    """The same view of it with its own pixels, unless they are more than `most`."""
    return _as_pixels(resized(_middle_plane(picture), shape_within(picture.shape, most)))


def working_region(region: Any, picture: Picture, pixels: Pixels) -> Mask:
    """Which working pixels show a region of the picture. Even the smallest region keeps one."""
    painted = picture_from_array(as_labels(region, picture.shape, "region") != 0, rgb=False)
    cover = resized(_middle_plane(painted), (pixels.shape[0], pixels.shape[1])).scaled()[0]
    cover *= present(pixels)
    if not cover.any():
        raise ValueError("The region is empty. Paint over the part of the image to look for.")
    return np.asarray(cover >= cover.max() / 2)


def present(pixels: Pixels) -> Mask:
    return pixels[..., 3] > 0 if pixels.shape[-1] == 4 else np.ones(pixels.shape[:2], bool)


def thumbnail(pixels: Pixels) -> bytes:
    """A small JPEG."""
    image = Image.fromarray(pixels).convert("RGB")
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=80)
    return encoded.getvalue()


def _middle_plane(picture: Picture) -> Picture:
    return picture[tuple(length // 2 for length in picture.shape[:-2])]


def _as_pixels(picture: Picture) -> Pixels:
    is_plain = picture.ranges[0] == (0, 255) and picture.bands[0].dtype == np.uint8
    if is_plain and picture.kind != "channels" and picture.alpha is None:
        return np.stack((picture.bands * 3)[:3], axis=-1)
    bands = picture.scaled()
    gaps = np.isnan(bands[0])
    colour = np.einsum("byx,bc->yxc", np.nan_to_num(bands), _tints(len(bands)))
    pixels: Pixels = (colour * 255 + 0.5).astype(np.uint8)
    return np.dstack([pixels, np.uint8(255) * ~gaps]) if gaps.any() else pixels


def _tints(count: int) -> NDArray[np.float64]:
    """The colour of each band. Separate channels go round the hues, and add up to white."""
    if count == 1:
        return np.ones((1, 3))
    tints = np.array([colorsys.hsv_to_rgb(k / count, 1, 1) for k in range(count)])
    return np.asarray(tints / tints.sum(axis=0))
