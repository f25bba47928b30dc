"""`nearsets diff`: what changed between two images of one scene."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from .console import print_json, progress_bar, report
from .options import Figure, Json, LabelsOutput, check_outputs, takes_image

if TYPE_CHECKING:
    from ..io.sources import ImageOptions

CHANGED = 3
"""The exit status for a change, since 1 stands for bad input and 2 for a bad command line."""


@takes_image
def diff(
    first: Annotated[Path, Argument(help="An image file. Results lie on its pixels.")],
    second: Annotated[Path, Argument(help="Another image of the same scene.")],
    output: LabelsOutput = None,
    strengths: Annotated[
        Path | None, Option("--map", help="Save the strength of change at each pixel, as .tif.")
    ] = None,
    table: Annotated[Path | None, Option(help="Save a CSV with a row for each region.")] = None,
    figure: Figure = None,
    threshold: Annotated[float, Option(help="The least strength, in units of the noise.")] = 5,
    align: Annotated[bool, Option(help="Align them, or take them as they lie.")] = True,
    exit_code: Annotated[
        bool, Option("--exit-code", help=f"Exit with status {CHANGED} if anything changed.")
    ] = False,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Align two images of one scene, and list the regions that changed."""
    from ..comparison.differences import differences
    from ..comparison.figure import save_differences
    from ..io.writing import write_labels, write_maps, write_table

    outputs = (output, ""), (strengths, ".tif .tiff"), (table, ".csv"), (figure, ".png")
    check_outputs([first, second], *outputs)
    with progress_bar("Comparing") as progress:
        changes = differences(
            first, second, threshold=threshold, align=align, progress=progress, **image_options
        )
    if output:
        write_labels(output, changes.labels, geometry=changes.first.geometry)
    if strengths:
        write_maps(strengths, changes.map[..., None], ["strength"], changes.first.geometry)
    if table:
        write_table(table, changes.regions)
    if figure:
        save_differences(figure, changes, [first.name, second.name])
    if json:
        rows = changes.regions.to_dict("records")
        print_json(changes.summary() | {"transform": changes.transform, "table": rows})
    else:
        report(changes.texts(), as_json=False)
        if len(changes.regions) and not table:
            typer.echo(changes.regions.to_string(index=False, float_format="{:.4g}".format))
    if exit_code and len(changes.regions):
        raise typer.Exit(CHANGED)
