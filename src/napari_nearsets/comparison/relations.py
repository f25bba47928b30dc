"""The three yes-or-no relations of near set theory."""

import numpy as np

from ..core.arrays import Floats, Integers, Mask
from ..core.errors import InputError
from ..probes.description import Description
from ..sets.graph import count_tolerant, distinct_rows
from ..sets.quotient import DEFAULT_LEVELS, class_numbers, levels_by_probe
from ..sets.space import Tiles
from .matching import on_one_scale, spaces_of

NEAR_CAVEAT = "each needs a class of its own, so even an exact copy is not near"


def all_relations(x: Tiles, y: Tiles, *, epsilon: float | None) -> dict[str, bool]:
    """Tell whether each of the three relations holds, by its function's name."""
    return {
        "weakly_near": weakly_near(x, y),
        "near": near(x, y),
        "tolerance_near": tolerance_near(x, y, epsilon=epsilon),
    }


def weakly_near(x: Tiles, y: Tiles, *, levels: int | None = DEFAULT_LEVELS) -> bool:
    """Tell whether a tile of `x` and a tile of `y` are indiscernible under at least one probe.

    Parameters
    ----------
    x, y
        Descriptions by the same probes, or plain (tiles, probes) arrays.
    levels
        Into how many steps each probe is cut. None compares the values exactly.

    Returns
    -------
    bool
        Whether the relation holds.

    Examples
    --------
    >>> weakly_near([[0.1, 0.5]], [[0.9, 0.5]]), weakly_near([[0.1, 0.5]], [[0.9, 0.8]])
    (True, False)
    """
    return _meet_under_one_probe(*_joined(x, y, levels))


def near(x: Tiles, y: Tiles, *, levels: int | None = DEFAULT_LEVELS) -> bool:
    """Tell whether each holds a whole class of its own, and one probe cannot tell those two apart.

    It asks for something of each side's own, so a set is not near its exact copy.

    Parameters
    ----------
    x, y
        Descriptions by the same probes, or plain (tiles, probes) arrays.
    levels
        Into how many steps each probe is cut. None compares the values exactly.

    Returns
    -------
    bool
        Whether the relation holds.

    Examples
    --------
    >>> near([[0.1, 0.5]], [[0.9, 0.5]]), near([[0.1, 0.5]], [[0.1, 0.5]])
    (True, False)
    """
    table, is_x, steps = _joined(x, y, levels)
    classes, in_x, in_y = _class_sizes(table, is_x, steps)
    is_unshared = (in_x * in_y == 0)[classes]
    return _meet_under_one_probe(table[is_unshared], is_x[is_unshared], steps)


def tolerance_near(x: Tiles, y: Tiles, *, epsilon: float | None = None) -> bool:
    """Tell whether a tile of `x` and a tile of `y` are within `epsilon` of each other.

    Parameters
    ----------
    x, y
        Descriptions by the same probes, or plain (tiles, probes) arrays.
    epsilon
        How far apart alike tiles may be. The default comes from the probes.

    Returns
    -------
    bool
        Whether the relation holds.

    Examples
    --------
    >>> tolerance_near([[0.1], [0.5]], [[0.6]], epsilon=0.2)
    True
    """
    spaces = spaces_of(x, y)
    epsilon = spaces[0].checked_epsilon(epsilon)
    first, second = (distinct_rows(space.present_points)[0] for space in spaces)
    batches = np.array_split(first, 1 + len(first) // 4096)
    return any(count_tolerant(batch, second, epsilon).any() for batch in batches)


def shared_classes(x: Tiles, y: Tiles, levels: int | None) -> tuple[Integers, Integers]:
    """Count the tiles from `x` and from `y` in each equivalence class of the two together."""
    return _class_sizes(*_joined(x, y, levels))[1:]


def _joined(x: Tiles, y: Tiles, levels: int | None) -> tuple[Floats, Mask, list[int | None]]:
    """Give the unweighted rows of both, which of them are from `x`, and each probe's levels."""
    first, second = (
        tiles.table[space.present] if isinstance(tiles, Description) else space.present_points
        for tiles, space in zip(on_one_scale(x, y), spaces_of(x, y), strict=True)
    )
    table = np.concatenate([first, second])
    if levels is not None and not (table.min() >= 0 and table.max() <= 1):
        raise InputError("Only values from 0 to 1 can be cut into levels. Scale them first.")
    steps = levels_by_probe(x if isinstance(x, Description) else first, levels)
    return table, np.arange(len(table)) < len(first), steps


def _class_sizes(
    table: Floats, is_x: Mask, steps: list[int | None]
) -> tuple[Integers, Integers, Integers]:
    """Give each row's class from 0, and each class's rows from X and from Y."""
    classes, count = class_numbers(table, steps)
    in_x, in_y = (np.bincount(classes[side] - 1, minlength=count) for side in (is_x, ~is_x))
    return classes - 1, in_x, in_y


def _meet_under_one_probe(table: Floats, is_x: Mask, steps: list[int | None]) -> bool:
    # A probe that splits no class is no part of the quotient set.
    return any(
        np.minimum(*_class_sizes(table[:, [axis]], is_x, [levels])[1:]).any()
        for axis, levels in enumerate(steps)
        if levels != 1 or set(steps) == {1}
    )
