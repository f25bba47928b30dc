"""A table of objects' sizes, shapes and intensities, by scikit-image's names and definitions.

`regionprops` visits each object in Python and needs the image in memory. So the usual columns are
summed here for all objects at once, block by block, and `regionprops` gives any others.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from skimage.measure import regionprops_table

from ..core.arrays import AnyArray, Mask, load
from ..core.boxes import Box, map_blocks
from ..core.cache import Cache
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.picture import Picture
from ..core.progress import Progress, silent
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from .model import CONFIDENCE, Objects, as_objects, in_memory, series_columns
from .sums import Sums, sums_of

Limits = Mapping[str, Sequence[float | None]]
"""The least and the greatest value that an object may have, or None, by the name of a column."""


def measure(
    image: ImageLike,
    labels: LabelsLike | Objects,
    *,
    background: int | None = None,
    classes: LabelsLike | None = None,
    names: Mapping[int, str] | None = None,
    confidence: Mapping[int, float] | ArrayLike | None = None,
    properties: Sequence[str] = (),
    progress: Progress = silent,
    **options: Unpack[ImageOptions],
) -> pd.DataFrame:
    """Measure the size, shape and intensities of each object.

    Parameters
    ----------
    image
        An array, a file's path or a `Picture`. Intensities are its raw values in each channel,
        leaving out missing pixels.
    labels, background
        Numbered objects, a mask or a fill, and the label that is no object: see `as_objects`.
    classes, names
        A fill, and a name for its labels. An object's `class` is the label, other than 0, that
        covers most of it.
    confidence
        The estimated probability that each object is right: a mapping by label, or an array from
        label 1. It becomes `confidence_estimate`.
    properties
        Any more of `skimage.measure.regionprops`' shape properties, such as "solidity".
    progress
        Called with the share done.
    **options
        `channels`, `axes`, `spacing`, `unit` and the other options of `as_picture`.

    Returns
    -------
    pandas.DataFrame
        A row for each object at each time point. Lengths are in the picture's unit.

    Examples
    --------
    >>> table = measure([[7, 9, 0, 4]], [[1, 1, 0, 2]], spacing=(0.5, 0.5), unit="µm")
    >>> table[["label", "area", "intensity_mean", "unit"]]
       label  area  intensity_mean unit
    0      1  0.50             8.0   µm
    1      2  0.25             4.0   µm
    """
    picture = as_picture(image, **options)
    objects = as_objects(labels, picture, background=background)
    if confidence is not None:  # It is by label, so the labels must stay as they are.
        objects = replace(objects, kind="objects", is_mask=False)
    table = measure_objects(objects, picture, progress)
    if classes is not None:
        keys = ["label", *series_columns(picture.geometry)]
        fill = as_labels(classes, picture.shape, "classes")
        table = table.merge(classes_of(objects, fill, names or {}), "left", keys)
        table["class"] = (
            table["class"].fillna("0") if names else table["class"].fillna(0).astype(int)
        )
    if confidence is not None:
        is_by_label = isinstance(confidence, Mapping | pd.Series)
        by_label = dict(confidence if is_by_label else enumerate(confidence, 1))  # type: ignore[arg-type]
        table[CONFIDENCE] = table["label"].map(by_label).astype(float)
    if properties and len(table):
        more = _more_properties(objects, properties)
        # Our perimeter is Crofton's, and circularity follows from it, so it is not replaced.
        table = table.join(more.rename(columns={name: f"{name}_regionprops" for name in table}))
    return table


def measure_objects(
    objects: Objects,
    picture: Picture | None = None,
    progress: Progress = silent,
    kept: Cache | None = None,
    with_status: bool = False,
) -> pd.DataFrame:
    """Return the table of `measure`, with the objects' features. `kept` is as for `sums_of`."""
    geometry, shape = objects.geometry, objects.source.shape
    sums = sums_of(objects.labels, geometry, picture, progress, kept)
    columns: dict[str, Any] = {"label": sums.labels}
    columns |= dict(zip(series_columns(geometry), sums.times, strict=True))
    columns |= _shape_columns(sums, geometry)
    for band, name in enumerate(picture.band_names or [""] if picture else ()):
        for statistic, values in sums.intensities(band).items():
            columns[f"intensity_{statistic}" + f"_{name}" * bool(name)] = values
    (first, last), lengths = sums.bounds, np.array(shape[geometry.series_ndim :])
    touches = (first == 0) | (last == lengths[:, None] - 1)
    touches[:-2] &= lengths[0] > 1  # A stack of one plane has no top or bottom to speak of.
    columns |= {"touches_rim": touches.any(axis=0), "pixels": sums.pixels}
    for axis, centroids, step in zip(
        "zyx"[-sums.ndim :], sums.centroids, geometry.spacing, strict=True
    ):
        columns[f"centroid_{axis}"] = centroids * step
    columns["unit"] = geometry.unit or "pixel"
    table = pd.DataFrame(columns | ({"status": objects.status_of(sums)} if with_status else {}))
    return table.join(objects.features, on="label") if len(objects.features.columns) else table


def classes_of(objects: Objects, fill: AnyArray, names: Mapping[int, str]) -> pd.DataFrame:
    """Return a row for each object that the labels of a fill touch, with the commonest `class`."""
    series = series_columns(objects.geometry)

    def count(box: Box, padded: Box) -> pd.DataFrame:
        labels, classes = load([objects.labels[box], fill[box]])
        both = (labels != 0) & (classes != 0)
        pairs = pd.DataFrame({"label": labels[both], "class": classes[both]}, dtype=np.int64)
        time = {name: span.start for name, span in zip(series, box, strict=False)}
        return pairs.value_counts(sort=False).reset_index().assign(**time)

    counts = pd.concat(map_blocks(count, fill.shape, lazy=True))
    counts = counts.groupby(["label", *series, "class"]).sum().reset_index()
    best = counts.sort_values("count", ascending=False, kind="stable").drop(columns="count")
    if names:
        best["class"] = [names.get(label) or str(label) for label in best["class"].tolist()]
    return best.drop_duplicates(["label", *series])


def outside_limits(table: pd.DataFrame, limits: Limits) -> Mask:
    """Tell which rows have a value beyond its column's limits. A missing value is within them."""
    outside = np.zeros(len(table), bool)
    for column, ends in limits.items():
        if column not in table or table[column].dtype.kind not in "biuf":
            raise InputError(f"These objects have no column of numbers {column!r} to filter by.")
        values = table[column].to_numpy(float, na_value=np.nan)
        low, high = np.array(ends, float)
        outside |= (values < low) | (values > high)
    return outside


def rescaled_limits(limits: Limits, factors: Sequence[float]) -> Limits:
    """Return the limits that keep the same objects once a pixel's sides are so much longer."""
    lengths = "equivalent_diameter", "perimeter", "axis_major_length", "axis_minor_length"
    by = dict.fromkeys(lengths, factors[-1]) | {"volume": math.prod(factors[-3:])}
    by |= dict.fromkeys(("area", "surface_area"), math.prod(factors[-2:]))
    by |= {f"centroid_{axis}": factor for axis, factor in zip("xyz", factors[::-1], strict=False)}
    return {name: [end and end * by.get(name, 1) for end in ends] for name, ends in limits.items()}


def summarise(table: pd.DataFrame, picture: Picture) -> pd.DataFrame:
    """Return a row for each time point, even an empty one, with its objects' count and means."""
    series, shape = series_columns(picture.geometry), picture.shape[: picture.geometry.series_ndim]
    is_measured = [dtype.kind == "f" for dtype in table.dtypes]
    names = [name for name in table.columns[is_measured] if not name.startswith("centroid_")]
    values, rows = table[names].to_numpy(float), []
    groups = table.groupby(series).indices if series else {(): slice(None)}
    for time in np.ndindex(shape):
        objects = np.ma.masked_invalid(values[groups.get(time[0] if len(time) == 1 else time, [])])
        rows.append(
            [*time, len(objects), *objects.mean(axis=0).filled(np.nan), picture.unit or "pixel"]
        )
    return pd.DataFrame(
        rows, columns=[*series, "count", *(f"mean_{name}" for name in names), "unit"]
    )


def _shape_columns(sums: Sums, geometry: Geometry) -> dict[str, Any]:
    boundary = sums.totals["boundary"]
    size, ndim = sums.pixels * geometry.pixel_size, geometry.spatial_ndim
    spreads = np.linalg.eigvalsh(sums.covariances * np.outer(geometry.spacing, geometry.spacing))
    lengths = 2 * np.sqrt((ndim + 2) * spreads.clip(0))  # These are the axes of the ellipsoid.
    major, minor = lengths[:, -1], lengths[:, 0]
    axes = {"axis_major_length": major, "axis_minor_length": minor}
    if ndim == 3:
        diameter = np.cbrt(6 * size / math.pi)
        return {
            "volume": size,
            "equivalent_diameter": diameter,
            "surface_area": boundary,
            "sphericity": np.minimum(1, math.pi * diameter**2 / boundary),
        } | axes
    ratio = np.divide(minor, major, out=np.ones(len(size)), where=major > 0)
    return {
        "area": size,
        "equivalent_diameter": np.sqrt(4 * size / math.pi),
        "perimeter": boundary,
        "circularity": np.minimum(1, 4 * math.pi * size / boundary**2),
        "eccentricity": np.sqrt(1 - ratio**2),
    } | axes


def _more_properties(objects: Objects, properties: Sequence[str]) -> pd.DataFrame:
    labels, geometry, tables = in_memory(objects.labels), objects.geometry, []
    for time in np.ndindex(labels.shape[: geometry.series_ndim]):
        # scikit-image keeps a list as long as the largest label, so the labels are renumbered.
        values, numbers = np.unique(labels[time], return_inverse=True)
        try:
            columns = regionprops_table(
                numbers + (values[0] != 0), properties=properties, spacing=geometry.spacing
            )
        except (AttributeError, NotImplementedError) as error:
            raise InputError(f"scikit-image cannot measure {properties} here: {error}") from error
        tables.append(pd.DataFrame(columns).drop(columns="label", errors="ignore"))
    return pd.concat(tables, ignore_index=True)
