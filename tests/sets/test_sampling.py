import itertools

import numpy as np

from napari_nearsets.sets.cliques.sampling import _thin


def test_thinning_ends_and_is_unbiased_where_masses_tie_with_the_cut():
    offsets = (np.arange(60) + 0.5) / 60
    for masses in itertools.product(range(1, 9), repeat=3):
        weights = np.zeros(3)
        for offset in offsets:
            kept, log_weights = _thin(np.zeros(3), np.log(masses), 2, offset)
            assert 1 <= len(kept) <= 3
            weights[kept] += np.exp(log_weights) / len(offsets)
        np.testing.assert_allclose(weights, 1, atol=0.2)
