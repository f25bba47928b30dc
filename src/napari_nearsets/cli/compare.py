"""`nearsets compare`: how near two images are."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from ..core.errors import InputError
from .console import print_json, progress_bar, report
from .options import (
    Epsilon,
    Figure,
    Json,
    OptionalWindow,
    Probes,
    check_outputs,
    parse_probes,
    takes_image,
)

if TYPE_CHECKING:
    from ..io.sources import ImageOptions


@takes_image
def compare(
    first: Annotated[Path, Argument(help="An image file.")],
    second: Annotated[Path, Argument(help="Another, or the same with two regions.")],
    regions: Annotated[
        tuple[Path, Path] | None, Option(help="A mask for each: compare only those regions.")
    ] = None,
    objects: Annotated[
        tuple[Path, Path] | None,
        Option(help="Labels for each: compare their objects. All four may then be folders."),
    ] = None,
    probes: Probes = None,
    window: OptionalWindow = None,
    epsilon: Epsilon = None,
    levels: Annotated[
        int | None, Option(help="Use equivalence classes at so many levels, and no ε.")
    ] = None,
    measures: Annotated[str | None, Option(help="Some of tnm,thd,thm,nnm. Default: all.")] = None,
    preset: Annotated[
        Literal["report"] | None, Option(help="The NEAR system's own: near18, window 20, ε 0.7.")
    ] = None,
    resize: Annotated[bool, Option(help="Bring both to one working size.")] = True,
    exact: Annotated[
        bool, Option("--exact", help="Never estimate, however long it takes.")
    ] = False,
    figure: Figure = None,
    json: Json = False,
    *,
    image_options: "ImageOptions",
) -> None:
    """Tell how near two images are, from 0 to 1. An estimate is marked with ≈."""
    from ..comparison.images import Comparison
    from ..comparison.relations import NEAR_CAVEAT, all_relations
    from ..comparison.result import readouts
    from ..io.sources import as_picture, read_segment

    check_outputs([first, second, *(regions or ())], (figure, ".png"))
    if objects:
        if regions or window or levels or measures or preset or figure or exact:
            raise InputError("--objects goes with --probes and --epsilon alone.")
        options = {"probes": parse_probes(probes), "epsilon": epsilon, **image_options}
        _compare_objects((first, objects[0]), (second, objects[1]), json, **options)
        return
    x, y = (as_picture(path, **image_options) for path in (first, second))
    with progress_bar("Comparing") as progress:
        pair = Comparison(
            x,
            y,
            regions=list(map(read_segment, regions, (x.shape, y.shape)))
            if regions
            else (None, None),
            probes=parse_probes(probes),
            window=window,
            resize=resize,
            preset=preset,
            progress=progress,
        )
        result = pair.nearness(
            measures=measures and measures.replace(",", " ").split(),
            epsilon=epsilon,
            levels=levels,
            exact=exact,
            progress=progress,
        )
        relations = all_relations(*pair.descriptions, epsilon=result.settings.get("epsilon"))
        aspects = pair.by_aspect(epsilon, progress)
    if figure:
        from ..comparison.figure import save_nearness  # It is slow to import.

        save_nearness(figure, pair, result, aspects, [first.name, second.name])
    if json:
        print_json({"score": result.score, **result.to_dict(), **relations, "aspects": aspects})
        return
    lines: dict[str, object] = {"score": result.figures["nnm"], **readouts(result, aspects)}
    lines |= {name.replace("_", " "): holds for name, holds in relations.items()}
    lines["near"] = relations["near"] or f"no ({NEAR_CAVEAT})"
    settings = {name: result.settings.get(name) for name in ("window", "class_window", "epsilon")}
    report(lines | settings, as_json=False)


def _compare_objects(
    first: tuple[Path, Path], second: tuple[Path, Path], json: bool, **options: Any
) -> None:
    from ..folders.populations import compare_objects

    with progress_bar("Comparing") as progress:
        result = compare_objects(first, second, progress=progress, **options)
    if json:
        print_json(vars(result) | {"by_probe": result.by_probe.to_dict("records")})
    else:
        report({**result.texts(), "epsilon": result.epsilon}, as_json=False)
