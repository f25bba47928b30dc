"""zarr arrays and OME-Zarr images, which stay on disk."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import AnyArray, check_chunk_count
from ..core.errors import InputError
from ..core.units import converted, seconds
from .failures import naming_the_file
from .lazy import lazy_array
from .raster import Raster, Scene

_OLD_AXES = "tczyx"  # Before version 0.3 of OME-Zarr there were always these five.
_TYPES = {"time": "t", "channel": "c"}


def is_zarr(path: Path) -> bool:
    """Tell whether a path is a store, or a group or an array within one."""
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def ome_attributes(path: Path) -> dict[str, Any]:
    """Read a group's attributes, in either version. It is quicker than opening the group."""
    about = _json(path / "zarr.json").get("attributes") or _json(path / ".zattrs")
    return dict(about.get("ome", about))


def zarr_scenes(path: Path, as_labels: bool) -> list[Scene]:
    return [
        Scene("/".join(image.relative_to(path).parts), _levels(image, as_labels))
        for image in _images(path)
    ]


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _images(path: Path) -> list[Path]:
    """List the images in any store: a plate's fields, a container's series, or itself."""
    about = ome_attributes(path)
    is_array = _json(path / "zarr.json").get("node_type") == "array" or _json(path / ".zarray")
    if is_array or "multiscales" in about:
        return [path]
    listed = about.get("plate", {}).get("wells") or about.get("well", {}).get("images")
    if listed:
        members = [_within(path, entry["path"]) for entry in listed]
        if lost := [member for member in members if not is_zarr(member)]:
            raise InputError(f"it is incomplete: {lost[0]} is missing")
    else:
        members = [child for child in path.iterdir() if is_zarr(child) and not child.is_symlink()]
        members.sort(key=lambda member: (len(member.name), member.name))
    return [image for member in members for image in _images(member)]


def _within(group: Path, name: object) -> Path:
    member = group / str(name)
    if ".." in Path(str(name)).parts or group not in member.parents:
        raise InputError(f"it names {name!r}, which is not within it")
    return member


def labels_of(image: Path) -> Path:
    """Find the label image that an image holds, or else give the image itself."""
    names = ome_attributes(image / "labels").get("labels") or ()
    if len(names) > 1:
        choices = ", ".join(f"labels/{name}" for name in names)
        raise InputError(f"it has several label images; add one to its path: {choices}")
    return _within(image / "labels", names[0]) if names else image


def _levels(image: Path, as_labels: bool) -> list[partial[Raster]]:
    image = labels_of(image) if as_labels else image
    about = ome_attributes(image)
    if "multiscales" in about:
        datasets = about["multiscales"][0]["datasets"]
        return [partial(_read, _within(image, one["path"]), about, one) for one in datasets]
    for group in image.absolute().parents[:2]:  # It may be one level of an image.
        about = ome_attributes(group)
        for dataset in about.get("multiscales", [{}])[0].get("datasets", ()):
            if group / str(dataset["path"]) == image.absolute():
                return [partial(_read, image, about, dataset)]
    return [partial(_read, image, {}, {})]


def _open(path: Path) -> Any:
    import zarr

    return zarr.open_array(path, mode="r", zarr_format=3 if (path / "zarr.json").exists() else 2)


def _read(path: Path, about: dict[str, Any], dataset: dict[str, Any]) -> Raster:
    stored = _open(path)
    if stored.ndim < 2:
        raise InputError("it has fewer than two axes, so it is no image")
    check_chunk_count(stored.shape, stored.chunks)
    lazy = partial(lazy_array, path, _open, stored, stored=stored.chunks, opened=stored)
    read_all = partial(_read_all, path, stored)
    if not about:
        has_colour = stored.ndim > 2 and stored.shape[-1] in (3, 4)
        last = ("s" if stored.shape[-1] == 3 or stored.dtype == np.uint8 else "c") * has_colour
        letters = f"yx{last}".rjust(stored.ndim, "?")
        return Raster(lazy(letters), letters, read_all=read_all)
    pyramid = about["multiscales"][0]
    axes = [
        {"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", _OLD_AXES)
    ]
    if len(axes) != stored.ndim:
        raise InputError(f"it names {len(axes)} axes, but its array has {stored.ndim}")
    letters = _letters(axes)
    scale = np.ones(stored.ndim)
    for owner in (dataset, pyramid):
        for step in owner.get("coordinateTransformations") or ():
            scale *= step.get("scale", 1)
    unit = axes[letters.index("x")].get("unit")
    spacing = {
        letter: seconds(size, axis.get("unit"))
        if letter == "t"
        else converted(size, axis.get("unit"), unit)
        for letter, axis, size in zip(letters, axes, scale.tolist(), strict=True)
    }
    names = [channel.get("label") for channel in about.get("omero", {}).get("channels", ())]
    return Raster(lazy(letters), letters, spacing, unit, names, read_all=read_all)


def _read_all(path: Path, stored: Any) -> AnyArray:
    with naming_the_file(path):
        return np.asarray(stored[...])


def _letters(axes: list[dict[str, Any]]) -> str:
    """Name each axis by its type, or else its name. Space under other names is z, y and x."""
    names = [axis["name"].lower() for axis in axes]
    space = [k for k, axis in enumerate(axes) if axis.get("type") == "space"]
    if not {names[k] for k in space} <= set("zyx"):
        for k, letter in zip(reversed(space), "xyz", strict=False):
            names[k] = letter
    return "".join(
        _TYPES.get(axis.get("type", ""), name if name in list(_OLD_AXES) else "q")
        for axis, name in zip(axes, names, strict=True)
    )
