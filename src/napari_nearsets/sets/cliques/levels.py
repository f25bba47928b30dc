"""One level of the depth-first search: a node of Bron and Kerbosch's tree, and what is done to it.

A node has *candidates*, which could join the class so far, and *excluded* vertices, which could too
but whose classes were found already. So every class below the node must conflict with each of them.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.kernels import bare_step
from .bits import (
    Pointer,
    Words,
    add,
    count_bits,
    count_common,
    discard,
    lowest_bit,
    pointer,
    without_lowest,
    words_for,
)

Level = Any
LEVEL = np.dtype(
    [
        (name, np.int64)
        for name in (
            "state",
            "matrix",  # where its conflict matrix lies in the arena; -1 for the whole graph's
            "names",  # where that matrix's vertices have their numbers in the graph
            "stride",  # words in a row of the matrix, and in each of the level's sets
            "width",  # how many of those words can hold candidates
            "sets",  # where its three sets lie: the candidates, the excluded and a spare
            "members",  # how many vertices the class has so far
            "size",  # their summed weights
            "terms",  # where the table that it adds to begins
            "first",  # where the table of its first part begins, if it is split
            "second",
            "product",
            "row",  # the next term of the first table to multiply, or the node of a small level
        )
    ]
)

DEAD, COMPLETE = -2, -1


class Stack(NamedTuple):
    """All the state of a search, so that it can stop at any node and go on later."""

    conflicts: Words
    weights: Words
    levels: Any
    arena: Words
    members: Words
    scratch: Words
    """Room for a number for each vertex."""
    sizes: Words
    counts: Floats
    slots: Words
    recent: Words
    """By a hash of a size, the last term that had it."""
    memory: Words
    """What `count_small` remembers."""
    found: Words
    counters: Any


@bare_step
def sets_of(stack: Stack, level: Level) -> tuple[Pointer, Pointer, Pointer]:
    candidates = pointer(stack.arena, level.sets)
    return candidates, pointer(candidates, level.stride), pointer(candidates, 2 * level.stride)


@bare_step
def matrix_of(stack: Stack, level: Level) -> Pointer:
    return pointer(stack.conflicts, 0) if level.matrix < 0 else pointer(stack.arena, level.matrix)


@bare_step
def name_of(stack: Stack, level: Level, vertex: int) -> int:
    name: int = vertex if level.matrix < 0 else pointer(stack.arena, level.names)[vertex]
    return name


@bare_step
def join(stack: Stack, level: Level, vertex: int) -> None:
    name = name_of(stack, level, vertex)
    pointer(stack.members, 0)[level.members] = name
    level.members += 1
    level.size += pointer(stack.weights, 0)[name]


@bare_step
def examine(stack: Stack, level: Level) -> tuple[int, int, int, int]:
    """Take in the candidates that conflict with no other, and find Tomita's pivot.

    Gives the pivot (or DEAD or COMPLETE), its number of branches, and how many candidates and
    excluded vertices are left.
    """
    matrix, stride, width = matrix_of(stack, level), level.stride, level.width
    candidates, excluded, _ = sets_of(stack, level)
    pivot, fewest, open_count, excluded_count, scanned = COMPLETE, 1 << 30, 0, 0, level.members
    for k in range(width):
        word = candidates[k]
        while word:
            vertex, word = 64 * k + lowest_bit(word), without_lowest(word)
            row = pointer(matrix, vertex * stride)
            conflicts = count_common(row, candidates, width)
            if conflicts == 0:
                discard(candidates, vertex)
                join(stack, level, vertex)
                for j in range(stride):
                    excluded[j] &= ~row[j]
            else:
                open_count += 1
                if conflicts + 1 < fewest:
                    pivot, fewest = vertex, conflicts + 1
    scanned = level.members - scanned + open_count
    for k in range(stride):
        word = excluded[k]
        while word and pivot != DEAD:
            vertex, word = 64 * k + lowest_bit(word), without_lowest(word)
            conflicts = count_common(pointer(matrix, vertex * stride), candidates, width)
            excluded_count += 1
            if conflicts < fewest:
                pivot, fewest = vertex if conflicts else DEAD, conflicts
    stack.counters[0].steps += (scanned + excluded_count) * (width + 4) + 4 * stride + 40
    return pivot, fewest, open_count, excluded_count


@bare_step
def mark_branches(stack: Stack, level: Level, pivot: int) -> None:
    """Every class below holds the pivot or a candidate in conflict with it: those are tried."""
    candidates, _, branches = sets_of(stack, level)
    row = pointer(matrix_of(stack, level), pivot * level.stride)
    for k in range(level.width):
        branches[k] = candidates[k] & row[k]
    if pivot < 64 * level.width:
        branches[pivot >> 6] |= candidates[pivot >> 6] & (1 << (pivot & 63))


@bare_step
def mark_part(stack: Stack, level: Level, open_count: int) -> bool:
    """Grow the marked branches by chains of conflicts. Tells if they stop short of the whole."""
    matrix, stride, width = matrix_of(stack, level), level.stride, level.width
    candidates, excluded, part = sets_of(stack, level)
    seen = pointer(stack.scratch, 0)
    for k in range(stride):
        seen[k] = 0
    for k in range(width, stride):
        part[k] = 0
    k = 0
    while k < stride:
        waiting = part[k] & ~seen[k]
        if not waiting:
            k += 1
            continue
        vertex = 64 * k + lowest_bit(waiting)
        add(seen, vertex)
        row = pointer(matrix, vertex * stride)
        reached = 0
        for j in range(width):
            part[j] |= row[j] & candidates[j]
            reached += count_bits(part[j] & candidates[j])
        stack.counters[0].steps += stride + 8
        if reached == open_count:
            return False
        if k < width and (candidates[k] >> (vertex & 63)) & 1:  # the excluded don't bind each other
            for j in range(stride):
                part[j] |= row[j] & excluded[j]
        k = 0
    return True


@bare_step
def renumber(stack: Stack, level: Level, open_count: int, excluded_count: int) -> None:
    """Give the level a small matrix of its own, with the candidates first and side by side."""
    old, old_stride, old_width = matrix_of(stack, level), level.stride, level.width
    candidates, excluded, _ = sets_of(stack, level)
    total = open_count + excluded_count
    stride = words_for(total)
    names_at = level.sets + 3 * old_stride
    names, matrix = pointer(stack.arena, names_at), pointer(stack.arena, names_at + total)
    for k in range((total + 3) * stride):
        matrix[k] = 0
    number, count = pointer(stack.scratch, 0), 0
    for source, length in ((candidates, old_width), (excluded, old_stride)):
        for k in range(length):
            word = source[k]
            while word:
                vertex, word = 64 * k + lowest_bit(word), without_lowest(word)
                number[vertex], names[count] = count, vertex
                count += 1
    links = 0
    for new in range(total):
        row, new_row = pointer(old, names[new] * old_stride), pointer(matrix, new * stride)
        for k in range(old_width):
            word = row[k] & candidates[k]
            while word:
                other, word = number[64 * k + lowest_bit(word)], without_lowest(word)
                add(pointer(matrix, other * stride), new)
                if new >= open_count:
                    add(new_row, other)
                links += 1
        names[new] = name_of(stack, level, names[new])
        add(pointer(matrix, (total + (new >= open_count)) * stride), new)
    stack.counters[0].steps += 4 * links + total * (old_width + stride)
    level.names, level.matrix = names_at, names_at + total
    level.stride, level.width = stride, words_for(open_count)
    level.sets = level.matrix + total * stride
