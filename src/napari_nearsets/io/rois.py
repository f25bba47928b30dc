"""Outlines in ImageJ's files: one ROI, or a RoiSet of them in a ZIP."""

import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from ..core.arrays import Floats
from ..core.errors import InputError
from .polygons import Outline, Ring

_AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_MOVE, _LINE, _CLOSE = 0, 1, 4  # These are the steps of a composite ROI's path.
_PLANE_IN_NAME = re.compile(r"(\d{4,})-\d{4,}-\d{4,}")
"""The names that the ROI Manager gives to the ROIs of a stack."""
_OVAL_CORNERS = 720


def is_roi_set(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return bool(_roi_names(archive))


def read_rois(path: Path) -> list[Outline]:
    """Read each ROI. Points, lines and text hold no pixels, so their outlines have no polygons."""
    if path.suffix.lower() == ".roi":
        return [_outline(ImagejRoi.frombytes(path.read_bytes()))]
    with zipfile.ZipFile(path) as archive:
        if archive.namelist() and not _roi_names(archive):
            raise InputError("it holds no ImageJ ROIs")
        return [_outline(ImagejRoi.frombytes(archive.read(name))) for name in _roi_names(archive)]


def write_rois(path: Path, outlines: Iterable[Outline]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for outline in outlines:
            roi = _roi(outline)
            archive.writestr(f"{roi.name}.roi", roi.tobytes())


def _roi_names(archive: zipfile.ZipFile) -> list[str]:
    # macOS adds a file whose name starts with "._" beside each one.
    names = archive.namelist()
    return [name for name in names if name.lower().endswith(".roi") and "/._" not in f"/{name}"]


def _roi(outline: Outline) -> ImagejRoi:
    """Make a traced ROI, as ImageJ's wand does, or a composite one for holes or several parts."""
    rings = outline.rings
    places = {"t": outline.t, "z": outline.z}
    planes = [f"{axis}{place + 1}" for axis, place in places.items() if place is not None]
    place: dict[str, Any] = places if outline.position is None else {"position": outline.position}
    roi = ImagejRoi.frompoints(
        np.concatenate(rings), name=" ".join([outline.name, *planes]), **place
    )
    roi.roitype, roi.right, roi.bottom = ROI_TYPE.TRACED, roi.right - 1, roi.bottom - 1
    if rings[1:]:
        path: list[float] = []
        for first, *others in rings:
            path += [_MOVE, *first, *(step for x, y in others for step in (_LINE, x, y)), _CLOSE]
        roi.roitype, roi.n_coordinates, roi.shape_roi_size = ROI_TYPE.RECT, 0, len(path)
        roi.multi_coordinates = np.array(path, np.float32)
    return roi


def _outline(roi: ImagejRoi) -> Outline:
    is_area = roi.roitype in _AREAS and roi.subtype not in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE)
    rings = [ring for ring in _rings(roi) if len(ring) > 2] if is_area else []
    named = _PLANE_IN_NAME.match(roi.name)
    numbers = roi.z_position, roi.t_position, roi.position or (int(named[1]) if named else 0)
    z, t, position = (number - 1 if number > 0 else None for number in numbers)
    is_hyperstack = roi.c_position or roi.z_position or roi.t_position
    return Outline(roi.name, [rings] if rings else [], z, t, None if is_hyperstack else position)


def _rings(roi: ImagejRoi) -> list[Ring]:
    if roi.composite or roi.roitype not in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        try:
            rings = roi.coordinates(multi=True)
        except NotImplementedError:
            raise InputError(
                "a composite ROI with curves is not read; in ImageJ, make a mask of it"
            ) from None
        is_spline = roi.options & ROI_OPTIONS.SPLINE_FIT
        return [(_spline(ring) if is_spline else ring).tolist() for ring in rings]
    # roifile's own oval is too coarse to fill, and it leaves out rounded corners.
    start, size = np.array([roi.left, roi.top]), np.array([roi.right, roi.bottom], float)
    size -= start
    if roi.subpixelrect:
        start, size = np.array([roi.xd, roi.yd]), np.array([roi.widthd, roi.heightd])
    radii = np.minimum(size, np.inf if roi.roitype == ROI_TYPE.OVAL else roi.rounded_rect_arc_size)
    angles = (np.arange(_OVAL_CORNERS) + 0.5) * 2 * np.pi / _OVAL_CORNERS
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return [(start + (size + np.sign(circle) * (size - radii) + circle * radii) / 2).tolist()]


def _spline(knots: Floats) -> Floats:
    """ImageJ stores only the knots of a smoothed outline, and fits the curve when it reads them."""
    from scipy.interpolate import CubicSpline  # It is slow to import.

    knots = knots[(knots != np.roll(knots, 1, axis=0)).any(axis=1)].astype(float)
    if len(knots) < 3:
        return np.asarray(knots)
    closed = np.vstack([knots, knots[:1]])
    along = np.r_[0, np.sqrt(np.hypot(*np.diff(closed, axis=0).T)).cumsum()]
    curve = CubicSpline(along, closed, bc_type="periodic")
    return np.asarray(curve(np.linspace(0, along[-1], _OVAL_CORNERS + len(knots))))
