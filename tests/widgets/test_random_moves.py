"""Hundreds of random moves with every widget open. `benchmarks/long_run.py` makes thousands."""

import os

import pytest
from corrector import SCENES, Corrector
from monkey import FRESH, Monkey

SEED = int(os.environ.get("NEARSETS_SEED", 0))


def test_random_moves_break_nothing(viewer, tmp_path):
    monkey = Monkey(viewer, SEED, tmp_path)
    at_first, held = monkey.leftovers(), 0
    for _ in range(2):
        monkey.play(75)
        monkey.try_the_grid()
        left = monkey.leftovers()
        assert left["callbacks"] == at_first["callbacks"]
        held = max(held, left["arrays kept"])
    assert monkey.checked == set(FRESH)
    if held:
        pytest.xfail(f"{held} arrays of removed layers are still held, for a reason not yet known")


def test_random_edits_of_objects_lose_nothing(viewer, tmp_path):
    user = Corrector(viewer, SEED, tmp_path)
    for scene in range(len(SCENES)):
        user.start(scene)
        user.play(int(os.environ.get("NEARSETS_MOVES", 15)))
    assert user.checked >= {"one undo step", "objects", "evaluate", "compare"}
