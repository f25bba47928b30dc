"""Hundreds of random moves with every widget open. `benchmarks.long_run` makes thousands."""

import os

from corrector import SCENES, Corrector
from monkey import CHECKS, Monkey

SEED = int(os.environ.get("NEARSETS_SEED", 0))


def test_random_moves_break_nothing(viewer, tmp_path):
    monkey = Monkey(viewer, SEED, tmp_path)
    at_first = monkey.leftovers()
    for _ in range(2):
        monkey.play(75)
        monkey.try_the_grid()
        left = monkey.leftovers()
        assert (left["callbacks"], left["arrays kept"]) == (at_first["callbacks"], 0)
    monkey.check_each()
    assert monkey.checked == {check for checks in CHECKS.values() for check in checks}


def test_random_edits_of_objects_lose_nothing(viewer, tmp_path):
    user = Corrector(viewer, SEED, tmp_path)
    for scene in range(len(SCENES)):
        user.start(scene)
        user.play(int(os.environ.get("NEARSETS_MOVES", 15)))
    assert user.checked >= {"one undo step", "objects", "evaluate", "compare"}
