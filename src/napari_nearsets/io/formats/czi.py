"""Zeiss CZI, through pylibCZIrw, which stitches mosaics."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pylibCZIrw import czi

from ...core.boxes import Box
from ...core.errors import InputError
from ..lazy import read_by_plane
from ..raster import Raster, Scene

_DIMENSIONS = "Metadata/Information/Image/Dimensions"
_AXES = {"T": "t", "Z": "z", "C": "c"}
_TYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4"}
_TYPES |= {"Bgr24": "u1", "Bgr48": "u2", "Bgr96Float": "f4"}


@contextmanager
def scenes(path: Path, as_labels: bool) -> Iterator[list[Scene]]:
    with czi.open_czi(str(path)) as file:
        about = ElementTree.fromstring(file.raw_metadata or "<ImageDocument/>")
        listed = about.iterfind(f"{_DIMENSIONS}/S/Scenes/Scene")
        names = {at.get("Index"): at.get("Name") for at in listed}
        areas = file.scenes_bounding_rectangle_no_pyramid
        yield [
            Scene(names.get(str(number)), [partial(_read, path, file, about, number, tuple(area))])
            for number, area in (areas or {None: file.total_bounding_rectangle_no_pyramid}).items()
        ]


def _read(
    path: Path, file: Any, about: ElementTree.Element, scene: int | None, area: tuple[int, ...]
) -> Raster:
    spans = {name: span for name, span in file.total_bounding_box.items() if name not in "XY"}
    kinds = set(file.pixel_types.values())
    if not kinds <= set(_TYPES) or len({kind[:3] for kind in kinds}) > 1:
        raise InputError(f"channels of the types {', '.join(sorted(kinds))} are not read together")
    is_colour = kinds.pop() in ("Bgr24", "Bgr48", "Bgr96Float")
    axes = "".join(_AXES.get(name, "q") for name in spans) + "yx" + "s" * is_colour
    shape = (*(stop - start for start, stop in spans.values()), area[3], area[2], *[3] * is_colour)
    dtype = np.result_type(*(_TYPES[kind] for kind in file.pixel_types.values()))
    plane = partial(_plane, {name: span[0] for name, span in spans.items()}, scene, area)
    spacing = {
        at.get("Id", "").lower(): float(at.findtext("Value") or 0) * 1e6
        for at in about.iterfind("Metadata/Scaling/Items/Distance")
    }
    times = np.array(about.findtext(f"{_DIMENSIONS}/T/Positions/List/Offsets", "").split(), float)
    step = about.findtext(f"{_DIMENSIONS}/T/Positions/Interval/Increment")
    spacing["t"] = float(np.median(np.diff(times)) if len(times) > 1 else step or 0)
    names = [at.get("Name") for at in about.iterfind(f"{_DIMENSIONS}/Channels/Channel")]
    array = read_by_plane(path, file, _reopen, plane, axes, shape, dtype, len(spans), tiled=True)
    return Raster(array, axes, spacing, "µm", names)


def _reopen(path: Path) -> Any:
    return czi.CziReader(str(path))


def _plane(
    starts: dict[str, int],
    scene: int | None,
    area: tuple[int, ...],
    file: Any,
    index: tuple[int, ...],
    box: Box,
) -> Any:
    rows, columns = box[:2]
    corner = area[0] + columns.start, area[1] + rows.start
    roi = (*corner, columns.stop - columns.start, rows.stop - rows.start)
    plane = {name: start + k for (name, start), k in zip(starts.items(), index, strict=True)}
    pixels = file.read(roi=roi, plane=plane, scene=scene)
    return pixels[..., ::-1] if box[2:] else pixels[..., 0]  # colours come as blue, green, red
