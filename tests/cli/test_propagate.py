from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from napari_nearsets import read_label_names, read_labels, write_labels

PAIR = "propagate", "image.png", "strokes.png"


@pytest.fixture
def squares(nearsets):
    """Two bright squares on disk, with strokes on the first (300) and the background (1)."""
    numbers = np.zeros((60, 100), np.uint8)
    numbers[20:44, 11:35], numbers[20:44, 61:85] = 1, 2
    strokes = np.zeros(numbers.shape, np.uint16)
    strokes[5, 10:90], strokes[30, 15:30] = 1, 300
    Image.fromarray(np.where(numbers, 200, 50).astype(np.uint8)).save("image.png")
    Image.fromarray(strokes).save("strokes.png")
    return numbers


def test_regions_is_the_default(nearsets, squares):
    assert nearsets(*PAIR, "-o", "out.png", "--json").json["labels"] == 2
    np.testing.assert_array_equal(read_labels("out.png"), np.where(squares == 1, 300, 1))


def test_the_names_of_the_strokes_are_kept(nearsets, squares):
    write_labels("named.tif", read_labels("strokes.png"), names={300: "cell"})
    nearsets("propagate", "image.png", "named.tif", "-o", "filled.tif")
    nearsets("learn", "image.png", "named.tif", "-o", "c.nearsets")
    nearsets("apply", "c.nearsets", "image.png", "-o", "applied.tif")
    assert read_label_names("filled.tif") == read_label_names("applied.tif") == {300: "cell"}


def test_everywhere_splits_into_objects(nearsets, squares):
    outcome = nearsets(*PAIR, "-o", "out.tif", "--mode", "everywhere", "--objects", "--json")
    assert outcome.json["objects"] == 2
    assert np.mean(read_labels("out.tif") == squares) > 0.98


def test_a_folder_is_labelled_past_a_bad_file(nearsets, squares):
    Path("in/deep").mkdir(parents=True)
    Image.open("image.png").save("in/a.png")
    Image.open("image.png").transpose(Image.Transpose.TRANSPOSE).save("in/deep/a.bmp")
    Path("in/bad.png").write_text("no image")
    for _ in range(2):  # the second run must not take the first one's results for images
        outcome = nearsets(*PAIR, "--apply", "in", "-o", "in/labels")
        assert "bad.png" in outcome.error
    assert len(list(Path("in/labels").rglob("*.tif"))) == 2
    expected = np.where(squares, 300, 1)
    assert np.mean(read_labels("in/labels/a.png.labels.tif") == expected) > 0.99
    assert np.mean(read_labels("in/labels/deep/a.bmp.labels.tif") == expected.T) > 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "strokes.png"], "is an input"),
        (["-o", "out.jpg"], ".tif"),
        (["-o", "out", "--apply", ".", "--mode", "regions"], "everywhere"),
        (["-o", ".", "--apply", "."], "folder of its own"),
        (["-o", "out", "--apply", "absent"], "no folder"),
        (["-o", "out.png", "--background", "1"], "--objects"),
        (["-o", "out.png", "--objects", "--background", "9"], "No stroke"),
        (["-o", "out.png", "--no-plain"], "choose probes"),
    ],
)
def test_bad_options_get_one_line_and_write_nothing(nearsets, squares, options, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in nearsets(*PAIR, *options).error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_one_label_gets_a_hint(nearsets, squares):
    Image.fromarray((squares == 1).astype(np.uint8)).save("strokes.png")
    assert "background" in nearsets(*PAIR, "-o", "out.png").error
