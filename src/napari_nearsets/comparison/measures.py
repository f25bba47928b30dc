"""`nearness`: exact where a budget of work allows it, and a labelled estimate beyond."""

import math
from collections.abc import Collection, Generator, Iterable
from dataclasses import replace
from typing import Literal, TypedDict

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from ..core.progress import Progress, part, silent
from ..sets.cliques.bits import Words
from ..sets.cliques.exhaustive import count_by_size, walk_everything
from ..sets.cliques.sampling import sample_classes
from ..sets.cliques.search import Search
from ..sets.graph import all_tolerant, approximate_conflicts, conflict_matrix
from ..sets.space import Tiles
from .matching import Pair, balance
from .relations import shared_classes
from .result import MEASURES, MeasureValue, Nearness
from .sums import RATIOS, SIZE, ClassSums, exact_figures, sums_of_sizes

DEFAULT_BUDGET = 1_000_000_000
"""Steps for counting the classes, and again for listing them: about a second on one core."""
MAX_CLASS_TILES = 16_000
"""The most distinct descriptions in a pair, for the measures that need its classes."""

Figures = dict[str, MeasureValue]


class NearnessOptions(TypedDict, total=False):
    """The options of `nearness` that `compare` passes on."""

    epsilon: float | None
    measures: Iterable[str] | None
    threshold: float | None
    levels: int | None
    exact: bool
    budget: int
    seed: int
    neighbours: Literal["exact", "approximate"]


def nearness(
    x: Tiles,
    y: Tiles,
    *,
    epsilon: float | None = None,
    measures: Iterable[str] | None = None,
    threshold: float | None = None,
    levels: int | None = None,
    exact: bool = False,
    budget: int = DEFAULT_BUDGET,
    seed: int = 0,
    neighbours: Literal["exact", "approximate"] = "exact",
    progress: Progress = silent,
) -> Nearness:
    """Measure how near two sets of tiles are, by the measures of Henry and Peters and by nNM.

    Parameters
    ----------
    x, y
        Descriptions by the same probes, or plain (tiles, probes) arrays.
    epsilon
        How far apart alike tiles may be. The default comes from the probes.
    measures
        Some of "tnm", "thd", "thm" and "nnm"; all by default. nNM is the quickest, then tNM.
    threshold
        How close the means of a class's two sides must be for tHM; ε/2 by default.
    levels
        Use the equivalence classes at so many levels, and no ε. It gives tNM and nNM.
    exact
        Never estimate, however long it takes.
    budget, seed
        Past `budget` steps a measure is estimated, from `seed`. Steps are not seconds, so the
        result is the same at any speed and on any number of threads.
    neighbours
        "approximate" finds the classes by pynndescent's neighbours. No result is exact then.
    progress
        Called with the share done.

    Returns
    -------
    Nearness
        The value of each measure, with an interval if it is an estimate.

    Examples
    --------
    >>> result = nearness([[0.1], [0.2], [0.9]], [[0.15], [0.6]], epsilon=0.1)
    >>> result.tnm, result.classes, result.exact
    (0.3, 3, True)
    """
    names = checked_measures(measures, MEASURES if levels is None else ("tnm", "nnm"))
    if levels is not None:
        if epsilon is not None:
            raise InputError("Give either ε, for tolerance classes, or levels, but not both.")
        return Nearness(_over_equivalence_classes(x, y, names, levels), {"levels": levels})
    is_approximate = neighbours == "approximate" and not exact
    if neighbours != "exact" and not is_approximate:
        raise InputError("neighbours must be 'exact', or 'approximate' without exact=True.")
    pair = Pair.of(x, y)
    epsilon = pair.spaces[0].checked_epsilon(epsilon)
    threshold = epsilon / 2 if threshold is None else threshold
    if not (threshold >= 0 and budget >= 1 and seed >= 0):
        raise InputError("The threshold and the seed must be 0 or more, and the budget 1 or more.")
    settings = {"epsilon": epsilon, "threshold": threshold, "budget": budget, "seed": seed}

    figures: Figures = {}
    if by_class := [name for name in names if name in RATIOS]:
        sums = ClassSums(pair, by_class, threshold)
        if all_tolerant(pair.points, epsilon):
            figures = sums.of_one_class()
        else:
            pair.check_size(MAX_CLASS_TILES, "ask for nNM alone")
            if is_approximate:
                conflicts = approximate_conflicts(pair.points, epsilon, seed)
            else:
                conflicts = conflict_matrix(pair.points, epsilon, part(progress, 0, 0))
            figures = _over_classes(sums, conflicts, math.inf if exact else budget, seed, progress)
    if "nnm" in names:
        matches = pair.matches(epsilon, part(progress, bool(by_class), 1))
        figures["nnm"] = MeasureValue(float(sum(map(np.mean, matches)) / 2))
    progress(1.0)
    if not is_approximate:
        return Nearness({name: figures[name] for name in names}, settings)
    # Missed neighbours change the classes in ways that no interval bounds.
    for name, figure in figures.items():
        interval = 0.0, pair.top_of(name)
        figures[name] = MeasureValue(figure.value, interval, False, float(figure.classes))
    return Nearness(figures, settings | {"neighbours": neighbours})


def checked_measures(measures: Iterable[str] | None, known: Collection[str]) -> list[str]:
    """Give the names that were asked for in lower case, once each. None asks for all."""
    asked = [measures] if isinstance(measures, str) else known if measures is None else measures
    names = list(dict.fromkeys(map(str.lower, asked)))
    if not names or set(names).difference(known):
        raise InputError(f"Choose a measure from {', '.join(known)}; not {', '.join(names)}.")
    return names


def _over_classes(
    sums: ClassSums, conflicts: Words, budget: float, seed: int, progress: Progress
) -> Figures:
    """Count the classes for tNM, list them for the others, and sample them for what is left."""
    pair, names = sums.pair, sums.measures

    def add_up(roots: Words) -> Generator[int, None, Floats]:
        adder = replace(sums)
        for steps, batch in Search(conflicts, roots).batches():
            yield steps + adder.add(batch)
        return adder.totals

    counted: Figures = {}
    is_unlimited = is_worth_listing = budget == math.inf
    if names == ["tnm"] or not is_unlimited:
        counting = part(progress, 0, 1 if is_unlimited else 0.4)
        if table := count_by_size(conflicts, pair.weights, budget, counting):
            totals = sums_of_sizes(table.sizes, table.counts)
            counted = exact_figures(totals, ["tnm"])
            if names == ["tnm"]:
                return counted
            tiles_per_vertex = sum(map(len, pair.vertex_of)) / len(pair.points)
            is_worth_listing = 5 * totals[SIZE] / tiles_per_vertex < budget
    listing = progress if is_unlimited else part(progress, 0.4, 0.7)
    if is_worth_listing and (parts := walk_everything(conflicts, add_up, budget, listing)):
        return exact_figures(np.sum(parts, axis=0), names)
    figures = sums.estimate(sample_classes(conflicts, int(budget), seed, part(progress, 0.7, 1)))
    if counted:
        count = counted["tnm"].classes
        figures = {name: replace(figure, classes=count) for name, figure in figures.items()}
    return figures | counted


def _over_equivalence_classes(x: Tiles, y: Tiles, names: list[str], levels: int) -> Figures:
    """Measure by the classes' sizes alone, since a tile's class is its neighbourhood too."""
    in_x, in_y = shared_classes(x, y, levels)
    figures = {}
    for name in names:
        a, b = (in_x, in_y) if name == "tnm" else (in_x / in_x.sum(), in_y / in_y.sum())
        figures[name] = MeasureValue(float(np.average(balance(a, b), None, a + b)), classes=len(a))
    return figures
