"""A table of objects' sizes, shapes and intensities, by scikit-image's names and definitions.

`regionprops` visits each object in Python and needs the image in memory. So the usual columns are
summed here for all objects at once, block by block, and `regionprops` gives any others.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from skimage.measure import regionprops_table

from ..core.arrays import AnyArray
from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.picture import Picture
from ..core.progress import Progress, silent
from ..io.sources import as_labels, as_picture
from .splitting import connected_parts, in_memory
from .sums import Sums, sums_of

_MASK_VALUES = (1, 255, 65535)


def measure(
    image: Any,
    labels: Any,
    *,
    classes: Any = None,
    names: Mapping[int, str] | None = None,
    confidence: Any = None,
    properties: Sequence[str] = (),
    progress: Progress = silent,
    **options: Any,
) -> pd.DataFrame:
    """A row for each object, at each time point. Lengths are in the picture's unit.

    Parameters
    ----------
    image, **options
        As for `as_picture`. Intensities are its raw values, leaving out missing pixels.
    labels
        Numbered objects, with 0 for the background. The objects of a mask are its connected parts.
    classes, names
        A fill, and a name for its labels. An object's `class` is the label, other than 0, that
        covers most of it.
    confidence
        The estimated chance that each object is right: a mapping by label, or an array from
        label 1. It becomes `confidence_estimate`.
    properties
        Any more of `skimage.measure.regionprops`' shape properties, such as "solidity".

    Examples
    --------
    >>> table = measure([[7, 9, 0, 4]], [[1, 1, 0, 2]], spacing=(0.5, 0.5), unit="µm")
    >>> table[["label", "area", "intensity_mean", "unit"]]
       label  area  intensity_mean unit
    0      1  0.50             8.0   µm
    1      2  0.25             4.0   µm
    """
    picture = as_picture(image, **options)
    geometry, objects = picture.geometry, as_labels(labels, picture.shape)
    kinds = None if classes is None else as_labels(classes, picture.shape, "classes")
    table = measure_objects(objects, geometry, picture, kinds, progress)
    if is_mask(table) and confidence is None:
        parts = connected_parts(in_memory(objects), geometry.steps, diagonal=True)
        if parts.max() > len(table):
            objects, table = parts, measure_objects(parts, geometry, picture, kinds, progress)
    if kinds is not None and names:
        table["class"] = [names.get(kind) or str(kind) for kind in table["class"].tolist()]
    if confidence is not None:
        is_by_label = isinstance(confidence, Mapping | pd.Series)
        by_label = dict(confidence if is_by_label else enumerate(confidence, 1))
        table["confidence_estimate"] = table["label"].map(by_label).astype(float)
    if properties and len(table):
        table = table.assign(**_more_properties(in_memory(objects), geometry, properties))
    return table


def measure_objects(
    labels: AnyArray,
    geometry: Geometry,
    picture: Picture | None = None,
    classes: AnyArray | None = None,
    progress: Progress = silent,
    kept: dict[Any, Any] | None = None,
) -> pd.DataFrame:
    """The table of labels that are checked already. Without a picture it has no intensities."""
    sums = sums_of(labels, geometry, picture, classes, progress, kept)
    series = geometry.series_ndim
    columns: dict[str, Any] = {"label": sums.labels}
    columns |= dict(zip(series_columns(geometry), sums.series, strict=True))
    columns |= _shape_columns(sums, geometry)
    for suffix, band in zip(_band_suffixes(picture), sums.bands, strict=True):
        columns |= {f"intensity_{name}{suffix}": values for name, values in band.items()}
    columns |= {"touches_rim": sums.touches_rim, "pixels": sums.pixels}
    for axis, centre, step in zip(
        geometry.axes[series:], sums.centres, geometry.spacing, strict=True
    ):
        columns[f"centroid_{axis}"] = centre * step
    table = pd.DataFrame(columns).assign(unit=geometry.unit or "pixel")
    return table if sums.classes is None else table.assign(**{"class": sums.classes})


def summarise(table: pd.DataFrame, geometry: Geometry, shape: Sequence[int]) -> pd.DataFrame:
    """A row for each time point, even an empty one, with its objects' count and means."""
    series, rows = series_columns(geometry), []
    measured = table.select_dtypes(float).filter(regex="^(?!centroid_)").add_prefix("mean_")
    groups = table.groupby(series).indices if series else {}
    for time in np.ndindex(*shape[: len(series)]):
        at = groups.get(time if time[1:] else time[0], []) if series else slice(None)
        own = measured.iloc[at]
        rows.append(dict(zip(series, time, strict=True)) | {"count": len(own), **own.mean()})
    return pd.DataFrame(rows).assign(unit=geometry.unit or "pixel")


def series_columns(geometry: Geometry) -> list[str]:
    """The columns that say which time point a row is of: "t", or "q0" and "q1" if axes repeat."""
    axes = geometry.axes[: geometry.series_ndim]
    return [axis if axes.count(axis) == 1 else f"{axis}{k}" for k, axis in enumerate(axes)]


def is_mask(table: pd.DataFrame) -> bool:
    """Whether the labels that it was measured on hold nothing but one value for "on"."""
    return table["label"].nunique() == 1 and table["label"].iloc[0] in _MASK_VALUES


def _shape_columns(sums: Sums, geometry: Geometry) -> dict[str, Any]:
    size, ndim = sums.pixels * geometry.pixel_size, geometry.spatial_ndim
    spreads = np.linalg.eigvalsh(sums.covariances * np.outer(geometry.spacing, geometry.spacing))
    lengths = 2 * np.sqrt((ndim + 2) * spreads.clip(0))  # of the ellipsoid with those moments
    major, minor = lengths[:, -1], lengths[:, 0]
    axes = {"axis_major_length": major, "axis_minor_length": minor}
    if ndim == 3:
        diameter = np.cbrt(6 * size / math.pi)
        return {
            "volume": size,
            "equivalent_diameter": diameter,
            "surface_area": sums.boundary,
            "sphericity": np.minimum(1, math.pi * diameter**2 / sums.boundary),
        } | axes
    ratio = np.divide(minor, major, out=np.ones(len(size)), where=major > 0)
    return {
        "area": size,
        "equivalent_diameter": np.sqrt(4 * size / math.pi),
        "perimeter": sums.boundary,
        "circularity": np.minimum(1, 4 * math.pi * size / sums.boundary**2),
        "eccentricity": np.sqrt(1 - ratio**2),
    } | axes


def _band_suffixes(picture: Picture | None) -> list[str]:
    if picture is None:
        return []
    names = ("red", "green", "blue") if picture.kind == "colour" else picture.channel_names
    return [f"_{name}" for name in names] or [""]


def _more_properties(
    labels: AnyArray, geometry: Geometry, properties: Sequence[str]
) -> dict[str, Any]:
    tables = []
    for index in np.ndindex(labels.shape[: geometry.series_ndim]):
        # It keeps a list as long as the largest label.
        values, numbers = np.unique(labels[index], return_inverse=True)
        try:
            found = regionprops_table(
                numbers + (values[0] != 0), properties=properties, spacing=geometry.spacing
            )
        except (AttributeError, NotImplementedError) as error:
            raise InputError(f"scikit-image cannot measure {properties} here: {error}") from error
        tables.append(pd.DataFrame(found).drop(columns="label", errors="ignore"))
    return dict(pd.concat(tables, ignore_index=True).items())  # type: ignore[arg-type]
