"""How the measurements are headed and explained."""

import pandas as pd

from ..controls.table import Column

_NUMBER = "{:.5g}"
_SHARE = "{:.2f}"
_SHAPE = {
    "area": ("Area, {}²", _NUMBER, "That of its pixels."),
    "volume": ("Volume, {}³", _NUMBER, "That of its voxels."),
    "equivalent_diameter": ("Diameter, {}", _NUMBER, "That of a disc or a ball of its size."),
    "perimeter": ("Perimeter, {}", _NUMBER, "The length of its outline, with that of any holes."),
    "surface_area": ("Surface, {}²", _NUMBER, "The area of its surface."),
    "circularity": ("Circularity", _SHARE, "1 for a disc, and less for a long or ragged shape."),
    "sphericity": ("Sphericity", _SHARE, "1 for a ball, and less for a long or ragged shape."),
    "eccentricity": ("Eccentricity", _SHARE, "0 for a disc, and nearly 1 for a line."),
    "axis_major_length": ("Length, {}", _NUMBER, "The long axis of the ellipse that fits it."),
    "axis_minor_length": ("Width, {}", _NUMBER, "The short axis of the ellipse that fits it."),
    "touches_rim": ("On the rim", "{}", "Whether the image's rim may have cut it off."),
    "pixels": ("Pixels", "{:d}", "How many it has."),
    **{
        f"centroid_{at}": (at + ", {}", _NUMBER, "Its centre, from the first pixel's.")
        for at in "zyx"
    },
}
_STATISTICS = {"mean": "Mean", "std": "SD", "min": "Min", "max": "Max", "sum": "Sum"}
_CONFIDENCE = Column("≈ Confidence", _SHARE, "An estimate of the chance that it is a true object.")


def is_measured(name: object) -> bool:
    """Whether a column of a layer's features is one that measuring makes anew."""
    starts = tuple(f"intensity_{statistic}" for statistic in _STATISTICS)
    return name in _SHAPE or name in ("label", "unit") or str(name).startswith(starts)


def columns_of(table: pd.DataFrame, series: list[str], unit: str | None) -> dict[str, Column]:
    """Size and mean intensities come first, since a dock shows only a few."""
    columns = {"label": Column("Label", "{:d}", "Its number in the layer.")}
    columns |= {name: Column(name, "{:d}", "Its time point or image, from 0.") for name in series}
    first = [name for name in table if name in ("area", "volume") or "intensity_mean" in str(name)]
    given = [name for name in table if not is_measured(name) and name not in series]
    for name in map(str, [*first, *given, *table.columns.drop(["label", "unit", *series])]):
        if name in _SHAPE:
            title, format, help = _SHAPE[name]
            columns[name] = Column(title.format(unit or "px"), format, help)
        elif is_measured(name):
            _, statistic, *channel = name.split("_", 2)
            title = " ".join([_STATISTICS.get(statistic, statistic), *(channel or ["intensity"])])
            columns[name] = Column(title, _NUMBER, "Of the image's raw values within it.")
        elif name == "confidence_estimate":
            columns[name] = _CONFIDENCE
        else:
            format = _NUMBER if table[name].dtype.kind == "f" else "{}"
            columns[name] = Column(name.capitalize(), format, "From the layer's features.")
    return columns
