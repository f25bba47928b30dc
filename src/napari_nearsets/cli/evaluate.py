"""`nearsets evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import InputError
from ..core.progress import part
from .console import print_json, progress_bar, report
from .morphology import Entropy, Formula
from .options import Json, OptionalWindow, Probes, Range, parse_probes

if TYPE_CHECKING:
    import pandas as pd

    from ..evaluation.batch import Match

_NAMES = ("image", "labels")


def evaluate(
    image: Annotated[Path, Argument(help="An image, or a folder of them.")],
    labels: Annotated[Path, Argument(help="Its label image, or a folder matched by file name.")],
    reference: Annotated[
        list[Path] | None,
        Option(
            "--reference",
            "-r",
            help="Ground truth: a label image, a BSDS .mat file, or a folder. May be repeated.",
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save a CSV with a row for each image.")
    ] = None,
    segments: Annotated[Path | None, Option(help="Save a CSV with a row for each segment.")] = None,
    baseline: Annotated[
        Path | None, Option(metavar="FOLDER", help="Other images' references, for NPR.")
    ] = None,
    ignore_zero: Annotated[
        bool, Option("--ignore-zero", help="0 in a reference is not labelled, and is left out.")
    ] = False,
    probes: Probes = None,
    window: OptionalWindow = None,
    levels: Annotated[
        int | None, Option(help="Into how many steps each probe is cut. Default: automatic.")
    ] = None,
    object_width: Annotated[
        float | None, Option(help="How wide the objects are, in pixels. Default: automatic.")
    ] = None,
    entropy: Formula = Entropy.SHANNON,
    value_range: Range = None,
    json: Json = False,
) -> None:
    """Score a segmentation, or a folder of them, with or without ground truth."""
    import pandas as pd

    from ..evaluation.references import REFERENCE_SUFFIXES
    from ..io.folders import images_in
    from ..io.writing import check_output, write_table

    if baseline and not reference:
        raise InputError("--baseline is for NPR, which needs a --reference.")
    if output and segments and output.resolve() == segments.resolve():
        raise InputError("--output and --segments are two tables. Give each its own name.")
    matches, unmatched = matched(image, labels, reference or [])
    inputs = [image, labels, *(reference or [])]
    inputs += images_in(baseline, REFERENCE_SUFFIXES) if baseline else []
    for target in filter(None, (output, segments)):
        check_output(target, inputs, suffixes=(".csv",))
    options = {
        "baseline": baseline,
        "ignore_zero": ignore_zero,
        "probes": parse_probes(probes),
        "window": window,
        "levels": "auto" if levels is None else levels,
        "object_width": object_width,
        "entropy": entropy.value,
        "value_range": value_range,
    }
    rows, tables = _score(matches, options, skip_errors=is_folder(image))
    if output:
        write_table(output, pd.DataFrame(rows))
    if segments:
        write_table(segments, pd.concat(tables))
    if not is_folder(image):
        report({name: value for name, value in rows[0].items() if name not in _NAMES}, json)
    elif json:
        print_json({"scores": rows, "unmatched": list(unmatched)})
    elif output:
        report({"scored": len(rows), "unmatched": len(unmatched)}, as_json=False)
    else:
        typer.echo(pd.DataFrame(rows).to_string(index=False, na_rep=""))
    if len(rows) < len(matches):
        raise typer.Exit(1)


def matched(
    image: Path, labels: Path, references: list[Path]
) -> tuple[list["Match"], dict[Path, str]]:
    from ..evaluation.batch import Match, match_folders

    for path in (image, labels, *references):
        if not (path.exists() or path.parent.is_file()):
            raise InputError(f"There is no file or folder {path}.")
        if is_folder(path) != is_folder(image):
            raise InputError(f"Give all files or all folders, not both {image} and {path}.")
    if not is_folder(image):
        return [Match(image, labels, tuple(references))], {}
    matches, unmatched = match_folders(image, labels, references)
    for path, reason in unmatched.items():
        typer.echo(f"nearsets: unmatched {path}: {reason}.", err=True)
    if not matches:
        raise InputError(f"No image in {image} has labels of the same name in {labels}.")
    return matches, unmatched


def is_folder(path: Path) -> bool:
    from ..io.zarrs import is_zarr

    return path.is_dir() and not is_zarr(path)


def _score(
    matches: list["Match"], options: dict[str, Any], *, skip_errors: bool
) -> tuple[list[dict[str, Any]], list["pd.DataFrame"]]:
    """Each match's scores and its table of segments. In a folder, a bad file stops no other."""
    from ..evaluation import evaluator

    rows, tables = [], []
    with progress_bar("Scoring") as progress:
        for done, match in enumerate(matches):
            own = options if match.references else options | {"baseline": None}
            share = part(progress, done / len(matches), (done + 1) / len(matches))
            try:
                found = evaluator.evaluate(
                    match.image, match.labels, references=match.references, progress=share, **own
                )
            except InputError as error:
                if not skip_errors:
                    raise
                typer.echo(f"nearsets: skipped {match.image}. {error}", err=True)
                continue
            names: dict[str, Any] = {"image": str(match.image), "labels": str(match.labels)}
            rows.append(names | found.summary() | {"window": found.window, "caveat": found.caveat})
            tables.append(found.segments.assign(**names)[[*_NAMES, *found.segments]])
    if not rows:
        raise InputError("None of the images could be scored.")
    return rows, tables
