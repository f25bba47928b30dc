"""Correcting objects. Each function reads only round them, and returns an `Edit` of that box.

Points are in pixels, with a coordinate for each axis of the labels. An object is a label at one
time point, less any parts that lie farther from the rest than that is wide. `geometry` is that of
the picture; by default a stack is a volume. New objects are numbered from `new_label`, which by
default takes a look at all the labels.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from scipy.linalg import null_space

from ..core.arrays import AnyArray, Floats, Integers, Mask
from ..core.boxes import (
    BLOCK_SIDE,
    READ_SIDE,
    Box,
    bounding_box,
    corner_of,
    grown,
    map_blocks,
    read_box,
    shifted,
    within,
)
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.grid import checked_pixel
from ..core.picture import Picture
from .clicking import objects_at
from .cutting import parts_by_line, parts_near
from .model import Objects, Verdict
from .segmentation import Segmenter

_LEAST_REACH = 8


@dataclass(frozen=True, eq=False)
class Edit:
    """A box of the labels, before and after: the one way in which objects are changed.

    Examples
    --------
    >>> labels = np.array([[4, 0, 5]])
    >>> delete(labels, [(0, 2)]).apply(labels)
    >>> labels
    array([[4, 0, 0]])
    """

    box: Box
    before: NDArray[Any]
    after: NDArray[Any]

    def apply(self, labels: AnyArray) -> None:
        labels[self.box] = self.after

    def undo(self, labels: AnyArray) -> None:
        labels[self.box] = self.before


def cut_along(
    labels: AnyArray,
    line: ArrayLike,
    *,
    through: ArrayLike | None = None,
    geometry: Geometry | None = None,
    new_label: int | None = None,
) -> Edit:
    """Part the objects that a line crosses. The largest part of each keeps its label.

    A line that crosses none from side to side is drawn on, through the object that it lies in.

    Parameters
    ----------
    labels
        Numbered objects.
    line
        The line's corners, each with a coordinate for every axis.
    through
        In a volume, the direction in which the cut goes through them; by default along z.
    geometry
        The picture's axes and spacing. By default a stack is a volume.
    new_label
        The label of the first new object. By default it is the highest so far, plus 1.

    Returns
    -------
    Edit
        The change, which `apply` makes.

    Examples
    --------
    >>> labels = np.ones((2, 5), int)
    >>> cut_along(labels, [(-1, 1), (2, 1)]).after
    array([[2, 2, 1, 1, 1],
           [2, 2, 1, 1, 1]])
    """
    geometry = geometry or Geometry.of(labels.ndim)
    series, points = geometry.series_ndim, points_along(line)
    under = labels_at(labels, points)
    met = _first_pixels(points, under)
    crossed = [label for label in met if label not in (under[0], under[-1])]
    longest = sorted(met, key=under.count)[-1:]
    if geometry.spatial_ndim == 2:
        view = np.eye(2)
    else:
        direction = np.eye(3)[0] if through is None else np.asarray(through, float)[-3:]
        is_square_on = np.count_nonzero(direction) == 1
        view = np.eye(3)[:, direction == 0] if is_square_on else null_space(direction[None])
    for chosen in filter(None, (crossed, longest)):
        box, before = _surroundings(labels, [met[label] for label in chosen], series)
        drawn = (points - corner_of(box))[:, series:]
        cuts = [parts_by_line((before == label)[(0,) * series], drawn, view) for label in chosen]
        if any(parts.max() > 1 for parts in cuts):
            return _numbered(labels, box, before, cuts, new_label)
    raise InputError("That line parts no object. Draw it across one, from side to side.")


def cut_near(
    labels: AnyArray,
    point: ArrayLike,
    *,
    geometry: Geometry | None = None,
    new_label: int | None = None,
) -> Edit:
    """Cut an object in two, at a neck near a point in it, or else straight through the point.

    Parameters
    ----------
    labels
        Numbered objects.
    point
        A pixel of the object.
    geometry
        The picture's axes and spacing. By default a stack is a volume.
    new_label
        The label of the first new object. By default it is the highest so far, plus 1.

    Returns
    -------
    Edit
        The change, which `apply` makes.

    Examples
    --------
    >>> cut_near(np.ones((1, 6), int), (0, 3)).after
    array([[2, 2, 2, 1, 1, 1]])
    """
    geometry = geometry or Geometry.of(labels.ndim)
    series, ((label, pixel),) = geometry.series_ndim, _objects(labels, np.array([point])).items()
    box, before = _surroundings(labels, [pixel], series)
    spot = np.subtract(pixel, corner_of(box))[series:]
    parts = parts_near((before == label)[(0,) * series], spot, geometry.steps[series:])
    if parts.max() < 2:
        raise InputError("That object is too small to cut.")
    return _numbered(labels, box, before, [parts], new_label)


def merge(labels: AnyArray, points: ArrayLike, *, geometry: Geometry | None = None) -> Edit:
    """Give the objects at some points the first one's label, and close any seam between them.

    Parameters
    ----------
    labels
        Numbered objects.
    points
        A pixel of each object.
    geometry
        The picture's axes and spacing. By default a stack is a volume.

    Returns
    -------
    Edit
        The change, which `apply` makes.

    Examples
    --------
    >>> merge(np.array([[4, 0, 5]]), [(0, 0), (0, 2)]).after
    array([[4, 4, 4]])
    """
    series, met = (geometry or Geometry.of(labels.ndim)).series_ndim, _objects(labels, points)
    if len(met) < 2:
        raise InputError("That is one object. To merge, drag from one across the others.")
    box, before = _surroundings(labels, list(met.values()), series)
    masks = [before == label for label in met]
    joined = np.any(masks, axis=0)
    if ndimage.label(joined)[1] > 1:  # as a watershed's line leaves them
        beside = np.sum([ndimage.binary_dilation(mask) for mask in masks], axis=0)
        joined |= (beside > 1) & (before == 0)
    return _changed(box, before, joined, next(iter(met)))


def delete(labels: AnyArray, points: ArrayLike, *, geometry: Geometry | None = None) -> Edit:
    """Clear the objects at some points.

    Parameters
    ----------
    labels
        Numbered objects.
    points
        A pixel of each object.
    geometry
        The picture's axes and spacing. By default a stack is a volume.

    Returns
    -------
    Edit
        The change, which `apply` makes.

    Examples
    --------
    >>> delete(np.array([[4, 0, 5]]), [(0, 0)]).after
    array([[0]])
    """
    series, met = (geometry or Geometry.of(labels.ndim)).series_ndim, _objects(labels, points)
    box, before = _surroundings(labels, list(met.values()), series)
    return _changed(box, before, np.isin(before, np.array(list(met), before.dtype)), 0)


def delete_objects(objects: Objects, unwanted: Integers, side: int = BLOCK_SIDE) -> list[Edit]:
    """Clear whole objects from their source. A row of `unwanted` is a time point and a label."""

    def clear(box: Box, padded: Box) -> Edit | None:
        mask = np.isin(read_box(objects.labels, box), labels_in_block(unwanted, box))
        if not mask.any():
            return None
        return _changed(box, read_box(objects.source, box), mask, objects.background)

    return list(filter(None, map_blocks(clear, objects.source.shape, side=side)))


def edit_side(labels: AnyArray) -> int:
    """Choose the side of a large edit's blocks. A store rewrites a whole chunk for each of them."""
    return min(READ_SIDE, max(BLOCK_SIDE, *getattr(labels, "chunksize", (0,))))


def labels_in_block(objects: Integers, box: Box) -> Integers:
    """Of rows of a time point and a label, return the labels at the time point of a box."""
    times = objects[:, :-1]
    return np.asarray(objects[(times == corner_of(box)[: times.shape[1]]).all(axis=1), -1])


def add(
    labels: AnyArray,
    picture: Picture | Segmenter,
    point: ArrayLike,
    *,
    new_label: int | None = None,
) -> Edit:
    """Label the object that a picture shows at a point, but for what other objects hold of it.

    Parameters
    ----------
    labels
        Numbered objects.
    picture
        The image, in the shape of the labels.
    point
        A pixel near the middle of the object.
    new_label
        The label of the first new object. By default it is the highest so far, plus 1.

    Returns
    -------
    Edit
        The change, which `apply` makes.

    Examples
    --------
    >>> from napari_nearsets import as_picture
    >>> square = np.pad(np.ones((12, 12)), 20)
    >>> int(add(np.zeros(square.shape, int), as_picture(square), (25, 25)).after.max())
    1
    """
    segmenter = Segmenter(picture) if isinstance(picture, Picture) else picture
    if segmenter.picture.shape != tuple(labels.shape):
        raise InputError("To add an object, the labels must have the image's shape.")
    pixel = checked_pixel(tuple(np.add(point, 0.5)), labels.shape)
    if labels_at(labels, np.array([pixel]))[0]:
        raise InputError("There is an object there already. Delete it first, to replace it.")
    offered = objects_at(segmenter, pixel)
    if not offered:
        raise InputError("No object is seen there. Click in the middle of one, or paint it.")
    box = offered[0].box
    before = read_box(labels, box)
    pieces = ndimage.label(offered[0].mask & (before == 0))[0]
    clicked = pieces[*np.subtract(pixel, corner_of(box))]
    return _changed(box, before, pieces == clicked, _first_free(labels, new_label))


def rejections(edit: Edit) -> list[Verdict]:
    """Return the verdict that a deletion gives, at the thickest place of each object."""
    gone = np.where(edit.after == 0, edit.before, 0)
    depth = ndimage.distance_transform_edt(np.pad(gone, 1) != 0)[(slice(1, -1),) * gone.ndim]
    places = ndimage.maximum_position(depth, gone, np.setdiff1d(gone, [0]))
    return [Verdict(tuple(np.add(place, corner_of(edit.box)).tolist()), 0) for place in places]


def points_along(line: ArrayLike) -> Floats:
    """A line's corners with points between them, so close that no pixel is passed over."""
    corners = np.atleast_2d(np.asarray(line, float))
    runs = [
        np.linspace(start, end, 1 + math.ceil(2 * np.abs(end - start).max()))[1:]
        for start, end in itertools.pairwise(corners)
    ]
    return np.concatenate([corners[:1], *runs])


def labels_at(labels: AnyArray, points: Floats) -> list[int]:
    """Return the label at each point, and 0 for one outside the array."""
    if points.shape[1:] != (labels.ndim,):
        raise InputError(f"A point in these labels needs {labels.ndim} coordinates, x last.")
    pixels = np.floor(points + 0.5).astype(int)
    inside = ((pixels >= 0) & (pixels < labels.shape)).all(axis=1)
    under = np.zeros(len(pixels), labels.dtype)
    if inside.any():
        low, high = pixels[inside].min(axis=0), pixels[inside].max(axis=0)
        under[inside] = read_box(labels, tuple(map(slice, low, high + 1)))[
            *(pixels[inside] - low).T
        ]
    return list(map(int, under))


def _first_pixels(points: Floats, under: list[int]) -> dict[int, Integers]:
    labels = (label for label in dict.fromkeys(under) if label)
    return {label: np.floor(points[under.index(label)] + 0.5).astype(int) for label in labels}


def _objects(labels: AnyArray, points: ArrayLike) -> dict[int, Integers]:
    """The label and a pixel of each object at some points, in the order met."""
    points = np.atleast_2d(np.asarray(points, float))
    if not (met := _first_pixels(points, labels_at(labels, points))):
        raise InputError("There is no object there.")
    return met


def _surroundings(
    labels: AnyArray, pixels: list[Integers], series: int
) -> tuple[Box, NDArray[Any]]:
    """The box of the objects at some pixels, with a pixel to spare, and what it holds."""
    box = tuple(map(slice, np.min(pixels, axis=0).tolist(), (np.max(pixels, axis=0) + 1).tolist()))
    if any(span.stop - span.start > 1 for span in box[:series]):
        raise InputError("These points lie in different time points. Edit one at a time.")
    values = np.array(labels_at(labels, np.array(pixels)), labels.dtype)
    while True:
        reach = [max(_LEAST_REACH, span.stop - span.start) for span in box[series:]]
        wide = grown(box, [0] * series + reach, labels.shape)
        seen = read_box(labels, wide)
        reached = shifted(bounding_box(np.isin(seen, values)), corner_of(wide))
        if reached == box:
            box = grown(box, [0] * series + [1] * len(reach), labels.shape)
            return box, seen[within(box, wide)]
        box = reached


def _first_free(labels: AnyArray, new_label: int | None) -> int:
    return int(labels.max()) + 1 if new_label is None else new_label


def _numbered(
    labels: AnyArray, box: Box, before: NDArray[Any], cuts: list[Integers], new_label: int | None
) -> Edit:
    after, label = before.copy(), _first_free(labels, new_label)
    for parts in cuts:
        for number in np.argsort(-np.bincount(parts.ravel())[1:], kind="stable")[1:] + 1:
            after[parts.reshape(before.shape) == number] = checked_label(label, before.dtype)
            label += 1
    return Edit(box, before.copy(), after)


def _changed(box: Box, before: NDArray[Any], mask: Mask, label: int) -> Edit:
    tight = bounding_box(mask)
    after = before[tight].copy()
    after[mask[tight]] = checked_label(label, before.dtype)
    return Edit(shifted(tight, corner_of(box)), before[tight].copy(), after)


def checked_label(label: int, dtype: np.dtype[Any], what: str = "these labels") -> int:
    if label > (1 if dtype == np.bool_ else np.iinfo(dtype).max):
        raise InputError(
            f"Label {label} is too large for {what} ({dtype}). Convert to a larger type; in "
            "napari, right-click the layer."
        )
    return label
