"""Objects in the place of tiles."""

import pickle

import numpy as np
import pytest
import scipy.stats
import skimage.data
from scenes import balls, discs, rods_and_discs

import napari_nearsets as ns

PHOTO = skimage.data.coffee()[100:160, 200:290]


def test_square_objects_have_the_values_of_the_same_tiles():
    squares = np.arange(1, 55).reshape(6, 9).repeat(10, 0).repeat(10, 1)
    objects = ns.as_objects(3 * squares, kind="objects", background=0)
    probes = ["all", "rough_spots", "valley"]
    ours = ns.describe(PHOTO, objects=objects, probes=probes)
    np.testing.assert_allclose(ours.table, ns.describe(PHOTO, probes=probes).table, atol=1e-6)


def test_probes_go_over_an_objects_own_pixels():
    grey, labels = PHOTO[..., 1].astype(float) / 255, np.zeros((60, 90), int)
    labels[np.eye(60, 90, dtype=bool)], labels[40:, :7], labels[2, 80] = 2**40, 5, 9
    grey[45], labels[45, 50] = np.nan, 11
    found = ns.describe(grey, objects=labels, probes=["grey", "shannon"], value_range=(0, 1))
    table = found.to_frame().set_index("label")
    assert table.loc[11].isna().all()
    for label in (5, 9, 2**40):
        pixels = grey[(labels == label) & ~np.isnan(grey)]
        entropy = scipy.stats.entropy(np.unique(pixels, return_counts=True)[1], base=2) / 8
        assert table.loc[label].tolist() == pytest.approx([pixels.mean(), entropy])


def test_the_near_set_functions_work_on_objects():
    image, labels, is_rod = rods_and_discs()
    found = pickle.loads(pickle.dumps(ns.describe(image, objects=labels)))
    assert found.values.shape == (len(is_rod), len(found.probes))
    first = found.tile_at(*np.argwhere(labels == 1)[0])
    assert ns.neighbourhood(found, first).tolist() == np.flatnonzero(is_rod == is_rod[0]).tolist()
    classes = sorted(map(list, ns.tolerance_classes(found)), key=min)
    assert classes == [np.flatnonzero(is_rod == is_rod[k]).tolist() for k in (0, 1)]
    painted = ns.quotient_set(ns.describe(image, objects=labels, probes="elongation"), levels=10)
    assert np.array_equal(painted.labels, np.r_[0, 1 + is_rod][labels])
    assert ns.nearness(found, found).tnm == 1


@pytest.mark.parametrize("change", ["brighter", "larger", "coarser pixels", "another type"])
def test_two_descriptions_share_their_scales(change):
    (image, labels), options = discs(pairs=False), {"spacing": 1, "unit": "µm"}
    other = {
        "brighter": (3 * image, labels, options),
        "larger": (*discs(radius=14, pairs=False), options),
        "coarser pixels": (image, labels, options | {"spacing": 2}),
        "another type": (image.astype("f4"), labels, options),
    }[change]
    x, y = (
        ns.describe(pixels, objects=objects, probes={"grey": 3, "size": 6}, **more)
        for pixels, objects, more in ((image, labels, options), other)
    )
    assert ns.nearness(x, y).score == pytest.approx(float(change == "another type"), abs=0.01)


def test_volumes_series_and_channels():
    volume, labels = balls()
    found = ns.describe(volume, objects=labels, spacing=(2.5, 1, 1), value_range=(0, 2000))
    table = found.to_frame()
    assert table["grey"][2] == pytest.approx(volume[labels == 3].mean() / 2000)
    assert 2 ** (10 * table["size"].mean()) == pytest.approx(16, rel=0.05)
    series = ns.describe(volume[5:7], objects=labels[5:7], axes="tyx").to_frame()
    assert series[["t", "label"]].to_numpy().tolist() == [
        [t, k] for t in (0, 1) for k in range(1, 5)
    ]
    probes = ns.describe(np.array([volume[5]] * 2), objects=labels[5], axes="cyx").probes
    assert {"grey:0", "grey:1", "size"} <= set(probes)
    assert not len(ns.describe(volume[0], objects=0 * labels[0]).table)
    with pytest.raises(ns.InputError, match="describes objects"):
        ns.describe(volume[0], probes="size")


def test_populations_in_two_folders_are_parted_by_what_differs(tmp_path):
    for name, radius in (("small", 7), ("large", 12)):
        for role, k in (("images", 0), ("labels", 1)):
            (tmp_path / name / role).mkdir(parents=True)
            for seed in range(2):
                ns.write_labels(
                    tmp_path / name / role / f"{seed}.tif", discs(radius, 3, seed=seed)[k]
                )
    small, large = (
        (tmp_path / it / "images", tmp_path / it / "labels") for it in ("small", "large")
    )
    apart = ns.compare_objects(small, large)
    assert (apart.counts, apart.is_estimate) == ((24, 24), False)
    assert apart.by_probe.set_index("probe").loc["size", "nnm"] == 0
    assert "size (0.00, higher in the second)" in apart.texts()["parted by"]
    assert apart.score < 0.5 < 0.99 < ns.compare_objects(small, small).score
