"""Files that a plain reader gets wrong without a word."""

import os
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import skimage.color
import tifffile
import zarr
from PIL import Image

import napari_nearsets as ns

Y, X = np.indices((32, 48))
DISC = np.hypot(Y - 12, X - 14) < 9
COLOUR = np.where(DISC[..., None], (200, 110, 70), (70, 130, 170)).astype(np.uint8)
STACK = np.random.default_rng(0).integers(100, 4000, (6, 32, 48), np.uint16)
LEVELS = (X // 3).astype(np.uint8)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def colours_of(path):
    return np.dstack(ns.read_image(path).bands)


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True},
        {"imagej": True, "compression": "zlib"},
        {"ome": True},
        {},
        {"metadata": None},
        {"metadata": None, "compression": "lzw"},
    ],
    ids=str,
)
def test_a_stack_that_is_cut_short_is_refused(options, share):
    tifffile.imwrite("a.tif", STACK, **options)
    os.truncate("a.tif", int(share * STACK.nbytes))
    with pytest.raises(ns.InputError, match=r"a\.tif: it is (incomplete|damaged)"):
        ns.read_image("a.tif")


def test_an_ome_tiff_that_has_lost_only_its_description_is_refused(tmp_path):
    tifffile.imwrite("a.ome.tif", STACK, metadata={"axes": "CYX"})
    os.truncate("a.ome.tif", (tmp_path / "a.ome.tif").stat().st_size - 50)
    with pytest.raises(ns.InputError, match="description of its axes"):
        ns.read_image("a.ome.tif")


def test_a_damaged_chunk_names_its_store(tmp_path):
    zarr.create_array("a.zarr", data=STACK, zarr_format=2)
    os.truncate("a.zarr/0.0.0", 100)
    with pytest.raises(ns.InputError, match=r"a\.zarr: it is damaged"):
        ns.describe("a.zarr")


def test_a_tiff_under_another_name_keeps_its_planes():
    tifffile.imwrite("a.png", STACK)
    assert ns.read_image("a.png").shape == STACK.shape


def test_only_a_sample_that_is_said_to_be_alpha_is():
    samples = np.dstack([COLOUR, LEVELS * DISC])
    tifffile.imwrite("a.tif", samples, photometric="rgb", extrasamples=["unspecified"])
    assert np.array_equal(colours_of("a.tif"), samples)
    half = np.dstack([COLOUR // 2, np.full_like(LEVELS, 128)])
    tifffile.imwrite("b.tif", half, photometric="rgb", extrasamples=["assocalpha"])
    np.testing.assert_allclose(colours_of("b.tif"), COLOUR, atol=2)


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_a_transparent_ground_shows(ink):
    Image.fromarray(np.uint8(DISC[..., None] * (ink, ink, ink, 255))).save("a.png")
    assert np.array_equal(ns.read_image("a.png").bands[0], np.where(DISC, ink, 255 - ink))


def test_other_colour_spaces_become_rgb():
    lab = (skimage.color.rgb2lab(COLOUR) * (2.55, 1, 1)).round().astype(int)
    tifffile.imwrite("lab.tif", (lab % 256).astype(np.uint8), photometric="cielab")
    np.testing.assert_allclose(colours_of("lab.tif"), COLOUR, atol=20)
    Image.fromarray(COLOUR).convert("YCbCr").save("ycbcr.tif")
    np.testing.assert_allclose(colours_of("ycbcr.tif"), COLOUR, atol=4)


def test_a_4_bit_tiff_reaches_white_but_its_labels_keep_their_numbers():
    tifffile.imwrite("a.tif", LEVELS[:, ::2] << 4 | LEVELS[:, 1::2], metadata=None)
    with tifffile.TiffFile("a.tif", mode="r+") as tiff:
        tiff.pages.first.tags["BitsPerSample"].overwrite(4)
        tiff.pages.first.tags["ImageWidth"].overwrite(48)
    assert np.array_equal(ns.read_image("a.tif").bands[0], LEVELS * 17)
    assert np.array_equal(ns.read_labels("a.tif"), LEVELS)


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.ppm", lambda counts: b"P6 48 32 4095\n" + counts.astype(">u2").tobytes()),
        ("b.ppm", lambda counts: b"P3 48 32 4095\n" + " ".join(map(str, counts.flat)).encode()),
        ("a.jp2", lambda counts: imagecodecs.jpeg2k_encode(counts, codecformat="jp2")),
    ],
)
def test_sixteen_bits_of_colour_survive(tmp_path, name, encode):
    (tmp_path / name).write_bytes(encode(np.dstack(STACK[:3])))
    assert np.array_equal(ns.read_image(name).bands, STACK[:3])


def test_imagej_s_inverting_lookup_table_inverts_an_image_but_no_labels():
    falling = np.tile(np.arange(255, -1, -1, dtype=np.uint16) << 8, (3, 1))
    tifffile.imwrite("a.tif", LEVELS, imagej=True, colormap=falling)
    assert np.array_equal(ns.read_image("a.tif").bands[0], 255 - LEVELS)
    assert np.array_equal(ns.read_labels("a.tif"), LEVELS)


def test_a_thumbnail_is_passed_over():
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(LEVELS[::5, ::5], subfiletype=1, metadata=None)
        tiff.write(LEVELS, metadata=None)
    assert ns.read_image("a.tif").shape == LEVELS.shape


def four_bit_png(levels, *more):
    header = b"IHDR" + struct.pack(">IIBBBBB", *levels.shape[::-1], 4, 0, 0, 0, 0)
    rows = b"".join(b"\0" + row.tobytes() for row in levels[:, ::2] << 4 | levels[:, 1::2])
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (header, *more, b"IDAT" + zlib.compress(rows), b"IEND")
    )


def test_a_grey_png_s_transparent_value_is_missing(tmp_path):
    (tmp_path / "a.png").write_bytes(four_bit_png(LEVELS, b"tRNS\0\x0f"))
    assert np.array_equal(ns.read_image("a.png").missing(), LEVELS == 15)


def test_labels_of_under_8_bits_keep_their_numbers(tmp_path):
    (tmp_path / "a.png").write_bytes(four_bit_png(LEVELS))
    (tmp_path / "a.pgm").write_bytes(b"P5 48 32 20\n" + LEVELS.tobytes())
    for name in ("a.png", "a.pgm"):
        assert np.array_equal(ns.read_labels(name), LEVELS)


@pytest.mark.parametrize(("ground", "white"), [(0, np.float32(1)), (1, np.uint8(255))])
def test_coloured_labels_on_black_or_white(ground, white):
    colours = np.random.default_rng(0).uniform(0.1, 0.9, (16, 3))
    colours[0] = ground
    tifffile.imwrite("a.tif", (colours * white).astype(white.dtype)[LEVELS], photometric="rgb")
    labels = ns.read_labels("a.tif")
    assert np.array_equal(labels == 0, LEVELS == 0)
    assert len(np.unique(labels)) == 16


def test_jpeg_labels_are_refused():
    Image.fromarray(LEVELS).save("a.jpg")
    tifffile.imwrite("a.tif", LEVELS, compression="jpeg")
    for name in ("a.jpg", "a.tif"):
        with pytest.raises(ns.InputError, match="JPEG"):
            ns.read_labels(name)
