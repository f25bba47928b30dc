from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image

from napari_nearsets import FolderIndex


@pytest.fixture(autouse=True)
def photos(nearsets, monkeypatch):
    monkeypatch.setenv("NEARSETS_CACHE", "cache")
    Path("photos").mkdir()
    for name in ("coffee", "chelsea", "rocket"):
        for k in range(2):
            crop = getattr(skimage.data, name)()[:200, 60 * k : 60 * k + 300]
            Image.fromarray(crop).save(f"photos/{name}{k}.jpg")
    Path("photos/bad.png").write_text("no image")
    Image.fromarray(skimage.data.coffee()[10:210, 10:310]).save("query.png")


def test_query_prints_the_ranking_and_the_skipped(nearsets):
    outcome = nearsets("query", "query.png", "photos", "--top", 2)
    expected = FolderIndex("photos").query("query.png", 2)
    title, *lines = outcome.out.splitlines()
    assert title == "6 images ranked by likeness."
    assert [line.split(maxsplit=2)[1:] for line in lines] == [
        [f"{score:.3f}", path] for path, score in expected.to_numpy()
    ]
    assert all("coffee" in Path(path).name for path in expected["path"])
    assert "bad.png: it is not an image" in outcome.err


def test_every_measure_as_json_and_csv(nearsets):
    options = "-m", "all", "-n", 0, "--shortlist", 4, "-o", "out.csv", "--json"
    rankings = nearsets("query", "query.png", "photos", *options).json["rankings"]
    assert list(rankings) == ["likeness", "tnm", "thd", "thm", "nnm"]
    for name, ranking in rankings.items():
        assert (ranking["images"], ranking["ranked"]) == (6, 6 if name == "likeness" else 4)
        table = pd.read_csv(f"out-{name}.csv")
        assert table["file"].tolist() == [Path(at["path"]).name for at in ranking["results"]]
        assert table[name].is_monotonic_decreasing


def test_region_and_marks(nearsets):
    mask = np.zeros((200, 300), np.uint8)
    mask[50:150, 100:250] = 255
    Image.fromarray(mask).save("mask.png")
    options = "--region", "mask.png", "--wrong", "photos/coffee0.jpg", "--json"
    found = nearsets("query", "query.png", "photos", *options).json["rankings"]["likeness"]
    expected = FolderIndex("photos").query("query.png", region=mask, wrong=["coffee0.jpg"])
    assert found["results"] == expected.to_dict("records")
    assert found["results"][-1]["path"].endswith("coffee0.jpg")


def test_index_size_and_clear(nearsets):
    first = nearsets("index", "photos", "--json").json
    assert (first["images"], first["read"], len(first["skipped"])) == (6, 7, 1)
    assert nearsets("index", "photos", "--json").json["read"] == 0
    (own,) = Path("cache").iterdir()
    Path("cache/notes.txt").write_text("not ours")
    nearsets("index", ".")
    assert nearsets("index", "photos", "--size", "--json").json["bytes"] == own.stat().st_size
    nearsets("index", "photos", "--clear")
    assert nearsets("index", "--size", "--json").json["indexes"] == 1
    nearsets("index", "--clear")
    assert [path.name for path in Path("cache").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["query", "photos/bad.png", "photos"], "Cannot read"),
        (["query", "query.png", "nowhere"], "no folder"),
        (["query", "query.png", "photos", "-m", "best"], "Choose a measure"),
        (["query", "query.png", "photos", "-p", "gray"], "no probe 'gray'"),
        (["query", "query.png", "photos", "-o", "query.png"], "end the name in .csv"),
        (["index"], "Name a folder"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(nearsets, arguments, message):
    assert message in nearsets(*arguments).error
    assert not Path("cache").exists()


def test_duplicates_outliers_and_pick(nearsets):
    assert nearsets("duplicates", "photos").out == "There are no copies.\n"
    Image.open("photos/rocket0.jpg").rotate(180).save("photos/turned.png")
    lines = nearsets("duplicates", "photos", "-o", "copies.csv").out.splitlines()
    assert [Path(line).name for line in lines] == ["rocket0.jpg", "turned.png"]
    assert pd.read_csv("copies.csv")["group"].tolist() == [1, 1]
    index = FolderIndex("photos")
    listed = nearsets("outliers", "photos", "-n", 2, "--json").json
    assert [at["path"] for at in listed["results"]] == index.outliers()["path"][:2].tolist()
    assert [Path(at).name for at in listed["skipped"]] == ["bad.png"]
    lines = nearsets("pick", "photos", "-n", 3).out.splitlines()
    assert [line.split(maxsplit=3)[3] for line in lines] == index.pick(3)["path"].tolist()
