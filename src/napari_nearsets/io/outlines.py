"""Labels as files of outlines, for ImageJ and QuPath, and such files as labels."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import AnyArray, Integers, check_fits, load, shape_text
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.progress import Progress, each
from .geojson import read_geojson, write_geojson
from .polygons import Outline, fill, trace
from .rois import read_rois, write_rois

_OUR_NAME = re.compile(r"label ([1-9]\d*)( [tz]\d+)*")
_LARGEST_PLANE, _LARGEST_IMAGE = 2**28, 2**31


def read_outlines(path: Path, shape: tuple[int, ...] | None) -> Integers:
    """Draw outlines, the small ones on top. Ours keep their labels, and others are numbered."""
    outlines = read_geojson(path) if path.suffix.lower() == ".geojson" else read_rois(path)
    if shape is None:
        raise InputError("outlines do not say how large their image is, so give its shape")
    check_fits(shape, _LARGEST_IMAGE, "drawing outlines", "Use a label image.")
    areas = [outline for outline in outlines if outline.polygons]
    if outlines and not areas:
        raise InputError("it holds only points and lines, which enclose no pixels")
    names = [_OUR_NAME.fullmatch(outline.name) for outline in areas]
    # In ImageJ's own ROIs a plain position may be a channel, but in ours it is a plane.
    planes = {
        (area.z or 0, area.t or 0, (name and area.position) or 0)
        for area, name in zip(areas, names, strict=True)
    }
    if len(shape) == 2 and len(planes) > 1:
        raise InputError("its outlines lie in several planes, but the image has one")
    largest = max((int(name[1]) for name in names if name), default=0)
    drawn = []
    for outline, name in zip(areas, names, strict=True):
        box, mask = fill(outline.rings, shape[-2:])
        if any(span.start == length for span, length in zip(box, shape[-2:], strict=True)):
            raise InputError(f"an outline lies outside the image of {shape_text(shape)}")
        largest += not name
        drawn.append((int(name[1]) if name else largest, (*_plane(outline, shape), *box), mask))
    labels = np.zeros(shape, np.promote_types(np.uint16, np.min_scalar_type(largest)))
    for label, index, mask in sorted(drawn, key=lambda entry: -np.count_nonzero(entry[2])):
        labels[index][..., mask] = label
    return labels


def write_outlines(path: Path, labels: AnyArray, geometry: Geometry, progress: Progress) -> None:
    """Write an outline for each object in each plane, named for its label."""
    if labels.ndim > 4:
        raise InputError("Outlines have two axes at most besides y and x. End the name in .tif.")
    advice = "Save a part of it, or end the name in .ome.zarr."
    check_fits(labels.shape[-2:], _LARGEST_PLANE, "tracing outlines", advice)
    axes = "t" if geometry.axes == "tyx" else "tz"[4 - labels.ndim :]
    is_roi = path.suffix.lower() != ".geojson"
    # ImageJ opens these as plain stacks, in which it goes by a plane's number alone.
    is_plain = is_roi and not geometry.has_channels and (labels.ndim == 3 or geometry.is_guessed)

    def outlines() -> Iterator[Outline]:
        for number, (index, _) in enumerate(each([*np.ndindex(labels.shape[:-2])], progress)):
            place = dict(zip(axes, index, strict=True)) | ({"position": number} if is_plain else {})
            plane = load([labels[index]])[0]
            plane = plane.astype(plane.dtype.newbyteorder("="), copy=False)
            for label, polygons in trace(plane).items():
                yield Outline(f"label {label}", polygons, **place)

    (write_rois if is_roi else write_geojson)(path, outlines())


def _plane(outline: Outline, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """Give the index of an outline's plane. As in ImageJ, one that names none is in all."""
    leading, index = shape[:-2], [outline.t, outline.z]
    if not leading:
        return ()
    if outline.position is not None:
        index = list(divmod(outline.position, leading[-1])) if leading[1:] else [outline.position]
    elif len(leading) == 1 and not all(index):
        index = [max((place for place in index if place is not None), default=None)]
    if len(index) != len(leading) or any(
        not 0 <= (place or 0) < length for place, length in zip(index, leading, strict=True)
    ):
        raise InputError(f"an outline lies in a plane that the image of {shape_text(shape)} lacks")
    return tuple(slice(None) if place is None else place for place in index)
