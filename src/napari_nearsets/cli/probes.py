"""`nearsets probes`: the probes that there are, or their values on an image."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .console import print_json, progress_bar, report
from .options import Json, Probes, Window, check_outputs, parse_probes, takes_image

if TYPE_CHECKING:
    from ..io.sources import ImageOptions


@takes_image
def probes(
    image: Annotated[Path | None, typer.Argument(help="Leave it out to list the probes.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Save each tile's values, as .csv or as .tif maps."),
    ] = None,
    probes: Probes = None,
    window: Window = 10,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """List the probes, or describe an image's tiles with them."""
    if image is None:
        _list_probes(json)
        return
    import numpy as np

    from ..describing import describe
    from ..io.writing import write_maps, write_table

    check_outputs([image], (output, ".csv .tif .tiff"))
    with progress_bar("Describing") as progress:
        description = describe(
            image,
            window=window,
            probes=parse_probes(probes),
            progress=progress,
            **image_options,
        )
    if output and output.suffix.lower() == ".csv":
        write_table(output, description.to_frame())
    elif output:
        tiles = description.geometry.coarser(window, window)
        write_maps(output, description.values, description.probes, tiles)
    means = np.ma.masked_invalid(description.table).mean(axis=0).tolist()
    fields = {"window": window, "grid": description.grid.shape}
    by_probe = dict(zip(description.probes, means, strict=True))
    report(fields | ({"mean": by_probe} if json else by_probe), json)


def _list_probes(as_json: bool) -> None:
    from ..probes.registry import known_sets, listed_probes

    singles = listed_probes()
    if as_json:
        sets = {name: dict(chosen.weights) for name, chosen in known_sets().items()}
        print_json({"probes": singles, "sets": sets})
        return
    report(singles, as_json=False)
    typer.echo("\nSets:")
    report({name: chosen.help for name, chosen in known_sets().items()}, as_json=False)
