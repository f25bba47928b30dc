"""The three yes-or-no relations of near set theory."""

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..probes.description import Description
from ..sets.graph import count_tolerant, distinct_rows
from ..sets.quotient import DEFAULT_LEVELS, class_numbers, levels_by_probe
from ..sets.space import Tiles
from .pair import spaces_of

NEAR_CAVEAT = "each needs a class of its own, so even an exact copy is not near"


def all_relations(x: Tiles, y: Tiles, epsilon: float | None) -> dict[str, bool]:
    return {
        "weakly_near": weakly_near(x, y),
        "near": near(x, y),
        "tolerance_near": tolerance_near(x, y, epsilon=epsilon),
    }


def weakly_near(x: Tiles, y: Tiles, *, levels: int | None = DEFAULT_LEVELS) -> bool:
    """Whether some tile of `x` and some tile of `y` are indiscernible under at least one probe."""
    table, count, steps = _joined(x, y, levels)
    return _meet_under_one_probe(table[:count], table[count:], steps)


def near(x: Tiles, y: Tiles, *, levels: int | None = DEFAULT_LEVELS) -> bool:
    """Whether each holds a whole class of its own, and one probe cannot tell those two apart.

    It asks for something of each side's own, so a set is not near its exact copy.

    >>> near([[0.1, 0.5]], [[0.9, 0.5]]), near([[0.1, 0.5]], [[0.1, 0.5]])
    (True, False)
    """
    table, count, steps = _joined(x, y, levels)
    classes, _ = class_numbers(table, steps)
    of_x, of_y = classes[:count], classes[count:]
    own_x, own_y = table[:count][~np.isin(of_x, of_y)], table[count:][~np.isin(of_y, of_x)]
    return _meet_under_one_probe(own_x, own_y, steps)


def tolerance_near(x: Tiles, y: Tiles, *, epsilon: float | None = None) -> bool:
    """Whether some tile of `x` and some tile of `y` are within `epsilon` of each other."""
    spaces = spaces_of(x, y)
    epsilon = spaces[0].checked_epsilon(epsilon)
    own, other = (distinct_rows(space.present_points)[0] for space in spaces)
    batches = np.array_split(own, 1 + len(own) // 4096)
    return any(count_tolerant(batch, other, epsilon).any() for batch in batches)


def shared_classes(x: Tiles, y: Tiles, levels: int | None) -> tuple[Integers, Integers]:
    """For each equivalence class of the two together, its tiles from `x` and from `y`."""
    table, count, steps = _joined(x, y, levels)
    classes, total = class_numbers(table, steps)
    in_x, in_y = (np.bincount(side - 1, minlength=total) for side in np.split(classes, [count]))
    return in_x, in_y


def _joined(x: Tiles, y: Tiles, levels: int | None) -> tuple[Floats, int, list[int | None]]:
    """The unweighted rows of both, how many are from `x`, and the levels of each probe."""
    own, other = (
        tiles.table[space.present] if isinstance(tiles, Description) else space.present_points
        for tiles, space in zip((x, y), spaces_of(x, y), strict=True)
    )
    table = np.concatenate([own, other])
    if levels is not None and not (table.min() >= 0 and table.max() <= 1):
        raise InputError("Only values from 0 to 1 can be cut into levels. Scale them first.")
    return table, len(own), levels_by_probe(x if isinstance(x, Description) else own, levels)


def _meet_under_one_probe(own: Floats, other: Floats, steps: list[int | None]) -> bool:
    for axis, levels in enumerate(steps):
        if levels == 1 and any(step != 1 for step in steps):
            continue  # a probe that splits no class is no part of the quotient set
        classes, _ = class_numbers(np.concatenate([own[:, [axis]], other[:, [axis]]]), [levels])
        if np.isin(classes[: len(own)], classes[len(own) :]).any():
            return True
    return False
