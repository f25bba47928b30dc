"""The pixel size, time step and channel names that each dialect of TIFF states."""

import re
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import tifffile

from ..core.units import converted, length_unit, seconds

_DEFAULT_DOTS_PER_INCH = (1, 72, 96)  # Programs write these when they know no size.

Stated = tuple[dict[str, Any], str | None, Sequence[str | None]]
"""The `spacing`, `unit` and `channel_names` of a `Raster`."""


def stated_by(tiff: Any, series: Any) -> Stated:
    page = series.keyframe
    # Micro-Manager writes OME-XML too, but of a set of files only one may describe the pixels.
    if series.kind == "ome" or (series.kind == "mmstack" and "Pixels" in (tiff.ome_metadata or "")):
        return _ome(tiff, series)
    if tiff.is_imagej:
        return _imagej(tiff.imagej_metadata, page)
    if tiff.is_lsm:
        about = tiff.lsm_metadata
        sizes = {axis: about[f"VoxelSize{axis.upper()}"] * 1e6 for axis in "zyx"}
        names = about.get("ChannelColors", {}).get("ColorNames", ())
        sizes["t"] = about.get("TimeIntervall")
        return sizes, "µm", names
    if tiff.is_svs and (size := re.search(r"\|\s*MPP\s*=\s*([\d.]+)", page.description)):
        return dict.fromkeys("yx", float(size[1])), "µm", ()
    about = tiff.shaped_metadata[0] if series.kind == "shaped" else {}
    names = about.get("channels")
    names = names if isinstance(names, list) else ()
    if isinstance(ours := about.get("calibration"), dict):
        return ours["spacing"], ours["unit"], names
    return _resolution_tags(page), "µm", names


def _resolution_tags(page: Any) -> dict[str, Any]:
    """Read the pixel's size in µm from the standard tags, if they state one."""
    if page.resolutionunit == tifffile.RESUNIT.NONE or not all(_per_unit(page)):
        return {}
    if round(page.get_resolution(tifffile.RESUNIT.INCH)[0]) in _DEFAULT_DOTS_PER_INCH:
        return {}
    across, down = page.get_resolution(tifffile.RESUNIT.MICROMETER)
    return {"y": 1 / down, "x": 1 / across}


def _per_unit(page: Any) -> list[float]:
    fractions = (page.tags.valueof(tag, (0, 1)) for tag in ("YResolution", "XResolution"))
    return [pixels / length if length else 0 for pixels, length in fractions]


def _imagej(about: dict[str, Any], page: Any) -> Stated:
    unit = about.get("unit")
    sizes = [about.get("spacing", 1), *(1 / (count or 1) for count in _per_unit(page))]
    spacing = {
        axis: converted(size, about.get(f"{axis}unit", unit), unit)
        for axis, size in zip("zyx", sizes, strict=True)
    }
    if unit is None and (tags := _resolution_tags(page)):
        spacing, unit = tags, "µm"
    elif length_unit(unit) == "µm" and page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        spacing |= _resolution_tags(page)  # ImageJ, too, then takes the tags to be per centimetre.
    spacing["t"] = seconds(about.get("finterval"), about.get("tunit", "s"))
    return spacing, unit, _imagej_names(about)


def _imagej_names(about: dict[str, Any]) -> list[str]:
    """Take the planes' labels if they go by channel, or else what Bio-Formats noted on import."""
    count, labels = about.get("channels", 1), about.get("Labels", [])
    if count == 1:
        return []
    names = [label.partition("\n")[0] for label in labels]
    if len(set(names)) == count == len(set(names[:count])) and not names[0].startswith("c:1"):
        return names[:count]
    for key in (r"Information\|Image\|Channel\|Name #\d+", r"ChannelName #\d+", r"Name #\d+"):
        names = re.findall(rf"\n ?{key} = ([^\r\n]*)", "\n" + about.get("Info", ""))
        if len(names) == count:
            return names
    return []


def _ome(tiff: Any, series: Any) -> Stated:
    images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image")
    if len(images) == len(tiff.series):
        image = images[[other is series for other in tiff.series].index(True)]
    else:  # tifffile leaves out the levels of a pyramid, and images without any plane.
        image = next((one for one in images if one.get("Name") == series.name), images[0])
    pixels: Any = image.find("{*}Pixels")
    unit = length_unit(pixels.get("PhysicalSizeXUnit", "µm"))
    spacing = {
        axis.lower(): converted(
            float(pixels.get(f"PhysicalSize{axis}", 0)),
            pixels.get(f"PhysicalSize{axis}Unit", "µm"),
            unit,
        )
        for axis in "ZYX"
    }
    step = float(pixels.get("TimeIncrement", 0))
    spacing["t"] = seconds(step, pixels.get("TimeIncrementUnit", "s"))
    names = [channel.get("Name") for channel in pixels.findall("{*}Channel")]
    return spacing, unit, names
