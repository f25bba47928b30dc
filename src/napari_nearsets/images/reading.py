"""Image and label files, read the way that their authors saw them."""

import io
import math
import os
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from .arrays import AnyArray, as_array, shape_text
from .picture import Picture, picture_from_array

pillow_heif.register_heif_opener()

TIFF_SUFFIXES = frozenset({".tif", ".tiff", ".btf", ".lsm"})
IMAGE_SUFFIXES = TIFF_SUFFIXES | {
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".webp"),
    *(".heic", ".heif", ".avif", ".jp2", ".pbm", ".pgm", ".ppm"),
}
MAX_TIFF_PLANE_PIXELS = 1_000_000_000
MAX_TIFF_BYTES = 8 * 2**30

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class _Raster:
    """(..., height, width), with one more axis at the end if it has colour or channels."""

    array: AnyArray
    has_colour_axis: bool = False
    has_channel_axis: bool = False


def read_image(path: FilePath, *, reduce_to: int | None = None) -> Picture:
    """Read an image upright and in true colour, at its full bit depth.

    With `reduce_to`, a large JPEG may be decoded smaller, keeping both sides at least that long.
    """
    with _naming_the_file(path):
        raster = _read(Path(path), keep_indices=False, reduce_to=reduce_to)
        if raster.has_channel_axis:
            return picture_from_array(raster.array, channel_axis=-1)
        return picture_from_array(raster.array, rgb=raster.has_colour_axis)


def read_labels(path: FilePath) -> AnyArray:
    """Read a label image. A palette keeps its indices; true colours are numbered, black being 0."""
    with _naming_the_file(path):
        raster = _read(Path(path), keep_indices=True)
        if raster.has_channel_axis:
            raise ValueError("it has several channels, and labels have one")
        if not raster.has_colour_axis:
            return raster.array
        picture = picture_from_array(raster.array, rgb=True, value_range=(0, 1))
        labels = picture.bands[0]
        if picture.kind == "colour":
            red, green, blue = (band.astype(np.int64) for band in picture.bands)
            colours, numbers = np.unique(red << 32 | green << 16 | blue, return_inverse=True)
            labels = numbers.reshape(picture.shape).astype(np.uint32) + bool(colours[0])
        return labels if picture.alpha is None else np.where(picture.alpha == 0, 0, labels)


def files_in(folder: FilePath, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """The files of some kinds in a folder and its subfolders, hidden ones aside."""
    if not Path(folder).is_dir():
        raise ValueError(f"There is no folder {os.fspath(folder)}.")
    return [
        path
        for path in sorted(Path(folder).rglob("*"))
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(name.startswith(".") for name in path.relative_to(folder).parts)
    ]


@lru_cache(maxsize=256)
def mode_and_orientation(path: str) -> tuple[str, int]:
    """Pillow's colour mode and the EXIF orientation, from a file's header if it has one."""
    try:
        with Image.open(path) as image:
            return image.mode, image.getexif().get(ExifTags.Base.Orientation, 1)
    except (OSError, Image.DecompressionBombError):
        return "", 1


@contextmanager
def _naming_the_file(path: FilePath) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # decoders raise every kind of exception on a damaged file
        if isinstance(error, UnidentifiedImageError):
            reason = "it is not an image in a known format"
        elif isinstance(error, Image.DecompressionBombError):
            limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
            reason = f"it claims over {limit:,} pixels; save so large an image as TIFF or zarr"
        else:
            reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise ValueError(f"Cannot read {os.fspath(path)}: {reason.rstrip('.')}.") from error


def _read(path: Path, *, keep_indices: bool, reduce_to: int | None = None) -> _Raster:
    if path.suffix.lower() == ".zarr":
        import zarr

        array = as_array(zarr.open_array(path, mode="r"))
        return _Raster(array, has_colour_axis=array.ndim > 2 and array.shape[-1] in (3, 4))
    if path.suffix.lower() in TIFF_SUFFIXES:
        with tifffile.TiffFile(path) as tiff:
            if tiff.pages.first.photometric != tifffile.PHOTOMETRIC.SEPARATED:  # CMYK is Pillow's
                return _read_tiff(tiff, keep_indices)
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        image = Image.open(path)
    with image:
        if reduce_to:
            image.draft(None, (reduce_to, reduce_to))
        array = _decode(image, path, keep_indices)
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return _Raster(_upright(array, orientation, 0), has_colour_axis=array.ndim == 3)


def _decode(image: Image.Image, path: Path, keep_indices: bool) -> AnyArray:
    if image.mode == "P" and keep_indices:
        return np.asarray(image)
    if image.format == "PNG" and image.mode in ("RGB", "RGBA"):  # Pillow cuts these to 8 bits
        return imagecodecs.png_decode(path.read_bytes())
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        return np.asarray(ImageCms.profileToProfile(image, source, srgb, outputMode="RGB"))
    if image.mode in ("1", "F") or image.mode.startswith("I"):
        array = np.asarray(image)
        return array.view(np.uint8) != 0 if image.mode == "1" else array
    mode = ("L" if image.mode in ("L", "LA") else "RGB") + "A" * image.has_transparency_data
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _read_tiff(tiff: Any, keep_indices: bool) -> _Raster:
    first = tiff.series[0]
    page, axes = first.keyframe, first.axes
    # Pages that were appended one at a time come as a series each.
    parts = [first] if tiff.is_ome else [s for s in tiff.series if s.shape == first.shape]
    too_wide = page.imagelength * page.imagewidth > MAX_TIFF_PLANE_PIXELS
    if too_wide or len(parts) * math.prod(first.shape) * first.dtype.itemsize > MAX_TIFF_BYTES:
        raise ValueError(
            f"it claims {shape_text(first.shape)} values, and a TIFF may have "
            f"{MAX_TIFF_PLANE_PIXELS:,} pixels a plane and {MAX_TIFF_BYTES >> 30} GiB in all; "
            "save it as zarr, which is read in blocks"
        )
    array = np.stack([part.asarray() for part in parts]) if parts[1:] else first.asarray()
    axes = "I" * bool(parts[1:]) + axes
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not keep_indices:
        colours = page.colormap.T
        array = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)[array]
        axes += "S"
    elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and array.dtype.kind in "bu":
        array = array if keep_indices else ~array
    single = tuple(k for k, axis in enumerate(axes) if array.shape[k] == 1 and axis not in "YX")
    array, axes = array.squeeze(single), "".join(a for k, a in enumerate(axes) if k not in single)

    last = next((axis for axis in "SC" if axis in axes), "")
    if last:
        array = np.moveaxis(array, axes.index(last), -1)
    is_grey = page.photometric <= tifffile.PHOTOMETRIC.MINISBLACK
    has_alpha = any(page.extrasamples) and page.samplesperpixel in (2, 4)
    colour = last == "S" and (has_alpha or not is_grey)
    orientation = page.tags.valueof("Orientation", 1)
    array = _upright(array, orientation, array.ndim - 2 - bool(last))
    return _Raster(array, has_colour_axis=colour, has_channel_axis=bool(last) and not colour)


def turn_for(orientation: int) -> tuple[bool, tuple[int, ...]]:
    """To undo an EXIF or TIFF orientation: whether to swap the axes, then which to mirror."""
    mirrored = (-2,) * (orientation in (3, 4, 7, 8)) + (-1,) * (orientation in (2, 3, 6, 7))
    return orientation in (5, 6, 7, 8), mirrored


def _upright(array: AnyArray, orientation: int, row_axis: int) -> AnyArray:
    swap, mirrored = turn_for(orientation)
    array = array.swapaxes(row_axis, row_axis + 1) if swap else array
    return np.flip(array, tuple(row_axis + 2 + axis for axis in mirrored))
