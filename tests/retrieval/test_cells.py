import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.draw import ellipse

import napari_nearsets as ns

PLACES = np.array([(20, 25), (25, 100), (75, 60), (80, 130), (120, 20), (125, 95)])
RODS, DOTS = (12, 6), (3, 3)


def cells(places, radii, seed=0):
    random, image = np.random.default_rng(seed), np.full((150, 160), 20.0)
    for place in places:
        image[ellipse(*place, *radii, image.shape, random.uniform(-3, 3))] = 150
    return random.normal(ndimage.gaussian_filter(image, 0.8), 3).clip(0).astype(np.uint8)


def painted(image, place):
    pieces = ndimage.label(image > 85)[0]
    return pieces == pieces[tuple(place)]


def assert_marked(table, places):
    assert len(table) == len(places)
    assert cdist(places, table[["y", "x"]]).min(axis=1).max() < 4


def test_each_cell_of_a_field_finds_its_own_kind_and_where_they_are(tmp_path, cache, names):
    (folder := tmp_path / "fields").mkdir()
    for seed in range(3):
        for name, radii in (("rods", RODS), ("dots", DOTS)):
            Image.fromarray(cells(PLACES + seed, radii, seed)).save(folder / f"{name} {seed}.png")
        Image.fromarray(cells([], DOTS, seed)).save(folder / f"empty {seed}.png")
    index = ns.FolderIndex(folder, cache)
    both = np.where(np.arange(150)[:, None] < 50, cells(PLACES, RODS, 7), cells(PLACES, DOTS, 7))
    for name, place in (("rods", PLACES[0]), ("dots", PLACES[2])):
        region = painted(both, place)
        assert {at.split()[0] for at in names(index.query(both, 3, region=region))} == {name}
        assert_marked(index.cells(both, f"{name} 2.png", region=region), PLACES + 2)
        assert index.cells(both, "empty 0.png", region=region).empty
    assert index.cells(both, "dots 0.png", region=painted(both, PLACES[0])).empty
    with pytest.raises(ns.InputError, match="one cell"):
        index.cells(both, "dots 0.png", region=np.ones_like(both))


def test_cells_are_marked_by_their_channel_and_their_size_in_microns(tmp_path, cache):
    (folder := tmp_path / "fields").mkdir()
    dapi, gfp = cells(PLACES[:3], RODS), cells(PLACES[3:], RODS)
    about = {"axes": "CYX", "Channel": {"Name": ["GFP", "DAPI"]}}
    about |= {"PhysicalSizeX": 2, "PhysicalSizeY": 2}
    tifffile.imwrite(folder / "a.ome.tif", np.array([gfp, dapi])[:, ::2, ::2], metadata=about)
    query = ns.as_picture(
        [dapi, gfp], axes="cyx", channel_names=["DAPI", "GFP"], spacing=(1, 1), unit="µm"
    )
    found = ns.FolderIndex(folder, cache).cells(query, "a.ome.tif", region=painted(gfp, PLACES[3]))
    assert_marked(found, PLACES[3:] / 2)
