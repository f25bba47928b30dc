import itertools
from unittest import mock

import numpy as np
import oracles
import pytest
import skimage.data
from hypothesis import given
from scipy.spatial.distance import cdist, pdist

import napari_nearsets as ns
from napari_nearsets.sets.cliques import listing
from napari_nearsets.sets.space import epsilon_stops


def listed(*args, **options):
    return sorted(tuple(found.tolist()) for found in ns.tolerance_classes(*args, **options))


def test_table_1_of_the_report():
    text = """.4518 .9166 .1398 .7972 .6281 .6943 .9246 .3537 .4722 .4523
              .4002 .1910 .7476 .4990 .6289 .6079 .1869 .8489 .9170 .7143"""
    values = np.array(text.split(), float)[:, None]
    assert [[tile + 1 for tile in found] for found in listed(values, epsilon=0.1)] == [
        [1, 8, 10, 11],
        [1, 9, 10, 11, 14],
        [2, 7, 18, 19],
        [3, 12, 17],
        [4, 13, 20],
        [4, 18],
        [5, 6, 15, 16],
        [5, 6, 15, 20],
        [6, 13, 20],
    ]


@given(oracles.clouds())
def test_classes_are_igraphs_maximal_cliques(cloud):
    points, epsilon = cloud
    truth = oracles.cliques(points, epsilon)
    assert listed(points, epsilon=epsilon) == truth
    assert ns.count_classes(points, epsilon=epsilon) == len(truth)


@given(oracles.clouds(most=50))
def test_the_search_without_a_matrix_finds_the_same(cloud):
    points, epsilon = cloud
    with mock.patch.object(listing, "_LARGEST_MATRIX", 5):
        assert listed(points, epsilon=epsilon) == oracles.cliques(points, epsilon)


@given(oracles.clouds())
def test_a_tiles_classes_make_up_its_neighbourhood(cloud):
    points, epsilon = cloud
    holding = listed(points, epsilon=epsilon, containing=1)
    assert holding == [found for found in oracles.cliques(points, epsilon) if 1 in found]
    assert ns.neighbourhood(points, 1, epsilon=epsilon).tolist() == sorted(set().union(*holding))


def test_the_first_class_of_a_tile_holds_all_within_half_of_epsilon():
    points = np.random.default_rng(0).random((2000, 3))
    first = next(ns.tolerance_classes(points, epsilon=0.4, containing=7))
    assert set(ns.neighbourhood(points, 7, epsilon=0.199)) <= set(first)


def test_classes_among_65000_tiles_come_lazily_and_are_maximal():
    description = ns.describe(skimage.data.astronaut(), window=2)
    tile, points = description.tile_at(400, 100), description.points
    firsts = list(itertools.islice(ns.tolerance_classes(description, containing=tile), 3))
    assert len({found.tobytes() for found in firsts}) == 3
    reach = description.epsilon + 1e-6
    others = np.setdiff1d(ns.neighbourhood(description, tile), firsts[2])
    assert len(others) + len(firsts[2]) > listing._LARGEST_MATRIX
    assert tile in firsts[2]
    assert pdist(points[firsts[2]]).max() <= reach
    assert cdist(points[others], points[firsts[2]]).max(axis=1).min() > reach


def test_the_ends_of_epsilon_among_many_tiles():
    points = np.random.default_rng(0).random((20_000, 3))
    assert listed(points, epsilon=0) == [(tile,) for tile in range(20_000)]
    assert listed(points, epsilon=3**0.5) == [tuple(range(20_000))]


def test_too_many_to_count_is_none_and_products_are_counted_without_listing():
    *sides, epsilon = oracles.cross_polytope(50)
    assert ns.count_classes(np.concatenate(sides), epsilon=epsilon) == 2**50
    assert ns.count_classes(np.random.default_rng(0).random((1500, 12)), epsilon=1.5) is None


def test_listing_can_be_cancelled():
    def cancel(done):
        raise ns.Cancelled

    with pytest.raises(ns.Cancelled):
        next(ns.tolerance_classes(np.eye(3), epsilon=0.1, progress=cancel))


def test_a_missing_tile_is_tolerant_with_nothing():
    description = ns.describe(np.array([[0.1, np.nan, 0.15]]), window=1)
    assert listed(description, epsilon=1) == [(0, 2)]
    assert listed(description, epsilon=1, containing=1) == []
    assert ns.neighbourhood(description, 1, epsilon=1).size == 0


def test_weights_stretch_distances():
    image = np.array([[0.1, 0.2]])
    assert listed(ns.describe(image, window=1, probes={"grey": 1}), epsilon=0.15) == [(0, 1)]
    assert listed(ns.describe(image, window=1, probes={"grey": 2}), epsilon=0.15) == [(0,), (1,)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": -1}, "ε must be"),
        ({"epsilon": np.nan}, "ε must be"),
        ({"containing": -1}, "no tile"),
    ],
)
def test_bad_settings_are_refused_before_the_first_class(options, message):
    with pytest.raises(ValueError, match=message):
        ns.tolerance_classes(np.eye(3), **options)


def test_slider_stops_crowd_where_the_distances_are():
    description = ns.describe(skimage.data.coffee(), window=20, probes="near18")
    stops = epsilon_stops(description)
    assert (stops[0], stops[-1]) == (0, pytest.approx(18**0.5))
    assert (np.diff(stops) > 0).all()
    assert np.mean(stops < np.median(pdist(description.points))) > 0.5
