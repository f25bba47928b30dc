import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import napari_nearsets as ns

CELLS = st.lists(st.tuples(*[st.integers(0, 9)] * 3), min_size=1, max_size=4)


def values(cells):
    return np.array(cells) / 10 + 0.05


def share_a_probe(firsts, seconds):
    return any(np.equal(a, b).any() for a, b in itertools.product(firsts, seconds))


@given(CELLS, CELLS, CELLS)
def test_relations_follow_their_definitions(x, y, both):
    for own, other in ((x, y), (x + both, y + both), (both, both)):
        pair = values(own), values(other)
        assert ns.weakly_near(*pair) == share_a_probe(own, other)
        assert ns.near(*pair) == share_a_probe(set(own) - set(other), set(other) - set(own))
        assert ns.tolerance_near(*pair, epsilon=0.3) == (cdist(*pair).min() <= 0.3 + 1e-6)


def test_an_image_is_weakly_near_its_copy_but_not_near():
    description = ns.describe(np.random.default_rng(0).random((20, 20, 3)), window=2)
    assert ns.weakly_near(description, description)
    assert ns.tolerance_near(description, description, epsilon=0)
    assert not ns.near(description, description)
