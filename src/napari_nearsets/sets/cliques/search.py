"""The exact search for maximal cliques, which lists them or counts them by size.

It is Bron and Kerbosch's (1973) with the pivot of Tomita, Tanaka and Takahashi (2006). The kernel
keeps its own stack, so that it can hand back a batch of classes, or be cancelled, at any node.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.kernels import bare_kernel, bare_step
from .bits import Words, add, discard, lowest_bit, pointer, pop_lowest, without_lowest, words_for
from .levels import (
    COMPLETE,
    DEAD,
    LEVEL,
    Level,
    Stack,
    examine,
    join,
    mark_branches,
    mark_part,
    matrix_of,
    renumber,
    sets_of,
)
from .small import MEMORY, MOST_CANDIDATES, count_small, room_for, start_small
from .tables import RECENT, count_class, keep_product, merge_if_long, merge_terms, multiply_row

SLICE = 20_000_000
"""Steps between two looks at the outside world. A step is about one operation on a word."""

_FRESH, _BRANCHING, _SMALL, _FIRST_DONE, _SECOND_DONE, _MULTIPLYING = range(6)
_FINISHED, _PAUSED, _NEEDS_ARENA, _NEEDS_TERMS = range(4)
_COUNTED = "depth", "root", "steps", "terms", "longest_table", "found", "logged"
_COUNTERS = np.dtype([(name, np.int64) for name in _COUNTED])
_LARGEST_RENUMBERED = 1024
_RENUMBERING_ROOM = (_LARGEST_RENUMBERED + 3) * (1 + _LARGEST_RENUMBERED // 64)
_BATCH = 2**16
_WORTH_EFFORT = 14  # with fewer candidates, renumbering or splitting costs more than it saves


@dataclass(frozen=True)
class SizeTable:
    """How many classes have each summed weight."""

    sizes: Words
    counts: Floats


class Search:
    """A search below some nodes. With `weights` it counts classes, and without it lists them.

    `roots` is (nodes, 3, words): each one's candidates, excluded vertices and members so far.
    """

    def __init__(self, conflicts: Words, roots: Words, weights: Words | None = None) -> None:
        count, stride = conflicts.shape
        self._roots = roots
        self._stack = Stack(
            conflicts=conflicts,
            weights=np.zeros(count, np.int64) if weights is None else weights,
            levels=np.empty(count + 2, LEVEL),
            arena=np.empty(2 * _RENUMBERING_ROOM + 128 * (count + stride), np.int64),
            members=np.empty(count, np.int64),
            scratch=np.empty(64 * stride, np.int64),
            sizes=np.empty(2**14, np.int64),
            counts=np.empty(2**14),
            slots=np.empty(4 * 2**14, np.int64),
            recent=np.zeros(RECENT, np.int64),
            memory=np.zeros(MEMORY, np.int64),
            found=np.empty(_BATCH + count + 1 if weights is None else 0, np.int64),
            counters=np.array([(-1, 0, 0, 0, 512, 0, 0)], _COUNTERS),
        )
        self.finished = False

    def advance(self) -> int:
        """Search on for a slice, or until a batch of classes is full. Gives the steps spent."""
        self._stack.counters["steps"] = 0
        while (outcome := _advance(self._stack, self._roots, SLICE)) > _PAUSED:
            names = ("arena",) if outcome == _NEEDS_ARENA else ("sizes", "counts", "slots")
            doubled = {name: np.tile(getattr(self._stack, name), 2) for name in names}
            self._stack = self._stack._replace(**doubled)
        self.finished = outcome == _FINISHED
        return int(self._stack.counters["steps"][0])

    def table(self) -> SizeTable:
        """What a finished search with weights has counted. A size may be there more than once."""
        length = self._stack.counters["terms"][0]
        return SizeTable(self._stack.sizes[:length], self._stack.counts[:length])

    def batches(self) -> Iterator[tuple[int, Words]]:
        """The steps spent, and classes: each as its length and then its vertices.

        A batch may be empty, and holds good until the next one is asked for.
        """
        while not self.finished:
            self._stack.counters["found"] = 0
            steps = self.advance()
            yield steps, self._stack.found[: self._stack.counters["found"][0]]


@bare_kernel
def _advance(stack: Stack, roots: Words, limit: int) -> int:
    counters = stack.counters[0]
    while counters.steps < limit and counters.found < _BATCH:
        if counters.depth < 0:
            if counters.root == len(roots):
                return _FINISHED
            _start(stack, roots, counters.root)
            counters.root += 1
        level = stack.levels[counters.depth]
        room = max(_RENUMBERING_ROOM, room_for(len(stack.weights)))
        if level.sets + 6 * level.stride + room > len(stack.arena):
            return _NEEDS_ARENA
        if 2 * counters.terms + 2 * MEMORY > len(stack.sizes):
            return _NEEDS_TERMS
        if level.state == _FRESH:
            _open(stack, level)
        elif level.state == _BRANCHING:
            _branch(stack, level)
        elif level.state == _SMALL:
            counters.depth -= count_small(stack, level, limit)
            merge_if_long(stack, level.terms)
        else:
            _combine_parts(stack, level)
    return _PAUSED


@bare_step
def _start(stack: Stack, roots: Words, root: int) -> None:
    level, stride = stack.levels[0], roots.shape[2]
    level.state, level.matrix, level.stride, level.width = _FRESH, -1, stride, stride
    level.sets = level.members = level.size = level.terms = 0
    for k in range(stride):
        stack.arena[k], stack.arena[stride + k] = roots[root, 0, k], roots[root, 1, k]
        word = roots[root, 2, k]
        while word:
            join(stack, level, 64 * k + lowest_bit(word))
            word = without_lowest(word)
    stack.counters[0].depth = 0


@bare_step
def _open(stack: Stack, level: Level) -> None:
    counters, listing = stack.counters[0], len(stack.found) > 0
    pivot, branches, open_count, excluded_count = examine(stack, level)
    if pivot in (DEAD, COMPLETE):
        if pivot == COMPLETE and listing:
            found = pointer(stack.found, counters.found)
            found[0] = level.members
            for k in range(level.members):
                found[k + 1] = stack.members[k]
            counters.found += level.members + 1
            counters.steps += level.members
        elif pivot == COMPLETE:
            count_class(stack, level, level.size)
            merge_if_long(stack, level.terms)
        counters.depth -= 1
        return
    is_small = not listing and open_count <= MOST_CANDIDATES
    is_worth_effort = branches > 1 and open_count >= _WORTH_EFFORT
    if (
        is_worth_effort
        and not is_small
        and 2 * words_for(open_count) <= level.width
        and open_count + excluded_count <= _LARGEST_RENUMBERED
    ):
        renumber(stack, level, open_count, excluded_count)
        return
    mark_branches(stack, level, pivot)
    if not listing and is_worth_effort and mark_part(stack, level, open_count):
        level.state, level.first = _FIRST_DONE, counters.terms
        _enter_part(stack, level, 0)
    elif is_small:
        level.state = _SMALL
        start_small(stack, level, open_count)
    else:
        level.state = _BRANCHING
        mark_branches(stack, level, pivot)  # again, as looking for a part has overwritten them


@bare_step
def _descend(stack: Stack, level: Level) -> Level:
    counters = stack.counters[0]
    counters.depth += 1
    child = stack.levels[counters.depth]
    child.state, child.matrix, child.names = _FRESH, level.matrix, level.names
    child.stride, child.width, child.sets = level.stride, level.width, level.sets + 3 * level.stride
    child.members, child.size, child.terms = level.members, level.size, level.terms
    return child


@bare_step
def _branch(stack: Stack, level: Level) -> None:
    candidates, excluded, branches = sets_of(stack, level)
    vertex = pop_lowest(branches, level.width)
    if vertex < 0:
        stack.counters[0].depth -= 1
        return
    child = _descend(stack, level)
    child_candidates, child_excluded, _ = sets_of(stack, child)
    row = pointer(matrix_of(stack, level), vertex * level.stride)
    discard(candidates, vertex)
    for k in range(level.stride):
        child_candidates[k] = candidates[k] & ~row[k]
        child_excluded[k] = excluded[k] & ~row[k]
    add(excluded, vertex)
    join(stack, child, vertex)


@bare_step
def _enter_part(stack: Stack, level: Level, flip: int) -> None:
    """Descend into the marked part, or with `flip` = -1 into the rest, with a table of its own."""
    candidates, excluded, part = sets_of(stack, level)
    child = _descend(stack, level)
    child_candidates, child_excluded, _ = sets_of(stack, child)
    for k in range(level.stride):
        child_candidates[k] = candidates[k] & (part[k] ^ flip)
        child_excluded[k] = excluded[k] & (part[k] ^ flip)
    child.size, child.terms = 0, stack.counters[0].terms


@bare_step
def _combine_parts(stack: Stack, level: Level) -> None:
    counters = stack.counters[0]
    if level.state == _MULTIPLYING:
        if level.row < level.second:
            multiply_row(stack, level)
        else:
            keep_product(stack, level)
            counters.depth -= 1
        return
    merge_terms(stack, level.first if level.state == _FIRST_DONE else level.second)
    if level.state == _SECOND_DONE:
        level.state, level.product, level.row = _MULTIPLYING, counters.terms, level.first
    elif counters.terms > level.first:
        level.state, level.second = _SECOND_DONE, counters.terms
        _enter_part(stack, level, -1)
    else:
        counters.depth -= 1
