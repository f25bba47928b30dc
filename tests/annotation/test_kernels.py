"""Each fast step against a plain, slow version of it."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from napari_nearsets import as_picture
from napari_nearsets.annotation import plain
from napari_nearsets.annotation.contrast import DOWN, RIGHT, STEPS, Contrast
from napari_nearsets.annotation.likeness import tolerant_shares
from napari_nearsets.annotation.paths import PLANE_STEP, path_costs
from napari_nearsets.annotation.smoothing import smoothed
from napari_nearsets.annotation.strokes import read_strokes
from napari_nearsets.core.grid import TileGrid

seeds = st.integers(0, 10_000)
sides = st.integers(1, 9)


def dijkstra(source, tolls, levels, borders):
    graph = sparse.lil_array((tolls.size, tolls.size))
    leading = (0,) * (tolls.ndim - 2)
    moves = [(leading + step, borders.within[k]) for k, step in enumerate(STEPS)]
    moves += [((1, 0, 0), between) for between in borders.between]
    for here, (step, border) in itertools.product(np.ndindex(tolls.shape), moves):
        there = tuple(np.add(here, step))
        if all(0 <= at < length for at, length in zip(there, tolls.shape, strict=True)):
            for start, end in ((here, there), (there, here)):
                if any(step[-2:]):
                    cost = np.hypot(*step[-2:]) * (border[here] + tolls[end])
                else:
                    cost = border[here] + PLANE_STEP * tolls[end]
                i, j = (np.ravel_multi_index(at, tolls.shape) for at in (start, end))
                graph[i, j] = cost + abs(levels[start] - levels[end])
    return sparse.csgraph.dijkstra(graph, indices=source).reshape(tolls.shape)


@given(seeds, st.sampled_from([(), (3,)]), sides, sides)
def test_path_costs_are_dijkstras(seed, planes, rows, columns):
    random, shape = np.random.default_rng(seed), (*planes, rows, columns)
    tolls, levels = random.random((2, *shape), np.float32) + np.float32(0.01)
    steps = 20 * random.random((4 + len(planes), *shape), np.float32) ** 4
    borders, source = Contrast(steps[:4], steps[4:]), random.integers(tolls.size)
    found = path_costs(np.array([source]), tolls, levels, borders)
    np.testing.assert_allclose(found, dijkstra(source, tolls, levels, borders), rtol=0.01)


def test_a_path_follows_a_winding_corridor():
    tolls = np.full((9, 41), 0.01, np.float32)
    tolls[:-1, 1::4] = tolls[1:, 3::4] = 1000
    zeros = np.zeros((4, *tolls.shape), np.float32)
    costs = path_costs(np.array([0]), tolls, zeros[0], Contrast(zeros, zeros[:0]))
    assert 1.5 < costs[0, -1] < 2.5


@given(seeds, sides, sides)
def test_smoothing_solves_its_tridiagonal_systems(seed, rows, columns):
    random = np.random.default_rng(seed)
    votes, within = (random.random((n, rows, columns), np.float32) for n in (2, 4))

    def solve(line, contrasts, strength):
        differences = np.diff(np.eye(len(line)), axis=0)
        weights = strength / (1 + contrasts[:-1] / 0.5) ** 2
        return np.linalg.solve(np.eye(len(line)) + differences.T * weights @ differences, line)

    expected = votes[1]
    for strength in (16, 4, 1):
        for contrasts in (within[RIGHT], within[DOWN].T):
            pairs = zip(expected, contrasts, strict=True)
            expected = np.array([solve(line, at, strength) for line, at in pairs]).T
    found = smoothed(votes, Contrast(within, within[:0]), 21, 0.5)
    np.testing.assert_allclose(found[1], expected, atol=1e-4)


@pytest.mark.parametrize("tiles", [1, 256, 700])
def test_tolerant_shares(tiles):
    random = np.random.default_rng(0)
    features, examples = random.random((5, tiles), np.float32), random.random((5, 7), np.float32)
    expected = ((1 + 4 * cdist(features.T, examples.T, "sqeuclidean")) ** -4).mean(axis=1)
    np.testing.assert_allclose(tolerant_shares(features, [examples])[0], expected, rtol=1e-4)


@given(seeds, st.integers(1, 7), st.integers(1, 600))
def test_strokes_are_counted_by_tile(seed, window, width):
    painted = np.random.default_rng(seed).choice([0, 0, 3, 70_000], (2, 9, width))
    grid = TileGrid(painted.shape, window)
    strokes = read_strokes(painted, grid)
    assert strokes.labels.tolist() == sorted(set(painted.ravel()) - {0})
    for label, tiles, counts in zip(strokes.labels, strokes.tiles, strokes.counts, strict=True):
        expected = grid.count_pixels(painted == label).ravel()
        np.testing.assert_array_equal(tiles, np.flatnonzero(expected))
        np.testing.assert_array_equal(counts, expected[tiles])


def test_the_plain_description_has_no_seams_between_blocks():
    image = np.random.default_rng(0).random((8, 1100))
    found = plain.describe_plainly(as_picture(image), TileGrid(image.shape, 4))
    padded = np.pad(image, ((0, 0), (1, 1)), "edge")
    across = np.sqrt(abs(padded[:, 2:] - padded[:, :-2]))
    for maps, pixels in ((found.tones, image), (found.textures[plain.ACROSS], across)):
        np.testing.assert_allclose(maps[0], pixels.reshape(2, 4, -1, 4).mean((1, 3)), atol=1e-6)
