"""`nearsets erode` and `nearsets dilate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .console import progress_bar, report, warn_if_turned
from .options import (
    Formula,
    ImageFile,
    Json,
    LabelsOutput,
    Levels,
    OptionalWindow,
    Probes,
    check_outputs,
    parse_probes,
    takes_image,
)

if TYPE_CHECKING:
    from ..core.arrays import AnyArray, Integers
    from ..io.sources import ImageOptions
    from ..sets.morphology import Makeup


Segment = Annotated[Path, Argument(help="A label image, or a black-and-white mask.")]
Label = Annotated[int | None, Option(help="Use this label only. Default: all that is painted.")]


@takes_image
def erode(
    image: ImageFile,
    segment: Segment,
    output: LabelsOutput = None,
    label: Label = None,
    probes: Probes = None,
    window: OptionalWindow = None,
    levels: Levels = 10,
    entropy: Formula = "shannon",
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Show which classes a segment is made of, and give its Near Set Index."""
    makeup = _prepare(image, segment, output, label, probes, window, levels, image_options)
    _save(output, makeup, makeup.eroded)
    _report(makeup, makeup.inside, entropy, json)


@takes_image
def dilate(
    image: ImageFile,
    segment: Segment,
    output: LabelsOutput = None,
    label: Label = None,
    enrichment: Annotated[
        float,
        Option(
            help="Keep the classes that are this many times as common in the segment as in the "
            "image. 0 keeps all that it touches, and 1 the over-represented ones."
        ),
    ] = 0.0,
    probes: Probes = None,
    window: OptionalWindow = None,
    levels: Levels = 10,
    entropy: Formula = "shannon",
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Find everything in an image that looks like a segment."""
    makeup = _prepare(image, segment, output, label, probes, window, levels, image_options)
    _save(
        output,
        makeup,
        lambda: makeup.quotient.description.to_pixels(makeup.dilated_tiles(enrichment)),
    )
    _report(makeup, makeup.reached(enrichment), entropy, json)


def _prepare(
    image: Path,
    segment: Path,
    output: Path | None,
    label: int | None,
    probes: list[str] | None,
    window: int | None,
    levels: int,
    image_options: "ImageOptions",
) -> "Makeup":
    from ..io.sources import as_picture, read_segment
    from ..sets.morphology import Makeup, describe_for_nsi
    from ..sets.quotient import quotient_set

    check_outputs([image, segment], (output, ""))
    picture = as_picture(image, **image_options)
    warn_if_turned(image, segment)
    mask = read_segment(segment, picture.shape, label)
    with progress_bar("Describing") as progress:
        description = describe_for_nsi(picture, window, parse_probes(probes), progress=progress)
        return Makeup(quotient_set(description, levels=levels), mask)


def _save(output: Path | None, makeup: "Makeup", result: Callable[[], "AnyArray"]) -> None:
    from ..io.writing import write_labels

    if output:
        write_labels(output, result(), geometry=makeup.quotient.description.geometry)


def _report(makeup: "Makeup", pixels: "Integers", entropy: Formula, as_json: bool) -> None:
    index = makeup.nsi(entropy)
    report({"nsi": index, "classes": int((pixels > 0).sum()), "pixels": int(pixels.sum())}, as_json)
