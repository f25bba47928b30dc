import math

import numpy as np
import oracles
import pytest
import skimage.data
from hypothesis import given
from scipy.spatial import KDTree

import napari_nearsets as ns
from napari_nearsets.comparison.measures import MAX_CLASS_TILES
from napari_nearsets.retrieval import neighbours

NAMES = ("tnm", "thd", "thm", "nnm")


@pytest.fixture(scope="module")
def hard_pair():
    """About a million classes."""
    images = skimage.data.astronaut(), skimage.data.chelsea()
    return [ns.describe(image, window=22, probes="near18") for image in images]


@pytest.fixture(scope="module")
def truth(hard_pair):
    return ns.nearness(*hard_pair, epsilon=0.3, exact=True)


@pytest.fixture
def threads():
    yield ns.set_threads
    ns.set_threads(None)


@pytest.mark.parametrize("case", range(4))
def test_reference_values(expected, case):
    known = expected("nearness")[case]
    images = [getattr(skimage.data, known[side].rpartition(".")[2])() for side in "xy"]
    x, y = (ns.describe(at, window=known["window"], probes=known["probes"]) for at in images)
    result = ns.nearness(x, y, epsilon=known["epsilon"])
    assert result.exact
    assert result.classes == pytest.approx(known["classes"], rel=0.01)
    for name in NAMES:
        assert getattr(result, name) == pytest.approx(known[name], abs=1e-3)
        assert result.interval(name) == (getattr(result, name),) * 2


@given(oracles.clouds(most=110))
def test_measures_follow_their_definitions_either_way_round(cloud):
    points, epsilon = cloud
    x, y = np.split(points, [1 + len(points) // 3] if len(points) > 2 else 2)
    known = oracles.measures(x, y, epsilon)
    for result in (ns.nearness(x, y, epsilon=epsilon), ns.nearness(y, x, epsilon=epsilon)):
        assert {name: getattr(result, name) for name in known} == pytest.approx(known)
    counted = ns.nearness(x, y, epsilon=epsilon, measures=["tnm"])
    assert (counted.tnm, counted.classes) == pytest.approx((known["tnm"], known["classes"]))
    assert counted.thd is None


@given(oracles.clouds())
def test_a_set_against_itself_is_as_near_as_can_be(cloud):
    points, epsilon = cloud
    result = ns.nearness(points, points, epsilon=epsilon)
    assert (result.tnm, result.thm, result.nnm) == (1, 1, 1)
    assert result.thd == pytest.approx(math.sqrt(points.shape[1]))


def test_tnm_is_exact_where_classes_could_never_be_listed():
    x, y, epsilon = oracles.cross_polytope(48)
    result = ns.nearness(x, y, epsilon=epsilon, budget=10**7)
    by_hand = sum(math.comb(48, a) * min(a, 48 - a) / max(a, 48 - a) for a in range(49)) / 2**48
    assert result.classes == 2**48
    assert result.interval("tnm") == (pytest.approx(by_hand),) * 2
    assert not result.exact
    assert result.texts()["thd"].startswith("≈")


def test_counting_and_listing_agree_on_a_hard_pair(hard_pair, truth):
    counted = ns.nearness(*hard_pair, epsilon=0.3, measures="tnm", exact=True)
    assert counted.classes == truth.classes > 100_000
    assert counted.tnm == pytest.approx(truth.tnm, abs=1e-9)


def test_estimates_are_labelled_close_and_inside_their_intervals(hard_pair, truth):
    results = [ns.nearness(*hard_pair, epsilon=0.3, budget=25_000_000, seed=k) for k in range(10)]
    assert not any(result.exact or result.classes_exact for result in results)
    assert len({result.tnm for result in results}) == 10
    for name in NAMES[:3]:
        intervals = np.array([result.interval(name) for result in results])
        known = getattr(truth, name)
        assert ((intervals[:, 0] <= known) & (known <= intervals[:, 1])).sum() >= 8
    assert np.mean([result.tnm for result in results]) == pytest.approx(truth.tnm, abs=0.02)
    assert np.mean([result.classes for result in results]) == pytest.approx(truth.classes, rel=0.2)
    assert results[0].interval("nnm") == (truth.nnm, truth.nnm)
    assert set(results[0].to_dict()["estimates"]) == {"tnm", "thd", "thm"}


def test_a_starved_estimate_says_that_it_is_unsure(hard_pair, truth):
    result = ns.nearness(*hard_pair, epsilon=0.3, budget=1000)
    low, high = result.interval("tnm")
    assert not result.reliable
    assert "unsure" in result.texts()["tnm"]
    assert high - low >= 0.3


@pytest.mark.parametrize("budget", [25_000_000, 10**10])
def test_results_do_not_depend_on_the_threads(hard_pair, threads, budget):
    results = []
    for count in (1, 3):
        threads(count)
        results.append(ns.nearness(*hard_pair, epsilon=0.3, budget=budget))
    assert results[0] == results[1]


@pytest.mark.parametrize("count", [1, 2])
def test_an_endless_exact_search_reports_and_can_be_cancelled(threads, count):
    threads(count)
    x, y = np.random.default_rng(0).random((2, 700, 12))
    reports = []

    def cancel_in_a_while(done):
        reports.append(done)
        if len(reports) > 15:
            raise ns.Cancelled

    with pytest.raises(ns.Cancelled):
        ns.nearness(x, y, epsilon=1.5, exact=True, progress=cancel_in_a_while)
    assert reports == sorted(reports)


def test_flat_images_and_the_ends_of_epsilon_need_no_search():
    flat = ns.describe(np.full((600, 600), 0.5), window=1)
    assert ns.nearness(flat, flat, epsilon=0.1, budget=1).to_dict()["classes"] == 1
    x, y = np.random.default_rng(0).random((2, 40_000, 3))
    everything = ns.nearness(x, y, epsilon=3**0.5, measures=["tnm", "nnm"], budget=1)
    assert (everything.tnm, everything.nnm, everything.exact) == (1, 1, True)
    nothing = ns.nearness(x[:3000], y[:3000], epsilon=0)
    assert (nothing.tnm, nothing.classes, nothing.exact) == (0, 6000, True)


def test_too_many_tiles_are_refused_with_the_limit():
    x, y = np.random.default_rng(0).random((2, MAX_CLASS_TILES, 2))
    with pytest.raises(ValueError, match=f"limit is {MAX_CLASS_TILES:,}.*larger tiles"):
        ns.nearness(x, y, epsilon=0.1)


def test_equivalence_classes_give_the_reports_first_measure():
    result = ns.nearness([[0.11], [0.12], [0.5]], [[0.19], [0.95]], levels=10)
    assert (result.tnm, result.classes) == (pytest.approx(3 * (1 / 2) / 5), 3)


@pytest.mark.slow
def test_approximate_neighbours_are_never_called_exact(monkeypatch):
    x, y = np.random.default_rng(0).random((2, 300, 4))
    exact = ns.nearness(x, y, epsilon=0.2)
    result = ns.nearness(x, y, epsilon=0.2, neighbours="approximate")
    assert (result.exact, result.classes_exact) == (False, False)
    assert (result.tnm, result.nnm) == pytest.approx((exact.tnm, exact.nnm), abs=0.01)
    # A large folder's graph is tried here too, so that pynndescent is compiled only once.
    monkeypatch.setattr(neighbours, "APPROXIMATE_FROM", 300)
    found = neighbours.nearest_neighbours(x.astype(np.float32), 5)
    assert np.mean(found == KDTree(x).query(x, 5)[1]) > 0.99


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.eye(2), {}, "same probes"),
        (np.full((2, 3), np.nan), {}, "empty"),
        (np.zeros((4, 4, 3)), {}, "describe"),
        (np.eye(3), {"measures": ["best"]}, "tnm, thd"),
        (np.eye(3), {"levels": 10, "epsilon": 0.1}, "not both"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(ValueError, match=message):
        ns.nearness(np.eye(3), y, **options)


def test_descriptions_by_different_probes_are_not_compared():
    image = skimage.data.coins()
    with pytest.raises(ValueError, match="same probes"):
        ns.nearness(ns.describe(image, probes="grey"), ns.describe(image, probes="shannon"))
