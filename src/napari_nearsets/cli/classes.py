"""`nearsets classes`: the quotient set, or the tolerance classes at a pixel."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..core.errors import InputError
from .console import progress_bar, report
from .options import (
    Epsilon,
    ImageFile,
    Json,
    LabelsOutput,
    Levels,
    Probes,
    Window,
    check_outputs,
    numbers,
    parse_probes,
    takes_image,
)

if TYPE_CHECKING:
    from ..core.progress import Progress
    from ..io.sources import ImageOptions
    from ..probes.description import Description


@takes_image
def classes(
    image: ImageFile,
    output: LabelsOutput = None,
    at: Annotated[
        str | None,
        Option(
            metavar="Y,X", help="Give a tolerance class that holds this pixel (Z,Y,X in a stack)."
        ),
    ] = None,
    number: Annotated[int, Option(min=1, help="Which of the pixel's tolerance classes.")] = 1,
    union: Annotated[
        bool, Option("--neighbourhood", help="Give the union of the pixel's classes.")
    ] = False,
    table: Annotated[Path | None, Option(help="Save a CSV of the equivalence classes.")] = None,
    probes: Probes = None,
    window: Window = 10,
    levels: Levels = 10,
    epsilon: Epsilon = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Group the tiles that look the same or, with --at, those that look like one."""
    import numpy as np

    from ..describing import describe
    from ..io.writing import write_labels, write_table
    from ..sets.quotient import quotient_set

    if at is None and (epsilon is not None or union or number > 1):
        raise InputError("Tolerance classes overlap, so say whose you want, with --at Y,X.")
    if at is not None and table:
        raise InputError("--table is for the equivalence classes. Leave out --at.")
    check_outputs([image], (output, ""), (table, ".csv"))
    with progress_bar("Finding classes") as progress:
        chosen = parse_probes(probes)
        description = describe(
            image, window=window, probes=chosen, progress=progress, **image_options
        )
        if at is None:
            quotient = quotient_set(description, levels=levels)
            per_tile, fields = quotient.tile_labels, {"classes": quotient.count}
            if table:
                write_table(table, quotient.table().iloc[1:])
        else:
            members, fields = _at_pixel(description, at, epsilon, 0 if union else number, progress)
            per_tile = np.isin(np.arange(description.grid.count), members).astype(np.int32)
    if output:
        write_labels(output, description.to_pixels(per_tile), geometry=description.geometry)
    report({**fields, "tiles": description.grid.count, **description.settings}, json)


def _at_pixel(
    description: "Description", at: str, epsilon: float | None, number: int, progress: "Progress"
) -> tuple[Any, dict[str, Any]]:
    """The tiles of the pixel's class of that `number`, or of its neighbourhood for 0."""
    from ..sets.classes import count_classes, tolerance_classes
    from ..sets.neighbourhood import neighbourhood

    tile = description.tile_at(*numbers(at, "--at"))
    if not description.present[tile]:
        raise InputError("The image has no data at that pixel. Choose another.")
    epsilon = description.epsilon if epsilon is None else epsilon
    members: Any = neighbourhood(description, tile, epsilon=epsilon)
    fields: dict[str, Any] = {"tile": tile, "epsilon": epsilon, "neighbourhood": len(members)}
    if number:
        options: Any = {"epsilon": epsilon, "containing": tile, "progress": progress}
        count = count_classes(description, **options)
        listed = tolerance_classes(description, **options)
        members = next(itertools.islice(listed, number - 1, None), None)
        if members is None:
            raise InputError(f"That pixel is in fewer than {number:,} classes.")
        fields |= {"class": number, "classes": count or "many", "class_tiles": len(members)}
    return members, fields
