"""What a file holds, before it is known to be an image or labels."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..core.arrays import AnyArray
from ..core.geometry import Geometry
from ..core.units import length_unit

_COLOURS = ("red", "green", "blue", "alpha")
_PLACES = {"z": 1, "y": 2, "x": 3, "c": 4, "s": 5}  # Series come first, in the file's order.


@dataclass(frozen=True)
class Raster:
    """An array with what its file states. Every format's reader gives one."""

    array: AnyArray
    axes: str
    """Of t, z, y and x; c for channels, s for colour, q for another series, and ? if unstated."""
    spacing: Mapping[str, float | None] = field(default_factory=dict)
    """By axis: in `unit` for z, y and x, and in seconds for t."""
    unit: str | None = None
    channel_names: Sequence[str | None] = ()
    orientation: int = 1
    """As in EXIF and TIFF."""
    read_all: Callable[[], AnyArray] | None = field(default=None, compare=False)
    """For a lazy array, what reads the whole of it. That takes half as long as through dask."""
    colours: Sequence[str | None] = ()
    """Each channel's colour as "#rrggbb"."""

    def arranged(self) -> "Raster":
        """Turn it upright, drop axes of length 1, and order the rest as (..., z, y, x, c or s)."""
        array, axes, spacing = self.array, self.axes, dict(self.spacing)
        for absent in {"y", "x"} - set(axes):
            # A vertical section shows its depth instead, and a line scan its time.
            axes = axes.replace("z" if "z" in axes else "t", absent)
            spacing[absent] = spacing.get("z")
        swap, mirrored = turn_for(self.orientation)
        if swap:
            axes = axes.translate(str.maketrans("yx", "xy"))
            spacing |= {"y": spacing.get("x"), "x": spacing.get("y")}
        if mirrored:
            array = np.flip(array, tuple(axes.index("yx"[axis]) for axis in mirrored))
        kept = [k for k, axis in enumerate(axes) if array.shape[k] != 1 or axis in "yx"]
        array = array[tuple(slice(None) if k in kept else 0 for k in range(len(axes)))]
        order = sorted(kept, key=lambda k: _PLACES.get(axes[k], 0))
        if order != kept:  # Even a transposition that moves nothing would slow a lazy array.
            array = array.transpose([*map(kept.index, order)])
        axes = "".join(axes[k] for k in order)
        names = [str(name or k) for k, name in enumerate(self.channel_names)]
        names = names if any(self.channel_names) else []
        if axes.endswith(("cs", "cc")):  # Each channel has several samples.
            *shape, channels, samples = array.shape
            parts = _COLOURS[:samples] if axes[-1] == "s" else range(samples)
            stems = names if len(names) == channels else range(channels)
            names = [f"{stem} {part}" for stem in stems for part in parts]
            array, axes = array.reshape(*shape, -1), axes[:-1]
        count = array.shape[-1] if axes[-1] == "c" else 1
        names = names if len(names) == count else []
        colours = self.colours if len(self.colours) == count else ()
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        read_all = self._all_arranged if self.read_all else None
        return Raster(array, axes, spacing, length_unit(self.unit), names, 1, read_all, colours)

    def _all_arranged(self) -> AnyArray:
        assert self.read_all is not None
        return replace(self, array=self.read_all()).arranged().array

    @property
    def geometry(self) -> Geometry:
        """The geometry of an arranged raster. An unstated size is that of the finest axis."""
        axes = self.axes.rstrip("cs")
        named = None if set(axes[:-2]) == {"?"} else axes.replace("?", "q")
        guessed = Geometry.of(len(axes), named)
        sizes = {
            axis: abs(float(size))
            for axis, size in self.spacing.items()
            if size and math.isfinite(size)
        }
        in_plane = [sizes[axis] for axis in "yx" if axis in sizes]
        names = guessed.axes[guessed.series_ndim :]
        return replace(
            guessed,
            spacing=tuple(sizes.get(axis, min(in_plane)) if in_plane else 1.0 for axis in names),
            unit=self.unit if in_plane else None,
            time_step=sizes.get("t") if "t" in axes else None,
        )


@dataclass(frozen=True)
class Scene:
    """One of the images in a file."""

    name: str | None
    levels: Sequence[Callable[[], Raster]]
    """What reads each level of its pyramid, the finest first, while the file is open."""
    files: Collection[Path] = ()
    """The files that it is spread over, if there are several."""


def turn_for(orientation: int) -> tuple[bool, tuple[int, ...]]:
    """Tell how to undo an EXIF or TIFF orientation: whether to swap y and x, and what to mirror."""
    mirrored = (-2,) * (orientation in (3, 4, 7, 8)) + (-1,) * (orientation in (2, 3, 6, 7))
    return orientation in (5, 6, 7, 8), mirrored
