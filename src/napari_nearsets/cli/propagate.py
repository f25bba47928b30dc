"""`nearsets propagate`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..core.errors import InputError
from ..core.progress import Progress, part
from .console import progress_bar, report, warn_if_turned
from .labelling import run_folder
from .options import Background, ImageFile, Json, OptionalWindow, Probes, Range, parse_probes

if TYPE_CHECKING:
    from ..annotation.fill import Fill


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
    background: Background = None,
    window: OptionalWindow = None,
    probes: Probes = None,
    plain: Annotated[
        bool, Option(help="Use tone and texture as well as the probes, or the probes alone.")
    ] = True,
    value_range: Range = None,
    json: Json = False,
) -> None:
    """Fill in an image, or a whole folder, from a few strokes in each label."""
    from ..annotation.folder_run import plan
    from ..annotation.labelling import Labeller
    from ..annotation.propagation import Propagator
    from ..io.label_files import read_label_names
    from ..io.sources import as_labels, as_picture
    from ..io.writing import LABEL_SUFFIXES, check_output

    if apply and mode is Way.REGIONS:
        raise InputError("Regions spread from strokes, so --apply needs --mode everywhere.")
    if background is not None and not objects:
        raise InputError("--background is for splitting into objects. Add --objects.")
    if apply:
        images = plan(apply, output, leave_out=[scribbles])
    else:
        check_output(output, [image, scribbles], suffixes=LABEL_SUFFIXES)
    picture = as_picture(image, value_range=value_range)
    warn_if_turned(image, scribbles)
    painted = as_labels(scribbles, picture.shape, "scribbles")
    names = read_label_names(scribbles)
    with progress_bar("Filling in") as progress:
        propagator = Propagator(picture, window=window, probes=parse_probes(probes), plain=plain)
        fill = propagator.fill(
            painted,
            mode="everywhere" if apply or mode is Way.EVERYWHERE else "regions",
            progress=part(progress, 0, 0.5),
        )
        if len(fill.labels) < 2:
            raise InputError("Only one label is painted. Mark the background too, in another.")
        if background is not None and background not in fill.labels:
            raise InputError(f"No stroke has the label {background}. Choose a painted one.")
        if not apply:
            count = _save(fill, output, objects, background, names, part(progress, 0.5, 1))
    summary = {"labels": len(fill.labels), "window": fill.window}
    if not apply:
        report(summary | {"objects": count}, json)
        return
    classifier = fill.classifier and fill.classifier.named(names)
    labeller = Labeller(classifier, "objects" if objects else "labels", background, value_range)
    run_folder(labeller, images, output, json, summary, ending="labels")


def _save(
    fill: "Fill",
    path: Path,
    objects: bool,
    background: int | None,
    names: dict[int, str],
    progress: Progress,
) -> int | None:
    """Returns the number of objects, if those are asked for."""
    from ..annotation.segmenting import objects_of
    from ..io.writing import write_labels
    from ..objects.splitting import likely_background, split_objects

    if objects and fill.classifier:
        labels = objects_of(fill, background, None, progress).labels
    else:
        labels = fill.to_array(progress)
        if objects:
            labels = split_objects(labels, background=background or likely_background(labels))
    geometry = fill.prediction.picture.geometry
    write_labels(path, labels, geometry=geometry, names=None if objects else names)
    return int(labels.max()) if objects else None
