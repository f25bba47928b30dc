from pathlib import Path

import imagecodecs
import numpy as np
import pandas as pd
import pytest
import skimage.data
import tifffile
import zarr
from PIL import ExifTags, Image, ImageOps

import napari_nearsets as ns
from napari_nearsets.io.writing import replacing, write_table

PALETTE = Image.fromarray(skimage.data.chelsea()[100:140, 150:210]).quantize(40)
COLOUR = np.asarray(PALETTE.convert("RGB"))
GREY = np.asarray(PALETTE.convert("L"))


def pillow(array, mode, **options):
    return lambda path: Image.fromarray(array).convert(mode).save(path, **options)


def wide(array):
    return array.astype(np.uint16) * 257


SAME_PICTURES = {
    "a.png": (COLOUR, pillow(COLOUR, "RGB")),
    "b.BMP": (COLOUR, pillow(COLOUR, "RGB")),
    "c.webp": (COLOUR, pillow(COLOUR, "RGB", lossless=True)),
    "lzw.TIF": (COLOUR, pillow(COLOUR, "RGB", compression="tiff_lzw")),
    "cmyk.tif": (COLOUR, pillow(COLOUR, "CMYK")),
    "rgba.png": (COLOUR, pillow(COLOUR, "RGBA")),
    "rgba.tif": (COLOUR, pillow(COLOUR, "RGBA")),
    "palette.png": (COLOUR, PALETTE.save),
    "palette.tif": (COLOUR, PALETTE.save),
    "palette.gif": (COLOUR, PALETTE.save),
    "wide.png": (COLOUR, lambda path: path.write_bytes(imagecodecs.png_encode(wide(COLOUR)))),
    "planar.tif": (
        COLOUR,
        lambda path: tifffile.imwrite(path, COLOUR.transpose(2, 0, 1), photometric="rgb"),
    ),
    "grey.png": (GREY, pillow(GREY, "L")),
    "grey alpha.png": (GREY, pillow(GREY, "LA")),
    "grey alpha.tif": (GREY, pillow(GREY, "LA")),
    "three equal.png": (GREY, pillow(GREY, "RGB")),
    "wide grey.png": (GREY, lambda path: Image.fromarray(wide(GREY)).save(path)),
    "wide grey.tif": (GREY, lambda path: tifffile.imwrite(path, wide(GREY))),
    "inverted.tif": (GREY, lambda path: tifffile.imwrite(path, ~GREY, photometric="miniswhite")),
    "one bit.png": (GREY > 99, lambda path: Image.fromarray(GREY > 99).save(path)),
}


@pytest.mark.parametrize("name", SAME_PICTURES)
def test_the_same_picture_however_it_is_saved(tmp_path, name):
    array, save = SAME_PICTURES[name]
    save(tmp_path / name)
    np.testing.assert_array_equal(ns.describe(tmp_path / name).values, ns.describe(array).values)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_tags_are_obeyed(tmp_path, suffix, orientation):
    image = Image.fromarray(COLOUR)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    image.save(tmp_path / f"a{suffix}", exif=image.getexif(), lossless=True)
    upright = np.asarray(ImageOps.exif_transpose(image))
    assert np.array_equal(np.dstack(ns.read_image(tmp_path / f"a{suffix}").bands), upright)


@pytest.mark.parametrize(("mode", "options"), [("CMYK", {}), ("RGB", {"progressive": True})])
def test_unusual_jpegs(tmp_path, mode, options):
    pillow(COLOUR, mode, quality=98, **options)(tmp_path / "a.jpg")
    assert np.abs(np.dstack(ns.read_image(tmp_path / "a.jpg").bands) - 1.0 * COLOUR).mean() < 4


def test_twelve_bits_survive_in_a_colour_png(tmp_path):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(COLOUR.astype(np.uint16) * 16))
    assert np.array_equal(
        ns.read_image(tmp_path / "a.png").bands[1], COLOUR[..., 1] * np.uint16(16)
    )


@pytest.mark.parametrize(
    ("options", "bands", "planes"),
    [
        ({"imagej": True, "metadata": {"axes": "ZCYX"}}, 3, (2,)),
        ({"ome": True, "metadata": {"axes": "CZYX"}, "photometric": "minisblack"}, 2, (3,)),
        ({"metadata": None, "photometric": "minisblack"}, 1, (6,)),
    ],
)
def test_tiff_axes_tell_channels_from_planes(tmp_path, options, bands, planes):
    tifffile.imwrite(tmp_path / "a.tif", np.broadcast_to(GREY, (2, 3, 40, 60)), **options)
    picture = ns.read_image(tmp_path / "a.tif")
    assert (len(picture.bands), picture.shape) == (bands, (*planes, 40, 60))


def test_appended_pages_are_a_stack(tmp_path):
    for page in range(3):
        tifffile.imwrite(tmp_path / "a.tif", GREY + page, append=True)
    assert ns.read_image(tmp_path / "a.tif").shape == (3, 40, 60)


def test_palette_labels_keep_their_indices_and_colour_labels_are_numbered(tmp_path):
    PALETTE.save(tmp_path / "a.png")
    assert np.array_equal(ns.read_labels(tmp_path / "a.png"), PALETTE)
    Image.fromarray(np.array([[[0, 0, 0], [9, 0, 0], [0, 9, 0]]], np.uint8)).save(
        tmp_path / "b.png"
    )
    assert ns.read_labels(tmp_path / "b.png").tolist() == [[0, 2, 1]]


@pytest.mark.parametrize(
    ("name", "shape", "largest"), [("a.png", (4, 3), 300), ("a.TIF", (3, 5, 3), 5_000_000)]
)
def test_large_labels_survive_saving(tmp_path, name, shape, largest):
    labels = np.linspace(0, largest, np.prod(shape), dtype=int).reshape(shape)
    ns.write_labels(tmp_path / name, labels)
    assert np.array_equal(ns.read_labels(tmp_path / name), labels)


def test_labels_that_a_png_cannot_hold_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"65,535.*\.tif"):
        ns.write_labels(tmp_path / "a.png", np.full((2, 2), 70_000))
    assert not list(tmp_path.iterdir())


def test_a_failed_write_keeps_the_old_file_and_leaves_no_other(tmp_path):
    def fill_the_disk():
        with replacing(tmp_path / "a.csv") as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(ValueError, match="No space left"):
        fill_the_disk()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_text_in_a_table_stays_text(tmp_path):
    write_table(tmp_path / "a.csv", pd.DataFrame({"=x": ["=1+1", Path("@é")], "n": [-1, 2]}))
    lines = (tmp_path / "a.csv").read_text(encoding="utf-8").splitlines()
    assert lines == ["\ufeff'=x,n", "'=1+1,-1", "'@é,2"]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("text.jpg", b"not a picture", "not an image"),
        ("text.tif", b"not a picture", "not a TIFF"),
        ("empty.png", b"", "not an image"),
        ("cut.png", bytes(imagecodecs.png_encode(COLOUR))[:900], ""),
        ("cut.jpg", bytes(imagecodecs.jpeg_encode(COLOUR))[:900], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_named_with_the_reason(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"Cannot read .*{name}: .*{reason}"):
        ns.read_image(tmp_path / name)


@pytest.mark.parametrize("version", [2, 3])
def test_an_ome_zarr_image_follows_its_axes_and_stays_lazy(tmp_path, version):
    group = zarr.open_group(tmp_path / "a.ome.zarr", mode="w", zarr_format=version)
    group["fine"] = stains = np.broadcast_to(GREY, (1, 2, 3, 40, 60)).cumsum(axis=1)
    kinds = zip("tczyx", ["time", "channel", *["space"] * 3], strict=True)
    axes = [{"name": name, "type": kind} for name, kind in kinds]
    about = {"multiscales": [{"axes": axes, "datasets": [{"path": "fine"}]}]}
    group.attrs.update({"ome": about} if version == 3 else about)
    picture = ns.read_image(tmp_path / "a.ome.zarr")
    assert (picture.kind, picture.is_lazy) == ("channels", True)
    assert np.array_equal(picture.bands, stains[0])
    assert np.array_equal(ns.read_image(tmp_path / "a.ome.zarr" / "fine").bands, stains[0])


@pytest.mark.parametrize("shape", [(2500, 2100), (2, 30, 3)])
def test_lazy_labels_are_saved_in_pieces(tmp_path, monkeypatch, shape):
    monkeypatch.setattr("napari_nearsets.io.label_files._LARGEST_PAGE", 1000)
    labels = np.arange(np.prod(shape)).reshape(shape) // 7 % 999
    ns.write_labels(tmp_path / "a.tif", zarr.array(labels))
    assert np.array_equal(ns.read_labels(tmp_path / "a.tif"), labels)


def test_plain_pages_are_channels_if_the_caller_says_so(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", pages := np.stack([GREY, ~GREY]))
    from_file, given = (ns.describe(at, channel_axis=0) for at in (tmp_path / "a.tif", pages))
    np.testing.assert_array_equal(from_file.values, given.values)
    assert given.values.shape == (4, 6, 2)


@pytest.mark.parametrize("planes", [3, 4])
def test_a_short_stack_that_tifffile_saved_as_colours_is_still_a_stack(tmp_path, planes):
    counts = np.stack([GREY.astype(np.uint16) * k for k in range(1, planes + 1)])
    for name, array in {
        "counts": counts,
        "labels": counts // 99,
        "bytes": counts.astype("u1"),
    }.items():
        tifffile.imwrite(
            tmp_path / f"{name}.tif", array, photometric="rgb", planarconfig="separate"
        )
    assert np.array_equal(ns.read_image(tmp_path / "counts.tif").bands, [counts])
    assert np.array_equal(ns.read_labels(tmp_path / "labels.tif"), counts // 99)
    assert ns.as_picture(tmp_path / "counts.tif", rgb=True).shape == GREY.shape
    if planes == 4:
        assert ns.read_image(tmp_path / "bytes.tif").missing() is None
    else:
        with pytest.raises(ValueError, match="saved as the colours of one plane"):
            ns.evaluate(tmp_path / "bytes.tif", tmp_path / "labels.tif")


@pytest.mark.parametrize("channels", [1, 2])
def test_imagej_s_lookup_table_is_no_colour(tmp_path, channels):
    green = np.outer([0, 257, 0], np.arange(256)).astype(np.uint16)
    stains = np.stack([GREY, ~GREY][:channels])
    options = {"imagej": True, "colormap": green, "metadata": {"axes": "CYX"}}
    tifffile.imwrite(tmp_path / "a.tif", stains, **options)
    assert np.array_equal(ns.read_image(tmp_path / "a.tif").bands, stains)


def test_dim_data_with_white_at_zero_keeps_its_contrast(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", 4095 - GREY * np.uint16(16), photometric="miniswhite")
    found, right = (ns.describe(at).values for at in (tmp_path / "a.tif", GREY * np.uint16(16)))
    np.testing.assert_allclose(found, right, atol=1e-6)


def test_ome_positions_are_planes_and_so_are_the_channels_of_labels(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(GREY)
        tiff.write(~GREY)
    assert np.array_equal(ns.read_image(tmp_path / "a.ome.tif").bands[0], [GREY, ~GREY])
    tifffile.imwrite(tmp_path / "b.tif", np.stack([GREY] * 5), imagej=True)
    assert ns.read_labels(tmp_path / "b.tif").shape == (5, 40, 60)
