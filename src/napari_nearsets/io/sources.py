"""The one way from whatever a caller has to pixels or labels."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol, TypeAlias, TypedDict, cast

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import AnyArray, as_array, is_lazy, shape_text
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.picture import Channels, Picture, picture_from_array, picture_from_bands
from ..core.units import converted, length_unit
from .reading import FilePath, read_image, read_labels

_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".heic", ".heif", ".avif", ".webp")
_ROWS_TRIED, _LEVEL_SHARE = 20, 0.8


class Chunked(Protocol):
    """An array that is read block by block, as those of dask and zarr are."""

    @property
    def chunks(self) -> object: ...


LabelsLike: TypeAlias = ArrayLike | Chunked | FilePath
"""An array, in memory or lazy, or a file's path."""
ImageLike: TypeAlias = LabelsLike | Picture


class ImageOptions(TypedDict, total=False):
    """How to take an image, in every call that takes one. `as_picture` explains each."""

    channels: Channels | None
    axes: str | None
    spacing: Sequence[float] | float | None
    unit: str | None
    channel_axis: int | None
    channel_names: Sequence[str]
    rgb: bool | None
    value_range: ArrayLike | None


def as_picture(
    image: ImageLike,
    *,
    channels: Channels | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | float | None = None,
    unit: str | None = None,
    channel_axis: int | None = None,
    channel_names: Sequence[str] = (),
    rgb: bool | None = None,
    value_range: ArrayLike | None = None,
) -> Picture:
    """An array, a file's path or a `Picture`, as a `Picture`. Arguments overrule what a file says.

    Parameters
    ----------
    image
        NumPy, dask, zarr or xarray data of shape (..., height, width). A last axis of 3 is RGB,
        and one of 4 in 8 bits RGBA.
    channels
        The channels to work on, by name or by number from 0. Those of a colour image are "red",
        "green" and "blue". By default all are used.
    axes
        A letter for each axis, such as "tzyx": "z" is depth, "t" time, "c" channels, "s" colour
        and "q" any other series. By default a stack is "zyx", and a stack of stacks "tzyx".
    spacing, unit
        The distance between pixels along each of z, y and x, and its unit, such as "µm". One
        number is the size of a pixel within the plane.
    channel_axis, channel_names
        The axis of separate channels, such as stains, if `axes` has no "c". Leave it out for RGB.
    rgb
        Overrules the guess from the last axis, as for a grey stack three pixels wide.
    value_range
        The raw values that count as 0 and 1, or such a pair for each channel. By default each job
        goes by what the image shows.

    Returns
    -------
    Picture
        Views of the raw pixels with their geometry. Nothing is copied.

    Examples
    --------
    >>> picture = as_picture(np.zeros((5, 2, 64, 64)), axes="zcyx", spacing=(2, 0.3, 0.3))
    >>> picture.shape, picture.axes, picture.kind
    ((5, 64, 64), 'zyx', 'channels')
    """
    axes = axes and axes.lower()
    if isinstance(image, str | os.PathLike):
        image = _read_as(image, axes, channel_axis, rgb)
    if isinstance(image, Picture):
        picture = image
    else:
        if axes:
            channel_axis, rgb = axes.index("c") if "c" in axes else channel_axis, axes[-1] == "s"
        picture = picture_from_array(image, channel_axis=channel_axis, rgb=rgb)
    if axes or spacing is not None or unit:
        picture = replace(picture, geometry=_overruled(picture.geometry, axes, spacing, unit))
    if channel_names:
        picture = picture.with_channel_names(channel_names)
    if channels is not None:
        picture = picture.with_channels(channels)
    return picture if value_range is None else picture.with_range(value_range)


def _read_as(
    path: FilePath, axes: str | None, channel_axis: int | None, rgb: bool | None
) -> Picture:
    """A file whose planes or colours the caller knows to be channels, or its planes colours."""
    picture = read_image(path)
    channel_axis = axes.index("c") if axes and "c" in axes else channel_axis
    is_planar = rgb and picture.kind == "grey" and picture.shape[-3:-2] in ((3,), (4,))
    if picture.kind == "channels" or (channel_axis is None and not is_planar):
        return picture
    if picture.kind == "colour":
        return picture_from_bands(picture.bands, "channels", picture.geometry)
    array = np.moveaxis(picture.bands[0], -3, -1) if is_planar else picture.bands[0]
    picture, stated = picture_from_array(array, channel_axis=channel_axis, rgb=rgb), picture
    spacing = stated.spacing[-picture.geometry.spatial_ndim :]
    if len(spacing) == picture.geometry.spatial_ndim:
        return replace(
            picture, geometry=replace(picture.geometry, spacing=spacing, unit=stated.unit)
        )
    return picture


def _overruled(
    known: Geometry, axes: str | None, spacing: Sequence[float] | float | None, unit: str | None
) -> Geometry:
    names = axes.replace("c", "").removesuffix("s") if axes else known.axes
    if not isinstance(spacing, Sequence | np.ndarray):
        plane = known.spacing[-2:] if spacing is None else (spacing, spacing)
        depth = known.spacing[0] * plane[1] / known.spacing[-1] if "z" in known.axes else min(plane)
        if "z" in known.axes and known.unit:  # A stated step between planes still holds.
            depth = converted(known.spacing[0], known.unit, unit if spacing else None) or depth
        spacing = (depth,) * ("z" in names) + plane
    unit = length_unit(unit)
    geometry = Geometry.of(len(known.axes), names, spacing, unit or known.unit, known.time_step)
    is_guessed = known.is_guessed and not axes
    return replace(geometry, is_guessed=is_guessed, has_channels=known.has_channels)


def as_labels(
    labels: LabelsLike, shape: tuple[int, ...] | None = None, what: str = "labels", least: int = 0
) -> AnyArray:
    """An array or a file's path as whole numbers from `least` that fit an image of `shape`."""
    is_path = isinstance(labels, str | os.PathLike)
    array = read_labels(cast(FilePath, labels), shape=shape) if is_path else as_array(labels)
    if shape is not None and is_path:
        # Axes of length 1 are dropped in reading.
        is_same = [n for n in shape if n != 1] == [n for n in array.shape if n != 1]
        array = array.reshape(shape) if is_same and array.ndim != len(shape) else array
    if shape is not None and array.shape[:1] in ((3,), (4,)) and tuple(array.shape[1:]) == shape:
        raise InputError(
            f"The {what} have {len(array)} planes, but the image has one. If it is a stack that "
            "was saved as the colours of one plane, save it again as an OME-TIFF with a Z axis."
        )
    if shape is not None and tuple(array.shape) != shape:
        raise InputError(
            f"The image is {shape_text(shape)} but the {what} {shape_text(array.shape) or 'empty'}."
            f" Give {what} of the image's shape."
        )
    if array.size == 0:
        raise InputError(f"The {what} array is empty.")
    if array.dtype == np.bool_:
        return array.astype(np.uint8)
    if array.dtype.kind not in "iu":
        if array.dtype.kind != "f" or not (np.isfinite(array) & (array == np.floor(array))).all():
            raise InputError(f"The {what} must be whole numbers.")
        array = array.astype(np.int64)
    if array.dtype.kind == "i" and not is_lazy(array) and array.min() < least:
        advice = " If it marks what is not to be judged, give it as the label to ignore."
        raise InputError(
            f"The {what} must not be negative, but one is {array.min()}."
            + advice * (what == "references")
        )
    return array


def looks_like_labels(array: AnyArray) -> bool:
    """Whether it is whole numbers that seldom change from pixel to pixel, as no camera's are."""
    if is_lazy(array) or array.dtype.kind not in "biu" or array.shape[-1] < 2:
        return False
    rows = array[(*(slice(None, None, 1 + n // _ROWS_TRIED) for n in array.shape[:-1]), ...)]  # type: ignore[arg-type]
    level = (rows[..., 1:] == rows[..., :-1])[rows[..., 1:] != 0]  # a dim channel is mostly 0 too
    return bool(level.sum() > _LEVEL_SHARE * level.size)


def segment_of(labels: AnyArray, label: int | None = None) -> AnyArray:
    """The pixels of one label, or of all that is painted."""
    return labels != 0 if label is None else labels == label  # type: ignore[no-any-return]


def read_segment(path: FilePath, shape: tuple[int, ...], label: int | None = None) -> AnyArray:
    """The pixels of one label of a file, or of all that is painted in it."""
    if label is None and Path(path).suffix.lower() in _LOSSY_SUFFIXES:
        return as_labels(segment_of_mask_image(read_image(path)), shape) != 0  # type: ignore[no-any-return]
    return segment_of(as_labels(path, shape), label)


def segment_of_mask_image(picture: Picture) -> AnyArray:
    """The white part of a black-and-white image. Soft edges and JPEG noise are cut at mid-grey."""
    brightness = np.nan_to_num(picture.scaled().mean(axis=0))
    share = brightness / (brightness.max() or 1)
    if np.mean((share > 0.2) & (share < 0.8)) > 0.05:
        raise InputError("The mask is not black and white. Use a mask, or labels, as the segment.")
    return share > 0.5  # type: ignore[no-any-return]
