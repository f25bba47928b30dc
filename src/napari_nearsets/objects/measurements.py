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
from scipy import ndimage
from skimage.measure import regionprops_table

from ..core.arrays import AnyArray, Integers, Mask
from ..core.cache import Cache
from ..core.errors import InputError, check_positive
from ..core.geometry import Geometry
from ..core.picture import Picture
from ..core.progress import Progress, part, silent
from ..io.sources import ImageLike, ImageOptions, LabelsLike, as_labels, as_picture
from .model import CONFIDENCE, Objects, as_objects, in_memory, series_columns
from .relations import commonest_under, compartments, parents_of, related
from .sums import Sums, sums_of
from .surroundings import local_intensities

SECONDS = "time_s"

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
    within: LabelsLike | Objects | None = None,
    children: LabelsLike | Objects | None = None,
    nuclei: LabelsLike | Objects | None = None,
    ring: float | None = None,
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
    within
        Larger objects, such as cells, or drawn regions. It adds each object's `parent`, or 0, and
        that one's number of children. It also adds the intensities of the whole parent, as
        `cell_…`, and of the parent without any of the objects, as `cytoplasm_…`.
    children
        Smaller objects, such as spots. It adds how many `children` each object has.
    nuclei
        The nuclei of these objects. It adds the intensities `nucleus_…` and `cytoplasm_…`.
    ring
        A width in pixels. It adds the mean intensities of such a band round each object.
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
    table = measure_objects(objects, picture, progress, ring=ring)
    table = with_relations(table, objects, picture, within, children, nuclei)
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
    ring: float | None = None,
) -> pd.DataFrame:
    """Return the table of `measure`, with the objects' features. `kept` is as for `sums_of`."""
    geometry, shape = objects.geometry, objects.source.shape
    check_positive(ring, "width of the ring in pixels")
    sums = sums_of(objects.labels, geometry, picture, part(progress, 0, 0.6), kept)
    columns: dict[str, Any] = {"label": sums.labels}
    columns |= dict(zip(series_columns(geometry), sums.times, strict=True))
    if geometry.time_step and "t" in columns:
        columns[SECONDS] = columns["t"] * geometry.time_step
    columns |= _shape_columns(sums, geometry)
    if picture is not None:
        local = local_intensities(objects.labels, sums, picture, ring, kept, part(progress, 0.6, 1))
        for band, name in enumerate(picture.band_names or [""]):
            values = {f"intensity_{it}": value for it, value in sums.intensities(band).items()}
            values["intensity_median"] = local["median"][:, band]
            above = values["intensity_mean"] - local["background"][:, band]
            values["intensity_above_background"] = above
            values |= {"ring_intensity_mean": local["ring"][:, band]} if ring else {}
            columns |= {title + f"_{name}" * bool(name): it for title, it in values.items()}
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


def with_relations(
    table: pd.DataFrame,
    objects: Objects,
    picture: Picture,
    within: LabelsLike | Objects | None = None,
    children: LabelsLike | Objects | None = None,
    nuclei: LabelsLike | Objects | None = None,
) -> pd.DataFrame:
    """Add to the table of some objects the columns that `measure` gives for these arguments."""
    series = series_columns(picture.geometry)

    def add_intensities(key: str, parts: Mapping[str, Objects]) -> pd.DataFrame:
        joined = table
        for name, compartment in parts.items():
            more = measure_objects(compartment, picture).set_index(["label", *series])
            more = more.filter(regex="^(area|volume)$|^intensity_(mean|median|sum)")
            if f"{name}_{more.columns[0]}" not in joined:
                joined = joined.join(more.add_prefix(f"{name}_"), on=[key, *series])
        return joined

    if nuclei is not None:
        table = add_intensities("label", compartments(objects, related(nuclei, picture)))
    if within is not None:
        parents = related(within, picture)
        table = table.merge(parents_of(objects, parents), "left", ["label", *series])
        whole = Objects(parents.labels, parents.geometry)
        rest = compartments(parents, objects)["cytoplasm"]
        table = add_intensities("parent", {"cytoplasm": rest, "cell": whole})
    if children is not None:
        families = parents_of(related(children, picture), objects)
        counts = families.groupby(["parent", *series]).size().rename("children")
        table = table.join(counts, on=["label", *series])
        table["children"] = table["children"].fillna(0).astype(int)
    return table


def classes_of(objects: Objects, fill: AnyArray, names: Mapping[int, str]) -> pd.DataFrame:
    """Return a row for each object that the labels of a fill touch, with the commonest `class`."""
    best = commonest_under(objects, fill, with_zero=False).rename(columns={"other": "class"})
    if names:
        best["class"] = [names.get(label) or str(label) for label in best["class"].tolist()]
    return best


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
    """Return a row for each time point, even an empty one, with its objects' counts and means."""
    series, shape = series_columns(picture.geometry), picture.shape[: picture.geometry.series_ndim]
    is_measured = [dtype.kind == "f" for dtype in table.dtypes]
    names = [*table.columns[is_measured].drop(table.filter(regex=f"^centroid_|^{SECONDS}$"))]
    names += list(table.filter(["children"]))
    classes = sorted(table["class"].dropna().unique(), key=str) if "class" in table else []
    is_of = table["class"].to_numpy()[:, None] == classes if classes else np.empty((len(table), 0))
    values, rows = table[names].to_numpy(float), []
    groups = table.groupby(series).indices if series else {(): slice(None)}
    for time in np.ndindex(shape):
        chosen = groups.get(time[0] if len(time) == 1 else time, [])
        objects, counts = np.ma.masked_invalid(values[chosen]), is_of[chosen].sum(axis=0)
        means = objects.mean(axis=0).filled(np.nan)
        rows.append([*time, len(objects), *counts, *means, picture.unit or "pixel"])
    titles = [*(f"count_{name}" for name in classes), *(f"mean_{name}" for name in names)]
    return pd.DataFrame(rows, columns=[*series, "count", *titles, "unit"])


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


def _hull_properties(labels: Integers, names: list[str], geometry: Geometry) -> pd.DataFrame:
    """Measure objects one by one. One that lies in a plane of a volume has that plane's hull."""
    rows = []
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        mask = (labels[box] == label).view(np.uint8)
        mask = mask[0] if mask.ndim == 3 and len(mask) == 1 else mask
        columns = regionprops_table(mask, properties=names, spacing=geometry.spacing[-mask.ndim :])
        rows.append([columns[name][0] for name in names])
    return pd.DataFrame(rows, columns=names)


def _more_properties(objects: Objects, properties: Sequence[str]) -> pd.DataFrame:
    labels, geometry, tables = in_memory(objects.labels), objects.geometry, []
    hulls = [name for name in properties if name in ("feret_diameter_max", "solidity")]
    others = [name for name in properties if name not in (*hulls, "label")]
    for time in np.ndindex(labels.shape[: geometry.series_ndim]):
        # scikit-image keeps a list as long as the largest label, so the labels are renumbered.
        values, numbers = np.unique(labels[time], return_inverse=True)
        numbers += values[0] != 0
        try:
            columns = regionprops_table(numbers, None, ["label", *others], spacing=geometry.spacing)
            table = pd.DataFrame(columns).drop(columns="label")
            tables.append(
                table.join(_hull_properties(numbers, hulls, geometry)) if hulls else table
            )
        except (AttributeError, NotImplementedError) as error:
            raise InputError(f"scikit-image cannot measure {properties} here: {error}") from error
    return pd.concat(tables, ignore_index=True)
