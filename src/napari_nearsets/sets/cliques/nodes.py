"""Nodes of the search tree, held side by side so that they can be shared out or sampled.

A node is (3, words): its candidates, its excluded vertices, and the members of its class so far.
"""

import heapq
import itertools
import math

import numpy as np

from ...core.kernels import kernel
from ...core.progress import Progress
from .bits import Words, add, count_common, discard, has, lowest_bit, pack, pointer, without_lowest
from .levels import COMPLETE, DEAD

CANDIDATES, EXCLUDED, MEMBERS = range(3)

_MOST_SPLITS = 400
_SPLITTING_STEPS = 100_000_000


def root_nodes(conflicts: Words, excluded: int = 0) -> Words:
    """The root, as a batch of one. The last `excluded` vertices start as excluded."""
    count, stride = conflicts.shape
    flags = np.zeros((1, 3, count), bool)
    flags[0, CANDIDATES, : count - excluded] = flags[0, EXCLUDED, count - excluded :] = True
    return pack(flags, stride)


def frontier(conflicts: Words, roots: Words, progress: Progress) -> Words:
    """Nodes that have the classes of `roots` between them, none much larger than the rest.

    The largest come first. They depend on the graph alone, so the work done below them is the
    same on any number of threads.
    """
    serial = itertools.count()
    heap = [(0, next(serial), node) for node in roots.copy()]
    finished, steps = [], 0
    for _ in range(_MOST_SPLITS):
        if not heap or steps > _SPLITTING_STEPS:
            break
        progress(0.0)
        node = heapq.heappop(heap)[2]
        pivot, _, cost = assess(conflicts, node)
        if pivot == COMPLETE:
            finished.append(node)
        elif pivot != DEAD:
            branches = branches_of(conflicts, node, pivot)
            children = np.empty((len(branches), *node.shape), np.int64)
            make_children(conflicts, node, branches, np.arange(len(branches)), children)
            sizes = np.bitwise_count(children[:, CANDIDATES].view(np.uint64)).sum(axis=1, dtype=int)
            for entry in zip((-sizes).tolist(), serial, children, strict=False):
                heapq.heappush(heap, entry)
            steps += cost + 2000 * len(children) + 10 * children.size
    nodes = [node for *_, node in sorted(heap)] + finished
    return np.array(nodes, np.int64).reshape(-1, *roots.shape[1:])


@kernel
def vertices_of(bits: Words, out: Words) -> int:
    """Write a set's vertices to `out`, and give their number."""
    count = 0
    for k in range(len(bits)):
        word = bits[k]
        while word:
            out[count], word = 64 * k + lowest_bit(word), without_lowest(word)
            count += 1
    return count


@kernel
def assess(conflicts: Words, node: Words) -> tuple[int, float, int]:
    """Take in the candidates that conflict with no other, as the exact search does.

    Gives the pivot (or DEAD or COMPLETE), a guess at the log of the number of classes below, and
    the steps spent. The guess only steers sampling: a bad one costs precision, never truth.
    """
    stride = conflicts.shape[1]
    candidates, excluded = pointer(node, CANDIDATES * stride), pointer(node, EXCLUDED * stride)
    first, last = 0, stride - 1
    while first < last and not candidates[first]:
        first += 1
    while first < last and not candidates[last]:
        last -= 1
    width, used = last + 1 - first, pointer(candidates, first)
    pivot, fewest, scanned, open_count, links, chances = COMPLETE, 1 << 30, 0, 0, 0, 0.0
    for k in range(first, last + 1):
        word = candidates[k]
        while word:
            vertex, word = 64 * k + lowest_bit(word), without_lowest(word)
            row = pointer(conflicts, vertex * stride)
            degree = count_common(pointer(row, first), used, width)
            scanned += 1
            if degree == 0:
                discard(candidates, vertex)
                add(pointer(node, MEMBERS * stride), vertex)
                for j in range(stride):
                    excluded[j] &= ~row[j]
                continue
            open_count, links, chances = open_count + 1, links + degree, chances + 1 / (degree + 1)
            if degree + 1 < fewest:
                pivot, fewest = vertex, degree + 1
    # An excluded vertex with few conflicts is likely to spoil a class: `threat` sums those odds.
    threat = 0.0
    for k in range(stride):
        word = excluded[k]
        while word and pivot != DEAD:
            vertex, word = 64 * k + lowest_bit(word), without_lowest(word)
            degree = count_common(pointer(conflicts, vertex * stride + first), used, width)
            scanned += 1
            if degree < fewest:
                pivot, fewest = vertex if degree else DEAD, degree
            threat += math.exp(-degree * chances / max(1, open_count))
    guess = 1.5 * math.log1p(links) - 1.5 * math.log1p(threat)  # fitted on pairs of photographs
    return pivot, guess, scanned * (width // 2 + 8) + 4 * stride + 100


@kernel
def branches_of(conflicts: Words, node: Words, pivot: int) -> Words:
    """The candidates that are the pivot or in conflict with it: every class below holds one."""
    bits = np.empty(conflicts.shape[1], np.int64)
    for k in range(len(bits)):
        bits[k] = node[CANDIDATES, k] & conflicts[pivot, k]
    if has(pointer(node, 0), pivot):
        add(pointer(bits, 0), pivot)
    vertices = np.empty(count_common(pointer(bits, 0), pointer(bits, 0), len(bits)), np.int64)
    vertices_of(bits, vertices)
    return vertices


@kernel
def make_children(
    conflicts: Words, node: Words, branches: Words, wanted: Words, out: Words
) -> None:
    """Fill `out` with the children at the rising positions `wanted` among the `branches`."""
    stride = conflicts.shape[1]
    tried = np.zeros(stride, np.int64)
    position = 0
    for child in range(len(wanted)):
        while position < wanted[child]:
            add(pointer(tried, 0), branches[position])
            position += 1
        vertex = branches[position]
        for k in range(stride):
            tolerant = ~conflicts[vertex, k]
            out[child, CANDIDATES, k] = node[CANDIDATES, k] & ~tried[k] & tolerant
            out[child, EXCLUDED, k] = (node[EXCLUDED, k] | tried[k]) & tolerant
            out[child, MEMBERS, k] = node[MEMBERS, k]
        discard(pointer(out, (3 * child + CANDIDATES) * stride), vertex)
        add(pointer(out, (3 * child + MEMBERS) * stride), vertex)
