"""Hundreds of random moves with every widget open. `benchmarks/long_run.py` makes thousands."""

import os

from monkey import FRESH, Monkey


def test_random_moves_break_nothing(viewer, tmp_path):
    monkey = Monkey(viewer, int(os.environ.get("NEARSETS_SEED", 0)), tmp_path)
    at_first = monkey.leftovers()
    for _ in range(2):
        monkey.play(100)
        monkey.try_the_grid()
        left = monkey.leftovers()
        assert (left["callbacks"], left["arrays kept"]) == (at_first["callbacks"], 0)
    assert monkey.checked == set(FRESH)
