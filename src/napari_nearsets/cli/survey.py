"""`nearsets duplicates`, `nearsets outliers` and `nearsets pick`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from .console import print_json, progress_bar
from .options import Json, check_outputs, takes_image
from .query import FOLDER_HELP, Cache, print_skipped

if TYPE_CHECKING:
    import pandas as pd

    from ..io.sources import ImageOptions
    from ..retrieval.index import FolderIndex

Folder = Annotated[Path, Argument(help=FOLDER_HELP, show_default=False)]
Output = Annotated[Path | None, Option("--output", "-o", help="Save the list as a CSV.")]


@takes_image
def duplicates(
    folder: Folder,
    other: Annotated[
        Path | None, Argument(help="List only the copies between FOLDER and this one.")
    ] = None,
    output: Output = None,
    cache: Cache = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """List the groups of copies, even if resized, recompressed or turned. Nothing is deleted."""
    from ..retrieval.index import FolderIndex

    indexes = [FolderIndex(path, cache, **image_options) for path in (folder, other) if path]
    _list(
        indexes, partial(FolderIndex.duplicates, *indexes), "{group:>5}  {advice:<4}", output, json
    )


@takes_image
def outliers(
    folder: Folder,
    top: Annotated[int, Option("--top", "-n", min=0, help="How many images; 0 for all.")] = 20,
    output: Output = None,
    cache: Cache = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """List the images that are least like the rest of their folder, each with a reason."""
    from ..retrieval.index import FolderIndex

    index = FolderIndex(folder, cache, **image_options)
    _list([index], index.outliers, "{score:>6.1f}  {reason:<21}", output, json, top)


@takes_image
def pick(
    folder: Folder,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many images.")] = 10,
    output: Output = None,
    cache: Cache = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Pick a few images to annotate, which together cover their folder."""
    from ..retrieval.index import FolderIndex
    from ..retrieval.report import picks_summary

    index = FolderIndex(folder, cache, **image_options)
    picks = _list([index], partial(index.pick, count), "stands for {stands_for:>5}", output, json)
    if picks["stands_for"].sum() < len(index):
        typer.echo(picks_summary(picks, len(index)), err=True)


def _list(
    indexes: list["FolderIndex"],
    work: Callable[..., "pd.DataFrame"],
    line: str,
    output: Path | None,
    json: bool,
    top: int = 0,
) -> "pd.DataFrame":
    from ..io.writing import write_table
    from ..retrieval.report import printable

    check_outputs([], (output, ".csv"))
    with progress_bar("Looking through the folder") as progress:
        table = work(progress=progress).iloc[: top or None]
    if output:
        write_table(output, table)
    rows = table.to_dict("records")
    skipped = {path: why for index in indexes for path, why in index.skipped.items()}
    if json:
        print_json({"results": rows, "skipped": skipped})
    else:
        rows = [row | {"advice": "keep" * row.get("keep", 0)} for row in rows]
        lines = [f"{line.format_map(row)}  {printable(row['path'])}" for row in rows]
        typer.echo("\n".join(lines) or "There are no copies.")
        print_skipped(skipped)
    return table
