"""Labels as TIFF, OME-TIFF and OME-Zarr, with their calibration and their names."""

import json
import math
import re
from collections.abc import Mapping
from html import unescape
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..core.arrays import AnyArray, as_array, is_lazy
from ..core.boxes import READ_SIDE, Box, blocks, map_blocks, read_box
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.progress import Progress, each, part
from ..core.units import length_unit, long_name, microns_in
from .failures import FilePath, naming_the_file
from .scenes import split_scene, suffix_of
from .tiffs import TIFF_SUFFIXES
from .zarrs import labels_of, ome_attributes

_LARGEST_PAGE = 2**26
_CHUNK_SIDE = 1024
_SMALLEST_STEP = 1e-6  # A TIFF states its pixels per unit as a fraction of 32-bit numbers.


def write_tiff(
    path: Path,
    labels: AnyArray,
    dtype: np.dtype[Any],
    geometry: Geometry | None,
    names: Mapping[int, str],
    is_ome: bool,
    progress: Progress,
) -> None:
    """Write page by page. Only a huge lazy plane is tiled, since ImageJ does not open tiles."""
    is_tiled = is_lazy(labels) and math.prod(labels.shape[-2:]) > _LARGEST_PAGE
    side = READ_SIDE if is_tiled else max(labels.shape[-2:])
    boxes, plane = [*blocks(labels.shape, side)], (0,) * (labels.ndim - 2)
    tags = _ome_tags(geometry or Geometry.of(labels.ndim)) if is_ome else _tags(labels, geometry)
    _add_names(tags, names, is_ome)  # Even no names tell our reader that these are labels.
    if labels.shape[-1] == 1 and not is_ome:
        tags["metadata"] = None  # Otherwise tifffile takes a stack one pixel wide for a plane.
    tifffile.imwrite(
        path,
        (read_box(labels, box)[plane].astype(dtype) for box, _ in each(boxes, progress)),
        shape=labels.shape,
        dtype=dtype,
        tile=(side, side) if is_tiled else None,
        bigtiff=labels.size * dtype.itemsize >= 2**31,
        photometric="minisblack",
        compression="zlib",
        ome=is_ome,
        **tags,
    )


def read_label_names(path: FilePath) -> dict[int, str]:
    """Read what the labels of a file stand for, as `write_labels` saves it.

    Parameters
    ----------
    path
        A TIFF or an OME-Zarr store.

    Returns
    -------
    dict
        The name of each label that has one.

    Examples
    --------
    >>> import tempfile
    >>> from napari_nearsets import write_labels
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = f"{folder.name}/a.tif"
    >>> write_labels(path, np.eye(4, dtype=int), names={1: "cell"})
    >>> read_label_names(path)
    {1: 'cell'}
    >>> folder.cleanup()
    """
    return stated_names(path) or {}


def stated_names(path: FilePath) -> dict[int, str] | None:
    """Read the labels' names, or give None if the file does not say that it holds labels."""
    with naming_the_file(path):
        file = split_scene(path)[0]
        if file.is_dir():
            listed = ome_attributes(labels_of(file)).get("image-label", {}).get("properties", ())
            return {int(row["label-value"]): str(row["name"]) for row in listed if "name" in row}
        if suffix_of(file) not in TIFF_SUFFIXES:
            return None
        with tifffile.TiffFile(file) as tiff:
            text = tiff.pages.first.description
            text = unescape(text) if tiff.is_ome else text
        if not (match := re.search(r'label_names(=|": )(?={)', text)):
            return None
        names = json.JSONDecoder().raw_decode(text, match.end())[0]
        return {int(label): str(name) for label, name in names.items()}


def _add_names(tags: dict[str, Any], names: Mapping[int, str], is_ome: bool) -> None:
    """Put the names as JSON into the description, whichever dialect that is in."""
    # ImageJ's lines are key=value, and tifffile's versions differ in how they escape XML.
    text = re.sub("[=&<>]", lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(dict(names)))
    if "description" in tags:
        tags["description"] += f"label_names={text}\n"
    elif is_ome:
        tags["metadata"]["Description"] = f"label_names={text}"
    else:
        tags.setdefault("metadata", {})["label_names"] = dict(names)


def _tags(labels: AnyArray, geometry: Geometry | None) -> dict[str, Any]:
    """Use ImageJ's description where its axes allow, and else the standard tags and tifffile's."""
    if geometry is None:
        return {}
    *depth, height, width = geometry.spacing
    if geometry.axes in ("yx", "zyx", "tyx") or (
        geometry.axes == "tzyx" and not geometry.is_guessed
    ):
        unit = length_unit(geometry.unit) or "pixel"
        if min(height, width) < _SMALLEST_STEP and (microns := microns_in(unit)):
            *depth, height, width = np.multiply(geometry.spacing, microns * 1e3).tolist()
            unit = "nm"
        # The description must be ASCII, and ImageJ reads Java's escapes in a unit.
        escaped = "".join(sign if sign.isascii() else f"\\u{ord(sign):04X}" for sign in unit)
        about: dict[str, Any] = {"unit": "um" if unit == "µm" else escaped}
        about |= {"spacing": depth[0]} if depth else {}
        about |= {"finterval": geometry.time_step} if geometry.time_step else {}
        text = tifffile.imagej_description(labels.shape, geometry.axes.upper(), **about)
        if geometry.is_guessed:  # Without these lines the planes are a plain stack.
            text = re.sub("(slices|hyperstack)=.*\n", "", text)
        tags = {"description": text, "metadata": None, "resolutionunit": "none"}
        return tags | {"resolution": (1 / width, 1 / height)}
    return shaped_tags(geometry)


def shaped_tags(geometry: Geometry) -> dict[str, Any]:
    """State the axes and calibration in tifffile's description, and the standard tags."""
    *_, height, width = geometry.spacing
    spacing = dict(zip("xyz", geometry.spacing[::-1], strict=False), t=geometry.time_step)
    # Q stands for an unknown axis, and R for a series.
    unknown = "YX".rjust(len(geometry.axes), "Q")
    axes = unknown if geometry.is_guessed else geometry.axes.upper().replace("Q", "R")
    calibration = {"spacing": spacing, "unit": geometry.unit}
    tags: dict[str, Any] = {"metadata": {"axes": axes, "calibration": calibration}}
    if microns := microns_in(geometry.unit):
        per_cm = (1e4 / (microns * width), 1e4 / (microns * height))
        tags |= {"resolution": per_cm, "resolutionunit": "centimeter"}
    return tags


def _ome_tags(geometry: Geometry) -> dict[str, Any]:
    if geometry.series_ndim > 1:
        raise InputError("An OME-TIFF holds one series besides z. End the name in .tif alone.")
    about: dict[str, Any] = {"axes": geometry.axes.upper().replace("Q", "T")}
    unit = length_unit(geometry.unit)
    if unit or set(geometry.spacing) != {1}:
        symbol = {"inch": "in"}.get(unit or "", unit) if microns_in(unit) else "pixel"
        for axis, size in zip("XYZ", geometry.spacing[::-1], strict=False):
            about |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": symbol}
    if geometry.time_step:
        about |= {"TimeIncrement": geometry.time_step, "TimeIncrementUnit": "s"}
    return {"metadata": about}


def fits_ome_zarr(geometry: Geometry) -> bool:
    return geometry.axes[: geometry.series_ndim] in ("", "t", "q", "tq")


def write_ome_zarr(
    path: Path,
    labels: AnyArray,
    dtype: np.dtype[Any],
    geometry: Geometry,
    names: Mapping[int, str],
    scheduler: Any,
    progress: Progress,
) -> None:
    """Write version 0.4, which most programs read. Each coarser level takes every other pixel."""
    import zarr

    if not fits_ome_zarr(geometry):
        raise InputError("OME-Zarr holds time first, and one more series. End the name in .tif.")
    group = zarr.open_group(path.absolute(), mode="w", zarr_format=2)
    plane_chunks = (1,) * (labels.ndim - 2) + (_CHUNK_SIDE, _CHUNK_SIDE)
    datasets: list[dict[str, Any]] = []
    while True:
        level = len(datasets)
        chunks = labels.chunksize if is_lazy(labels) and not level else plane_chunks  # type: ignore[attr-defined]
        stored = group.create_array(
            str(level),
            shape=labels.shape,
            chunks=tuple(map(min, chunks, labels.shape)),
            dtype=dtype,
            fill_value=0,
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )
        _store(labels, stored, scheduler, part(progress, 1 - 0.1**level, 1 - 0.1 ** (level + 1)))
        scale = [(geometry.time_step or 1.0) if axis == "t" else 1.0 for axis in geometry.axes]
        scale[geometry.series_ndim :] = geometry.coarser(2**level, 2**level).spacing
        steps = [{"type": "scale", "scale": scale}]
        datasets.append({"path": str(level), "coordinateTransformations": steps})
        if max(labels.shape[-2:]) <= _CHUNK_SIDE:
            break
        labels = as_array(stored)[..., ::2, ::2]
    pyramid = {"version": "0.4", "name": "labels", "axes": _axes(geometry), "datasets": datasets}
    about: dict[str, Any] = {"version": "0.4"}
    if names:
        about["properties"] = [{"label-value": k, "name": name} for k, name in names.items()]
    group.attrs.update({"multiscales": [pyramid], "image-label": about})


def _store(labels: AnyArray, stored: Any, scheduler: Any, progress: Progress) -> None:
    """Copy labels into a zarr array. Each block is a whole chunk, so writers need no lock."""
    if scheduler is not None and is_lazy(labels):
        import dask.array

        dask.array.store(labels.rechunk(stored.chunks), stored, lock=False, scheduler=scheduler)  # type: ignore[attr-defined]
        return

    def write(box: Box, _: Box) -> None:
        stored[box] = read_box(labels, box)

    map_blocks(write, stored.shape, side=stored.chunks, progress=progress)


def _axes(geometry: Geometry) -> list[dict[str, str]]:
    time = {"type": "time"} | ({"unit": "second"} if geometry.time_step else {})
    space = {"type": "space"} | ({"unit": long_name(geometry.unit)} if geometry.unit else {})
    return [
        {"name": name} | {"t": time, "q": {"name": f"q{k}", "type": "series"}}.get(name, space)
        for k, name in enumerate(geometry.axes)
    ]
