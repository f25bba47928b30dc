"""Cells from nuclei, parents and children, local intensities, and links through time."""

import dask.array
import numpy as np
import pandas as pd
import pytest
import tifffile
from scenes import balls, cells, discs, f1
from scipy import ndimage
from skimage.draw import disk
from skimage.segmentation import expand_labels

import napari_nearsets as ns
from napari_nearsets.cli import main

CHANNELS, NUCLEI, CELLS, SPOTS = cells()
NAMES = ["DNA", "actin", "spots"]
PICTURE = ns.as_picture(CHANNELS, axes="cyx", channel_names=NAMES)


def test_each_seed_gets_its_cell_with_its_label():
    found = ns.segment_objects(PICTURE, channels="actin", seeds=1000 * NUCLEI)
    assert np.array_equal(found[NUCLEI > 0], 1000 * NUCLEI[NUCLEI > 0])
    assert np.mean(found == 1000 * CELLS) > 0.96
    lazy = ns.segment_objects(dask.array.from_array(CHANNELS[1]), seeds=1000 * NUCLEI)
    assert np.array_equal(lazy.compute(), found)
    assert not ns.segment_objects(CHANNELS[1], seeds=0 * NUCLEI).any()


def test_cells_grow_in_a_volume():
    volume, truth = balls()
    seeds = truth * (ndimage.distance_transform_edt(truth, (2.5, 1, 1)) > 4.5)
    seeds = ns.as_objects(seeds, kind="objects")
    assert f1(ns.segment_objects(volume, seeds=seeds, spacing=(2.5, 1, 1)), truth) == 1


def test_parents_children_and_compartments():
    stray = SPOTS.copy()
    stray[:3, :3] = 99
    spots = ns.measure(PICTURE, stray, within=CELLS).set_index("label")
    assert spots["parent"].tolist() == [*np.arange(1, 10).repeat(np.arange(1, 10) % 4), 0]
    assert spots["parent_children"].tolist() == (spots["parent"] % 4).tolist()
    table = ns.measure(PICTURE, CELLS, children=stray, nuclei=NUCLEI).set_index("label")
    assert table["children"].tolist() == (table.index % 4).tolist()
    nuclei = ns.measure(PICTURE, NUCLEI, within=CELLS).set_index("label")
    rest = CHANNELS[0][(CELLS == 5) & (NUCLEI == 0)]
    for of in (table, nuclei):
        assert of["cytoplasm_intensity_mean_DNA"][5] == pytest.approx(rest.mean())
    assert nuclei["cell_intensity_median_actin"][5] == np.median(CHANNELS[1][CELLS == 5])
    assert table["nucleus_intensity_mean_DNA"].equals(nuclei["intensity_mean_DNA"])


def test_a_region_of_one_plane_is_a_parent_in_a_volume():
    volume, truth = balls()
    region = np.zeros(truth.shape[1:], bool)
    region[:, :28] = True
    assert ns.measure(volume, truth, within=region)["parent"].tolist() == [1, 0] * 4


@pytest.mark.parametrize("lazy", [False, True])
def test_median_ring_and_background_across_blocks(lazy):
    image, labels = discs(radius=9, side=12)
    sloped = image + 0.5 * np.arange(image.shape[1])
    given = (dask.array.from_array(it, 200) if lazy else it for it in (sloped, labels))
    table, index = ns.measure(*given, ring=3), np.arange(1, labels.max() + 1)
    np.testing.assert_allclose(table["intensity_median"], ndimage.median(sloped, labels, index))
    rings = expand_labels(labels, 3) - labels
    np.testing.assert_allclose(table["ring_intensity_mean"], ndimage.mean(sloped, rings, index))
    expected = ndimage.mean(image, labels, index) - 600
    np.testing.assert_allclose(table["intensity_above_background"], expected, atol=12)


def test_an_object_that_is_hemmed_in_has_its_neighbours_background():
    labels = np.pad(np.arange(1, 10).reshape(3, 3).repeat(12, 0).repeat(12, 1), 10)
    assert ns.measure(20 + 5 * labels, labels)["intensity_above_background"][4] == 25


def shuffled(frames, seed=0):
    random = np.random.default_rng(seed)
    return np.array([np.r_[0, 1 + random.permutation(frames.max())][it] for it in frames])


def test_labels_hold_through_a_drift_and_a_gap():
    field = np.pad(discs(side=5)[1], 60)
    truth = np.array([np.roll(field, (13 * t, -9 * t), (0, 1)) for t in range(5)])
    truth[2][truth[2] == 7] = 0
    given = shuffled(truth)
    given[0] = truth[0]
    linked, mothers = ns.link_objects(given, return_mothers=True)
    assert (np.array_equal(linked, truth), mothers) == (True, {})
    assert np.array_equal(ns.link_objects(given[:, None].repeat(3, 1))[:, 1], truth)


@pytest.mark.parametrize("radius", [7, 10])
def test_daughters_get_new_labels_and_a_newcomer_has_no_mother(radius):
    frames = np.zeros((3, 100, 140), int)
    for frame in frames:
        frame[disk((70, 100), 10)] = 5
    frames[0][disk((30, 40), 10)] = 2
    for t in (1, 2):
        for label, side in ((1, -1), (2, 1)):
            frames[t][disk((30, 40 + side * (radius + t)), radius)] = label
    frames[2][disk((70, 121), 10)] = 3
    linked, mothers = ns.link_objects(frames, return_mothers=True)
    assert mothers == {6: 2, 7: 2}
    assert [np.unique(frame).tolist() for frame in linked[1:]] == [[0, 5, 6, 7], [0, 5, 6, 7, 8]]


def test_one_command_gives_a_plate_its_table_and_the_same_again(tmp_path):
    for folder in ("plate", "regions"):
        (tmp_path / folder).mkdir()
    region = np.zeros(CELLS.shape, np.uint8)
    region[:120] = 1
    for seed in range(2):
        metadata = {"axes": "CYX", "Channel": {"Name": NAMES}}
        tifffile.imwrite(tmp_path / f"plate/{seed}.ome.tif", cells(seed)[0], metadata=metadata)
        tifffile.imwrite(tmp_path / f"regions/{seed}.tif", region[:: 1 - 2 * seed])
    options = "-c actin --seeds DNA --children spots --ring 2 --keep parent=1,inf --within"
    command = ["objects", str(tmp_path / "plate"), "-o", str(tmp_path / "out"), *options.split()]
    assert not main([*command, str(tmp_path / "regions")])
    table = pd.read_csv(tmp_path / "out/objects.csv")
    places = table[["centroid_y", "centroid_x"]].round().astype(int).T.to_numpy()
    assert sorted(CELLS[*places]) == sorted([*range(1, 7), *range(4, 10)])
    assert table["children"].tolist() == (CELLS[*places] % 4).tolist()
    assert (table["nucleus_intensity_mean_DNA"] > 1.5 * table["cytoplasm_intensity_mean_DNA"]).all()
    again = ns.label_folder(tmp_path / "plate", tmp_path / "out")
    assert again.counts["unchanged"] == 2
    tifffile.imwrite(
        tmp_path / "regions/0.tif", region * (np.arange(180) < 60)[:, None].astype("u1")
    )
    assert ns.label_folder(tmp_path / "plate", tmp_path / "out").objects == 9


def test_a_film_is_linked_by_the_command(tmp_path):
    image, labels = discs(side=3, pairs=False)
    film = [np.array([np.roll(it, 2 * t, 1) for t in range(3)]) for it in (image, labels)]
    (tmp_path / "films").mkdir()
    metadata = {"axes": "TYX", "finterval": 30}
    tifffile.imwrite(tmp_path / "films/a.tif", film[0], imagej=True, metadata=metadata)
    assert not main(["objects", str(tmp_path / "films"), "-o", str(tmp_path / "out"), "--link"])
    table, saved = (
        pd.read_csv(tmp_path / "out/objects.csv"),
        ns.read_labels(tmp_path / "out/a.tif.objects.tif"),
    )
    assert table.groupby("label")["time_s"].apply(list).tolist() == [[0, 30, 60]] * 9
    assert (table["mother"].max(), saved.max()) == (0, 9)
