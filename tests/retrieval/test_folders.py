import os
import sys

import imagecodecs
import numpy as np
import pytest
import skimage.data
import tifffile
from PIL import ExifTags, Image

from napari_nearsets import FolderIndex
from napari_nearsets.retrieval import settings

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's names and links")


def test_one_picture_in_many_files(index, folder, samples, names):
    picture = samples["astronaut"][300:428, 100:292]
    image, turned = Image.fromarray(picture), Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    (deep := folder / "sub" / "猫 'or' 1").mkdir(parents=True)
    image.save(deep / "same.PNG")
    image.convert("RGBA").save(folder / "same.TiF")
    image.rotate(90, expand=True).save(folder / "same.webp", lossless=True, exif=turned)
    (folder / "same16.png").write_bytes(imagecodecs.png_encode(picture.astype(np.uint16) * 257))
    tifffile.imwrite(folder / "same-stack.tif", picture[None], photometric="rgb")
    tifffile.imwrite(
        folder / "same.ome.tif",
        np.moveaxis(picture, -1, 0),
        photometric="minisblack",
        metadata={"axes": "CYX"},
    )
    image.save(folder / "phone.HEIC", quality=90)
    image.convert("CMYK").save(folder / "press.jpg", quality=95)
    assert index.update().skipped == {}
    ranking = index.query(picture, 8)
    assert all(name.startswith("same") for name in names(ranking)[:6])
    assert ranking["score"][:6].tolist() == pytest.approx([ranking["score"][0]] * 6, abs=0.01)
    assert set(names(ranking)[6:]) == {"phone.HEIC", "press.jpg"}


@pytest.mark.parametrize("probes", [None, "near18"])
def test_odd_images_find_themselves(tmp_path, cache, names, probes):
    (folder := tmp_path / "odd").mkdir()
    random = np.random.default_rng(0)
    holes = random.normal(size=(40, 50)).astype(np.float32)
    holes[:20] = np.nan
    images = {
        "dot": np.full((1, 1), 200, np.uint8),
        "row": np.arange(250, dtype=np.uint8)[None],
        "black": np.zeros((30, 30), np.uint8),
        "holes": holes,
        "dim": random.poisson(40, (90, 70)).astype(np.uint16),
        "bits": np.eye(64, dtype=bool),
    }
    for name, image in images.items():
        tifffile.imwrite(folder / f"{name}.tif", image)
    five = random.random((5, 40, 40), np.float32)
    tifffile.imwrite(folder / "five.tif", five, imagej=True, metadata={"axes": "CYX"})
    index = FolderIndex(folder, cache, probes=probes)
    for path in folder.iterdir():
        ranking = index.query(path)
        assert ranking["score"].notna().sum() == 7
        assert path.name in names(ranking[ranking["score"] > ranking["score"][0] - 1e-3])


def test_bad_files_are_listed_once_and_junk_is_ignored(index, folder, samples, reads):
    whole = (folder / "coffee-0.jpg").read_bytes()
    png = imagecodecs.png_encode(samples["coffee"])
    bad = {"cut.jpg": whole[:4000], "cut.png": png[:9000], "text.gif": b"hello", "nil.tif": b""}
    for name, content in (bad | {"Thumbs.db": whole, "._coffee-0.jpg": b"\0\5"}).items():
        (folder / name).write_bytes(content)
    Image.new("RGBA", (9, 9)).save(folder / "clear.png")
    update = index.update()
    assert update.images == 24
    assert set(update.skipped) == {str(folder / name) for name in [*bad, "clear.png"]}
    assert "truncated" in update.skipped[str(folder / "cut.jpg")]
    reads.clear()
    assert index.update().skipped == update.skipped
    assert reads == []
    (folder / "cut.jpg").write_bytes(whole)
    assert len(index.update().skipped) == 4
    assert len(index) == 25


@posix_only
def test_links_pipes_and_undecodable_names(index, folder, names):
    (folder / "sub").mkdir()
    odd = folder / "sub" / os.fsdecode(b"\xff.jpg")
    (folder / "brick-0.jpg").rename(odd)
    Image.new("L", (9, 9)).save(folder.parent / "outside.png")
    for link, target in {"sub/loop": "..", "a": "sub", "up": "..", "self": "self"}.items():
        (folder / link).symlink_to(target)
    (folder / "lost.jpg").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.jpg")
    update = index.update()
    assert (update.images, list(update.skipped)) == (24, [str(folder / "lost.jpg")])
    assert index.query(odd, 1)["path"][0] == str(odd)


def test_nothing_is_written_in_a_read_only_folder(folder, cache):
    before = sorted(folder.iterdir()), folder.stat().st_mtime_ns
    folder.chmod(0o555)
    try:
        assert len(FolderIndex(folder, cache).query(folder / "brick-0.jpg", None)) == 24
    finally:
        folder.chmod(0o755)
    assert (sorted(folder.iterdir()), folder.stat().st_mtime_ns) == before
    with pytest.raises(ValueError, match="never kept among the images"):
        FolderIndex(folder, folder)


def test_a_large_jpeg_is_decoded_small(tmp_path):
    Image.linear_gradient("L").resize((2400, 1600)).save(tmp_path / "large.jpg")
    assert settings.IndexSettings.of().query(tmp_path / "large.jpg").picture.shape == (200, 300)


def test_no_folder_no_images_and_one_image(tmp_path, cache, samples):
    with pytest.raises(ValueError, match="no folder"):
        FolderIndex(tmp_path / "few", cache)
    (tmp_path / "few").mkdir()
    index = FolderIndex(tmp_path / "few", cache)
    with pytest.raises(ValueError, match="no readable image"):
        index.query(samples["brick"])
    Image.fromarray(samples["brick"]).save(only := tmp_path / "few" / "only.png")
    index.update()
    assert index.query(only)["score"].tolist() == pytest.approx([1], abs=0.01)
    assert index.query(only, leave_out=[only], measure="nnm").empty


def test_a_stack_is_known_by_several_planes(tmp_path, cache, names):
    (folder := tmp_path / "stacks").mkdir()
    stacks = {}
    for name in ("camera", "coins", "moon", "page"):
        stacks[name] = np.stack([getattr(skimage.data, name)()[k : k + 90, :120] for k in range(9)])
        stacks[name][4] = 0  # a dropped frame
        tifffile.imwrite(folder / f"{name}.tif", stacks[name])
    index = FolderIndex(folder, cache)
    for name, stack in stacks.items():
        region = np.zeros(stack.shape, bool)
        region[8, 10:80, 10:110] = True
        for image, options in ((stack, {}), (stack[0], {}), (stack, {"region": region})):
            assert names(index.query(image, 1, **options)) == [f"{name}.tif"]


def test_one_value_range_keeps_dim_and_bright_files_apart(tmp_path, cache, names):
    (folder := tmp_path / "exposures").mkdir()
    dim = skimage.data.coins().astype(np.uint16) * 2
    for name, image in {"bright": dim * 7, "dim": dim}.items():
        tifffile.imwrite(folder / f"{name}.tif", image)
    own, given = (FolderIndex(folder, cache, value_range=at) for at in (None, (0, 4095)))
    assert (alike := np.ptp(own.query(dim)["score"])) < 0.01
    assert names(ranking := given.query(dim)) == ["dim.tif", "bright.tif"]
    assert np.ptp(ranking["score"]) > max(0.01, 3 * alike)


def test_a_query_may_have_a_channel_axis(tmp_path, cache, names):
    (folder := tmp_path / "stains").mkdir()
    stains = np.stack([skimage.data.coins()[:90, :90], skimage.data.moon()[:90, :90]])
    for name, image in {"a": stains[::-1], "b": stains}.items():
        tifffile.imwrite(folder / f"{name}.tif", image, imagej=True, metadata={"axes": "CYX"})
    assert names(FolderIndex(folder, cache).query(stains, channel_axis=0)) == ["b.tif", "a.tif"]
    tifffile.imwrite(pages := tmp_path / "pages.tif", stains)
    by_file, by_array = (
        FolderIndex(folder, cache).query(at, channel_axis=0) for at in (pages, stains)
    )
    assert by_file.equals(by_array)


def test_an_index_has_its_own_channels_and_axes(tmp_path, cache, names):
    (folder := tmp_path / "pages").mkdir()
    coins, moon = skimage.data.coins()[:90, :90], skimage.data.moon()[:90, :90]
    for name, pages in {"a": [coins, moon], "b": [moon, coins]}.items():
        tifffile.imwrite(folder / f"{name}.tif", np.stack(pages))
    for channel, first in enumerate(["a.tif", "b.tif"]):
        index = FolderIndex(folder, cache, axes="cyx", channels=[channel], spacing=2, unit="µm")
        assert index.update().read == 2
        assert names(index.query(coins, axes="yx", channels=[0]))[0] == first
        assert names(index.query(folder / "b.tif"))[0] == "b.tif"
    assert index.duplicates().empty
    missing = FolderIndex(folder, cache, channels="DAPI").update().skipped
    assert ["no channel 'DAPI'" in reason for reason in missing.values()] == [True, True]


def test_what_is_hidden_is_left_out(tmp_path, cache, names):
    for name in ("kept/a.png", "kept/.b.png", "kept/.Trash/c.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (9, 9)).save(tmp_path / name)
    assert names(FolderIndex(tmp_path / "kept", cache).query(np.eye(9))) == ["a.png"]
