"""`nearsets query` and `nearsets index`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import InputError
from .console import print_json, progress_bar, report
from .options import Epsilon, ImageFile, Json, OptionalWindow, Probes, Range, parse_probes

if TYPE_CHECKING:
    import pandas as pd

    from ..retrieval.index import FolderIndex, Update

FOLDER_HELP = "A folder of images. Its subfolders count too."
Cache = Annotated[
    Path | None,
    Option(help="Where indexes are kept. Default: NEARSETS_CACHE, or the user's cache folder."),
]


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
    value_range: Range = None,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """Rank the images of a folder by how near they are to an image."""
    from ..io.reading import read_image
    from ..io.sources import read_segment
    from ..retrieval.index import FolderIndex
    from ..retrieval.report import DEFAULT, RANKINGS, checked_rankings, csv_paths, write_rankings

    asked = ",".join(measure or [DEFAULT]).replace(" ", "").split(",")
    names = checked_rankings(RANKINGS if asked == ["all"] else asked)
    if output:
        csv_paths(output, names)  # refuses a bad name before the work
    chosen = parse_probes(probes)
    found = FolderIndex(folder, cache, probes=chosen, window=window, value_range=value_range)
    with progress_bar("Describing the query"):
        picture = read_image(image) if region else None
        mask = read_segment(region, picture.shape) if region and picture else None
        sought = found.prepare(picture or image, mask)
    if update:
        _update(found)
    with progress_bar("Ranking") as progress:
        rankings = found.rankings(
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
        write_rankings(output, rankings, inputs=[image, *filter(None, [region])])
    if json:
        listed = {k: at.attrs | {"results": at.to_dict("records")} for k, at in rankings.items()}
        print_json({"query": image, "rankings": listed, "skipped": found.skipped})
        return
    for ranking in rankings.values():
        _print_ranking(ranking)
    print_skipped(found.skipped)


def index(
    folder: Annotated[Path | None, Argument(help=FOLDER_HELP, show_default=False)] = None,
    size: Annotated[
        bool, Option("--size", help="Only show the cache's size: for FOLDER, or for all folders.")
    ] = False,
    clear: Annotated[
        bool, Option("--clear", help="Delete the indexes of FOLDER, or of all folders.")
    ] = False,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Describe the files on this dask.distributed cluster."),
    ] = None,
    probes: Probes = None,
    window: OptionalWindow = None,
    value_range: Range = None,
    cache: Cache = None,
    json: Json = False,
) -> None:
    """Describe what is new in a folder, so that queries are instant; or look after the cache."""
    from ..io.cache import cache_folder
    from ..retrieval import places
    from ..retrieval.index import FolderIndex

    def usage() -> dict[str, object]:
        sizes = [path.stat().st_size for path in places.index_files(folder, cache)]
        amount = {"bytes": sum(sizes)} if json else {"size": f"{sum(sizes) / 1e6:,.1f} MB"}
        return {"cache": cache_folder(cache), "indexes": len(sizes), **amount}

    if size or clear:
        before = usage()
        if clear:
            places.clear(folder, cache)
        report(before | {"cleared": clear or None}, json)
        return
    if folder is None:
        raise InputError("Name a folder to index, or ask for --size or --clear.")
    chosen = parse_probes(probes)
    found = FolderIndex(folder, cache, probes=chosen, window=window, value_range=value_range)
    done = _update(found, scheduler)
    counts = {"images": done.images, "read": done.read, "dropped": done.dropped}
    report(counts | {"skipped": done.skipped if json else len(done.skipped)} | usage(), json)
    if not json:
        print_skipped(done.skipped)


def _update(found: "FolderIndex", scheduler: str | None = None) -> "Update":
    with progress_bar("Indexing") as progress:
        return found.update(scheduler=scheduler, progress=progress)


def _print_ranking(ranking: "pd.DataFrame") -> None:
    from ..retrieval.report import printable, score_text, summary

    typer.echo(summary(ranking))
    for row, path in enumerate(ranking["path"]):
        typer.echo(f"{row + 1:>5}  {score_text(ranking, row):>7}  {printable(path)}")


def print_skipped(skipped: Mapping[str, str]) -> None:
    from ..retrieval.report import printable

    for path, reason in skipped.items():
        typer.echo(printable(f"Skipped {path}: {reason}"), err=True)
