from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image

import napari_nearsets as ns

IMAGE = skimage.data.coins()[::4, ::4]
LABELS, TRUTH = (IMAGE > 110).astype(np.uint8), (IMAGE > 130).astype(np.uint8)


def save(**files):
    for array, names in zip((IMAGE, LABELS, TRUTH), files.values(), strict=False):
        for name in names.split():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(array).save(name)


def test_one_image_gets_the_scores_of_the_function(nearsets):
    save(images="a.png", labels="l.png", truths="t.png base/b.png")
    options = "-r", "t.png", "-r", "l.png", "--baseline", "base", "-w", 2, "--levels", 5
    found = nearsets("evaluate", "a.png", "l.png", *options, "--segments", "s.csv", "--json").json
    expected = ns.evaluate(
        IMAGE, LABELS, references=[TRUTH, LABELS], baseline=[TRUTH], window=2, levels=5
    )
    about = {"kind": "classes", "headline": "dice", "is_estimate": False, "unit": "px"}
    assert found == expected.summary() | {"window": 2, "caveat": expected.caveat} | about
    assert pd.read_csv("s.csv").nsi.tolist() == pytest.approx(expected.segments.nsi.tolist())


def test_folders_are_matched_by_name_and_the_rest_is_listed(nearsets):
    save(
        images="in/a.png in/day/=é.png in/alone.png in/c.png in/twin.png in/twin.bmp",
        labels="in/out/a.tif in/out/day/=é.png in/out/c.png.labels.tif in/out/stray.png "
        "in/out/twin.png",
        truths="truth/a.png truth/day/=é.tif",
    )
    done = nearsets("evaluate", "in", "in/out", "-r", "truth", "-o", "scores.csv")
    table = pd.read_csv("scores.csv")
    assert done.status == 0
    assert [Path(name).name for name in table.image] == ["a.png", "c.png", "=é.png"]
    dice = ns.evaluate(IMAGE, LABELS, references=TRUTH).dice
    assert table.dice.tolist() == pytest.approx([dice, np.nan, dice], nan_ok=True)
    for news in ("alone.png: no labels", "stray.png: no image", "c.png: no ref", "twin.png: sev"):
        assert news in done.err


def test_cellpose_s_folder_is_scored_summarised_and_resumed(nearsets):
    save(images="in/a.png", labels="in/a_cp_masks.png")
    arguments = "evaluate", "in", "in", "--kind", "objects", "--summary", "all.csv"
    assert "are estimates" in nearsets(*arguments).out
    found = nearsets(*arguments, "--json").json
    expected = ns.evaluate(IMAGE, LABELS, kind="objects").expected_f1
    assert (found["resumed"], found["scores"][0]["is_estimate"]) == (1, True)
    assert found["summary"]["expected_f1"]["pooled"] == pytest.approx(expected)
    assert pd.read_csv("all.csv").is_estimate.all()


def test_a_bad_file_stops_no_other(nearsets):
    save(images="in/a.png in/b.png", labels="out/b.png")
    Path("out/a.png").write_text("no image")
    done = nearsets("evaluate", "in", "out", "-o", "scores.csv")
    assert (done.status, len(pd.read_csv("scores.csv"))) == (1, 1)
    assert "skipped" in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.png nowhere.png", "no file or folder"),
        ("a.png .", "all files or all folders"),
        (". .", "different folders"),
        ("a.png l.png -o l.png", ".csv"),
        ("a.png l.png -o x.csv --segments x.csv", "its own name"),
        ("a.png l.png --baseline .", "--reference"),
    ],
)
def test_bad_input_gets_one_line(nearsets, arguments, message):
    save(images="a.png", labels="l.png")
    assert message in nearsets("evaluate", *arguments.split()).error
