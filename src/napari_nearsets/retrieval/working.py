"""Any picture as 8-bit colour at one size, so that the files of a mixed folder compare."""

import colorsys
import io
import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..core.arrays import AnyArray, Floats, Integers, Mask, load
from ..core.errors import InputError
from ..core.picture import Picture, picture_from_array
from ..core.resampling import resized, shape_with_area

Pixels = NDArray[np.uint8]
"""(height, width, 3), or (height, width, 4) where some are missing and so transparent."""

THUMBNAIL_SIDE = 112

_SHOWN_PLANES = 4
_EMPTY_REGION = "The region is empty. Paint over the part of the image to look for."


def shown_planes(picture: Picture, region: AnyArray | None = None) -> list[tuple[int, ...]]:
    """Up to four that stand for a stack, evenly spaced among all or among those with the region."""
    shape = picture.shape[:-2]
    if region is None:
        numbers: Any = range(math.prod(shape))
    elif not len(numbers := np.flatnonzero(load([region.any(axis=(-2, -1))])[0])):
        raise InputError(_EMPTY_REGION)
    count = min(len(numbers), _SHOWN_PLANES)
    chosen = (numbers[(2 * k + 1) * len(numbers) // (2 * count)] for k in range(count))
    return [tuple(map(int, np.unravel_index(number, shape))) for number in chosen]


def working_sheet(picture: Picture, area: int, region: AnyArray | None = None) -> Picture:
    """The picture at about that area. A stack becomes a sheet of its `shown_planes`."""
    return _sheet(picture, shown_planes(picture, region), shape_with_area(picture.shape, area))


def working_pixels(sheet: Picture) -> Pixels:
    pixels = as_pixels(sheet)
    if not present(pixels).any():
        raise InputError("The image is empty: its pixels are transparent or not numbers.")
    return pixels


def display_pixels(picture: Picture, most: int) -> Pixels:
    """The same view of it with its own pixels, unless they are more than `most`."""
    planes = shown_planes(picture)
    area = min(most / len(planes), math.prod(picture.shape[-2:]))
    return as_pixels(_sheet(picture, planes, shape_with_area(picture.shape, area)))


def working_region(region: AnyArray, area: int, pixels: Pixels) -> Mask:
    """Which working pixels show a region of the picture. Even the smallest region keeps one."""
    painted = picture_from_array(region, rgb=False)
    shape = shape_with_area(painted.shape, area)
    cover = _sheet(painted, shown_planes(painted, region), shape).scaled()[0] * present(pixels)
    if not cover.any():
        raise InputError(_EMPTY_REGION)
    return np.asarray(cover >= cover.max() / 2)


def present(pixels: Pixels) -> Mask:
    return pixels[..., 3] > 0 if pixels.shape[-1] == 4 else np.ones(pixels.shape[:2], bool)


def grey_of(pixels: Pixels) -> Floats:
    return np.asarray(0.299 * pixels[..., 0] + 0.587 * pixels[..., 1] + 0.114 * pixels[..., 2])


def thumbnail(pixels: Pixels) -> bytes:
    """A small JPEG."""
    image = Image.fromarray(pixels).convert("RGB")
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=80)
    return encoded.getvalue()


def on_sheet(picture: Picture, places: Floats, sheet: tuple[int, ...]) -> tuple[Integers, float]:
    """Where places on the `shown_planes` lie on a sheet of that shape, and its pixels to one's."""
    planes = shown_planes(picture)
    layout = _layout(len(planes))
    numbers = np.array([planes.index(tuple(at)) for at in places[:, :-2].tolist()], int)
    corners = np.transpose(np.divmod(numbers, layout[1]))
    shares = corners + (places[:, -2:] + 0.5) / picture.shape[-2:]
    return (shares * sheet / layout).astype(int), sheet[1] / layout[1] / picture.shape[-1]


def _layout(planes: int) -> tuple[int, int]:
    """Side by side; four of them in two rows."""
    return (2, 2) if planes == 4 else (1, planes)


def _sheet(picture: Picture, planes: list[tuple[int, ...]], shape: tuple[int, int]) -> Picture:
    small = [resized(picture[plane], shape) for plane in planes]
    if len(small) == 1:
        return small[0]
    rows = np.split(np.array([one.scaled() for one in small]), _layout(len(small))[0])
    bands = tuple(np.block([list(row) for row in rows]))
    return replace(small[0], bands=bands, alpha=None).with_range((0, 1))


def as_pixels(picture: Picture) -> Pixels:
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
