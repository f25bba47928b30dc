"""`nearsets query` and `nearsets index`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import InputError
from .console import print_json, progress_bar, report
from .options import (
    Epsilon,
    ImageFile,
    Json,
    OptionalWindow,
    Probes,
    Scheduler,
    check_outputs,
    parse_probes,
    takes_image,
)

if TYPE_CHECKING:
    from ..io.sources import ImageOptions

FOLDER_HELP = "A folder of images. Its subfolders count too."
Cache = Annotated[
    Path | None,
    Option(help="Where indexes are kept. Default: NEARSETS_CACHE, or the user's cache folder."),
]


@takes_image
def query(
    image: ImageFile,
    folder: Annotated[Path, Argument(help=FOLDER_HELP, show_default=False)],
    top: Annotated[int, Option("--top", "-n", min=0, help="How many results; 0 for all.")] = 20,
    measure: Annotated[
        list[str] | None,
        Option(
            "--measure",
            "-m",
            help="likeness (the default), tnm, thd, thm or nnm; several with commas, or all.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Save a CSV here; for several measures, NAME-MEASURE.csv."),
    ] = None,
    region: Annotated[
        Path | None, Option(help="Labels or a mask of IMAGE: find images that contain this part.")
    ] = None,
    right: Annotated[list[Path] | None, Option(help="A wanted result. Repeat for more.")] = None,
    wrong: Annotated[list[Path] | None, Option(help="An unwanted result. Repeat for more.")] = None,
    shortlist: Annotated[
        int, Option(min=0, help="How many images tnm, thd, thm and nnm rank; 0 for all.")
    ] = 200,
    probes: Probes = None,
    window: OptionalWindow = None,
    epsilon: Epsilon = None,
    update: Annotated[bool, Option(help="Look for new files first.")] = True,
    cache: Cache = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Rank the images of a folder by how near they are to an image."""
    from ..comparison.measures import checked_measures
    from ..io.sources import read_segment
    from ..retrieval.index import FolderIndex
    from ..retrieval.report import DEFAULT, RANKINGS, printable, score_text, summary, write_rankings

    asked = ",".join(measure or [DEFAULT]).replace(" ", "").split(",")
    names = checked_measures(None if asked == ["all"] else asked, RANKINGS)
    check_outputs([], (output, ".csv"))
    index = FolderIndex(folder, cache, probes=parse_probes(probes), window=window, **image_options)
    with progress_bar("Searching") as progress:
        mask = region and read_segment(region, index.settings.picture(image).shape)
        sought = index.prepare(image, mask)
        if update:
            index.update(progress=progress)
        rankings = index.rankings(
            sought,
            names,
            top=top or None,
            right=right or (),
            wrong=wrong or (),
            epsilon=epsilon,
            shortlist=shortlist or None,
            progress=progress,
        )
    if output:
        write_rankings(output, rankings)
    if json:
        listed = {
            name: table.attrs | {"results": table.to_dict("records")}
            for name, table in rankings.items()
        }
        print_json({"query": image, "rankings": listed, "skipped": index.skipped})
        return
    for table in rankings.values():
        typer.echo(summary(table))
        for row, path in enumerate(table["path"]):
            typer.echo(f"{row + 1:>5}  {score_text(table, row):>7}  {printable(path)}")
    print_skipped(index.skipped)


@takes_image
def index(
    folder: Annotated[Path | None, Argument(help=FOLDER_HELP, show_default=False)] = None,
    size: Annotated[
        bool, Option("--size", help="Only show the cache's size: for FOLDER, or for all folders.")
    ] = False,
    clear: Annotated[
        bool, Option("--clear", help="Delete the indexes of FOLDER, or of all folders.")
    ] = False,
    scheduler: Scheduler = None,
    probes: Probes = None,
    window: OptionalWindow = None,
    cache: Cache = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Describe what is new in a folder, so that queries are instant; or look after the cache."""
    from ..io.cache import cache_folder
    from ..retrieval.index import FolderIndex
    from ..retrieval.store import delete, index_files

    fields: dict[str, object] = {}
    if not (size or clear):
        if folder is None:
            raise InputError("Name a folder to index, or ask for --size or --clear.")
        chosen = FolderIndex(
            folder, cache, probes=parse_probes(probes), window=window, **image_options
        )
        with progress_bar("Indexing") as progress:
            done = chosen.update(scheduler=scheduler, progress=progress)
        fields |= vars(done)
        if not json:
            fields["skipped"] = len(done.skipped)
            print_skipped(done.skipped)
    files = index_files(folder, cache)
    total = sum(path.stat().st_size for path in files)
    fields |= {"cache": cache_folder(cache), "indexes": len(files)}
    fields |= {"bytes": total} if json else {"size": f"{total / 1e6:,.1f} MB"}
    if clear:
        for path in files:
            delete(path)
    report(fields | {"cleared": clear or None}, json)


def print_skipped(skipped: dict[str, str]) -> None:
    from ..retrieval.report import printable

    for path, reason in skipped.items():
        typer.echo(printable(f"Skipped {path}: {reason}"), err=True)
