from collections import Counter

import igraph
import numpy as np
import pytest

from napari_nearsets.sets.cliques import search
from napari_nearsets.sets.cliques.bits import pack
from napari_nearsets.sets.cliques.exhaustive import count_by_size


@pytest.mark.parametrize(
    ("count", "density", "heaviest"),
    [(12, 0.3, 3), (44, 0.12, 2), (44, 0.12, 10**6), (63, 0.3, 9), (64, 0.3, 9), (150, 0.6, 9)],
)
def test_counts_by_size_are_those_of_igraphs_cliques(count, density, heaviest, monkeypatch):
    """Sparse conflicts give classes that repeat, and heavy weights a table that must grow."""
    monkeypatch.setattr(search, "SLICE", 5000)  # so that the search is often paused
    random = np.random.default_rng(count)
    conflicts = np.triu(random.random((count, count)) < density, 1)
    conflicts |= conflicts.T
    weights = random.integers(1, heaviest + 1, count)
    cliques = igraph.Graph(count, np.argwhere(np.triu(~conflicts, 1)).tolist()).maximal_cliques()
    table, found = count_by_size(pack(conflicts, -(-count // 64)), weights, np.inf), Counter()
    for size, number in zip(table.sizes.tolist(), table.counts.tolist(), strict=True):
        found[size] += number
    assert found == Counter(int(weights[list(clique)].sum()) for clique in cliques)
