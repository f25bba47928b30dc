import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

import napari_nearsets as ns
from napari_nearsets.core.grid import TileGrid
from napari_nearsets.probes.learned.batching import Batcher
from napari_nearsets.probes.learned.patches import network_input, to_tiles

MAPS = np.random.default_rng(0).random((2, 6, 8), np.float32)


def test_small_tiles_interpolate_between_patches():
    tiles = to_tiles(MAPS, TileGrid((72, 96), 4))
    expected = ndimage.zoom(MAPS, (1, 3, 3), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(tiles, expected, atol=1e-6)


def test_large_tiles_average_the_patches_round_their_middles():
    ramp = np.broadcast_to(np.arange(12, dtype=np.float32), (1, 6, 12))
    tiles = to_tiles(ramp, TileGrid((60, 120), 30))
    np.testing.assert_allclose(tiles[0, :, 1:3], [[4, 7]] * 2, atol=1e-6)


def test_the_network_sees_grey_as_colour_and_gaps_as_the_mean():
    image = np.ones((50, 100))
    image[:, :50] = np.nan
    pixels = network_input(ns.as_picture(image), 32)
    assert pixels.shape == (3, 56, 112)
    assert not pixels[..., :50].any()
    np.testing.assert_allclose(pixels[:, 30, 100], [2.2489, 2.4286, 2.64], atol=1e-3)


@pytest.mark.parametrize("failing", [False, True])
def test_what_waits_is_batched_by_shape_and_each_caller_gets_its_own(failing):
    started, batches = threading.Event(), []

    def double(batch):
        batches.append(batch.shape)
        if len(batches) == 1:
            started.set()
            while len(batcher._waiting) < 6:
                time.sleep(0.001)
        if failing and len(batches) == 2:
            raise MemoryError
        return 2 * batch

    batcher = Batcher(double, limit=3)
    arrays = [np.full(size, k, np.float32) for k, size in enumerate([1, 2, 2, 2, 2, 3, 3])]
    with ThreadPoolExecutor(len(arrays)) as pool:
        futures = [pool.submit(batcher, arrays[0])]
        started.wait()
        futures += [pool.submit(batcher, array) for array in arrays[1:]]
    assert sum(isinstance(future.exception(), MemoryError) for future in futures) == failing
    for array, future in zip(arrays, futures, strict=True):
        assert future.exception() or np.array_equal(future.result(), 2 * array)
    assert failing or sorted(batches) == [(1, 1), (1, 2), (2, 3), (3, 2)]
