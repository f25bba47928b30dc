"""A layer's scale, units and axis labels as a `Geometry`, and the other way round."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pint
from napari import Viewer
from napari.layers import Layer

from ..core.arrays import Floats
from ..core.geometry import Geometry

_TIME = ("t", "time", "frame", "frames")
_SPACE = ("z", "depth", "slice", "y", "x")


def stated_axis(label: str, unit: Any) -> str | None:
    """Whether a leading axis is time (t), space (z) or another series (q); None if unlabelled."""
    if label.lower() in _TIME or unit.is_compatible_with("s"):
        return "t"
    if label.lower() in _SPACE:
        return "z"
    return None if label.removeprefix("axis ").lstrip("-").isdigit() else "q"


def axis_kinds(labels: Sequence[str], units: Sequence[Any]) -> str:
    """A letter of "tzq" for each axis. Unlabelled, the last three are space, after one of time."""
    stated = list(map(stated_axis, labels, units))
    stated[-2:] = ["t" if kind == "t" else "z" for kind in stated[-2:]]
    assumed = [kind for kind in "zt" if kind not in stated[:-2]]
    kinds = [kind or (assumed.pop(0) if assumed else "q") for kind in reversed(stated)]
    return "".join(reversed(kinds))


def geometry_of(kinds: str, lengths: Sequence[float], units: Sequence[Any]) -> Geometry:
    """From the `axis_kinds` of an array's axes, and a pixel's length along each in its unit."""
    count = 3 if kinds.endswith("zzz") else 2
    axes = kinds[:-count].replace("z", "q") + "zyx"[-count:]
    steps = [length * unit for length, unit in zip(lengths, units, strict=True)]
    times = (step for step, axis in zip(steps, axes, strict=True) if axis == "t")
    seconds = next((step.m_as("s") for step in times if step.is_compatible_with("s")), None)
    if not all(unit.is_compatible_with("m") for unit in units[-count:]):
        return Geometry.of(len(axes), axes, list(map(rounded, lengths[-count:])), None, seconds)
    spacing = [rounded(step.m_as(units[-1])) for step in steps[-count:]]
    return Geometry.of(len(axes), axes, spacing, f"{units[-1]:~P}".replace("μ", "µ"), seconds)


def rounded(length: float) -> float:
    """4, and not the 3.999… that matrices and conversions of units leave."""
    return float(f"{length:.12g}")


def layer_options(geometry: Geometry) -> dict[str, Any]:
    """The scale, units and axis labels for a layer of that geometry."""
    seconds, series = geometry.time_step, geometry.axes[: geometry.series_ndim]
    steps = [(seconds, "s") if seconds and axis == "t" else (1, "pixel") for axis in series]
    steps += [(length, _known_unit(geometry.unit)) for length in geometry.spacing]
    options = dict(zip(("scale", "units"), zip(*steps, strict=True), strict=True))
    return options if geometry.is_guessed else options | {"axis_labels": tuple(geometry.axes)}


def _known_unit(unit: str | None) -> str:
    """A file's unit is free text, and napari refuses one that pint does not know."""
    with suppress(pint.UndefinedUnitError):
        if unit and unit.isalpha():
            pint.Unit(unit)
            return unit
    return "pixel"


def calibrate(layers: Sequence[Layer], spacing: Sequence[float], unit: str | None) -> None:
    """Give the last axes of some layers a pixel size. Uncalibrated depth follows the plane's."""
    with warnings.catch_warnings(action="ignore"):  # napari warns while their units differ.
        for layer in layers:
            units: list[Any] = list(layer.units)
            scale, count = layer.scale.copy(), len(spacing)
            has_depth = axis_kinds(layer.axis_labels, units).endswith("zzz")
            if has_depth and count == 2 and not units[-3].is_compatible_with("m"):
                scale[-3], count = scale[-3] * spacing[-1] / scale[-1], 3
            scale[-len(spacing) :], units[-count:] = spacing, [unit or "pixel"] * count
            layer.scale, layer.units = scale, units


def unit_lengths_of(layer: Layer, viewer: Viewer) -> Floats:
    """Along each axis, how long one of the layer's units is in the viewer's.

    Layers in µm and in nm share one world. napari converts when it draws, but not in its API.
    """
    world = (viewer.layers.units or ())[-layer.ndim :]
    if len(world) < layer.ndim or world == layer.units:  # napari ignores units that cannot agree
        return np.ones(layer.ndim)
    pairs = zip(layer.units, world, strict=True)
    return np.array([(1.0 * unit).m_as(common) for unit, common in pairs])


def extent_of(layer: Layer, viewer: Viewer) -> Floats:
    """The centres of the layer's first and last pixels in the world, as (2, axes)."""
    return np.asarray(layer.extent.world * unit_lengths_of(layer, viewer))
