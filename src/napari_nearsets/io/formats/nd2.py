"""Nikon ND2, through nd2. Each stage position is an image."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import nd2
import numpy as np

from ...core.boxes import Box
from ..failures import cut_short
from ..lazy import read_by_plane
from ..raster import Raster, Scene

_AXES = {"T": "t", "Z": "z", "C": "c", "Y": "y", "X": "x", "S": "s"}


@contextmanager
def scenes(path: Path) -> Iterator[list[Scene]]:
    with nd2.ND2File(path) as file:
        points = [loop.parameters.points for loop in file.experiment if loop.type == "XYPosLoop"]
        names = dict(enumerate(point.name for point in points[0])) if points else {}
        positions = range(file.sizes.get("P", 1))
        yield [Scene(names.get(k), [partial(_read, path, file, k)]) for k in positions]


def _read(path: Path, file: Any, position: int) -> Raster:
    loops = {name: size for name, size in file.sizes.items() if name not in "CYXS"}
    stated, held = math.prod(loops.values()), file.attributes.sequenceCount
    if held < stated:
        raise cut_short(f"it should have {stated:,} frames, and holds {held:,}")
    sizes = {name: 1 if name == "P" else size for name, size in file.sizes.items()}
    axes = "".join(_AXES.get(name, "q") for name in sizes)
    channels = getattr(file.metadata, "channels", None) or []
    spacing: dict[str, float | None] = {}
    if channels:
        volume = channels[0].volume
        stated_sizes = zip("xyz", volume.axesCalibration, volume.axesCalibrated, strict=True)
        spacing = {axis: size for axis, size, is_known in stated_sizes if is_known}
    spacing["t"] = _time_step(file, loops)
    # Colours are stored as blue, green and red, except in the old files that hold JPEG 2000.
    colours = slice(None, None, -1 if sizes.get("S") == 3 and not file.is_legacy else 1)

    def frame(file: Any, index: tuple[int, ...], box: Box) -> Any:
        place = [position if name == "P" else k for name, k in zip(loops, index, strict=True)]
        number = np.ravel_multi_index(place, [*loops.values()]) if loops else 0
        return file.read_frame(number)[..., colours]

    array = read_by_plane(
        path, file, nd2.ND2File, frame, (*sizes.values(),), file.dtype, len(loops)
    )
    names = [entry.channel.name for entry in channels]
    hues = [entry.channel.color.as_hex()[:7] for entry in channels]
    return Raster(array, axes, spacing, "µm", names, colours=hues)


def _time_step(file: Any, loops: dict[str, int]) -> float | None:
    """Give the stated period in seconds. A run without a delay has only each frame's time."""
    stated = [loop.parameters for loop in file.experiment if loop.type == "TimeLoop"]
    if stated and (period := stated[0].periodDiff.avg or stated[0].periodMs):
        return float(period / 1000)
    if loops.get("T", 1) == 1 or file.is_legacy:
        return None
    place = [size - 1 if name == "T" else 0 for name, size in loops.items()]
    first, last = (
        file.frame_metadata(int(number)).channels[0].time.relativeTimeMs
        for number in (0, np.ravel_multi_index(place, [*loops.values()]))
    )
    return float((last - first) / (loops["T"] - 1) / 1000)
