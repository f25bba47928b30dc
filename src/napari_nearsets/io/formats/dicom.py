"""DICOM, through pydicom. A file is an image: a slice, a stack of frames, or a slide.

A folder of the slices of one series is a volume.
"""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import pixels

from ...core.arrays import AnyArray
from ...core.errors import InputError
from ..failures import cut_short, naming_the_file
from ..lazy import is_large, read_by_plane
from ..raster import Raster
from . import dicom_jpeg

dicom_jpeg.register()

_UNEVEN = 1.1  # The widest gap between slices may be so many times the narrowest.


def read(path: Path, as_labels: bool) -> Raster:
    about = pydicom.dcmread(path, defer_size=2**20)
    if not any(name in about for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise cut_short("it holds no pixels")
    count = int(about.get("NumberOfFrames") or 1)
    shown = partial(_as_shown, about, as_labels)
    if is_large((count, about.Rows, about.Columns, about.SamplesPerPixel), "u2") and count > 1:

        def frame(path: Path, index: tuple[int, ...], _: object = None) -> Any:
            return shown(pixels.pixel_array(path, index=index[0]), index[0])

        first = frame(path, (0,))
        array = read_by_plane(path, path, Path, frame, (count, *first.shape), first.dtype, 1)
    else:
        frames = about.pixel_array if count > 1 else [about.pixel_array]
        array = np.array(list(map(shown, frames, range(count))))
    measures = _group(about, "PixelMeasuresSequence", 0)
    sizes = measures.get("PixelSpacing") or about.get("ImagerPixelSpacing") or ()
    spacing = dict(zip("yx", map(float, sizes), strict=False))
    spacing["z"] = float(
        measures.get("SpacingBetweenSlices") or measures.get("SliceThickness") or 0
    )
    spacing["t"] = float(about.get("FrameTime") or 0) / 1000
    colour = "s" * (array.ndim == 4)
    if "TotalPixelMatrixRows" in about:
        return Raster(_stitched(array, about), f"czyx{colour}", spacing, "mm")
    return Raster(array, f"{'t' if spacing['t'] else '?'}yx{colour}", spacing, "mm")


def read_volume(folder: Path, files: list[Path], as_labels: bool) -> Raster:
    """Stack slices by where they lie, since neither their names nor numbers need tell that."""
    headers = {}
    for path in files:
        with naming_the_file(path):
            headers[path] = pydicom.dcmread(path, stop_before_pixels=True)
    if len(series := {tags.get("SeriesInstanceUID") for tags in headers.values()}) > 1:
        raise InputError(f"it holds {len(series):,} DICOM series; give each a folder of its own")
    paths, step = _in_order(headers)

    def read_slice(number: int) -> Raster:
        with naming_the_file(paths[number]):
            return read(paths[number], as_labels)

    first = read_slice(0)
    scales = {(tags.get("RescaleSlope"), tags.get("RescaleIntercept")) for tags in headers.values()}
    dtype = np.float32 if len(scales) > 1 and not as_labels else first.array.dtype
    shape = len(paths), *first.array.shape[1:]
    array = read_by_plane(
        folder, None, Path, lambda _, index, box: read_slice(*index).array[0], shape, dtype, 1
    )
    return Raster(array, f"z{first.axes[1:]}", {**first.spacing, "z": step}, "mm")


def _in_order(headers: dict[Path, Any]) -> tuple[list[Path], float]:
    """Order the slices from the lowest up, and measure the distance between them."""
    first = next(iter(headers.values()))
    for path, about in headers.items():
        if "ImagePositionPatient" not in about or int(about.get("NumberOfFrames") or 1) > 1:
            raise InputError(f"{path.name} is no slice with a position; name one of its files")
        if not np.allclose(_layout(about), _layout(first), atol=1e-3):
            raise InputError(f"{path.name} differs from the other slices in size or direction")
    normal = np.cross(*np.reshape(_layout(first)[:6], (2, 3)))
    depths = {
        path: normal @ np.array(tags.ImagePositionPatient, float) for path, tags in headers.items()
    }
    paths = sorted(depths, key=depths.__getitem__)
    if len(paths) == 1:
        return paths, 0
    gaps = np.diff(sorted(depths.values()))
    if gaps.min() < 1e-4:
        raise InputError("several of its DICOM slices lie in one place; keep one of each")
    if gaps.max() > _UNEVEN * gaps.min():
        after = paths[int(gaps.argmax())].name
        raise InputError(f"its DICOM slices are unevenly spaced; one may be missing after {after}")
    return paths, float(gaps.mean())


def _layout(about: Any) -> list[float]:
    directions = about.get("ImageOrientationPatient") or (1, 0, 0, 0, 1, 0)
    return [*directions, about.Rows, about.Columns, *(about.get("PixelSpacing") or (0, 0))]


def _group(about: Any, name: str, frame: int | None) -> Any:
    """Find some tags, which are stated for each frame, or for all, or at the top of the file."""
    own = about.get("PerFrameFunctionalGroupsSequence") if frame is not None else None
    shared = about.get("SharedFunctionalGroupsSequence") or [{}]
    return ((own and own[frame].get(name)) or shared[0].get(name) or [about])[0]


def _as_shown(about: Any, as_labels: bool, array: Any, frame: int) -> Any:
    """Convert to the modality's units, such as Hounsfield's, with higher values brighter."""
    if as_labels:
        return array
    if about.PhotometricInterpretation == "PALETTE COLOR":
        return pixels.apply_color_lut(array, about)
    scale = _group(about, "PixelValueTransformationSequence", frame)
    is_scaled = (scale.get("RescaleSlope", 1), scale.get("RescaleIntercept", 0)) != (1, 0)
    # Frames that have a scale each must all get one type.
    is_own = scale is not _group(about, "PixelValueTransformationSequence", None)
    if is_scaled or is_own or "ModalityLUTSequence" in scale:
        array = pixels.apply_modality_lut(array, scale).astype(np.float32)
    if about.PhotometricInterpretation == "MONOCHROME1":
        return (2**about.BitsStored - 1) - array if array.dtype.kind == "u" else -1 - array
    return array


def _stitched(tiles: AnyArray, about: Any) -> AnyArray:
    """Arrange a slide's frames as (optical paths, focal planes, y, x), and any colours."""
    if len(tiles) > 1 and about.get("DimensionOrganizationType") != "TILED_FULL":
        raise InputError("a slide with sparse tiles is not read; save it as TILED_FULL or OME-TIFF")
    height, width = about.TotalPixelMatrixRows, about.TotalPixelMatrixColumns
    down, across = math.ceil(height / about.Rows), math.ceil(width / about.Columns)
    planes = (about.get("NumberOfOpticalPaths", 1), about.get("TotalPixelMatrixFocalPlanes", 1))
    grid = tiles.reshape(*planes, down, across, *tiles.shape[1:]).swapaxes(3, 4)
    whole = grid.reshape(*planes, down * about.Rows, across * about.Columns, *tiles.shape[3:])
    return whole[:, :, :height, :width]
