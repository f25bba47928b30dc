"""`nearsets duplicates`, `nearsets outliers` and `nearsets pick`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.progress import Progress
from .console import print_json, progress_bar
from .options import Json, Range
from .query import FOLDER_HELP, Cache, print_skipped

if TYPE_CHECKING:
    import pandas as pd

    from ..retrieval.index import FolderIndex

Folder = Annotated[Path, Argument(help=FOLDER_HELP, show_default=False)]
Output = Annotated[Path | None, Option("--output", "-o", help="Save the list as a CSV.")]


def duplicates(
    folder: Folder,
    other: Annotated[
        Path | None, Argument(help="List only the copies between FOLDER and this one.")
    ] = None,
    output: Output = None,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """List the groups of copies, even if resized, recompressed or turned. Nothing is deleted."""
    from ..retrieval.index import FolderIndex

    indexes = [FolderIndex(at, cache) for at in (folder, other) if at]
    second = indexes[1] if other else None
    _list(
        indexes, lambda at: indexes[0].duplicates(second, progress=at), "{group:>5}", output, json
    )


def outliers(
    folder: Folder,
    top: Annotated[int, Option("--top", "-n", min=0, help="How many images; 0 for all.")] = 20,
    output: Output = None,
    value_range: Range = None,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """List the images that are least like the rest of their folder, each with a reason."""
    from ..retrieval.index import FolderIndex

    index, line = FolderIndex(folder, cache, value_range=value_range), "{score:>6.1f}  {reason:<21}"
    _list([index], lambda at: index.outliers(progress=at).iloc[: top or None], line, output, json)


def pick(
    folder: Folder,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many images.")] = 10,
    output: Output = None,
    value_range: Range = None,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """Pick a few images to annotate, which together cover their folder."""
    from ..retrieval.index import FolderIndex
    from ..retrieval.report import picks_summary

    index, line = FolderIndex(folder, cache, value_range=value_range), "stands for {stands_for:>5}"
    picks = _list([index], lambda at: index.pick(count, progress=at), line, output, json)
    if picks["stands_for"].sum() < len(index):
        typer.echo(picks_summary(picks, len(index)), err=True)


def _list(
    indexes: list["FolderIndex"],
    work: Callable[[Progress], "pd.DataFrame"],
    line: str,
    output: Path | None,
    json: bool,
) -> "pd.DataFrame":
    from ..io.writing import check_output, write_table
    from ..retrieval.report import printable

    if output:
        check_output(output, suffixes=(".csv",))
    with progress_bar("Looking through the folder") as progress:
        table = work(progress)
    if output:
        write_table(output, table)
    rows = table.to_dict("records")
    skipped = {path: why for index in indexes for path, why in index.skipped.items()}
    if json:
        print_json({"results": rows, "skipped": skipped})
        return table
    lines = [f"{line.format_map(row)}  {printable(row['path'])}" for row in rows]
    typer.echo("\n".join(lines) or "There are no copies.")
    print_skipped(skipped)
    return table
