"""How good the estimates are where the truth can be had, and how long hard settings take."""

import time

import numpy as np
from common import parser, show

import napari_nearsets as ns
from napari_nearsets.comparison.images import QUICK_BUDGET
from napari_nearsets.comparison.matching import Pair
from napari_nearsets.comparison.measures import DEFAULT_BUDGET
from napari_nearsets.comparison.sums import SIZE, TNM, ClassSums, sums_of_sizes
from napari_nearsets.sets.cliques.exhaustive import count_by_size
from napari_nearsets.sets.cliques.sampling import sample_classes
from napari_nearsets.sets.graph import conflict_matrix


def accuracy(wang, wanted, budgets):
    """The sampler is called directly: `nearness` would answer many of these pairs exactly."""
    random, errors, counts = np.random.default_rng(1), {budget: [] for budget in budgets}, []
    while len(counts) < wanted:
        options = {"window": int(random.choice([14, 16, 20]))}
        options["probes"] = ("near18", "balanced")[len(counts) % 2]
        x, y = (ns.describe(wang / f"{n}.jpg", **options) for n in random.integers(1000, size=2))
        epsilon, pair = x.epsilon * random.uniform(1.1, 1.8), Pair.of(x, y)
        conflicts = conflict_matrix(pair.points, epsilon)
        table = count_by_size(conflicts, pair.weights, DEFAULT_BUDGET)
        if table is None or table.counts.sum() < 300_000:
            continue
        sums = sums_of_sizes(table.sizes, table.counts)
        truth = sums[TNM] / sums[SIZE]
        counts.append(table.counts.sum())
        for budget, found in errors.items():
            samples = sample_classes(conflicts, budget, seed=0)
            figure = ClassSums(pair, ["tnm"], 0).estimate(samples)["tnm"]
            low, high = figure.interval
            found.append((abs(figure.value - truth), low <= truth <= high, (high - low) / 2))
    rows = [
        {"budget": f"{budget:.0e}", "worst error": np.max(found, axis=0)[0]}
        | dict(zip(("mean error", "held", "half width"), np.mean(found, axis=0), strict=True))
        for budget, found in errors.items()
    ]
    show(f"tNM on {wanted} pairs with {min(counts):.1g} to {max(counts):.1g} classes", rows)


def hard_settings(data):
    rows = []
    for window, epsilons in ((10, (0.2, 0.3, 0.4, 0.5, 0.6, 0.7)), (4, (0, 0.2, 0.7))):
        paths = data / "horses" / "113044.jpg", data / "wang" / "707.jpg"
        x, y = (ns.describe(path, window=window, probes="near18") for path in paths)
        for epsilon in epsilons:
            start = time.perf_counter()
            texts = ns.nearness(x, y, epsilon=epsilon).texts()
            row = {"tiles": x.grid.count + y.grid.count, "epsilon": epsilon}
            rows.append(row | {"seconds": time.perf_counter() - start} | texts)
    show("All four measures, with the default budget", rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--pairs", type=int, default=100)
    options = arguments.parse_args()
    ns.nearness(*np.random.default_rng(0).random((2, 200, 5)), epsilon=0.8, budget=10**5)  # compile
    hard_settings(options.data)
    if options.pairs:
        accuracy(options.data / "wang", options.pairs, (DEFAULT_BUDGET, QUICK_BUDGET))


if __name__ == "__main__":
    main()
