"""`nearsets erode` and `nearsets dilate`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .console import progress_bar, report
from .options import ImageFile, Json, LabelsOutput, Levels, Probes, Range, Window, parse_probes

if TYPE_CHECKING:
    from ..equivalence.quotient import QuotientSet
    from ..images.arrays import AnyArray


class Entropy(StrEnum):
    SHANNON = "shannon"
    PAL = "pal"


Segment = Annotated[Path, Argument(help="A label image, or a black-and-white mask.")]
Label = Annotated[int | None, Option(help="Use this label only. Default: all that is painted.")]
Formula = Annotated[Entropy, Option(help="The entropy that the NSI uses.")]


def erode(
    image: ImageFile,
    segment: Segment,
    output: LabelsOutput = None,
    label: Label = None,
    probes: Probes = None,
    window: Window = 2,
    levels: Levels = 10,
    entropy: Formula = Entropy.SHANNON,
    value_range: Range = None,
    json: Json = False,
) -> None:
    """Show which classes a segment is made of, and give its Near Set Index."""
    from ..equivalence import morphology

    quotient, mask = _prepare(image, segment, output, label, probes, window, levels, value_range)
    _finish(quotient, mask, morphology.erode(quotient, mask), output, entropy, json)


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
    window: Window = 2,
    levels: Levels = 10,
    entropy: Formula = Entropy.SHANNON,
    value_range: Range = None,
    json: Json = False,
) -> None:
    """Find everything in an image that looks like a segment."""
    from ..equivalence import morphology

    quotient, mask = _prepare(image, segment, output, label, probes, window, levels, value_range)
    result = morphology.dilate(quotient, mask, enrichment=enrichment)
    _finish(quotient, mask, result, output, entropy, json)


def _prepare(
    image: Path,
    segment: Path,
    output: Path | None,
    label: int | None,
    probes: list[str] | None,
    window: int,
    levels: int,
    value_range: tuple[float, float] | None,
) -> tuple["QuotientSet", "AnyArray"]:
    from ..description import describe
    from ..equivalence.quotient import quotient_set
    from ..images.sources import as_picture, read_segment
    from ..images.writing import LABEL_SUFFIXES, check_output

    if output:
        check_output(output, [image, segment], suffixes=LABEL_SUFFIXES)
    picture = as_picture(image, value_range=value_range)
    mask = read_segment(segment, picture.shape, label)
    with progress_bar("Describing") as progress:
        found = describe(picture, window=window, probes=parse_probes(probes), progress=progress)
        return quotient_set(found, levels=levels), mask


def _finish(
    quotient: "QuotientSet",
    mask: "AnyArray",
    result: "AnyArray",
    output: Path | None,
    entropy: Entropy,
    as_json: bool,
) -> None:
    from ..equivalence.morphology import nsi
    from ..images.writing import write_labels

    if output:
        write_labels(output, result)
    counts = quotient.count_pixels(result != 0)
    index = nsi(quotient, mask, entropy="pal" if entropy is Entropy.PAL else "shannon")
    report({"nsi": index, "classes": int((counts > 0).sum()), "pixels": int(counts.sum())}, as_json)
