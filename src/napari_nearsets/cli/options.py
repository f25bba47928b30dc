"""The arguments and options that several commands take, so that they read alike everywhere."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import InputError

ImageFile = Annotated[Path, Argument(metavar="IMAGE", help="An image file.", show_default=False)]
LabelsOutput = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        help="Save the labels here, as .tif, .ome.tif, .ome.zarr or .png, "
        "or as outlines in .zip (ImageJ) or .geojson (QuPath).",
    ),
]
Window = Annotated[int, Option("--window", "-w", help="The side of a tile in pixels.")]
OptionalWindow = Annotated[
    int | None, Option("--window", "-w", help="The side of a tile in pixels. Default: automatic.")
]
Probes = Annotated[
    list[str] | None,
    Option(
        "--probes",
        "-p",
        help="A set or probes, with weights if you like: near18, or grey,luv_u=4. "
        "`nearsets probes` lists them.",
    ),
]
Levels = Annotated[int, Option(help="Into how many steps each probe is cut.")]
Epsilon = Annotated[
    float | None,
    Option("--epsilon", "-e", help="How far apart alike tiles may be. Default: set by the probes."),
]
Range = Annotated[
    tuple[float, float] | None,
    Option("--range", metavar="LOW HIGH", help="The raw values that count as black and white."),
]
Background = Annotated[
    int | None,
    Option(
        help="For objects, the label that is none. Default: the one named background, or else "
        "the lowest, unless it is rare."
    ),
]
Figure = Annotated[Path | None, Option(help="Save the pictures and their numbers as one PNG.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def parse_probes(texts: list[str] | None) -> dict[str, float] | None:
    """
    >>> parse_probes(["grey, luv_u=4", "shannon"])
    {'grey': 1.0, 'luv_u': 4.0, 'shannon': 1.0}
    """
    if not texts:
        return None
    weights = {}
    for entry in filter(str.strip, ",".join(texts).split(",")):
        name, _, weight = (part.strip() for part in entry.partition("="))
        try:
            weights[name] = float(weight or 1)
        except ValueError:
            raise InputError(f"The weight of {name!r} must be a number, not {weight!r}.") from None
    return weights
