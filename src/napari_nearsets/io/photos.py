"""PNG, JPEG and the other files that Pillow knows."""

import io
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from ..core.errors import InputError
from .failures import MissingReader, cut_short
from .raster import Raster

HEIF_SUFFIXES = (".heic", ".heif")
PHOTO_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".webp"),
    *(*HEIF_SUFFIXES, ".avif", ".jp2", ".pbm", ".pgm", ".ppm"),
)

_HAS_HEIF = find_spec("pillow_heif") is not None
if _HAS_HEIF:
    import_module("pillow_heif").register_heif_opener()


def read_photo(path: Path, as_labels: bool, reduce_to: int | None = None) -> Raster:
    with _open(path) as image:
        if reduce_to:
            image.draft(None, (reduce_to, reduce_to))
        array = _label_values(image, path) if as_labels else _flattened(_decode(image, path))
        return Raster(array, "yxs"[: array.ndim], orientation=_orientation(image))


def mode_and_orientation(path: str | Path) -> tuple[str, int]:
    """Read Pillow's colour mode and the EXIF orientation, from a file's header if it has one."""
    try:
        with Image.open(path) as image:
            return image.mode, _orientation(image)
    except (OSError, Image.DecompressionBombError):
        return "", 1


def _orientation(image: Image.Image) -> int:
    # Pillow would decode a whole PNG, in case a tag follows the pixels.
    is_untagged = image.format == "PNG" and "exif" not in image.info
    exif = Image.Image.getexif(image) if is_untagged else image.getexif()
    orientation: int = exif.get(ExifTags.Base.Orientation, 1)
    return orientation


def _open(path: Path) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return Image.open(path)
    except UnidentifiedImageError:
        if path.suffix.lower() in HEIF_SUFFIXES and not _HAS_HEIF:
            raise MissingReader("heic", "pillow-heif") from None
        raise InputError("it is not an image in a known format") from None
    except Image.DecompressionBombError:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise InputError(
            f"it claims over {limit:,} pixels; save so large an image as TIFF or zarr"
        ) from None


def _decode(image: Image.Image, path: Path) -> NDArray[Any]:
    # Pillow cuts the first three to 8 bits, and overlooks the transparent value of a grey PNG.
    if image.format == "PNG" and image.mode != "P":
        if image.mode in ("RGB", "RGBA") or "transparency" in image.info:
            return np.asarray(imagecodecs.png_decode(path.read_bytes()))
    elif image.format == "JPEG2000" and image.mode not in ("P", "PA", "CMYK"):
        return np.asarray(imagecodecs.jpeg2k_decode(path.read_bytes()))
    elif image.format == "PPM" and _stated_white(image) > 255:
        return _deep_ppm(image, path)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        return np.asarray(ImageCms.profileToProfile(image, source, srgb, outputMode="RGB"))
    if image.mode in ("1", "F") or image.mode.startswith("I"):
        array = np.asarray(image)
        return array.view(np.uint8) != 0 if image.mode == "1" else array
    mode = ("L" if image.mode in ("L", "LA") else "RGB") + "A" * image.has_transparency_data
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _label_values(image: Image.Image, path: Path) -> NDArray[Any]:
    if image.format in ("JPEG", "MPO"):
        raise InputError(
            "it is a JPEG, whose compression turns a few labels into thousands; save the labels "
            "as PNG or TIFF"
        )
    if image.mode == "P":
        return np.asarray(image)
    white = _stated_white(image)
    array = _decode(image, path)
    return array if white >= 255 else np.rint(array * (white / 255)).astype(np.uint8)


def _stated_white(image: Any) -> int:
    """Give the largest value that a PNG or PPM can hold, which Pillow stretches to the type's."""
    if image.format not in ("PNG", "PPM"):
        return 255
    layout = image.tile[0].args
    if image.format == "PPM" and isinstance(layout, tuple) and image.mode != "F":
        return int(layout[-1])
    return {"L;2": 3, "L;4": 15, "I;16B": 65_535}.get(layout, 255)


def _deep_ppm(image: Any, path: Path) -> NDArray[Any]:
    tile, shape = image.tile[0], (image.height, image.width, len(image.getbands()))
    data = path.read_bytes()[tile.offset :]
    is_text = tile.codec_name == "ppm_plain"
    values = np.array(data.split(), int) if is_text else np.frombuffer(data, ">u2", len(data) // 2)
    if values.size < np.prod(shape):
        raise cut_short("it ends before its last pixel")
    return values[: np.prod(shape)].reshape(shape).astype(np.uint16)


def _flattened(array: NDArray[Any]) -> NDArray[Any]:
    """Lay a drawing in one ink, which is all in its alpha, on a background that shows it."""
    if array.ndim == 2 or array.shape[-1] not in (2, 4) or array[..., -1].all():
        return array
    colours, alpha, white = array[..., :-1], array[..., -1:], np.iinfo(array.dtype).max
    ink = colours[np.unravel_index(alpha.argmax(), alpha.shape[:2])]
    if not alpha.any() or ((colours != ink) & (alpha != 0)).any():
        return array
    background = white * (ink.mean() < white / 2)
    return np.asarray(np.rint(background + alpha / white * (ink - float(background))), array.dtype)
