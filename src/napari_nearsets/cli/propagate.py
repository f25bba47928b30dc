"""`nearsets propagate`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import InputError
from ..core.progress import Progress, part
from .console import progress_bar, report, warn_if_turned
from .options import ImageFile, Json, OptionalWindow, Probes, Range, parse_probes

if TYPE_CHECKING:
    from ..annotation.classifier import Classifier
    from ..core.arrays import AnyArray
    from ..core.geometry import Geometry


class Way(StrEnum):
    REGIONS = "regions"
    EVERYWHERE = "everywhere"


def propagate(
    image: ImageFile,
    scribbles: Annotated[Path, Argument(help="A label image, with 0 where nothing is painted.")],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="Save the labels here: .tif, .ome.tif, .ome.zarr or .png. With --apply, a folder.",
        ),
    ],
    mode: Annotated[
        Way | None,
        Option(
            help="regions (the default): a label spreads from its strokes. "
            "everywhere: it takes all that looks like them."
        ),
    ] = None,
    apply: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Label every image in this folder and its subfolders by what the strokes taught. "
            "The mode is then everywhere.",
        ),
    ] = None,
    objects: Annotated[
        bool, Option("--objects", help="Give each separate object its own number.")
    ] = False,
    background: Annotated[
        int | None,
        Option(help="With --objects, the label that is no object. Default: the one at the rim."),
    ] = None,
    window: OptionalWindow = None,
    probes: Probes = None,
    plain: Annotated[
        bool, Option(help="Use tone and texture as well as the probes, or the probes alone.")
    ] = True,
    value_range: Range = None,
    json: Json = False,
) -> None:
    """Fill in an image, or a whole folder, from a few strokes in each label."""
    from ..annotation.propagation import Propagator
    from ..io.sources import as_labels, as_picture
    from ..io.writing import LABEL_SUFFIXES, check_output
    from ..objects.splitting import likely_background

    if apply and mode is Way.REGIONS:
        raise InputError("Regions spread from strokes, so --apply needs --mode everywhere.")
    if background is not None and not objects:
        raise InputError("--background is for splitting into objects. Add --objects.")
    if apply:
        jobs = _plan(apply, output, [image, scribbles])
    else:
        check_output(output, [image, scribbles], suffixes=LABEL_SUFFIXES)
    picture = as_picture(image, value_range=value_range)
    warn_if_turned(image, scribbles)
    painted = as_labels(scribbles, picture.shape, "scribbles")
    with progress_bar("Filling in") as progress:
        propagator = Propagator(
            picture,
            window=window,
            probes=parse_probes(probes),
            plain=plain,
            progress=part(progress, 0, 0.5),
        )
        fill = propagator.fill(
            painted,
            mode="everywhere" if apply or mode is Way.EVERYWHERE else "regions",
            progress=part(progress, 0.5, 0.8),
        )
        if len(fill.labels) < 2:
            raise InputError("Only one label is painted. Mark the background too, in another.")
        if background is not None and background not in fill.labels:
            raise InputError(f"No stroke has the label {background}. Choose a painted one.")
        labels = fill.to_array(part(progress, 0.8, 1))
    if objects and background is None:
        background = likely_background(labels)
    summary: dict[str, Any] = {"labels": len(fill.labels), "window": propagator.window}
    if not apply:
        report(summary | {"objects": _save(output, labels, picture.geometry, background)}, json)
        return
    with progress_bar("Labelling the folder") as progress:
        skipped = _apply(propagator.learn(painted), jobs, background, value_range, progress)
    report(summary | {"written": len(jobs) - skipped, "skipped": skipped}, json)
    if skipped:
        raise typer.Exit(1)


def _plan(folder: Path, output: Path, inputs: list[Path]) -> dict[Path, Path]:
    """Each image's output. It keeps the image's suffix, so that a.png and a.jpg stay apart."""
    from ..io.folders import images_in

    images = images_in(folder)
    if output.is_file() or folder.resolve().is_relative_to(output.resolve()):
        raise InputError(f"With --apply, the output must be a folder of its own, not {output}.")
    jobs = {
        path: output / f"{path.relative_to(folder)}.labels.tif"
        for path in images
        if not path.parent.resolve().is_relative_to(output.resolve())
        and path.resolve() != inputs[-1].resolve()
    }
    if not jobs:
        raise InputError(f"There are no images in {folder}.")
    read = {path.resolve() for path in (*inputs, *jobs)}
    if clashes := [target for target in jobs.values() if target.resolve() in read]:
        raise InputError(f"{clashes[0]} is an input. Choose another folder for the output.")
    return jobs


def _apply(
    classifier: "Classifier",
    jobs: dict[Path, Path],
    background: int | None,
    value_range: tuple[float, float] | None,
    progress: Progress,
) -> int:
    """Label each image, and count those that could not be. One bad file does not stop the rest."""
    from ..io.sources import as_picture

    skipped = 0
    for done, (path, target) in enumerate(jobs.items()):
        share = part(progress, done / len(jobs), (done + 1) / len(jobs))
        try:
            picture = as_picture(path, value_range=value_range)
            labels = classifier.apply(picture, progress=share)
            target.parent.mkdir(parents=True, exist_ok=True)
            _save(target, labels, picture.geometry, background)
        except InputError as error:
            typer.echo(f"nearsets: skipped {path}. {error}", err=True)
            skipped += 1
    return skipped


def _save(
    path: Path, labels: "AnyArray", geometry: "Geometry", background: int | None
) -> int | None:
    """With a `background`, save the separate objects, and return their number."""
    from ..io.writing import write_labels
    from ..objects.splitting import split_objects

    if background is None:
        write_labels(path, labels, geometry=geometry)
        return None
    objects = split_objects(labels, background=background)
    write_labels(path, objects, geometry=geometry)
    return int(objects.max())
