"""Each fast step against a plain, slow version of it."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from napari_nearsets import describe
from napari_nearsets.annotation.edge_costs import DOWN, RIGHT, EdgeCosts, path_costs
from napari_nearsets.annotation.likeness import tolerant_shares
from napari_nearsets.annotation.strokes import read_strokes
from napari_nearsets.core.grid import TileGrid

seeds = st.integers(0, 10_000)
sides = st.integers(1, 9)


def dijkstra(source, tile_costs, edges):
    shape, graph = tile_costs.shape, sparse.lil_array((tile_costs.size,) * 2)
    offsets = [(0, 0, 1), (0, 1, 0), (0, 1, -1), (0, 1, 1), (1, 0, 0)]
    for here, (offset, costs) in itertools.product(
        np.ndindex(shape), zip(offsets, edges.maps, strict=True)
    ):
        there = tuple(np.add(here, offset))
        if all(0 <= at < length for at, length in zip(there, shape, strict=True)):
            crossing = np.linalg.norm(offset) * costs[here]
            for start, end in ((here, there), (there, here)):
                i, j = (np.ravel_multi_index(at, shape) for at in (start, end))
                length = np.linalg.norm(np.multiply(offset, edges.steps))
                graph[i, j] = crossing + length * tile_costs[end]
    return sparse.csgraph.dijkstra(graph, indices=source).reshape(shape)


@given(seeds, st.sampled_from([1, 3]), sides, sides)
def test_path_costs_are_dijkstras(seed, planes, rows, columns):
    random, shape = np.random.default_rng(seed), (planes, rows, columns)
    tile_costs = random.random(shape, np.float32) + np.float32(0.01)
    edges = EdgeCosts(20 * random.random((5, *shape), np.float32) ** 4, (2.5, 1.5, 1.0))
    source = random.integers(tile_costs.size)
    found = path_costs(np.array([source]), tile_costs, edges)
    np.testing.assert_allclose(found, dijkstra(source, tile_costs, edges), rtol=0.01)


def test_a_path_follows_a_winding_corridor():
    tile_costs = np.full((9, 41), 0.01, np.float32)
    tile_costs[:-1, 1::4] = tile_costs[1:, 3::4] = 1000
    edges = EdgeCosts(np.zeros((4, *tile_costs.shape), np.float32), (1.0, 1.0))
    assert 1.5 < path_costs(np.array([0]), tile_costs, edges)[0, -1] < 2.5


@given(seeds, sides, sides)
def test_smoothing_solves_its_tridiagonal_systems(seed, rows, columns):
    random = np.random.default_rng(seed)
    maps, costs = (random.random((n, rows, columns), np.float32) for n in (2, 4))

    def solve(line, line_costs, strength):
        differences = np.diff(np.eye(len(line)), axis=0)
        weights = strength / (1 + line_costs[:-1] / 0.5) ** 2
        return np.linalg.solve(np.eye(len(line)) + differences.T * weights @ differences, line)

    expected = maps[1]
    for strength in (16, 4, 1):
        for along, step in ((costs[RIGHT], 1), (costs[DOWN].T, 2)):
            pairs = zip(expected, along, strict=True)
            expected = np.array([solve(line, at, strength / step**2) for line, at in pairs]).T
    found = EdgeCosts(costs, (2.0, 1.0)).smooth(maps, 21, 0.5)
    np.testing.assert_allclose(found[1], expected, atol=1e-4)


@pytest.mark.parametrize("tiles", [1, 256, 700])
def test_tolerant_shares(tiles):
    random = np.random.default_rng(0)
    features, examples = random.random((5, tiles), np.float32), random.random((5, 7), np.float32)
    expected = ((1 + 4 * cdist(features.T, examples.T, "sqeuclidean")) ** -4).mean(axis=1)
    np.testing.assert_allclose(tolerant_shares(features, [examples])[0], expected, rtol=1e-4)


@given(seeds, st.integers(1, 7), st.integers(1, 600))
def test_strokes_are_gathered_by_tile(seed, window, width):
    painted = np.random.default_rng(seed).choice([0, 0, 3, 70_000], (2, 9, width))
    grid = TileGrid(painted.shape, window)
    strokes = read_strokes(painted, grid)
    assert strokes.labels.tolist() == sorted(set(painted.ravel()) - {0})
    for label, tiles in zip(strokes.labels, strokes.tiles, strict=True):
        expected = grid.count_pixels(painted == label).ravel()
        np.testing.assert_array_equal(tiles, np.flatnonzero(expected))


def test_roughness_has_no_seams_between_blocks():
    image = np.random.default_rng(0).random((8, 1100))
    found = describe(image, window=4, probes="rough_across", value_range=(0, 1)).values[..., 0]
    padded = np.pad(image, ((0, 0), (1, 1)), "edge")
    across = np.sqrt(abs(padded[:, 2:] - padded[:, :-2]))
    np.testing.assert_allclose(found, across.reshape(2, 4, -1, 4).mean((1, 3)), atol=1e-5)
