"""An image of any kind, with what its axes mean and how its values are scaled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import count
from operator import or_
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .arrays import AnyArray, as_array, check_fits, is_lazy, load, shape_text
from .boxes import blocks
from .errors import InputError
from .geometry import Geometry
from .grid import TileGrid, tile_means, tile_sums
from .intensity import Intensity, ValueRange, checked_range, full_scale

Kind = Literal["grey", "colour", "channels"]
Channels = Sequence[str | int] | str | int
"""Channels by name, or by number from 0."""

_COLOURS = ("red", "green", "blue")

_LARGEST_LAZY_GREY = 2**26  # Larger lazy colours are not read to see whether they are equal.


@dataclass(frozen=True, eq=False)
class Picture:
    """Raw pixels, in memory or lazy, with their axes, spacing and range. See `as_picture`.

    `bands` holds one array of shape (..., height, width) for grey, three for colour, and any
    number for separate channels. They are views of the source: nothing is copied or read.

    Examples
    --------
    >>> from napari_nearsets import as_picture
    >>> picture = as_picture(np.zeros((5, 64, 64)), spacing=(2, 0.5, 0.5), unit="µm")
    >>> picture[2, :10].shape, picture[2].spacing, picture.kind
    ((10, 64), (0.5, 0.5), 'grey')
    """

    bands: tuple[AnyArray, ...]
    kind: Kind
    geometry: Geometry
    intensity: Intensity
    alpha: AnyArray | None = None
    channel_names: tuple[str, ...] = ()
    channel_colours: tuple[str | None, ...] = ()
    """Each channel's colour as "#rrggbb", where the file states it."""
    given_ranges: tuple[ValueRange, ...] | None = None
    chosen_from: int | None = None
    """How many channels the image has, if these are only some of them."""
    _read_bands: Callable[[], Sequence[AnyArray]] | None = field(default=None, init=False)
    """It is of these very bands, so `replace` does not pass it on."""
    nbytes: ClassVar[int] = 0
    """The bands belong to their source, so a cache does not count them."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The planes' axes, if any, then height and width."""
        return tuple(self.bands[0].shape)

    @property
    def axes(self) -> str:
        """A letter for each axis of `shape`, such as "tzyx"."""
        return self.geometry.axes

    @property
    def spacing(self) -> tuple[float, ...]:
        """The distance between pixels along each spatial axis, in `unit`."""
        return self.geometry.spacing

    @property
    def unit(self) -> str | None:
        return self.geometry.unit

    @property
    def ranges(self) -> tuple[ValueRange, ...]:
        """For each band, the raw values that `scaled` turns into 0 and 1."""
        return self.given_ranges or self.intensity.default

    @property
    def is_lazy(self) -> bool:
        return any(map(is_lazy, self.bands))

    def map(
        self, change: Callable[[AnyArray], AnyArray], geometry: Geometry | None = None
    ) -> "Picture":
        """Slice or turn each band, and keep the scaling.

        Parameters
        ----------
        change
            It takes a band and gives a new one.
        geometry
            The new geometry, if the axes or the spacing change.

        Returns
        -------
        Picture

        Examples
        --------
        >>> from napari_nearsets import as_picture
        >>> picture = as_picture(np.uint8([[[0, 51, 255], [0, 0, 0]]]))
        >>> picture.map(np.transpose).shape
        (2, 1)
        """
        alpha = None if self.alpha is None else change(self.alpha)
        bands, geometry = tuple(map(change, self.bands)), geometry or self.geometry
        return replace(self, bands=bands, geometry=geometry, alpha=alpha)

    def __getitem__(self, index: Any) -> "Picture":
        """Take a plane or a crop. It keeps the whole picture's value range."""
        return self.map(lambda band: band[index], self.geometry.sliced(index))

    def with_range(self, value_range: Any) -> "Picture":
        """Fix the raw values that count as 0 and 1, for every job.

        Parameters
        ----------
        value_range
            One (low, high) for all bands, or one for each.

        Returns
        -------
        Picture

        Examples
        --------
        >>> from napari_nearsets import as_picture
        >>> picture = as_picture(np.uint8([[[0, 51, 255], [0, 0, 0]]]))
        >>> picture.with_range((0, 51)).ranges[0]
        (0.0, 51.0)
        """
        each = np.shape(value_range) == (len(self.bands), 2)
        ranges = map(checked_range, value_range if each else [value_range] * len(self.bands))
        return replace(self, given_ranges=tuple(ranges))

    def with_channel_names(self, names: Sequence[str]) -> "Picture":
        """Name the channels.

        Parameters
        ----------
        names
            One for each band. Those that repeat are numbered.

        Returns
        -------
        Picture

        Examples
        --------
        >>> from napari_nearsets import as_picture
        >>> picture = as_picture(np.zeros((2, 8, 8)), axes="cyx")
        >>> picture.with_channel_names(["GFP", "GFP"]).channel_names
        ('GFP', 'GFP 2')
        """
        if len(names) != len(self.bands):
            raise InputError(f"There are {len(self.bands)} channels, but {len(names)} names.")
        distinct: list[str] = []
        for name in names:
            spares = (f"{name} {k}" for k in count(2))
            free = (spare for spare in spares if spare not in [*distinct, *names])
            distinct.append(next(free) if name in distinct else name)
        return replace(self, channel_names=tuple(distinct))

    @property
    def band_names(self) -> tuple[str, ...]:
        """The names of the channels or the colours. A grey image may have none."""
        return _COLOURS if self.kind == "colour" else self.channel_names

    def with_channels(self, channels: Channels) -> "Picture":
        """Choose some channels or colours.

        Parameters
        ----------
        channels
            By name in any letter case, or by number from 0.

        Returns
        -------
        Picture

        Examples
        --------
        >>> from napari_nearsets import as_picture
        >>> picture = as_picture(np.uint8([[[0, 51, 255], [0, 0, 0]]]))
        >>> picture.with_channels(["Blue", 0]).channel_names
        ('blue', 'red')
        """
        wanted = [channels] if isinstance(channels, str | int | np.integer) else list(channels)
        numbers = list(dict.fromkeys(map(self._band_number, wanted)))
        if numbers == list(range(len(self.bands))):
            return self
        bands, names = ([every[k] for k in numbers] for every in (self.bands, self.band_names))
        if not bands:
            raise InputError("Choose at least one channel.")
        chosen = picture_from_bands(bands, "channels", self.geometry, alpha=self.alpha, names=names)  # type: ignore[arg-type]
        ranges = self.given_ranges and tuple(self.given_ranges[k] for k in numbers)
        count = len(self.bands) if len(bands) < len(self.bands) else None
        return replace(chosen, given_ranges=ranges, chosen_from=self.chosen_from or count)

    def _band_number(self, channel: str | int) -> int:
        names, wanted = [name.casefold() for name in self.band_names], str(channel).casefold()
        if wanted in names and isinstance(channel, str):
            return names.index(wanted)
        if wanted.isdecimal() and int(wanted) < len(self.bands):
            return int(wanted)
        if wanted in _COLOURS and not names:  # Three equal colours are read as one grey band.
            return 0
        raise InputError(
            f"The image has no channel {channel!r}. Choose from: {', '.join(self.band_names) or 0}."
        )

    def stretched(self) -> "Picture":
        """Scale the picture by what it shows, so that its type, gain and offset do not matter.

        Returns
        -------
        Picture
            The same one, if it was given a range.

        Examples
        --------
        >>> from napari_nearsets import as_picture
        >>> as_picture(np.uint8([[10, 10, 30, 30]])).stretched().ranges
        ((0.0, 40.0),)
        """
        return self if self.given_ranges else self.with_range(self.intensity.stretched)

    def channel(self, number: int) -> "Picture":
        """Take one band as a grey picture, which is missing wherever any band is.

        Parameters
        ----------
        number
            The band's number, from 0.

        Returns
        -------
        Picture

        Examples
        --------
        >>> from napari_nearsets import as_picture
        >>> picture = as_picture(np.uint8([[[0, 51, 255], [0, 0, 0]]]))
        >>> picture.channel(2).kind
        'grey'
        """
        missing = self.missing()
        alpha = None if missing is None else ~missing
        bands, ranges = (self.bands[number],), (self.ranges[number],)
        return Picture(bands, "grey", self.geometry, self.intensity, alpha, given_ranges=ranges)

    def within(self, region: AnyArray) -> "Picture":
        """Make every pixel outside a mask missing.

        Parameters
        ----------
        region
            A mask of the picture's shape.

        Returns
        -------
        Picture

        Examples
        --------
        >>> from napari_nearsets import as_picture
        >>> picture = as_picture(np.uint8([[[0, 51, 255], [0, 0, 0]]]))
        >>> picture.within(np.array([[True, False]])).missing()
        array([[False,  True]])
        """
        return replace(self, alpha=region if self.alpha is None else region & (self.alpha != 0))

    def loaded(self) -> "Picture":
        """Read all pixels into memory.

        Returns
        -------
        Picture

        Examples
        --------
        >>> from napari_nearsets import as_picture
        >>> picture = as_picture(np.uint8([[[0, 51, 255], [0, 0, 0]]]))
        >>> picture.loaded().is_lazy
        False
        """
        if self.alpha is None and not self.is_lazy:
            return self
        arrays = [array for array in (*self.bands, self.alpha) if array is not None]
        read = self._read_bands() if self._read_bands else load(arrays)
        alpha = None if self.alpha is None else read[-1]
        return replace(self, bands=tuple(read[: len(self.bands)]), alpha=alpha)

    def _loading_by(self, read: Callable[[], Sequence[AnyArray]]) -> "Picture":
        """Return the picture with a quicker way than dask's to read its bands, then any alpha."""
        object.__setattr__(picture := replace(self), "_read_bands", read)
        return picture

    def missing(self) -> AnyArray | None:
        """Find the pixels that are NaN, infinite or transparent.

        Returns
        -------
        array or None
            A mask, or None if the type rules such pixels out.

        Examples
        --------
        >>> from napari_nearsets import as_picture
        >>> as_picture([[0.5, np.nan]]).missing()
        array([[False,  True]])
        """
        gaps = [~np.isfinite(band) for band in self.bands if band.dtype.kind == "f"]
        gaps += [] if self.alpha is None else [self.alpha == 0]
        return reduce(or_, gaps) if gaps else None

    def tile_means(self, window: int) -> NDArray[Any]:
        """Average the scaled pixels over each tile.

        Parameters
        ----------
        window
            The side of a tile in pixels.

        Returns
        -------
        ndarray
            Of shape (bands, ..., rows, columns).

        Examples
        --------
        >>> from napari_nearsets import as_picture
        >>> picture = as_picture(np.uint8([[[0, 51, 255], [0, 0, 0]]]))
        >>> picture.tile_means(2).ravel()
        array([0. , 0.1, 0.5])
        """
        is_plain = set(self.ranges) == {(0, 255)} and self.alpha is None and window < 4096
        if is_plain and all(band.dtype == np.uint8 for band in self.bands):  # None needs clipping.
            sums = [tile_sums(band, window, np.uint32) for band in load(self.bands)]
            return np.asarray(sums / (255.0 * TileGrid(self.shape, window).areas()))
        return tile_means(self.scaled(), window)

    def scaled(self, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """Read all pixels, scaled to [0, 1]. Crop a large picture first.

        Parameters
        ----------
        dtype
            A floating-point type.

        Returns
        -------
        ndarray
            Of shape (bands, ..., height, width), with NaN where pixels are missing.

        Examples
        --------
        >>> from napari_nearsets import as_picture
        >>> picture = as_picture(np.uint8([[[0, 51, 255], [0, 0, 0]]]))
        >>> picture.scaled()[:, 0, 0]
        array([0. , 0.2, 1. ])
        """
        picture = self.loaded()
        pixels = np.empty((len(self.bands), *self.shape), dtype)
        for band, (low, high), out in zip(picture.bands, self.ranges, pixels, strict=True):
            if low:  # The type must hold the raw values, or a large offset would swamp them.
                np.subtract(band, low, out, dtype=np.result_type(band.dtype, dtype))
            np.multiply(out if low else band, 1 / (high - low), out, dtype=dtype)
            if not (band.dtype == np.uint8 and low <= 0 and high >= 255):
                out.clip(0, 1, out)
        missing = picture.missing()
        if missing is not None and missing.any():
            pixels[:, missing] = np.nan
        return pixels


def with_channels_of(x: Picture, y: Picture) -> Picture:
    """Return `y` with its channels in the order of `x`, if they have the same names."""
    if "channels" in (x.kind, y.kind) and (x.kind, len(x.bands)) != (y.kind, len(y.bands)):
        raise InputError("Both images must have the same separate channels, or neither any.")
    is_reordered = x.channel_names != y.channel_names and {*x.channel_names} == {*y.channel_names}
    return y.with_channels(x.channel_names) if is_reordered else y


def on_one_range(x: Picture, y: Picture) -> tuple[Picture, Picture]:
    """Scale a pair alike, whatever their types, unless either was given a range."""
    y = with_channels_of(x, y)
    if x.given_ranges or y.given_ranges:
        return x, y
    of_x, of_y = x.intensity.shared_with(y.intensity)
    return x.with_range(of_x), y.with_range(of_y)


def picture_from_bands(
    bands: Sequence[Any],
    kind: Kind,
    geometry: Geometry | None = None,
    *,
    alpha: AnyArray | None = None,
    names: Sequence[str] = (),
) -> Picture:
    """Make a picture of arrays of one shape. One channel, or three equal colours, are grey."""
    arrays = tuple(map(as_array, bands))
    for band in arrays:
        _check_pixels(band)
        check_fits(band.shape[-2:])
        if band.shape != arrays[0].shape:
            raise InputError(
                f"Channels must have one shape, but these are {shape_text(arrays[0].shape)} "
                f"and {shape_text(band.shape)}."
            )
    if len(arrays) == 1 or (kind == "colour" and _all_equal(arrays)):
        arrays, kind = arrays[:1], "grey"
    groups = tuple((band,) for band in arrays) if kind == "channels" else (arrays,)
    geometry = geometry or Geometry.of(arrays[0].ndim)
    geometry = replace(geometry, has_channels=geometry.has_channels or kind == "channels")
    picture = Picture(arrays, kind, geometry, Intensity(groups, alpha), alpha)
    if kind == "channels":
        return picture.with_channel_names(names or list(map(str, range(len(arrays)))))
    return picture.with_channel_names(names) if len(names) == 1 == len(arrays) else picture


def picture_from_array(
    data: Any,
    *,
    channel_axis: int | None = None,
    rgb: bool | None = None,
    geometry: Geometry | None = None,
    names: Sequence[str] = (),
) -> Picture:
    """Tell the colour, alpha and channel axes of an array from the others."""
    array = as_array(data)
    _check_pixels(array)
    if channel_axis is not None:
        if not -array.ndim <= channel_axis < array.ndim:
            raise InputError(f"An array with {array.ndim} axes has no axis {channel_axis}.")
        channels = list(np.moveaxis(array, channel_axis, 0))
        return picture_from_bands(channels, "channels", geometry, names=names)
    samples = array.shape[-1]
    if rgb is None:
        rgb = array.ndim >= 3 and (samples in (3, 4) or (array.ndim == 3 and samples <= 2))
        if rgb and samples in (2, 4) and not _has_alpha(array):
            return picture_from_array(array, channel_axis=-1, geometry=geometry, names=names)
    elif rgb and (array.ndim < 3 or samples > 4):
        raise InputError(f"An array of {shape_text(array.shape)} has no colour axis at its end.")
    bands = [array[..., k] for k in range(samples)] if rgb else [array]
    alpha = bands.pop() if len(bands) in (2, 4) else None
    return picture_from_bands(bands, "colour", geometry, alpha=alpha, names=names)


def _has_alpha(array: AnyArray) -> bool:
    """Guess whether the last sample is alpha: it is in 8-bit RGBA, or if it is opaque all over.

    In a camera's counts, 0 is a measurement and not a hole.
    """
    if array.shape[-1] == 4 and array.dtype == np.uint8:
        return True
    return not is_lazy(array) and bool((array[..., -1] == full_scale(array.dtype)).all())


def _check_pixels(array: AnyArray) -> None:
    if array.dtype.kind not in "biuf":
        raise InputError(f"An image must hold real numbers, not {array.dtype}.")
    if array.size == 0:
        raise InputError(f"The image is empty: its shape is {shape_text(array.shape)}.")
    if array.ndim < 2:
        raise InputError("An image needs a height and a width, but this has fewer than two axes.")


def _all_equal(bands: Sequence[AnyArray]) -> bool:
    if is_lazy(bands[0]) and bands[0].size > _LARGEST_LAZY_GREY:
        return False
    # A corner settles nearly every colour image, and spares reading a whole block of a slide.
    for box in (next(blocks(bands[0].shape, 64)), *blocks(bands[0].shape)):
        first, *others = load([band[box] for band in bands])
        if not all(np.array_equal(first, other, first.dtype.kind == "f") for other in others):
            return False
    return True
