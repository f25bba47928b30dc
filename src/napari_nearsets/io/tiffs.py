"""TIFF files: plain, ImageJ's, OME's and slides."""

import math
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ..core.arrays import AnyArray, is_lazy, shape_text
from ..core.errors import InputError
from .failures import cut_short, naming_the_file
from .lazy import is_large, lazy_array
from .photos import read_photo
from .raster import Raster, Scene
from .tiff_metadata import stated_by

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".lsm", ".svs")
MAX_TIFF_PLANES = 1_000_000

_AXES = {"T": "t", "Z": "z", "Y": "y", "X": "x", "C": "c", "S": "s", "Q": "?", "I": "?"}
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
_SLIDE_EXTRAS = ("Thumbnail", "Label", "Macro")
_DESCRIPTION = 270  # This is the code of that tag.
_MOST_COMPRESSED = 10_000  # A strip or tile may claim so many times the size of the file.
_STEEPEST_RAMP = 2**13  # A lookup table mostly steps by less between its 16-bit entries.


class NoStack(InputError):
    """The images of a file can only be read one by one."""


@contextmanager
def tiff_scenes(path: Path, as_labels: bool) -> Iterator[list[Scene]]:
    with _open(path) as tiff:
        every = list(enumerate(tiff.series))
        if not every:
            raise cut_short("it holds no image")
        _check_ending(tiff)
        full = [(k, series) for k, series in every if not _is_preview(series)] or every
        files = {k: _files_of(series) for k, series in full}
        ours = [(k, series) for k, series in full if Path(tiff.filehandle.path) in files[k]] or full
        scenes = [
            Scene(
                series.name,
                [partial(_read, tiff, k, level, as_labels) for level in range(len(series.levels))],
                files[k],
            )
            for k, series in ours
        ]
        # Pages that were appended one at a time come as a series each.
        if ours[1:] and not tiff.is_ome and len({(one.shape, one.dtype) for _, one in ours}) == 1:
            scenes = [Scene(None, [partial(stacked, scenes, "?")])]
        yield scenes


def stacked(scenes: list[Scene], axis: str) -> Raster:
    """Stack scenes of one shape along a new first axis."""
    first = scenes[0].levels[0]()
    arrays = [first.array]
    if axis == "q" and is_large((len(scenes), *first.array.shape), first.array.dtype):
        raise NoStack("its images are too large to be read together")
    for scene in scenes[1:]:
        other = scene.levels[0]()
        if _layout(other) != _layout(first):
            raise NoStack("its images are not alike")
        arrays.append(other.array)
    return replace(first, array=np.stack(arrays), axes=axis + first.axes, read_all=None)


def _layout(raster: Raster) -> Raster:
    return replace(raster, array=(raster.array.shape, raster.array.dtype))  # type: ignore[arg-type]


def master_of(path: Path) -> Path | None:
    """Find the file that describes the OME set of which this one holds only some planes."""
    with tifffile.TiffFile(path) as tiff:
        return _metadata_file(tiff, path)


def _metadata_file(tiff: Any, path: Path) -> Path | None:
    named = re.search(r"""BinaryOnly[^>]*MetadataFile=["']([^"']+)""", tiff.ome_metadata or "")
    master = path.with_name(Path(named[1]).name) if named else None
    return master if master and master.is_file() else None


def _open(path: Path) -> Any:
    tiff = tifffile.TiffFile(path)
    try:
        if not tiff.pages:
            raise cut_short("it holds no image")
        _check_description(tiff)
        master = _metadata_file(tiff, path)
        if master and master.suffix.lower() == ".ome":  # A companion file is XML alone.
            tiff.close()
            tiff = tifffile.TiffFile(path, omexml=master.read_text(encoding="utf-8"))
        _check_declared_planes(tiff.ome_metadata or "")
    except BaseException:
        tiff.close()
        raise
    return tiff


def _is_preview(series: Any) -> bool:
    is_slide_extra = series.kind not in ("ome", "shaped") and series.name in _SLIDE_EXTRAS
    return bool(is_slide_extra or series.keyframe.is_reduced or series.keyframe.is_mask)


def _files_of(series: Any) -> set[Path]:
    pages = filter(None, series) if series.is_multifile else [series.keyframe]
    return {Path(page.parent.filehandle.path) for page in pages}


def _read(tiff: Any, number: int, level: int, as_labels: bool) -> Raster:
    whole = tiff.series[number]
    series, path = whole.levels[level], Path(tiff.filehandle.path)
    page, axes = series.keyframe, "".join(_AXES.get(axis, "q") for axis in series.axes)
    _check_planes(tiff, series)
    spacing, unit, names = stated_by(tiff, whole)
    if _needs_pillow(page):
        if len(tiff.pages) > 1:
            raise InputError(f"a stack in {page.photometric.name} colours is not read; use RGB")
        return replace(read_photo(path, as_labels), spacing=spacing, unit=unit)
    if (
        tiff.is_svs
        or (whole.is_pyramidal and page.is_tiled)
        or is_large(series.shape, series.dtype)
    ):
        rows, columns = page.tile[-2:] if page.is_tiled else (page.rowsperstrip, page.imagewidth)
        sides = {} if _can_be_mapped(series) else {"y": rows, "x": columns}
        reopen = partial(_reopen, number=number, level=level)
        array = lazy_array(path, reopen, series, axes, [sides.get(axis, 1) for axis in axes])
    else:
        array = series.asarray()
    if level:
        shrunk = {
            a: whole.shape[whole.axes.index(a.upper())] / series.shape[axes.index(a)] for a in "yx"
        }
        spacing = spacing | {axis: (spacing.get(axis) or 0) * shrunk[axis] for axis in "yx"}
    stored = array
    if _holds_signed_values(tiff, array):
        array = (array ^ np.uint16(2**15)).astype(np.int16)
    array, axes = _samples(tiff, page, array, axes, as_labels)
    if not as_labels:
        array, axes = _as_shown(tiff, page, array, axes)
    read_all = (
        partial(_read_all, path, number, level) if is_lazy(array) and array is stored else None
    )
    return Raster(array, axes, spacing, unit, names, page.tags.valueof("Orientation", 1), read_all)


def _holds_signed_values(tiff: Any, array: AnyArray) -> bool:
    """ImageJ saves signed 16 bits with 32,768 added, and a calibration that takes that off."""
    calibration = [(tiff.imagej_metadata or {}).get(key) for key in ("cf", "c0", "c1")]
    return array.dtype.name == "uint16" and calibration == [0, -(2**15), 1]


def _read_all(path: Path, number: int, level: int) -> AnyArray:
    with naming_the_file(path), _open(path) as tiff:
        return np.asarray(tiff.series[number].levels[level].asarray())


def _can_be_mapped(series: Any) -> bool:
    return series.dataoffset is not None and not series.is_multifile


def _reopen(path: Path, number: int, level: int) -> Any:
    import zarr

    with _open(path) as tiff:  # The store opens the file again for as long as it reads.
        series = tiff.series[number].levels[level]
        if _can_be_mapped(series):
            dtype = series.dtype.newbyteorder(tiff.byteorder)
            return np.memmap(path, dtype, "r", series.dataoffset, series.shape)
        return zarr.open(tiff.series[number].aszarr(level=level), mode="r")


def _needs_pillow(page: Any) -> bool:
    """Tell whether colours have to be turned into RGB, which a JPEG's decoder does itself."""
    if page.photometric in (PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB, PHOTOMETRIC.CFA):
        raise InputError(f"{page.photometric.name} colours are not read; save it as RGB")
    is_raw_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEGS
    return is_raw_ycbcr or page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)


def _samples(
    tiff: Any, page: Any, array: AnyArray, axes: str, as_labels: bool
) -> tuple[AnyArray, str]:
    """Tell whether the samples of a pixel are colours, channels or planes."""
    if as_labels and page.compression in _JPEGS:
        raise InputError("it is compressed as JPEG, which changes labels; save them losslessly")
    if "s" not in axes:
        return array, axes
    # Unless it is told otherwise, tifffile saves three or four planes as the colours of one.
    if axes.endswith("syx") and tiff.is_shaped and "axes" not in tiff.shaped_metadata[0]:
        is_photograph = array.dtype == np.uint8 and page.samplesperpixel == 3 and not as_labels
        return array, axes if is_photograph else axes.replace("s", "?")
    colours = 1 if page.photometric <= PHOTOMETRIC.MINISBLACK else 3
    has_alpha = page.samplesperpixel == colours + 1 and any(page.extrasamples)
    if page.samplesperpixel != colours + has_alpha:
        return array, axes.replace("s", "c")
    if has_alpha and page.extrasamples[0] == EXTRASAMPLE.ASSOCALPHA:
        return _unmultiplied(array, axes.index("s")), axes
    return array, axes


def _unmultiplied(array: AnyArray, axis: int) -> AnyArray:
    *colours, alpha = np.moveaxis(array, axis, 0)
    white = 1 if array.dtype.kind == "f" else np.iinfo(array.dtype).max
    share = np.where(alpha == 0, 1, alpha / white)
    colours = [colour / share for colour in colours]
    if array.dtype.kind != "f":
        colours = [np.rint(colour).clip(0, white) for colour in colours]
    return np.stack([*colours, alpha], axis).astype(array.dtype)


def _as_shown(tiff: Any, page: Any, array: AnyArray, axes: str) -> tuple[AnyArray, str]:
    """Apply the palette, the depth and the direction of grey that the file states."""
    is_inverted = page.photometric == PHOTOMETRIC.MINISWHITE
    if page.photometric == PHOTOMETRIC.PALETTE and not tiff.is_lsm:
        palette = page.colormap.astype(int)
        steps = np.diff(palette)
        sizes = np.abs(steps).max(axis=0)
        is_lookup_table = "c" in axes or 4 * (sizes > _STEEPEST_RAMP).sum() <= (sizes > 0).sum()
        if not ((tiff.is_imagej or tiff.is_ome) and is_lookup_table):
            colours = (palette >> 8 if palette.max() > 255 else palette).T.astype(np.uint8)
            if is_lazy(array):
                return np.stack([array.map_blocks(row.take) for row in colours.T], -1), axes + "s"  # type: ignore[attr-defined]
            return colours[array], axes + "s"
        is_inverted = "c" not in axes and (steps <= 0).all()
    if array.dtype.kind == "b":
        return ~array if is_inverted else array, axes
    if array.dtype.kind == "u" and isinstance(page.bitspersample, int):
        white = array.dtype.type(2**page.bitspersample - 1)
        if is_inverted and white > 255 and not is_lazy(array):
            # Only the offset changes. Without this, dim 12-bit data would be all but white.
            white = array.dtype.type(2 ** max(8, int(array.max()).bit_length()) - 1)
        array = white - array if is_inverted else array
        if white < 255:
            array = (array.astype(np.uint16) * 255 // white).astype(np.uint8)
    return array, axes


def _check_declared_planes(ome: str) -> None:
    """Refuse too many planes, of which tifffile makes a list before it reads any."""
    for pixels in re.findall(r"<(?:\w+:)?Pixels\s[^>]*", ome):
        planes = math.prod(map(int, re.findall(r"""Size[ZCT]=["'](\d+)""", pixels)))
        if planes > MAX_TIFF_PLANES:
            raise InputError(
                f"it claims {planes:,} planes, and a TIFF may have {MAX_TIFF_PLANES:,}; "
                "save it as zarr"
            )


def _check_description(tiff: Any) -> None:
    """Refuse a description that is cut off, which tifffile drops together with the axes."""
    page, layout, handle = tiff.pages.first, tiff.tiff, tiff.filehandle
    if _DESCRIPTION not in page.tags:
        handle.seek(page.offset)
        (count,) = struct.unpack(layout.tagnoformat, handle.read(layout.tagnosize))
        entry = f"{tiff.byteorder}H{layout.tagsize - 2}x"  # This reads only a tag's code.
        if (_DESCRIPTION,) in struct.iter_unpack(entry, handle.read(count * layout.tagsize)):
            raise cut_short("it ends before the description of its axes")


def _check_ending(tiff: Any) -> None:
    """Refuse a file that lacks pages, which tifffile only logs."""
    first, handle = tiff.series[0], tiff.filehandle
    stated = (tiff.imagej_metadata or {}).get("images", 0) if first.kind != "ome" else 0
    held = sum(series.size // series.keyframe.size for series in tiff.series)
    if held < stated // first.keyframe.samplesperpixel:
        raise cut_short(f"it should have {stated:,} planes, and holds {held:,}")
    if first.kind != "imagej":
        handle.seek(tiff.pages.next_page_offset)
        pointer = handle.read(tiff.tiff.offsetsize).ljust(tiff.tiff.offsetsize, b"\0")
        if struct.unpack(tiff.tiff.offsetformat, pointer)[0] >= handle.size - 2:
            raise cut_short("it ends before its last page")


def _check_planes(tiff: Any, series: Any) -> None:
    """Refuse a series with missing pixels, which tifffile would fill with zeros."""
    page, size = series.keyframe, tiff.filehandle.size
    claim = f"it claims {shape_text(series.shape)} values, far more than the file holds"
    if math.prod(page.chunks) > _MOST_COMPRESSED * size:
        raise cut_short(claim)
    if series.kind == "ome" and (absent := sum(plane is None for plane in series)):
        names = set(re.findall(r"""FileName=["']([^"']+)""", tiff.ome_metadata))
        lost = sorted(name for name in names if not Path(tiff.filehandle.dirname, name).exists())
        among = f", among them those in {lost[0]}" if lost else ""
        raise cut_short(f"{absent:,} of its {len(series):,} planes are missing{among}")
    if _can_be_mapped(series):
        end = series.dataoffset + series.nbytes
    else:
        last = series[-1] or page
        size = last.parent.filehandle.size
        end = max(map(sum, zip(last.dataoffsets, last.databytecounts, strict=False)))
    if end > size:
        raise cut_short(f"it should have at least {end:,} bytes, and holds {size:,}")
