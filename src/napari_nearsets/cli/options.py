"""The arguments and options that several commands take, so that they read alike everywhere."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, cast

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
_IMAGE_OPTIONS = {
    "channels": Annotated[
        list[str] | None,
        Option(
            "--channels",
            "--channel",
            "-c",
            help="The channels to use, by name or by number from 0: DAPI, or 0,2. Default: all.",
        ),
    ],
    "axes": Annotated[
        str | None, Option(help="What a stack's axes are, such as tyx. Default: as the file says.")
    ],
    "spacing": Annotated[
        str | None,
        Option(help="A pixel's size, as 0.3 or as Z,Y,X. Default: as the file says."),
    ],
    "unit": Annotated[str | None, Option(help="The unit of the spacing, such as um.")],
    "value_range": Range,
}
Background = Annotated[
    int | None,
    Option(
        help="For objects, the label that is none. Default: the one named background, or else "
        "the lowest, unless it is rare."
    ),
]
Keep = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN=LOW,HIGH",
        help="Keep only the objects within these limits: area=20,inf. May be repeated.",
    ),
]
ExcludeBorder = Annotated[
    bool,
    Option("--exclude-border", "--exclude-rim", help="Leave out objects on the image's border."),
]
Formula = Annotated[Literal["shannon", "pal"], Option(help="The entropy that the NSI uses.")]
Figure = Annotated[Path | None, Option(help="Save the pictures and their numbers as one PNG.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this dask cluster, which must see the same files."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def takes_image(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for an image. Those that are used arrive as `image_options`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: value for name in _IMAGE_OPTIONS if (value := arguments.pop(name))}
        if "channels" in given:
            given["channels"] = [name.strip() for name in ",".join(given["channels"]).split(",")]
        if "spacing" in given:
            lengths = numbers(given["spacing"], "--spacing")
            given["spacing"] = lengths if lengths[1:] else lengths[0]
        command(**arguments, image_options=given)

    return _with_signature(with_options, "image_options", _IMAGE_OPTIONS)


def _with_signature(command: Any, bundle: str, options: Mapping[str, Any]) -> Callable[..., None]:
    """Show typer some options in place of the argument in which they are bundled."""
    parameters = dict(inspect.signature(command).parameters)
    del parameters[bundle]
    more = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in options.items()
    ]
    command.__signature__ = signature = inspect.Signature([*parameters.values(), *more])
    command.__annotations__ = {p.name: p.annotation for p in signature.parameters.values()}
    return cast(Callable[..., None], command)


def numbers(text: str, option: str) -> list[float]:
    try:
        return list(map(float, text.split(",")))
    except ValueError:
        raise InputError(
            f"{option} takes numbers with commas between them, not {text!r}."
        ) from None


def parse_limits(texts: list[str] | None, exclude_border: bool) -> dict[str, list[float | None]]:
    """Turn the texts of --keep into the `limits` of a job's settings.

    >>> parse_limits(["area=20,inf"], True)
    {'touches_rim': [0, 0], 'area': [20.0, None]}
    """
    limits: dict[str, list[float | None]] = {"touches_rim": [0, 0]} if exclude_border else {}
    for text in texts or ():
        column, _, ends = text.rpartition("=")
        given = numbers(ends, "--keep")
        if len(given) != 2 or not given[0] <= given[1] or column in limits:
            raise InputError(
                f"Give a column's limits once, low to high, as in area=20,inf, not {text!r}."
            )
        limits[column] = [end if math.isfinite(end) else None for end in given]
    return limits


def check_outputs(inputs: Iterable[Path | None], *outputs: tuple[Path | None, str]) -> None:
    """Refuse, before any work, outputs that are inputs, share a name, or end in a wrong suffix.

    Each output comes with its suffixes, which are those of labels if none is given.
    """
    from ..io.writing import LABEL_SUFFIXES, check_output

    read = list(filter(None, inputs))
    targets = [
        check_output(path, read, suffixes=suffixes.split() or LABEL_SUFFIXES).resolve()
        for path, suffixes in outputs
        if path
    ]
    if len(set(targets)) < len(targets):
        raise InputError("Two outputs have one name. Give each its own name.")


def parse_probes(texts: list[str] | None) -> dict[str, float] | None:
    """Turn the texts of --probes into weights by name.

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


_SOURCE = "a channel in which to find them, a file of labels or outlines, or a folder of those"
_ASSAY_OPTIONS = {
    "seeds": Annotated[
        str | None,
        Option(help=f"Nuclei, round each of which lies one cell: {_SOURCE}."),
    ],
    "within": Annotated[
        str | None, Option(help=f"Cells or regions, to give each object its parent: {_SOURCE}.")
    ],
    "children": Annotated[str | None, Option(help=f"Spots to count in each object: {_SOURCE}.")],
    "ring": Annotated[
        float | None, Option(help="Also measure a band of so many pixels round each object.")
    ],
    "link": Annotated[bool, Option("--link", help="Let each object keep its label through time.")],
}


def takes_assay(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that relate objects. Those that are used arrive as `assay`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: value for name in _ASSAY_OPTIONS if (value := arguments.pop(name))}
        command(**arguments, assay=given)

    return _with_signature(with_options, "assay", _ASSAY_OPTIONS)
