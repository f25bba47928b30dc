"""`nearsets evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import InputError
from .console import print_json, progress_bar, report
from .morphology import Entropy, Formula
from .options import Json, OptionalWindow, Probes, Range, parse_probes

if TYPE_CHECKING:
    from ..evaluation.batch import Match
    from ..evaluation.folder_scores import FolderScores

_NAMES = ("image", "labels")
_ESTIMATES = "Scores named expected_ are estimates from the images alone."


class Kind(StrEnum):
    OBJECTS = "objects"
    CLASSES = "classes"
    REGIONS = "regions"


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
    summary: Annotated[
        Path | None, Option(help="Save a CSV of the scores pooled, and as a mean over the images.")
    ] = None,
    kind: Annotated[
        Kind | None, Option(help="What the labels are. Default: inferred for each image.")
    ] = None,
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
    from ..evaluation.folder_scores import FolderScores, score_match
    from ..evaluation.references import REFERENCE_SUFFIXES
    from ..io.folders import images_in
    from ..io.writing import check_output, write_table

    if baseline and not reference:
        raise InputError("--baseline is for NPR, which needs a --reference.")
    targets = [at for at in (output, segments, summary) if at]
    if len({at.resolve() for at in targets}) < len(targets):
        raise InputError("--output, --segments and --summary are tables. Give each its own name.")
    matches, unmatched = matched(image, labels, reference or [])
    inputs = [image, labels, *(reference or [])]
    inputs += images_in(baseline, REFERENCE_SUFFIXES) if baseline else []
    for target in targets:
        check_output(target, inputs, suffixes=(".csv",))
    options = {
        "kind": kind and kind.value,
        "baseline": baseline,
        "ignore_zero": ignore_zero,
        "probes": parse_probes(probes),
        "window": window,
        "levels": "auto" if levels is None else levels,
        "object_width": object_width,
        "entropy": entropy.value,
        "value_range": value_range,
    }
    found = FolderScores(unmatched=unmatched)
    try:
        with progress_bar("Scoring") as progress:
            if is_folder(image):
                found.run(matches, options, output, bool(segments), progress)
            else:
                found.records.append(score_match(matches[0], options, True, progress))
    finally:  # an interrupted run keeps what it has
        for path, reason in found.skipped.items():
            typer.echo(f"nearsets: skipped {path}. {reason}", err=True)
        for saved, name in ((output, "images"), (segments, "segments"), (summary, "summary")):
            if saved and found.records:
                write_table(saved, getattr(found, name))
    if not found.records:
        raise InputError("None of the images could be scored.")
    if is_folder(image):
        _report_folder(found, json, with_rows=not output)
    else:
        report({name: at for name, at in found.rows[0].items() if name not in _NAMES}, json)
    if found.skipped:
        raise typer.Exit(1)


def _report_folder(found: "FolderScores", json: bool, with_rows: bool) -> None:
    summary = found.summary.set_index("score")
    if json:
        fields: dict[str, Any] = {"scores": found.rows, "unmatched": list(found.unmatched)}
        print_json(fields | {"summary": summary.to_dict("index"), "resumed": found.resumed})
        return
    if with_rows:
        typer.echo(found.worst_first.to_string(index=False, na_rep=""))
    counts = {"scored": len(found.records), "unmatched": len(found.unmatched)}
    report(counts | {"resumed": found.resumed or None}, as_json=False)
    if len(summary):
        shown = summary.drop(columns="is_estimate").rename_axis(None)
        typer.echo(shown.to_string(na_rep="", float_format="{:.4g}".format))
    if summary["is_estimate"].any():
        typer.echo(_ESTIMATES)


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
