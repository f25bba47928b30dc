"""`nearsets diff`: what changed between two images of one scene."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import InputError
from .console import print_json, progress_bar, report, report_left_out
from .options import (
    Epsilon,
    Figure,
    Json,
    LabelsOutput,
    Probes,
    Scheduler,
    Window,
    check_outputs,
    parse_probes,
    takes_image,
)

if TYPE_CHECKING:
    from ..io.sources import ImageOptions

CHANGED = 3
"""The exit status for a change, since 1 stands for bad input and 2 for a bad command line."""


@takes_image
def diff(
    first: Annotated[Path, Argument(help="An image, on whose pixels results lie, or a folder.")],
    second: Annotated[Path, Argument(help="Another of the same scene, or a folder of those.")],
    output: LabelsOutput = None,
    strengths: Annotated[
        Path | None, Option("--map", help="Save the strength of change at each pixel, as .tif.")
    ] = None,
    table: Annotated[
        Path | None, Option(help="Save a CSV of the regions, or of the pairs.")
    ] = None,
    figure: Figure = None,
    threshold: Annotated[float, Option(help="The least strength, in units of the noise.")] = 5,
    align: Annotated[bool, Option(help="Align them, or take them as they lie.")] = True,
    turn: Annotated[
        bool, Option(help="Allow for a turn, a scale and a warp, or a shift alone.")
    ] = True,
    gain: Annotated[bool, Option(help="Allow for another gain.")] = True,
    offset: Annotated[bool, Option(help="Allow for another offset.")] = True,
    smallest: Annotated[int, Option(min=1, help="The least number of pixels in a region.")] = 4,
    ignore: Annotated[Path | None, Option(help="A mask of an area to leave out.")] = None,
    probes: Probes = None,
    window: Window = 10,
    epsilon: Epsilon = None,
    exit_code: Annotated[
        bool, Option("--exit-code", help=f"Exit with status {CHANGED} if anything changed.")
    ] = False,
    scheduler: Scheduler = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Align two images of one scene, or those of two folders, and list what changed."""
    from ..comparison.differences import differences
    from ..comparison.figure import save_differences
    from ..folders.pairing import is_folder
    from ..io.writing import write_labels, write_maps, write_table

    options: dict[str, Any] = {"threshold": threshold, "align": align and (turn or "shift")}
    options["exposure"] = (gain and offset) or ("gain" if gain else offset and "offset")
    options |= {"smallest": smallest, "ignore": ignore, "probes": parse_probes(probes)}
    options |= {"window": window, "epsilon": epsilon, **image_options}
    if is_folder(first) or is_folder(second):
        if output or strengths or figure:
            raise InputError("For folders, only --table is saved. Give one pair for the rest.")
        _diff_folders(first, second, table, exit_code, json, options | {"scheduler": scheduler})
        return
    if scheduler:
        raise InputError("--scheduler shares out the pairs of two folders. Leave it out for one.")
    outputs = (output, ""), (strengths, ".tif .tiff"), (table, ".csv"), (figure, ".png")
    check_outputs([first, second, ignore], *outputs)
    with progress_bar("Comparing") as progress:
        changes = differences(first, second, progress=progress, **options)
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
    if exit_code and not changes.is_unchanged:
        raise typer.Exit(CHANGED)


def _diff_folders(
    first: Path,
    second: Path,
    table: Path | None,
    exit_code: bool,
    json: bool,
    options: dict[str, Any],
) -> None:
    from ..folders.changes import differences_in_folders
    from ..io.writing import write_table
    from ..retrieval.report import printable

    check_outputs([], (table, ".csv"))
    with progress_bar("Comparing the folders") as progress:
        done = differences_in_folders(first, second, progress=progress, **options)
    if table:
        write_table(table, done.pairs)
    if json:
        print_json({"pairs": done.pairs.to_dict("records"), "unmatched": list(done.unmatched)})
    else:
        for path, share, verdict in done.pairs[["first", "changed_share", "verdict"]].to_numpy():
            percent = "" if math.isnan(share or 0) else f"{share or 0:.2%}"
            typer.echo(f"{percent:>7}  {printable(path)}: {verdict}")
    report_left_out(done)
    if exit_code and not done.is_unchanged:
        raise typer.Exit(CHANGED)
