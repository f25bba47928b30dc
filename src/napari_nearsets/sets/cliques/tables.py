"""How many classes there are of each size, as a stack of (size, count) terms.

Where the conflicts at a node fall into two unconnected parts, each class is one of the first part's
with one of the second's. Their tables then multiply like polynomials, and no class is listed.
"""

from ...core.kernels import bare_step
from .levels import Level, Stack

RECENT = 2**12

_MIXER = 0x3779B1


@bare_step
def add_term(stack: Stack, size: int, count: float) -> None:
    counters = stack.counters[0]
    stack.sizes[counters.terms], stack.counts[counters.terms] = size, count
    counters.terms += 1


@bare_step
def count_class(stack: Stack, level: Level, size: int) -> None:
    """Add one class to the level's table: to the last term of its size, if that is remembered."""
    counters, slot = stack.counters[0], _hashed(size) & (RECENT - 1)
    term = stack.recent[slot]
    if level.terms <= term < counters.terms and stack.sizes[term] == size:
        stack.counts[term] += 1
    else:
        stack.recent[slot] = counters.terms
        add_term(stack, size, 1.0)


@bare_step
def _hashed(size: int) -> int:
    return (size >> 32) * _MIXER + size


@bare_step
def merge_terms(stack: Stack, start: int) -> None:
    """Sum the terms of equal size, from `start` to the top of the stack."""
    counters, sizes, counts, slots = stack.counters[0], stack.sizes, stack.counts, stack.slots
    end, mask = counters.terms, 3
    while mask < 2 * (end - start):
        mask = 2 * mask + 1
    for slot in range(mask + 1):
        slots[slot] = -1
    counters.terms = start
    for term in range(start, end):
        size = sizes[term]
        slot = _hashed(size) & mask
        while slots[slot] >= 0 and sizes[slots[slot]] != size:
            slot = (slot + 1) & mask
        if slots[slot] >= 0:
            counts[slots[slot]] += counts[term]
        else:
            slots[slot] = counters.terms
            add_term(stack, size, counts[term])
    counters.steps += 10 * (end - start)


@bare_step
def merge_if_long(stack: Stack, start: int) -> None:
    """Keep a table's memory in step with its distinct sizes, not with its classes."""
    counters = stack.counters[0]
    if counters.terms - start > counters.longest_table:
        merge_terms(stack, start)
        counters.longest_table = max(counters.longest_table, 4 * (counters.terms - start))


@bare_step
def multiply_row(stack: Stack, level: Level) -> None:
    """Add one term of the level's first table times all of its second."""
    size, count = level.size + stack.sizes[level.row], stack.counts[level.row]
    for term in range(level.second, level.product):
        add_term(stack, size + stack.sizes[term], count * stack.counts[term])
    level.row += 1
    stack.counters[0].steps += 2 * (level.product - level.second) + 10
    merge_if_long(stack, level.product)


@bare_step
def keep_product(stack: Stack, level: Level) -> None:
    """Move the product down over its factors, where it extends the table that the level adds to."""
    counters = stack.counters[0]
    end, counters.terms = counters.terms, level.first
    for term in range(level.product, end):
        add_term(stack, stack.sizes[term], stack.counts[term])
    merge_if_long(stack, level.terms)
