"""`nearness`: exact where a budget of work allows it, and a labelled estimate beyond."""

import math
from collections.abc import Generator, Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from ..core.progress import Progress, part, silent
from ..sets.approximate import approximate_conflicts
from ..sets.cliques.bits import Words, unpack
from ..sets.cliques.exhaustive import count_by_size, walk_everything
from ..sets.cliques.sampling import sample_classes
from ..sets.cliques.search import Search
from ..sets.graph import all_tolerant, conflict_matrix
from ..sets.space import Tiles
from .estimate import estimate
from .matching import balance, check_size, nnm, vertex_matches
from .pair import Pair
from .relations import shared_classes
from .result import MEASURES, MeasureValue, Nearness
from .sums import CLASSES, RATIOS, SIZE, ClassSums, sums_of_sizes

DEFAULT_BUDGET = 1_000_000_000
"""Steps for counting the classes, and again for listing them: about a second on one core."""
MAX_CLASS_TILES = 16_000
"""The most distinct descriptions in a pair, for the measures that need its classes."""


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
    """How near two sets of tiles are, by the measures of Henry and Peters and by nNM.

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
        "approximate" finds tolerant tiles with pynndescent. No result is exact then.

    Examples
    --------
    >>> result = nearness([[0.1], [0.2], [0.9]], [[0.15], [0.6]], epsilon=0.1)
    >>> result.tnm, result.classes, result.exact
    (0.3, 3, True)
    """
    names = checked_measures(measures, levels)
    if levels is not None:
        if epsilon is not None:
            raise InputError("Give either ε, for tolerance classes, or levels, but not both.")
        return _over_equivalence_classes(x, y, names, levels)
    if neighbours not in ("exact", "approximate") or (exact and neighbours != "exact"):
        raise InputError("neighbours must be 'exact', or 'approximate' without exact=True.")
    pair = Pair.of(x, y)
    epsilon = pair.spaces[0].checked_epsilon(epsilon)
    threshold = epsilon / 2 if threshold is None else threshold
    if not (threshold >= 0 and budget >= 1 and seed >= 0):
        raise InputError("The threshold and the seed must be 0 or more, and the budget 1 or more.")
    settings: dict[str, Any] = {"epsilon": epsilon, "threshold": threshold}
    by_class = [name for name in names if name in RATIOS]

    conflicts = None
    if neighbours == "approximate" or (by_class and not all_tolerant(pair.points, epsilon)):
        check_size(pair, MAX_CLASS_TILES, "Use larger tiles, or ask for nNM alone.")
        if neighbours == "approximate":
            conflicts = approximate_conflicts(pair.points, epsilon, seed)
        else:
            conflicts = conflict_matrix(pair.points, epsilon, part(progress, 0, 0.02))
    result = Nearness({})
    if by_class:
        limit = math.inf if exact else budget
        searching = part(progress, 0.02, 0.98)
        result = _over_classes(pair, conflicts, by_class, threshold, limit, seed, searching)
    figures = dict(result.figures)
    if "nnm" in names and conflicts is not None and neighbours == "approximate":
        totals = [(1 - unpack(row, len(conflicts))) @ pair.weights for row in conflicts]
        figures["nnm"] = MeasureValue(nnm(pair, balance(pair, np.array(totals))))
    elif "nnm" in names:
        ratios = vertex_matches(pair, epsilon, part(progress, 0.98 * bool(by_class), 1))
        figures["nnm"] = MeasureValue(nnm(pair, ratios))
    result = replace(result, figures={name: figures[name] for name in names}, settings=settings)
    if not result.exact:
        settings |= {"budget": budget, "seed": seed}
    progress(1.0)
    return _unbounded(result, pair) if neighbours == "approximate" else result


def checked_measures(measures: Iterable[str] | None, levels: int | None) -> list[str]:
    known = list(MEASURES) if levels is None else ["tnm", "nnm"]
    asked = [measures] if isinstance(measures, str) else known if measures is None else measures
    names = list(dict.fromkeys(name.lower() for name in asked))
    if not names or not set(names) <= set(known):
        raise InputError(f"Choose measures from {', '.join(known)}; not {names}.")
    return names


def _over_classes(
    pair: Pair,
    conflicts: Words | None,
    names: list[str],
    threshold: float,
    budget: float,
    seed: int,
    progress: Progress,
) -> Nearness:
    """Count the classes for tNM, list them for the others, and sample them for what is left."""
    with_hausdorff = "thd" in names
    if conflicts is None:
        one_class = ClassSums(pair, threshold, with_hausdorff)
        one_class.add(
            np.r_[len(pair.points), np.random.default_rng(0).permutation(len(pair.points))]
        )
        return _exact(one_class.sums, names)

    def add_up(roots: Words) -> Generator[int, None, Floats]:
        adder = ClassSums(pair, threshold, with_hausdorff)
        for steps, batch in Search(conflicts, roots).batches():
            yield steps + adder.add(batch)
        return adder.sums

    known, worth_listing = Nearness({}), budget == math.inf
    if names == ["tnm"] or not worth_listing:
        counting = part(progress, 0, 1 if worth_listing else 0.4)
        if (table := count_by_size(conflicts, pair.weights, budget, counting)) is not None:
            sums = sums_of_sizes(table.sizes, table.counts)
            known = _exact(sums, [name for name in names if name == "tnm"])
            if names == ["tnm"]:
                return known
            tiles_per_vertex = sum(map(len, pair.vertex_of)) / len(pair.points)
            worth_listing = 5 * sums[SIZE] / tiles_per_vertex < budget
    if worth_listing:
        listing = part(progress, 0 if budget == math.inf else 0.4, 1 if budget == math.inf else 0.7)
        if (parts := walk_everything(conflicts, add_up, budget, listing)) is not None:
            return _exact(np.sum(parts, axis=0), names)
    samples = sample_classes(conflicts, int(budget), seed, part(progress, 0.7, 1))
    figures, classes = estimate(pair, samples, names, threshold)
    return Nearness(figures | dict(known.figures), known.classes or classes, bool(known.classes))


def _exact(sums: Floats, names: list[str]) -> Nearness:
    ratios = {name: sums[RATIOS[name][0]] / sums[RATIOS[name][1]] for name in names}
    return Nearness(
        {name: MeasureValue(float(at)) for name, at in ratios.items()}, round(sums[CLASSES])
    )


def _unbounded(result: Nearness, pair: Pair) -> Nearness:
    """Missed neighbours change the classes in ways that no interval bounds."""
    figures = {
        name: MeasureValue(
            figure.value, (0.0, pair.spaces[0].diameter if name == "thd" else 1.0), False
        )
        for name, figure in result.figures.items()
    }
    return Nearness(
        figures, result.classes, False, {**result.settings, "neighbours": "approximate"}
    )


def _over_equivalence_classes(x: Tiles, y: Tiles, names: list[str], levels: int) -> Nearness:
    """A tile's class is its neighbourhood too, so both measures follow from the classes' sizes."""
    in_x, in_y = shared_classes(x, y, levels)
    a, b = in_x / in_x.sum(), in_y / in_y.sum()
    values = {
        "tnm": np.average(np.minimum(in_x, in_y) / np.maximum(in_x, in_y), weights=in_x + in_y),
        "nnm": np.average(np.minimum(a, b) / np.maximum(a, b), weights=a + b),
    }
    figures = {name: MeasureValue(float(values[name])) for name in names}
    return Nearness(figures, len(in_x), settings={"levels": levels})
