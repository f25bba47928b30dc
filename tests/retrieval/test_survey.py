import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image, ImageOps
from scenes import discs
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.draw import disk

import napari_nearsets as ns
from napari_nearsets.retrieval import neighbours


def field(seed):
    """A few dim nuclei."""
    random, image = np.random.default_rng(seed), np.full((96, 128), 10.0)
    for centre in random.integers(8, (88, 120), (7, 2)):
        image[disk(centre, 6)] = random.uniform(60, 90)
    return random.normal(ndimage.gaussian_filter(image, 0.7), 1.5).round().astype(np.uint8)


@pytest.fixture
def fields(tmp_path):
    (folder := tmp_path / "fields").mkdir()
    for seed in range(16):
        Image.fromarray(field(seed)).save(folder / f"{seed}.png")
    return folder


def groups(table):
    return sorted(sorted(Path(at).name for at in own) for _, own in table.groupby("group")["path"])


def test_copies_of_every_kind_and_nothing_else(fields, cache):
    index = ns.FolderIndex(fields, cache)
    assert list(empty := index.duplicates()) == ["group", "path", "keep"]
    assert empty.empty
    first, second = (Image.fromarray(field(seed)) for seed in (0, 1))
    first.save(fields / "0 jpeg.jpg", quality=80)
    first.resize((64, 48)).save(fields / "0 half.png")
    first.rotate(90, expand=True).save(fields / "0 turned.png")
    ImageOps.mirror(second).save(fields / "1 mirrored.png")
    Image.fromarray(field(1).astype(np.uint16) * 16).save(fields / "1 deep.tif")
    changed = field(2)
    changed[disk((48, 64), 4)] += 70
    Image.fromarray(changed).save(fields / "2 with one more.png")
    for name, level in {"black": 0, "black too": 0, "grey": 99}.items():
        Image.new("L", (40, 40), level).save(fields / f"{name}.png")
    before = sorted(fields.iterdir())
    assert groups(index.duplicates()) == [
        ["0 half.png", "0 jpeg.jpg", "0 turned.png", "0.png"],
        ["1 deep.tif", "1 mirrored.png", "1.png"],
        ["black too.png", "black.png"],
    ]
    assert sorted(fields.iterdir()) == before


def test_copies_between_two_folders(fields, cache, tmp_path):
    (test := tmp_path / "test").mkdir()
    shutil.copy(fields / "4.png", fields / "within.png")
    Image.fromarray(field(3)[::-1]).save(test / "leak.png")
    Image.fromarray(field(99)).save(test / "new.png")
    index = ns.FolderIndex(fields, cache)
    assert index.duplicates(test)["path"].tolist() == [
        str(fields / "3.png"),
        str(test / "leak.png"),
    ]
    with pytest.raises(ValueError, match="lies in the other"):
        index.duplicates(tmp_path)


def test_crowds_of_copies_are_one_group(fields, cache):
    Image.fromarray(field(0)).save(fields / "0.jpg", quality=90)
    for k in range(20):
        suffix = ("png", "jpg")[k % 2]
        os.link(fields / f"0.{suffix}", fields / f"0-{k}.{suffix}")
    assert list(map(len, groups(ns.FolderIndex(fields, cache).duplicates()))) == [22]


def test_outliers_have_their_reasons_and_are_not_picked(fields, cache, samples, names):
    odd = {
        "out of focus": ndimage.gaussian_filter(field(20), 4),
        "empty": np.random.default_rng(0).normal(10, 1.5, (96, 128)).astype(np.uint8),
        "saturated": (field(21) * 6.0).clip(0, 255).astype(np.uint8),
        "another kind of image": samples["astronaut"][::4, ::4],
    }
    for reason, image in odd.items():
        Image.fromarray(image).save(fields / f"{reason}.png")
    index = ns.FolderIndex(fields, cache)
    table = index.outliers()
    assert {Path(at).stem for at in table["path"][:4]} == set(odd)
    assert [Path(at).stem for at in table["path"][:4]] == table["reason"][:4].tolist()
    assert set(table["reason"][4:]) == {"like the rest"}
    assert not {"out of focus.png", "empty.png", "saturated.png"} & set(names(index.pick(10)))


def test_blur_is_judged_against_the_folder(fields, cache):
    for seed in range(16):
        Image.fromarray(ndimage.gaussian_filter(field(seed), 4)).save(fields / f"{seed}.png")
    assert "out of focus" not in set(ns.FolderIndex(fields, cache).outliers()["reason"])


def test_picks_and_the_map_know_the_kinds(index, names):
    picks, points = index.pick(4), index.map()
    assert len({name.split("-")[0] for name in names(picks)}) == 4
    assert len(set(index.pick(99)["path"])) == 16
    nearest = KDTree(xy := points[["x", "y"]].to_numpy()).query(xy, 2)[1][:, 1]
    assert np.mean(nearest // 4 == np.arange(24) // 4) > 0.7
    with pytest.raises(ValueError, match="1 or more"):
        index.pick(0)


def test_picks_do_not_mix_grey_and_colour(index):
    picks = index.pick(6)
    assert picks["stands_for"].sum() == 16  # brick and grass are grey
    assert {ns.read_image(at).kind for at in picks["path"]} == {"colour"}


def test_picks_have_one_pixel_size(tmp_path, cache, names):
    for seed, size in enumerate([0.32, 0.33, 0.34, 1.3, 1.3]):
        about = {"PhysicalSizeX": size, "PhysicalSizeY": size}
        tifffile.imwrite(tmp_path / f"{seed}.ome.tif", field(seed), metadata=about)
    picks = ns.FolderIndex(tmp_path, cache).pick()
    assert sorted(names(picks)) == ["0.ome.tif", "1.ome.tif", "2.ome.tif"]


def test_a_folder_of_one_pixel(tmp_path, cache):
    (folder := tmp_path / "one").mkdir()
    Image.new("L", (1, 1)).save(folder / "only.png")
    index = ns.FolderIndex(folder, cache)
    assert index.duplicates().empty
    assert index.outliers()["score"].tolist() == [0]
    assert index.pick()["stands_for"].tolist() == [1]
    assert index.map()[["x", "y"]].to_numpy().tolist() == [[0, 0]]


@pytest.mark.parametrize("count", [5, 40, 1000])
def test_the_graph_is_exact(count):
    points = np.random.default_rng(0).normal(size=(count, 6)).astype(np.float32)
    found, expected = neighbours.nearest_neighbours(points, 5), KDTree(points).query(points, 5)[1]
    np.testing.assert_array_equal(np.sort(found), np.sort(expected))


def indexed(folder, images):
    for name, image in images.items():
        Image.fromarray(image).save(folder / name)
    return ns.FolderIndex(folder)


def test_a_copy_with_a_scale_bar_is_one_and_the_larger_file_is_to_be_kept(tmp_path):
    fields = {f"{seed}.png": (discs(seed=seed)[0] // 16).astype(np.uint8) for seed in range(4)}
    fields["bar.png"] = fields["0.png"].copy()
    fields["bar.png"][-12:-6, -70:-10] = 255
    copies = indexed(tmp_path, fields).duplicates()
    names = [Path(path).name for path in copies["path"]]
    assert dict(zip(names, copies["keep"], strict=True)) == {"0.png": True, "bar.png": False}


def test_a_store_is_kept_before_its_small_jpeg(tmp_path):
    fields = {f"{seed}.jpg": (discs(seed=seed)[0] // 16).astype(np.uint8) for seed in range(4)}
    zarr.create_array(tmp_path / "original.zarr", data=fields["0.jpg"], compressors=None)
    copies = indexed(tmp_path, fields).duplicates()
    assert [Path(path).name for path in copies["path"][copies["keep"]]] == ["original.zarr"]


def test_faint_cells_under_one_vignette_are_no_copies(tmp_path):
    light = np.exp(-((np.indices((224, 224)) - 112) ** 2).sum(axis=0) / 20_000)
    fields = {
        f"{k}.png": ((discs(3, 14, seed=k)[0] / 12 + 900) * light).astype("u2") for k in range(4)
    }
    assert indexed(tmp_path, fields).duplicates().empty


def test_cells_along_one_side_are_no_empty_field_and_dim_thumbnails_show(tmp_path):
    fields = {f"{k}.png": (discs(side=20, seed=k)[0] // 32).astype(np.uint8) for k in range(8)}
    fields["0.png"][:, 110:] = np.random.default_rng(0).normal(18.3, 0.8, (760, 650)).round()
    index = indexed(tmp_path, fields)
    assert not {"empty", "out of focus"} & set(index.outliers()["reason"])
    assert np.asarray(Image.open(io.BytesIO(index.thumbnails(["1.png"])[0]))).max() > 200
