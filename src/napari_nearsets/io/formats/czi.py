"""Zeiss CZI, through pylibCZIrw, which stitches mosaics."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pylibCZIrw import czi

from ...core.boxes import Box, box_shape, corner_of
from ...core.errors import InputError
from ..lazy import read_by_plane
from ..raster import Raster, Scene

_DIMENSIONS = "Metadata/Information/Image/Dimensions"
_AXES = {"T": "t", "Z": "z", "C": "c"}
_TYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4"}
_TYPES |= {"Bgr24": "u1", "Bgr48": "u2", "Bgr96Float": "f4"}
_WHOLE = 0.999  # A plane is whole if it has this share of the fullest plane's pixels.
_LEAST_TILE = 16  # The sliver at a level's border does not tell its scale exactly.


@dataclass
class _Stored:
    """What the subblocks of one scene hold."""

    planes: Counter[tuple[tuple[str, int], ...]] = field(default_factory=Counter)
    """The pixels at full size, by their plane's place along each axis."""
    steps: set[int] = field(default_factory=lambda: {1})
    """For each level of its pyramid, how many times coarser it is."""


@contextmanager
def scenes(path: Path) -> Iterator[list[Scene]]:
    with czi.open_czi(str(path)) as file:
        about = ElementTree.fromstring(file.raw_metadata or "<ImageDocument/>")
        listed = about.iterfind(f"{_DIMENSIONS}/S/Scenes/Scene")
        names = {scene.get("Index"): scene.get("Name") for scene in listed}
        areas = file.scenes_bounding_rectangle_no_pyramid
        stored, images = _contents(file), []
        for number, area in (areas or {None: file.total_bounding_rectangle_no_pyramid}).items():
            read = partial(_read, path, file, about, number, tuple(area), stored[number])
            steps = sorted(step for step in stored[number].steps if step <= max(1, min(area[2:])))
            images.append(Scene(names.get(str(number)), [partial(read, step) for step in steps]))
        yield images


def _contents(file: Any) -> dict[int | None, _Stored]:
    contents: dict[int | None, _Stored] = defaultdict(_Stored)

    def note(number: int, block: Any) -> bool:
        place, area, size = block.coordinate.to_dict(), block.logicalRect, block.physicalSize
        stored = contents[place.pop("S", None)]
        if (area.w, area.h) == (size.w, size.h):
            stored.planes[tuple(place.items())] += area.w * area.h
        elif min(size.w, size.h) >= _LEAST_TILE:
            stored.steps.add(max(1, round(area.w / size.w)))
        return True

    file.enumerate_subblocks(note)
    return contents


def _spans(file: Any, stored: _Stored) -> dict[str, tuple[int, int]]:
    """Find a scene's range along each axis. The reader would give black for what is not there."""
    if not stored.planes:
        raise InputError("it has no plane at full size, only scaled ones; export it as OME-TIFF")
    spans = {}
    for name in (name for name in file.total_bounding_box if name not in "XY"):
        places = [dict(plane).get(name, 0) for plane in stored.planes]
        spans[name] = min(places), max(places) + 1
    count, full = math.prod(b - a for a, b in spans.values()), max(stored.planes.values())
    if lacking := count - sum(pixels > _WHOLE * full for pixels in stored.planes.values()):
        if np.ptp(spans.get("H", 0)) > 1:  # Only some channels have a plane for each detector.
            raise InputError("it holds raw Airyscan or SIM phases; process it in ZEN first")
        raise InputError(
            f"{lacking:,} of its {count:,} planes are missing or lack tiles, as after a run that "
            "was stopped; save the complete part as a file of its own"
        )
    return spans


def _read(
    path: Path,
    file: Any,
    about: ElementTree.Element,
    scene: int | None,
    area: tuple[int, ...],
    stored: _Stored,
    step: int,
) -> Raster:
    spans = _spans(file, stored)
    kinds = set(file.pixel_types.values())
    if not kinds <= set(_TYPES) or len({kind[:3] for kind in kinds}) > 1:
        raise InputError(f"channels of the types {', '.join(sorted(kinds))} are not read together")
    is_colour = min(kinds).startswith("Bgr")
    axes = "".join(_AXES.get(name, "q") for name in spans) + "yx" + "s" * is_colour
    sides = area[3] // step, area[2] // step
    shape = (*(stop - start for start, stop in spans.values()), *sides, *[3] * is_colour)
    dtype = np.result_type(*(_TYPES[kind] for kind in kinds))
    spacing = {
        distance.get("Id", "").lower(): float(distance.findtext("Value") or 0) * 1e6
        for distance in about.iterfind("Metadata/Scaling/Items/Distance")
    }
    spacing |= {axis: spacing.get(axis, 0) * step for axis in "yx"}
    times = np.array(about.findtext(f"{_DIMENSIONS}/T/Positions/List/Offsets", "").split(), float)
    interval = about.findtext(f"{_DIMENSIONS}/T/Positions/Interval/Increment")
    spacing["t"] = float(np.median(np.diff(times)) if len(times) > 1 else interval or 0)
    channels = about.findall(f"{_DIMENSIONS}/Channels/Channel")
    names = [channel.get("Name") for channel in channels]
    # A colour may begin with its opacity.
    colours = [(text := it.findtext("Color")) and f"#{text[-6:]}" for it in channels]

    def plane(file: Any, index: tuple[int, ...], box: Box) -> Any:
        (top, left), (height, width) = corner_of(box[:2]), box_shape(box[:2])
        # The reader rounds the size down, and half a pixel more keeps it from losing one.
        size = width * step + step // 2, height * step + step // 2
        roi = area[0] + left * step, area[1] + top * step, *size
        place = {name: spans[name][0] + k for name, k in zip(spans, index, strict=True)}
        pixels = file.read(roi=roi, plane=place, scene=scene, zoom=1 / step)[:height, :width]
        return pixels[..., ::-1] if is_colour else pixels[..., 0]  # Blue is stored first.

    array = read_by_plane(path, file, _reopen, plane, shape, dtype, len(spans), axes)
    return Raster(array, axes, spacing, "µm", names, colours=colours)


def _reopen(path: Path) -> Any:
    return czi.CziReader(str(path))
