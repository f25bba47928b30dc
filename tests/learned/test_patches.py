import numpy as np
from scipy import ndimage

import napari_nearsets as ns
from napari_nearsets.core.grid import TileGrid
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
