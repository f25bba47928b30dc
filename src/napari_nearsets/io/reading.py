"""Image and label files, read the way that their authors saw them."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from ..core.arrays import AnyArray
from ..core.errors import InputError
from ..core.picture import Picture, picture_from_array
from .raster import Raster, upright
from .tiffs import read_tiff
from .zarrs import is_zarr, read_zarr

pillow_heif.register_heif_opener()

TIFF_SUFFIXES = frozenset({".tif", ".tiff", ".btf", ".lsm"})
IMAGE_SUFFIXES = TIFF_SUFFIXES | {
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".webp"),
    *(".heic", ".heif", ".avif", ".jp2", ".pbm", ".pgm", ".ppm"),
}

FilePath = str | os.PathLike[str]


def read_image(path: FilePath, *, reduce_to: int | None = None) -> Picture:
    """Read an image upright and in true colour, at its full bit depth.

    With `reduce_to`, a large JPEG may be decoded smaller, keeping both sides at least that long.
    """
    with _naming_the_file(path):
        raster = _read(Path(path), keep_indices=False, reduce_to=reduce_to)
        return picture_from_array(
            raster.array,
            channel_axis=-1 if raster.has_channel_axis else None,
            rgb=raster.has_colour_axis,
            geometry=raster.geometry,
            names=raster.channel_names,
        )


def read_labels(path: FilePath) -> AnyArray:
    """Read a label image. A palette keeps its indices; true colours are numbered, black being 0."""
    with _naming_the_file(path):
        raster = _read(Path(path), keep_indices=True)
        if raster.has_channel_axis:
            raise InputError("it has several channels; save the one with the labels by itself")
        if not raster.has_colour_axis:
            return raster.array
        picture = picture_from_array(raster.array, rgb=True)
        labels = picture.bands[0]
        if picture.kind == "colour":
            red, green, blue = (band.astype(np.int64) for band in picture.bands)
            colours, numbers = np.unique(red << 32 | green << 16 | blue, return_inverse=True)
            labels = numbers.reshape(picture.shape).astype(np.uint32) + bool(colours[0])
        return labels if picture.alpha is None else np.where(picture.alpha == 0, 0, labels)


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
        elif isinstance(error, MemoryError):
            reason = "it does not fit in the free memory; save it as zarr, in small chunks"
        else:
            reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"Cannot read {os.fspath(path)}: {reason.rstrip('.')}.") from error


def _read(path: Path, *, keep_indices: bool, reduce_to: int | None = None) -> Raster:
    if is_zarr(path):
        return read_zarr(path)
    if path.suffix.lower() in TIFF_SUFFIXES:
        with tifffile.TiffFile(path) as tiff:
            if tiff.pages.first.photometric != tifffile.PHOTOMETRIC.SEPARATED:  # CMYK is Pillow's
                return read_tiff(tiff, keep_indices)
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        image = Image.open(path)
    with image:
        if reduce_to:
            image.draft(None, (reduce_to, reduce_to))
        array = _decode(image, path, keep_indices)
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return Raster(upright(array, orientation, 0), has_colour_axis=array.ndim == 3)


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
