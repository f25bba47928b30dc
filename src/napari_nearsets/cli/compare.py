"""`nearsets compare`: how near two images are."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .console import print_json, progress_bar, report
from .options import Epsilon, Figure, Json, OptionalWindow, Probes, Range, parse_probes

_RELATIONS = {"weakly_near": "weakly near", "near": "near", "tolerance_near": "tolerance near"}
_SETTINGS = ("window", "class_window", "epsilon")


class Preset(StrEnum):
    REPORT = "report"


def compare(
    first: Annotated[Path, Argument(help="An image file.")],
    second: Annotated[Path, Argument(help="Another, or the same with two regions.")],
    regions: Annotated[
        tuple[Path, Path] | None, Option(help="A mask for each: compare only those regions.")
    ] = None,
    probes: Probes = None,
    window: OptionalWindow = None,
    epsilon: Epsilon = None,
    levels: Annotated[
        int | None, Option(help="Use equivalence classes at so many levels, and no ε.")
    ] = None,
    measures: Annotated[str | None, Option(help="Some of tnm,thd,thm,nnm. Default: all.")] = None,
    preset: Annotated[
        Preset | None, Option(help="The NEAR system's own: near18, window 20, ε 0.7.")
    ] = None,
    resize: Annotated[bool, Option(help="Bring both to one working size.")] = True,
    exact: Annotated[
        bool, Option("--exact", help="Never estimate, however long it takes.")
    ] = False,
    value_range: Range = None,
    figure: Figure = None,
    json: Json = False,
) -> None:
    """Tell how near two images are, from 0 to 1. An estimate is marked with ≈."""
    from ..comparison.images import Comparison, preset_settings
    from ..comparison.relations import NEAR_CAVEAT, all_relations
    from ..comparison.result import MEASURES
    from ..io.sources import as_picture, read_segment
    from ..io.writing import check_output

    if figure:
        check_output(figure, [first, second, *(regions or ())], suffixes=(".png",))
    x, y = (as_picture(path, value_range=value_range) for path in (first, second))
    masks = (None, None)
    if regions:
        masks = read_segment(regions[0], x.shape), read_segment(regions[1], y.shape)
    settings, epsilon = preset_settings(preset, parse_probes(probes), window, resize, epsilon)
    names = None if measures is None else [*measures.replace(",", " ").split(), "nnm"]
    with progress_bar("Comparing") as progress:
        comparison = Comparison(x, y, regions=masks, progress=progress, **settings)
        how = {"epsilon": epsilon} if levels is None else {"levels": levels}
        result = comparison.nearness(measures=names, exact=exact, progress=progress, **how)
        relations = all_relations(*comparison.descriptions, result.settings.get("epsilon", epsilon))
        aspects = comparison.by_aspect(epsilon, progress)
    if figure:
        from ..comparison.figure import save_nearness

        save_nearness(figure, comparison, result, aspects, [first.name, second.name])
    if json:
        print_json({"score": result.score, **result.to_dict(), **relations, "aspects": aspects})
        return
    texts = result.texts()
    lines: dict[str, object] = {"score": texts["nnm"]}
    lines |= {MEASURES.get(name, name): text for name, text in texts.items()}
    lines |= {f"by {aspect}": f"{score:.3f}" for aspect, score in aspects.items()}
    lines |= {_RELATIONS[name]: holds for name, holds in relations.items()}
    lines["near"] = relations["near"] or f"no ({NEAR_CAVEAT})"
    report(lines | {name: result.settings.get(name) for name in _SETTINGS}, False)
