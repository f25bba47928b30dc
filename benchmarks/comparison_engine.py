"""The tolerance engine's speed: exact tNM beside igraph, threads, and a click."""

import itertools

import igraph
import numpy as np
from common import parser, photograph, race, show
from scipy.spatial.distance import cdist

import napari_nearsets as ns


def igraph_tnm(x, y, epsilon):
    points = np.concatenate([x, y])
    edges = np.argwhere(np.triu(cdist(points, points) <= epsilon + 1e-6, 1))
    cliques = igraph.Graph(len(points), edges.tolist()).maximal_cliques()
    sizes = np.fromiter(map(len, cliques), int)
    members = np.fromiter(itertools.chain.from_iterable(cliques), np.int32)
    in_x = np.add.reduceat(members < len(x), np.cumsum(sizes) - sizes, dtype=int)
    balance = np.minimum(in_x, sizes - in_x) / np.maximum(in_x, sizes - in_x)
    return np.average(balance, weights=sizes)


def exact_tnm(x, y, epsilon):
    return ns.nearness(x, y, epsilon=epsilon, measures=["tnm"], exact=True)


def beside_igraph(pairs, epsilon):
    results = [exact_tnm(x, y, epsilon) for x, y in pairs]
    kept = [(pair, at) for pair, at in zip(pairs, results, strict=True) if at.classes < 10**6]
    theirs = []
    seconds = race({"ours": lambda: [exact_tnm(*pair, epsilon) for pair, _ in kept]}, 5) | race(
        {"igraph": lambda: theirs.extend(igraph_tnm(*pair, epsilon) for pair, _ in kept)}, 1
    )
    assert np.allclose(theirs, [result.tnm for _, result in kept])
    row = {"epsilon": epsilon, "pairs": len(kept), "classes": sum(at.classes for _, at in kept)}
    return row | seconds | {"times faster": seconds["igraph"] / seconds["ours"]}


def on_threads(count, pair):
    ns.set_threads(count)
    return exact_tnm(*pair, 0.3)


def main():
    wang = parser(__doc__).parse_args().data / "wang"

    def described(number, window):
        return ns.describe(wang / f"{number}.jpg", window=window, probes="near18").points

    ns.set_threads(1)
    for first in (7, 52):
        pairs = [*itertools.combinations([described(n, 20) for n in range(first, 1000, 100)], 2)]
        rows = [beside_igraph(pairs, at) for at in (0.2, 0.3)]
        show(f"Exact tNM from image {first} on, one thread (seconds)", rows)

    hard = described(207, 14), described(307, 14)
    seconds = race({"one": lambda: on_threads(1, hard), "two": lambda: on_threads(2, hard)})
    row = {"classes": on_threads(2, hard).classes, **seconds}
    show("A hard pair by threads", [row | {"times faster": seconds["one"] / seconds["two"]}])

    rows = []
    for probes in ("colour", "near18"):
        description = ns.describe(photograph(2000, 2000), window=4, probes=probes)
        points, tile = description.points, 123_456
        seconds = race(
            {
                "ours": lambda d=description, t=tile: ns.neighbourhood(d, t, epsilon=0.2),
                "numpy": lambda p=points, t=tile: np.linalg.norm(p - p[t], axis=1) <= 0.2,
                "first class": lambda d=description, t=tile: next(
                    ns.tolerance_classes(d, epsilon=0.2, containing=t)
                ),
            }
        )
        rows.append(
            {"probes": probes, **seconds, "times faster": seconds["numpy"] / seconds["ours"]}
        )
    show("A click among 250,000 tiles", rows)


if __name__ == "__main__":
    main()
