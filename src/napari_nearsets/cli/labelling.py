"""What the commands that label an image or a folder share."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ..core.cluster import connected
from ..core.errors import InputError
from .console import progress_bar, report

if TYPE_CHECKING:
    from ..annotation.labelling import Labeller


def run(
    labeller: "Labeller",
    source: Path,
    output: Path,
    *,
    table: Path | None,
    scheduler: str | None,
    inputs: list[Path],
    json: bool,
    strokes: Path | None = None,
) -> None:
    """Label an image, or each image of a folder or of a file with several."""
    from ..annotation.folder_run import plan
    from ..io.folders import images_in, is_image
    from ..io.writing import LABEL_SUFFIXES, check_output, write_table

    is_one = images_in(source) == [source] if source.exists() else is_image(source)
    if table and not (is_one and labeller.result == "objects"):
        raise InputError("--table is for the objects of one image. A folder gets its own tables.")
    with connected(scheduler) as client:
        labeller = replace(labeller, scheduler=client)
        if not is_one and source.exists():
            run_folder(labeller, plan(source, output, inputs), output, json)
            return
        picture, inputs = labeller.read(source), [source, *inputs]
        is_maps = labeller.result == "probabilities"
        check_output(output, inputs, suffixes=(".tif", ".tiff") if is_maps else LABEL_SUFFIXES)
        if table:
            check_output(table, inputs, suffixes=[".csv"])
        with progress_bar("Labelling") as progress:
            found = labeller.write(
                picture, output, {"strokes": strokes} if strokes else {}, progress
            )
    if table and found is not None:
        write_table(table, found)
    report({"written": str(output), "objects": None if found is None else len(found)}, json)


def run_folder(
    labeller: "Labeller",
    images: Mapping[str, Path],
    output: Path,
    json: bool,
    fields: Mapping[str, Any] | None = None,
    ending: str | None = None,
) -> None:
    """It ends with a summary, and with status 1 if an image was skipped."""
    from ..annotation.folder_run import label_folder

    with progress_bar("Labelling the folder") as progress:
        summary = label_folder(labeller, images, output, ending=ending, progress=progress)
    for name in summary.kept:
        typer.echo(
            f"nearsets: kept the output of {images[name]}, which may have been edited. "
            "Delete it to have it made again.",
            err=True,
        )
    for name, reason in summary.skipped.items():
        typer.echo(f"nearsets: skipped {images[name]}. {reason}", err=True)
    counts = {at: len(getattr(summary, at)) for at in ("written", "unchanged", "kept", "skipped")}
    found = {"objects": summary.objects, "tables": ", ".join(map(str, summary.tables)) or None}
    report({**(fields or {}), **counts, **found}, json)
    if summary.skipped:
        raise typer.Exit(1)
