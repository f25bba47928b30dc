"""`nearsets learn`, `apply` and `objects`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..core.errors import InputError
from ..core.progress import part
from .console import progress_bar, report, warn_if_turned
from .labelling import run
from .options import Background, Json, OptionalWindow, Probes, Range, parse_probes

Source = Annotated[Path, Argument(help="An image, or a folder of them with its subfolders.")]
Output = Annotated[
    Path,
    Option("--output", "-o", help="A .tif, .ome.tif, .ome.zarr or .png; for a folder, a folder."),
]
Table = Annotated[Path | None, Option(help="For one image, save a CSV with a row for each object.")]


def learn(
    files: Annotated[
        list[Path],
        Argument(metavar="IMAGE STROKES...", help="Each image, followed by its strokes."),
    ],
    output: Annotated[Path, Option("--output", "-o", help="Save it here, as .nearsets.")],
    name: Annotated[
        list[str] | None,
        Option(metavar="LABEL=NAME", help="What a label stands for: 2=nucleus. May be repeated."),
    ] = None,
    start: Annotated[
        Path | None,
        Option("--from", help="Add to this saved classifier, which may also be the output."),
    ] = None,
    window: OptionalWindow = None,
    probes: Probes = None,
    value_range: Range = None,
    json: Json = False,
) -> None:
    """Fit a classifier to strokes on any number of images, and save it."""
    from ..annotation.classifier import learn as fit
    from ..annotation.classifier import load_classifier
    from ..annotation.storage import SUFFIX
    from ..io.label_files import read_label_names
    from ..io.writing import check_output

    if len(files) % 2:
        raise InputError("Give each image followed by its strokes.")
    if start and (window or probes):
        raise InputError("A saved classifier keeps its tile size and probes. Leave those out.")
    check_output(output, files, suffixes=[SUFFIX])
    names, pairs = _parse_names(name or []), list(zip(files[::2], files[1::2], strict=True))
    with progress_bar("Fitting") as progress:
        if start is None:
            classifier = fit(
                files[::2],
                files[1::2],
                window=window,
                probes=parse_probes(probes),
                value_range=value_range,
                progress=progress,
            )
        else:
            classifier = load_classifier(start)
            for done, pair in enumerate(pairs):
                share = part(progress, done / len(pairs), (done + 1) / len(pairs))
                classifier = classifier.updated(*pair, value_range=value_range, progress=share)
    for pair in pairs:
        warn_if_turned(*pair)
    if unpainted := set(names) - set(classifier.labels.tolist()):
        raise InputError(f"No stroke has the label {min(unpainted)}. Name a painted one.")
    stated = {at: text for _, strokes in pairs for at, text in read_label_names(strokes).items()}
    stated = {at: text for at, text in stated.items() if at in classifier.labels}
    classifier = classifier.named({**classifier.names, **stated, **names})
    classifier.save(output)
    for image, strokes in classifier.contradictions.items():
        for label, position in strokes:
            typer.echo(
                f"nearsets: in {image}, the stroke of label {label} at {position} looks like "
                "another label.",
                err=True,
            )
    labels = {at: classifier.names.get(at, "unnamed") for at in classifier.labels.tolist()}
    report({"images": len(classifier.examples), "labels": labels, "about": str(classifier)}, json)


def apply(
    classifier: Annotated[Path, Argument(help="A saved classifier.")],
    source: Source,
    output: Output,
    objects: Annotated[
        bool, Option("--objects", help="Give each separate object its own number, and measure it.")
    ] = False,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Save each label's estimated probability.")
    ] = False,
    background: Background = None,
    table: Table = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Classify the blocks of lazy images on this dask cluster."),
    ] = None,
    value_range: Range = None,
    json: Json = False,
) -> None:
    """Label an image or a folder by a saved classifier. A folder's run resumes where it stopped."""
    from ..annotation.classifier import load_classifier
    from ..annotation.labelling import Labeller, Result

    if objects and probabilities:
        raise InputError("Choose --objects or --probabilities, not both.")
    if background is not None and not objects:
        raise InputError("--background is for objects. Add --objects.")
    if scheduler and (objects or probabilities):
        raise InputError("A cluster only makes labels. Leave out --scheduler.")
    result: Result = "objects" if objects else "probabilities" if probabilities else "labels"
    labeller = Labeller(load_classifier(classifier), result, background, value_range)
    run(labeller, source, output, table=table, scheduler=scheduler, inputs=[classifier], json=json)


def objects(
    source: Source,
    output: Output,
    strokes: Annotated[
        Path | None,
        Argument(help="Strokes on an image's objects and background. Default: what stands out."),
    ] = None,
    background: Background = None,
    table: Table = None,
    value_range: Range = None,
    json: Json = False,
) -> None:
    """Number and measure the separate objects of an image or a folder, with or without strokes."""
    from ..annotation.classifier import learn as fit
    from ..annotation.labelling import Labeller
    from ..io.folders import is_image

    classifier = None
    if strokes:
        if source.is_dir() and not is_image(source):
            raise InputError("Strokes are of one image. For a folder, use `learn` and `apply`.")
        with progress_bar("Fitting") as progress:
            classifier = fit(source, strokes, value_range=value_range, progress=progress)
        warn_if_turned(source, strokes)
    run(
        Labeller(classifier, "objects", background, value_range),
        source,
        output,
        table=table,
        scheduler=None,
        inputs=[strokes] if strokes else [],
        json=json,
        strokes=strokes,
    )


def _parse_names(entries: list[str]) -> dict[int, str]:
    names = {}
    for entry in entries:
        label, _, name = map(str.strip, entry.partition("="))
        if not (label.isdecimal() and name):
            raise InputError(f"Give a name as LABEL=NAME, such as 2=nucleus, not {entry!r}.")
        names[int(label)] = name
    return names
