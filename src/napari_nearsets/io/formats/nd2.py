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
    for loop in file.experiment:
        if loop.type == "TimeLoop":
            spacing["t"] = (loop.parameters.periodDiff.avg or loop.parameters.periodMs) / 1000

    def frame(file: Any, index: tuple[int, ...], box: Box) -> Any:
        place = [position if name == "P" else k for name, k in zip(loops, index, strict=True)]
        return file.read_frame(np.ravel_multi_index(place, [*loops.values()]) if loops else 0)

    array = read_by_plane(
        path, file, nd2.ND2File, frame, (*sizes.values(),), file.dtype, len(loops)
    )
    return Raster(array, axes, spacing, "µm", [entry.channel.name for entry in channels])
