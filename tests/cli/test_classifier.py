import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import platformdirs
import pytest
import tifffile
import zarr
from skimage import draw

import napari_nearsets as ns

NUMBERS = np.zeros((64, 120), np.uint8)
for number, x in enumerate((22, 60, 98), 1):
    NUMBERS[draw.disk((36, x), 11.5)] = number
DISCS = np.where(NUMBERS, 200, 50).astype(np.uint8)
STROKES = np.zeros_like(NUMBERS)
STROKES[8:11, 10:110], STROKES[35:38, 15:30] = 1, 2
NAMES = {"1": "background", "2": "cell=µ"}
APPLY = "apply", "c.nearsets", "in", "-o", "out", "--json"


@pytest.fixture(autouse=True)
def _learned(nearsets):
    Path("in").mkdir()
    for name, array in {"in/a": DISCS, "in/b": DISCS[:, :80], "strokes": STROKES}.items():
        tifffile.imwrite(f"{name}.tif", array)
    names = [f"--name={label}={name}" for label, name in NAMES.items()]
    outcome = nearsets("learn", "in/a.tif", "strokes.tif", "-o", "c.nearsets", *names, "--json")
    assert outcome.json["labels"] == NAMES


def counts(outcome):
    return [outcome.json[at] for at in ("written", "unchanged", "kept")]


def test_a_run_resumes_follows_changes_and_keeps_edits(nearsets, monkeypatch):
    def stop_at_b(self, image, read=ns.Settings.read):
        if image.name == "b.tif":
            raise KeyboardInterrupt
        return read(self, image)

    with monkeypatch.context() as patch:
        patch.setattr(ns.Settings, "read", stop_at_b)
        assert nearsets(*APPLY).status == 130
    assert counts(nearsets(*APPLY)) == [1, 1, 0]
    assert np.mean(ns.read_labels("out/a.tif.labels.tif") == (NUMBERS > 0) + 1) > 0.98
    tifffile.imwrite("in/b.tif", DISCS[:, 40:])
    assert counts(nearsets(*APPLY)) == [1, 1, 0]

    ns.write_labels("out/a.tif.labels.tif", STROKES)
    tifffile.imwrite("more.tif", STROKES[:, :80])
    added = nearsets("learn", "in/b.tif", "more.tif", "--from=c.nearsets", "-oc.nearsets", "--json")
    assert (added.json["images"], added.json["labels"]) == (2, NAMES)
    assert counts(nearsets(*APPLY)) == [1, 0, 1]
    np.testing.assert_array_equal(ns.read_labels("out/a.tif.labels.tif"), STROKES)


DYING = """
import os, pathlib, platformdirs, sys
from napari_nearsets.cli import main

def replace(draft, target, replace=pathlib.Path.replace):
    if pathlib.Path(target).name == sys.argv[1]:
        os.truncate(draft, 100)
        os._exit(9)
    return replace(draft, target)

pathlib.Path.replace = replace
platformdirs.user_cache_path = lambda *_, **__: pathlib.Path(sys.argv[2])
main(sys.argv[3:])
"""


def test_a_process_that_dies_while_writing_loses_nothing(nearsets):
    def die_at(name, *arguments):
        command = [sys.executable, "-c", DYING, name, platformdirs.user_cache_path(), *arguments]
        # On one core the images go in order, so the first is done before the second dies.
        one_core = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
        assert subprocess.run(command, env=one_core).returncode == 9

    before = Path("c.nearsets").read_bytes()
    die_at("c.nearsets", "learn", "in/a.tif", "strokes.tif", "-oc.nearsets")
    assert Path("c.nearsets").read_bytes() == before
    die_at("b.tif.labels.tif", *APPLY)
    assert counts(nearsets(*APPLY)) == [1, 1, 0]
    for name, width in (("a", 120), ("b", 80)):
        found = ns.read_labels(f"out/{name}.tif.labels.tif")
        assert np.mean(found == (NUMBERS[:, :width] > 0) + 1) > 0.98


def test_a_folder_of_objects_gives_two_tables_that_follow_edits(nearsets):
    tifffile.imwrite("in/empty.tif", np.full_like(DISCS, 50))
    assert nearsets(*APPLY, "--objects").json["objects"] == 5
    first = Path("out/objects.csv").read_bytes()
    assert set(pd.read_csv("out/objects.csv")["class"]) == {NAMES["2"]}
    assert counts(nearsets(*APPLY, "--objects")) == [0, 3, 0]
    assert Path("out/objects.csv").read_bytes() == first
    ns.write_labels("out/a.tif.objects.tif", NUMBERS * (NUMBERS == 2))
    Path("out/objects.csv").write_text("my notes")
    assert counts(nearsets(*APPLY, "--objects")) == [0, 2, 1]
    images = pd.read_csv("out/images.csv", index_col="image")
    assert images["count"].to_dict() == {"a.tif": 1, "b.tif": 2, "empty.tif": 0}
    assert Path("out/objects.csv").read_text() == "my notes"
    assert len(pd.read_csv("out/objects-2.csv")) == 3


def test_names_reach_tiffs_and_a_lazy_image_goes_to_zarr_on_a_cluster(nearsets):
    distributed = pytest.importorskip("distributed")
    zarr.save_array("in/c.zarr", DISCS)
    with distributed.LocalCluster(processes=False, n_workers=1, dashboard_address=None) as cluster:
        assert counts(nearsets(*APPLY, "--scheduler", cluster.scheduler_address)) == [3, 0, 0]
    store = "out/c.zarr.labels.ome.zarr"
    np.testing.assert_array_equal(ns.read_labels(store), ns.read_labels("out/a.tif.labels.tif"))
    properties = zarr.open_group(store).attrs["image-label"]["properties"]
    assert {str(at["label-value"]): at["name"] for at in properties} == NAMES
    with tifffile.TiffFile("out/a.tif.labels.tif") as tiff:
        assert json.loads(tiff.imagej_metadata["label_names"]) == NAMES


def test_probabilities_are_named_channels(nearsets):
    assert nearsets("apply", "c.nearsets", "in/a.tif", "-o", "p.tif", "--probabilities").status == 0
    picture = ns.read_image("p.tif")
    assert picture.channel_names == tuple(NAMES.values())
    assert np.mean((picture.bands[1] > 0.5) == (NUMBERS > 0)) > 0.98


@pytest.mark.parametrize("strokes", [[], ["strokes.tif"]])
def test_objects_of_one_image(nearsets, strokes):
    outcome = nearsets("objects", "in/a.tif", *strokes, "-o", "o.tif", "--table", "o.csv", "--json")
    assert outcome.json["objects"] == 3
    assert pd.read_csv("o.csv").area.tolist() == pytest.approx([(NUMBERS == 1).sum()] * 3, rel=0.1)


def test_bad_input_gets_one_line(nearsets):
    for line, message in {
        "learn in/a.tif -o d.nearsets": "followed by",
        "learn in/a.tif strokes.tif -o d.nearsets --name cell": "LABEL=NAME",
        "apply strokes.tif in -o out": "no classifier",
        "apply c.nearsets in/a.tif -o in/a.tif": "is an input",
        "apply c.nearsets absent.tif -o a.tif": "absent.tif",
        "objects in strokes.tif -o out": "one image",
    }.items():
        assert message in nearsets(*line.split()).error
