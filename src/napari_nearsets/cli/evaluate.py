"""`nearsets evaluate` and `nearsets measure`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from ..core.errors import InputError
from .console import print_json, progress_bar, report, report_left_out
from .options import (
    ExcludeBorder,
    Formula,
    Json,
    Keep,
    OptionalWindow,
    Probes,
    Scheduler,
    check_outputs,
    parse_limits,
    parse_probes,
    takes_assay,
    takes_image,
)

if TYPE_CHECKING:
    from ..io.sources import ImageOptions


@takes_image
def evaluate(
    image: Annotated[Path, Argument(help="An image, or a folder of them.")],
    labels: Annotated[
        list[Path],
        Argument(
            help="Its label image, or a folder matched by file name. Give several to compare."
        ),
    ],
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
    differences: Annotated[
        Path | None, Option(help="Save a CSV of the paired differences between the segmenters.")
    ] = None,
    kind: Annotated[
        Literal["objects", "classes", "regions"] | None,
        Option(help="What the labels are. Default: inferred for each image."),
    ] = None,
    baseline: Annotated[
        Path | None, Option(metavar="FOLDER", help="Other images' references, for NPR.")
    ] = None,
    ignore: Annotated[
        int | None, Option(help="A label of the references, such as 255, that is not judged.")
    ] = None,
    tolerance: Annotated[
        float | None, Option(help="For the surface Dice, in the image's unit. Default: a pixel.")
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
    entropy: Formula = "shannon",
    scheduler: Scheduler = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Score a segmentation, or a folder of them, with or without ground truth."""
    from ..folders.pairing import is_folder
    from ..folders.scoring import evaluate_folder
    from ..io.writing import write_table

    if baseline and not reference:
        raise InputError("--baseline is for NPR, which needs a --reference.")
    if differences and not labels[1:]:
        raise InputError("--differences compares segmenters. Give the labels of two or more.")
    tables = {"segments": segments, "summary": summary, "differences": differences}
    check_outputs([], *((path, ".csv") for path in (output, *tables.values())))
    with progress_bar("Scoring") as progress:
        scores = evaluate_folder(
            image,
            labels,
            references=reference or (),
            output=output,
            segments=bool(segments),
            scheduler=scheduler,
            progress=progress,
            kind=kind,
            baseline=baseline,
            ignore=ignore,
            ignore_zero=ignore_zero,
            tolerance=tolerance,
            probes=parse_probes(probes),
            window=window,
            levels="auto" if levels is None else levels,
            object_width=object_width,
            entropy=entropy,
            **image_options,
        )
    for title, path in tables.items():
        if path:
            write_table(path, getattr(scores, title))
    pooled, gaps = scores.summary, scores.differences
    if not is_folder(image) and not labels[1:]:
        report(next(iter(scores.records.values())).notes["row"], json)
    elif json:
        rows = {"scores": scores.rows, "unmatched": list(scores.unmatched)}
        listed: dict[str, object] = {
            "summary": pooled.to_dict("records"),
            "differences": gaps.to_dict("records"),
        }
        if "segmenter" not in pooled:
            listed = {"summary": pooled.set_index("score").to_dict("index")}
        print_json(rows | listed | {"resumed": scores.resumed})
    else:
        if not output:
            typer.echo(scores.worst_first.to_string(index=False, na_rep=""))
        counts = {"scored": len(scores.records), "unmatched": len(scores.unmatched)}
        report(counts | {"resumed": scores.resumed or None}, as_json=False)
        for table in filter(len, (pooled, gaps)):
            shown = table.drop(columns="is_estimate")
            typer.echo(shown.to_string(index=False, na_rep="", float_format="{:.4g}".format))
        if pooled["is_estimate"].any():
            typer.echo("Scores named expected_ are estimates from the images alone.")
    report_left_out(scores)


@takes_assay
@takes_image
def measure(
    image: Annotated[Path, Argument(help="An image, or a folder of them.")],
    labels: Annotated[
        Path, Argument(help="Its objects, as labels or outlines, or a folder matched by file name.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save a CSV with a row for each object.")
    ] = None,
    images: Annotated[
        Path | None, Option(help="Save a CSV with each image's count and means.")
    ] = None,
    background: Annotated[
        int | None, Option(help="The label that is no object. Default: 0, or that of a fill.")
    ] = None,
    keep: Keep = None,
    exclude_border: ExcludeBorder = False,
    properties: Annotated[
        list[str] | None,
        Option("--property", help="One more of scikit-image's, such as solidity. May be repeated."),
    ] = None,
    classifier: Annotated[
        Path | None, Option(help="Give each object its class by this saved classifier.")
    ] = None,
    scheduler: Scheduler = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
    assay: dict[str, Any],
) -> None:
    """Count objects and measure their size, shape and intensity, in an image or a folder."""
    from ..annotation.classifier import load_classifier
    from ..folders.pairing import is_folder
    from ..folders.scoring import measure_folder
    from ..io.writing import write_table

    check_outputs([], (output, ".csv"), (images, ".csv"))
    with progress_bar("Measuring") as progress:
        done = measure_folder(
            image,
            labels,
            background=background,
            limits=parse_limits(keep, exclude_border),
            properties=properties or (),
            classifier=classifier and load_classifier(classifier),
            **assay,
            scheduler=scheduler,
            progress=progress,
            **image_options,
        )
    objects, counts = done.table("objects"), done.table("images")
    for path, table in ((output, objects), (images, counts)):
        if path:
            write_table(path, table)
    if json:
        records = {"images": counts.to_dict("records"), "objects": objects.to_dict("records")}
        print_json(records | {"unmatched": list(done.unmatched)})
    elif output or images:
        report({"images": len(done.records), "objects": len(objects)}, as_json=False)
    else:
        shown = counts if is_folder(image) else objects.drop(columns=["image", "labels"])
        typer.echo(shown.to_string(index=False, na_rep="") if len(shown) else "No objects.")
    report_left_out(done)
