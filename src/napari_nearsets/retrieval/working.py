"""Any picture as 8-bit colour at one size, so that the files of a mixed folder compare."""

import io
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..core.arrays import AnyArray, Floats, Integers, Mask, load
from ..core.errors import InputError
from ..core.intensity import LUMA, to_rgb
from ..core.picture import Picture
from ..core.resampling import resized, shape_with_area

Pixels = NDArray[np.uint8]
"""(height, width, 3), or (height, width, 4) where some are missing and so transparent."""

THUMBNAIL_SIDE, _DIMMEST = 112, 24

_LAYOUTS = {1: (1, 1), 2: (1, 2), 3: (1, 3), 4: (2, 2)}
"""The rows and columns of a sheet of so many planes."""


def shown_planes(picture: Picture, region: AnyArray | None = None) -> list[tuple[int, ...]]:
    """Choose up to four planes of a stack, evenly spaced among all or those with the region."""
    shape = picture.shape[:-2]
    numbers: Sequence[int] = range(math.prod(shape))
    if region is not None:
        numbers = np.flatnonzero(*load([region.any(axis=(-2, -1))])).tolist() or numbers  # type: ignore[list-item]
    count = min(len(numbers), 4)
    chosen = (numbers[(2 * k + 1) * len(numbers) // (2 * count)] for k in range(count))
    return [tuple(map(int, np.unravel_index(number, shape))) for number in chosen]


def sheet_of(picture: Picture, area: float, region: AnyArray | None = None) -> Picture:
    """Resize a picture to about that area. A stack becomes a sheet of its `shown_planes`."""
    shape = shape_with_area(picture.shape, area)
    small = [resized(picture[plane], shape) for plane in shown_planes(picture, region)]
    if len(small) == 1:
        return small[0]
    rows = np.split(np.array([plane.scaled() for plane in small]), _LAYOUTS[len(small)][0])
    bands = tuple(np.block(list(map(list, rows))))
    return replace(small[0], bands=bands, alpha=None).with_range((0, 1))


def on_sheet(picture: Picture, places: Floats, sheet: tuple[int, ...]) -> tuple[Integers, float]:
    """Give where places on the `shown_planes` lie on a sheet of that shape, and its zoom."""
    planes = shown_planes(picture)
    layout = _LAYOUTS[len(planes)]
    numbers = np.array([planes.index(tuple(plane)) for plane in places[:, :-2].tolist()], int)
    zoom = np.divide(sheet, layout) / picture.shape[-2:]
    corners = np.transpose(np.divmod(numbers, layout[1])) * picture.shape[-2:]
    return ((corners + places[:, -2:] + 0.5) * zoom).astype(int), zoom[1]


def as_pixels(picture: Picture) -> Pixels:
    is_plain = picture.ranges[0] == (0, 255) and picture.bands[0].dtype == np.uint8
    if is_plain and picture.kind != "channels" and picture.alpha is None:
        return np.stack((picture.bands * 3)[:3], axis=-1)
    bands = picture.scaled()
    gaps, pixels = np.isnan(bands[0]), to_rgb(bands)
    if gaps.all():
        raise InputError("The image is empty: its pixels are transparent or not numbers.")
    return np.dstack([pixels, np.uint8(255) * ~gaps]) if gaps.any() else pixels


def present(pixels: Pixels) -> Mask:
    return pixels[..., 3] > 0 if pixels.shape[-1] == 4 else np.ones(pixels.shape[:2], bool)


def grey_of(pixels: Pixels) -> Floats:
    return np.asarray(sum(map(np.multiply, LUMA, np.moveaxis(pixels, -1, 0))))


def thumbnail(pixels: Pixels) -> bytes:
    """Encode the pixels as a small JPEG."""
    image, encoded = Image.fromarray(pixels).convert("RGB"), io.BytesIO()
    # Pillow's own thumbnail can round the short side of a thin strip down to nothing.
    scale = min(1, THUMBNAIL_SIDE / max(image.size))
    width, height = (max(1, round(side * scale)) for side in image.size)
    image = image.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)
    # A dim field would be a black square. An empty one is stretched only so far.
    gain = 255 / max(_DIMMEST, np.asarray(image).max())
    image = image.point(lambda level: round(level * gain))
    image.save(encoded, "JPEG", quality=80)
    return encoded.getvalue()


def channel_order(ours: Sequence[str], theirs: Sequence[str]) -> list[int]:
    """Give the place of each of their channels among ours, or -1. Empty if the order stays.

    Unlike `Picture.with_channels` it refuses nothing, since every file of a folder must be ranked.
    """
    places = {name.casefold(): k for k, name in enumerate(ours) if not name.isdigit()}
    named = [places.get(name.casefold(), -1) for name in theirs]
    # Channels without a namesake may be one stain under two names, so they pair off in order.
    spare = (k for k in range(len(ours)) if k not in named)
    order = [k if k >= 0 else next(spare, -1) for k in named]
    return order if set(named) - {-1} and order != list(range(len(ours))) else []
