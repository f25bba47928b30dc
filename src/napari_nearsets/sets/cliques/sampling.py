"""A weighted sample of the classes, for when there are too many to list.

It walks the exact search's tree level by level, keeping only some nodes. Each is kept with a known
probability and weighted by its inverse, so a weighted sum over the sample is unbiased for the sum
over all classes (stochastic enumeration, with Fearnhead and Clifford's thinning).
"""

import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.kernels import kernel
from ...core.progress import Progress, part, silent
from ...core.threads import run_in_slices
from .bits import Words, count_bits, count_common, pointer
from .levels import COMPLETE
from .nodes import CANDIDATES, MEMBERS, assess, branches_of, make_children, root_nodes, vertices_of

REPEATS = 16
_FEWEST_REPEATS = 2
_BUDGETS = 3  # its steps are quicker than the exact search's, and it is the last resort
_WIDEST = 4000
_ASSESSED_PER_KEPT = 2


@dataclass(frozen=True)
class Sample:
    classes: Words
    """Each as its length and then its vertices."""
    log_weights: Floats
    """For how many classes each stands."""
    width: int
    """How many nodes were kept at each level."""
    steps: int


def sample_classes(
    conflicts: Words, budget: int, seed: int, progress: Progress = silent
) -> list[Sample]:
    """Independent samples that cost a few times `budget` in all. Their spread gives the error."""
    budget *= _BUDGETS

    def draw(width: int, count: int, progress: Progress) -> list[Sample]:
        seeds = np.random.SeedSequence([seed, width]).spawn(count)
        return run_in_slices(lambda one_seed: _walk(conflicts, width, one_seed), seeds, progress)

    # Narrow trials, each wider than the last, find the width that the budget affords.
    width, trial_progress = 1, part(progress, 0, 0)
    while True:
        trials = draw(width, _FEWEST_REPEATS, trial_progress)
        affordable = width * budget // max(trial.steps for trial in trials)
        if affordable < 4 * REPEATS * 8 * width or 8 * width > _WIDEST:
            break
        width *= 8
    if affordable < 2 * _FEWEST_REPEATS and all(len(trial.log_weights) for trial in trials):
        return trials
    width = min(max(2, affordable // REPEATS), _WIDEST)
    samples = draw(width, min(max(_FEWEST_REPEATS, affordable // width), REPEATS), progress)
    while not any(len(sample.log_weights) for sample in samples):  # every walk met a dead end
        width *= 2
        samples = draw(width, _FEWEST_REPEATS, progress)
    return samples


def _walk(
    conflicts: Words, width: int, seed: np.random.SeedSequence
) -> Generator[None, None, Sample]:
    random = np.random.default_rng(seed)
    nodes, log_weights, steps = root_nodes(conflicts), np.zeros(1), 0
    finished, finished_weights = nodes[:0, MEMBERS], log_weights[:0]
    while len(nodes):
        pivots, guesses, cost = _assess_all(conflicts, nodes)
        if (complete := pivots == COMPLETE).any():
            finished = np.concatenate([finished, nodes[complete, MEMBERS]])
            finished_weights = np.concatenate([finished_weights, log_weights[complete]])
            if len(finished) > 4 * width:
                kept, finished_weights = _thin(
                    finished_weights, finished_weights, 2 * width, random.random()
                )
                finished = finished[kept]
        nodes, log_weights, more = _next_level(
            conflicts, nodes, log_weights, pivots, guesses, width, random.random(2)
        )
        steps += cost + more
        yield
    classes = _as_lists(finished)
    return Sample(classes, finished_weights, width, steps + 40 * len(classes))


@kernel
def _assess_all(conflicts: Words, nodes: Words) -> tuple[Words, Floats, int]:
    pivots, guesses, steps = np.empty(len(nodes), np.int64), np.empty(len(nodes)), 0
    for k in range(len(nodes)):
        pivots[k], guesses[k], cost = assess(conflicts, nodes[k])
        steps += cost
        guesses[k] = guesses[k] if pivots[k] >= 0 else -np.inf
    return pivots, guesses, steps


@kernel
def _thin(
    log_weights: Floats, log_masses: Floats, most: int, offset: float
) -> tuple[Words, Floats]:
    """Keep about `most` nodes, each as likely as its mass is large, and give their new weights."""
    count, top = len(log_masses), -np.inf
    for k in range(count):
        top = max(top, log_masses[k])
    masses = np.empty(count)
    for k in range(count):
        masses[k] = max(math.exp(log_masses[k] - top), 1e-100) if log_masses[k] > -np.inf else 0.0
    # Masses of `cut` or more are kept for certain. Each pass lowers it, until no more join them.
    cut, certain = np.inf, -1
    while True:
        above, below = 0, 0.0
        for k in range(count):
            above += masses[k] >= cut
            below += masses[k] if masses[k] < cut else 0.0
        # Rounding can lift the cut just past equal masses, and would then swing it for ever.
        if above <= certain or above >= most or below == 0:
            break
        cut, certain = below / (most - above), above
    kept, new_weights, length = np.empty(count, np.int64), np.empty(count), 0
    for k in range(count):
        probability = min(1.0, masses[k] / cut)
        offset += probability
        if offset >= 1:
            offset -= 1
            kept[length], new_weights[length] = k, log_weights[k] - math.log(probability)
            length += 1
    return kept[:length], new_weights[:length]


@kernel
def _next_level(
    conflicts: Words,
    nodes: Words,
    log_weights: Floats,
    pivots: Words,
    guesses: Floats,
    width: int,
    offsets: Floats,
) -> tuple[Words, Floats, int]:
    """Thin the nodes, then thin their children by a cheaper guess before making them."""
    stride = conflicts.shape[1]
    for k in range(len(nodes)):
        guesses[k] += log_weights[k]
    parents, parent_weights = _thin(log_weights, guesses, width, offsets[0])
    branches = [branches_of(conflicts, nodes[k], pivots[k]) for k in parents]
    total = 0
    for vertices in branches:
        total += len(vertices)
    weights, masses, end = np.empty(total), np.empty(total), 0
    for k in range(len(parents)):
        start, end = end, end + len(branches[k])
        _log_shares(conflicts, nodes[parents[k]], branches[k], masses[start:end])
        for child in range(start, end):
            weights[child] = parent_weights[k]
            masses[child] += parent_weights[k] + guesses[parents[k]] - log_weights[parents[k]]
    wanted, weights = _thin(weights, masses, _ASSESSED_PER_KEPT * width, offsets[1])
    children = np.empty((len(wanted), 3, stride), np.int64)
    made = passed = 0
    for k in range(len(parents)):
        first = made
        while made < len(wanted) and wanted[made] < passed + len(branches[k]):
            wanted[made] -= passed
            made += 1
        make_children(
            conflicts, nodes[parents[k]], branches[k], wanted[first:made], children[first:]
        )
        passed += len(branches[k])
    return children, weights, total * (stride + 80) + len(wanted) * (4 * stride + 200)


@kernel
def _log_shares(conflicts: Words, node: Words, branches: Words, out: Floats) -> None:
    """A guess at each branch's share of the node's classes, from the candidates that it keeps."""
    stride = conflicts.shape[1]
    left, total = node[CANDIDATES].copy(), 0.0
    count = count_common(pointer(left, 0), pointer(left, 0), stride)
    for k in range(len(branches)):
        row = pointer(conflicts, branches[k] * stride)
        out[k] = float(count - k - count_common(row, pointer(left, 0), stride)) ** 2
        left[branches[k] >> 6] &= ~(1 << (branches[k] & 63))
        total += out[k]
    for k in range(len(branches)):
        out[k] = math.log(out[k] / total)


@kernel
def _as_lists(classes: Words) -> Words:
    length = len(classes)
    for word in classes.ravel():
        length += count_bits(word)
    lists, position = np.empty(length, np.int64), 0
    for k in range(len(classes)):
        lists[position] = vertices_of(classes[k], lists[position + 1 :])
        position += lists[position] + 1
    return lists
