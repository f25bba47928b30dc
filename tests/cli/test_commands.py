from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
import tifffile
from PIL import Image

import napari_nearsets as ns

CUP, CAT = skimage.data.coffee()[::3, ::3], skimage.data.chelsea()[::3, ::3]
MASK = np.zeros(CUP.shape[:2], np.uint8)
MASK[32:64, 72:120] = 255


@pytest.fixture(autouse=True)
def files(nearsets):
    for name, array in {"cup.png": CUP, "cat.png": CAT, "mask.png": MASK, "mask.jpg": MASK}.items():
        Image.fromarray(array).save(name)
    Image.fromarray(MASK * 0).save("empty.png")
    Path("text.png").write_text("no picture")


def test_help_names_every_command(nearsets):
    listing = nearsets("--help").out
    for name in [
        "gui",
        "query",
        "index",
        "probes",
        "classes",
        "erode",
        "dilate",
        "compare",
        "evaluate",
        "propagate",
    ]:
        assert name in listing
        assert nearsets(name, "--help").status == 0


def test_probes_lists_and_describes(nearsets):
    assert len(nearsets("probes", "--json").json["sets"]["all"]) == 27
    known = ns.describe(CUP, window=16, probes=["luv_u", "pal"])
    for output in ("a.csv", "a.tif"):
        found = nearsets("probes", "cup.png", "-w", 16, "-p", "luv_u,pal", "-o", output, "--json")
        assert found.json["mean"]["pal"] == pytest.approx(known.table[:, 1].mean())
    np.testing.assert_allclose(pd.read_csv("a.csv")[["luv_u", "pal"]], known.table)
    np.testing.assert_allclose(tifffile.imread("a.tif")[1], known.values[..., 1], atol=1e-6)


def test_classes_gives_the_quotient_set(nearsets):
    found = nearsets("classes", "cup.png", "-w", 2, "--levels", 30, "-o", "q.png", "--json").json
    known = ns.quotient_set(ns.describe(CUP, window=2), levels=30)
    assert found["classes"] == known.count > 255
    assert np.array_equal(Image.open("q.png"), known.labels)


def test_classes_at_a_pixel(nearsets):
    description = ns.describe(CUP)
    known = list(ns.tolerance_classes(description, containing=description.tile_at(40, 90)))
    found = nearsets("classes", "cup.png", "--at", "40,90", "--number", 2, "-o", "c.tif", "--json")
    assert found.json["classes"] == len(known)
    assert np.array_equal(np.flatnonzero(tifffile.imread("c.tif")[::10, ::10]), known[1])


@pytest.mark.parametrize("mask", ["mask.png", "mask.jpg"])
@pytest.mark.parametrize("operation", [ns.erode, ns.dilate])
def test_morphology(nearsets, operation, mask):
    found = nearsets(operation.__name__, "cup.png", mask, "-o", "out.tif", "--json").json
    assert np.array_equal(tifffile.imread("out.tif"), operation(CUP, MASK))
    assert found["nsi"] == pytest.approx(ns.nsi(CUP, MASK))


def test_compare_agrees_with_the_function_and_marks_estimates(nearsets):
    found, known = nearsets("compare", "cup.png", "cat.png", "--json").json, ns.compare(CUP, CAT)
    assert (found["score"], found["tnm"], found["exact"]) == (known.score, known.tnm, known.exact)
    lines = nearsets("compare", "cup.png", "cat.png", "-w", 3, "-e", 0.6).out.splitlines()
    assert "≈" not in lines[0]
    assert lines[1].split()[:2] == ["tNM", "≈"]
    assert "an exact copy is not near" in nearsets("compare", "cup.png", "cup.png", "-w", 30).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classes nowhere.png", "Cannot read nowhere.png: No such file"),
        ("compare cup.png text.png", "Cannot read text.png"),
        ("gui text.png", "Cannot read text.png"),
        ("classes cup.png -p colur", "Did you mean 'colour'"),
        ("classes cup.png -p grey=much", "must be a number"),
        ("classes cup.png --at 500,1 -o out.png", "outside the image"),
        ("classes cup.png -w wide", "--window"),
        ("compare cup.png cat.png -w 0", "window must be"),
        ("erode cup.png empty.png -o out.png", "segment is empty"),
        ("dilate cat.png mask.png -o out.png", "Give labels of the image's shape"),
        ("dilate cup.png mask.png -o ./mask.png", "is an input"),
        ("classes cup.png -o out.jpg", "end the name in"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(nearsets, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in nearsets(*arguments.split()).error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
