"""The near-set measures: their speed beside igraph, their estimates, and what they tell apart."""

import itertools
from functools import partial

import igraph
import numpy as np
from PIL import Image
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

import napari_nearsets as ns
from napari_nearsets.comparison.images import QUICK_BUDGET
from napari_nearsets.comparison.matching import Pair
from napari_nearsets.comparison.measures import DEFAULT_BUDGET
from napari_nearsets.comparison.sums import SIZE, TNM, ClassSums, sums_of_sizes
from napari_nearsets.sets.cliques.exhaustive import count_by_size
from napari_nearsets.sets.cliques.sampling import sample_classes
from napari_nearsets.sets.graph import conflict_matrix
from tests import plain_probes

from .support.data import photograph
from .support.peers import histograms
from .support.report import beside_peer, main, race, timed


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
    """Pairs with over a million classes are left out, since igraph lists them all."""
    pairs = [pair for pair in pairs if exact_tnm(*pair, epsilon).classes < 10**6]

    def ours():
        return [exact_tnm(*pair, epsilon).tnm for pair in pairs]

    values, seconds = timed(lambda: [igraph_tnm(*pair, epsilon) for pair in pairs])
    assert np.allclose(values, ours())
    best = race({"ours": ours}, 5)["ours"]
    job = f"exact tNM of {len(pairs)} pairs at ε {epsilon}"
    return {"job": job, "seconds": best, "peer": "igraph", "times as fast": seconds / best}


def speed(data):
    ns.set_threads(1)
    paths = data.wang[7 if data.is_tuning else 52 :: 100]
    points = [ns.describe(path, window=20, probes="near18").points for path in paths]
    for epsilon in (0.2, 0.3):
        yield beside_igraph([*itertools.combinations(points, 2)], epsilon)
    image = photograph(1500, 2000)
    ours = partial(ns.describe, image, window=20, probes="all")
    assert np.allclose(ours().values, plain_probes.describe(image, 20), atol=1e-4)
    loop = partial(plain_probes.describe, image, 20)
    yield beside_peer("all probes of 3 megapixels", "a loop over tiles", ours, loop, 2)
    ns.set_threads(None)


def estimates(data, wanted=100):
    """The sampler is called directly, since `nearness` would answer many of these exactly."""
    budgets = {"`nearness`": DEFAULT_BUDGET, "`compare`": QUICK_BUDGET}
    random, errors = np.random.default_rng(1), []
    while len(errors) < wanted:
        options = {"window": int(random.choice([14, 16, 20]))}
        options["probes"] = ("near18", "balanced")[len(errors) % 2]
        x, y = (ns.describe(data.wang[n], **options) for n in random.integers(1000, size=2))
        epsilon, pair = x.epsilon * random.uniform(1.1, 1.8), Pair.of(x, y)
        conflicts = conflict_matrix(pair.points, epsilon)
        table = count_by_size(conflicts, pair.weights, DEFAULT_BUDGET)
        if table is None or table.counts.sum() < 300_000:
            continue
        sums = sums_of_sizes(table.sizes, table.counts)
        truth = sums[TNM] / sums[SIZE]
        samples = (sample_classes(conflicts, budget, seed=0) for budget in budgets.values())
        figures = [ClassSums(pair, ["tnm"], 0).estimate(sample)["tnm"] for sample in samples]
        errors.append(
            [(abs(it.value - truth), it.interval[0] <= truth <= it.interval[1]) for it in figures]
        )
    for name, (error, is_inside) in zip(budgets, np.transpose(errors, (1, 2, 0)), strict=True):
        yield {
            "with the budget of": name,
            "mean error": f"{error.mean():.3f}",
            "worst": f"{error.max():.3f}",
            "share inside the 95% interval": is_inside.mean(),
        }


def categories(data, count=1000):
    """Give the ROC AUC with which each measure tells pairs of one category from the others."""
    random, is_same = np.random.default_rng(int(not data.is_tuning)), np.arange(count) % 2 == 0
    rows = []
    for same in is_same:
        first = random.integers(1000)
        category = (first // 100 + (0 if same else random.integers(1, 10))) % 10
        second = 100 * category + (first + random.integers(1, 100)) % 100
        paths = data.wang[first], data.wang[second]
        result = ns.compare(*(np.asarray(Image.open(path).convert("RGB")) for path in paths))
        rows.append((result.score, result.tnm, result.thd, result.thm, np.dot(*histograms(paths))))
    names = "score (nNM)", "tNM", "tHD", "tHM", "HSV histogram"
    return [{k: roc_auc_score(is_same, v) for k, v in zip(names, np.transpose(rows), strict=True)}]


if __name__ == "__main__":
    main(__file__, __doc__, categories, estimates, speed)
