"""DICOM, through pydicom. A file is an image: a slice, a stack of frames, or a slide."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import pixels

from ...core.arrays import AnyArray
from ...core.boxes import Box
from ...core.errors import InputError
from ..failures import cut_short
from ..lazy import is_large, lazy_planes
from ..raster import Raster, Scene


@contextmanager
def scenes(path: Path, as_labels: bool) -> Iterator[list[Scene]]:
    yield [Scene(None, [partial(_read, path, as_labels)])]


def _read(path: Path, as_labels: bool) -> Raster:
    about = pydicom.dcmread(path, defer_size=2**20)
    if not any(name in about for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise cut_short("it holds no pixels")
    count = int(about.get("NumberOfFrames") or 1)
    shown = partial(_as_shown, about, as_labels)
    if is_large((count, about.Rows, about.Columns, about.SamplesPerPixel), "u2") and count > 1:
        first = shown(pixels.pixel_array(path, index=0))
        shape, frame = (count, *first.shape), partial(_frame, shown)
        array = lazy_planes(path, Path, frame, shape, first.dtype, (1, *first.shape), 1)
    else:
        array = shown(about.pixel_array)
        array = array if count > 1 else array[None]
    measures = _shared(about, "PixelMeasuresSequence")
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


def _shared(about: Any, name: str) -> Any:
    """A file with many frames keeps in groups what a file with one has at its top."""
    groups = about.get("SharedFunctionalGroupsSequence") or [{}]
    return (groups[0].get(name) or [about])[0]


def _frame(shown: Any, path: Path, index: tuple[int, ...], box: Box) -> Any:
    return shown(pixels.pixel_array(path, index=index[0]))


def _as_shown(about: Any, as_labels: bool, array: Any) -> Any:
    """In the modality's units, such as Hounsfield's, and with higher values brighter."""
    if as_labels:
        return array
    if about.PhotometricInterpretation == "PALETTE COLOR":
        return pixels.apply_color_lut(array, about)
    scale = _shared(about, "PixelValueTransformationSequence")
    is_scaled = (scale.get("RescaleSlope", 1), scale.get("RescaleIntercept", 0)) != (1, 0)
    if is_scaled or "ModalityLUTSequence" in scale:
        array = pixels.apply_modality_lut(array, scale).astype(np.float32)
    if about.PhotometricInterpretation == "MONOCHROME1":
        return (2**about.BitsStored - 1) - array if array.dtype.kind == "u" else -1 - array
    return array


def _stitched(tiles: AnyArray, about: Any) -> AnyArray:
    """A slide's frames as (optical paths, focal planes, y, x), and colours if it has them."""
    if len(tiles) > 1 and about.get("DimensionOrganizationType") != "TILED_FULL":
        raise InputError("a slide with sparse tiles is not read; save it as TILED_FULL or OME-TIFF")
    height, width = about.TotalPixelMatrixRows, about.TotalPixelMatrixColumns
    down, across = math.ceil(height / about.Rows), math.ceil(width / about.Columns)
    planes = (about.get("NumberOfOpticalPaths", 1), about.get("TotalPixelMatrixFocalPlanes", 1))
    grid = tiles.reshape(*planes, down, across, *tiles.shape[1:]).swapaxes(3, 4)
    whole = grid.reshape(*planes, down * about.Rows, across * about.Columns, *tiles.shape[3:])
    return whole[:, :, :height, :width]
