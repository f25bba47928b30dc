"""`nearsets measure`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..core.errors import InputError
from ..core.progress import part
from .console import print_json, progress_bar, report
from .evaluate import is_folder, matched
from .options import Json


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
    exclude_rim: Annotated[
        bool, Option("--exclude-rim", help="Leave out objects that the image's rim cuts off.")
    ] = False,
    properties: Annotated[
        list[str] | None,
        Option("--property", help="One more of scikit-image's, such as solidity. May be repeated."),
    ] = None,
    axes: Annotated[
        str | None, Option(help="What a stack's axes are, such as tyx. Default: as the file says.")
    ] = None,
    json: Json = False,
) -> None:
    """Count objects and measure their size, shape and intensity, in an image or a folder."""
    import pandas as pd

    from ..io.sources import as_picture
    from ..io.writing import check_output, write_table
    from ..objects import measurements

    if output and images and output.resolve() == images.resolve():
        raise InputError("--output and --images are two tables. Give each its own name.")
    matches, unmatched = matched(image, labels, [])
    for target in filter(None, (output, images)):
        check_output(target, [image, labels], suffixes=(".csv",))
    tables: list[pd.DataFrame] = []
    summaries: list[pd.DataFrame] = []
    with progress_bar("Measuring") as progress:
        for done, match in enumerate(matches):
            share = part(progress, done / len(matches), (done + 1) / len(matches))
            try:
                picture = as_picture(match.image, axes=axes)
                table = measurements.measure(
                    picture, match.labels, properties=properties or (), progress=share
                )
            except InputError as error:
                if not is_folder(image):
                    raise
                typer.echo(f"nearsets: skipped {match.image}. {error}", err=True)
                continue
            table = table[~table["touches_rim"]] if exclude_rim else table
            names: dict[str, Any] = {"image": str(match.image), "labels": str(match.labels)}
            summary = measurements.summarise(table, picture.geometry, picture.shape)
            for rows, own in ((tables, table), (summaries, summary)):
                rows.append(own.assign(**names)[[*names, *own]])
    if not tables:
        raise InputError("None of the images could be measured.")
    objects, counts = (pd.concat(rows, ignore_index=True) for rows in (tables, summaries))
    for path, rows_to_save in ((output, objects), (images, counts)):
        if path:
            write_table(path, rows_to_save)
    if json:
        records = {"images": counts.to_dict("records"), "objects": objects.to_dict("records")}
        print_json(records | {"unmatched": list(unmatched)})
    elif output or images:
        report({"images": len(tables), "objects": len(objects)}, as_json=False)
    else:
        shown = counts if is_folder(image) else objects.drop(columns=["image", "labels"])
        typer.echo(shown.to_string(index=False, na_rep="") if len(shown) else "No objects.")
    if len(tables) < len(matches):
        raise typer.Exit(1)
