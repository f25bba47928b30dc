"""Counting the classes below a level with few candidates, which is where nearly all classes are.

It is the same search, but a set is one word, and an excluded vertex is just the set of candidates
that it conflicts with. Nodes with the same candidates and nothing excluded have the same classes
below them. So the sizes of the latest classes are logged, and such a node repeats a stretch of
that log.
"""

from ...core.kernels import bare_step
from .bits import Pointer, count_bits, lowest_bit, pointer, without_lowest
from .levels import Level, Stack, matrix_of, name_of, sets_of
from .tables import count_class

MOST_CANDIDATES = 63

_NONE = 99  # more branches than any pivot has
# A node's words. `_COUNT` excluded vertices follow them, and then the child.
_CANDIDATES, _BRANCHES, _SIZE, _PARENT, _KEY, _LOGGED, _COUNT, _EXCLUDED = range(8)
_LOG, _SLOT_BITS = 2**12, 9
_MIXER = 0x2545F4914F6CDD1D
MEMORY = _LOG + 4 * 2**_SLOT_BITS
"""Words for the log, and for each remembered node its candidates, size and stretch of the log."""


@bare_step
def room_for(vertices: int) -> int:
    """The words of the arena that this may use, in a graph of that many."""
    return (MOST_CANDIDATES + 4) * (vertices + _EXCLUDED)


@bare_step
def start_small(stack: Stack, level: Level, count: int) -> None:
    """Number the `count` candidates of an examined level from 0, and make its node."""
    weights, rows, root = _parts(stack, level)
    matrix, names, total = matrix_of(stack, level), pointer(stack.scratch, 0), 0
    candidates, excluded, _ = sets_of(stack, level)
    for source, length in ((candidates, level.width), (excluded, level.stride)):
        for k in range(length):
            word = source[k]
            while word:
                names[total], word = 64 * k + lowest_bit(word), without_lowest(word)
                total += 1
    for new in range(total):
        row, word = pointer(matrix, names[new] * level.stride), 0
        for k in range(count):
            word |= ((row[names[k] >> 6] >> (names[k] & 63)) & 1) << k
        if new < count:
            rows[new], weights[new] = word, stack.weights[name_of(stack, level, names[new])]
        else:
            root[_EXCLUDED + new - count] = word
    root[_PARENT], root[_KEY], root[_LOGGED], level.row = -1, 0, stack.counters[0].logged, 0
    _examine(root, weights, rows, (1 << count) - 1, total - count, level.size)
    stack.counters[0].steps += total * count


@bare_step
def count_small(stack: Stack, level: Level, limit: int) -> bool:
    """Count on, until the steps reach `limit` or the table is full. Tells if all is counted."""
    weights, rows, root = _parts(stack, level)
    counters = stack.counters[0]
    place, steps, room = level.row, counters.steps, len(stack.sizes) // 2 - _LOG
    log, logged = pointer(stack.memory, 0), counters.logged
    while place >= 0 and steps < limit and counters.terms < room:
        node = pointer(root, place)
        branches, count = node[_BRANCHES], node[_COUNT]
        if not branches:
            known = _slot_for(log, node[_KEY])
            known[0], known[1], known[2], known[3] = node[_KEY], node[_SIZE], node[_LOGGED], logged
            place = node[_PARENT]
            continue
        vertex, bit = lowest_bit(branches), branches ^ without_lowest(branches)
        others = node[_CANDIDATES] & ~bit
        candidates, size = others & ~rows[vertex], node[_SIZE] + weights[vertex]
        child, kept, is_dead = pointer(node, _EXCLUDED + count + 1), 0, False
        for k in range(count):
            conflicts = node[_EXCLUDED + k]
            child[_EXCLUDED + kept] = conflicts & candidates
            kept += (conflicts & bit) == 0
            is_dead |= (conflicts & (candidates | bit)) == 0
        node[_BRANCHES], node[_CANDIDATES], node[_COUNT] = branches ^ bit, others, count + 1
        node[_EXCLUDED + count] = rows[vertex] & others
        steps += 3 * (count_bits(candidates) + count) + 20
        if is_dead:
            continue
        _examine(child, weights, rows, candidates, kept, size)
        key, size = 0 if child[_COUNT] else child[_CANDIDATES], child[_SIZE]
        known = _slot_for(log, key)
        if not (child[_CANDIDATES] | child[_COUNT]):
            log[logged & (_LOG - 1)], logged = size, logged + 1
            count_class(stack, level, size)
        elif key and known[0] == key and known[2] >= max(root[_LOGGED], logged - _LOG):
            for k in range(known[2], known[3]):
                log[logged & (_LOG - 1)] = again = log[k & (_LOG - 1)] + size - known[1]
                count_class(stack, level, again)
                logged += 1
            steps += 3 * (known[3] - known[2])
        else:
            child[_PARENT], child[_KEY], child[_LOGGED] = place, key, logged
            place += _EXCLUDED + count + 1
    level.row, counters.steps, counters.logged = place, steps, logged
    return bool(place < 0)


@bare_step
def _slot_for(log: Pointer, candidates: int) -> Pointer:
    return pointer(log, _LOG + 4 * ((candidates * _MIXER >> 64 - _SLOT_BITS) & 2**_SLOT_BITS - 1))


@bare_step
def _parts(stack: Stack, level: Level) -> tuple[Pointer, Pointer, Pointer]:
    """After the level's sets come the candidates' weights, their conflicts, and the nodes."""
    weights = pointer(stack.arena, level.sets + 3 * level.stride)
    return weights, pointer(weights, MOST_CANDIDATES), pointer(weights, 2 * MOST_CANDIDATES)


@bare_step
def _examine(
    node: Pointer, weights: Pointer, rows: Pointer, candidates: int, count: int, size: int
) -> None:
    """Take in the candidates that conflict with no other, and find the fewest branches."""
    free, branches, fewest, waiting = 0, 0, _NONE, candidates
    while waiting:
        vertex, rest = lowest_bit(waiting), without_lowest(waiting)
        bit, conflicts = waiting ^ rest, rows[vertex] & candidates
        # Written without jumps, which the processor could not predict here.
        is_free = 0 - (conflicts == 0)
        free, size = free | bit & is_free, size + (weights[vertex] & is_free)
        number = count_bits(conflicts) + 1 + (_NONE & is_free)
        branches ^= (branches ^ (conflicts | bit)) & 0 - (number < fewest)
        fewest, waiting = min(fewest, number), rest
    kept = 0
    for k in range(count):
        conflicts = node[_EXCLUDED + k]
        is_open = (conflicts & free) == 0
        number = count_bits(conflicts) + _NONE * (1 - is_open)
        branches ^= (branches ^ conflicts) & 0 - (number < fewest)
        node[_EXCLUDED + kept], fewest, kept = conflicts, min(fewest, number), kept + is_open
    node[_CANDIDATES], node[_BRANCHES] = candidates & ~free, branches
    node[_SIZE], node[_COUNT] = size, kept
