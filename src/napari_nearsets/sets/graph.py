"""The tolerance graph, stored as its complement: which vertices are in conflict.

Wherever classes are many, conflicts are few, and the search works on those.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.kernels import bare_kernel, bare_step, summing_kernel
from ..core.progress import Progress, silent
from ..core.threads import run_each, thread_count
from .cliques.bits import Pointer, Words, pack, pointer
from .neighbourhood import squared_distances
from .space import squared_reach

_PRODUCTS_PER_TASK = 200_000_000  # This takes a few hundredths of a second.
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 16, 256
_MIXER = np.uint64(0x2545F4914F6CDD1D)


def distinct_rows(points: Floats) -> tuple[Floats, Integers]:
    """Give the distinct rows, and for each of `points` which of them it is.

    Equal tiles are in all the same classes, so a flat region is one vertex. The rows rise along
    their widest axis, so that most blocks of 64 are wholly apart when ε is small.
    """
    firsts, vertex_of = equal_rows(points)
    sample = points[:: 1 + len(points) // 64]
    spreads = np.square(sample - sample.sum(axis=0) / len(sample)).sum(axis=0)
    order = points[firsts, spreads.argmax()].argsort(kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return points[firsts[order]], rank[vertex_of]


def equal_rows(rows: Floats | Words) -> tuple[Integers, Integers]:
    """Give the first of each group of equal rows, and each row's group."""
    slots, (firsts, group_of) = np.full(2 * len(rows) + 1, -1), np.empty((2, len(rows)), int)
    return firsts[: _group_equal(rows.view(np.uint64), slots, firsts, group_of)], group_of


def all_tolerant(points: Floats, epsilon: float) -> bool:
    """Tell whether even the corners of the points' bounding box are within `epsilon`."""
    if math.dist(points[0], points[-1]) ** 2 > squared_reach(epsilon):
        return False
    return bool((np.ptp(points, axis=0) ** 2).sum() <= squared_reach(epsilon))


def conflict_matrix(points: Floats, epsilon: float, progress: Progress = silent) -> Words:
    """Give a row of bits for each point, set for the points farther than `epsilon` from it."""
    blocks, boxes = _as_blocks(points)
    conflicts = np.full((64 * len(blocks), len(blocks)), -1, np.int64)
    reach = squared_reach(epsilon)
    tasks = _tasks(blocks, blocks)

    def fill(rows: tuple[int, int]) -> None:
        _fill_conflicts(blocks, boxes, reach, rows, np.empty(64), np.empty(64, np.int64), conflicts)

    run_each(fill, tasks, progress)
    return conflicts[: len(points)]


def approximate_conflicts(points: Floats, epsilon: float, seed: int) -> Words:
    """Make the `conflict_matrix` from approximate nearest neighbours, as the NEAR system did.

    Tolerant pairs that the search misses count as conflicts.
    """
    count = len(points)
    largest = count_tolerant(points[:: max(1, count // 64)], points, epsilon).max()
    wanted = int(np.clip(2 * largest, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS))
    if wanted >= count:
        return conflict_matrix(points, epsilon)
    from pynndescent import NNDescent  # Importing it takes many seconds.

    index = NNDescent(points, n_neighbors=wanted, random_state=seed, n_jobs=thread_count())
    apart = ~np.eye(count, dtype=bool)
    for vertex, others in enumerate(index.neighbor_graph[0]):
        near = others[squared_distances(points[others], points[vertex]) <= squared_reach(epsilon)]
        apart[vertex, near] = apart[near, vertex] = False
    return pack(apart, -(-count // 64))


def count_tolerant(
    points: Floats,
    others: Floats,
    epsilon: float,
    weights: Integers | None = None,
    progress: Progress = silent,
) -> Words:
    """Count the `others` within `epsilon` of each point, or sum their `weights`.

    It stores no graph, and is quickest on `distinct_rows`. A row of NaN is tolerant with nothing.

    >>> count_tolerant(np.array([[0.1], [0.9]]), np.array([[0.0], [0.2], [0.5]]), 0.1)
    array([2, 0])
    """
    if not (len(points) and len(others)):
        return np.zeros(len(points), np.int64)
    ours, theirs = (_as_blocks(np.ascontiguousarray(rows)) for rows in (points, others))
    padded, totals = np.zeros(64 * len(theirs[0]), np.int64), np.zeros(64 * len(ours[0]), np.int64)
    padded[: len(others)] = 1 if weights is None else weights
    reach, tasks = squared_reach(epsilon), _tasks(ours[0], theirs[0])

    def add_up(rows: tuple[int, int]) -> None:
        _sum_tolerant(*ours, *theirs, reach, rows, padded, np.empty(64), totals)

    run_each(add_up, tasks, progress)
    return totals[: len(points)]


def _tasks(blocks: Floats, others: Floats) -> list[tuple[int, int]]:
    step = max(1, _PRODUCTS_PER_TASK // (64 * others.size))
    return [(start, min(start + step, len(blocks))) for start in range(0, len(blocks), step)]


def _as_blocks(points: Floats) -> tuple[Floats, Floats]:
    """Give the points as (blocks, axes, 64), the last one repeated, and each block's bounding box.

    Blank axes make their number a multiple of three, which `_distances` takes at a time.
    """
    count, axes = points.shape
    blocks = np.zeros(((count + 63) // 64, (axes + 2) // 3 * 3, 64))
    boxes = np.empty((len(blocks), axes, 2))
    _fill_blocks(points, blocks, boxes)
    return blocks, boxes


@bare_kernel
def _fill_blocks(points: Floats, blocks: Floats, boxes: Floats) -> None:
    count, axes = points.shape
    for block in range(len(blocks)):
        for axis in range(axes):
            low, high = np.inf, -np.inf
            for k in range(64):
                value = points[min(64 * block + k, count - 1), axis]
                blocks[block, axis, k] = value
                low, high = value if value < low else low, value if value > high else high
            boxes[block, axis, 0], boxes[block, axis, 1] = low, high


@bare_kernel
def _group_equal(bits: NDArray[np.uint64], slots: Words, firsts: Words, group_of: Words) -> int:
    """Group equal rows by hashing. Sorting them would take longer than an easy pair's search."""
    (count, axes), groups = bits.shape, 0
    for row in range(count):
        code = np.uint64(0)
        for axis in range(axes):
            code = (code ^ (code >> np.uint64(29)) ^ bits[row, axis]) * _MIXER
        slot = np.int64(code >> np.uint64(20)) % len(slots)
        while slots[slot] >= 0:
            axis = 0
            while axis < axes and bits[row, axis] == bits[firsts[slots[slot]], axis]:
                axis += 1
            if axis == axes:
                break
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot], firsts[groups] = groups, row
            groups += 1
        group_of[row] = slots[slot]
    return groups


@bare_step
def _wholly_apart(ours: Floats, first: int, theirs: Floats, second: int, reach: float) -> bool:
    total = 0.0
    for axis in range(ours.shape[1]):
        low = max(ours[first, axis, 0], theirs[second, axis, 0])
        high = min(ours[first, axis, 1], theirs[second, axis, 1])
        total += max(0.0, low - high) ** 2
    return total > reach


@bare_step
def _distances(blocks: Floats, point: int, theirs: Floats, block: int, out: Pointer) -> None:
    """Write the squared distances from a point to the 64 of a block."""
    axes = blocks.shape[1]
    origin = pointer(blocks, (point >> 6) * axes * 64 + (point & 63))
    for k in range(64):
        out[k] = 0.0
    for axis in range(0, axes, 3):
        a, b, c = origin[64 * axis], origin[64 * axis + 64], origin[64 * axis + 128]
        others = pointer(theirs, (block * axes + axis) * 64)
        for k in range(64):
            da, db, dc = others[k] - a, others[k + 64] - b, others[k + 128] - c
            out[k] += da * da + db * db + dc * dc


@bare_step
def _transpose(square: Words) -> None:
    """Mirror 64 × 64 bits in place, by swapping ever smaller quarters."""
    size, low_halves = 32, 0xFFFFFFFF
    while size:
        for start in range(0, 64, 2 * size):
            for k in range(start, start + size):
                swapped = ((square[k] >> size) ^ square[k + size]) & low_halves
                square[k] ^= swapped << size
                square[k + size] ^= swapped
        size >>= 1
        low_halves ^= low_halves << size


@summing_kernel
def _fill_conflicts(
    blocks: Floats,
    boxes: Floats,
    reach: float,
    rows: tuple[int, int],
    squares: Floats,
    square: Words,
    conflicts: Words,
) -> None:
    for block in range(rows[0], rows[1]):
        for other in range(block, len(blocks)):
            if _wholly_apart(boxes, block, boxes, other, reach):
                continue
            for row in range(64):
                _distances(blocks, 64 * block + row, blocks, other, pointer(squares, 0))
                word = 0
                for k in range(64):
                    word |= np.int64(squares[k] > reach) << k  # type: ignore[assignment]
                square[row] = conflicts[64 * block + row, other] = word
            _transpose(square)
            for row in range(64):
                conflicts[64 * other + row, block] = square[row]


@summing_kernel
def _sum_tolerant(
    blocks: Floats,
    boxes: Floats,
    others: Floats,
    other_boxes: Floats,
    reach: float,
    rows: tuple[int, int],
    weights: Words,
    squares: Floats,
    out: Words,
) -> None:
    for block in range(rows[0], rows[1]):
        for other in range(len(others)):
            if _wholly_apart(boxes, block, other_boxes, other, reach):
                continue
            theirs = pointer(weights, 64 * other)
            for point in range(64 * block, 64 * block + 64):
                _distances(blocks, point, others, other, pointer(squares, 0))
                total = 0
                for k in range(64):
                    total += theirs[k] * (squares[k] <= reach)
                out[point] += total
