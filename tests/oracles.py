"""Plain, slow versions of the definitions, which share no code with the package."""

import igraph
import numpy as np
from hypothesis import strategies as st
from scipy.spatial.distance import cdist


def cliques(points, epsilon):
    edges = np.argwhere(np.triu(cdist(points, points) <= epsilon + 1e-6, 1))
    found = igraph.Graph(len(points), edges.tolist()).maximal_cliques()
    return sorted(tuple(sorted(clique)) for clique in found)


def measures(x, y, epsilon):
    points = np.concatenate([x, y])
    distances = cdist(points, points)
    classes = [np.array(clique) for clique in cliques(points, epsilon)]
    tnm = thd = thm = 0
    for members in classes:
        a, b = members[members < len(x)], members[members >= len(x)]
        if len(a) and len(b):
            across = distances[np.ix_(a, b)]
            hausdorff = max(across.min(axis=0).max(), across.min(axis=1).max())
            tnm += len(members) * min(len(a), len(b)) / max(len(a), len(b))
            thd += len(members) * (np.sqrt(x.shape[1]) - hausdorff)
            thm += np.linalg.norm(points[a].mean(0) - points[b].mean(0)) <= epsilon / 2 + 1e-6
    tolerant = distances <= epsilon + 1e-6
    a, b = tolerant[:, : len(x)].mean(axis=1), tolerant[:, len(x) :].mean(axis=1)
    r = np.minimum(a, b) / np.maximum(a, b)
    size = sum(map(len, classes))
    return {
        "tnm": tnm / size,
        "thd": thd / size,
        "thm": thm / len(classes),
        "nnm": (r[: len(x)].mean() + r[len(x) :].mean()) / 2,
        "classes": len(classes),
    }


@st.composite
def clouds(draw, most=150):
    """Points and an ε. Coarse ones hold duplicates, and pairs exactly ε apart."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, axes = random.integers(2, most), random.integers(1, 6)
    points = random.random((count, axes))
    if random.random() < 0.4:
        return (points * 5).round() / 5, random.integers(0, 5) / 5
    return points, random.uniform(0, 0.36) * np.sqrt(axes)


def cross_polytope(axes):
    """Two opposite points on each axis, and an ε at which only those conflict: 2^axes classes."""
    return 0.5 + 0.4 * np.eye(axes), 0.5 - 0.4 * np.eye(axes), 0.6
