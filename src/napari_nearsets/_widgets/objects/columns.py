"""How the measurements are headed and explained."""

from collections.abc import Collection

import pandas as pd

from ...objects.model import CONFIDENCE
from ..controls.table import Column

_NUMBER = "{:.5g}"
_SHARE = "{:.2f}"
_SHAPE = {
    "area": ("Area, {}²", _NUMBER, "The area of its pixels."),
    "volume": ("Volume, {}³", _NUMBER, "The volume of its voxels."),
    "equivalent_diameter": (
        "Diameter, {}",
        _NUMBER,
        "The diameter of a disc or a ball of its size.",
    ),
    "perimeter": ("Perimeter, {}", _NUMBER, "The length of its outline, with that of any holes."),
    "surface_area": ("Surface, {}²", _NUMBER, "The area of its surface."),
    "circularity": ("Circularity", _SHARE, "1 for a disc, and less for a long or ragged shape."),
    "sphericity": ("Sphericity", _SHARE, "1 for a ball, and less for a long or ragged shape."),
    "eccentricity": ("Eccentricity", _SHARE, "0 for a disc, and nearly 1 for a line."),
    "axis_major_length": ("Length, {}", _NUMBER, "The long axis of the ellipse that fits it."),
    "axis_minor_length": ("Width, {}", _NUMBER, "The short axis of the ellipse that fits it."),
    "touches_rim": ("On the border", "{}", "Whether the image's border may have cut it off."),
    "pixels": ("Pixels", "{:d}", "How many it has."),
    "time_s": ("Time, s", _NUMBER, "The seconds since the first frame."),
    "parent": ("Parent", "{:d}", "The label of the object that it lies in, or 0."),
    "parent_children": ("In its parent", "{:d}", "How many objects lie in that parent."),
    "children": ("Children", "{:d}", "How many of the smaller objects lie in it."),
    **{
        f"centroid_{axis}": (axis + ", {}", _NUMBER, "Its centre, from the first pixel's.")
        for axis in "zyx"
    },
}
_STATISTICS = {"mean": "Mean", "std": "SD", "min": "Min", "max": "Max", "sum": "Sum"}
_STATISTICS |= {"median": "Median", "above_background": "Above background"}
_RAW, _PART = "Of the image's raw values there.", "The size of that part of its parent."
_CONFIDENCE = Column(
    "≈ Confidence", _SHARE, "An estimate of the probability that it is a true object."
)
_GIVEN = {"status": "Whether you have accepted or corrected it, or it is as it was proposed."}
_FROM_FEATURES = "From the layer's features."
_SHOWN_FIRST = "^(area|volume)$|^intensity_mean"


def columns_of(
    table: pd.DataFrame, series: list[str], given: Collection[str], unit: str | None
) -> dict[str, Column]:
    """Head the columns. A dock shows only a few, so counts, size and intensities come first."""
    columns = {"label": Column("Label", "{:d}", "Its number in the layer.")}
    columns |= {name: Column(name, "{:d}", "Its time point or image, from 0.") for name in series}
    first = [*table.filter(["children", "parent"]), *table.filter(regex=_SHOWN_FIRST)]
    for name in map(str, [*first, *given, *table.columns.drop(["label", "unit", *series])]):
        if name == CONFIDENCE:
            columns[name] = _CONFIDENCE
        elif name in given:
            format = _NUMBER if table[name].dtype.kind == "f" else "{}"
            columns[name] = Column(name.capitalize(), format, _GIVEN.get(name, _FROM_FEATURES))
        elif name in _SHAPE:
            title, format, help = _SHAPE[name]
            columns[name] = Column(title.format(unit or "px"), format, help)
        else:
            part, _, rest = name.partition("intensity_") if "intensity_" in name else (name, "", "")
            statistic = next((it for it in _STATISTICS if rest.startswith(it)), "")
            channel = rest.removeprefix(statistic).removeprefix("_") or "intensity" * bool(rest)
            words = part.replace("_", " ").strip(), _STATISTICS.get(statistic), channel
            title = " ".join(filter(None, words))
            columns[name] = Column(title[0].upper() + title[1:], _NUMBER, _RAW if rest else _PART)
    return columns
