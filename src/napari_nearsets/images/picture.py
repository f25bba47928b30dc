"""An image of any kind, together with the rule that scales it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..runtime.kernels import kernel
from .arrays import AnyArray, Floats, as_array, check_pixel_count, is_lazy, load, shape_text
from .blocks import blocks
from .ranges import ValueRange, checked_range, default_range

Kind = Literal["grey", "colour", "channels"]

_GLANCED_PIXELS = 40_000
_LARGEST_LAZY_GREY = 2**26  # beyond it, three equal bands are not worth reading to find that out


@dataclass(frozen=True, eq=False)
class Picture:
    """Raw pixels, in memory or lazy, and how to scale them to [0, 1]. See `as_picture`.

    `bands` holds one array of shape (..., height, width) for grey, three for colour, and any
    number for separate channels. They are views of the source: nothing is copied or read.
    """

    bands: tuple[AnyArray, ...]
    ranges: tuple[ValueRange, ...]
    kind: Kind
    alpha: AnyArray | None = None
    channel_names: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The planes' axes, if any, then height and width."""
        return tuple(self.bands[0].shape)

    @property
    def is_lazy(self) -> bool:
        return any(map(is_lazy, self.bands))

    def map(self, change: Callable[[AnyArray], AnyArray]) -> "Picture":
        """The picture with each band sliced or turned by `change`, and scaled as before."""
        alpha = None if self.alpha is None else change(self.alpha)
        bands = tuple(map(change, self.bands))
        return Picture(bands, self.ranges, self.kind, alpha, self.channel_names)

    def __getitem__(self, index: Any) -> "Picture":
        """A plane or a crop. It keeps the whole picture's value range."""
        return self.map(lambda band: band[index])

    def channel(self, number: int) -> "Picture":
        return Picture((self.bands[number],), (self.ranges[number],), "grey", self.alpha)

    def within(self, region: AnyArray) -> "Picture":
        """The picture with every pixel outside a mask missing."""
        return replace(self, alpha=region if self.alpha is None else region & (self.alpha != 0))

    def loaded(self) -> "Picture":
        if self.alpha is None:
            return replace(self, bands=tuple(load(self.bands)))
        *bands, alpha = load([*self.bands, self.alpha])
        return replace(self, bands=tuple(bands), alpha=alpha)

    @cached_property
    def used_share(self) -> float | None:
        """At a glance, how much of its range the pixels use; None if it is lazy or flat."""
        if self.is_lazy:
            return None
        side = _GLANCED_PIXELS ** (1 / len(self.shape))
        glance = self[tuple(slice(None, None, math.ceil(length / side)) for length in self.shape)]
        # As a stack it is scaled without a kernel, which might have to wait for the compiler.
        pixels = glance[None].scaled().reshape(len(self.bands), -1)
        pixels = pixels[:, ~np.isnan(pixels[0])]
        if not pixels.size:
            return None
        return float(np.ptp(np.percentile(pixels, [0.5, 99.5], axis=1), axis=0).max()) or None

    def missing(self) -> AnyArray | None:
        """Where pixels are NaN, infinite or transparent, or None if the type rules that out."""
        gaps = [~np.isfinite(band) for band in self.bands if band.dtype.kind == "f"]
        if self.alpha is not None:
            gaps.append(self.alpha == 0)
        missing = None
        for gap in gaps:
            missing = gap if missing is None else missing | gap
        return missing

    def scaled(self) -> Floats:
        """All of it as (bands, ..., height, width) in [0, 1], with NaN where it is missing.

        That is eight bytes a value, so crop a large picture first.
        """
        picture = self.loaded()
        pixels = np.empty((len(self.bands), *self.shape))
        for band, (low, high), out in zip(picture.bands, self.ranges, pixels, strict=True):
            if band.dtype == np.uint8 and band.ndim == 2:
                _look_up(_scale(np.arange(256.0), low, high), band, out)
            else:
                out[...] = band
                _scale(out, low, high)
        missing = picture.missing()
        if missing is not None and missing.any():
            pixels[:, missing] = np.nan
        return pixels


def _scale(values: Floats, low: float, high: float) -> Floats:
    values -= low
    values /= high - low
    return np.clip(values, 0, 1, out=values)


@kernel
def _look_up(table: Floats, band: NDArray[np.uint8], out: Floats) -> None:
    """Most images are 8-bit, and for those this is several times quicker than arithmetic."""
    for y in range(band.shape[0]):
        for x in range(band.shape[1]):
            out[y, x] = table[band[y, x]]


def picture_from_array(
    data: Any, *, channel_axis: int | None = None, rgb: bool | None = None, value_range: Any = None
) -> Picture:
    """Tell the colour, alpha and channel axes of an array from its spatial ones."""
    array = as_array(data)
    if channel_axis is not None:
        if not -array.ndim <= channel_axis < array.ndim:
            raise ValueError(f"An array with {array.ndim} axes has no axis {channel_axis}.")
        _check_pixels(array)
        channels = np.moveaxis(array, channel_axis, 0)
        return picture_from_channels(list(channels), value_range=value_range)
    _check_pixels(array)
    samples = array.shape[-1]
    if rgb is None:
        rgb = array.ndim >= 3 and (samples in (3, 4) or (array.ndim == 3 and samples <= 2))
    elif rgb and (array.ndim < 3 or samples > 4):
        raise ValueError(f"An array of {shape_text(array.shape)} has no colour axis at its end.")
    bands = [array[..., k] for k in range(samples)] if rgb else [array]
    alpha = bands.pop() if len(bands) in (2, 4) else None
    check_pixel_count(bands[0].shape[-2:])
    if len(bands) == 3 and _all_equal(bands):
        del bands[1:]
    limits = default_range(bands) if value_range is None else checked_range(value_range)
    kind: Kind = "colour" if len(bands) == 3 else "grey"
    return Picture(tuple(bands), (limits,) * len(bands), kind, alpha)


def picture_from_channels(
    channels: Sequence[Any], *, names: Sequence[str] = (), value_range: Any = None
) -> Picture:
    """Separate channels of one shape. `value_range` is one range for all, or one for each."""
    bands = tuple(map(as_array, channels))
    for band in bands:
        _check_pixels(band)
        check_pixel_count(band.shape[-2:])
        if band.shape != bands[0].shape:
            raise ValueError(
                f"Channels must have one shape, but these are {shape_text(bands[0].shape)} "
                f"and {shape_text(band.shape)}."
            )
    if value_range is None:
        ranges = tuple(default_range([band]) for band in bands)
    elif np.shape(value_range) == (len(bands), 2):
        ranges = tuple(map(checked_range, value_range))
    else:
        ranges = (checked_range(value_range),) * len(bands)
    if len(bands) == 1:
        return Picture(bands, ranges, "grey")
    return Picture(bands, ranges, "channels", None, tuple(names or map(str, range(len(bands)))))


def with_shared_range(x: Picture, y: Picture) -> tuple[Picture, Picture]:
    """The pair scaled by one default range (one for each channel), if their types agree."""
    if "channels" not in (x.kind, y.kind):
        if x.bands[0].dtype != y.bands[0].dtype:
            return x, y
        # Three bands from each, so that a grey picture weighs as much as a colour one.
        limits = (default_range((x.bands * 3)[:3] + (y.bands * 3)[:3]),)
        return replace(x, ranges=limits * len(x.bands)), replace(y, ranges=limits * len(y.bands))
    if [band.dtype for band in x.bands] != [band.dtype for band in y.bands]:
        return x, y
    ranges = tuple(map(default_range, zip(x.bands, y.bands, strict=True)))
    return replace(x, ranges=ranges), replace(y, ranges=ranges)


def _check_pixels(array: AnyArray) -> None:
    if array.dtype.kind not in "biuf":
        raise ValueError(f"An image must hold real numbers, not {array.dtype}.")
    if array.size == 0:
        raise ValueError(f"The image is empty: its shape is {shape_text(array.shape)}.")
    if array.ndim < 2:
        raise ValueError("An image needs a height and a width, but this has fewer than two axes.")


def _all_equal(bands: Sequence[AnyArray]) -> bool:
    if is_lazy(bands[0]) and bands[0].size > _LARGEST_LAZY_GREY:
        return False
    # A glance at a few pixels of one block settles nearly every colour image.
    for plane, region in blocks(bands[0].shape):
        first, *others = load([band[(*plane, *region)] for band in bands])
        for part in (np.s_[::32, ::32], np.s_[:]):
            if not all(np.array_equal(first[part], at[part], equal_nan=True) for at in others):
                return False
    return True
