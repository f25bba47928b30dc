"""`nearsets diff`: what changed between two takes of one scene."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..core.errors import InputError
from .console import print_json, progress_bar, report
from .options import Figure, Json, LabelsOutput

CHANGED = 3
"""The exit status, since 1 stands for bad input and 2 for a bad command line."""


def diff(
    first: Annotated[Path, Argument(help="An image file. Results lie on its pixels.")],
    second: Annotated[Path, Argument(help="Another take of the same scene.")],
    output: LabelsOutput = None,
    strengths: Annotated[
        Path | None, Option("--map", help="Save the strength of change at each pixel, as .tif.")
    ] = None,
    table: Annotated[Path | None, Option(help="Save a CSV with a row for each region.")] = None,
    figure: Figure = None,
    threshold: Annotated[
        float | None, Option(help="The least strength, in units of the noise. Default: 5.")
    ] = None,
    align: Annotated[bool, Option(help="Align them, or take them as they lie.")] = True,
    axes: Annotated[
        str | None, Option(help="What a stack's axes are, such as tyx. Default: as the file says.")
    ] = None,
    exit_code: Annotated[
        bool, Option("--exit-code", help=f"Exit with status {CHANGED} if anything changed.")
    ] = False,
    json: Json = False,
) -> None:
    """Align two takes of one scene, and list the regions that changed."""
    from ..comparison.differences import DEFAULT_THRESHOLD, differences
    from ..comparison.figure import save_differences
    from ..io.writing import LABEL_SUFFIXES, check_output, write_labels, write_maps, write_table

    kinds = LABEL_SUFFIXES, (".tif", ".tiff"), (".csv",), (".png",)
    targets = [
        check_output(path, [first, second], suffixes=suffixes).resolve()
        for path, suffixes in zip((output, strengths, table, figure), kinds, strict=True)
        if path
    ]
    if len(set(targets)) < len(targets):
        raise InputError("Two outputs have one name. Give each its own.")
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    with progress_bar("Comparing") as progress:
        found = differences(
            first, second, threshold=threshold, align=align, axes=axes, progress=progress
        )
    if output:
        write_labels(output, found.labels, geometry=found.first.geometry)
    if strengths:
        write_maps(strengths, found.map[..., None], ["strength"], found.first.geometry)
    if table:
        write_table(table, found.regions)
    if figure:
        save_differences(figure, found, [first.name, second.name])
    if json:
        rows = found.regions.to_dict("records")
        print_json(found.summary() | {"transform": found.transform, "table": rows})
    else:
        report(found.texts(), as_json=False)
        if len(found.regions) and not table:
            typer.echo(found.regions.to_string(index=False, float_format="{:.4g}".format))
    if exit_code and len(found.regions):
        raise typer.Exit(CHANGED)
