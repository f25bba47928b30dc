"""A whole search, shared among threads and held to a budget of steps."""

import math
from collections.abc import Callable, Generator
from typing import TypeVar

import numpy as np

from ...core.errors import InputError
from ...core.progress import Progress, part, silent
from ...core.threads import run_in_slices, thread_count
from ..graph import equal_rows
from .bits import Words, pack
from .nodes import CANDIDATES, frontier, root_nodes
from .search import SLICE, Search, SizeTable

Result = TypeVar("Result")
Walk = Callable[[Words], Generator[int, None, Result]]
"""Works through the classes below some nodes, yielding the steps spent since it last did."""

_TASKS = 128


class _OverBudget(Exception):
    pass


def walk_everything(
    conflicts: Words,
    walk: Walk[Result],
    budget: float,
    progress: Progress = silent,
    unshared: int = SLICE,
    roots: Words | None = None,
) -> list[Result] | None:
    """What `walk` gives for each part of the tree, or None if that takes over `budget` steps.

    The parts and their steps depend on the graph alone, so the outcome does too. A search is
    shared out only if it takes more than `unshared` steps.
    """
    spent: list[int] = []

    def within(limit: float, number: int, roots: Words) -> Generator[None, None, Result]:
        walking = walk(roots)
        while True:
            try:
                spent[number] += next(walking)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            if sum(spent) > limit:
                raise _OverBudget
            yield

    def attempt(parts: list[Words], limit: float, progress: Progress) -> list[Result] | None:
        spent[:] = [0] * len(parts)
        try:
            return run_in_slices(lambda k: within(limit, k, parts[k]), range(len(parts)), progress)
        except _OverBudget:
            return None

    # Most searches are over before they could be shared out.
    progress(0.0)
    roots = root_nodes(conflicts) if roots is None else roots
    quick = attempt([roots], min(budget, unshared - 1), part(progress, 0, 0))
    if quick is not None or budget < unshared:
        return quick
    nodes = frontier(conflicts, roots, progress)
    parts = [np.ascontiguousarray(nodes[k::_TASKS]) for k in range(min(_TASKS, len(nodes)))]
    return attempt(parts, budget, progress)


def count_by_size(
    conflicts: Words, weights: Words, budget: float, progress: Progress = silent
) -> SizeTable | None:
    """How many classes have each summed weight, or None if that takes over `budget` steps."""

    # Vertices with the same conflicts are in the same classes, so one stands for all.
    firsts, group_of = equal_rows(conflicts)
    flags, merged = np.zeros((1, 3, len(weights)), bool), np.zeros_like(weights)
    flags[0, CANDIDATES, firsts] = True
    np.add.at(merged, firsts[group_of], weights)

    def count(roots: Words) -> Generator[int, None, SizeTable]:
        search = Search(conflicts, roots, merged)
        while not search.finished:
            yield search.advance()
        return search.table()

    # With no budget, counts do not depend on the parts, and one thread gains only a progress bar.
    is_alone = budget == math.inf and thread_count() == 1
    unshared, roots = SLICE * (10 if is_alone else 1), pack(flags, conflicts.shape[1])
    tables = walk_everything(conflicts, count, budget, progress, unshared, roots)
    if tables is None:
        return None
    sizes, counts = zip(*((table.sizes, table.counts) for table in tables), strict=True)
    table = SizeTable(np.concatenate(sizes), np.concatenate(counts))
    if not math.isfinite(table.counts.sum() * 2**32):
        raise InputError("There are too many classes to count: over 10^298. Use larger tiles.")
    return table
